"""A column's values as numbers, text, labels or IDs."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import types

from adapsne_client.reading.tables.table import Dialect, as_text
from adapsne_protocol.spreadsheet import from_cell

NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
INTEGER = r"0|-?[1-9]\d*"
SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
MISSING = ("", "na", "n/a", "<na>", "nan", "null", "none", "?", "-", *SPREADSHEET_ERRORS)
# In a chat record, these say who speaks and not what is said.
SPEAKER_KEYS = ("role", "from", "type")


class StrayValueError(ValueError):
    """Its arguments are a value that does not belong in its column, and its position there."""


def is_list(kind: pa.DataType) -> bool:
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def is_numeric(kind: pa.DataType) -> bool:
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind) or types.is_decimal(kind))


def plain(column: pa.ChunkedArray) -> pa.Array:
    """In one piece, and with one type for text."""
    array = column.combine_chunks()
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if types.is_dictionary(array.type):
        array = array.dictionary_decode()
    return array.cast(pa.string()) if types.is_large_string(array.type) or types.is_string_view(array.type) else array


def matches(strings: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(strings, f"^(?:{pattern})$", ignore_case=True)


def trimmed(column: pa.Array) -> pa.Array:
    """As text, in which a missing value is the empty string."""
    strings = column if types.is_string(column.type) else pa.array(map(as_text, column.to_pylist()), pa.string())
    return pc.utf8_trim_whitespace(strings.fill_null(""))


def without_missing(strings: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(pc.utf8_lower(strings), pa.array(MISSING)), None, strings)


def to_numbers(column: pa.Array, dialect: Dialect | None) -> NDArray[Any]:
    """A missing value is NaN."""
    if is_numeric(column.type):
        exact = types.is_floating(column.type) or not (column.null_count or types.is_decimal(column.type))
        return np.asarray(column if exact else column.cast(pa.float64(), safe=False))
    decimal_comma = dialect is not None and dialect.decimal_comma
    with suppress(pa.ArrowException):
        if not decimal_comma:
            return np.asarray(column.cast(pa.float64()))
    strings = pc.replace_substring(without_missing(trimmed(column)), "\N{MINUS SIGN}", "-")
    strings = pc.if_else(matches(strings, "true"), "1", pc.if_else(matches(strings, "false"), "0", strings))
    if dialect and dialect.groups_digits:
        mark = "." if decimal_comma else ","
        grouped = matches(strings, rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[^{mark}\d]\d*)?")
        strings = pc.if_else(grouped, pc.replace_substring(strings, mark, ""), strings)
    sound = matches(strings, NUMBER.replace(r"\.", "," if decimal_comma else r"\.") + "|[-+]?inf")
    if (stray := pc.index(sound, False).as_py()) >= 0:
        raise StrayValueError(strings[stray].as_py(), stray)
    return np.asarray(pc.replace_substring(strings, ",", ".").cast(pa.float64()))


def to_vectors(column: pa.Array, dialect: Dialect | None) -> NDArray[Any]:
    """From lists of numbers, or text such as "[1, 2]" or "1 2"."""
    if not is_list(column.type):
        column = pc.split_pattern_regex(pc.utf8_trim(trimmed(column), "[] \n"), r"[\s,]+")
    flat = column
    while is_list(flat.type):
        lengths = pc.list_value_length(flat).fill_null(0)
        if (stray := pc.index(pc.equal(lengths, lengths[0]), False).as_py()) >= 0 or not lengths[0].as_py():
            raise StrayValueError(flat[max(stray, 0)].as_py(), max(stray, 0))
        flat = flat.flatten()
    return to_numbers(flat, dialect).reshape(len(column), -1)


def to_texts(column: pa.Array, dialect: Dialect | None) -> list[str]:
    if types.is_nested(column.type):
        return ["\n".join(_strings_in(value)) for value in column.to_pylist()]
    texts: list[str] = trimmed(column).to_pylist()
    return [from_cell(text) if text.startswith("'") else text for text in texts] if dialect else texts


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [inner for key, inner in value.items() if key not in SPEAKER_KEYS]
    if isinstance(value, list):
        yield from (text for inner in value for text in _strings_in(inner))
    elif isinstance(value, str):
        yield value


def typed(column: pa.Array, dialect: Dialect, *, fractions: bool) -> pa.Array:
    """A CSV column as numbers if that loses nothing, so 007 stays text. Without `fractions`, so does NA."""
    strings = trimmed(column)
    filled = without_missing(strings) if fractions else pc.if_else(pc.equal(strings, ""), None, strings)
    with suppress(pa.ArrowInvalid, StrayValueError):
        if pc.all(matches(filled, INTEGER)).as_py():
            return filled.cast(pa.int64())
        if fractions and not pc.any(matches(filled, r"0\d+|true|false"), min_count=0).as_py():
            return pa.array(to_numbers(filled, dialect), from_pandas=True)
    return pa.array(to_texts(column, dialect), pa.string())
