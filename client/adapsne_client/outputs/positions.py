"""Which of the data's own rows the exemplars are."""

import logging

import numpy as np
from numpy.typing import NDArray

from adapsne_client.reading.options import ReadOptions
from adapsne_protocol.errors import InvalidInputError
from adapsne_protocol.results import Selection

log = logging.getLogger(__name__)


def chosen_positions(result: Selection, options: ReadOptions) -> NDArray[np.int64]:
    """A chosen window stands for all its readings, so the output is again a log, of windows that do not overlap."""
    indices = np.asarray(result.indices, np.int64)
    if not options.window:
        if not options.id_column and _look_like_offsets(result):
            log.warning("The IDs look like windows' offsets. If so, pass the same window and hop as when sampling.")
        return indices
    return (indices[:, None] * (options.hop or options.window) + np.arange(options.window)).ravel()


def _look_like_offsets(result: Selection) -> bool:
    picks = zip(result.exemplar_ids, result.indices.tolist(), strict=True)
    hops = {row_id / index if isinstance(row_id, int) else 0 for row_id, index in picks if index}
    return len(result.indices) > 1 and len(hops) == 1 and min(hops) > 1


def check_reach(positions: NDArray[np.int64], rows: int) -> None:
    if positions.max(initial=0) >= rows:
        raise InvalidInputError(f"the result picks row {positions.max():,}, but the data has {rows:,} rows")
