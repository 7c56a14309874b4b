"""Request bodies. Routes read their own, because FastAPI would take in a whole body before checking the token."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, Self

from anyio import to_thread
from fastapi import HTTPException, Request
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from adapsne_protocol.archive import TooLargeError
from adapsne_protocol.errors import InvalidInputError
from adapsne_service.gateway.context import Gateway
from adapsne_service.gateway.problems import invalid_input
from adapsne_worker.shards import ShardDraft

BATCH_BYTES = 1 << 20
STALL_S = 60
# Three bytes of JSON can ask for an array, which takes sixty of memory.
MOST_JSON_CONTAINERS = 2_000_000
# The parser's own.
MOST_JSON_DEPTH = 200
SHARD_CONTENT = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
SHARD_ADVICE = "send the rows to POST /shards in several shards"
CURL_CONTENT_TYPE = "application/x-www-form-urlencoded"
CURL_ADVICE = "With curl, send a file as --data-binary @FILE: -d drops bytes, and without the @ only the name is sent"


def json_content(model: type[BaseModel], example: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": inline_schema(model), "example": example}}


def inline_schema(model: type[BaseModel]) -> dict[str, Any]:
    """Within the OpenAPI document, a reference to the model's own definitions would lead nowhere."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def expand(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(expand, node))
        if not isinstance(node, dict):
            return node
        referred = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else {}
        return {name: expand(value) for name, value in (referred | node).items() if name != "$ref"}

    expanded: dict[str, Any] = expand(schema)
    return expanded


def documented_body(content: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": content}}


async def read_json[Model: BaseModel](request: Request, gateway: Gateway, model: type[Model]) -> Model:
    return await (await Body.open(request, gateway)).parse(model)


class Body:
    def __init__(self, request: Request, gateway: Gateway) -> None:
        self._gateway = gateway
        self._content_type = request.headers.get("content-type", "").lower()
        self._declared_bytes = int(request.headers.get("content-length", 0))
        self._rest = request.stream()
        self._head = b""
        self._has_line_break = False

    @classmethod
    async def open(cls, request: Request, gateway: Gateway) -> Self:
        body = cls(request, gateway)
        if body._content_type.startswith("multipart/"):
            raise HTTPException(415, "send the file as the whole body, not as a form: curl --data-binary @FILE")
        _check_length(body._declared_bytes, max(gateway.settings.max_shard_bytes, gateway.settings.max_json_bytes))
        body._head = await body._next_chunk()
        if not body._head:
            raise InvalidInputError("the request has no body")
        return body

    @property
    def is_json(self) -> bool:
        """curl calls whatever it sends a form, unless told otherwise."""
        return "json" in self._content_type or self._head.lstrip().startswith(b"{")

    async def parse[Model: BaseModel](self, model: type[Model]) -> Model:
        text = b"".join([chunk async for chunk in self._chunks(self._gateway.settings.max_json_bytes)])
        return await self._gateway.inspect(lambda: _parse(text, model))

    async def as_shard[Outcome](self, use: Callable[[ShardDraft], Outcome]) -> Outcome:
        """The body goes to a file, which is gone afterwards unless `use` keeps it."""
        disk, max_bytes = self._gateway.disk, self._gateway.settings.max_shard_bytes
        _check_length(self._declared_bytes, max_bytes)

        def append(chunks: list[bytes]) -> None:
            disk.check_room(sum(map(len, chunks)))
            draft.append(chunks)

        def finish() -> Outcome:
            append(batch)
            return use(draft)

        with closing(await to_thread.run_sync(disk.draft_shard, self._declared_bytes)) as draft:
            batch, batch_bytes = [], 0
            async for chunk in self._chunks(max_bytes):
                batch.append(chunk)
                batch_bytes += len(chunk)
                if batch_bytes >= BATCH_BYTES:
                    await to_thread.run_sync(append, batch)
                    batch, batch_bytes = [], 0
            with self.advising_curl():
                return await self._gateway.inspect(finish)

    @contextmanager
    def advising_curl(self) -> Iterator[None]:
        """Nearly every file holds a line break, and what curl sends by either mistake holds none."""
        try:
            yield
        except InvalidInputError as error:
            if self._content_type == CURL_CONTENT_TYPE and not self._has_line_break:
                error.args = (f"{error}. {CURL_ADVICE}",)
            raise

    async def _chunks(self, max_bytes: int) -> AsyncIterator[bytes]:
        received, chunk = 0, self._head
        while chunk:
            _check_length(max(self._declared_bytes, received := received + len(chunk)), max_bytes)
            self._has_line_break |= b"\n" in chunk
            yield chunk
            chunk = await self._next_chunk()

    async def _next_chunk(self) -> bytes:
        try:
            async with asyncio.timeout(STALL_S):
                return await anext(self._rest, b"")
        except TimeoutError:
            raise HTTPException(408, f"no more of the body came for {STALL_S} s", {"Connection": "close"}) from None


def _check_length(length: int, max_bytes: int) -> None:
    if length > max_bytes:
        raise TooLargeError(f"the body is past the limit of {max_bytes / 2**20:,g} MiB: {SHARD_ADVICE}")


def _parse[Model: BaseModel](text: bytes, model: type[Model]) -> Model:
    if text.count(b"[") + text.count(b"{") > MOST_JSON_CONTAINERS:
        raise TooLargeError(f"the body holds over {MOST_JSON_CONTAINERS:,} arrays and objects: {SHARD_ADVICE}")
    try:
        document = from_json(text)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise InvalidInputError(f"the body's JSON is nested more than {MOST_JSON_DEPTH} deep") from None
        raise HTTPException(400, f"the body is not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise InvalidInputError("the body must be a JSON object")
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise invalid_input(error) from None
