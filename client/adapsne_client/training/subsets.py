"""Exemplars as a PyTorch or Hugging Face data set."""

from __future__ import annotations  # or `inspect.signature` fails on what only the type checker imports

from collections.abc import Sized
from typing import TYPE_CHECKING, Any

from adapsne_client.errors import MissingExtraError
from adapsne_client.training.positions import Picks, positions_of
from adapsne_protocol.errors import InvalidInputError, listing
from adapsne_protocol.results import Selection

if TYPE_CHECKING:
    import datasets
    import torch


def torch_subset(
    dataset: torch.utils.data.Dataset[Any], picks: Picks, *, ids: Any = None, limit: int | None = None
) -> torch.utils.data.Subset[Any]:
    """The best `limit` exemplars, in rank order.

    `dataset` must hold the sampled rows in the same order, unless `ids` gives the ID of each of its rows.
    """
    try:
        from torch.utils.data import IterableDataset, Subset
    except ModuleNotFoundError as error:
        raise MissingExtraError("torch_subset needs `pip install torch`. ExemplarSampler works without it.") from error
    return Subset(dataset, _positions_in(dataset, picks, ids, limit, streams=isinstance(dataset, IterableDataset)))


def select_dataset(
    dataset: datasets.Dataset, picks: Picks, *, id_column: str | None = None, limit: int | None = None
) -> datasets.Dataset:
    """The best `limit` exemplars of a Hugging Face data set, in rank order and without copying them.

    `dataset` must hold the sampled rows in the same order, unless `id_column` holds their IDs.
    """
    if isinstance(dataset, dict):
        raise InvalidInputError(f"pass one split, such as dataset['train']: there are {listing([*dataset])}")
    streams, ids = not hasattr(dataset, "select"), None
    if id_column is not None and not streams:
        if id_column not in dataset.column_names:
            raise InvalidInputError(f"there is no column {id_column!r}, only {listing(dataset.column_names)}")
        # Unformatted, so that a transform which decodes whole rows does not run.
        ids = dataset.with_format(None)[id_column][:]
    positions = _positions_in(dataset, picks, ids, limit, streams=streams)
    return dataset.select(positions)


def _positions_in(dataset: object, picks: Picks, ids: Any, limit: int | None, *, streams: bool) -> list[int]:
    if streams or not isinstance(dataset, Sized):
        raise InvalidInputError("the data set needs a length and rows by position: filter a stream by exemplar_ids")
    if ids is not None and len(ids) != len(dataset):
        raise InvalidInputError(f"the data set has {len(dataset):,} rows, but there are {len(ids):,} ids")
    # Only a shorter data set is sure to be wrong, since its first rows alone may have been sampled.
    if ids is None and isinstance(picks, Selection) and len(dataset) < (picks.given_rows or picks.indices.max() + 1):
        raise InvalidInputError(
            f"the data set has {len(dataset):,} rows, fewer than were sampled: pass the same data, or match it by ID"
        )
    positions: list[int] = positions_of(picks, ids, limit).tolist()
    return positions
