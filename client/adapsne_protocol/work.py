"""The work that a run did, as counts. The sampler fills these in and hwsim prices them."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import add, attrgetter
from typing import Literal, Self

SigmaSearch = Literal["fireworks", "evolution", "bisection"]
AddedStage = Literal["projection", "blocking", "screening", "labels", "matching", "ranking"]


@dataclass(frozen=True, slots=True)
class MapWork:
    """The paper's pipeline on one block of rows. Counts are totals over all rounds of the entropy loop."""

    rows: int
    dims: int
    neighbours: int
    """Nearest rows kept for each row, from one search over all pairs of the block."""
    rounds: int
    search: SigmaSearch
    sigma_generations: int
    """Generations or bisection steps, summed over rows."""
    sigma_evaluations: int
    """Perplexities worked out, each over one row's neighbours."""
    iterations: int
    """Gradient steps."""
    attractions: int
    """Non-zero affinities visited by those steps."""
    repulsions: int
    """Repelling pairs evaluated by those steps."""
    entropy_cells: int
    """Cells in the entropy grid of one round."""
    cells: int
    """Cells that grid sampling cut the best map into."""
    equal_area: bool = False
    """The cells are the entropy grid's own, not cut to hold equal numbers of rows."""
    fireworks: int = 3
    """In each generation of that search. Each has one mutant, and the other evaluations are of sparks."""


@dataclass(frozen=True, slots=True, order=True)
class AddedWork:
    """One step of a stage that the paper does not have. A stage may have many."""

    stage: AddedStage
    multiply_adds: int = 0
    comparisons: int = 0
    special_functions: int = 0
    """Exponentials, logarithms, roots and divisions."""
    read_values: int = 0
    """Values that the step must fetch from main memory at least once."""
    written_values: int = 0
    """Values that the step leaves in main memory."""
    steps: int = 1
    """Like steps that this record stands for. The counts above are their totals."""


_counts_of = attrgetter(*AddedWork.__slots__[1:])
_appending = threading.Lock()


class AddedSteps(list[AddedWork]):
    """Merges like steps as they are added, so that a job of any size leaves a few hundred records to price."""

    def __init__(self, steps: Iterable[AddedWork] = ()) -> None:
        self._positions: dict[tuple[object, ...], int] = {}
        self += steps

    def __iadd__(self, steps: Iterable[AddedWork]) -> Self:  # type: ignore[override, misc]
        for step in steps:
            self.append(step)
        return self

    def append(self, step: AddedWork) -> None:
        likeness = _likeness(step)
        with _appending:
            position = self._positions.get(likeness, len(self))
            # A list's other methods may have moved the record since.
            if position < len(self) and _likeness(self[position]) == likeness:
                totals = map(add, _counts_of(self[position]), _counts_of(step), strict=True)
                self[position] = AddedWork(step.stage, *totals)
            else:
                self._positions[likeness] = len(self)
                super().append(step)


def _likeness(step: AddedWork) -> tuple[object, ...]:
    """Steps are alike if each of their counts rounds up to the same power of two."""
    return step.stage, *[count and 1 + int((count - 1) // step.steps).bit_length() for count in _counts_of(step)[:-1]]


@dataclass
class Work:
    rows: int
    dims: int
    value_bytes: int
    """Size of one input value, such as 1 for uint8."""
    maps: list[MapWork] = field(default_factory=list)
    added: list[AddedWork] = field(default_factory=AddedSteps)
