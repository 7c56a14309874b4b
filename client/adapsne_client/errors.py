"""What can go wrong after a sound call, and the one place where a gateway's refusals become exceptions."""

from adapsne_protocol.errors import AdapSNEError, InvalidInputError, printable
from adapsne_protocol.jobs import MISSING_SHARDS, Job, Problem

BAD_INPUT_STATUSES = (413, 422)
PASSING_STATUSES = (408, 429, 502, 503, 504)


class MissingExtraError(AdapSNEError, ImportError):
    """An optional package is not installed."""


class OutputError(AdapSNEError):
    """The exemplars could not be written. Nothing was changed."""


class BufferFileError(AdapSNEError):
    """The replay buffer's file cannot be read or written. It is left as it was."""


class GatewayError(AdapSNEError):
    """The call was sound, but the gateway did not carry it out."""


class AuthenticationError(GatewayError):
    """The gateway does not accept the token, or not for this call."""


class CertificateError(GatewayError):
    """The server did not prove that it is the gateway. Nothing was sent to it."""


class NotFoundError(GatewayError):
    """There is no such job, shard, token or device. It may have expired."""


class MissingShardsError(NotFoundError):
    """A job names shards that the gateway does not hold."""


class StorageFullError(GatewayError):
    """The device is at its quota, or the gateway's disk is full."""


class UnavailableError(GatewayError):
    """The gateway or its workers cannot be reached. The same call may succeed later."""

    retry_after_s: float = 0
    """How long the gateway asked to be left alone."""


class LinkCutError(UnavailableError):
    """The connection broke or fell silent in the middle of a request."""


class JobFailedError(GatewayError):
    """The job was accepted, but ended without a result."""


class JobCancelledError(JobFailedError):
    """Someone cancelled the job."""


def request_error(problem: Problem, retry_after_s: float = 0) -> AdapSNEError:
    detail = printable(problem.detail)
    if problem.type == MISSING_SHARDS:
        return MissingShardsError(detail)
    if problem.status in BAD_INPUT_STATUSES:
        return InvalidInputError(detail)
    if problem.status == 401:
        return AuthenticationError(f"{detail}: pass one of the gateway's tokens, or set ADAPSNE_TOKEN")
    if problem.status in PASSING_STATUSES:
        error = UnavailableError(detail)
        error.retry_after_s = retry_after_s
        return error
    kinds = {403: AuthenticationError, 404: NotFoundError, 507: StorageFullError}
    return kinds.get(problem.status, GatewayError)(detail)


def job_error(job: Job) -> AdapSNEError:
    if job.status == "cancelled":
        return JobCancelledError(f"job {printable(job.id)} was cancelled")
    if job.error is None:
        return JobFailedError(f"job {printable(job.id)} ended as {job.status}, without a result")
    if job.error.status in BAD_INPUT_STATUSES:
        return request_error(job.error)
    return JobFailedError(printable(f"job {job.id} {job.status}: {job.error.detail}"))
