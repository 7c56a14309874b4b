"""`evaluate`: does a model trained on the picks beat one trained on as many random rows?

The method runs again without the held-out rows, so they have no say in the picks that they judge.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from adapsne.arrays import Codes, Doubles, Floats, Ints, Mask, rank_within, some_of
from adapsne.copies import find_leaders
from adapsne.neighbours import squared_norms
from adapsne.outcome import Outcome
from adapsne.projection import Space
from adapsne.reference import random_rows
from adapsne.run import Run
from adapsne.screening import unscreened
from adapsne.table import Table
from adapsne_protocol.errors import InvalidInputError
from adapsne_protocol.options import SampleOptions
from adapsne_protocol.results import Evaluation, ProbeScore
from adapsne_protocol.work import Work

HELD_OUT_SHARE = 0.2
MOST_HELD_OUT = 20_000
MOST_TRAINING_ROWS = 100_000
RANDOM_DRAWS = 5
# Student's t at 97.5%, for the four degrees of freedom of the draws and for the many of the held-out rows.
T_OF_DRAWS, T_OF_ROWS = 2.776, 1.96
PENALTY = 0.1
# In typical lengths. Longer rows are pulled in, or one glitch would decide what the probe learns.
LONGEST_ROW = 10

Method = Callable[[Table, Space, Run], Outcome]


def evaluate(table: Table, space: Space, method: Method, run: Run) -> Evaluation:
    # The trial is not part of the job's work. Its progress stands still, but lets the caller stop the run.
    report = run.report
    run = replace(run, work=Work(0, 0, 0), member=None, on_progress=lambda _: report("reporting"))
    test, kept = held_out_split(table, space, run)
    trial, trial_space = _without_held_out(table, space, kept)
    run = replace(run, options=_trial_options(run.options, trial))
    subsets = [method(trial, trial_space, run).exemplars]
    budgets = unscreened(trial).class_budgets(run)
    subsets += [random_rows(trial, budgets, run.rng("probe", draw)) for draw in range(RANDOM_DRAWS)]
    subsets.append(some_of(np.flatnonzero(~trial.seen), MOST_TRAINING_ROWS, run.rng("all rows")))
    lengths = np.sqrt(squared_norms(space.points))
    scales: Floats = np.reciprocal(np.maximum(lengths / LONGEST_ROW, np.median(lengths[test]) or 1))[:, None]
    test_points = scales[test] * space.points[test]

    def probe(subset: Ints) -> Mask:
        run.report("reporting")
        rows = kept[np.union1d(subset, np.flatnonzero(trial.seen))]
        rows = rows[table.classes[rows] < table.labelled_classes]
        predictions = _predict(scales[rows] * space.points[rows], table.classes[rows], test_points)
        hits: Mask = predictions == table.classes[test]
        return hits

    hits = np.array([probe(subset) for subset in subsets])
    return _judged(hits[0], hits[1:-1], hits[-1], table.classes[test], len(subsets[0]), len(subsets[-1]))


def held_out_split(table: Table, space: Space, run: Run) -> tuple[Ints, Ints]:
    """The rows to test on, and the rows left. A held-out row's near copies are in neither, whatever their labels."""
    leaders = find_leaders(replace(table, classes=np.zeros_like(table.classes)), space, run)
    free = (leaders == np.arange(len(table))) & ~table.fixed & (table.classes < table.labelled_classes)
    rows = run.rng("held out").permutation(np.flatnonzero(free))
    sizes = table.count_by_class(rows)
    quotas = np.minimum(np.ceil(min(HELD_OUT_SHARE, MOST_HELD_OUT / max(1, len(rows))) * sizes), sizes - 1)
    held = np.zeros(len(table), bool)
    held[rows[rank_within(table.classes[rows]) < quotas[table.classes[rows]]]] = True
    if held.sum() < 2:
        raise InvalidInputError("evaluate needs more distinct labelled rows: too few are left to hold any out")
    return np.flatnonzero(held), np.flatnonzero(~held[leaders])


def _without_held_out(table: Table, space: Space, kept: Ints) -> tuple[Table, Space]:
    share = table.budget / (~table.seen).sum()
    budget = max(1, int(table.included.sum()), round(share * (~table.seen[kept]).sum()))
    columns = {name: getattr(table, name)[kept] for name in ("positions", "classes", "included", "seen")}
    trial = replace(table, budget=budget, **columns)
    by_row = space.points[kept], space.fingerprints[kept], space.rough_norms[kept]
    return trial, Space(replace(space.reader, table=trial), space.variances, *by_row)


def _trial_options(options: SampleOptions, trial: Table) -> SampleOptions:
    """The same share of the rows that are left. Explicit class budgets need not fit those, so they give way."""
    rule = "proportional" if isinstance(options.class_budgets, dict) else options.class_budgets
    return options.model_copy(update={"keep": None, "count": trial.budget, "class_budgets": rule})


def _predict(points: Floats, classes: Codes, test_points: Floats) -> Codes:
    from sklearn.linear_model import LogisticRegression  # Slow to import, and needed only here.

    if len(present := np.unique(classes)) < 2:
        return np.full(len(test_points), present[0] if len(present) else -1, np.int32)
    # scikit-learn brings a BLAS of its own, and warns of subsets with few rows a class, which are the point here.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=UserWarning):
        model = LogisticRegression(alpha=PENALTY, max_iter=1000, tol=1e-3).fit(points, classes)
    return model.predict(test_points)  # type: ignore[no-any-return]


def _judged(ours: Mask, random: Mask, whole: Mask, classes: Codes, picks: int, rows: int) -> Evaluation:
    """The interval covers the luck of the held-out rows and of the random draws."""
    differences: Doubles = ours - random.mean(axis=0)
    gain = float(differences.mean())
    reach = np.hypot(
        T_OF_ROWS * differences.std(ddof=1) / np.sqrt(len(ours)),
        T_OF_DRAWS * random.mean(axis=1).std(ddof=1) / np.sqrt(len(random)),
    )
    low, high = gain - float(reach), gain + float(reach)
    verdict: Literal["gain", "no_clear_gain", "loss"] = "gain" if low > 0 else "loss" if high < 0 else "no_clear_gain"
    finding = {
        "gain": "The picks beat a random subset",
        "no_clear_gain": "There is no clear gain over a random subset",
        "loss": "The picks did worse than a random subset",
    }[verdict]
    interval = f"95% interval {100 * low:+.1f} to {100 * high:+.1f}"
    return Evaluation(
        held_out_rows=len(ours),
        exemplars=_score(ours[None], classes, picks),
        random=_score(random, classes, picks),
        all_rows=_score(whole[None], classes, rows),
        gain=gain,
        gain_interval=(low, high),
        verdict=verdict,
        summary=f"{finding}: {100 * gain:+.1f} points of accuracy ({interval}).",
    )


def _score(hits: Mask, classes: Codes, rows: int) -> ProbeScore:
    """`hits` is (models, held-out rows)."""
    _, codes, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    worst = np.mean([(np.bincount(codes, line) / sizes).min() for line in hits])
    return ProbeScore(rows=rows, accuracy=hits.mean(), worst_class_recall=worst)
