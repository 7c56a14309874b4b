"""Wrong labels that are too few to show in the calibration, told by the floor that they leave.

A label's depth is the row's rank among the rows of other classes, from 0 for the least like that label to 1. Right
labels thin out towards 0, however much classes overlap. Random ones are even all the way, and so leave a floor.
"""

import numpy as np

from adapsne.arrays import Codes, Doubles, Floats, grouped

# The floor is sought from depth 0 to each of these.
REACHES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
# Of what wholly random labels would leave. Classes that all but coincide are flat too, at a higher level.
HIGHEST_FLOOR = 0.15
# One and a half standard deviations of a depth that is uniform from 0 to 1.
CAUTION = 0.43


def label_depths(chances: Floats, labels: Codes, sampled: Floats, frequencies: Floats) -> Doubles:
    """`chances` are the labels' own. `sampled` holds those of every class for a fair sample, (rows, classes)."""
    ordered, ranks = np.sort(sampled.T), np.empty(len(chances))
    for label, own in enumerate(grouped(np.arange(len(labels)), labels, len(frequencies))):
        ranks[own] = np.searchsorted(ordered[label], chances[own])
    return ranks / (len(sampled) * (1 - frequencies[labels]))


def floor_shares(depths: Doubles, surveyed: Doubles, frequencies: Floats) -> Doubles:
    """The share of the labels at each of the `depths` that the floor explains. `surveyed` are a fair sample's."""
    if_random = len(surveyed) * (1 - frequencies @ frequencies)
    fits = [
        _shares_by_line(depths / reach, deep / reach)
        for reach in REACHES
        if 0 < len(deep := surveyed[surveyed < reach]) < HIGHEST_FLOOR * reach * if_random
    ]
    return max([np.zeros(len(depths)), *fits], key=lambda shares: np.count_nonzero(shares > 0.5))


def _shares_by_line(depths: Doubles, deep: Doubles) -> Doubles:
    """A line is fitted to the density of `deep`, from 0 to 1. The true one curves up, so its floor is no lower."""
    mean = max(deep.mean(), 0.5) + CAUTION / np.sqrt(len(deep))
    foot, slope = max(4 - 6 * mean, 0), 12 * mean - 6
    return np.where(depths < 1, foot / (foot + slope * depths + 1e-9), 0)
