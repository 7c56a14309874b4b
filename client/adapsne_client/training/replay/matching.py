"""Which rows of a block to keep: those whose kernel mean best matches the stream's (MMD), with a fee for newcomers."""

import math

import numpy as np
from numpy.typing import NDArray

from adapsne_client.training.replay.exemplars import Doubles

# A newcomer must lower the discrepancy by this much, in units of a row's likeness to itself, to be worth a write.
NEWCOMER_FEE = 0.05
MOST_SWEEPS = 4

Mask = NDArray[np.bool_]


def match(between: Doubles, reaches: Doubles, weights: Doubles, is_held: Mask, budget: int) -> Mask:
    """`between` has squared distances among the rows. `reaches[i, j]` is the mean one from i to what j stands for.

    Both are in units of the typical one.
    """
    likeness, closeness = np.exp(-np.sqrt(between)), np.exp(-np.sqrt(reaches))
    # A row is no evidence for itself: it tells only of others about as near as rows usually are.
    usual = np.median(np.partition(likeness, -2, axis=1)[:, -2])
    np.fill_diagonal(closeness, np.minimum(closeness.diagonal(), usual))
    pull = closeness @ weights / weights.sum()
    kept = _resize(likeness, pull, is_held, budget)
    # As many as a reservoir would take. Blocks are cut anew each round, which alone would make more swaps pay.
    most_new = max(int((kept & ~is_held).sum()), math.ceil(budget * weights[~is_held].sum() / weights.sum()))
    return _swap(likeness, likeness @ kept - budget * pull + NEWCOMER_FEE * ~is_held, kept, is_held, most_new)


def _resize(likeness: Doubles, pull: Doubles, is_held: Mask, budget: int) -> Mask:
    """Start from the held rows, and take out the most crowded or put in the most missed, one at a time."""
    kept, crowding = is_held.copy(), likeness @ is_held
    for size in range(kept.sum() - 1, budget - 1, -1):
        row = np.where(kept, crowding - size * pull, -np.inf).argmax()
        kept[row], crowding = False, crowding - likeness[row]
    for size in range(kept.sum() + 1, budget + 1):
        row = np.where(kept, np.inf, crowding - size * pull).argmin()
        kept[row], crowding = True, crowding + likeness[row]
    return kept


def _swap(likeness: Doubles, costs: Doubles, kept: Mask, is_held: Mask, most_new: int) -> Mask:
    """`costs` is what each row would add to the discrepancy, beside the kept ones."""
    for _ in range(MOST_SWEEPS):
        members = np.flatnonzero(kept)
        for old in members[np.argsort(-costs[members], kind="stable")]:
            costs, kept[old] = costs - likeness[old], False
            barred = kept if (kept & ~is_held).sum() < most_new else kept | ~is_held
            new = np.where(barred, np.inf, costs).argmin()
            costs, kept[new] = costs + likeness[new], True
        if kept[members].all():
            break
    return kept
