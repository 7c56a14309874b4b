import numpy as np
import pytest
from PIL import Image

from benchmarks.commands import comparison
from benchmarks.learners import BATCH_ROWS, fit
from benchmarks.quality import main
from benchmarks.results import Trial, append_score, read_scores
from benchmarks.selection import RANDOM, Selector
from tests.benchmarks.helpers import invoke, table_rows


def run(command, results, methods, *options):
    arguments = ["--results", results, "--methods", methods, "--budgets=3", "--seeds=0", "--processes=1", *options]
    return invoke(command, "run", "digits", *arguments)


def test_a_run_scores_sensibly_and_resumes(tmp_path):
    run(main, results := tmp_path / "results.jsonl", "random")
    first = results.read_text()
    run(main, results, "random,herding,all-rows")
    assert results.read_text().startswith(first)
    assert len(results.read_text().splitlines()) == 6
    scores = {trial.method: score for trial, score in read_scores(results).items() if trial.learner == "MLP"}
    assert 60 < scores["random"] < scores["herding"] < scores["all-rows"]
    run(main, results, "random", "--redo")
    assert results.read_text().endswith(first)


def test_a_selector_that_repeats_rows_is_caught(tmp_path):
    repeats = Selector(lambda _, budgets, __: [np.zeros(budget, int) for budget in budgets])
    with pytest.raises(RuntimeError, match="40 picks of 1 rows"):
        run(comparison("", {"repeats": repeats, "random": RANDOM}), tmp_path / "results.jsonl", "repeats")


def test_small_and_large_subsets_get_equal_steps():
    models = [fit(np.eye(rows, 3), np.arange(rows) % 2, 2, 0, steps=10) for rows in (4, 5000)]
    assert [model.t_ for model in models] == [10 * BATCH_ROWS] * 2


def test_the_report_averages_learners_and_then_seeds(tmp_path):
    results, plot = tmp_path / "results.jsonl", tmp_path / "plot.png"
    cells = {("random", 1): (50, 52), ("random", 10): (70, 70), ("adapsne", 1): (56, 58), ("adapsne", 10): (72, 72)}
    for (method, budget), by_seed in (cells | {("herding", 1): (60,)}).items():
        for seed, score in enumerate(by_seed):
            for learner, offset in (("a", -5), ("b", 5)):
                append_score(results, Trial("set", method, budget, seed, learner), score + offset)
    append_score(results, Trial("set", "herding", 1, 1, "a"), 0)
    assert table_rows(invoke(main, "report", results, "--plot", plot).stdout) == [
        ["Data", "adapsne", "herding"],
        ["set", "**+4.0**", "-"],
        ["Method", "1%", "10%"],
        ["adapsne", "57.0 ± 1.4", "**72.0 ± 0.0**"],
        ["herding", "**60.0**", "-"],
        ["random", "51.0 ± 1.4", "70.0 ± 0.0"],
    ]
    assert "#d1341f" in {"#" + bytes(colour).hex() for _, colour in Image.open(plot).convert("RGB").getcolors(1 << 24)}


def test_bad_data_is_named(tmp_path):
    assert "rows.csv is not" in invoke(main, "run", "rows.csv", "--results", tmp_path / "r", status=1).stderr
    assert "'0' is not a variant" in invoke(main, "run", "digits+0", "--results", tmp_path / "r", status=1).stderr


def test_a_report_refuses_other_files_and_a_plot_of_nothing(tmp_path):
    (results := tmp_path / "results.jsonl").write_text("# Notes")
    assert "not a score" in invoke(main, "report", results, status=1).stderr
    for arguments in (["--plot", "plot.txt"], ["--plot", "plot.png", "--methods", "random"]):
        assert "--plot needs" in invoke(main, "report", results, *arguments, status=2).stderr
