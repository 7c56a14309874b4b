"""One job on several workers.

Every member of a crew has the same rows and runs the same program, so all reach the same steps in the same order. At a
shared step each makes the pieces that it can claim, and fetches the rest. A piece is the same whoever makes it, so a
member that has waited long enough makes it again, and no other member can stall or change its job.
"""

import hashlib
import io
import itertools
import math
import platform
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Protocol

import numpy as np
from numba.core.registry import cpu_target
from pydantic import TypeAdapter
from threadpoolctl import threadpool_info

from adapsne.arrays import Arrays
from adapsne_protocol.options import SampleOptions
from adapsne_protocol.version import __version__
from adapsne_protocol.work import Work

# Either takes a core about two seconds.
FEWEST_ROWS_TO_SPREAD = 100_000
FEWEST_ROWS_TO_SPREAD_REFERENCE = 1_000
# Each piece costs a trip to the crew, which only a step that is a whole stage can afford often.
PIECES_PER_STEP, PIECES_PER_STAGE = 7, 16
# In units of the longest that this member took over its own pieces of the step.
PATIENCE = 1.5
LEAST_PATIENCE_S = 0.25
POLL_S = 0.002


class Crew(Protocol):
    """How the members of one job reach each other. It is called on the caller's thread only.

    It may lose any claim or piece, which costs only time, but what it returns must be what was published.
    """

    def claim(self, step: int, pieces: int, most: int) -> Sequence[int]:
        """Up to `most` of the step's pieces, numbered from 0, that no member has claimed yet."""

    def publish(self, step: int, piece: int, data: bytes) -> None: ...

    def fetch(self, step: int, pieces: Sequence[int]) -> Mapping[int, bytes]:
        """Those of the `pieces` that are published by now."""


@dataclass(frozen=True)
class Piece:
    """What came of some of a step's items."""

    arrays: Arrays
    work: Work

    @classmethod
    def joining(cls, pieces: Iterable[Piece]) -> Piece:
        outcomes, work = [], Work(0, 0, 0)
        for piece in pieces:
            outcomes.append(piece.arrays)
            work.maps += piece.work.maps
            work.added += piece.work.added
        work.added.sort()  # threads count their steps in any order
        return cls([np.concatenate(arrays) for arrays in zip(*outcomes, strict=True)], work)

    def encode(self) -> bytes:
        file = io.BytesIO()
        np.savez(file, np.frombuffer(_work_adapter().dump_json(self.work), np.uint8), *self.arrays, allow_pickle=False)
        return file.getvalue()

    @classmethod
    def decode(cls, data: bytes) -> Piece:
        work, *arrays = np.load(io.BytesIO(data), allow_pickle=False).values()
        return cls(arrays, _work_adapter().validate_json(work.tobytes()))


class Member:
    def __init__(self, crew: Crew) -> None:
        self._crew = crew
        self._steps = itertools.count()

    def take_part(
        self, items: int, most_pieces: int, do: Callable[[Sequence[int]], Iterator[Piece]], threads: int
    ) -> Piece:
        """The whole of the next step. `do` takes items' positions, and yields what comes of each."""
        step, spans, longest_s = next(self._steps), _spans(items, most_pieces), 0.0
        count, at_once = len(spans), math.ceil(threads * len(spans) / items)
        pieces: dict[int, Piece] = {}

        def make_and_publish(numbers: Sequence[int]) -> None:
            done = do([position for number in numbers for position in spans[number]])
            for number in numbers:
                pieces[number] = Piece.joining(itertools.islice(done, len(spans[number])))
                self._crew.publish(step, number, pieces[number].encode())

        def missing() -> list[int]:
            return [number for number in range(count) if number not in pieces]

        while claimed := self._crew.claim(step, count, at_once):
            start = time.monotonic()
            make_and_publish(claimed)
            longest_s = max(longest_s, time.monotonic() - start)
        deadline = time.monotonic() + max(PATIENCE * longest_s, LEAST_PATIENCE_S)
        while wanted := missing():
            if fetched := self._crew.fetch(step, wanted):
                pieces.update({number: Piece.decode(data) for number, data in fetched.items()})
            elif time.monotonic() < deadline:
                time.sleep(POLL_S)
            else:
                make_and_publish(wanted[:at_once])
        return Piece.joining(pieces[number] for number in range(count))


def _spans(items: int, most_pieces: int) -> list[range]:
    """The items of each piece. Pieces shrink towards the end, so that members finish together."""
    left = {round(items * (later / most_pieces) ** 2) for later in range(most_pieces + 1)}
    return [range(start, stop) for start, stop in itertools.pairwise(sorted(items - count for count in left))]


def is_worth_spreading(rows: int, options: SampleOptions) -> bool:
    """Members' clocks would disagree about a time limit, and a random subset has no step to share."""
    if options.time_limit_s or options.method == "random":
        return False
    return rows >= (FEWEST_ROWS_TO_SPREAD if options.method == "adapsne" else FEWEST_ROWS_TO_SPREAD_REFERENCE)


@cache
def numerics() -> str:
    """A fingerprint of all that decides how this process rounds. Only those with the same one may form a crew."""
    libraries = [version(name) for name in ("numpy", "scipy", "numba", "llvmlite", "openTSNE")]
    kernels = sorted({each["architecture"] for each in threadpool_info() if "architecture" in each})
    processor = cpu_target.target_context.codegen().magic_tuple()
    return hashlib.sha256(repr((__version__, libraries, kernels, processor, platform.libc_ver())).encode()).hexdigest()


@cache
def _work_adapter() -> TypeAdapter[Work]:
    return TypeAdapter(Work)
