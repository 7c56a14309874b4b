"""A job's rows, from its shards in the store. The gateway reads their outline, and the worker all of them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.dtypes import StringDType

from adapsne_protocol.archive import Source
from adapsne_protocol.errors import blaming
from adapsne_protocol.outline import Outline, join_outlines
from adapsne_protocol.rows import Rows
from adapsne_protocol.shards import join_outlines_of, join_shards
from adapsne_worker.shard_files import LostShardError, MissingShardsError, open_shard, verify_unchecksummed
from adapsne_worker.spec import Holding, JobSpec
from adapsne_worker.store import Store

SHARD_NAME_DIGITS = 12
# No device's name holds one.
FLEET_SEPARATOR = "/"


def outline_of(store: Store, holding: Holding) -> Outline:
    return join_outlines_of(_sources(store, holding))


def rows_of(store: Store, holding: Holding) -> Rows:
    verify_unchecksummed(store, holding.shards)
    return join_shards(_sources(store, holding))


def job_outline(store: Store, spec: JobSpec) -> Outline:
    if not spec.fleet:
        return outline_of(store, spec.holdings[0])
    return join_outlines((f"device {holding.device}", _fleet_outline(store, holding)) for holding in spec.holdings)


def job_rows(store: Store, spec: JobSpec) -> Rows:
    if not spec.fleet:
        return rows_of(store, spec.holdings[0])
    outline = job_outline(store, spec)
    features, start = np.empty((outline.rows, outline.width), outline.dtype), 0
    for holding in spec.holdings:
        features[start : start + holding.rows] = rows_of(store, holding).features
        start += holding.rows
    return Rows(features, outline.labels, outline.ids, outline.encoder)


@contextmanager
def naming_lost(spec: JobSpec, find_lost: Callable[[Holding], list[str]]) -> Iterator[None]:
    """Where one shard is lost others may be, so all are looked at, and a device is asked just once."""
    try:
        yield
    except LostShardError:
        lost = [(holding.device, find_lost(holding)) for holding in (*spec.holdings, spec.seen)]
        for device, shard_ids in lost:
            if shard_ids:
                raise MissingShardsError(shard_ids, None if device == spec.seen.device else device) from None
        raise


def _fleet_outline(store: Store, holding: Holding) -> Outline:
    """Rows are known by device and ID, since every camera has an IMG_0001.JPG."""
    with blaming(f"device {holding.device}"):
        outline = outline_of(store, holding)
    own_ids = np.arange(outline.rows) if outline.ids is None else outline.ids
    return replace(outline, ids=np.strings.add(holding.device + FLEET_SEPARATOR, own_ids.astype(StringDType())))


def _sources(store: Store, holding: Holding) -> list[tuple[str, Source]]:
    return [(f"shard {shard.id[:SHARD_NAME_DIGITS]}", partial(open_shard, store, shard)) for shard in holding.shards]
