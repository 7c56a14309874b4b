"""Jobs on a gateway: start one, follow it to its result, or give it up."""

from __future__ import annotations  # or `inspect.signature` fails on what only the type checker imports

import logging
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from adapsne_client.checks import path_segment
from adapsne_client.errors import UnavailableError, job_error
from adapsne_client.progress import Tracker
from adapsne_client.tasks import unstoppable
from adapsne_protocol.errors import AdapSNEError, InvalidInputError, printable
from adapsne_protocol.jobs import Job, JobList, JobStatus, SampleRequest
from adapsne_protocol.results import SampleResult

if TYPE_CHECKING:
    from adapsne_client.connection import Connection

# The gateway replies as soon as a job ends, so these set only how often progress and workers are looked at.
WATCHED_WAIT_S = 0.3
UNWATCHED_WAIT_S = 10
PARTING_TIMEOUT_S = 2

log = logging.getLogger(__name__)


@dataclass
class Submission:
    """One job to be. Its key lets the gateway know a repeat, however many replies are lost."""

    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    request: SampleRequest | None = None
    job: Job | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch("[!-~]+", self.key):
            raise InvalidInputError("an idempotency_key is ASCII text without spaces")

    @property
    def arguments(self) -> dict[str, Any]:
        return {"body": self.request, "headers": {"Idempotency-Key": self.key}, "wait": 0}


class Jobs:
    def __init__(self, connection: Connection, worker_timeout_s: float) -> None:
        self._connection = connection
        self._worker_timeout_s = worker_timeout_s

    def submit(self, submission: Submission, request: SampleRequest) -> Job:
        submission.request = request
        submission.job = self._connection.call(Job, "POST", "/sample", **submission.arguments)
        return submission.job

    def get(self, job: Job | str, wait_s: float = 0) -> Job:
        return self._connection.call(Job, "GET", _path(job), wait=wait_s)

    def detail(self, job: Job | str) -> bytes:
        return self._connection.send("GET", f"{_path(job)}/detail")

    def cancel(self, job: Job | str) -> Job:
        return self._connection.call(Job, "POST", f"{_path(job)}/cancel")

    def delete(self, job: Job | str) -> None:
        self._connection.delete(_path(job))

    def newest_first(self, status: JobStatus | None = None) -> Iterator[Job]:
        page = self._connection.call(JobList, "GET", "/jobs", status=status)
        yield from page.jobs
        while page.next is not None:
            page = self._connection.call(JobList, "GET", "/jobs", status=status, before=page.next)
            yield from page.jobs

    def follow(self, job: Job, tracker: Tracker) -> SampleResult:
        """A job may queue or run for as long as it needs, provided that the gateway has a worker."""
        wait_s = min(WATCHED_WAIT_S if tracker.is_watched else UNWATCHED_WAIT_S, self._worker_timeout_s)
        worker_seen_at_s = time.monotonic()
        while not job.ended:
            tracker.job_reached(job)
            last_progress, job = job.progress, self.get(job, wait_s)
            if job.ended or job.progress != last_progress or self._has_workers():
                worker_seen_at_s = time.monotonic()
            elif time.monotonic() - worker_seen_at_s > self._worker_timeout_s:
                raise UnavailableError(
                    f"the gateway has had no worker for {self._worker_timeout_s:g} s, "
                    f"and job {printable(job.id)} still waits: start one with `adapsne worker`"
                )
        if job.result is None:
            raise job_error(job)
        tracker.done()
        return job.result

    @contextmanager
    def attended(self) -> Iterator[Submission]:
        """A job that is cancelled if its caller is interrupted. One that the link lets down runs on."""
        submission = Submission()
        try:
            yield submission
        except AdapSNEError:
            raise
        except BaseException:
            if submission.request:
                unstoppable(lambda: self._give_up(submission))
            raise

    def _give_up(self, submission: Submission) -> None:
        def post(path: str, **request: Any) -> Job:
            reply = self._connection.send_once("POST", path, timeout_s=PARTING_TIMEOUT_S, **request)
            return self._connection.parse(Job, reply)

        try:
            # If the interrupt came before the reply, asking again is the way to learn the job's ID.
            post(f"{_path(submission.job or post('/sample', **submission.arguments))}/cancel")
        except AdapSNEError as error:
            log.warning("The job may still be running: %s", error)

    def _has_workers(self) -> bool:
        try:
            self._connection.send_once("GET", "/readyz")
        except UnavailableError:
            return False
        return True


def _path(job: Job | str) -> str:
    # An ID that was kept in a file comes back with its newline.
    return f"/jobs/{path_segment(job.id if isinstance(job, Job) else job.strip() if isinstance(job, str) else job)}"
