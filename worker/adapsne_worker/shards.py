"""Each device's shards: an entry in the ledger, and a file in the store."""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from pydantic_core import from_json
from rq.utils import as_text

from adapsne_protocol.archive import ZIP_MAGIC
from adapsne_protocol.jobs import ShardList, ShardReceipt, StoredShard
from adapsne_protocol.outline import Outline
from adapsne_worker.files import Draft
from adapsne_worker.ledger import Ledger, RefusedError, key
from adapsne_worker.shard_files import ShardFile, drop_lost
from adapsne_worker.store import Store


class ShardEntry(ShardFile):
    size_bytes: int
    rows: int
    width: int
    value_bytes: int
    encoder: str | None = None
    landmarks: list[int] | None = None
    order: int = 0


class ShardDraft(Draft):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._digest = sha256()
        self.size_bytes = 0

    @property
    def id(self) -> str:
        return self._digest.hexdigest()

    def append(self, chunks: Iterable[bytes | memoryview]) -> None:
        for chunk in chunks:
            self._digest.update(chunk)
            self.size_bytes += self.file.write(chunk)

    def entry(self, outline: Outline, blob: str) -> ShardEntry:
        self.file.seek(0)
        return ShardEntry(
            id=self.id,
            blob=blob,
            has_checksums=self.file.read(len(ZIP_MAGIC)) == ZIP_MAGIC,
            size_bytes=self.size_bytes,
            rows=outline.rows,
            width=outline.width,
            value_bytes=outline.dtype.itemsize,
            encoder=outline.encoder,
            # Lua would turn an empty list into an object.
            landmarks=outline.landmarks or None,
        )


class Shards:
    def __init__(self, ledger: Ledger, store: Store, quota_bytes: int) -> None:
        self._ledger = ledger
        self._store = store
        self._quota_bytes = quota_bytes

    def keep(self, device: str, draft: ShardDraft, outline: Outline) -> ShardReceipt:
        """The file is synced before its entry, and the entry before this returns."""
        new_blob = f"shards/{device}.{draft.id}.{secrets.token_hex(6)}"
        quota = {"device": device, "quota_bytes": self._quota_bytes}
        blob = as_text(
            self._ledger.step("reserve_shard", **quota, id=draft.id, blob=new_blob, size_bytes=draft.size_bytes)
        )
        entry = draft.entry(outline, blob)
        if blob == new_blob or not self._store.has(blob):
            self._store.publish(blob, draft)
        self._ledger.step("keep_shard", **quota, entry=entry, fresh=blob == new_blob)
        return ShardReceipt(id=draft.id, rows=outline.rows)

    def find(self, device: str, shard_ids: Iterable[str]) -> dict[str, ShardEntry]:
        """Those that the device holds. Asking counts as a use."""
        found = self._ledger.step("find_shards", device=device, ids=list(dict.fromkeys(shard_ids)))
        return {entry.id: entry for entry in map(ShardEntry.model_validate_json, filter(None, found))}

    def missing(self, device: str, shard_ids: list[str]) -> list[str]:
        held = self.find(device, shard_ids)
        return [shard_id for shard_id in dict.fromkeys(shard_ids) if shard_id not in held]

    def inventory(self, device: str, recent: int | None = None) -> list[StoredShard]:
        listed = [(from_json(entry), int(used)) for entry, used in self._ledger.step("list_shards", device=device)]
        listed = sorted(listed, key=lambda pair: -pair[1])[:recent]
        listed.sort(key=lambda pair: pair[0]["order"])
        return [StoredShard.model_validate(entry | {"used_at": used_at}) for entry, used_at in listed]

    def delete(self, device: str, shard_id: str) -> None:
        self._ledger.step("delete_shard", device=device, id=shard_id)

    def forget_lost(self, device: str, entries: list[ShardEntry]) -> list[str]:
        """Drop the entries whose files are gone or damaged, so that the device is asked for them again."""
        lost = drop_lost(self._store, entries)
        for shard_id in lost:
            with suppress(RefusedError):
                self.delete(device, shard_id)
        return lost

    def release(self, device: str, shard_ids: list[str]) -> list[str]:
        """Delete those that are neither offered nor needed by a waiting job, and return them."""
        return list(map(as_text, self._ledger.step("release_shards", device=device, ids=shard_ids)))

    def offer(self, device: str, offered: ShardList) -> None:
        self._ledger.step("offer_shards", device=device, offered=offered.model_dump_json())

    def offered(self, device: str) -> ShardList:
        """What stands for the device in a fleet job: always rows whose order it knows, since its part has positions."""
        offered, sampled = self._ledger.redis.hmget(key("device", device), ["offered", "sampled"])
        if offered:
            return ShardList.model_validate_json(offered)
        held = {shard.id: shard for shard in self.inventory(device)}
        if sampled and held.keys() >= set(shard_ids := from_json(sampled)):
            return ShardList(shards=shard_ids)
        # Those with landmarks are the SDK's, which arrive in any order.
        return ShardList(shards=[shard.id for shard in held.values() if not shard.landmarks])
