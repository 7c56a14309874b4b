"""The RQ worker. For each ticket it claims a job, hands it to its runner, and keeps the lease while that works.

With no job to claim, it assists with another worker's large one.
"""

import logging
import math
import os
import signal
import threading
import time
from http import HTTPStatus
from types import FrameType
from typing import ClassVar

import joblib
import rq
from rq.exceptions import StopRequested
from rq.serializers import JSONSerializer

from adapsne_protocol.jobs import Problem
from adapsne_protocol.results import Progress
from adapsne_worker.attempt import Success
from adapsne_worker.broker import Presence, live_workers
from adapsne_worker.crew import Crews, Seat
from adapsne_worker.job_log import JobLog
from adapsne_worker.ledger import Ledger
from adapsne_worker.processes import describe_exit, memory_limit_bytes
from adapsne_worker.queue import MEMORY_ADVICE, Claim, Queue, failure
from adapsne_worker.runner import Crash, Runner
from adapsne_worker.settings import Settings

RENEWAL_S = 0.5
# How often a worker that assists looks for a waiting job, and for the end of its crew.
GIVING_WAY_S = 0.1
# Told to stop, a worker lets its job run this much longer, and then hands it back.
FINISHING_S = 2
# Handing back needs Redis, which may have stopped first. The lease then does the same.
STOPPING_S = 4
# RQ asks Redis for a ticket anew 15 s before this runs out, and so notices a Redis host that has vanished.
WORKER_TTL_S = 30

log = logging.getLogger(__name__)


def take_turn() -> None:
    """What RQ calls for a ticket."""
    Worker.current.take_turn()


def share_of_cores(cores: int, name: str, neighbours: list[str]) -> int:
    """The shares of a host's workers add up to its cores, except that each has at least one."""
    names = sorted({name, *neighbours})
    share, spare = divmod(cores, len(names))
    return max(1, share + (names.index(name) < spare))


class Worker(rq.SimpleWorker):
    current: ClassVar[Worker]

    def __init__(self, ledger: Ledger, runner: Runner, settings: Settings, threads: int | None = None) -> None:
        memory_bytes = settings.worker_memory_bytes or memory_limit_bytes()
        self._presence = Presence.of_new_worker(ledger.redis, threads or joblib.cpu_count(), memory_bytes)
        self._queue, self._runner, self._threads = Queue(ledger), runner, threads
        self._crews = Crews(ledger)
        self._stop_at_s = math.inf
        self._has_turn = False
        super().__init__(
            [self._queue.tickets],
            name=self._presence.name,
            connection=ledger.redis,
            serializer=JSONSerializer,
            worker_ttl=WORKER_TTL_S,
        )

    def work_until_stopped(self) -> bool:
        """False if RQ gave up by itself."""
        Worker.current = self
        self._queue.introduce(self._presence)
        if self._crews.any_open():
            self._crews.invite()
        self.work(logging_level="WARNING")
        return self._stop_requested

    def execute_job(self, job: rq.job.Job, queue: rq.Queue) -> None:
        self._has_turn = True
        super().execute_job(job, queue)
        self._has_turn = False

    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        """RQ would wait for the job, which can take hours, and for Redis, which may never come back."""
        if self._stop_requested:
            return
        self._stop_requested, self._stop_at_s = True, time.monotonic() + FINISHING_S
        last_resort = threading.Timer(STOPPING_S, os._exit, [0])
        last_resort.daemon = True
        last_resort.start()
        if not self._has_turn:
            raise StopRequested

    def unsubscribe(self) -> None:
        # RQ would also wait for its listening thread, which can be a minute away from noticing. It is a daemon.
        if self.pubsub is not None:
            self.pubsub.unsubscribe()  # type: ignore[no-untyped-call]

    def take_turn(self) -> None:
        """Goes on while there is work, since drawing another ticket costs more than a small job does."""
        while not self._stop_requested:
            if not (claim := self._claim()):
                if not (seat := self._crews.any_open() and self._crews.join(self._presence)):
                    return
                claim = self._assist(seat)
            if claim:
                self._lead(claim)

    def _claim(self) -> Claim | None:
        return None if self._stop_requested else self._queue.claim(self._presence, live_workers(self.connection))

    def _share_of_threads(self) -> int:
        if self._threads:
            return self._threads
        neighbours = [worker.name for worker in live_workers(self.connection) if worker.host == self._presence.host]
        return share_of_cores(self._presence.cores, self.name, neighbours)

    def _assist(self, seat: Seat) -> Claim | None:
        """Until its part is done or the crew ends, or else until it can claim a job, which it returns."""
        job_log, claim, ending = JobLog(log, seat.id, seat.device), None, None
        job_log.info("assisting, threads: %d", threads := self._share_of_threads())
        self._runner.begin(seat, threads)
        try:
            while not (ending := self._runner.listen(GIVING_WAY_S)):
                if self._stop_requested or not self._crews.is_open(seat) or (claim := self._claim()):
                    break
        finally:
            self._runner.rest(is_sound=isinstance(ending, Success))
        if isinstance(ending, Crash):
            job_log.warning("a process that assisted %s", describe_exit(ending.exit_code))
        job_log.info("gave way to a waiting job" if claim else "stopped assisting")
        self._crews.leave(seat, self._presence, done=not claim)
        return claim

    def _lead(self, claim: Claim) -> None:
        threads = self._share_of_threads()
        job_log = JobLog(log, claim.id, claim.device)
        job_log.info("attempt %d, threads: %d", claim.attempt, threads)
        self._runner.begin(claim, threads)
        succeeded = False
        try:
            succeeded = self._settle(claim, self._watch(claim), job_log)
        finally:
            self._runner.rest(is_sound=succeeded)
            if not succeeded:
                self._queue.discard_outputs(claim)

    def _watch(self, claim: Claim) -> Success | Problem | Crash | None:
        """None when the attempt is to be dropped: the lease is lost, or this worker is stopping."""
        deadline_s = time.monotonic() + claim.timeout_s
        while time.monotonic() < self._stop_at_s:
            news = self._runner.listen(min(RENEWAL_S, claim.timeout_s))
            if news is not None and not isinstance(news, Progress):
                return news
            if not self._queue.renew(claim, news):
                break
            if time.monotonic() > deadline_s:
                detail = f"The job was stopped at its time limit of {claim.timeout_s:g} s."
                return failure(detail, HTTPStatus.GATEWAY_TIMEOUT)
        return None

    def _settle(self, claim: Claim, ending: Success | Problem | Crash | None, job_log: JobLog) -> bool:
        match ending:
            case Success() if self._queue.succeed(claim, ending.sizes, complete=ending.complete):
                job_log.info("succeeded")
                return True
            case Problem():
                job_log.warning("failed: %r", ending.detail)
                self._queue.fail(claim, ending)
            case Crash():
                job_log.warning(cause := _cause(ending))
                self._queue.note_crash(claim, cause)
            case _:
                job_log.info("handed back" if self._stop_requested else "dropped: cancelled, or given to another")
                self._queue.hand_back(claim)
        self._queue.issue_tickets()
        return False


def _cause(crash: Crash) -> str:
    if crash.exit_code == -signal.SIGKILL:
        return f"its worker was killed, most likely for lack of memory. {MEMORY_ADVICE}"
    return f"its worker {describe_exit(crash.exit_code)}."
