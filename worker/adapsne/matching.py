"""Grid sampling's choice of rows: in the features, not on the map, so that the subset matches the data.

The picks minimise a kernel discrepancy (MMD) between subset and data. The kernel is the product of the rows' signatures
and the sum of two terms. A local one, exp(-distance / width), acts within a block. A linear one acts across all blocks
and classes: its feature map is explicit, so one residual vector carries it, and each block makes up for the others.
"""

import numpy as np

from adapsne.aims import Aims
from adapsne.arrays import Codes, Floats, Ints
from adapsne.compiled import HALF, HUGE, ONE, ZERO, add_scaled, decay, dot, inlined, kernel
from adapsne.neighbours import pairwise
from adapsne.plan import Block
from adapsne.run import Run
from adapsne_protocol.work import AddedWork

LINEAR_WEIGHT = 0.8
# In units of the block's median distance.
LOCAL_WIDTH = 1.1
# The local term binds rows this much even when their signatures have nothing in common.
LOCAL_FLOOR = 0.5


class Matcher:
    """One block's picks. Blocks are built side by side, then improved in turn, since they share the residual.

    The residual is (channels, dims): the linear term's features summed over the picks, less the data's.
    """

    def __init__(self, block: Block, aims: Aims, residual: Floats) -> None:
        self.block = block
        self.picks = np.empty(0, np.int64)
        self._residual = residual
        self._fixed = np.flatnonzero(block.fixed)
        self._directions = aims.directions.of(block.rows)
        self._channels, self._loads = aims.channels[block.rows], aims.loads[block.rows]
        self._weights = aims.weights[block.rows] / aims.weights[block.rows].sum()

    def start(self, cells: Codes, run: Run) -> None:
        """Build the kernel, and take the first row of each cell."""
        self._cells, self._kernel = cells, pairwise(self._directions)
        self.picks = np.unique(cells, return_index=True)[1][-self.block.budget :]
        used, channels = np.unique(self._channels, return_inverse=True)
        width = LOCAL_WIDTH * float(np.sqrt(np.median(self._kernel[:: 1 + len(cells) // 8])))
        signatures = (channels.reshape(self._loads.shape), self._loads, len(used))
        self._pull = _fill_kernel(self._kernel, signatures, self._weights, (width, LOCAL_FLOOR, LINEAR_WEIGHT))
        steps = self._directions.shape[1] // 2 + self._loads.shape[1] + 4
        pairs = self._kernel.size
        run.count(AddedWork("matching", steps * pairs, special_functions=2 * pairs, written_values=pairs))

    def join(self) -> None:
        """Add the picks, less the block's share of the data, to the residual."""
        amounts: Floats = self.block.fixed - np.float32(self.block.share) * self._weights
        amounts[self.picks] += 1
        self._add(np.arange(len(amounts)), amounts)

    def improve(self, run: Run, *, within_cells: bool) -> None:
        """Swap each pick for the row that lowers the discrepancy most."""
        members = np.concatenate([self._fixed, self.picks])
        self._add(members, np.full(len(members), -1, np.float32))
        alignments = _alignments(self._residual, self._directions, self._channels, self._loads)
        costs = np.float32(LINEAR_WEIGHT) * alignments - len(members) * self._pull
        _swap(self._kernel, costs, members, len(self._fixed), self._cells, within_cells)
        self._add(members, np.ones(len(members), np.float32))
        self.picks = members[len(self._fixed) :]
        values, pairs = self._directions.size, len(members) * len(costs)
        run.count(AddedWork("matching", values * self._loads.shape[1] + 4 * pairs, pairs, read_values=values + pairs))

    def ranked(self, run: Run) -> Ints:
        """The picked rows, each the best addition to those before it (kernel herding)."""
        pairs = len(self.picks) * len(self._kernel)
        run.count(AddedWork("ranking", pairs, len(self.picks) ** 2, read_values=pairs))
        return self.block.rows[_herd(self._kernel, self._weights, self._fixed, self.picks)]

    def _add(self, members: Ints, amounts: Floats) -> None:
        _accumulate(self._residual, self._directions, self._channels, self._loads, members, amounts)


@kernel
def _fill_kernel(
    distances: Floats, signatures: tuple[Ints, Floats, int], weights: Floats, shape: tuple[float, float, float]
) -> Floats:
    """Overwrites the squared `distances`, and returns each row's mean local term with the block's data."""
    (channels, loads, channel_count), rows = signatures, len(distances)
    rate, floor, linear = np.float32(1 / (shape[0] + 1e-15)), np.float32(shape[1]), np.float32(shape[2])
    dense = np.zeros((channel_count, rows), np.float32)
    for row in range(rows):
        for slot in range(loads.shape[1]):
            dense[channels[row, slot], row] += loads[row, slot]
    pull, agreement = np.empty(rows, np.float32), np.empty(rows, np.float32)
    for row in range(rows):
        agreement[:] = ZERO
        for slot in range(loads.shape[1]):
            add_scaled(agreement, loads[row, slot], dense[channels[row, slot]])
        line, total = distances[row], ZERO
        for other in range(rows):
            local = (agreement[other] + floor) * decay(rate * np.sqrt(line[other]))
            total += weights[other] * local
            line[other] = local + linear * agreement[other] * (ONE - HALF * line[other])
        pull[row] = total
    return pull


@kernel
def _accumulate(
    residual: Floats, directions: Floats, channels: Codes, loads: Floats, rows: Ints, amounts: Floats
) -> None:
    for index, row in enumerate(rows):
        for slot in range(loads.shape[1]):
            add_scaled(residual[channels[row, slot]], amounts[index] * loads[row, slot], directions[row])


@kernel
def _alignments(residual: Floats, directions: Floats, channels: Codes, loads: Floats) -> Floats:
    alignments = np.zeros(len(directions), np.float32)
    for row in range(len(directions)):
        for slot in range(loads.shape[1]):
            alignments[row] += loads[row, slot] * dot(directions[row], residual[channels[row, slot]])
    return alignments


@kernel
def _swap(similarity: Floats, costs: Floats, members: Ints, fixed: int, cells: Codes, within_cells: bool) -> None:
    """`costs` becomes what adding each row to the `members` would add to the discrepancy."""
    rows = len(costs)
    barred, options = np.zeros(rows, np.float32), np.empty(rows, np.float32)
    for row in range(rows):
        costs[row] += HALF * similarity[row, row]
    for member in members:
        add_scaled(costs, ONE, similarity[member])
        barred[member] = HUGE
    for index in range(fixed, len(members)):
        old = members[index]
        line, cell = similarity[old], cells[old]
        barred[old] = ZERO
        for row in range(rows):
            allowed = (barred[row] == ZERO) & ((cells[row] == cell) | (not within_cells))
            options[row] = costs[row] - line[row] if allowed else HUGE
        new = _cheapest(options)
        members[index], barred[new] = new, HUGE
        if new != old:
            add_scaled(costs, -ONE, line)
            add_scaled(costs, ONE, similarity[new])


@inlined
def _cheapest(costs: Floats) -> int:
    """Two passes that vectorise beat one that does not."""
    least = HUGE
    for index in range(len(costs)):
        least = min(least, costs[index])
    first = len(costs) - 1
    for index in range(len(costs)):
        first = min(first, index if costs[index] <= least else len(costs) - 1)
    return first


@kernel
def _herd(similarity: Floats, weights: Floats, fixed: Ints, picks: Ints) -> Ints:
    count = len(picks)
    pull, costs, options = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.float32)
    for index in range(count):
        line = similarity[picks[index]]
        pull[index], costs[index] = dot(weights, line), HALF * line[picks[index]]
        for row in fixed:
            costs[index] += line[row]
    order = np.empty(count, np.int64)
    for rank in range(count):
        for index in range(count):
            options[index] = costs[index] - np.float32(len(fixed) + rank + 1) * pull[index]
        best = _cheapest(options)
        order[rank], line = picks[best], similarity[picks[best]]
        for index in range(count):
            costs[index] += line[picks[index]]
        costs[best] = HUGE
    return order
