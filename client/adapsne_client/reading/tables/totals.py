"""The rows of totals with which a spreadsheet ends. Each lies far from all others, so it would be picked."""

import logging
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from adapsne_client.reading.tables.values import MISSING, NUMBER
from adapsne_protocol.errors import listing

TOTAL = re.compile(r"((grand|sub)[ -]?)?(totals?|sum) ?:?", re.IGNORECASE)
# These may be a class, so they count only before the row's figures.
AVERAGE = re.compile(r"(average|mean) ?:?", re.IGNORECASE)
FEWEST_ROWS_TO_SEE_SUMS = 5
# A spreadsheet saves its values as it shows them.
ROUNDING = 1e-3

log = logging.getLogger(__name__)


def without_totals(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Takes a CSV file's batches. Two are held back, since the last may have nothing but totals."""
    held: list[pa.Table] = []
    for batch in filter(len, batches):
        yield from held[:-1]
        held = [*held[-1:], batch]
    if not held:
        return
    tail, lines = pa.concat_tables(held), list[str]()
    while len(tail) > 1 and _ends_with_totals(tail):
        lines.insert(0, " ".join(filter(None, _last_values(tail))))
        tail = tail[:-1]
    if lines:
        log.warning("Not using the totals below the table: %s.", listing(lines))
    yield tail


def _last_values(table: pa.Table) -> list[str]:
    return [column[-1].as_py().strip() for column in table.columns]


def _ends_with_totals(table: pa.Table) -> bool:
    """Whether the last row has only figures, and a word for them that its column has nowhere else."""
    filled = {place: value for place, value in enumerate(_last_values(table)) if value.lower() not in MISSING}
    words = [(place, value) for place, value in filled.items() if any(map(str.isalpha, re.sub(NUMBER, "", value)))]
    if len(words) != 1 or len(filled) == 1:
        return False
    [(place, word)] = words
    is_caption = TOTAL.fullmatch(word) or (AVERAGE.fullmatch(word) and place == min(filled))
    return bool(is_caption) and word not in map(str.strip, table.column(place)[:-1].to_pylist())


def point_out_sums(features: NDArray[Any]) -> None:
    """Totals with no caption, or one in another language, show only in their numbers."""
    if len(features) < FEWEST_ROWS_TO_SEE_SUMS:
        return
    # A last value of 0 or 1 may be a category's flag.
    graded = [column for column in features.T if column[-1] not in (0, 1)]
    with np.errstate(all="ignore"):
        if graded and all(np.isclose(column[:-1].sum(), column[-1], ROUNDING, 0) for column in graded):
            log.warning("The last row is the sum of those above it. It may be picked, so remove it if it is a total.")
