"""A result in a few lines for a terminal."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from adapsne_protocol.accelerator import Accelerator
from adapsne_protocol.errors import printable
from adapsne_protocol.options import SampleOptions
from adapsne_protocol.results import ClassReport, Evaluation, SampleResult
from adapsne_protocol.savings import Ledger, Savings
from adapsne_service.cli.flags import as_flags
from adapsne_service.cli.quantities import duration, quantity

EXAMPLES_SHOWN = 5


def summarise(result: SampleResult, options: SampleOptions, written: str | None) -> str:
    """`written` says what went where, as in "IDs to ids.txt"."""
    kept = len(result.exemplar_ids)
    lines = [f"Kept {kept:,} of {_count(result.rows, 'row')} ({100 * kept / result.rows:.3g}%) with {result.method}."]
    lines += _aligned(_findings(result, options))
    lines += describe_savings(result.savings) if result.savings else []
    lines += [f"Warning: {as_flags(warning)}" for warning in result.warnings]
    lines.append(f"Wrote the {written}." if written else "For all the IDs, pass --output ids.txt or --json.")
    return "\n".join(map(printable, lines))


def describe_cost(accelerator: Accelerator) -> str:
    return f"{quantity(accelerator.energy_j, 'J')} and {duration(accelerator.latency_s)}"


def describe_savings(savings: Savings) -> list[str]:
    findings = [
        ("Energy", _balance(savings.energy_j, lambda energy_j: quantity(energy_j, "J"))),
        ("Time", _balance(savings.time_s, duration)),
        ("Storage", f"{_count(savings.rows_spared, 'row')} fewer to keep and label"),
        *(("Note" * (not line), text) for line, text in enumerate(re.split(r"(?<=\.) ", savings.notes[0]))),
    ]
    return [
        f"Training for {_count(savings.epochs, 'epoch')}, after encoding, upload and sampling:",
        *_aligned(findings),
    ]


def _balance(ledger: Ledger, spell: Callable[[float], str]) -> str:
    full = spell(ledger.training_on_all)
    outcome = f"saves {spell(ledger.saved)} of" if ledger.saved > 0 else f"adds {spell(-ledger.saved)} to"
    repaid = f"breaks even in epoch {ledger.break_even_epoch:,}" if ledger.break_even_epoch else "never breaks even"
    return f"{outcome} {full}; {repaid}"


def _aligned(findings: Iterable[tuple[str, str]]) -> list[str]:
    return [f"  {topic:<16}{text}" for topic, text in findings]


def _findings(result: SampleResult, options: SampleOptions) -> Iterator[tuple[str, str]]:
    are_positions = result.exemplar_ids == result.indices.tolist()
    yield "First IDs", _examples(result.exemplar_ids) + " (row positions, from 0)" * are_positions
    yield "Classes", _classes(result.classes)
    if result.scaled_columns:
        reason = "" if options.scale_columns else ", as their units look unlike (or pass --no-scale-columns)"
        yield "Columns", f"scaled to one spread{reason}"
    yield from _cleaning(result, options)
    if coverage := result.coverage:
        yield "Coverage", f"{coverage.exemplars:.3f}, against {coverage.random:.3f} for random (lower is better)"
    if result.evaluation:
        yield "Evaluation", _accuracies(result.evaluation)
        yield "", result.evaluation.summary
    if result.accelerator:
        yield "Accelerator", f"{describe_cost(result.accelerator)}, simulated"


def _cleaning(result: SampleResult, options: SampleOptions) -> Iterator[tuple[str, str]]:
    """Says "none" only of what was looked for."""
    cleans = result.method == "adapsne"
    if result.near_copies:
        copies = _count(sum(len(burst.copy_ids) for burst in result.near_copies), "row")
        yield "Near copies", f"{copies} repeating {_count(len(result.near_copies), 'other')}, counted once"
    elif cleans and options.collapse_copies:
        yield "Near copies", "none"
    if suspects := [suspect.id for suspect in result.suspect_labels]:
        yield "Suspect labels", f"{len(suspects):,}, picked last: {_examples(suspects)}"
    elif cleans and options.check_labels and any(report.label is not None for report in result.classes):
        yield "Suspect labels", "none"


def _classes(reports: Sequence[ClassReport]) -> str:
    budgets = [report.exemplars for report in reports if report.label is not None]
    if not budgets:
        return "no labels"
    each = f"{min(budgets):,} to " * (min(budgets) < max(budgets)) + _count(max(budgets), "exemplar")
    unlabelled = [f"; {_count(report.exemplars, 'unlabelled exemplar')}" for report in reports if report.label is None]
    return f"{len(budgets):,}, with {each} each{''.join(unlabelled)}"


def _accuracies(evaluation: Evaluation) -> str:
    return (
        f"{evaluation.exemplars.accuracy:.1%} accuracy, against {evaluation.random.accuracy:.1%} for random "
        f"and {evaluation.all_rows.accuracy:.1%} for all rows"
    )


def _examples(ids: Sequence[int | str]) -> str:
    return ", ".join(repr(row_id)[:40] for row_id in ids[:EXAMPLES_SHOWN]) + ", ..." * (len(ids) > EXAMPLES_SHOWN)


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
