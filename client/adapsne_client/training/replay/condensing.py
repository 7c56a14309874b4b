"""The device's part of a round: held and shortlisted rows become as many as fit. Its work grows with the capacity."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from adapsne_client.training.replay.contents import RowId
from adapsne_client.training.replay.exemplars import Doubles, Exemplars, Positions, rows_by_label
from adapsne_client.training.replay.matching import Mask, match
from adapsne_client.training.replay.shortlist import equal_shares
from adapsne_client.training.replay.space import Space, squared_distances
from adapsne_protocol.budgets import apportion
from adapsne_protocol.options import SampleOptions

BLOCK_ROWS = 1024
# A large class shrinks by at most this factor at a time, so that no block is left without a place.
MOST_SHRINKAGE = 4
# In typical squared distances. A farther row is drawn in to here, or one glitch would spoil its heir's mean for good.
FARTHEST_REACH = 9


def condense(held: Exemplars, new: Exemplars, capacity: int, options: SampleOptions) -> Exemplars:
    """Classes get equal shares. Rows that stand for nothing take what room is left, the oldest first."""
    pool = Exemplars.join([held, new])
    if len(pool) <= capacity:
        return pool
    condenser = _Condenser(Space.of(pool.features, options), set(held.ids))
    classes = [rows[pool.weights[rows] > 0] for rows in rows_by_label(pool.labels).values()]
    budgets = equal_shares(capacity, np.array([len(rows) for rows in classes])).tolist()
    kept = [condenser.shrink(pool, rows, budget) for rows, budget in zip(classes, budgets, strict=True)]
    return Exemplars.join([*kept, pool[np.flatnonzero(pool.weights == 0)[: capacity - sum(budgets)]]])


@dataclass(frozen=True)
class _Condenser:
    space: Space
    held_ids: set[RowId]

    def shrink(self, pool: Exemplars, members: Positions, budget: int) -> Exemplars:
        if len(members) <= budget:
            return pool[members]
        if len(members) <= BLOCK_ROWS:
            return self._shrink_block(pool[members], budget)
        halves = self.space.halve(pool.features, members)
        shares = self._share(pool, halves, max(budget, len(members) // MOST_SHRINKAGE))
        fewer = Exemplars.join([self.shrink(pool, half, share) for half, share in zip(halves, shares, strict=True)])
        return fewer if len(fewer) == budget else self.shrink(fewer, np.arange(len(fewer)), budget)

    def _share(self, pool: Exemplars, halves: list[Positions], budget: int) -> list[int]:
        """By weight. Held rows count alike, since the noise in their own weights would move places to and fro."""
        members = np.concatenate(halves)
        weights, is_held = pool.weights[members], self._is_held(pool.ids[members])
        weights[is_held] = weights[is_held].sum() / max(1, int(is_held.sum()))
        shares = np.add.reduceat(weights, [0, len(halves[0])])
        sizes = np.array([len(half) for half in halves])
        return [*apportion(budget, shares, np.ones_like(sizes), sizes).tolist()]

    def _is_held(self, ids: NDArray[np.object_]) -> Mask:
        return np.array([row_id in self.held_ids for row_id in ids])

    def _shrink_block(self, rows: Exemplars, budget: int) -> Exemplars:
        """What a leaving row stood for goes to the nearest kept row."""
        points, offsets = self.space.points(rows.features), rows.offsets * self.space.gains
        between = squared_distances(points, points)
        typical = float(np.median(between[between > 0])) if between.any() else 1.0
        reaches = (squared_distances(points, points + offsets) + rows.variances) / typical
        kept = match(between / typical, reaches, rows.weights, self._is_held(rows.ids), budget)

        heirs = np.where(kept, np.cumsum(kept) - 1, reaches[kept].argmin(axis=0))
        damping = FARTHEST_REACH / np.maximum(reaches[kept][heirs, np.arange(len(rows))], FARTHEST_REACH)
        offsets = np.sqrt(damping)[:, None] * (points - points[kept][heirs] + offsets)
        weights, offsets, variances = _merge(heirs, rows.weights, offsets, damping * rows.variances)
        offsets = (offsets / self.space.gains).astype(rows.offsets.dtype)
        return replace(rows[kept], weights=weights, offsets=offsets, variances=variances)


def _merge(groups: Positions, weights: Doubles, means: Doubles, variances: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """The weight, mean and variance of each group, from those of its members."""
    totals = np.bincount(groups, weights).astype(np.float64)
    shares = (groups == np.arange(len(totals))[:, None]) * weights / totals[:, None]
    merged = shares @ means
    shifts = means - merged[groups]
    return totals, merged, shares @ (variances + np.vecdot(shifts, shifts))
