"""The replay buffer's rounds."""

import os
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from adapsne_client.client import Client
from adapsne_client.reading import ReadArguments, as_rows
from adapsne_client.training.counts import check_count
from adapsne_client.training.replay.admission import new_rows
from adapsne_client.training.replay.condensing import condense
from adapsne_client.training.replay.contents import Changes, Contents, RowId
from adapsne_client.training.replay.exemplars import Exemplars, rows_by_label
from adapsne_client.training.replay.shortlist import Sample, shortlist
from adapsne_client.training.replay.store import transaction
from adapsne_protocol.errors import InvalidInputError
from adapsne_protocol.options import Metric, parse_options
from adapsne_protocol.rows import Rows

# Fading stops here, so that a class which is long absent is not mistaken for rows that stand for nothing.
LEAST_WEIGHT = 1e-30


class ReplayBuffer:
    """At most `capacity` rows that stand for all that a device has seen, shared equally among the classes.

    All state is in the file at `path`, which is made if need be. With `half_life_rounds`, older rows count for less
    within their class. The other options are those of `sample`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        capacity: int,
        *,
        half_life_rounds: float | None = None,
        metric: Metric = "euclidean",
        scale_columns: bool | None = None,
        collapse_copies: bool = True,
        check_labels: bool = True,
        seed: int = 0,
    ) -> None:
        self.path = Path(path).expanduser().absolute()
        self.capacity = check_count("capacity", capacity, least=1)
        if half_life_rounds is not None and not half_life_rounds > 0:
            raise InvalidInputError(f"half_life_rounds is {half_life_rounds}: pass more than 0, or None to never fade")
        self._fading = 0.5 ** (1 / half_life_rounds) if half_life_rounds else 1.0
        cleaning = {"collapse_copies": collapse_copies, "check_labels": check_labels}
        self._options = parse_options({"metric": metric, "scale_columns": scale_columns, "seed": seed, **cleaning})
        with transaction(self.path, writes=False) as store:
            if (layout := store.layout()) and layout.metric != metric:
                raise InvalidInputError(f"this buffer was filled with metric={layout.metric!r}: pass that again")

    def __len__(self) -> int:
        with transaction(self.path, writes=False) as store:
            return store.count()

    def __repr__(self) -> str:
        return f"ReplayBuffer({str(self.path)!r}, capacity={self.capacity})"

    def update(
        self,
        sampler: Client | Sample,
        data: Any,
        labels: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        **reading: Unpack[ReadArguments],
    ) -> Changes:
        """Take a round of rows, in any form that `Client.sample` reads, and return all that is now pending.

        `sampler` is a client, or a function like `adapsne.sample`. If it raises, the buffer stays as it was.
        """
        offered = as_rows(data, labels, ids, **reading)
        options = self._options.model_dump(exclude_defaults=True)
        sample = partial(sampler if callable(sampler) else sampler.sample, **options)
        with transaction(self.path, writes=True) as store:
            held, layout = store.exemplars(), store.layout()
            batch = new_rows(offered, held, store.pending(), layout)
            if len(batch):
                candidates, scaled_columns = shortlist(sample, batch, held, self.capacity)
                settled = self._options.model_copy(update={"scale_columns": True} if scaled_columns else None)
                kept = condense(self._faded(held), candidates, self.capacity, settled)
                store.announce(_changes(held, batch, kept))
                store.put(kept, batch.encoder or (layout.encoder if layout else None), self._options.metric)
            return store.pending()

    def pending(self) -> Changes:
        """All that was not yet acknowledged, from this run or an earlier one."""
        with transaction(self.path, writes=False) as store:
            return store.pending()

    def acknowledge(self, changes: Changes) -> None:
        """Say that `changes` are carried out, and on the device's disk. Any that came later stay pending."""
        with transaction(self.path, writes=True) as store:
            store.settle(changes)

    def discard(self, ids: Collection[RowId]) -> Changes:
        """Give up rows that were deleted or found wrong, with what they stood for. Returns all that is pending."""
        unwanted = set(parse_options({"exclude": ids}).exclude)
        with transaction(self.path, writes=True) as store:
            store.announce(Changes([], [row_id for row_id in store.exemplars().ids if row_id in unwanted], []))
            return store.pending()

    def contents(self) -> Contents:
        with transaction(self.path, writes=False) as store:
            held = store.exemplars()
        held, turns = held[np.argsort(-held.weights, kind="stable")], np.zeros(len(held))
        for rows in rows_by_label(held.labels).values():
            turns[rows] = np.arange(len(rows))
        held = held[np.lexsort((turns, held.weights == 0))]
        return Contents(held.ids.tolist(), held.labels.tolist(), held.features, held.weights.tolist())

    def _faded(self, held: Exemplars) -> Exemplars:
        return replace(held, weights=np.maximum(held.weights * self._fading, LEAST_WEIGHT * (held.weights > 0)))


def _changes(held: Exemplars, batch: Rows, kept: Exemplars) -> Changes:
    assert batch.ids is not None
    offered, staying = batch.ids.tolist(), set(kept.ids)
    return Changes(
        add=[row_id for row_id in offered if row_id in staying],
        drop=[row_id for row_id in held.ids if row_id not in staying],
        skip=[row_id for row_id in offered if row_id not in staying],
    )
