"""How a CSV file is laid out, as its first lines tell."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from adapsne_client.reading.options import ReadOptions
from adapsne_client.reading.tables.table import Dialect, unique_names
from adapsne_client.reading.tables.values import MISSING, NUMBER
from adapsne_protocol.errors import InvalidInputError, listing

# Where two fit equally, the rarer one is meant: "1,5;2,5" has decimal commas.
DELIMITERS = "\t;|,"
HEAD_CHARACTERS = 1 << 20
HEAD_RECORDS = 200
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")

log = logging.getLogger(__name__)


class _Line(NamedTuple):
    values: list[str]
    start: int
    end: int
    """Lines of the file before this record and after it. A quoted value may span several."""


class Layout(NamedTuple):
    dialect: Dialect
    quoted: bool
    names: list[str]
    skipped_lines: int
    expected_rows: int


def read_layout(path: Path, options: ReadOptions) -> Layout:
    with decoding(options.encoding), path.open(encoding=options.encoding, newline="") as file:
        text = file.readlines(HEAD_CHARACTERS)
    bom = any(line.startswith("\ufeff") for line in text[:1])
    text[:1] = [line.removeprefix("\ufeff") for line in text[:1]]
    delimiter = _delimiter(text, "\t" if path.suffix.lower() == ".tsv" else ",")
    quoted = _is_quoted(text, delimiter)
    if not (lines := _split(text, delimiter, quoted)):
        raise InvalidInputError("the file is empty")
    width, _ = _usual_width(lines)
    first = _top_of_table(lines, width, options)
    records = _records(lines[first:], width)
    has_header = _has_header(records, options) if options.header is None else options.header
    _tell_layout(lines[:first], width, has_header, options)
    if has_header and len(lines) == first + 1 and sum(map(len, text)) < HEAD_CHARACTERS:
        raise InvalidInputError(f"there are no rows below the header {listing(records[0])}")
    # numpy's `savetxt` writes the header as a comment.
    names = unique_names([name.removeprefix("# ") for name in records[0]] if has_header else range(1, width + 1))
    decimal_comma = options.decimal == "," if options.decimal else _has_decimal_commas(records, delimiter)
    header = records[0] if has_header else None
    dialect = Dialect(delimiter, options.encoding, header, decimal_comma, bom, groups_digits=bool(options.decimal))
    skipped_lines = lines[first].end if has_header else lines[first].start
    if has_header and _begins_with_units(records[1:]) and lines[first + 1].values == records[1]:
        log.warning("Not using the units below the header: %s.", listing(list(filter(None, records[1]))))
        skipped_lines = lines[first + 1].end
    expected_rows = len(lines) * path.stat().st_size // sum(map(len, text[: lines[-1].end]))
    return Layout(dialect, quoted, names, skipped_lines, expected_rows)


@contextmanager
def decoding(encoding: str) -> Iterator[None]:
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
        check_quotes(text, delimiter, whole=False)
    except InvalidInputError:
        if delimiter != "\t":
            raise
        return False
    return True


def check_quotes(text: Iterable[str], delimiter: str, *, whole: bool) -> None:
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


def _records(lines: list[_Line], width: int) -> list[list[str]]:
    return [line.values for line in lines if len(line.values) == width]


def _top_of_table(lines: list[_Line], width: int, options: ReadOptions) -> int:
    """A padded note such as "Date:,2024-03-01,," looks like a row, unless a full line below it is surely the header."""
    untitled = [position for position, line in enumerate(lines) if not _is_title(line, width)] or [0]
    full = next((position for position in untitled if lines[position].values[-1]), untitled[0])
    if full == untitled[0] or options.header is False:
        return untitled[0]
    first, *rest = _records(lines[full:], width)
    is_header = not any(map(_is_number, first)) and (_is_named(first, options) or _words_above_numbers(first, rest))
    return full if is_header and not _is_named(lines[untitled[0]].values, options) else untitled[0]


def _is_title(line: _Line, width: int) -> bool:
    """A spreadsheet pads a title with empty values."""
    return len(line.values) != width or (width > 1 and not any(line.values[1:]))


def _is_number(value: str) -> bool:
    """Or several, as numpy's `savetxt` writes them."""
    return re.fullmatch(rf"{NUMBER}(\s+{NUMBER})*", value.replace(",", ".")) is not None


def _has_header(records: list[list[str]], options: ReadOptions) -> bool:
    first, rest = records[0], [record for record in records[1:] if record != records[0]]
    if not rest or _is_named(first, options) or _words_above_numbers(first, rest):
        return True
    numbers = [value for value in first if _is_number(value)]
    if len(numbers) > 1 and numbers == list(map(str, range(len(numbers)))):
        return True  # What pandas calls columns without names.
    return not any(_is_number(top) if _are_numbers(below) else top in below for top, below in _columns(first, rest))


def _is_named(record: list[str], options: ReadOptions) -> bool:
    words = {value.casefold() for value in record if not _is_number(value)}
    return any(name.casefold() in words for name in (options.label_column, options.id_column) if name)


def _columns(first: list[str], rest: list[list[str]]) -> Iterator[tuple[str, list[str]]]:
    """Each value of the first record, with those that are filled in below it."""
    for place, top in enumerate(first):
        yield top, [record[place] for record in rest if record[place].lower() not in MISSING]


def _are_numbers(values: list[str]) -> bool:
    return sum(map(_is_number, values)) > len(values) / 2


def _words_above_numbers(first: list[str], rest: list[list[str]]) -> int:
    tops = (top for top, below in _columns(first, rest) if _are_numbers(below))
    return sum(not _is_number(top) and top.lower() not in MISSING for top in tops)


def _begins_with_units(records: list[list[str]]) -> bool:
    """A row with failed readings would still have a digit before its unit, or a value that its column repeats."""
    if len(records) < 2:
        return False
    first, *rest = records
    is_data = any(re.match(r"[-+$€£]?\d(?!/)", top) or top in below for top, below in _columns(first, rest))
    return not is_data and _words_above_numbers(first, rest) > 1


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
    points = [value for value in numbers if "." in value]
    if delimiter != ";" or not points or not all(map(THOUSANDS.fullmatch, points)):
        return len(commas) > len(points)
    # Each point may be between thousands. Beside a decimal comma or a bare 817 it is, and is then refused by name.
    columns = [set(column) for column in zip(*records, strict=True)]
    if commas or any(not column.isdisjoint(points) and any(map(str.isdecimal, column)) for column in columns):
        return True
    log.warning("Reading %r as a fraction. If the point stands between thousands, pass decimal=','.", points[0])
    return False
