"""One attempt at a job, from its shards in the store to its result there. It runs in the runner's process."""

import errno
import logging
import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus

import adapsne
from adapsne_protocol.errors import InvalidInputError
from adapsne_protocol.jobs import MISSING_SHARDS, Problem
from adapsne_protocol.results import Progress, SampleResult
from adapsne_protocol.rows import Rows
from adapsne_worker.crew import Exchange, Seat, leading
from adapsne_worker.job_log import JobLog
from adapsne_worker.ledger import Ledger
from adapsne_worker.loading import job_rows, naming_lost, rows_of
from adapsne_worker.outputs import job_files
from adapsne_worker.queue import MEMORY_ADVICE, Claim, failure
from adapsne_worker.run import run_job
from adapsne_worker.shard_files import MissingShardsError, drop_lost
from adapsne_worker.spec import JobSpec
from adapsne_worker.store import Store, StoreUnavailableError

PROGRESS_INTERVAL_S = 0.2
STORE_RETRY_S = 1


log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Success:
    sizes: dict[str, int]
    """Bytes stored for each device."""
    complete: bool
    """No time limit cut it short, so it can answer the same request again."""


class Attempt:
    def __init__(
        self, claim: Claim, ledger: Ledger, store: Store, threads: int, report: Callable[[Progress], None]
    ) -> None:
        self._claim, self._ledger, self._store, self._threads, self._report = claim, ledger, store, threads, report
        self._log = JobLog(log, claim.id, claim.device)
        self._reported_at_s, self._fraction = time.monotonic(), 0.0

    def run(self) -> Success | Problem:
        try:
            return self._sample(JobSpec.model_validate_json(self._claim.spec_json))
        except MissingShardsError as error:
            return failure(str(error), HTTPStatus.UNPROCESSABLE_ENTITY, MISSING_SHARDS)
        except InvalidInputError as error:
            return failure(str(error), HTTPStatus.UNPROCESSABLE_ENTITY)
        except MemoryError:
            return failure(f"The worker ran out of memory. {MEMORY_ADVICE}")
        except Exception as error:
            # The same rows and options would meet the same fault, so there is no second attempt.
            self._log.exception("raised")
            cause = isinstance(error, OSError) and error.strerror
            return failure(f"The worker failed ({cause or type(error).__name__}). Its log has the details.")

    def _sample(self, spec: JobSpec) -> Success:
        store, claim = self._store, self._claim
        is_large = adapsne.is_worth_spreading(spec.rows, spec.options)
        # The crew opens first, so that its members load their rows at the same time.
        with leading(claim, self._ledger, store) if is_large else nullcontext() as crew:
            rows, seen_rows = self._patiently(partial(_load, store, spec))
            output = run_job(
                rows,
                spec.options,
                seen_rows=seen_rows,
                progress=self._advance,
                threads=self._threads,
                crew=crew,
                sent_bytes=spec.size_bytes,
            )
        files = self._patiently(lambda: job_files(store, claim.device, spec, rows, output))
        for device, named in files.items():
            for name, content in named.items():
                self._patiently(partial(store.write, claim.outputs[device] + name, content))
        sizes = {device: sum(map(len, named.values())) for device, named in files.items()}
        return Success(sizes, complete=not _was_cut_short(output.result))

    def _advance(self, progress: Progress) -> None:
        """Each report is a synced write, so a quick job makes none."""
        self._fraction = progress.fraction
        if time.monotonic() - self._reported_at_s >= PROGRESS_INTERVAL_S:
            self._reported_at_s = time.monotonic()
            self._report(progress)

    def _patiently[Value](self, use_store: Callable[[], Value]) -> Value:
        """A full disk or an absent store is no fault of the job's, which waits for as long as its time limit allows."""
        while True:
            try:
                return use_store()
            except (OSError, StoreUnavailableError) as error:
                if isinstance(error, OSError) and error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                self._log.warning("waiting for storage: %s", error)
            self._report(Progress(stage="waiting for storage", fraction=self._fraction))
            time.sleep(STORE_RETRY_S)


def assist(seat: Seat, ledger: Ledger, store: Store, threads: int) -> Success:
    """It stores no result, and cannot fail the job."""
    try:
        spec = JobSpec.model_validate_json(seat.spec_json)
        rows, seen_rows = _load(store, spec)
        with closing(Exchange(seat, ledger, store)) as crew:
            adapsne.assist(rows, spec.options, crew, seen_rows=seen_rows, threads=threads)
    except Exception as error:
        JobLog(log, seat.id, seat.device).warning("could not assist: %r", error)
    return Success(sizes={}, complete=False)


def _load(store: Store, spec: JobSpec) -> tuple[Rows, Rows | None]:
    with naming_lost(spec, lambda holding: drop_lost(store, holding.shards)):
        return job_rows(store, spec), rows_of(store, spec.seen) if spec.seen.rows else None


def _was_cut_short(result: SampleResult) -> bool:
    return any(block.stop_reason == "time_limit" for report in result.classes for block in report.maps)
