"""Which reader takes which kind of data."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from adapsne_client.extras import needing
from adapsne_client.features.batches import Meter
from adapsne_client.features.tensors import to_numpy
from adapsne_client.progress import Listener
from adapsne_client.reading.arrays import ARRAY_SUFFIXES, COLUMNS, Arrays, read_arrays
from adapsne_client.reading.folders import read_folder
from adapsne_client.reading.items import (
    each_item,
    is_example,
    is_pillow_image,
    name_of_numbers,
    names_a_model,
    read_examples,
    read_items,
)
from adapsne_client.reading.options import ReadOptions
from adapsne_protocol.errors import InvalidInputError, blaming, listing, printable
from adapsne_protocol.rows import Rows, check_rows, is_missing

if TYPE_CHECKING:
    from adapsne_client.reading.tables.table import Table

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".json")
ADVICE_BY_SUFFIX = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), ". Save the sheet as CSV in UTF-8"),
    **dict.fromkeys((".zip", ".gz", ".tar", ".tgz"), ". Unpack it first"),
    **dict.fromkeys((".txt", ".log", ".dat"), ". If it is a table, give it the ending .csv"),
}

log = logging.getLogger(__name__)


def path_of(data: Any) -> Path | None:
    return Path(data).expanduser() if isinstance(data, str | os.PathLike) else None


@contextmanager
def reading_from(data: Any) -> Iterator[None]:
    """A file or folder that cannot be read is refused, and each refusal begins with its name."""
    if not (path := path_of(data)):
        yield
        return
    try:
        with blaming(printable(str(path))):
            yield
    except OSError as error:
        raise InvalidInputError(printable(f"{error.filename or path}: {error.strerror or error}")) from None


def read_source(data: Any, options: ReadOptions, progress: Listener | bool | None, *, labelled: bool) -> Rows:
    """`labelled` is False when the caller has labels of its own."""
    path = path_of(data)
    if path and path.is_dir():
        return read_folder(path, options, progress)
    if is_table(data):
        table = open_table(data, options)
        from adapsne_client.reading.tables.rows import read_table

        return read_table(table, options, progress, labelled=labelled)
    if not path and _gives_items(data):
        return read_examples(data, options, progress, labelled=labelled)
    return _array_rows(open_arrays(data), options, progress)


def is_table(data: Any) -> bool:
    if path := path_of(data):
        return path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir()
    if isinstance(data, Mapping):
        raise InvalidInputError(f"the data is a mapping of {listing(list(data))}: pass one split, or make it a frame")
    if hasattr(data, "dataset") and hasattr(data, "batch_sampler"):
        raise InvalidInputError("a DataLoader gives batches, in an order of its own: pass its .dataset")
    if hasattr(data, "__iter__") and not hasattr(data, "__len__") and not hasattr(data, "__array__"):
        raise InvalidInputError("a stream has no positions to pick: pass a list, or a Dataset with a length")
    if hasattr(data, "__len__") and (hasattr(data, "columns") or hasattr(data, "column_names")):
        return True
    first = _first(data)
    return isinstance(first, Mapping) and not any(map(is_example, first.values()))


def open_table(data: Any, options: ReadOptions) -> Table:
    with needing("table"):
        from adapsne_client.reading.tables.sources import table_in_file, table_in_memory
    path = path_of(data)
    return table_in_file(path, options) if path else table_in_memory(data)


def open_arrays(data: Any) -> Arrays:
    if path := path_of(data):
        path.stat()
        if path.suffix.lower() not in ARRAY_SUFFIXES:
            kinds = ", ".join(ARRAY_SUFFIXES + TABLE_SUFFIXES)
            advice = ADVICE_BY_SUFFIX.get(path.suffix.lower(), "")
            raise InvalidInputError(f"only a folder of images and these kinds of file can be read: {kinds}{advice}")
        return read_arrays(path)
    data = to_numpy(data)
    rows = check_rows(data)
    return Arrays(rows, rows.features.shape if np.ndim(data) < 3 else np.shape(data))


def _first(data: Any) -> Any:
    """The first item that is there, or None if the data is no sequence."""
    if not (hasattr(data, "__getitem__") and hasattr(data, "__len__")) or getattr(data, "ndim", 1) != 1:
        return None
    return next((item for item in each_item(data) if not is_missing(item)), None)


def _gives_items(data: Any) -> bool:
    """Anything else is an array, or a list of numbers that numpy takes whole."""
    if (first := _first(data)) is None:
        return False
    if isinstance(first, str | bytes | os.PathLike | Mapping) or is_pillow_image(first) or hasattr(first, "detach"):
        return not hasattr(data, "detach")
    is_pair = isinstance(first, tuple) and len(first) == 2 and not isinstance(first[0], int | float | np.number)
    return is_pair or not (isinstance(data, Sequence) or hasattr(data, "__array__"))


def _array_rows(arrays: Arrays, options: ReadOptions, progress: Listener | bool | None) -> Rows:
    options.refuse_all_but("window", "hop", "image_size", data="an array")
    if arrays.unused:
        log.warning("Not using %s. Only %s are read.", listing(arrays.unused), listing(COLUMNS))
    rows = arrays.rows
    if options.image_size or (len(arrays.shape) > 2 and names_a_model(options)):
        images = read_items(arrays.features, options, Meter(progress, len(rows)))
        return replace(images, labels=rows.labels, ids=rows.ids)
    return replace(rows, encoder=name_of_numbers(options) or rows.encoder)
