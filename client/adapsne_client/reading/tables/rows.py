"""A table becomes rows in one pass, after a look at its first rows."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from adapsne_client.features.batches import Meter
from adapsne_client.progress import Listener
from adapsne_client.reading.featurisers import by_row, image_rows, text_rows
from adapsne_client.reading.options import ReadOptions
from adapsne_client.reading.tables.kinds import is_image
from adapsne_client.reading.tables.numbers import Batch, number_rows
from adapsne_client.reading.tables.plan import Plan, find_column, make_plan
from adapsne_client.reading.tables.table import Dialect, Table, from_records, unique_names
from adapsne_client.reading.tables.values import SPREADSHEET_ERRORS, plain, to_texts, trimmed, typed
from adapsne_protocol.errors import InvalidInputError, listing
from adapsne_protocol.rows import Labels, Rows, check_ids, check_labels, is_missing

SAMPLE_ROWS = 10_000
SAMPLE_BYTES = 16 << 20
COLUMN_OPTIONS = ("label_column", "id_column", "columns", "ignore_columns")
OPTIONS_BY_CONTENT = {"numbers": ("fill_missing", "window", "hop"), "text": (), "images": ("image_size",)}

log = logging.getLogger(__name__)


def read_table(table: Table, options: ReadOptions, progress: Listener | bool | None, *, labelled: bool) -> Rows:
    rest = map(flattened, table.batches())
    head = _head(rest)
    sample = _joined(head)[:SAMPLE_ROWS]
    plan = make_plan(sample, table.dialect, options, labelled=labelled)
    csv_options = ("header", "encoding", "decimal") if table.dialect else ()
    options.refuse_all_but(
        *COLUMN_OPTIONS, *csv_options, *OPTIONS_BY_CONTENT[plan.reads], data=f"a table of {plan.reads}"
    )
    names = [*filter(None, [plan.label_column, plan.id_column]), *(column.name for column in plan.features)]
    known, labels, ids = set(sample.column_names), [], []

    def batches() -> Iterator[Batch]:
        for batch in chain(head, rest):
            present = set(batch.column_names)
            if late := present - known:
                log.warning("Left out: %s (absent from the first rows).", listing(sorted(late)))
                known.update(late)
            columns = {name: plain(batch[name]) if name in present else pa.nulls(len(batch)) for name in names}
            if plan.label_column:
                labels.append(_coded(columns[plan.label_column]))
            if plan.id_column:
                ids.append(columns[plan.id_column])
            yield columns

    rows = _features(batches(), plan, table, options, Meter(progress, table.expected_rows))
    return replace(
        rows, labels=_labels(labels, table.dialect) if labels else None, ids=_ids(ids, table.dialect) if ids else None
    )


def read_ids(table: Table, id_column: str) -> NDArray[Any]:
    batches = map(flattened, table.batches())
    return _ids([plain(batch[find_column(id_column, batch.column_names)]) for batch in batches], table.dialect)


def flattened(batch: pa.Table) -> pa.Table:
    """A nested object's fields become columns, such as accel.x."""
    if not any(pa.types.is_struct(field.type) and not is_image(field.type) for field in batch.schema):
        return batch.rename_columns(unique_names(batch.column_names)).replace_schema_metadata(batch.schema.metadata)
    parts = [batch.select([position]) for position in range(batch.num_columns)]
    parts = [part if is_image(part.field(0).type) else part.flatten() for part in parts]
    columns = [column for part in parts for column in part.columns]
    names = [name for part in parts for name in part.column_names]
    return flattened(pa.table(columns, names, metadata=batch.schema.metadata))


def _head(batches: Iterator[pa.Table]) -> list[pa.Table]:
    head, rows, size = [], 0, 0
    while rows < SAMPLE_ROWS and size < SAMPLE_BYTES and (batch := next(batches, None)) is not None:
        head.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
    if not head:
        raise InvalidInputError("the table has no rows")
    return head


def _joined(batches: list[pa.Table]) -> pa.Table:
    try:
        return pa.concat_tables(batches, promote_options="permissive")
    except pa.ArrowException:  # Records may change their types as they go.
        return from_records([record for batch in batches for record in batch.to_pylist()])


def _features(batches: Iterable[Batch], plan: Plan, table: Table, options: ReadOptions, meter: Meter) -> Rows:
    if plan.reads == "numbers":
        return number_rows(batches, plan.features, table.dialect, options, meter)
    if plan.reads == "images":
        values = (value for batch in batches for value in batch[plan.features[0].name].to_pylist())
        return image_rows(by_row(_image(value, table.folder) for value in values), options, meter)
    parts = ([to_texts(batch[column.name], table.dialect) for column in plan.features] for batch in batches)
    return text_rows(
        ("\n".join(filter(None, row)) for part in parts for row in zip(*part, strict=True)), options, meter
    )


def _image(value: Any, folder: Path) -> Path | bytes | None:
    content = (value["bytes"] or value["path"]) if isinstance(value, dict) else value
    return folder / content.strip() if isinstance(content, str) else content


def _coded(labels: pa.Array) -> pa.DictionaryArray:
    if pa.types.is_nested(labels.type):
        raise InvalidInputError(f"labels must be one value a row, not {listing(labels[:1].to_pylist())}")
    return labels.dictionary_encode(null_encoding="encode")


def _labels(parts: list[pa.DictionaryArray], dialect: Dialect | None) -> Labels:
    """Only each batch's distinct values become Python's."""
    distinct = [part.dictionary for part in parts]
    starts = accumulate(map(len, distinct), initial=0)
    places = np.concatenate([start + np.asarray(part.indices) for start, part in zip(starts, parts, strict=False)])
    if dialect:
        cells = pa.concat_arrays(distinct)
        # "NA" or "none" may be a class, but a failed formula is not.
        cells = pc.if_else(pc.is_in(pc.utf8_lower(trimmed(cells)), pa.array(SPREADSHEET_ERRORS)), "", cells)
        distinct = [typed(cells, dialect, fractions=True)]
    values = [value for part in distinct for value in part.to_pylist()]
    labels = check_labels(values, len(values))
    return replace(labels, codes=labels.codes[places])


def _ids(parts: list[pa.Array], dialect: Dialect | None) -> NDArray[Any]:
    if dialect and parts:
        parts = [typed(pa.concat_arrays(parts), dialect, fractions=False)]
    parts = [part.cast(pa.string()) if pa.types.is_temporal(part.type) else part for part in parts]
    ids = [value for part in parts for value in part.to_pylist()]
    if gaps := [row for row, value in enumerate(ids) if is_missing(value)]:
        raise InvalidInputError(f"these rows have no ID: {listing(gaps)} (the first row is 0)")
    return check_ids(ids, len(ids))
