"""Maps that are drawn together. Unlabelled rows are mapped cluster by cluster, and such small maps say little alone."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

import numpy as np
from numpy.typing import NDArray

from adapsne_protocol.results import ClassReport

SHEET_ROWS = 2000
SHEET = np.array([[0, 0], [1.5, 1]])
"""The lowest corner and the highest, in about the proportions in which a sheet is drawn."""


def deal_into_sheets(report: ClassReport) -> list[list[int]]:
    """The numbers of each sheet's maps. Those of the unlabelled rows fill sheets evenly, the largest first."""
    rows = [loop.rows for loop in report.maps]
    if report.label is not None:
        return [[number] for number in range(len(rows))]
    numbers, total = sorted(range(len(rows)), key=lambda number: -rows[number]), sum(rows)
    sheets = -(-total // SHEET_ROWS)
    starts = dict(zip(numbers, accumulate((rows[number] for number in numbers), initial=0), strict=False))
    return [list(sheet) for _, sheet in groupby(numbers, lambda number: starts[number] * sheets // total)]


def panels(rows: Sequence[int], box: NDArray[np.float64] = SHEET) -> Iterator[NDArray[np.float64]]:
    """Fills `box` with one panel for each map, of an area that goes with its rows. The first is at the top left."""
    if len(rows) == 1:
        yield box
        return
    shares = np.cumsum(rows[:-1]) / sum(rows)
    last = int(np.argmin(abs(shares - 0.5)))
    (left, _), (_, top), (width, height) = *box, box[1] - box[0]
    first, second = box.copy(), box.copy()
    if width >= height:
        first[1, 0] = second[0, 0] = left + shares[last] * width
    else:
        first[0, 1] = second[1, 1] = top - shares[last] * height
    yield from panels(rows[: last + 1], first)
    yield from panels(rows[last + 1 :], second)
