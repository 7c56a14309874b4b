"""The sampler's part of a round, which is all the work that grows with the number of new rows."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from adapsne_client.training.replay.contents import Label
from adapsne_client.training.replay.exemplars import Exemplars, rows_by_label
from adapsne_protocol.budgets import Counts, apportion
from adapsne_protocol.errors import InvalidInputError
from adapsne_protocol.results import Selection
from adapsne_protocol.rows import Rows

CANDIDATES_PER_PLACE = 3
FEWEST_CANDIDATES = 64

Sample = Callable[..., Selection]


class Shortlist(NamedTuple):
    candidates: Exemplars
    scaled_columns: bool
    """Whether the sampler gave every column the same spread."""


def shortlist(sample: Sample, batch: Rows, held: Exemplars, capacity: int) -> Shortlist:
    """A few new rows for each place that their class has. They share the weight of its distinct, trusted rows."""
    assert batch.ids is not None
    labels = labels_of(batch)
    groups = rows_by_label(labels)
    places = _places(Counter(held.labels) + Counter(labels), capacity)
    budgets = {
        _text(label): min(len(rows), max(FEWEST_CANDIDATES, CANDIDATES_PER_PLACE * places[label]))
        for label, rows in groups.items()
    }
    # The held rows let the sampler find their copies, and judge labels against classes that this batch lacks.
    seen = {"seen_features": held.features, "seen_labels": list(map(_text, held.labels))} if len(held) else {}
    result = sample(batch.features, list(map(_text, labels)), class_budgets=budgets, **seen)

    picked, trusted, weights = np.zeros(len(batch), bool), _trusted(result, len(batch)), np.zeros(len(batch))
    picked[result.indices] = True
    known = set(held.labels[held.weights > 0])
    for label, rows in groups.items():
        # A class that is new and small can look wrong as a whole. It must still get a start.
        counted = rows[trusted[rows]] if trusted[rows].any() or label in known else rows
        bearers = counted[picked[counted]]
        weights[bearers] = len(counted) / max(1, len(bearers))
    best = result.indices
    candidates = Exemplars.of(batch.ids[best].tolist(), labels[best].tolist(), batch.features[best], weights[best])
    return Shortlist(candidates, result.scaled_columns)


def labels_of(rows: Rows) -> NDArray[np.object_]:
    if rows.labels is None:
        return np.full(len(rows), None)
    # UNLABELLED is -1, so it looks itself up at the end.
    return np.array([*rows.labels.names, None], object)[rows.labels.codes]


def equal_shares(total: int, most: Counts) -> Counts:
    """What a small class cannot use goes to the others."""
    return apportion(min(total, int(most.sum())), np.ones(len(most)), np.zeros_like(most), most)


def _places(sizes: Counter[Any], capacity: int) -> dict[Label, int]:
    if len(sizes) > capacity:
        raise InvalidInputError(
            f"there are {len(sizes):,} classes, but the capacity is {capacity:,}: "
            "raise it, or bin the labels if they are measurements"
        )
    return dict(zip(sizes, equal_shares(capacity, np.array([*sizes.values()])).tolist(), strict=True))


def _text(label: Label) -> str:
    """A small batch has few rows of each class, and the sampler would take such integer labels for measurements."""
    return "" if label is None else str(label)


def _trusted(result: Selection, rows: int) -> NDArray[np.bool_]:
    doubted = [suspect.id for suspect in result.suspect_labels]
    doubted += [copy for burst in result.near_copies for copy in burst.copy_ids]
    return np.isin(np.arange(rows), doubted, invert=True)
