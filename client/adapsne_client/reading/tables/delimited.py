"""CSV and TSV files. Their first lines tell how they are laid out, and Arrow reads the rest."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from adapsne_client.reading.options import ReadOptions
from adapsne_client.reading.tables.table import Dialect, Table, unique_names
from adapsne_client.reading.tables.totals import without_totals
from adapsne_client.reading.tables.values import MISSING, NUMBER
from adapsne_protocol.errors import InvalidInputError, listing, printable

# Where two fit equally, the rarer one is meant: "1,5;2,5" has decimal commas.
DELIMITERS = "\t;|,"
HEAD_CHARACTERS = 1 << 20
HEAD_RECORDS = 200
BLOCK_BYTES = 2 << 20
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

log = logging.getLogger(__name__)


class _Line(NamedTuple):
    values: list[str]
    start: int
    end: int
    """Lines of the file before this record and after it. A quoted value may span several."""


def open_delimited(path: Path, options: ReadOptions) -> Table:
    with _decoding(options.encoding), path.open(encoding=options.encoding, newline="") as file:
        text = file.readlines(HEAD_CHARACTERS)
    bom = any(line.startswith("\ufeff") for line in text[:1])
    text[:1] = [line.removeprefix("\ufeff") for line in text[:1]]
    csv.field_size_limit(max(csv.field_size_limit(), 2 * BLOCK_BYTES))
    delimiter = _delimiter(text, "\t" if path.suffix.lower() == ".tsv" else ",")
    quoted = _is_quoted(text, delimiter)
    if not (lines := _split(text, delimiter, quoted)):
        raise InvalidInputError("the file is empty")
    width, _ = _usual_width(lines)
    first = next((position for position, line in enumerate(lines) if not _is_title(line, width)), 0)
    records = [line.values for line in lines[first:] if len(line.values) == width]
    has_header = _has_header(records, options) if options.header is None else options.header
    _tell_layout(lines[:first], width, has_header, options)
    if has_header and len(lines) == first + 1 and sum(map(len, text)) < HEAD_CHARACTERS:
        raise InvalidInputError(f"there are no rows below the header {listing(records[0])}")
    # numpy's `savetxt` writes the header as a comment.
    names = unique_names([name.removeprefix("# ") for name in records[0]] if has_header else range(1, width + 1))
    dialect = Dialect(
        delimiter, options.encoding, records[0] if has_header else None, _has_decimal_commas(records, delimiter), bom
    )
    skipped_lines = lines[first].end if has_header else lines[first].start
    expected_rows = len(lines) * path.stat().st_size // sum(map(len, text[: lines[-1].end]))
    return Table(
        lambda: without_totals(_batches(path, dialect, quoted, names, skipped_lines)),
        expected_rows,
        path.parent,
        dialect,
    )


@contextmanager
def _decoding(encoding: str) -> Iterator[None]:
    try:
        yield
    except (UnicodeError, pa.ArrowInvalid) as error:
        if isinstance(error, pa.ArrowInvalid) and "UTF8" not in str(error):
            raise
        raise InvalidInputError(
            f"it is not {encoding} text: save it as UTF-8, or pass encoding=NAME, such as cp1252 or utf-16"
        ) from None


def _split(text: list[str], delimiter: str, quoted: bool = True) -> list[_Line]:
    """The first records that are not blank."""
    reader = csv.reader(text, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE)
    lines, start = [], 0
    with suppress(csv.Error):  # A value past the limit, which is refused when it is read.
        for values in islice(reader, HEAD_RECORDS):
            if any(map(str.strip, values)):
                lines.append(_Line([value.strip() for value in values], start, reader.line_num))
            start = reader.line_num
    return lines


def _is_quoted(text: list[str], delimiter: str) -> bool:
    """Many TSV files do not quote at all, so that a value may begin with a quote and go on after it."""
    try:
        _check_quotes(text, delimiter, whole=False)
    except InvalidInputError:
        if delimiter != "\t":
            raise
        return False
    return True


def _check_quotes(text: Iterable[str], delimiter: str, *, whole: bool) -> None:
    reader, start = csv.reader(text, delimiter=delimiter, strict=True), 0
    try:
        for _ in reader:
            start = reader.line_num
    except csv.Error as error:
        # The head of a file may end within a value.
        if whole or "expected after" in str(error):
            raise InvalidInputError(f"a quote on line {start + 1} is not closed at the end of its value") from None


def _delimiter(text: list[str], usual: str) -> str:
    def fit(delimiter: str) -> int:
        width, lines = _usual_width(_split(text, delimiter))
        return lines if width > 1 else 0

    fits = {delimiter: fit(delimiter) for delimiter in DELIMITERS}
    return max(fits, key=fits.__getitem__) if any(fits.values()) else usual


def _usual_width(lines: list[_Line]) -> tuple[int, int]:
    """The commonest count of values, and how many lines have it."""
    counts = Counter(len(line.values) for line in lines)
    return max(counts.items(), key=lambda pair: pair[::-1], default=(0, 0))


def _is_title(line: _Line, width: int) -> bool:
    """A spreadsheet pads a title with empty values."""
    return len(line.values) != width or (width > 1 and not any(line.values[1:]))


def _is_number(value: str) -> bool:
    """Or several, as numpy's `savetxt` writes them."""
    return re.fullmatch(rf"{NUMBER}(\s+{NUMBER})*", value.replace(",", ".")) is not None


def _has_header(records: list[list[str]], options: ReadOptions) -> bool:
    first, rest = records[0], [record for record in records[1:] if record != records[0]]
    words = {value.casefold() for value in first if not _is_number(value)}
    if not rest or words & {name.casefold() for name in (options.label_column, options.id_column) if name}:
        return True
    numbers = [value for value in first if _is_number(value)]
    if len(numbers) > 1 and numbers == list(map(str, range(len(numbers)))):
        return True  # What pandas calls columns without names.
    signs_of_data = 0
    for name, values in zip(first, zip(*rest, strict=True), strict=True):
        filled = [value for value in values if value.lower() not in MISSING]
        if sum(map(_is_number, filled)) > len(filled) / 2:
            if not _is_number(name) and name.lower() not in MISSING:
                return True
            signs_of_data += _is_number(name)
        else:
            signs_of_data += name in filled
    return not signs_of_data


def _tell_layout(titles: list[_Line], width: int, has_header: bool, options: ReadOptions) -> None:
    if titles and not has_header and (count := sum(map(bool, titles[-1].values))) >= width / 2:
        raise InvalidInputError(f"line {titles[-1].start + 1} has {count} values, but the rows below it have {width}")
    if titles:
        log.warning(
            "Not using the lines above the table: %s.", listing([" ".join(line.values).strip() for line in titles])
        )
    if not has_header and options.header is None:
        log.warning(
            "The first row looks like data, so the columns are called 1 to %d. If not, pass header=True.", width
        )


def _has_decimal_commas(records: list[list[str]], delimiter: str) -> bool:
    """A value such as 1,234 proves nothing, unless semicolons show that the file was saved with decimal commas."""
    numbers = [value for record in records for value in record if ("," in value or "." in value) and _is_number(value)]
    commas = [value for value in numbers if "," in value and (delimiter == ";" or not THOUSANDS.fullmatch(value))]
    return len(commas) > sum("." in value for value in numbers)


def _batches(path: Path, dialect: Dialect, quoted: bool, names: list[str], skipped_lines: int) -> Iterator[pa.Table]:
    ragged, spans_lines = [], False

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
            block_size=BLOCK_BYTES, skip_rows=skipped_lines, column_names=names, encoding=dialect.encoding
        ),
        arrow_csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char=quoted and '"',
            newlines_in_values=True,
            invalid_row_handler=on_ragged,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    try:
        with _decoding(dialect.encoding), arrow_csv.open_csv(path, *options) as reader:
            for batch in reader:
                spans_lines = spans_lines or any(b"\n" in column.buffers()[2].to_pybytes() for column in batch.columns)
                yield _without_empty_rows(pa.table(batch))
    except pa.ArrowInvalid as error:
        if ragged:
            raise InvalidInputError(ragged[0]) from None
        if "straddl" in str(error):
            raise InvalidInputError(f"a quote is not closed, or a row is over {BLOCK_BYTES >> 20} MiB") from None
        raise
    if spans_lines:
        # Arrow does not notice a quote that is left open, and takes the rows after it for one value.
        with path.open(encoding=dialect.encoding, newline="") as file:
            _check_quotes(file, dialect.delimiter, whole=True)


def _without_empty_rows(batch: pa.Table) -> pa.Table:
    def filled(column: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.not_equal(pc.utf8_trim_whitespace(column), "")

    if pc.all(filled(batch.column(0))).as_py() or pc.all(filled(batch.column(-1))).as_py():
        return batch
    return batch.filter(reduce(pc.or_, map(filled, batch.columns)))
