"""What a caller gets back."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, WithJsonSchema

from adapsne_protocol.accelerator import Accelerator
from adapsne_protocol.options import Label, Method, RowId
from adapsne_protocol.savings import Savings

StopReason = Literal["threshold", "plateau", "round_limit", "time_limit", "fixed_perplexity"]

Positions = Annotated[
    NDArray[np.int64],
    PlainValidator(lambda values: np.asarray(values, np.int64)),
    PlainSerializer(lambda array: array.tolist()),
    WithJsonSchema({"type": "array", "items": {"type": "integer"}}),
]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, defer_build=True)


class Progress(Record):
    stage: str
    fraction: float
    """Share of the whole run that is done, from 0 to 1. It never falls."""


class Round(Record):
    perplexity: float
    entropy: float
    """Of the map's rows over the grid, in nats."""


class MapReport(Record):
    """The entropy loop on one block of rows."""

    rows: int
    grid: int
    """Cells along each side of the entropy grid."""
    threshold: float
    rounds: list[Round]
    best_round: int
    """Position in `rounds` of the map that was sampled."""
    stop_reason: StopReason


class Coverage(Record):
    """Mean distance from a row to the nearest pick of its class, over the class's spread. Lower is better."""

    exemplars: float
    random: float
    """For a stratified random subset of the same size."""


class ClassReport(Record):
    label: Label | None
    """None for the unlabelled rows."""
    rows: int
    distinct_rows: int
    suspect_rows: int
    exemplars: int
    coverage: Coverage | None
    """None when the class got no exemplar."""
    maps: list[MapReport]


class Burst(Record):
    """Near copies that were counted once."""

    id: RowId | None
    """The row that stands for the burst. None when that is one of the earlier, seen rows."""
    copy_ids: list[RowId]


class SuspectLabel(Record):
    id: RowId
    label: Label
    likely_label: Label
    confidence: float
    """Estimated chance that `label` is wrong."""


class ProbeScore(Record):
    rows: int
    """Rows that the probe was trained on."""
    accuracy: float
    worst_class_recall: float


class Evaluation(Record):
    """A linear probe on held-out rows. Figures are shares from 0 to 1."""

    held_out_rows: int
    exemplars: ProbeScore
    random: ProbeScore
    all_rows: ProbeScore
    gain: float
    """Accuracy of the exemplars less that of random."""
    gain_interval: tuple[float, float]
    """95% interval of the gain."""
    verdict: Literal["gain", "no_clear_gain", "loss"]
    summary: str


class Selection(Record):
    exemplar_ids: list[RowId]
    """In rank order: any prefix is itself a good subset."""
    indices: Positions
    """The exemplars' row positions, in the same order."""
    represents: list[int]
    """For each exemplar, the distinct rows of its class that it stands for."""
    method: Method
    rows: int
    """Rows that could be picked: all but the excluded and the seen."""
    given_rows: int | None = None
    """All the rows among which `indices` count. Version 0.1 did not record it."""
    classes: list[ClassReport]
    near_copies: list[Burst]
    """The largest first."""
    suspect_labels: list[SuspectLabel]
    """The most suspect first."""
    coverage: Coverage
    scaled_columns: bool = False
    """Whether every column was given the same spread before distances were taken."""
    evaluation: Evaluation | None = None
    warnings: list[str]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Selection) and self.model_dump() == other.model_dump()

    def __repr_args__(self) -> Any:
        """A result can hold a million IDs, so a prompt shows only its size."""
        return [("method", self.method), ("exemplars", len(self.indices)), ("rows", self.rows)]


class SampleResult(Selection):
    accelerator: Accelerator | None
    """None only when no accelerator work was done."""
    savings: Savings | None = None
    """Present when the options describe the training to come."""
