"""How jobs reach workers.

RQ carries tickets that name no job. A worker that draws one claims the oldest job of the device that has gone longest
unserved, so a backlog delays only its own device. A spare ticket does no harm and a lost one is replaced, so no crash
between the ledger and RQ can lose a job.
"""

import uuid
from http import HTTPStatus
from typing import Any

import rq
from pydantic import BaseModel
from pydantic_core import from_json
from rq.serializers import JSONSerializer
from rq.utils import as_text

from adapsne_protocol.jobs import Problem
from adapsne_protocol.results import Progress
from adapsne_worker.broker import Presence, live_workers
from adapsne_worker.ledger import Ledger, key

QUEUE_NAME = "adapsne"
TICKET_TASK = "adapsne_worker.worker.take_turn"
NO_TIMEOUT = -1
FAILED_TICKET_TTL_S = 3600
MOST_CRASHES = 3
# Power cuts and upgrades are seldom the job's own doing, so it is given more chances.
MOST_VANISHINGS = 5
MEMORY_ADVICE = "Send fewer rows in one job, or give the worker more memory."
DONE = Progress(stage="done", fraction=1)


class Claim(BaseModel):
    id: str
    device: str
    attempt: int
    timeout_s: float
    outputs: dict[str, str]
    """The folder in the store for each device's result: the owner's, and those of a fleet job's parts."""
    spec_json: bytes
    """Only the runner reads it, so that no spec can harm the worker itself."""


def failure(detail: str, status: HTTPStatus = HTTPStatus.INTERNAL_SERVER_ERROR, kind: str = "about:blank") -> Problem:
    return Problem(type=kind, title=status.phrase, status=status, detail=detail)


class Queue:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.tickets = rq.Queue(QUEUE_NAME, connection=ledger.redis, serializer=JSONSerializer)

    def issue_tickets(self, spare: int = 0) -> None:
        """One for each queued job that lacks one, and `spare` more."""
        shortfall = self._ledger.counters().get("queued", 0) + spare - self.tickets.count
        ticket = rq.Queue.prepare_data(TICKET_TASK, timeout=NO_TIMEOUT, result_ttl=0, failure_ttl=FAILED_TICKET_TTL_S)
        if shortfall > 0:
            self.tickets.enqueue_many([ticket] * shortfall)

    def reclaim(self) -> list[str]:
        """Take back the jobs of workers that have fallen silent."""
        problem = failure(
            f"The job's worker vanished {MOST_VANISHINGS} times, which a lack of memory or of power can cause."
        )
        reclaimed = self._ledger.step("reclaim_jobs", most=MOST_VANISHINGS, problem=problem.model_dump_json())
        return list(map(as_text, reclaimed))

    def running(self) -> dict[str, str]:
        """The job that each worker holds."""
        return self._jobs_by_worker("running_jobs")

    def occupations(self) -> dict[str, str]:
        """The job that each busy worker holds or assists with."""
        return self._jobs_by_worker("seated_workers") | self.running()

    def introduce(self, worker: Presence) -> None:
        self._ledger.redis.set(key("last-worker-memory"), worker.memory_bytes)

    def most_memory_bytes(self) -> int | None:
        """Of the largest worker, or of the last to start while there is none."""
        if workers := live_workers(self._ledger.redis):
            return max(worker.memory_bytes for worker in workers)
        remembered = self._ledger.redis.get(key("last-worker-memory"))
        return int(remembered) if remembered else None

    def claim(self, worker: Presence, others: list[Presence]) -> Claim | None:
        """The largest worker takes any job, so that none is left waiting for one that has gone."""
        outgrown = any(other.memory_bytes > worker.memory_bytes for other in others)
        memory_bytes = worker.memory_bytes if outgrown else None
        claimed = self._ledger.step("claim_job", claim=uuid.uuid4().hex, worker=worker.name, memory_bytes=memory_bytes)
        return Claim(**from_json(claimed[0]), spec_json=claimed[1]) if claimed else None

    def renew(self, claim: Claim, progress: Progress | None) -> bool:
        """False once the job was cancelled, deleted or given to another worker."""
        return bool(self._as_holder("renew_lease", claim, progress=progress and progress.model_dump_json()))

    def succeed(self, claim: Claim, sizes: dict[str, int], *, complete: bool) -> bool:
        progress = DONE.model_dump_json()
        return bool(self._as_holder("succeed_job", claim, sizes=sizes, complete=complete, progress=progress))

    def fail(self, claim: Claim, problem: Problem) -> None:
        self._as_holder("fail_job", claim, problem=problem.model_dump_json())

    def note_crash(self, claim: Claim, cause: str) -> None:
        problem = failure(f"The job was tried {MOST_CRASHES} times, and {cause}")
        self._as_holder("note_crash", claim, most=MOST_CRASHES, problem=problem.model_dump_json())

    def hand_back(self, claim: Claim) -> None:
        """The worker was told to stop, so the attempt does not count against the job."""
        self._as_holder("hand_back", claim)

    def discard_outputs(self, claim: Claim) -> None:
        self._ledger.step("discard_outputs", id=claim.id, outputs=claim.outputs)

    def _jobs_by_worker(self, step: str) -> dict[str, str]:
        return {as_text(worker): as_text(job_id) for worker, job_id in self._ledger.step(step)}

    def _as_holder(self, step: str, claim: Claim, **arguments: object) -> Any:
        return self._ledger.step(step, id=claim.id, attempt=claim.attempt, **arguments)
