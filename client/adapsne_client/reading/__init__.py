"""Data as users have it, turned into rows."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from adapsne_client.checks import outline_of
from adapsne_client.features.spectra import window_rows
from adapsne_client.features.tensors import to_numpy
from adapsne_client.progress import Listener
from adapsne_client.reading.options import ReadArguments, parse_read_options
from adapsne_client.reading.sources import read_source, reading_from
from adapsne_protocol.errors import InvalidInputError, listing, printable
from adapsne_protocol.outline import join_outlines
from adapsne_protocol.rows import Rows, check_ids, check_labels

__all__ = ["ReadArguments", "as_rows", "read_seen_rows"]

ROWS_TO_COMPARE = 100

log = logging.getLogger(__name__)


def as_rows(
    data: Any,
    labels: ArrayLike | None = None,
    ids: ArrayLike | None = None,
    *,
    progress: Listener | bool | None = None,
    **options: Unpack[ReadArguments],
) -> Rows:
    """Features, labels and IDs from an array, tensor, Dataset, frame, list, file or folder, in the data's own order.

    `labels` and `ids` take the place of any that the data has. `options` are the fields of `ReadOptions`.
    """
    parsed = parse_read_options(options)
    for name, column, values in [("label", parsed.label_column, labels), ("id", parsed.id_column, ids)]:
        if column and values is not None:
            raise InvalidInputError(f"pass {name}s or {name}_column={column!r}, not both")
    if taken := _own_columns(data, labels, ids):
        parsed = parsed.model_copy(update={"ignore_columns": (*parsed.ignore_columns, *taken)})
    with reading_from(data):
        rows = data if isinstance(data, Rows) else read_source(data, parsed, progress, labelled=labels is None)
        if labels is not None:
            rows = replace(rows, labels=check_labels(to_numpy(labels), len(rows)))
            if hasattr(data, "iloc") and hasattr(data, "columns") and not (parsed.columns or parsed.ignore_columns):
                _point_out_label_column(data, labels)
        if ids is not None:
            rows = replace(rows, ids=check_ids(to_numpy(ids), len(rows)))
        if parsed.window:
            rows = window_rows(rows, parsed.window, parsed.hop or parsed.window, progress)
    if rows.labels:
        _point_out_spellings(rows.labels.names)
    return rows


def _point_out_spellings(names: Sequence[int | str]) -> None:
    """They are not merged, since 'a' and 'A' can be two classes."""
    texts = [name for name in names if isinstance(name, str) and len(name) > 1]
    spellings = Counter(map(str.casefold, texts))
    if alike := sorted((name for name in texts if spellings[name.casefold()] > 1), key=str.casefold):
        log.warning("These labels differ only in letter case, and each is a class of its own: %s.", listing(alike))


def _own_columns(data: Any, *given: Any) -> list[str]:
    """A frame's column that is passed as the labels or the IDs is no feature."""
    series = [each for each in given if hasattr(each, "equals") and getattr(each, "name", None) is not None]
    names = list(getattr(data, "columns", ())) if series else []
    return [str(each.name) for each in series if each.name in names and each.equals(data[each.name])]


def _point_out_label_column(frame: Any, labels: Any) -> None:
    """Bare values, as of `frame.y.to_numpy()`, may match a column by chance, so it is not left out."""
    first = list(map(str, np.ravel(to_numpy(labels))[:ROWS_TO_COMPARE].tolist()))
    for name, column in frame.head(ROWS_TO_COMPARE).items() if len(set(first)) > 1 else ():
        if list(map(str, column.tolist())) == first:
            log.warning("The labels look like column %r. So that it is no feature, pass label_column=%r.", name, name)


def read_seen_rows(
    paths: Sequence[str | os.PathLike[str]],
    *,
    progress: Listener | bool | None = None,
    **options: Unpack[ReadArguments],
) -> Rows | None:
    """The files' rows as one set. Their IDs are dropped, since a row may have been trained on twice."""
    parts = [(printable(os.fspath(path)), as_rows(path, progress=progress, **options)) for path in paths]
    if not (filled := [(name, rows) for name, rows in parts if len(rows)]):
        return None
    outline = join_outlines((name, outline_of(rows)) for name, rows in filled)
    features = [rows.features for _, rows in filled]
    joined = np.concatenate(features) if len(features) > 1 else features[0]
    return Rows(joined, outline.labels, encoder=outline.encoder)
