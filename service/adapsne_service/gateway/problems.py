"""Every error leaves the gateway as an RFC 9457 problem document."""

import errno
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from redis import RedisError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from adapsne_protocol.archive import TooLargeError
from adapsne_protocol.errors import AdapSNEError, InvalidInputError, listing
from adapsne_protocol.jobs import MISSING_SHARDS, Problem
from adapsne_protocol.options import describe_faults
from adapsne_worker.ledger import RefusedError
from adapsne_worker.shard_files import LostShardError, MissingShardsError
from adapsne_worker.store import StoreUnavailableError

MEDIA_TYPE = "application/problem+json"
RETRY_SOON = {"Retry-After": "1"}
MOST_DETAIL_CHARACTERS = 2000
EXPECTED = (HTTPException, RequestValidationError, AdapSNEError, ClientDisconnect, RedisError, OSError)
RETRY_LATER = {"Retry-After": "5"}
# By the ledger's reason.
REFUSALS: dict[str, tuple[int, str, Mapping[str, str]]] = {
    "backlog": (429, "this device has as many jobs waiting as it may: wait for one to end, or cancel one", RETRY_LATER),
    "busy": (429, "the gateway's queue is full", RETRY_LATER),
    "changed": (503, "a shard was deleted while this request used it: send the request again", RETRY_SOON),
    "device": (404, "there is no such device", {}),
    "key": (422, "this Idempotency-Key was used for a different request", {}),
    "part": (409, "this is a part of a fleet job that has not ended, and only the admin can stop that", {}),
    "pinned": (409, "a queued or running job needs this shard: wait for it to end, or cancel it", {}),
}

DOCUMENTED: dict[int | str, dict[str, Any]] = {
    codes: {"description": description, "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}}
    for codes, description in (("4XX", "Refused. `detail` names the cause."), ("5XX", "The gateway cannot serve now."))
}

log = logging.getLogger(__name__)


@contextmanager
def absent_as(kind: str, *names: str) -> Iterator[None]:
    """What belongs to another device is absent in just the same words."""
    try:
        yield
    except RefusedError as error:
        if error.reason != "absent":
            raise
        raise HTTPException(404, f"there is no {kind} {listing(names)}".strip()) from None


def reply_with_problems(app: FastAPI) -> None:
    for kind in (*EXPECTED, Exception):
        app.add_exception_handler(kind, _reply)


def invalid_input(error: ValidationError) -> InvalidInputError:
    return InvalidInputError(describe_faults(error.errors(include_url=False, include_input=False)))


async def _reply(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException(detail=HTTPStatus.NOT_FOUND.phrase):
            return _problem(404, f"there is no route {listing([request.url.path])}: /docs lists them")
        case HTTPException(detail=HTTPStatus.METHOD_NOT_ALLOWED.phrase):
            detail = f"{listing([request.url.path])} does not take {request.method}: /docs lists each route's method"
            return _problem(405, detail, error.headers)
        case HTTPException():
            return _problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return _problem(422, describe_faults([{**fault, "loc": fault["loc"][1:]} for fault in error.errors()]))
        case TooLargeError():
            return _problem(413, str(error))
        case MissingShardsError():
            return _problem(422, str(error), kind=MISSING_SHARDS)
        case LostShardError():
            return _problem(*REFUSALS["changed"])
        case RefusedError(reason="quota"):
            quota = f"its quota of {request.app.state.gateway.settings.quota_bytes:,} bytes"
            advice = "delete shards or jobs, or raise ADAPSNE_QUOTA_BYTES. GET /me shows what it uses"
            return _problem(507, f"this would take the device past {quota}: {advice}")
        case RefusedError():
            return _problem(*REFUSALS[error.reason])
        case InvalidInputError():
            return _problem(422, str(error))
        case ClientDisconnect():
            return _problem(400, "the body was cut short")
        case RedisError() if request.app.state.gateway.disk.is_exhausted:
            return _problem(
                507, "the gateway's disk is full, which has stopped its queue: free some space", RETRY_LATER
            )
        case RedisError():
            log.warning("Redis failed: %s", error)
            return _problem(503, "the job queue is unavailable: try again shortly", RETRY_SOON)
        case StoreUnavailableError():
            log.warning("%s", error)
            return _problem(503, "the store of shards and results is unavailable: try again shortly", RETRY_LATER)
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return _problem(507, "the gateway's disk is full: delete shards or jobs, or free some space", RETRY_LATER)
        case OSError() | AdapSNEError():
            log.error("a request failed", exc_info=error)
    return _problem(500, "the gateway failed, and its log has the details")


def _problem(status: int, detail: str, headers: Mapping[str, str] | None = None, kind: str = "about:blank") -> Response:
    title = HTTPStatus(status).phrase
    problem = Problem(type=kind, title=title, status=status, detail=detail[:MOST_DETAIL_CHARACTERS])
    return Response(problem.model_dump_json(), status, headers, MEDIA_TYPE)
