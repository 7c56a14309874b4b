"""A job as it changes, and as a reply."""

import asyncio
import math
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress

from anyio import to_thread
from fastapi import HTTPException, Response

from adapsne_protocol.errors import listing
from adapsne_protocol.jobs import MAX_WAIT_S
from adapsne_service.gateway.access import Identity, owner_of
from adapsne_service.gateway.context import Gateway
from adapsne_service.gateway.problems import absent_as
from adapsne_worker.jobs import JobRecord
from adapsne_worker.outputs import LostResultError, read_result


async def find_job(gateway: Gateway, caller: Identity, job_id: str) -> JobRecord:
    with absent_as("job", job_id):
        return await to_thread.run_sync(gateway.jobs.get, caller.viewer, job_id)


async def follow(
    gateway: Gateway, caller: Identity, job_id: str, wait_s: float = math.inf
) -> AsyncGenerator[JobRecord]:
    """Now and after each change, until the job ends, the time is up or the gateway stops."""
    clock = asyncio.get_running_loop().time
    deadline_s = clock() + wait_s
    with gateway.changes.watch(job_id) as may_have_changed:
        while True:
            may_have_changed.clear()
            yield (job := await find_job(gateway, caller, job_id))
            if job.ended or gateway.changes.closed or clock() >= deadline_s:
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(min(deadline_s - clock(), MAX_WAIT_S)):
                    await may_have_changed.wait()
            # A token that was revoked meanwhile gets no more.
            await owner_of(gateway, caller.token)


async def wait_for(gateway: Gateway, caller: Identity, job_id: str, wait_s: float) -> JobRecord:
    async for job in follow(gateway, caller, job_id, min(wait_s, MAX_WAIT_S)):
        latest = job
    return latest


@contextmanager
def reading_outputs(job_id: str) -> Iterator[None]:
    try:
        yield
    except LostResultError, FileNotFoundError:
        lost = f"the result of job {listing([job_id])} has been deleted or damaged"
        raise HTTPException(404, f"{lost}: send the job again") from None


async def job_reply(gateway: Gateway, job: JobRecord, status: int = 200) -> Response:
    document = job.model_dump_json(exclude={"result"}).encode()
    with reading_outputs(job.id):
        result = await to_thread.run_sync(read_result, gateway.store, job.outputs) if job.outputs else b"null"
    return Response(b'%s,"result":%s}' % (document.removesuffix(b"}"), result), status, media_type="application/json")
