"""Requests to one gateway, tried again while that may help. No httpx exception gets past this module."""

import os
import re
import ssl
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import httpx
from pydantic import BaseModel, ValidationError

from adapsne_client.backoff import Backoff, parse_retry_after
from adapsne_client.errors import (
    CertificateError,
    GatewayError,
    LinkCutError,
    NotFoundError,
    UnavailableError,
    request_error,
)
from adapsne_client.tasks import stoppable
from adapsne_protocol.errors import InvalidInputError, printable
from adapsne_protocol.jobs import Problem
from adapsne_protocol.version import __version__

# An address that has never taken a connection is likelier wrong than restarting.
RETRIES_OF_NEW_ADDRESS = 2
# httpcore copies what is left of a chunk after each partial write.
CHUNK_BYTES = 1 << 20
# A proxy named in the environment cannot reach this machine's loopback, and has no need to see the token.
NEVER_PROXIED = ("all://localhost", "all://127.0.0.1", "all://[::1]")
NOT_CONNECTED = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)

Body = BaseModel | Sequence[memoryview] | None


class Connection:
    def __init__(self, url: str, token: str, timeout_s: float, ca_file: str | os.PathLike[str] = "") -> None:
        self.url = _check_url(url)
        self._timeout_s = timeout_s
        self._has_connected = False
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {_check_token(token)}", "User-Agent": f"adapsne-client/{__version__}"},
            mounts=dict.fromkeys(NEVER_PROXIED),
            verify=_trusting(ca_file) if ca_file else True,
        )

    def close(self) -> None:
        self._http.close()

    def call[Reply: BaseModel](
        self, reply: type[Reply], method: str, path: str, body: Body = None, **request: Any
    ) -> Reply:
        return self.parse(reply, self.send(method, path, body, **request))

    def send(self, method: str, path: str, body: Body = None, **request: Any) -> bytes:
        return self.patiently(partial(self.send_once, method, path, body, **request))

    def delete(self, path: str) -> None:
        unanswered = False

        def attempt() -> None:
            nonlocal unanswered
            try:
                self.send_once("DELETE", path)
            except LinkCutError:
                unanswered = True
                raise
            except NotFoundError:
                # The attempt whose reply was lost may be what removed it.
                if not unanswered:
                    raise

        self.patiently(attempt)

    def patiently[Outcome](self, attempt: Callable[[], Outcome]) -> Outcome:
        backoff = Backoff(self._timeout_s)
        while True:
            try:
                return attempt()
            except UnavailableError as error:
                if not self._has_connected and backoff.failures >= RETRIES_OF_NEW_ADDRESS:
                    raise
                backoff.outlast(error)

    def send_once(
        self,
        method: str,
        path: str,
        body: Body = None,
        *,
        headers: dict[str, str] | None = None,
        timeout_s: float | None = None,
        **query: Any,
    ) -> bytes:
        if self._http.is_closed:
            raise InvalidInputError("this client is closed: call it inside its `with` block, or make a new one")
        content, content_headers = _content(body)
        timeout_s = min(timeout_s or self._timeout_s, self._timeout_s)
        request = self._http.build_request(
            method,
            path,
            content=content,
            headers=content_headers | (headers or {}),
            params={name: value for name, value in query.items() if value is not None},
            timeout=httpx.Timeout(timeout_s, read=timeout_s + query.get("wait", 0)),
        )
        try:
            response = stoppable(partial(self._http.send, request))
        except httpx.RequestError as error:
            self._has_connected |= not isinstance(error, NOT_CONNECTED)
            raise self._link_error(error) from error
        self._has_connected = True
        if not response.is_success:
            raise request_error(self._problem(response), parse_retry_after(response.headers.get("retry-after", "")))
        return response.content

    def parse[Reply: BaseModel](self, reply: type[Reply], content: bytes) -> Reply:
        try:
            return reply.model_validate_json(content)
        except ValidationError:
            raise GatewayError(
                f"cannot read the reply from {self.url}: check that it is an AdapSNE gateway of version {__version__}"
            ) from None

    def _link_error(self, error: httpx.RequestError) -> GatewayError:
        reason = printable(str(error)) or type(error).__name__
        if not isinstance(error, NOT_CONNECTED):
            return LinkCutError(f"lost the link to the gateway at {self.url} ({reason})")
        cause: BaseException | None = error
        while cause and not isinstance(cause, ssl.SSLError):
            cause = cause.__cause__ or cause.__context__
        if isinstance(cause, ssl.SSLCertVerificationError):
            return CertificateError(
                f"cannot trust the certificate of {self.url} ({printable(cause.verify_message)}): check the host name "
                "and this device's clock, and pass the gateway's own root certificate as ca_file or ADAPSNE_CA_FILE"
            )
        # A link that is cut during the handshake gives one of the subclasses.
        if type(cause) is ssl.SSLError and not self._has_connected:
            return CertificateError(
                f"cannot agree on TLS with {self.url} ({reason}): check that the gateway serves https under this name"
            )
        return UnavailableError(
            f"cannot reach the gateway at {self.url} ({reason}): check the URL, and that `adapsne serve` is running"
        )

    def _problem(self, response: httpx.Response) -> Problem:
        try:
            return Problem.model_validate_json(response.content)
        except ValidationError:
            moved = f" to {response.headers['location']}" if response.has_redirect_location else ""
            detail = (
                f"{self.url} replied {response.status_code} {response.reason_phrase}{moved}, "
                "which came from a proxy or another server and not from an AdapSNE gateway"
            )
            return Problem(title=response.reason_phrase, status=response.status_code, detail=detail)


def _content(body: Body) -> tuple[str | Iterator[Any] | None, dict[str, str]]:
    if body is None:
        return None, {}
    if isinstance(body, BaseModel):
        return body.model_dump_json(exclude_defaults=True), {"Content-Type": "application/json"}
    return _chunks(body), {"Content-Type": "application/octet-stream", "Content-Length": str(sum(map(len, body)))}


def _chunks(parts: Sequence[memoryview]) -> Iterator[memoryview]:
    """Each chunk wakes the gateway, so small parts go together."""
    for is_small, run in groupby(parts, lambda part: len(part) < CHUNK_BYTES):
        for part in [memoryview(b"".join(run))] if is_small else run:
            for start in range(0, len(part), CHUNK_BYTES):
                yield part[start : start + CHUNK_BYTES]


def _trusting(ca_file: str | os.PathLike[str]) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InvalidInputError(
            f"cannot read a PEM certificate from the CA file {printable(os.fspath(ca_file))} ({error.strerror})"
        ) from None


def _check_url(url: str) -> str:
    advice = "pass the gateway's URL, such as http://127.0.0.1:8000, or set ADAPSNE_URL"
    try:
        parsed = httpx.URL(url.strip())
        parsed.raw_host.decode().encode("idna")  # As the resolver will.
    except httpx.InvalidURL, UnicodeError:
        raise InvalidInputError(f"the URL is malformed: {advice}") from None
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise InvalidInputError(f"the URL must start with http:// or https:// and a host: {advice}" if url else advice)
    if parsed.userinfo or parsed.query or (parsed.port or 0) not in range(1 << 16):
        raise InvalidInputError(f"the URL may hold only a host, a port up to 65535 and a path: {advice}")
    return str(parsed).rstrip("/")


def _check_token(token: str) -> str:
    # A token that was read from a file ends with a newline.
    if not (token := token.strip()):
        raise InvalidInputError("pass a token, or set ADAPSNE_TOKEN. `adapsne serve` says where its admin token is.")
    if not re.fullmatch("[!-~]+", token):
        raise InvalidInputError("a token is ASCII text without spaces: pass it as the gateway wrote it")
    return token
