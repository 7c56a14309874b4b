"""Progress, threads, seeds, compilation and the count of work."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openTSNE
import pytest
from threadpoolctl import threadpool_info

from adapsne import sample
from adapsne.run import STAGES
from tests.sampler.examples import blobs, flipped, noise, with_bursts

AFTER_WARMING_UP = """
import numpy as np
import adapsne
from adapsne.compiled import _kernels

def forms():
    return {kernel.__name__: len(kernel.signatures) for kernel in _kernels}

adapsne.warm_up()
assert adapsne.is_compiled()
warm, rng = forms(), np.random.default_rng(0)
for kind in ("?", "u1", "i1", "u2", "i8", "f2", ">f4", "f8"):
    for shape in ((1, 3), (5, 1), (60, 1), (60, 200)):
        for metric in ("euclidean", "cosine"):
            adapsne.sample(np.asfortranarray(rng.integers(0, 99, shape).astype(kind)), metric=metric)
adapsne.sample(rng.random((1200, 3)), np.arange(1200) % 2, seen=[0], seen_features=rng.random((9, 3)), evaluate=True)
adapsne.sample(rng.random((9, 1100)))
for method in ("paper", "nms", "tsne", "random"):
    adapsne.sample(rng.random((10, 3)), method=method, max_rounds=1)
assert forms() == warm, forms().items() - warm.items()
"""


class StopError(Exception):
    pass


@pytest.fixture(scope="module")
def messy():
    features, labels = blobs([1300, 600, 100], gap=1.5)
    rows, sources = with_bursts(features, 50, 4, 0.01)
    return rows, flipped(labels, 0.1)[0][sources]


@pytest.mark.parametrize("options", [{}, {"evaluate": True}, {"method": "random"}, {"include": [0], "count": 1}])
def test_progress_rises_to_one_on_the_callers_thread(messy, options):
    calls = []
    sample(*messy, threads=3, progress=lambda step: calls.append((step.fraction, threading.get_ident())), **options)
    fractions, threads = zip(*calls, strict=True)
    assert list(fractions) == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert set(threads) == {threading.get_ident()}


@pytest.mark.parametrize("stage", ["projecting", "screening", "mapping", "matching", "reporting"])
def test_raising_stops_the_run_and_leaves_nothing_behind(messy, stage):
    calls, threads, limits = [], set(threading.enumerate()), threadpool_info()

    def stop(progress):
        calls.append(progress.stage)
        if calls.count(stage) == 2:
            raise StopError

    with pytest.raises(StopError):
        sample(*messy, threads=3, progress=stop, evaluate=True)
    assert calls[-2:] == [stage, stage]
    assert set(threading.enumerate()) <= threads
    assert threadpool_info() == limits


def test_a_stopped_run_does_not_wait_for_the_papers_maps(monkeypatch):
    """The small class's map ends first, and the caller stops the run while the large one's has hardly begun."""
    steps, gradient = [], openTSNE.tsne.kl_divergence_bh
    has_begun, is_stopped = threading.Event(), threading.Event()

    def counted(places, *arguments, **options):
        if len(places) == 60:
            has_begun.set()
            is_stopped.wait()
            steps.append(1)
        return gradient(places, *arguments, **options)

    def stop(progress):
        if progress.stage == "mapping" and progress.fraction > STAGES["mapping"][0]:
            has_begun.wait()
            raise StopError

    def shut_down(pool, **options):
        is_stopped.set()
        shutdown(pool, **options)

    shutdown = ThreadPoolExecutor.shutdown
    monkeypatch.setattr(ThreadPoolExecutor, "shutdown", shut_down)
    monkeypatch.setattr(openTSNE.tsne, "kl_divergence_bh", counted)
    with pytest.raises(StopError):
        sample(*blobs([3, 60]), method="paper", count=30, threads=2, progress=stop)
    assert len(steps) == 50


@pytest.mark.parametrize("labelled", [False, True])
def test_order_and_thread_count_do_not_matter_but_the_seed_does(messy, labelled):
    def selected(order, **options):
        labels = messy[1][order] if labelled else None
        return sample(messy[0][order], labels, order, **options).model_dump(exclude={"indices"})

    rows = np.arange(len(messy[0]))
    expected = selected(rows, threads=1)
    assert selected(np.random.default_rng(0).permutation(rows), threads=5) == expected
    assert selected(rows, seed=2**63 - 1)["exemplar_ids"] != expected["exemplar_ids"]


def test_runs_at_the_same_time_do_not_disturb_each_other(messy):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: sample(*messy), range(3))) == [sample(*messy)] * 3


def test_nothing_compiles_after_warming_up():
    subprocess.run([sys.executable, "-W", "error", "-c", AFTER_WARMING_UP], check=True)


def test_counted_work_agrees_with_the_report():
    result = sample((100 + 50 * noise(300, 20)).astype(np.uint8), np.arange(300) // 200, threads=1)
    [report], work = result.classes[0].maps, max(result.work.maps, key=lambda each: each.rows)
    assert (result.work.rows, result.work.dims, result.work.value_bytes) == (300, 20, 1)
    assert (work.rows, work.rounds, work.entropy_cells) == (200, len(report.rounds), report.grid**2)
    assert work.repulsions == work.iterations * 200**2
    assert 1 <= work.attractions / (work.iterations * 200 * work.neighbours) <= 2
    assert work.sigma_evaluations > work.sigma_generations > 0


def test_counted_work_grows_in_step_with_the_rows():
    def totals(rows):
        work = sample(*blobs([rows // 2] * 2, gap=1), max_rounds=1).work
        searches, repulsions = np.sum([(each.sigma_evaluations, each.repulsions) for each in work.maps], axis=0)
        return np.array([searches, repulsions, sum(step.multiply_adds for step in work.added)])

    growth = totals(12_000) / totals(3000)
    assert ((growth > 2.5) & (growth < 6)).all()
