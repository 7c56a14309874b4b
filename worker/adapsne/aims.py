"""What the subset should match: each row's weight, and its signature.

A signature is a sparse vector over channels. Two rows can stand in for each other as far as they are near and their
signatures agree. With a label it holds the class and the discriminant's error on the row, so matching it matches the
gradient that training sees. Without one it holds the row's shares in the nearest clusters.
"""

from dataclasses import dataclass, replace

import numpy as np

from adapsne.arrays import Arrays, Codes, Floats, Ints, chunks, grouped, some_of
from adapsne.blocks import cut_into_blocks
from adapsne.clusters import ROWS_PER_TASK, distances_to, find_clusters
from adapsne.compiled import TINY
from adapsne.directions import Directions, find_directions
from adapsne.discriminant import Discriminant, refined, softmax
from adapsne.glitches import without_glitches
from adapsne.neighbours import nearest, squared_norms
from adapsne.projection import Space
from adapsne.run import Run
from adapsne.screening import Screening

LIKELY = 4
OWN_ERROR, OWN_CLASS = LIKELY, LIKELY + 1
ROWS_TO_SET_SOFTNESS = 2048
# The discriminant is softened until a typical row's best class leads the next by this much, in logits.
TYPICAL_MARGIN = 1.8
# Beside errors of unit size.
CLASS_LOAD = 0.7
HARDNESS_WEIGHT = 0.15
# A class is scarce with at most this many picks, and under this share of the average class's.
SCARCE_PICKS, SCARCE_SHARE = 3, 0.25
# In units of the typical squared distance from a row to its centre.
CLUSTER_SOFTNESS = 0.25
LEVERAGE_POWER = 2.0
# It holds the most classes that a discriminant takes, and the most clusters.
CHANNEL_IN_TRANSIT = np.int16


@dataclass(frozen=True)
class Aims:
    directions: Directions
    weights: Floats
    channels: Codes
    """(rows, 6). A channel may come twice, and its loads then add up."""
    loads: Floats
    channel_count: int


def set_aims(screening: Screening, space: Space, budgets: Ints, run: Run) -> tuple[Aims, list[Ints]]:
    """With the aims come the distinct rows, in blocks of one class or cluster each."""
    table, rows = screening.table, np.flatnonzero(screening.distinct)
    shape = (len(table), OWN_CLASS + 1)
    weights, channels, loads = np.ones(len(table), np.float32), np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    groups = grouped(rows, table.classes[rows], len(table.class_names))
    labelled, channel_count = table.labelled_classes, 2 * table.labelled_classes
    aims = Aims(find_directions(space, table, rows, run), weights, channels, loads, channel_count)
    channels[:, OWN_CLASS], loads[:, OWN_CLASS] = labelled + table.classes, 1
    if screening.discriminant:
        _aim_at_errors(aims, screening, screening.discriminant, space, run)
        # Such a class's few picks should be typical of it, and not be spent on making up for other classes' errors.
        scarce = ((budgets <= SCARCE_PICKS) & (budgets < SCARCE_SHARE * budgets.mean()))[table.classes]
        loads[scarce, :OWN_CLASS], weights[scarce] = 0, 1
    unlabelled, groups = groups[labelled:], groups[:labelled]
    for group, budget in zip(unlabelled, budgets[labelled:], strict=True):
        if len(group):
            clusters = _aim_at_clusters(aims, group, int(budget), channel_count, run)
            groups += clusters
            channel_count += len(clusters)
    weights *= screening.emphasis()
    return replace(aims, channel_count=max(1, channel_count)), cut_into_blocks(space.points, groups, run)


def _aim_at_errors(aims: Aims, screening: Screening, discriminant: Discriminant, space: Space, run: Run) -> None:
    classes = screening.table.classes
    rows = np.flatnonzero(screening.trusted & (classes < screening.table.labelled_classes))

    def gaps(model: Discriminant, part: Ints, run: Run) -> Floats:
        return np.abs(model.scores(space.points[part], classes[part], run))

    def softened(model: Discriminant) -> Discriminant:
        sample = some_of(rows, ROWS_TO_SET_SOFTNESS, run.rng("softness"))
        margin = float(np.median(nearest(gaps(model, sample, run), 2, skip_self=False)[1].max(axis=1)))
        return model.softened(np.clip(margin / TYPICAL_MARGIN, 1e-3, 1e9))

    usual = without_glitches(space, rows)
    learner = softened(refined(softened(discriminant), space.points, usual, classes, run))

    def sign(part: Ints, run: Run) -> Arrays:
        likely, chances = _soft_nearest(gaps(learner, part, run), 1)
        own = (chances * (likely == classes[part, None])).sum(axis=1)
        return likely.astype(CHANNEL_IN_TRANSIT), -chances, np.maximum(1 - 2 * own + squared_norms(chances), 0)

    aims.channels[rows, :LIKELY], aims.loads[rows, :LIKELY], squared_errors = run.share(sign, discriminant.tasks(rows))
    aims.channels[rows, OWN_ERROR], aims.loads[rows, OWN_ERROR] = classes[rows], 1
    typical = np.sqrt(squared_errors.mean() + np.float32(1e-3))
    aims.loads[:, :OWN_CLASS] /= typical
    aims.loads[:, OWN_CLASS] = CLASS_LOAD
    # Rows near a boundary between classes teach a model more than rows deep inside one.
    aims.weights[rows] += HARDNESS_WEIGHT * np.sqrt(squared_errors) / typical


def _aim_at_clusters(aims: Aims, rows: Ints, budget: int, first_channel: int, run: Run) -> list[Ints]:
    clusters = find_clusters(aims.directions, rows, budget, run)

    def sign(part: Ints, run: Run) -> Arrays:
        distances = distances_to(clusters.centres, aims.directions.of(part), run)
        likely, shares = _soft_nearest(distances, CLUSTER_SOFTNESS * clusters.spread)
        # At unit length, or rows between clusters would be cheaper to pick than rows within one.
        loads = shares / np.sqrt(squared_norms(shares))[:, None]
        owners = distances.argmin(axis=1).astype(CHANNEL_IN_TRANSIT)
        return likely.astype(CHANNEL_IN_TRANSIT), loads, owners, aims.directions.leverages(part)

    aims.channels[rows], aims.loads[rows] = 0, 0
    aims.channels[rows, :LIKELY], aims.loads[rows, :LIKELY], owners, leverages = run.share(
        sign, chunks(rows, ROWS_PER_TASK)
    )
    aims.channels[rows] += first_channel
    # Leverage moves weight within a cluster only, and by a bounded factor, so that glitches gain little from it.
    tilts = np.clip(leverages / (np.median(leverages) + TINY), 1 / 3, 3) ** (LEVERAGE_POWER * aims.directions.maturity)
    means = np.bincount(owners, tilts)[owners] / np.bincount(owners)[owners]
    aims.weights[rows] = clusters.weights[owners] * tilts / means
    return grouped(rows, owners, len(clusters.centres))


def _soft_nearest(distances: Floats, softness: float) -> tuple[Codes, Floats]:
    """A softmax over each row's few nearest columns, padded to LIKELY with zero shares."""
    count = min(LIKELY, distances.shape[1])
    columns, nearby = nearest(distances, count, skip_self=False)
    scale = np.float32(softness) + TINY
    shares = softmax(np.maximum(nearby.min(axis=1, keepdims=True) - nearby, -20 * scale) / scale)
    padding = ((0, 0), (0, LIKELY - count))
    return np.pad(columns, padding), np.pad(shares, padding)
