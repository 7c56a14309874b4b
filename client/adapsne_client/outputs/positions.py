"""Which of the data's own rows the exemplars are. The data may have changed since it was sampled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adapsne_client.reading.options import ReadOptions
from adapsne_protocol.errors import InvalidInputError, listing
from adapsne_protocol.results import Selection

ADVICE = "pass the data and the options that were sampled"


@dataclass(frozen=True)
class Choice:
    positions: NDArray[np.int64]
    fitting_lengths: range | None = None
    """Those of data in which the positions can be trusted, if the result tells."""

    def check_length(self, rows: int) -> None:
        if self.fitting_lengths and rows not in self.fitting_lengths:
            raise InvalidInputError(
                f"the data has {rows:,} rows, which is not what was sampled, so the positions would pick other rows: "
                f"{ADVICE}. A table that changes needs an id_column"
            )
        if (last := self.positions.max(initial=0)) >= rows:
            raise InvalidInputError(f"the result picks row {last:,}, but the data has {rows:,} rows")


def choose(result: Selection, options: ReadOptions, ids: NDArray[Any] | None) -> Choice:
    """`ids` are those that the data has now. A chosen window stands for all its readings, so a log stays a log."""
    # A file's own IDs may have been set aside for the caller's.
    if ids is not None and not options.window and ((found := _find(result, ids)) or options.id_column):
        return _by_id(result, found)
    window = options.window or 1
    hop = options.hop or window
    positions = (np.asarray(result.indices, np.int64)[:, None] * hop + np.arange(window)).ravel()
    if result.given_rows is None:
        return Choice(positions)
    shortest = (result.given_rows - 1) * hop + window
    return Choice(positions, range(shortest, shortest + hop))


def _find(result: Selection, ids: NDArray[Any]) -> dict[str, int]:
    """As text, since one new ID such as 'x7' makes a whole column of integers text."""
    wanted = set(map(str, result.exemplar_ids))
    return {name: position for position, name in enumerate(map(str, ids.tolist())) if name in wanted}


def _by_id(result: Selection, found: dict[str, int]) -> Choice:
    if gone := [row_id for row_id in result.exemplar_ids if str(row_id) not in found]:
        raise InvalidInputError(f"no row has these exemplars' IDs, so {ADVICE}: {listing(gone)}")
    positions = [found[str(row_id)] for row_id in result.exemplar_ids]
    if result.exemplar_ids == result.indices.tolist() != positions:
        raise InvalidInputError(f"the result's IDs may be only positions, and the data's IDs stand elsewhere: {ADVICE}")
    return Choice(np.array(positions, np.int64))
