"""Stratified random picks, made on the device when the gateway cannot be reached."""

import logging
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from adapsne_protocol.budgets import Counts, class_budgets
from adapsne_protocol.options import SampleOptions
from adapsne_protocol.request import check_request
from adapsne_protocol.results import ClassReport, SampleResult
from adapsne_protocol.rows import Rows

log = logging.getLogger(__name__)


class FallbackResult(SampleResult):
    """No feature was looked at, so there is no coverage, and no copy or suspect label was looked for."""

    method: Literal["random"] = "random"
    coverage: None = None  # type: ignore[assignment]
    fallback_reason: str


def pick_at_random(rows: Rows, options: SampleOptions, reason: str) -> FallbackResult:
    request = check_request(len(rows), rows.labels, rows.ids, options)
    pickable = ~request.excluded & ~request.seen
    sizes = request.count_by_class(pickable)
    budgets = class_budgets(options, request.class_names, sizes, request.count_by_class(request.included), [sizes])

    by_id = np.arange(len(rows)) if rows.ids is None else np.argsort(rows.ids, kind="stable")
    shuffled = np.random.default_rng(options.seed).permutation(by_id[pickable[by_id]])
    by_class = shuffled[np.lexsort((~request.included[shuffled], request.classes[shuffled]))]
    picks = by_class[_turns(sizes) < np.repeat(budgets, sizes)]

    classes, turns = request.classes[picks], _turns(budgets)
    # Each class comes round in proportion to its budget, so a prefix is stratified too.
    rank = np.lexsort((turns / budgets[classes], ~request.included[picks]))
    shares, spare = np.divmod(sizes[classes], budgets[classes])
    warning = f"These picks are stratified random, because the gateway was not available: {reason}"
    log.warning("%s", warning)
    return FallbackResult(
        exemplar_ids=(picks[rank] if rows.ids is None else rows.ids[picks[rank]]).tolist(),
        indices=picks[rank],
        represents=(shares + (turns < spare))[rank].tolist(),
        rows=int(sizes.sum()),
        given_rows=len(rows),
        classes=[
            ClassReport(
                label=label, rows=size, distinct_rows=size, suspect_rows=0, exemplars=kept, coverage=None, maps=[]
            )
            for label, size, kept in zip(request.class_names, sizes.tolist(), budgets.tolist(), strict=True)
            if size
        ],
        near_copies=[],
        suspect_labels=[],
        warnings=[warning],
        accelerator=None,
        fallback_reason=reason,
    )


def _turns(sizes: Counts) -> NDArray[np.int64]:
    """Each row's position within its class, for rows that are grouped by class."""
    turns: NDArray[np.int64] = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return turns
