"""A device's shards."""

from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response

from adapsne_protocol.jobs import ShardId, ShardInventory, ShardList, ShardReceipt
from adapsne_protocol.recipes import Recipe
from adapsne_service.gateway.access import Caller
from adapsne_service.gateway.admission import keep_shard
from adapsne_service.gateway.assembly import assemble_shard, digests_of
from adapsne_service.gateway.bodies import SHARD_CONTENT, Body, documented_body, json_content, read_json
from adapsne_service.gateway.context import ThisGateway
from adapsne_service.gateway.problems import absent_as
from adapsne_worker.shard_files import MissingShardsError

SHARD_LIST_BODY = documented_body(json_content(ShardList, {"shards": ["0" * 64]}))
RECIPE_BODY = documented_body(json_content(Recipe, {"id": "0" * 64, "shards": ["1" * 64], "runs": [[0, 0, 10]]}))

Recent = Annotated[int | None, Query(ge=1, le=2**31, description="List only this many, the most recently used.")]

router = APIRouter(prefix="/shards", tags=["shards"])


@router.post("", openapi_extra=documented_body(SHARD_CONTENT))
async def upload_shard(request: Request, gateway: ThisGateway, caller: Caller) -> ShardReceipt:
    """Store an `.npy` of features, or an `.npz` with `features` and optional `labels`, `ids` and `meta`."""
    body = await Body.open(request, gateway)
    return await body.as_shard(partial(keep_shard, gateway, caller.device))


@router.get("")
def list_shards(gateway: ThisGateway, caller: Caller, recent: Recent = None) -> ShardInventory:
    return ShardInventory(shards=gateway.shards.inventory(caller.device, recent))


@router.post("/missing", openapi_extra=SHARD_LIST_BODY)
async def find_missing_shards(request: Request, gateway: ThisGateway, caller: Caller) -> ShardList:
    """Say which of these shards the caller has yet to upload. The others count as used, and so last longer."""
    asked = await read_json(request, gateway, ShardList)
    return ShardList(shards=await to_thread.run_sync(gateway.shards.missing, caller.device, asked.shards))


@router.get("/{shard_id}/digests", response_class=Response, responses={200: {"content": SHARD_CONTENT}})
async def digest_rows(shard_id: ShardId, gateway: ThisGateway, caller: Caller) -> Response:
    """Eight bytes for each row of a small shard, by which the SDK learns which of its rows are here."""
    digests = await gateway.inspect(lambda: digests_of(gateway, caller.device, shard_id))
    return Response(digests, media_type="application/octet-stream")


@router.post("/assemble", openapi_extra=RECIPE_BODY)
async def assemble(request: Request, gateway: ThisGateway, caller: Caller) -> ShardReceipt:
    """Make a shard from runs of rows in the caller's other small shards."""
    recipe = await read_json(request, gateway, Recipe)
    return await gateway.inspect(lambda: assemble_shard(gateway, caller.device, recipe))


@router.post("/release", openapi_extra=SHARD_LIST_BODY)
async def release_shards(request: Request, gateway: ThisGateway, caller: Caller) -> ShardList:
    """Delete these shards, except any that is offered or that a waiting job needs. The reply lists the deleted."""
    spent = await read_json(request, gateway, ShardList)
    released = await to_thread.run_sync(gateway.shards.release, caller.device, spent.shards)
    await to_thread.run_sync(gateway.delete_files_now)
    return ShardList(shards=released)


@router.put("/offered", status_code=204, openapi_extra=SHARD_LIST_BODY)
async def offer_shards(request: Request, gateway: ThisGateway, caller: Caller) -> None:
    """Name the shards that stand for this device in fleet jobs. Until it does, those of its latest job do."""
    offered = await read_json(request, gateway, ShardList)
    if missing := await to_thread.run_sync(gateway.shards.missing, caller.device, offered.shards):
        raise MissingShardsError(missing)
    await to_thread.run_sync(gateway.shards.offer, caller.device, offered)


@router.delete("/{shard_id}", status_code=204)
def delete_shard(shard_id: ShardId, gateway: ThisGateway, caller: Caller) -> None:
    """Refused with 409 while a queued or running job needs the shard."""
    with absent_as("shard", shard_id):
        gateway.shards.delete(caller.device, shard_id)
    gateway.delete_files_now()
