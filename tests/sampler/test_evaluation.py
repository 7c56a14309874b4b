import numpy as np
import pytest

from adapsne import InvalidInputError, SampleOptions, sample
from adapsne.evaluation import _without_held_out, held_out_split
from adapsne.projection import project
from adapsne.table import lay_out
from adapsne_protocol.rows import check_rows
from tests.sampler.examples import a_run, blobs, flipped, noise, with_bursts, with_glitches


@pytest.fixture(scope="module")
def messy():
    features, labels = blobs([100] * 10, gap=0.6)
    rows, sources = with_bursts(features, 10, 300, 0.01)
    return rows, labels[sources]


def test_a_gain_is_reported_where_copies_waste_a_random_subset(messy):
    evaluation = sample(*messy, count=50, evaluate=True).evaluation
    assert evaluation.verdict == "gain"
    assert 0 < evaluation.gain_interval[0] < evaluation.gain < evaluation.gain_interval[1]
    assert evaluation.gain == pytest.approx(evaluation.exemplars.accuracy - evaluation.random.accuracy)
    assert evaluation.exemplars.rows == evaluation.random.rows < evaluation.all_rows.rows
    assert evaluation.random.worst_class_recall < evaluation.random.accuracy
    assert evaluation.held_out_rows == pytest.approx(200, abs=5)


def test_labels_that_are_noise_show_no_gain_even_with_copies():
    plain = 0
    for seed in range(20):
        rows, sources = with_bursts(noise(400, 64, seed), 400, 2, 0.01)
        evaluation = sample(rows, sources % 4, evaluate=True, seed=seed, collapse_copies=seed % 2 == 0).evaluation
        assert evaluation.all_rows.accuracy < 0.4
        plain += evaluation.verdict == "no_clear_gain" and evaluation.summary.startswith("There is no clear gain")
    # A 95% interval misses about one time in twenty.
    assert plain >= 17


@pytest.mark.parametrize("jitter", [0, 0.02])
@pytest.mark.parametrize("wrong_share", [0, 0.3])
def test_near_copies_never_straddle_the_split(jitter, wrong_share):
    features, labels = blobs([200] * 3, gap=2)
    rows, sources = with_bursts(features, 300, 3, jitter)
    options = SampleOptions(include=[0, 601], seen=[700])
    table = lay_out(check_rows(rows, flipped(labels[sources], wrong_share)[0]), None, options)
    with a_run() as run:
        test, kept = held_out_split(table, project(table, run), run)
    assert len(set(sources[test])) == len(test) > 100
    assert not set(sources[test]) & set(sources[kept])
    assert {0, 601, 700} <= set(kept)


def test_evaluating_changes_nothing_else_and_threads_change_nothing(messy):
    plain = sample(*messy, count=50)
    one, three = (sample(*messy, count=50, evaluate=True, threads=threads) for threads in (1, 3))
    assert one == three
    assert one.exemplar_ids == plain.exemplar_ids
    assert len(one.work.maps) == len(plain.work.maps)


def test_glitches_do_not_blind_the_probe():
    features, labels = blobs([200] * 3, gap=2)
    assert sample(with_glitches(features)[0], labels, evaluate=True).evaluation.all_rows.accuracy > 0.95


@pytest.mark.parametrize(
    "options",
    [
        {"count": 1},
        {"count": 40},
        {"keep": 1},
        {"method": "random", "class_budgets": "balanced"},
        {"class_budgets": {0: 0}, "count": 50},
        {"include": range(20), "count": 20, "seen": range(20, 60), "exclude": [99]},
        {"seen_features": noise(20, 64)},
    ],
)
def test_the_probe_copes_with_tiny_classes_and_steering(options):
    features, labels = blobs([5] * 40, 64)
    evaluation = sample(features, np.where(np.arange(200) % 10, labels, np.nan), evaluate=True, **options).evaluation
    assert evaluation.all_rows.accuracy > 0.9
    assert np.isfinite(evaluation.gain_interval).all()


@pytest.mark.parametrize(("features", "labels"), [(noise(50, 4), None), (np.ones((50, 4)), np.arange(50) % 2)])
def test_rows_that_cannot_be_evaluated_are_refused(features, labels):
    with pytest.raises(InvalidInputError, match="evaluate needs"):
        sample(features, labels, evaluate=True)


def test_the_trial_sees_each_row_as_the_job_does():
    table, kept = lay_out(check_rows(*blobs([50, 50])), None, SampleOptions()), np.arange(1, 100, 3)
    with a_run() as run:
        space = project(table, run)
    _, trial = _without_held_out(table, space, kept)
    for name in ("points", "fingerprints", "rough_norms"):
        assert np.array_equal(getattr(trial, name), getattr(space, name)[kept])
