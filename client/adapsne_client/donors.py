"""Finds a new shard's rows in the device's earlier shards. It asks the gateway, so the device keeps no state."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from adapsne_client.errors import NotFoundError
from adapsne_protocol.digests import DIGEST_TYPE, Digests, possible_landmarks, row_digests
from adapsne_protocol.errors import InvalidInputError
from adapsne_protocol.jobs import StoredShard
from adapsne_protocol.packing import Packed
from adapsne_protocol.recipes import Recipe

if TYPE_CHECKING:
    from adapsne_client.connection import Connection

LACKING = -1
# Two overlap a shard's ends. The rest allows for earlier versions, and bounds the search when rows repeat everywhere.
MOST_FULL_DONORS = 4
DONORS_REMEMBERED = 32
# What a recipe costs on the link, with the requests that go with it.
RECIPE_BYTES = 4096
RUN_BYTES = 16
SUPERSEDED_SHARE = 0.9


class Plan:
    """Where on the gateway each row of one shard is."""

    def __init__(self, rows: int) -> None:
        self.shard_ids: list[str] = []
        self._origins = np.full(rows, LACKING)
        self._positions = np.zeros(rows, np.intp)

    @property
    def lacking(self) -> NDArray[np.intp]:
        return np.flatnonzero(self._origins == LACKING)

    def place(self, rows: NDArray[np.intp], shard_id: str, positions: NDArray[np.intp]) -> None:
        if len(rows):
            self._origins[rows], self._positions[rows] = len(self.shard_ids), positions
            self.shard_ids.append(shard_id)

    def saving_bytes(self, row_bytes: float) -> float:
        placed = self._origins != LACKING
        return float(placed.sum() * row_bytes - 2 * placed[self._run_starts()].sum() * RUN_BYTES - RECIPE_BYTES)

    def recipe(self, shard_id: str) -> Recipe:
        starts = self._run_starts()
        runs = np.column_stack(
            [self._origins[starts], self._positions[starts], np.diff(starts, append=len(self._origins))]
        )
        return Recipe(id=shard_id, shards=self.shard_ids, runs=runs.tolist())

    def _run_starts(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.r_[True, (np.diff(self._origins) != 0) | (np.diff(self._positions) != 1)])


class Donors:
    def __init__(self, connection: Connection, held: list[StoredShard]) -> None:
        self._connection = connection
        self._held = held
        marks = [(mark, number) for number, shard in enumerate(held) for mark in shard.landmarks or ()]
        self._landmarks, self._owners = np.array(marks, np.uint64).reshape(-1, 2).T
        self._lock = Lock()
        self._digests_of = lru_cache(DONORS_REMEMBERED)(self._fetch_digests)
        self._found: dict[str, NDArray[np.bool_]] = {}

    def plan(self, packed: Packed, size_bytes: int) -> Plan:
        plan, row_bytes = Plan(len(packed)), size_bytes / len(packed)
        if not len(self._owners) or size_bytes < RECIPE_BYTES or row_bytes < 2 * DIGEST_TYPE.itemsize:
            return plan
        ours = row_digests(packed)
        for donor in self._likely_donors(ours):
            # An expired shard, or one that the gateway will not take apart, is simply of no help.
            with suppress(NotFoundError, InvalidInputError):
                self._draw_on(donor, ours, plan)
        return plan if plan.saving_bytes(row_bytes) > 0 else Plan(len(packed))

    def superseded(self) -> set[str]:
        """Earlier shards that have few rows which the new ones lack."""
        with self._lock:
            return {shard_id for shard_id, found in self._found.items() if found.mean() >= SUPERSEDED_SHARE}

    def _likely_donors(self, ours: Digests) -> Iterator[StoredShard]:
        hits = Counter(self._owners[_find(self._landmarks, possible_landmarks(ours))[0]].tolist())
        donors = [self._held[number] for number in sorted(hits, key=lambda number: (-hits[number], -number))]
        rows_left = MOST_FULL_DONORS * max([len(ours), *(donor.rows for donor in donors)])
        for donor in donors:
            if (rows_left := rows_left - donor.rows) < 0:
                return
            yield donor

    def _draw_on(self, donor: StoredShard, ours: Digests, plan: Plan) -> None:
        # Neighbouring shards want the same donor at the same time.
        with self._lock:
            theirs = self._digests_of(donor.id)
            self._found[donor.id] = self._found.get(donor.id, False) | _find(theirs, ours)[0]
        lacking = plan.lacking
        is_there, positions = _find(ours[lacking], theirs)
        plan.place(lacking[is_there], donor.id, positions[is_there])

    def _fetch_digests(self, shard_id: str) -> Digests:
        reply = self._connection.send("GET", f"/shards/{shard_id}/digests")
        if not reply or len(reply) % DIGEST_TYPE.itemsize:
            raise InvalidInputError("these are not the digests of any rows")
        return np.frombuffer(reply, DIGEST_TYPE)


def _find(wanted: Digests, among: Digests) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Whether each is there, and if so where."""
    order = np.argsort(among)
    positions = order[np.searchsorted(among[order], wanted) % len(among)]
    return among[positions] == wanted, positions
