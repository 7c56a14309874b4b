"""From each form of request to a queued job. All that can be refused without reading features is refused here."""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass

from fastapi import HTTPException
from redis import RedisError

from adapsne_protocol.errors import InvalidInputError, listing
from adapsne_protocol.jobs import ADMIN_DEVICE, MAX_SHARDS, JobOptions, SampleRequest, ShardReceipt
from adapsne_protocol.outline import Outline, check_comparable, join_outlines
from adapsne_protocol.request import check_request
from adapsne_protocol.rows import check_rows
from adapsne_protocol.shards import check_shard, encode_shard
from adapsne_service.gateway.context import Gateway
from adapsne_service.gateway.limits import check_outline, check_size
from adapsne_service.gateway.query import QueryOptions
from adapsne_worker.job_log import JobLog
from adapsne_worker.jobs import Submission
from adapsne_worker.ledger import RefusedError
from adapsne_worker.loading import job_outline, naming_lost, outline_of
from adapsne_worker.outputs import LostResultError, read_result
from adapsne_worker.shard_files import MissingShardsError
from adapsne_worker.shards import ShardDraft
from adapsne_worker.spec import Holding, JobSpec, digest

log = logging.getLogger(__name__)


def keep_shard(gateway: Gateway, device: str, draft: ShardDraft) -> ShardReceipt:
    return gateway.shards.keep(device, draft, _inspect(gateway, draft))


def _inspect(gateway: Gateway, draft: ShardDraft) -> Outline:
    outline = check_shard(draft.file)
    check_outline(gateway.settings, outline)
    return outline


@dataclass(frozen=True)
class Admission:
    """Each method returns the ID of the job that answers the request."""

    gateway: Gateway
    device: str
    idempotency_key: str | None

    def of_json(self, request: SampleRequest) -> str:
        if request.devices is not None:
            if self.device != ADMIN_DEVICE:
                raise HTTPException(403, "only the admin can sample across devices")
            named = request.devices if isinstance(request.devices, dict) else dict.fromkeys(request.devices)
            return self._admit(request, named, fleet=True)
        if request.features is None:
            return self._admit(request, {self.device: request.shards})
        shard = encode_shard(check_rows(request.features, request.labels, request.ids))
        with closing(self.gateway.disk.draft_shard(len(shard))) as draft:
            draft.append([shard])
            return self._keep_and_admit(draft, _inspect(self.gateway, draft), request)

    def of_shard(self, draft: ShardDraft, query: QueryOptions) -> str:
        outline = _inspect(self.gateway, draft)
        has_text_ids = outline.ids is not None and outline.ids.dtype.kind == "T"
        return self._keep_and_admit(draft, outline, query if has_text_ids else query.with_integer_ids())

    def _keep_and_admit(self, draft: ShardDraft, outline: Outline, asked: JobOptions) -> str:
        gateway, submission = self.gateway, self._submission(asked, {self.device: [draft.id]}, fleet=False)
        if job_id := gateway.jobs.replay(submission):
            return job_id
        # Checked first, so that a job that can never run leaves nothing stored.
        spec = self._spec(asked, [Holding(device=self.device, shards=[draft.entry(outline, blob="")])], fleet=False)
        check_size(gateway, spec)
        with self._asking_for_lost(spec.model_copy(update={"holdings": []})):
            self._check(join_outlines([("the body", outline)]), asked, spec.seen)
        gateway.shards.keep(self.device, draft, outline)
        spec.holdings = [self._holding(self.device, [draft.id])]
        return self._reuse(submission, spec) or self._submit(submission, spec)

    def _admit(self, asked: JobOptions, named: Mapping[str, list[str] | None], *, fleet: bool = False) -> str:
        gateway, submission = self.gateway, self._submission(asked, named, fleet=fleet)
        if job_id := gateway.jobs.replay(submission):
            return job_id
        holdings = self._fleet(named) if fleet else [self._holding(self.device, named[self.device] or [])]
        spec = self._spec(asked, holdings, fleet=fleet)
        if job_id := self._reuse(submission, spec):
            return job_id
        check_size(gateway, spec)
        with self._asking_for_lost(spec):
            self._check(job_outline(gateway.store, spec), asked, spec.seen)
        return self._submit(submission, spec)

    def _submission(self, asked: JobOptions, named: Mapping[str, list[str] | None], *, fleet: bool) -> Submission:
        request = digest(asked.options, asked.seen_shards, asked.timeout_s, named, fleet)
        return Submission(self.device, request, self.idempotency_key and digest(self.idempotency_key))

    def _spec(self, asked: JobOptions, holdings: list[Holding], *, fleet: bool) -> JobSpec:
        most_s = self.gateway.settings.job_timeout_s
        return JobSpec(
            options=asked.options,
            holdings=holdings,
            seen=self._holding(self.device, asked.seen_shards),
            fleet=fleet,
            timeout_s=min(most_s, asked.timeout_s or most_s),
        )

    def _reuse(self, submission: Submission, spec: JobSpec) -> str | None:
        """A job whose result is lost or damaged makes way for a new one."""
        jobs = self.gateway.jobs
        if job_id := jobs.reuse(submission, spec):
            with suppress(RefusedError):
                devices = {self.device, *(holding.device for holding in spec.holdings)}
                with suppress(LostResultError):
                    for folder in filter(None, (jobs.get(device, job_id).outputs for device in devices)):
                        read_result(self.gateway.store, folder)
                    return job_id
                jobs.delete(self.device, job_id)
        return None

    def _submit(self, submission: Submission, spec: JobSpec) -> str:
        self.gateway.disk.check_room()
        job_id = self.gateway.jobs.submit(submission, spec)
        JobLog(log, job_id, self.device).info("queued, with %d rows", spec.rows)
        # The job is safe by now, and the janitor issues any ticket that this does not.
        with suppress(RedisError):
            self.gateway.queue.issue_tickets()
        return job_id

    def _fleet(self, named: Mapping[str, list[str] | None]) -> list[Holding]:
        known = {device.name for device in self.gateway.devices.describe()}
        if strangers := [device for device in named if device not in known]:
            raise InvalidInputError(f"there are no such devices: {listing(strangers)}")
        holdings = [
            self._holding(device, self.gateway.shards.offered(device).shards if shard_ids is None else shard_ids)
            for device, shard_ids in named.items()
        ]
        if empty := [holding.device for holding in holdings if not holding.rows]:
            raise InvalidInputError(f"these devices have offered no rows: {listing(empty)}")
        if sum(len(holding.shards) for holding in holdings) > MAX_SHARDS:
            raise InvalidInputError(f"a job may have {MAX_SHARDS:,} shards at most")
        return holdings

    def _holding(self, device: str, shard_ids: list[str]) -> Holding:
        held = self.gateway.shards.find(device, shard_ids) if shard_ids else {}
        if missing := [shard_id for shard_id in dict.fromkeys(shard_ids) if shard_id not in held]:
            raise MissingShardsError(missing, None if device == self.device else device)
        return Holding(device=device, shards=[held[shard_id] for shard_id in shard_ids])

    def _asking_for_lost(self, spec: JobSpec) -> AbstractContextManager[None]:
        return naming_lost(spec, lambda holding: self.gateway.shards.forget_lost(holding.device, holding.shards))

    def _check(self, outline: Outline, asked: JobOptions, seen: Holding) -> None:
        check_outline(self.gateway.settings, outline)
        check_request(outline.rows, outline.labels, outline.ids, asked)
        if seen.rows:
            check_comparable([("the new data", outline), ("seen_shards", outline_of(self.gateway.store, seen))])
