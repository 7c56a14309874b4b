"""A device's stored shards, taken apart so that it need send only its new rows."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from fastapi import HTTPException

from adapsne_protocol.archive import Source, TooLargeError
from adapsne_protocol.digests import row_digests
from adapsne_protocol.errors import listing
from adapsne_protocol.jobs import ShardReceipt
from adapsne_protocol.recipes import Recipe, assemble
from adapsne_protocol.shards import read_packed
from adapsne_service.gateway.admission import keep_shard
from adapsne_service.gateway.context import Gateway
from adapsne_worker.shard_files import LostShardError, MissingShardsError, open_shard


def digests_of(gateway: Gateway, device: str, shard_id: str) -> bytes:
    try:
        with _sources(gateway, device, [shard_id]) as [source]:
            return row_digests(read_packed(source)).tobytes()
    except MissingShardsError:
        raise HTTPException(404, f"there is no shard {listing([shard_id])}") from None


def assemble_shard(gateway: Gateway, device: str, recipe: Recipe) -> ShardReceipt:
    with _sources(gateway, device, recipe.shards) as sources:
        shard = assemble(recipe, sources)
    if len(shard) > (limit := gateway.settings.max_shard_bytes):
        raise TooLargeError(f"the shard would have {len(shard):,} bytes, and this gateway's limit is {limit:,}")
    with closing(gateway.disk.draft_shard(len(shard))) as draft:
        draft.append(shard.parts)
        return keep_shard(gateway, device, draft)


@contextmanager
def _sources(gateway: Gateway, device: str, shard_ids: list[str]) -> Iterator[list[Source]]:
    held = gateway.shards.find(device, shard_ids)
    if missing := [shard_id for shard_id in shard_ids if shard_id not in held]:
        raise MissingShardsError(missing)
    try:
        yield [partial(open_shard, gateway.store, held[shard_id]) for shard_id in shard_ids]
    except LostShardError:
        raise MissingShardsError(gateway.shards.forget_lost(device, list(held.values())) or shard_ids) from None
