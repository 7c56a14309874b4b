"""Reading a stored shard. It was sound when it came, so a fault in it now is the store's, and not the device's."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import file_digest
from io import BufferedIOBase
from typing import IO, cast

from pydantic import BaseModel

from adapsne_protocol.errors import AdapSNEError, InvalidInputError, listing
from adapsne_worker.store import Store

log = logging.getLogger(__name__)


class ShardFile(BaseModel):
    id: str
    blob: str
    """Never used twice, so deleting a shard cannot take the file of a later upload of the same bytes."""
    has_checksums: bool = False
    """An .npz checks itself as it is read, and an .npy does not."""


class LostShardError(AdapSNEError):
    """A shard's file is gone or damaged. `drop_lost` tells which."""


class MissingShardsError(InvalidInputError):
    def __init__(self, shard_ids: list[str], other_device: str | None = None) -> None:
        advice = f"so {other_device} must offer its rows again" if other_device else "so send them to POST /shards"
        super().__init__(f"these shards are not here, {advice}: {listing(shard_ids)}")


@contextmanager
def open_shard(store: Store, shard: ShardFile) -> Iterator[IO[bytes]]:
    try:
        with store.open(shard.blob) as file:
            yield file
    except FileNotFoundError:
        raise LostShardError from None
    except InvalidInputError:
        if _is_sound(store, shard):
            raise
        raise LostShardError from None


def verify_unchecksummed(store: Store, shards: Iterable[ShardFile]) -> None:
    if not all(shard.has_checksums or _is_sound(store, shard) for shard in shards):
        raise LostShardError


def drop_lost(store: Store, shards: Iterable[ShardFile]) -> list[str]:
    """The IDs of all that must be sent again. A damaged file is deleted, so that the next upload takes its place."""
    lost = {shard.id: shard.blob for shard in shards if not _is_sound(store, shard)}
    for blob in lost.values():
        log.warning("%s is gone from the store or damaged there, so its device is asked for it again", blob)
        store.delete(blob)
    return list(lost)


def _is_sound(store: Store, shard: ShardFile) -> bool:
    try:
        with store.open(shard.blob) as file:
            return file_digest(cast(BufferedIOBase, file), "sha256").hexdigest() == shard.id
    except FileNotFoundError:
        return False
