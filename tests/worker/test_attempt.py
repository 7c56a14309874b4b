import errno
from unittest.mock import DEFAULT, Mock

import numpy as np
import pytest

import adapsne
from adapsne_protocol.errors import InvalidInputError
from adapsne_protocol.results import Progress, SampleResult
from adapsne_worker import attempt as attempt_module
from adapsne_worker.attempt import Attempt
from adapsne_worker.outputs import RESULT, read_result
from adapsne_worker.store import StoreUnavailableError
from tests.stack import npy, spec_of

FEATURES = np.random.default_rng(0).normal(size=(60, 4))


def claim_of(books, **options):
    new, seen = (
        spec_of(books, "camera", [books.keep("camera", npy(rows))], count=5, **options)
        for rows in (FEATURES[:40], FEATURES[40:])
    )
    books.submit(new.model_copy(update={"seen": seen.holdings[0]}))
    return books.claim()


def run(books, claim):
    reports = []
    return Attempt(claim, books.ledger, books.store, 1, reports.append).run(), reports


def test_the_sampler_gets_the_seen_rows_and_threads_and_its_picks_are_stored_with_a_price(books, monkeypatch):
    monkeypatch.setattr(adapsne, "sample_rows", sampler := Mock(wraps=adapsne.sample_rows))
    ending, _ = run(books, claim := claim_of(books))
    assert np.array_equal(sampler.call_args.kwargs["seen_rows"].features, FEATURES[40:])
    assert (sampler.call_args.kwargs["threads"], ending.complete) == (1, True)
    stored = SampleResult.model_validate_json(read_result(books.store, claim.outputs["camera"]))
    assert stored.exemplar_ids == adapsne.sample(FEATURES[:40], seen_features=FEATURES[40:], count=5).exemplar_ids
    assert stored.accelerator.energy_j > 0


def test_a_result_that_a_time_limit_cut_short_is_not_complete(books):
    assert not run(books, claim_of(books, time_limit_s=1e-9, alpha=1))[0].complete


@pytest.mark.parametrize(
    ("error", "status", "cause"),
    [
        (InvalidInputError("these rows will not do"), 422, "these rows will not do"),
        (MemoryError(), 500, "ran out of memory"),
        (OSError(errno.EIO, "Input/output error", "/secret"), 500, "Input/output error"),
        (KeyError("/secret"), 500, "KeyError"),
    ],
)
def test_an_exception_fails_the_job_with_its_cause(books, monkeypatch, error, status, cause):
    monkeypatch.setattr(adapsne, "sample_rows", Mock(side_effect=error))
    problem, _ = run(books, claim_of(books))
    assert problem.status == status
    assert cause in problem.detail
    assert "secret" not in problem.detail


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), StoreUnavailableError("away")])
def test_a_job_waits_for_storage_and_keeps_its_work(books, monkeypatch, error):
    claim, faults = claim_of(books), [error, error]

    def falter(*_):
        if faults:
            raise faults.pop()
        return DEFAULT

    monkeypatch.setattr(attempt_module, "STORE_RETRY_S", 0)
    monkeypatch.setattr(books.store, "write", Mock(wraps=books.store.write, side_effect=falter))
    ending, reports = run(books, claim)
    assert [report.stage for report in reports[-2:]] == ["waiting for storage"] * 2
    assert ending.complete
    assert books.store.has(claim.outputs["camera"] + RESULT)


@pytest.mark.parametrize(("interval_s", "shown"), [(0, [Progress(stage="maps", fraction=0.25)]), (3600, [])])
def test_progress_is_reported_but_not_too_often(books, monkeypatch, interval_s, shown):
    def report_and_stop(*_, progress, **__):
        progress(Progress(stage="maps", fraction=0.25))
        raise InvalidInputError("stopped")

    monkeypatch.setattr(attempt_module, "PROGRESS_INTERVAL_S", interval_s)
    monkeypatch.setattr(adapsne, "sample_rows", report_and_stop)
    assert run(books, claim_of(books))[1] == shown
