"""A stream of items becomes one matrix, on every core and in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile, gettempdir
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adapsne_client.progress import Listener, listening
from adapsne_client.tasks import check_stop
from adapsne_protocol.errors import InvalidInputError
from adapsne_protocol.outline import check_row_count
from adapsne_protocol.results import Progress

MOST_BYTES_IN_MEMORY = 64 << 20
# Each holds two batches, and a small container on a large host sees all of the host's cores.
MOST_THREADS = 8
BATCH_BYTES = 4 << 20


@dataclass(frozen=True)
class Featuriser:
    name: str
    """Differs whenever the features are not comparable."""
    run: Callable[[list[Any]], NDArray[Any]]
    """Gives a row for each item. Several threads call it at once."""
    weigh: Callable[[Any], int]
    """Roughly the bytes that an item needs while it is worked on."""
    batch_rows: int = 256
    stage: str = "reading"


@dataclass(frozen=True)
class Meter:
    progress: Listener | bool | None
    expected_rows: int


def featurise(items: Iterable[Any], featuriser: Featuriser, meter: Meter) -> NDArray[Any]:
    return stack(in_parallel(featuriser.run, _batched(items, featuriser)), meter, featuriser.stage)


def _batched(items: Iterable[Any], featuriser: Featuriser) -> Iterator[list[Any]]:
    batch, weight = [], 0
    for item in items:
        batch.append(item)
        weight += featuriser.weigh(item)
        if len(batch) == featuriser.batch_rows or weight >= BATCH_BYTES:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


def in_parallel[Item, Outcome](task: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """Unlike `Executor.map`, this takes only a few items ahead. It takes them on the caller's thread."""
    threads = min(os.cpu_count() or 1, MOST_THREADS)
    pool = ThreadPoolExecutor(threads, "adapsne-read")
    pending: deque[Future[Outcome]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(task, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def stack(blocks: Iterable[NDArray[Any]], meter: Meter, stage: str = "reading") -> NDArray[Any]:
    """The blocks share a type and a row shape. A large result is mapped from a temporary file that has no name."""
    rows, last = 0, None
    with SpooledTemporaryFile(MOST_BYTES_IN_MEMORY) as spool, listening(meter.progress) as listener:
        for last in blocks:
            check_stop()
            check_row_count(rows := rows + len(last))
            try:
                spool.write(last.tobytes())
                spool.flush()
            except OSError as error:
                raise InvalidInputError(
                    f"cannot keep the features in {gettempdir()} ({error.strerror}): set TMPDIR to a roomier folder"
                ) from None
            if listener:
                listener(Progress(stage=stage, fraction=rows / max(rows, meter.expected_rows, 1)))
        if last is None:
            raise InvalidInputError("there are no rows to pick from")
        shape = (rows, *last.shape[1:])
        if spool.tell() > MOST_BYTES_IN_MEMORY:
            return np.memmap(spool, last.dtype, "r", shape=shape)
        spool.seek(0)
        return np.ndarray(shape, last.dtype, spool.read())
