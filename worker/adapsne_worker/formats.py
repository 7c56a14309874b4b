"""The ledger and the store carry the same stamp: their format's version, and an ID that ties the two together."""

import logging
import uuid

from pydantic import BaseModel

from adapsne_protocol.jobs import ADMIN_DEVICE
from adapsne_worker.ledger import Ledger, key
from adapsne_worker.settings import StartError
from adapsne_worker.store import Store, read_whole

FORMAT = 1
STAMP_FILE = "format.json"
STAMP_KEY = key("format")

log = logging.getLogger(__name__)


class Stamp(BaseModel):
    format: int
    id: str


def check_stamps(ledger: Ledger, store: Store) -> Stamp | None:
    """The store's stamp, or None before the gateway's first start."""
    recorded = ledger.redis.get(STAMP_KEY)
    in_redis = Stamp.model_validate_json(recorded) if recorded else None
    in_store = Stamp.model_validate_json(read_whole(store, STAMP_FILE)) if store.has(STAMP_FILE) else None
    for stamp in (in_redis, in_store):
        if stamp and stamp.format != FORMAT:
            raise StartError(f"the stored data has format {stamp.format}, and this version reads {FORMAT}: upgrade it")
    if in_redis and in_redis != in_store:
        raise StartError(
            "this Redis keeps the records of another data folder or bucket: "
            "check --data-dir and ADAPSNE_STORE_URL, or give a new gateway a Redis database of its own"
        )
    return in_store


def is_served(ledger: Ledger, store: Store) -> bool:
    """Whether a gateway has started on just this pair. A worker on any other Redis would never be given a job."""
    return check_stamps(ledger, store) is not None and bool(ledger.redis.exists(STAMP_KEY))


def stamp_both(ledger: Ledger, store: Store) -> None:
    stamp = check_stamps(ledger, store)
    if stamp is None:
        stamp = Stamp(format=FORMAT, id=uuid.uuid4().hex)
        store.write(STAMP_FILE, stamp.model_dump_json().encode())
    elif not ledger.redis.exists(STAMP_KEY):
        log.warning("Redis is empty, but the store is not new. Its files are left alone, and no device can use them.")
    ledger.step("add_device", device=ADMIN_DEVICE)
    ledger.redis.set(STAMP_KEY, stamp.model_dump_json(), nx=True)


def restamp_if_emptied(ledger: Ledger, store: Store) -> None:
    """An outside Redis that keeps nothing on disk comes back from a restart without even the admin's device."""
    if not ledger.redis.exists(STAMP_KEY):
        stamp_both(ledger, store)
