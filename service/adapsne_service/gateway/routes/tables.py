"""Tables that the gateway turns into shards, for callers without the SDK."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Query, Request

from adapsne_protocol.archive import TooLargeError
from adapsne_protocol.jobs import Message, ShardReceipt
from adapsne_service.gateway.access import Caller
from adapsne_service.gateway.admission import keep_shard
from adapsne_service.gateway.bodies import BATCH_BYTES, SHARD_CONTENT, Body, documented_body
from adapsne_service.gateway.context import Gateway, ThisGateway
from adapsne_service.tables.launch import ADVICE, read_table
from adapsne_service.tables.messages import TableKind, TableLayout, TableOptions, Task
from adapsne_worker.files import Draft
from adapsne_worker.shards import ShardDraft
from adapsne_worker.store import DRAFTS

MOST_TABLE_BYTES = 128 << 20

router = APIRouter(prefix="/tables/{kind}", tags=["tables"])


class TableColumns(Message):
    columns: list[str]


class TableReceipt(ShardReceipt):
    notes: list[str]
    """Which columns were read, and what was left out."""


class ScratchFile(Draft):
    """A draft that the reading process opens by its path, and that is never published."""

    def __init__(self, gateway: Gateway) -> None:
        super().__init__(gateway.settings.data_dir / DRAFTS)
        self.path = Path(str(self._path)).absolute()


@router.post("/columns", openapi_extra=documented_body(SHARD_CONTENT))
async def name_columns(
    kind: TableKind, request: Request, gateway: ThisGateway, caller: Caller, layout: Annotated[TableLayout, Query()]
) -> TableColumns:
    """The names of a table's columns. Nothing is stored."""
    async with _received(request, gateway, kind) as table:
        finding = await read_table(Task(table=table, options=TableOptions(**dict(layout))))
    return TableColumns(columns=finding.columns)


@router.post("", openapi_extra=documented_body(SHARD_CONTENT))
async def upload_table(
    kind: TableKind, request: Request, gateway: ThisGateway, caller: Caller, options: Annotated[TableOptions, Query()]
) -> TableReceipt:
    """Read a table of numbers or text as the SDK would, and store its rows as one shard."""
    async with _received(request, gateway, kind) as table:
        with closing(ScratchFile(gateway)) as shard:
            finding = await read_table(Task(table=table, shard=shard.path, options=options))
            receipt = await gateway.inspect(partial(_keep, gateway, caller.device, shard))
    return TableReceipt(id=receipt.id, rows=receipt.rows, notes=finding.notes)


@asynccontextmanager
async def _received(request: Request, gateway: Gateway, kind: TableKind) -> AsyncIterator[Path]:
    """The body in a file whose name tells the readers its kind."""

    def copy(draft: ShardDraft) -> None:
        _check_size("the table", draft.size_bytes, MOST_TABLE_BYTES)
        gateway.disk.check_room(draft.size_bytes)
        draft.file.seek(0)
        shutil.copyfileobj(draft.file, table.file)
        table.file.flush()

    _check_size("the table", int(request.headers.get("content-length", 0)), MOST_TABLE_BYTES)
    with closing(ScratchFile(gateway)) as table, TemporaryDirectory() as folder:
        body = await Body.open(request, gateway)
        await body.as_shard(copy)
        (link := Path(folder, f"table.{kind}")).symlink_to(table.path)
        with body.advising_curl():
            yield link


def _keep(gateway: Gateway, device: str, shard: ScratchFile) -> ShardReceipt:
    size_bytes = shard.path.stat().st_size
    _check_size("the table's shard", size_bytes, gateway.settings.max_shard_bytes)
    with closing(gateway.disk.draft_shard(size_bytes)) as draft:
        draft.append(iter(partial(shard.file.read, BATCH_BYTES), b""))
        return keep_shard(gateway, device, draft)


def _check_size(subject: str, size_bytes: int, most_bytes: int) -> None:
    if size_bytes > most_bytes:
        raise TooLargeError(f"{subject} is past the limit of {most_bytes / 2**20:,g} MiB: {ADVICE}")
