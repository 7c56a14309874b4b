"""A table that can be read again and again, a batch at a time."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from adapsne_client.reading.items import is_pillow_image
from adapsne_protocol.errors import InvalidInputError, printable

BATCH_ROWS = 4096

Record = Mapping[str, Any]


@dataclass(frozen=True)
class Dialect:
    """How a CSV file is written."""

    delimiter: str
    encoding: str
    header: Sequence[str] | None
    decimal_comma: bool
    bom: bool = False
    """Excel needs one to know UTF-8."""
    groups_digits: bool = False
    """Whether the mark that is not the decimal one may stand between thousands. Only the caller can tell."""


@dataclass(frozen=True)
class Table:
    read: Callable[[], Iterable[pa.Table]]
    expected_rows: int
    """For the progress bar. A text file's is an estimate."""
    folder: Path = Path()
    """Where relative paths in the table start."""
    dialect: Dialect | None = None
    """Only a CSV file has one, and then every column is text."""
    records: Callable[[], Iterable[Record]] | None = None
    """The rows as they were given, if they were given one by one."""

    def batches(self) -> Iterator[pa.Table]:
        try:
            yield from (batch for batch in self.read() if len(batch))
        except pa.ArrowException as error:
            raise InvalidInputError(f"the table cannot be read: {printable(str(error)[:300])}") from None


def table_of_records(records: Callable[[], Iterable[Record]], expected_rows: int, folder: Path = Path()) -> Table:
    def read() -> Iterator[pa.Table]:
        stream = iter(records())
        while batch := list(islice(stream, BATCH_ROWS)):
            yield from_records(batch)

    return Table(read, expected_rows, folder, records=records)


def from_records(records: Sequence[Record]) -> pa.Table:
    if not all(isinstance(record, Mapping) for record in records):
        raise InvalidInputError("the first row is a dict, so all must be")
    if not (keys := dict.fromkeys(key for record in records for key in record)):
        raise InvalidInputError("the records have no fields")
    return pa.table({str(key): to_column([record.get(key) for record in records]) for key in keys})


def to_column(values: Any) -> pa.Array:
    """Values that share no type become text, from which numbers are read as from a CSV file."""
    try:
        return pa.array(values, from_pandas=True)
    except pa.ArrowException, OverflowError:
        plain = [value.tolist() if hasattr(value, "tolist") else value for value in values]
    except UnicodeError as error:
        raise InvalidInputError(f"a text is not valid Unicode: {printable(str(error))}") from None
    if any(map(is_pillow_image, plain)):
        raise InvalidInputError("a column holds Pillow images: pass that column itself as the data")
    if any(new is not old for new, old in zip(plain, values, strict=True)) and isinstance(values, list):
        return to_column(plain)
    return pa.array([as_text(value) for value in plain], pa.string())


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float) and value != value:
        return None
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)


def unique_names(names: Iterable[object]) -> list[str]:
    """Blank and repeated names are filled in as pandas does."""
    unique: dict[str, None] = {}
    for position, given in enumerate(names):
        name = stem = str(given).strip() or f"Unnamed: {position}"
        repeats = 0
        while name in unique:
            name = f"{stem}.{(repeats := repeats + 1)}"
        unique[name] = None
    return list(unique)
