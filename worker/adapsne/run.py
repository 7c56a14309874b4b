"""What the stages of one run share: threads, the crew, random streams, progress, the clock and the count of work."""

import threading
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from adapsne.arrays import Arrays
from adapsne.crew import PIECES_PER_STAGE, PIECES_PER_STEP, Crew, Member, Piece
from adapsne_protocol.options import SampleOptions
from adapsne_protocol.results import Progress
from adapsne_protocol.work import AddedWork, Work

ProgressCallback = Callable[[Progress], None]

# The share of a typical run that is done when each stage starts and ends.
STAGES = {
    "projecting": (0.0, 0.15),
    "screening": (0.15, 0.35),
    "mapping": (0.35, 0.75),
    "matching": (0.75, 0.95),
    "reporting": (0.95, 1.0),
}


@dataclass
class Run:
    options: SampleOptions
    work: Work
    pool: ThreadPoolExecutor
    threads: int
    member: Member | None
    on_progress: ProgressCallback | None
    deadline: float
    ended: threading.Event = field(default_factory=threading.Event)
    """Tasks that are still running then have been abandoned, by Ctrl-C or an error."""

    def map[Item, Outcome](self, task: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
        """Outcomes come in the items' order."""
        return self.pool.map(task, items) if len(items) > 1 else map(task, items)

    def each[Item](self, task: Callable[[Item], object], items: Sequence[Item]) -> None:
        list(self.map(task, items))

    def share[Item](
        self,
        task: Callable[[Item, Run], Arrays],
        items: Sequence[Item],
        *,
        stage: str | None = None,
        threaded: bool = False,
    ) -> Arrays:
        """The task's arrays for all items, end to end. Another member may make any of them.

        So the task changes nothing outside itself, and counts its work on the run that it is handed. A `threaded` task
        gets the caller's thread, and may use `map` and `report`. Others report their progress as the whole `stage`.
        """

        def do(item: Item) -> Piece:
            own = replace(self, work=Work(0, 0, 0), member=None)
            return Piece(task(item, own), own.work)

        def do_all(positions: Sequence[int]) -> Iterator[Piece]:
            chosen = [items[position] for position in positions]
            for position, piece in zip(positions, map(do, chosen) if threaded else self.map(do, chosen), strict=True):
                if stage:
                    self.report(stage, (position + 1) / len(items))
                yield piece

        if self.member and len(items) > 1:
            most_pieces = PIECES_PER_STAGE if stage or threaded else PIECES_PER_STEP
            whole = self.member.take_part(len(items), most_pieces, do_all, 1 if threaded else self.threads)
        else:
            whole = Piece.joining(do_all(range(len(items))))
        self.work.maps += whole.work.maps
        self.work.added += whole.work.added
        return whole.arrays

    def rng(self, purpose: str, part: int = 0) -> np.random.Generator:
        """Each use has a stream of its own, so the order in which threads reach them does not matter."""
        return np.random.default_rng([self.options.seed, zlib.crc32(purpose.encode()), part])

    def count(self, step: AddedWork) -> None:
        self.work.added.append(step)

    def report(self, stage: str, done: float = 0.0) -> None:
        if self.on_progress:
            start, end = STAGES[stage]
            self.on_progress(Progress(stage=stage, fraction=round(start + done * (end - start), 6)))

    def out_of_time(self) -> bool:
        return self.ended.is_set() or time.monotonic() > self.deadline


@contextmanager
def running(
    options: SampleOptions, work: Work, progress: ProgressCallback | None, threads: int | None, crew: Crew | None
) -> Iterator[Run]:
    deadline, threads = time.monotonic() + (options.time_limit_s or float("inf")), threads or joblib.cpu_count()
    # Under a time limit, a piece depends on the clock of the member that makes it.
    member = Member(crew) if crew and not options.time_limit_s else None
    with _serial_blas.held():
        pool = ThreadPoolExecutor(threads, "adapsne")
        run = Run(options, work, pool, threads, member, _never_falling(progress) if progress else None, deadline)
        try:
            yield run
        finally:
            run.ended.set()
            pool.shutdown(cancel_futures=True)
    # The order of the steps decides how their price rounds.
    work.added.sort()


def _never_falling(callback: ProgressCallback) -> ProgressCallback:
    """A member goes back for a piece that another has left undone."""
    furthest = 0.0

    def report(progress: Progress) -> None:
        nonlocal furthest
        furthest = max(furthest, progress.fraction)
        callback(Progress(stage=progress.stage, fraction=furthest))

    return report


class _SerialBlas:
    """BLAS threads would compete with ours and change the rounding. The limit is process-wide, so runs share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limit = ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limit.close()


@cache
def _libraries() -> Any:
    return ThreadpoolController()


_serial_blas = _SerialBlas()
