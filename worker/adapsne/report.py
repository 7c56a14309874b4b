"""From a method's outcome to the result that the caller gets."""

from dataclasses import dataclass

import numpy as np
from pydantic import ConfigDict, Field, SkipValidation

from adapsne.arrays import Codes, Doubles, Floats, Ints
from adapsne.coverage import Cover
from adapsne.outcome import Outcome
from adapsne.projection import Space
from adapsne.run import Run
from adapsne.screening import Screening
from adapsne_protocol.errors import listing
from adapsne_protocol.options import SampleOptions
from adapsne_protocol.results import Burst, ClassReport, Coverage, Evaluation, MapReport, Selection, SuspectLabel
from adapsne_protocol.work import Work

SUSPECT_SHARE_TO_WARN = 0.25
ORDER_ADVICE = "check that the labels are in the same order as the rows"


@dataclass(frozen=True)
class BlockMap:
    """The map that one block was sampled from."""

    label: int | str | None
    indices: Ints
    """The rows' positions in the input."""
    places: Floats
    """(rows, 2)."""
    cells: Codes
    """Each row's cell, or -1 for a row that was in the subset, or seen, before cells were cut."""


class Sample(Selection):
    """A selection, with what only a caller in the same process gets."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    work: SkipValidation[Work] = Field(exclude=True)
    maps: SkipValidation[list[BlockMap]] = Field(exclude=True)


def build_sample(outcome: Outcome, cover: Cover, space: Space, evaluation: Evaluation | None, run: Run) -> Sample:
    screening, exemplars = outcome.screening, outcome.exemplars
    table = screening.table
    classes = _class_reports(outcome, cover.gaps)
    covered = [(report.rows, report.coverage) for report in classes if report.coverage]
    means = np.average([[each.exemplars, each.random] for _, each in covered], 0, [rows for rows, _ in covered])
    return Sample.model_construct(
        exemplar_ids=table.ids(exemplars),
        indices=table.positions[exemplars],
        represents=cover.represents.tolist(),
        method=run.options.method,
        rows=int((~table.seen).sum()),
        given_rows=len(table.given),
        classes=classes,
        near_copies=_bursts(screening),
        suspect_labels=_suspect_labels(screening),
        coverage=Coverage(exemplars=means[0], random=means[1]),
        scaled_columns=space.reader.spreads is not None,
        evaluation=evaluation,
        warnings=_warnings(outcome, classes, space, run.options),
        work=run.work,
        maps=_block_maps(outcome),
    )


def _class_reports(outcome: Outcome, gaps: Doubles) -> list[ClassReport]:
    screening, table = outcome.screening, outcome.screening.table
    maps: list[list[MapReport]] = [[] for _ in table.class_names]
    for block in outcome.mapped:
        maps[table.classes[block.rows[0]]].append(block.map.report)
    suspects = screening.suspects.rows[~table.seen[screening.suspects.rows]]
    groups = (~table.seen, screening.distinct & ~table.seen, suspects, outcome.exemplars)
    counts = zip(*(table.count_by_class(rows).tolist() for rows in groups), strict=True)
    return [
        ClassReport(
            label=table.class_names[code],
            rows=rows,
            distinct_rows=distinct,
            suspect_rows=suspect,
            exemplars=picked,
            coverage=Coverage(exemplars=gaps[code, 0], random=gaps[code, 1]) if picked else None,
            maps=maps[code],
        )
        for code, (rows, distinct, suspect, picked) in enumerate(counts)
        if rows
    ]


def _bursts(screening: Screening) -> list[Burst]:
    table, copies = screening.table, np.flatnonzero(~screening.distinct)
    copies = copies[np.argsort(screening.leaders[copies], kind="stable")]
    leaders, starts, sizes = np.unique(screening.leaders[copies], return_index=True, return_counts=True)
    copy_ids, leader_ids = table.ids(copies), table.ids(leaders[table.is_given(leaders)])
    # Earlier rows end the table, and have no ID here.
    leader_ids += [None] * (len(leaders) - len(leader_ids))
    return [
        Burst(id=leader_ids[burst], copy_ids=copy_ids[starts[burst] : starts[burst] + sizes[burst]])
        for burst in np.argsort(-sizes, kind="stable").tolist()
    ]


def _suspect_labels(screening: Screening) -> list[SuspectLabel]:
    table, suspects = screening.table, screening.suspects
    given, names = table.is_given(suspects.rows), np.array(table.class_names, object)
    rows = suspects.rows[given]
    columns = (table.ids(rows), names[table.classes[rows]], names[suspects.likely_classes[given]])
    return [
        SuspectLabel(id=row_id, label=label, likely_label=likely, confidence=confidence)
        for row_id, label, likely, confidence in zip(*columns, suspects.confidences[given].round(4), strict=True)
    ]


def _block_maps(outcome: Outcome) -> list[BlockMap]:
    table, maps = outcome.screening.table, []
    for block in outcome.mapped:
        given, label = table.is_given(block.rows), table.class_names[table.classes[block.rows[0]]]
        places = block.map.places.T.compress(given, axis=0)
        maps.append(BlockMap(label, table.positions[block.rows[given]], places, block.cells[given]))
    return maps


def _warnings(outcome: Outcome, classes: list[ClassReport], space: Space, options: SampleOptions) -> list[str]:
    screening, warnings = outcome.screening, []
    if missed := [report.label for report in classes if not report.exemplars]:
        warnings.append(f"{len(missed):,} of {len(classes):,} classes got no exemplar: {listing(missed)}")
    if len(space.points) > 1 and (space.fingerprints == space.fingerprints[0]).all():
        warnings.append("all rows are identical")
    elif copies := int((~screening.distinct[outcome.exemplars]).sum()):
        warnings.append(f"the budget is more than the distinct rows can fill, so {copies:,} exemplars are near copies")
    if screening.suspects.labels_look_random:
        warnings.append(f"like rows share a label no more often than by chance: {ORDER_ADVICE}")
    elif (suspects := len(screening.suspects.rows)) > SUSPECT_SHARE_TO_WARN * screening.distinct.sum():
        warnings.append(f"{suspects:,} labels look wrong: {ORDER_ADVICE}")
    table = screening.table
    given = table.is_given(np.arange(len(table)))
    if options.exclude and given.sum() == len(table.given):
        warnings.append(f"no row has any of the IDs in exclude: {listing(options.exclude)}")
    if options.seen and not (table.seen & given).any() and set(options.seen).isdisjoint(options.exclude):
        warnings.append(f"no row has any of the IDs in seen: {listing(options.seen)}")
    return warnings
