"""The sweep on which the fast model is held to the stepped one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isqrt

import numpy as np

from adapsne_hwsim.counting import Counts, count
from adapsne_hwsim.datapaths import WORD_BYTES
from adapsne_hwsim.hardware import Design, default_hardware, resized
from adapsne_hwsim.stages import stages_of
from adapsne_hwsim.stepped.pipeline import SteppedChip
from adapsne_hwsim.stepped.trace import Round, Trace
from adapsne_protocol.work import AddedWork, SigmaSearch, Work

# The first batch of candidates, then each generation's. The reference searches run for a fixed time.
BATCHES: dict[SigmaSearch, tuple[int, list[int]]] = {
    "fireworks": (3, [7, 3]),
    "evolution": (8, [8]),
    "bisection": (0, [1]),
}
FIXED_GENERATIONS = {"evolution": 4, "bisection": 20}
CLUSTERS = 5


@dataclass(frozen=True)
class Case:
    rows: int
    dims: int
    neighbours: int
    iterations: tuple[int, ...]
    """In each round."""
    search: SigmaSearch = "fireworks"
    value_bytes: int = WORD_BYTES
    chip: Mapping[str, float] = field(default_factory=dict)
    """Changes to the default one."""

    def __str__(self) -> str:
        changes = [f"{name} {value:g}" for name, value in self.chip.items()]
        return ", ".join([f"{self.rows} x {self.dims}", self.search, *changes])


@dataclass(frozen=True)
class Comparison:
    fast: dict[str, Counts]
    stepped_cycles: dict[str, int]
    stepped_dram_bytes: int

    @property
    def error(self) -> float:
        return sum(counts.cycles for counts in self.fast.values()) / sum(self.stepped_cycles.values()) - 1

    @property
    def stage_errors(self) -> dict[str, float]:
        return {name: counts.cycles / self.stepped_cycles[name] - 1 for name, counts in self.fast.items()}

    @property
    def stalled_share(self) -> float:
        return sum(each.stall_cycles for each in self.fast.values()) / sum(each.cycles for each in self.fast.values())


SWEEP = [
    Case(40, 16, 36, (50, 12, 12)),
    Case(100, 128, 36, (50, 12, 12)),
    Case(250, 128, 36, (20, 5)),
    Case(512, 64, 36, (6,)),
    Case(1000, 16, 45, (2,), search="bisection"),
    Case(120, 1536, 30, (20,), search="evolution", value_bytes=1, chip={"sram_kib": 128}),
    Case(300, 64, 36, (10,), chip={"sram_kib": 64}),
    Case(400, 32, 24, (5,), chip={"sram_kib": 16}),
    Case(200, 128, 36, (20,), chip={"lanes": 128, "clock_mhz": 1000, "sram_kib": 32}),
    Case(90, 32, 12, (20,), chip={"lanes": 5, "clock_mhz": 100}),
]


def compare(case: Case, seed: int = 0) -> Comparison:
    design = resized(default_hardware(), **case.chip).design
    trace, steps = _trace(case, np.random.default_rng(seed)), _added_steps(case)
    chip = _stepped(design, trace, steps, case.value_bytes)
    work = Work(case.rows, case.dims, case.value_bytes, [trace.totals()], steps)
    fast = {name: count(phases, design) for name, phases in stages_of(work, design).items()}
    return Comparison(fast, chip.stage_cycles, WORD_BYTES * chip.machine.dram.words_moved)


def _stepped(design: Design, trace: Trace, steps: list[AddedWork], value_bytes: int) -> SteppedChip:
    chip = SteppedChip(design)
    chip.map_block(trace, value_bytes if trace.equal_area else WORD_BYTES)
    for step in steps:
        chip.take_step(step, value_bytes if step.stage == "projection" else WORD_BYTES)
    return chip


def _trace(case: Case, rng: np.random.Generator) -> Trace:
    """Clustered rows, so that some are many others' neighbours, and searches of uneven length."""
    points = rng.normal(size=(CLUSTERS, case.dims))[rng.integers(CLUSTERS, size=case.rows)]
    points += rng.normal(size=points.shape)
    nearest = np.argsort((points**2).sum(axis=1) - 2 * points @ points.T, axis=1)[:, 1 : 1 + case.neighbours]
    fixed = FIXED_GENERATIONS.get(case.search)
    rounds = [
        Round([fixed] * case.rows if fixed else rng.poisson(1.5, case.rows).tolist(), iterations)
        for iterations in case.iterations
    ]
    budget = case.rows // 10
    return Trace(case.dims, nearest, rounds, case.search, *BATCHES[case.search], isqrt(budget), budget, bool(fixed))


def _added_steps(case: Case) -> list[AddedWork]:
    """The reference searches map the rows as they came, without a projection."""
    values, pairs = case.rows * case.dims, case.rows**2
    projection = AddedWork("projection", 16 * values, read_values=values, written_values=16 * case.rows)
    return [
        *([] if case.search in FIXED_GENERATIONS else [projection]),
        AddedWork("matching", 12 * pairs, special_functions=2 * pairs, written_values=pairs),
        AddedWork("ranking", pairs // 10, pairs // 100, read_values=pairs // 10),
    ]
