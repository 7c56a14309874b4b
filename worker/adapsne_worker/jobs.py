"""Jobs as their owners see them.

    queued -> running -> succeeded | failed
       ^---------'  when the attempt is cut short

A queued or running job can be cancelled. An ended one never changes again. Where `device` is None the admin is
asking, who sees every device's jobs.
"""

import uuid
from dataclasses import dataclass

from pydantic import Field
from pydantic_core import from_json, to_json
from rq.utils import as_text

from adapsne_protocol.jobs import Job, JobList, JobStatus
from adapsne_worker.ledger import Ledger
from adapsne_worker.spec import JobSpec

RECORDS_PER_PAGE_SCAN = 5000


class JobRecord(Job):
    outputs: str | None = Field(default=None, exclude=True)
    """The folder in the store that holds its result, once it has succeeded."""


@dataclass(frozen=True)
class Submission:
    device: str
    request: str
    """A digest of what was asked for."""
    key: str | None
    """A digest of the Idempotency-Key."""


@dataclass(frozen=True)
class Allowance:
    most_for_device: int
    most_in_all: int
    quota_bytes: int


class Jobs:
    def __init__(self, ledger: Ledger, allowance: Allowance) -> None:
        self._ledger = ledger
        self._allowance = allowance

    def replay(self, submission: Submission) -> str | None:
        """The job that an earlier request with the same key made."""
        job_id = submission.key and self._ledger.step("replay_job", **vars(submission))
        return as_text(job_id) if job_id else None

    def reuse(self, submission: Submission, spec: JobSpec) -> str | None:
        """A job whose complete result answers this one too."""
        job_id = self._ledger.step("reuse_job", **vars(submission), work=spec.work, sampled=_sampled(spec))
        return as_text(job_id) if job_id else None

    def submit(self, submission: Submission, spec: JobSpec) -> str:
        pins = [
            {"device": holding.device, "id": shard.id, "blob": shard.blob}
            for holding in (*spec.holdings, spec.seen)
            for shard in holding.shards
        ]
        job_id = self._ledger.step(
            "submit_job",
            **vars(submission),
            **vars(self._allowance),
            id=uuid.uuid4().hex,
            spec=spec.model_dump_json(),
            work=spec.work,
            sampled=_sampled(spec),
            rows=spec.rows,
            memory_bytes=spec.memory_bytes,
            timeout_s=spec.timeout_s,
            pins=pins,
            parts={holding.device: holding.rows for holding in spec.holdings if spec.fleet},
        )
        return as_text(job_id)

    def get(self, device: str | None, job_id: str) -> JobRecord:
        """Asking counts as a use."""
        return _record(self._ledger.step("get_job", device=device, id=job_id))

    def page(self, device: str | None, status: JobStatus | None, limit: int, before: int | None) -> JobList:
        stretch = RECORDS_PER_PAGE_SCAN if status else limit
        views, last = self._ledger.step(
            "list_jobs", device=device, status=status, limit=limit, before=before, stretch=stretch
        )
        return JobList(jobs=list(map(_record, views)), next=last and int(last))

    def cancel(self, device: str | None, job_id: str) -> JobRecord:
        return _record(self._ledger.step("cancel_job", device=device, id=job_id))

    def delete(self, device: str | None, job_id: str) -> None:
        self._ledger.step("delete_job", device=device, id=job_id)


def _sampled(spec: JobSpec) -> str | None:
    return None if spec.fleet else to_json([shard.id for shard in spec.holdings[0].shards]).decode()


def _record(view: bytes) -> JobRecord:
    fields = from_json(view)
    documents = {name: from_json(fields[name]) for name in ("progress", "error") if name in fields}
    return JobRecord.model_validate(fields | documents)
