"""Rows become shards on the gateway, and only the rows that it lacks cross the link.

The shards always hold exactly the caller's rows, in order. One that cannot or need not travel whole is assembled on
the gateway, from earlier shards and from parcels: small shards that last only until then.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from adapsne_client.donors import Donors, Plan
from adapsne_client.errors import GatewayError, LinkCutError, MissingShardsError, StorageFullError
from adapsne_client.pace import FIRST_WINDOW_BYTES, LEAST_WINDOW_BYTES, Pace
from adapsne_client.progress import Tracker
from adapsne_client.tasks import map_ahead
from adapsne_protocol.digests import with_landmarks
from adapsne_protocol.errors import InvalidInputError
from adapsne_protocol.jobs import ShardInventory, ShardList, ShardReceipt
from adapsne_protocol.packing import Packed, Precision, pack
from adapsne_protocol.rows import Rows
from adapsne_protocol.shards import SMALL_SHARD_ROWS, Encoded, encode_packed, slice_rows

if TYPE_CHECKING:
    from adapsne_client.connection import Connection

SHARD_BYTES = 8 << 20
# One is hashed and one travels while the gateway syncs a third.
SHARDS_AT_ONCE = 3
# A device may hold thousands of shards. Listing one for this many bytes of rows costs under 2% of sending them.
BYTES_PER_LISTED_SHARD = 1 << 14
FEWEST_LISTED_SHARDS = 16
MOST_REPEATS = 3


@dataclass(frozen=True)
class Uploader:
    connection: Connection
    pace: Pace

    def upload[Outcome](
        self, row_sets: Sequence[Rows], precision: Precision, tracker: Tracker, use: Callable[..., Outcome]
    ) -> Outcome:
        """Calls `use` with each set's shard IDs, and again after making good any that have expired by then."""
        repeats = furthest_rows = 0
        while True:
            attempt = Attempt(self, row_sets, precision)
            try:
                outcome = use(*attempt.deliver(tracker))
            except (MissingShardsError, StorageFullError) as error:
                # The old version of the rows may be all that stands in the new one's way.
                may_pass = isinstance(error, MissingShardsError) or attempt.release_superseded()
                repeats = 0 if attempt.delivered_rows > furthest_rows else repeats + 1
                furthest_rows = max(furthest_rows, attempt.delivered_rows)
                if not may_pass or repeats >= MOST_REPEATS:
                    raise
            else:
                attempt.release_superseded()
                return outcome


class Attempt:
    def __init__(self, uploader: Uploader, row_sets: Sequence[Rows], precision: Precision) -> None:
        self._connection, self._pace = uploader.connection, uploader.pace
        self._row_sets, self._precision = row_sets, precision
        most = FEWEST_LISTED_SHARDS + sum(rows.features.nbytes for rows in row_sets) // BYTES_PER_LISTED_SHARD
        listed = self._connection.call(ShardInventory, "GET", "/shards", recent=most).shards
        self._listed, self._may_hold_more = {shard.id for shard in listed}, len(listed) >= most
        self._donors = Donors(self._connection, listed)
        self._senders: dict[str, object] = {}
        self.delivered_rows = 0

    def deliver(self, tracker: Tracker) -> list[list[str]]:
        shard_ids: list[list[str]] = []
        total_rows = sum(map(len, self._row_sets))
        for rows in self._row_sets:
            shard_ids.append([])
            with closing(map_ahead(self._deliver_shard, cut_into_shards(rows), SHARDS_AT_ONCE)) as receipts:
                for receipt in receipts:
                    shard_ids[-1].append(receipt.id)
                    self.delivered_rows += receipt.rows
                    tracker.uploaded(self.delivered_rows / total_rows)
        return shard_ids

    def release_superseded(self) -> list[str]:
        return self._release(self._donors.superseded())

    def _deliver_shard(self, rows: Rows) -> ShardReceipt:
        packed = pack(rows, self._precision)
        shard = _encode(packed)
        # Of several runs of rows with the same content, only the first to get here sends it.
        if self._senders.setdefault(shard.id, ticket := object()) is ticket and self._is_missing(shard.id):
            plan = self._donors.plan(packed, len(shard))
            has_donors = bool(plan.shard_ids)
            try:
                self._carry_out(plan, packed, shard)
            except MissingShardsError, InvalidInputError:
                # A donor has gone, or two rows shared a digest.
                if not has_donors:
                    raise
                self._carry_out(Plan(len(packed)), packed, shard)
        return ShardReceipt(id=shard.id, rows=len(rows))

    def _is_missing(self, shard_id: str) -> bool:
        if shard_id in self._listed or not self._may_hold_more:
            return shard_id not in self._listed
        return bool(self._connection.call(ShardList, "POST", "/shards/missing", ShardList(shards=[shard_id])).shards)

    def _carry_out(self, plan: Plan, packed: Packed, shard: Encoded) -> None:
        parcel_ids: set[str] = set()
        while len(plan.lacking):
            self._connection.patiently(partial(self._send_some, plan, packed, shard, parcel_ids))
        if plan.shard_ids != [shard.id]:
            self._connection.call(ShardReceipt, "POST", "/shards/assemble", plan.recipe(shard.id))
        self._release(parcel_ids - self._listed)

    def _send_some(self, plan: Plan, packed: Packed, shard: Encoded, parcel_ids: set[str]) -> None:
        """As many of the lacking rows as the link is likely to carry."""
        lacking = plan.lacking
        wanted_bytes = -(-len(shard) * len(lacking) // len(packed))
        try:
            with self._pace.turn(wanted_bytes) as size_bytes:
                rows = lacking[: max(1, len(lacking) * size_bytes // wanted_bytes)]
                parcel = shard if len(rows) == len(packed) else _encode(packed.take(rows))
                parcel_ids.add(parcel.id)
                reply = self._connection.send_once("POST", "/shards", parcel.parts)
        except LinkCutError:
            # While there is a smaller parcel to try, a cut is no reason to wait or to give up.
            if len(rows) == 1 or size_bytes <= LEAST_WINDOW_BYTES:
                raise
            return
        if self._connection.parse(ShardReceipt, reply).id != parcel.id:
            raise GatewayError("a shard changed on its way to the gateway: check the link and any proxy")
        plan.place(rows, parcel.id, np.arange(len(rows)))

    def _release(self, shard_ids: Iterable[str]) -> list[str]:
        """Returns those that the gateway deleted. What stays will expire, so a failure here fails nothing."""
        if spent := [shard_id for shard_id in shard_ids if shard_id not in self._senders]:
            with suppress(GatewayError):
                return self._connection.call(ShardList, "POST", "/shards/release", ShardList(shards=spent)).shards
        return []


def _encode(packed: Packed) -> Encoded:
    return encode_packed(with_landmarks(packed))


def cut_into_shards(rows: Rows) -> Iterator[Rows]:
    """The first shards are small, so little is lost in finding out that a link is poor."""
    start, size_bytes = 0, FIRST_WINDOW_BYTES
    while start < len(rows):
        step = min(SMALL_SHARD_ROWS, max(1, min(size_bytes, SHARD_BYTES) // rows.features[0].nbytes))
        yield slice_rows(rows, start, start + step)
        start, size_bytes = start + step, min(2 * size_bytes, SHARD_BYTES)
