from types import SimpleNamespace

import pytest

from adapsne_protocol.options import SampleOptions
from adapsne_protocol.results import Burst, ClassReport, Coverage, Evaluation, ProbeScore, SampleResult, SuspectLabel
from adapsne_protocol.savings import Ledger, Savings
from adapsne_service.cli.summary import describe_cost, summarise


def report(label, exemplars):
    return ClassReport(
        label=label, rows=9, distinct_rows=9, suspect_rows=0, exemplars=exemplars, coverage=None, maps=[]
    )


def score(accuracy):
    return ProbeScore(rows=9, accuracy=accuracy, worst_class_recall=0)


PLAIN = SampleResult(
    exemplar_ids=[4],
    indices=[4],
    represents=[3000],
    method="adapsne",
    rows=3000,
    classes=[report(None, 1)],
    near_copies=[],
    suspect_labels=[],
    coverage=Coverage(exemplars=0.5, random=0.625),
    warnings=[],
    accelerator=None,
)


def test_a_plain_result():
    assert summarise(PLAIN, SampleOptions(), "IDs to ids.txt").splitlines() == [
        "Kept 1 of 3,000 rows (0.0333%) with adapsne.",
        "  First IDs       4 (row positions, from 0)",
        "  Classes         no labels",
        "  Near copies     none",
        "  Coverage        0.500, against 0.625 for random (lower is better)",
        "Wrote the IDs to ids.txt.",
    ]


@pytest.mark.parametrize(
    ("options", "cleared"),
    [
        (SampleOptions(), ["Near copies", "Suspect labels"]),
        (SampleOptions(collapse_copies=False), ["Suspect labels"]),
        (SampleOptions(check_labels=False), ["Near copies"]),
        (SampleOptions(method="paper"), []),
    ],
)
def test_only_what_was_looked_for_is_called_absent(options, cleared):
    result = PLAIN.model_copy(update={"method": options.method, "classes": [report("cat", 1)]})
    lines = summarise(result, options, None).splitlines()
    assert [line.removesuffix("none").strip() for line in lines if line.endswith("none")] == cleared


def test_every_finding_is_shown_and_text_stays_text():
    findings = {
        "exemplar_ids": ["\x1b[2J", *"bcdef"],
        "classes": [report("cat", 1), report("dog", 3), report(None, 2)],
        "near_copies": [Burst(id="b", copy_ids=["x", "y"])],
        "suspect_labels": [SuspectLabel(id="z", label="cat", likely_label="dog", confidence=0.9)],
        "evaluation": Evaluation(
            held_out_rows=9,
            exemplars=score(0.8),
            random=score(0.79),
            all_rows=score(0.9),
            gain=0.01,
            gain_interval=(-0.1, 0.1),
            verdict="no_clear_gain",
            summary="There is no clear gain.",
        ),
        "warnings": ["class \x1b]0;x\x07 got none"],
        "accelerator": SimpleNamespace(energy_j=0.0123, latency_s=2),
    }
    assert summarise(PLAIN.model_copy(update=findings), SampleOptions(), None).splitlines()[1:] == [
        r"  First IDs       '\x1b[2J', 'b', 'c', 'd', 'e', ...",
        "  Classes         2, with 1 to 3 exemplars each; 2 unlabelled exemplars",
        "  Near copies     2 rows repeating 1 other, counted once",
        "  Suspect labels  1, picked last: 'z'",
        "  Coverage        0.500, against 0.625 for random (lower is better)",
        "  Evaluation      80.0% accuracy, against 79.0% for random and 90.0% for all rows",
        "                  There is no clear gain.",
        "  Accelerator     12.3 mJ and 2 s, simulated",
        r"Warning: class \x1b]0;x\x07 got none",
        "For all the IDs, pass --output ids.txt or --json.",
    ]


def test_savings_stand_apart_from_the_accuracies_with_their_schedule():
    spent = {"training_on_subset": 0, "encoding": 0, "upload": 0, "sampling": 0}
    savings = Savings(
        schedule="equal_epochs",
        epochs=50,
        energy_j=Ledger(training_on_all=2e6, saved=1.5e6, break_even_epoch=2, **spent),
        time_s=Ledger(training_on_all=9000, saved=-150, break_even_epoch=None, **spent),
        rows_spared=2999,
        notes=["Fewer steps. Other accuracy.", "A source."],
    )
    result = PLAIN.model_copy(update={"savings": savings, "warnings": ["pass scale_columns=True"]})
    assert summarise(result, SampleOptions(), None).splitlines()[5:-1] == [
        "Training for 50 epochs, after encoding, upload and sampling:",
        "  Energy          saves 1.5 MJ of 2 MJ; breaks even in epoch 2",
        "  Time            adds 2.5 min to 2.5 h; never breaks even",
        "  Storage         2,999 rows fewer to keep and label",
        "  Note            Fewer steps.",
        "                  Other accuracy.",
        "Warning: pass --scale-columns",
    ]


@pytest.mark.parametrize(
    ("energy_j", "text"), [(0, "0 J"), (4321, "4.32 kJ"), (0.9996, "1 J"), (0.001, "1 mJ"), (2.5e-8, "25 nJ")]
)
def test_quantities_have_three_digits(energy_j, text):
    assert describe_cost(SimpleNamespace(energy_j=energy_j, latency_s=1)) == f"{text} and 1 s"
