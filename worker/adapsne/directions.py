"""Rows as directions, in which they are clustered and matched.

In many dimensions a row's direction says more about its class than its length does, and matching by plain distance
favours short, bland rows. A constant coordinate is added before normalising, so that length is not lost altogether.
"""

from dataclasses import dataclass

import numpy as np

from adapsne.arrays import Codes, Floats, Ints, some_of
from adapsne.compiled import ONE, TINY, dot, kernel
from adapsne.neighbours import squared_norms
from adapsne.projection import Space
from adapsne.run import Run
from adapsne.table import Table

BUDGET_FOR_HALF_MATURITY = 1500
# A power of 0 would leave the components as they are, and 1 would even them out.
MOST_WHITENING = 0.9
WHITENING_FLOOR = 0.3
# Relative to a typical row's length.
CONSTANT = np.float32(0.4)
# Past this many typical lengths, a class's constant grows with it. Its longest row would otherwise be its most central.
FAR_CLASS = 2
ROWS_TO_SET_SCALE = 1024


@dataclass(frozen=True)
class Directions:
    points: Floats
    scales: Floats
    precisions: Floats
    classes: Codes
    constants: Floats
    """For each class."""
    maturity: float
    """From 0 to 1 with the budget. A model with few rows needs typical ones, and one with many needs the details."""

    @property
    def dims(self) -> int:
        return len(self.scales) + 1

    def of(self, rows: Ints) -> Floats:
        """Unit vectors. They are made when needed, since all of them would double a run's memory."""
        return _directions(self.points, self.scales, rows, self.constants[self.classes[rows]])

    def leverages(self, rows: Ints) -> Floats:
        """Squared lengths after whitening: how much each row would tell a linear model, if nothing is known of it."""
        leverages: Floats = np.square(self.points[rows]) @ self.precisions
        return leverages


def find_directions(space: Space, table: Table, distinct: Ints, run: Run) -> Directions:
    points, budget = space.points, table.budget
    variances = space.variances[: points.shape[1]]
    variances = variances / (variances.mean() + TINY) + np.float32(WHITENING_FLOOR)
    maturity = budget / (budget + BUDGET_FOR_HALF_MATURITY)
    scales = variances ** np.float32(-MOST_WHITENING * maturity / 2)
    sample = some_of(np.arange(len(points)), ROWS_TO_SET_SCALE, run.rng("directions"))
    scales /= _typical_length(squared_norms(scales * points[sample]))
    lengths = np.sqrt(space.rough_norms[distinct]) / _typical_length(space.rough_norms[sample])
    # A geometric mean, in which a glitch counts for little.
    sums = np.bincount(table.classes[distinct], np.log(lengths + TINY), len(table.class_names))
    class_lengths = np.exp(sums / table.count_by_class(distinct).clip(1), dtype=np.float32)
    constants = CONSTANT * np.maximum(class_lengths / FAR_CLASS, 1)
    return Directions(points, scales, np.reciprocal(variances), table.classes, constants, maturity)


def _typical_length(norms: Floats) -> float:
    return float(np.sqrt(np.float32(np.median(norms) or norms.max() or 1)))


@kernel
def _directions(points: Floats, scales: Floats, rows: Ints, constants: Floats) -> Floats:
    directions = np.empty((len(rows), len(scales) + 1), np.float32)
    for index in range(len(rows)):
        point, direction = points[rows[index]], directions[index]
        for dim in range(len(scales)):
            direction[dim] = point[dim] * scales[dim]
        direction[-1] = constants[index]
        gain = ONE / np.sqrt(dot(direction, direction))
        for dim in range(len(direction)):
            direction[dim] *= gain
    return directions
