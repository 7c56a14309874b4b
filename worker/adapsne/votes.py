"""What each row's nearest neighbours say its class is."""

from dataclasses import dataclass

import numpy as np

from adapsne.arrays import Arrays, Codes, Floats, Ints, Mask
from adapsne.blocks import cut_into_blocks
from adapsne.compiled import TINY
from adapsne.neighbours import nearest, pairwise
from adapsne.projection import Space
from adapsne.run import Run
from adapsne.table import Table
from adapsne_protocol.work import AddedWork

NEIGHBOURS = 12
# A row with this share of the votes for its own label is never judged.
MOST_VOUCHING = 0.5


@dataclass(frozen=True)
class Votes:
    support: Floats
    """The share that goes to the row's own label."""
    spacing: Floats
    places: Codes
    """Where a row is in `classes` and `shares`, which hold only the rows that may be judged."""
    classes: Codes
    shares: Floats


def ask_neighbours(rows: Ints, sampled: Ints, table: Table, space: Space, run: Run) -> Votes:
    """A row may be judged if it is among the `sampled`, or has little support."""
    is_sampled = np.zeros(len(table), bool)
    is_sampled[sampled] = True

    def ask(block: Ints, run: Run) -> Arrays:
        points = space.leading(block)
        neighbours, distances = nearest(pairwise(points), NEIGHBOURS)
        distances += 1e-3 * distances.mean() + TINY
        spacing = distances.min(axis=1, keepdims=True)
        # Near neighbours count most, so a mode of only a few rows is not outvoted by rows far from it.
        weights = np.square(spacing / distances)
        classes, shares = table.classes[block][neighbours], weights / weights.sum(axis=1, keepdims=True)
        support = (shares * (classes == table.classes[block, None])).sum(axis=1)
        kept: Mask = is_sampled[block] | (support < MOST_VOUCHING)
        run.count(AddedWork("labels", len(block) * points.size // 2, len(block) ** 2, distances.size, points.size))
        return support, spacing[:, 0], block[kept], classes[kept], shares[kept]

    blocks = cut_into_blocks(space.points, [rows], run)
    support, spacing = np.zeros((2, len(table)), np.float32)
    asked, places = np.concatenate(blocks), np.zeros(len(table), np.int32)
    support[asked], spacing[asked], kept, classes, shares = run.share(ask, blocks)
    places[kept] = np.arange(len(kept))
    return Votes(support, spacing, places, classes, shares)
