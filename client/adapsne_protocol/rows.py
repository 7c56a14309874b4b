"""Features, labels and IDs, checked once at the boundary."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import ArrayLike, NDArray

from adapsne_protocol.errors import InvalidInputError, listing, printable

UNLABELLED = -1
VALUES_PER_CHECK = 1 << 20
# A shard pads each text to the length of its longest.
MOST_TEXT_CHARACTERS = 4096
CLASS_ADVICE = "Labels are class names, integers or strings. Bin measurements into classes, or pass no labels."


@dataclass(frozen=True)
class Labels:
    names: list[int] | list[str]
    """The classes, sorted."""
    codes: NDArray[np.int32]
    """Each row's position in `names`, or UNLABELLED."""


@dataclass(frozen=True)
class Rows:
    features: NDArray[Any]
    """(rows, width), finite, in the caller's own number type and memory."""
    labels: Labels | None = None
    ids: NDArray[Any] | None = None
    """Unique: int64, uint64 or StringDType. None when rows are known by position."""
    encoder: str | None = None
    """What made the features. Rows from different encoders cannot be compared."""

    def __len__(self) -> int:
        return len(self.features)


def check_rows(features: ArrayLike, labels: ArrayLike | None = None, ids: ArrayLike | None = None) -> Rows:
    matrix = check_features(features)
    return Rows(
        matrix,
        None if labels is None else check_labels(labels, len(matrix)),
        None if ids is None else check_ids(ids, len(matrix)),
    )


def check_seen_rows(seen_features: ArrayLike | None, seen_labels: ArrayLike | None) -> Rows | None:
    if seen_features is None:
        if seen_labels is not None:
            raise InvalidInputError("seen_labels go with seen_features: pass both, or name the rows with seen=IDs")
        return None
    try:
        return check_rows(seen_features, seen_labels)
    except InvalidInputError as error:
        raise InvalidInputError(f"in the seen rows, {error}") from None


def check_features(features: ArrayLike) -> NDArray[Any]:
    array = _numbers(features)
    if array.ndim == 0:
        raise InvalidInputError("features must be an array with one row for each example")
    matrix = array.reshape(len(array), prod(array.shape[1:]))
    if len(matrix) and not matrix.shape[1]:
        raise InvalidInputError("each row needs at least one value")
    if matrix.dtype.kind == "f" and (broken := _rows_not_finite(matrix)):
        raise InvalidInputError(
            f"features hold NaN or infinity in row{'s' * (len(broken) > 1)} {listing(broken)} (the first row is 0)"
        )
    return matrix


def _numbers(features: ArrayLike) -> NDArray[Any]:
    if isinstance(features, str | os.PathLike):
        raise InvalidInputError("features must be an array, not a file's name: load it, or run `adapsne sample FILE`")
    if hasattr(features, "toarray"):
        raise InvalidInputError("features are a sparse matrix: pass features.toarray()")
    if isinstance(features, np.ma.MaskedArray) and np.ma.is_masked(features):
        raise InvalidInputError("features have masked values: drop those rows, or pass features.filled(value)")
    try:
        array = np.asarray(features)
        if array.dtype == object:
            # A table's column of vectors is an array of arrays.
            array = _unboxed_reals(np.array(array.tolist(), dtype=object))
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise InvalidInputError(
            f"features must be numbers, with the same count in every row ({printable(str(error)[:200])})"
        ) from None
    if array.dtype.kind not in "biuf":
        raise InvalidInputError(f"features must be real numbers, not {array.dtype}")
    return array


def _unboxed_reals(array: NDArray[Any]) -> NDArray[np.float64]:
    """Left to itself, numpy would parse text and drop imaginary parts."""
    for kind in set(map(type, array.flat)):
        if issubclass(kind, str | bytes | complex | np.complexfloating):
            raise TypeError(f"found {next(value for value in array.flat if type(value) is kind)!r}")
        if kind.__name__ == "NAType":
            array = np.where(np.vectorize(is_missing, [bool])(array), np.nan, array)
    return array.astype(np.float64)


def _rows_not_finite(matrix: NDArray[Any]) -> list[int]:
    step = max(1, VALUES_PER_CHECK // max(1, matrix.shape[1]))
    broken: list[int] = []
    for start in range(0, len(matrix), step):
        finite = np.isfinite(matrix[start : start + step])
        if not finite.all():
            broken += (start + np.flatnonzero(~finite.all(axis=1))).tolist()
    return broken


def check_labels(labels: ArrayLike, rows: int) -> Labels:
    column = _column(labels, rows, "labels", "If they are one-hot, pass labels.argmax(axis=1).")
    if column.dtype.kind == "f":
        known = ~np.isnan(column)
    elif column.dtype == object:
        known = np.array([not is_missing(label) for label in column], bool)
    elif column.dtype.kind in "SU":
        known = column != column.dtype.type()
    else:
        known = np.ones(rows, bool)
    values = _typed(column[known], "labels")
    if values.dtype.kind == "f":
        if len(fractional := values[(values != np.round(values)) | (np.abs(values) > 2.0**53)]):
            raise InvalidInputError(f"labels look continuous ({fractional[0]:g}). {CLASS_ADVICE}")
        values = values.astype(np.int64)
    order, is_new = _sorted_runs(values)
    codes = np.full(rows, UNLABELLED, np.int32)
    codes[np.flatnonzero(known)[order]] = np.cumsum(is_new) - 1
    return Labels(values[order[is_new]].tolist(), codes)


def check_ids(ids: ArrayLike, rows: int) -> NDArray[Any]:
    values = _typed(_column(ids, rows, "ids", "Pass one integer or string for each row."), "ids")
    if values.dtype.kind == "f":
        raise InvalidInputError("ids must be integers or strings: floats may already have been rounded")
    order, is_new = _sorted_runs(values)
    if repeated := list(dict.fromkeys(values[order[~is_new]].tolist())):
        raise InvalidInputError(f"ids must be unique, but these repeat: {listing(repeated)}")
    return values


def _sorted_runs(values: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """The order that sorts `values`, and which of the sorted values differ from the one before."""
    # Text needs the stable sort. numpy's default, which np.unique uses too, crashes on some orders of StringDType.
    order = np.argsort(values, kind="stable")
    ordered, is_new = values[order], np.ones(len(values), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return order, is_new


def _column(values: ArrayLike, rows: int, name: str, shape_advice: str) -> NDArray[Any]:
    if isinstance(values, str):
        raise InvalidInputError(f"{name} must be one value a row: pass the column itself, not its name")
    try:
        column = _as_array(values)
    except TypeError, ValueError, RuntimeError:
        raise InvalidInputError(f"{name} must be one value a row. {shape_advice}") from None
    if column.shape[1:] == (1,):
        column = column[:, 0]
    if column.ndim != 1:
        raise InvalidInputError(f"{name} have shape {column.shape}, but must be one value a row. {shape_advice}")
    if len(column) != rows:
        raise InvalidInputError(f"there are {rows:,} rows but {len(column):,} {name}")
    return column


def _as_array(values: ArrayLike) -> NDArray[Any]:
    # Left to itself, numpy would turn a list of integers and strings into strings, and large integers into floats.
    if isinstance(values, Sequence):
        return np.array(values, dtype=object)
    if isinstance(values, np.ma.MaskedArray):
        return np.array(values.tolist(), dtype=object)
    array = np.asarray(values)
    return array.astype(object) if array.dtype.kind == "T" else array


def is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ == "NAType" or (isinstance(value, str | bytes) and not value)


def _typed(column: NDArray[Any], name: str) -> NDArray[Any]:
    """Give a column one of four types: int64, uint64, float64 or text."""
    if not len(column):
        return np.empty(0, np.int64)
    if column.dtype == object:
        return _unboxed(column.tolist(), name)
    if column.dtype.kind in "SU":
        return _text(column.tolist(), name)
    if column.dtype.kind == "f":
        return column.astype(np.float64)
    if column.dtype.kind not in "biu":
        raise InvalidInputError(f"{name} must be integers or strings, not {column.dtype}")
    return column.astype(np.uint64 if int(column.max()) >= 2**63 else np.int64)


def _unboxed(values: list[Any], name: str) -> NDArray[Any]:
    types = set(map(type, values))
    if all(issubclass(kind, str | bytes) for kind in types):
        return _text(values, name)
    if not all(issubclass(kind, int | float) for kind in types):
        # Scalars of numpy, and the arrays without axes that come of iterating over a tensor.
        values = [value.item() if getattr(value, "ndim", None) == 0 else value for value in values]
        types = set(map(type, values))
    try:
        if all(issubclass(kind, int) for kind in types):
            return np.array(values, np.uint64 if max(values) >= 2**63 else np.int64)
        if all(issubclass(kind, int | float) for kind in types):
            return np.array(values, np.float64)
    except OverflowError:
        raise InvalidInputError(f"{name} hold integers too large for 64 bits: pass them as strings") from None
    found = " and ".join(sorted(kind.__name__ for kind in types))
    raise InvalidInputError(f"{name} must be all integers or all strings, but hold {found}: convert each with str()")


def _text(values: list[Any], name: str) -> NDArray[Any]:
    try:
        # `str.__str__` gives the value of a string enum, where `str` would give its name.
        texts = [value.decode() if isinstance(value, bytes) else str.__str__(value) for value in values]
        column = np.array(texts, StringDType())
    except UnicodeError:
        raise InvalidInputError(f"{name} hold text that is not valid Unicode") from None
    if max(map(len, texts)) > MOST_TEXT_CHARACTERS:
        raise InvalidInputError(
            f"{name} may have {MOST_TEXT_CHARACTERS:,} characters at most, but one has {max(map(len, texts)):,}"
        )
    # numpy stops comparing at a NUL, which would make different texts equal.
    if with_nul := [text for text in texts if "\0" in text]:
        raise InvalidInputError(f"{name} may not hold a NUL character: {listing(with_nul)}")
    return column
