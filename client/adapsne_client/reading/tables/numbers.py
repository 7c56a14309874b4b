"""Columns of numbers, vectors and categories, side by side. They keep their units: the sampler scales them."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from adapsne_client.features.batches import Meter, in_parallel, stack
from adapsne_client.features.categories import category_flags
from adapsne_client.reading.items import name_of_numbers
from adapsne_client.reading.options import ReadOptions
from adapsne_client.reading.tables.kinds import Column, Kind
from adapsne_client.reading.tables.table import Dialect
from adapsne_client.reading.tables.totals import point_out_sums
from adapsne_client.reading.tables.values import StrayValueError, to_numbers, to_texts, to_vectors, trimmed
from adapsne_protocol.errors import InvalidInputError, listing, printable
from adapsne_protocol.rows import Rows

Batch = dict[str, pa.Array]


def number_rows(
    batches: Iterable[Batch], columns: list[Column], dialect: Dialect | None, options: ReadOptions, meter: Meter
) -> Rows:
    samples = [_convert(column, column.sample, dialect, 0) for column in columns]
    # A later row may hold a fraction or a gap, even if the first rows are all whole.
    dtype = np.float32 if all(sample.dtype.itemsize <= 2 or sample.dtype == "f" for sample in samples) else np.float64
    fillers = [_medians(sample) if options.fill_missing else None for sample in samples]

    def convert(numbered: tuple[int, Batch]) -> NDArray[Any]:
        start, batch = numbered
        parts = []
        for column, sample, filler in zip(columns, samples, fillers, strict=True):
            part = _convert(column, batch[column.name], dialect, start)
            if part.shape[1] != sample.shape[1]:
                raise InvalidInputError(f"the vectors in column {column.name!r} differ in length")
            parts.append(_finite(part if filler is None else np.where(np.isnan(part), filler, part), column, start))
        return np.concatenate(parts, axis=1, dtype=dtype)

    features = stack(in_parallel(convert, _numbered(batches)), meter)
    point_out_sums(features)
    return Rows(features, encoder=name_of_numbers(options) or _name(columns, dialect))


def _numbered(batches: Iterable[Batch]) -> Iterator[tuple[int, Batch]]:
    start = 0
    for batch in batches:
        yield start, batch
        start += len(next(iter(batch.values())))


def _convert(column: Column, values: pa.Array, dialect: Dialect | None, start: int) -> NDArray[Any]:
    """(rows, width)."""
    if column.kind is Kind.CATEGORY:
        coded = trimmed(values).dictionary_encode()
        return category_flags(to_texts(coded.dictionary, dialect)).take(np.asarray(coded.indices), axis=0)
    with _naming(column, dialect, start):
        return to_vectors(values, None) if column.kind is Kind.VECTOR else to_numbers(values, dialect)[:, None]


@contextmanager
def _naming(column: Column, dialect: Dialect | None, start: int) -> Iterator[None]:
    try:
        yield
    except StrayValueError as error:
        value, position = error.args
        place = f" in row {start + position:,} (the first row is 0)"
        advice = "Write them with no unit or thousands separator"
        if column.kind is Kind.VECTOR:
            place, advice = "", "Write them all of one length"
        elif dialect and not dialect.groups_digits and re.fullmatch(r"[-+]?\d+([.,]\d+)+", value):
            advice = "Name the file's decimal mark, with decimal=',' or decimal='.'"
        raise InvalidInputError(
            f"column {column.name!r} holds {column.kind}, but also {listing([value])}{place}. "
            f"{advice}, or pass ignore_columns={column.name!r}"
        ) from None


def _medians(sample: NDArray[Any]) -> NDArray[np.float64]:
    known = (values[np.isfinite(values)] for values in sample.T.astype(np.float64))
    return np.array([np.median(values) if len(values) else 0 for values in known], np.float64)


def _finite(part: NDArray[Any], column: Column, start: int) -> NDArray[Any]:
    if not (finite := np.isfinite(part)).all():
        rows = (start + np.flatnonzero(~finite.all(axis=1))).tolist()
        fault, remedy = ("no number", "fill_missing=True or ") if np.isnan(part).any() else ("infinity", "")
        raise InvalidInputError(
            f"column {column.name!r} has {fault} in row{'s' * (len(rows) > 1)} {listing(rows)} (the first row is 0): "
            f"pass {remedy}ignore_columns={column.name!r}"
        )
    return part


def _name(columns: list[Column], dialect: Dialect | None) -> str | None:
    """Columns without names say no more of themselves than an array does."""
    if dialect and dialect.header is None:
        return None
    names = [column.name.strip().casefold() for column in columns]
    digest = hashlib.sha256(json.dumps([names, [column.kind for column in columns]]).encode()).hexdigest()[:8]
    return f"columns {printable(', '.join(names))[:100]} ({digest})"
