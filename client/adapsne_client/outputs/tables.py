"""The chosen rows of a table, with all its columns."""

import csv
import json
import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from adapsne_client.outputs.positions import Choice
from adapsne_client.reading.tables.plan import find_column
from adapsne_client.reading.tables.table import Dialect, Record, Table, as_text, from_records
from adapsne_client.reading.tables.values import plain, to_texts, typed
from adapsne_protocol.errors import InvalidInputError
from adapsne_protocol.spreadsheet import from_cell, to_cell

log = logging.getLogger(__name__)


def write_table(path: Path, table: Table, choice: Choice, text_ids: str | None) -> None:
    """`text_ids` names the column of IDs, if they are text. The chosen ones alone may look like numbers."""
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        _write_delimited(path, _chosen_rows(table, choice), table.dialect)
    elif suffix == ".parquet":
        pq.write_table(_typed_rows(table, choice, text_ids), path)
    elif table.records:
        _write_lines(path, _chosen_records(table.records(), choice))
    else:
        _write_lines(path, _typed_rows(table, choice, text_ids).to_pylist())


def _write_lines(path: Path, records: Iterable[Record]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record, ensure_ascii=False, default=_for_json) + "\n" for record in records)


def _for_json(value: object) -> object:
    if isinstance(value, bytes):
        raise InvalidInputError("the table holds bytes, which only a .parquet output can take")
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _chosen_rows(table: Table, choice: Choice) -> pa.Table:
    if table.records:
        return from_records(_chosen_records(table.records(), choice))
    wanted, order = np.unique(choice.positions, return_inverse=True)
    parts, start = [], 0
    for batch in table.batches():
        inside = wanted[slice(*np.searchsorted(wanted, [start, start + len(batch)]))]
        columns = [plain(column) if pa.types.is_string_view(column.type) else column for column in batch.columns]
        parts.append(pa.table(columns, batch.column_names).take(inside - start))
        start += len(batch)
    choice.check_length(start)
    return pa.concat_tables(parts).take(order).replace_schema_metadata(batch.schema.metadata)


def _chosen_records(records: Iterable[Record], choice: Choice) -> list[Record]:
    wanted, found, rows = set(choice.positions.tolist()), {}, 0
    for rows, record in enumerate(records, 1):
        if rows - 1 in wanted:
            found[rows - 1] = record
    choice.check_length(rows)
    return [found[position] for position in choice.positions.tolist()]


def _typed_rows(table: Table, choice: Choice, text_ids: str | None) -> pa.Table:
    rows, dialect = _chosen_rows(table, choice), table.dialect
    if not dialect:
        return rows
    columns = {name: typed(plain(rows[name]), dialect, fractions=True) for name in rows.column_names}
    if text_ids:
        name = find_column(text_ids, rows.column_names)
        columns[name] = pa.array(to_texts(plain(rows[name]), dialect))
    return pa.table(columns)


def _write_delimited(path: Path, rows: pa.Table, source: Dialect | None) -> None:
    """Keeps a CSV source's delimiter, encoding and spelling of numbers."""
    dialect = source or Dialect(",", "utf-8", rows.column_names, decimal_comma=False)
    if path.suffix.lower() == ".tsv":
        dialect = replace(dialect, delimiter="\t")
    elif dialect.delimiter == "\t":
        dialect = replace(dialect, delimiter=";" if dialect.decimal_comma else ",")
    columns = [[_cell_text(value, source) for value in column.to_pylist()] for column in rows.columns]
    lines = [*([dialect.header] if dialect.header else []), *zip(*columns, strict=True)]
    with path.open("w", encoding=dialect.encoding, newline="") as file:
        file.write("\ufeff" * dialect.bom)
        csv.writer(file, delimiter=dialect.delimiter).writerows(map(to_cell, line) for line in lines)
    if marked := sum(to_cell(text) != text for line in lines for text in line):
        log.warning(
            "Values that a spreadsheet would run as formulas got an apostrophe in front (%d). "
            "AdapSNE reads them back without it. For other programs, write .jsonl or .parquet.",
            marked,
        )


def _cell_text(value: object, source: Dialect | None) -> str:
    text = as_text(_for_json(value) if isinstance(value, bytes) else value) or ""
    return from_cell(text) if source else text
