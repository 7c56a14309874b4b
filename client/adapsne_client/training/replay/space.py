"""The distances that the device uses between its held rows and the shortlist."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adapsne_client.training.replay.exemplars import Doubles, Positions
from adapsne_protocol.options import SampleOptions

SAMPLE_ROWS = 512
POWER_STEPS = 4
# For columns that were not scaled, as in a round that fell back: none may be over this many times as wide as is usual.
WIDEST_COLUMN = 3
# The sampler counts a 0/1 flag as one standard deviation, and a spread here is about three.
FLAG_SPREAD = 3
# Sensors mark faults with the largest float there is. Differences must still fit float32.
LARGEST_VALUE = 1e37


@dataclass(frozen=True)
class Space:
    normalises: bool
    gains: Doubles

    @classmethod
    def of(cls, features: NDArray[Any], options: SampleOptions) -> Self:
        unscaled = cls(options.metric == "cosine", np.ones(features.shape[1]))
        typical = unscaled.points(_some_of(features))
        # Percentiles, so that one glitch does not set a column's scale.
        spreads = np.subtract(*np.percentile(typical, [95, 5], axis=0))
        if options.scale_columns is False or not spreads.any():
            return unscaled
        # The usual column keeps its unit, so the variances of earlier rounds hold whether or not this one scales.
        usual = np.percentile(spreads[spreads > 0], 50, method="lower")
        spreads = np.where(spreads > 0, spreads, usual)
        if not options.scale_columns:
            return cls(unscaled.normalises, np.minimum(WIDEST_COLUMN * usual / spreads, 1))
        is_flag = ((typical == 0) | (typical == 1)).all(axis=0)
        return cls(unscaled.normalises, usual / np.where(is_flag, FLAG_SPREAD, spreads))

    def points(self, features: NDArray[Any]) -> Doubles:
        points = features.astype(np.float64).clip(-LARGEST_VALUE, LARGEST_VALUE)
        if self.normalises:
            lengths = np.linalg.norm(points, axis=1, keepdims=True)
            points /= np.where(lengths > 0, lengths, 1)
        points *= self.gains
        return points

    def halve(self, features: NDArray[Any], members: Positions) -> list[Positions]:
        """Cut across the longest axis, which a few steps of power iteration find nearly enough."""
        typical = self.points(features[_some_of(members)])
        typical -= typical.mean(axis=0)
        axis = typical[0]
        for _ in range(POWER_STEPS):
            axis = typical @ (axis / (np.abs(axis).max() or 1)) @ typical
        parts = np.array_split(members, 1 + len(members) // SAMPLE_ROWS)
        places = np.concatenate([self.points(features[part]) @ axis for part in parts])
        return np.array_split(members[np.argsort(places, kind="stable")], 2)


def _some_of(rows: NDArray[Any]) -> NDArray[Any]:
    return rows[:: 1 + len(rows) // SAMPLE_ROWS]


def squared_distances(points: Doubles, others: Doubles) -> Doubles:
    pivot = np.median(points, axis=0)
    points, others = points - pivot, others - pivot
    squares: Doubles = np.vecdot(points, points)[:, None] + np.vecdot(others, others) - 2 * points @ others.T
    return squares.clip(0)
