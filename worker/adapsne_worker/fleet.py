"""Each device's part of a fleet job's result: its own rows, under its own IDs, and no row or label of another's."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from adapsne_protocol.outline import Outline
from adapsne_protocol.request import Request, check_request
from adapsne_protocol.results import Burst, ClassReport, SampleResult, SuspectLabel
from adapsne_protocol.rows import Rows
from adapsne_worker.loading import FLEET_SEPARATOR
from adapsne_worker.spec import Holding, JobSpec


@dataclass
class Findings:
    """What screening found among one device's rows, by the text of their own IDs."""

    bursts: list[list[str]] = field(default_factory=list)
    suspects: list[tuple[str, SuspectLabel]] = field(default_factory=list)


def split_result(
    result: SampleResult, rows: Rows, spec: JobSpec, outline_of: Callable[[Holding], Outline]
) -> Iterator[tuple[str, SampleResult]]:
    request = check_request(len(rows), rows.labels, rows.ids, spec.options)
    findings, start = _findings(result), 0
    for holding in spec.holdings:
        span = slice(start, start + holding.rows)
        yield holding.device, _part(result, request, span, outline_of(holding), findings[holding.device])
        start = span.stop


def _findings(result: SampleResult) -> defaultdict[str, Findings]:
    findings: defaultdict[str, Findings] = defaultdict(Findings)
    for burst in result.near_copies:
        members: defaultdict[str, list[str]] = defaultdict(list)
        for fleet_id in filter(None, [burst.id, *burst.copy_ids]):
            device, own_id = str(fleet_id).split(FLEET_SEPARATOR, 1)
            members[device].append(own_id)
        for device, own_ids in members.items():
            if len(own_ids) > 1:
                findings[device].bursts.append(own_ids)
    for suspect in result.suspect_labels:
        device, own_id = str(suspect.id).split(FLEET_SEPARATOR, 1)
        findings[device].suspects.append((own_id, suspect))
    return findings


def _part(result: SampleResult, request: Request, span: slice, outline: Outline, findings: Findings) -> SampleResult:
    ids = list(range(outline.rows)) if outline.ids is None else outline.ids.tolist()
    position = {str(own_id): row for row, own_id in enumerate(ids)}
    own = np.flatnonzero((span.start <= result.indices) & (result.indices < span.stop))
    indices = result.indices[own] - span.start
    own_labels = set(outline.labels.names if outline.labels else ())
    suspects = [(position[own_id], each) for own_id, each in findings.suspects if each.likely_label in own_labels]
    bursts = [[position[own_id] for own_id in burst] for burst in sorted(findings.bursts, key=len, reverse=True)]
    classes = _classes(
        request, span, [row for burst in bursts for row in burst[1:]], [row for row, _ in suspects], indices.tolist()
    )
    return SampleResult.model_construct(
        exemplar_ids=[ids[row] for row in indices],
        indices=indices,
        represents=[result.represents[rank] for rank in own],
        method=result.method,
        rows=sum(report.rows for report in classes),
        given_rows=outline.rows,
        classes=classes,
        near_copies=[Burst(id=ids[first], copy_ids=[ids[row] for row in copies]) for first, *copies in bursts],
        suspect_labels=[suspect.model_copy(update={"id": ids[row]}) for row, suspect in suspects],
        coverage=result.coverage,
        scaled_columns=result.scaled_columns,
        warnings=[],
        accelerator=result.accelerator,
    )


def _classes(
    request: Request, span: slice, copies: list[int], suspects: list[int], exemplars: list[int]
) -> list[ClassReport]:
    codes, pickable = request.classes[span], ~(request.excluded[span] | request.seen[span])
    rows, copied, suspect, picked = (
        np.bincount(codes[members][pickable[members]], minlength=len(request.class_names))
        for members in (np.arange(len(codes)), copies, suspects, exemplars)
    )
    return [
        ClassReport(
            label=request.class_names[code],
            rows=rows[code],
            distinct_rows=rows[code] - copied[code],
            suspect_rows=suspect[code],
            exemplars=picked[code],
            coverage=None,
            maps=[],
        )
        for code in np.flatnonzero(rows)
    ]
