"""CSV and TSV files. Once their layout is known, Arrow reads them."""

import csv
import logging
from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from adapsne_client.reading.options import ReadOptions
from adapsne_client.reading.tables.layout import Layout, check_quotes, decoding, read_layout
from adapsne_client.reading.tables.table import Table
from adapsne_client.reading.tables.totals import without_totals
from adapsne_protocol.errors import InvalidInputError, printable

BLOCK_BYTES = 2 << 20

log = logging.getLogger(__name__)


def open_delimited(path: Path, options: ReadOptions) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * BLOCK_BYTES))
    layout = read_layout(path, options)
    return Table(lambda: without_totals(_batches(path, layout)), layout.expected_rows, path.parent, layout.dialect)


def _batches(path: Path, layout: Layout) -> Iterator[pa.Table]:
    dialect, names = layout.dialect, layout.names
    ragged, spans_lines, headers = [], False, 0

    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        if not row.text.replace(dialect.delimiter, "").strip():
            return "skip"
        fault = f"a row has {row.actual_columns} values and not {len(names)}: {printable(row.text[:200])!r}"
        if row.actual_columns < len(names):
            ragged.append(f"{fault}. If it was cut short, complete or remove it")
        else:
            ragged.append(f"{fault}. A value that holds {dialect.delimiter!r} needs quotes")
        return "error"

    options = (
        arrow_csv.ReadOptions(
            block_size=BLOCK_BYTES, skip_rows=layout.skipped_lines, column_names=names, encoding=dialect.encoding
        ),
        arrow_csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char=layout.quoted and '"',
            newlines_in_values=True,
            invalid_row_handler=on_ragged,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    try:
        with decoding(dialect.encoding), arrow_csv.open_csv(path, *options) as reader:
            for batch in reader:
                spans_lines = spans_lines or any(b"\n" in column.buffers()[2].to_pybytes() for column in batch.columns)
                rows = _without_header(pa.table(batch), dialect.header or ())
                headers += len(batch) - len(rows)
                yield _without_empty_rows(rows)
    except pa.ArrowInvalid as error:
        if ragged:
            raise InvalidInputError(ragged[0]) from None
        if "straddl" in str(error):
            raise InvalidInputError(f"a quote is not closed, or a row is over {BLOCK_BYTES >> 20} MiB") from None
        raise
    if headers:
        log.warning("Not using the header where it comes again among the rows (%d).", headers)
    if spans_lines:
        # Arrow does not notice a quote that is left open, and takes the rows after it for one value.
        with path.open(encoding=dialect.encoding, newline="") as file:
            check_quotes(file, dialect.delimiter, whole=True)


def _without_header(batch: pa.Table, header: Sequence[str]) -> pa.Table:
    """Files that were joined, or a logger that was restarted, repeat it. One word or mere numbers could be a row."""
    if len(header) < 2 or not any(map(str.isalpha, "".join(header))):
        return batch
    repeats = None
    for column, name in zip(batch.columns, header, strict=True):
        is_name = pc.equal(pc.utf8_trim(column, " \t\ufeff"), name)
        if not pc.any(repeats := is_name if repeats is None else pc.and_(repeats, is_name)).as_py():
            return batch
    return batch.filter(pc.invert(repeats))


def _without_empty_rows(batch: pa.Table) -> pa.Table:
    def filled(column: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.not_equal(pc.utf8_trim_whitespace(column), "")

    if pc.all(filled(batch.column(0))).as_py() or pc.all(filled(batch.column(-1))).as_py():
        return batch
    return batch.filter(reduce(pc.or_, map(filled, batch.columns)))
