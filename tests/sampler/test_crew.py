"""A job gives the same result, whoever helps and however they fail."""

import io
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import numpy as np
import pytest

import adapsne
from adapsne import SampleOptions, crew, pipeline
from adapsne_protocol.rows import check_rows
from adapsne_protocol.work import AddedWork, Work
from tests.sampler.examples import blobs, flipped, with_bursts


class Board:
    """A crew whose members are threads."""

    def __init__(self):
        self.lock, self.claimed, self.published, self.makers = threading.Lock(), Counter(), {}, Counter()

    def claim(self, step, pieces, most):
        with self.lock:
            self.claimed[step] += most
            return range(self.claimed[step] - most, min(self.claimed[step], pieces))

    def publish(self, step, piece, data):
        with self.lock:
            assert self.published.setdefault((step, piece), data) == data
            self.makers[threading.get_ident()] += 1

    def fetch(self, step, pieces):
        return {piece: self.published[step, piece] for piece in pieces if (step, piece) in self.published}


class Deserted(Board):
    """Another member claims every other turn, and publishes nothing."""

    def claim(self, step, pieces, most):
        super().claim(step, pieces, most)
        return super().claim(step, pieces, most)


@pytest.fixture(scope="module", autouse=True)
def small_sections():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline, "FEWEST_ROWS_TO_SPREAD", 1000)
        patch.setattr(pipeline, "PICKS_PER_SECTION", 50)
        patch.setattr(pipeline, "FLOATS_PER_WAVE", 1 << 17)
        yield


@pytest.fixture(scope="module", params=["labelled", "unlabelled"])
def job(request):
    features, labels = blobs([2500, 1700, 300, 3], gap=1.5)
    features, sources = with_bursts(features, 50, 4, 0.01)
    labels = flipped(labels, 0.1)[0][sources] if request.param == "labelled" else None
    rows, options = check_rows(features, labels, None), SampleOptions(include=[5], seen=[6, 7])
    return rows, options, whole(adapsne.sample_rows(rows, options, threads=1))


def whole(sample):
    maps = [(each.label, each.indices.tolist(), each.places.tolist(), each.cells.tolist()) for each in sample.maps]
    return sample.model_dump(), maps, sample.work


def test_a_crew_shares_the_work_and_changes_nothing(job):
    (rows, options, alone), board = job, Board()
    with ThreadPoolExecutor(2) as pool:
        helpers = [pool.submit(adapsne.assist, rows, options, board, threads=threads) for threads in (1, 3)]
        assert whole(adapsne.sample_rows(rows, options, threads=2, crew=board)) == alone
    assert [helper.result() for helper in helpers] == [None, None]
    assert len(board.makers) == 3


def test_a_late_member_fetches_every_piece(job):
    (rows, options, alone), board = job, Board()
    adapsne.assist(rows, options, board)
    board.makers.clear()
    assert whole(adapsne.sample_rows(rows, options, crew=board)) == alone
    assert not board.makers


def test_pieces_that_never_come_are_made_again(job, monkeypatch):
    monkeypatch.setattr(crew, "LEAST_PATIENCE_S", 0)
    (rows, options, alone), reports = job, []
    assert whole(adapsne.sample_rows(rows, options, threads=1, crew=Deserted(), progress=reports.append)) == alone
    fractions = [report.fraction for report in reports]
    assert fractions == sorted(fractions)


@pytest.mark.parametrize("options", [{"method": "tsne"}, {"evaluate": True}, {"count": 1, "include": [0]}])
def test_other_kinds_of_job_can_be_shared(options):
    rows, options, board = check_rows(*blobs([30, 20, 3]), None), SampleOptions(**options), Board()
    adapsne.assist(rows, options, board)
    assert board.published
    assert whole(adapsne.sample_rows(rows, options, crew=board)) == whole(adapsne.sample_rows(rows, options))


def test_a_job_with_a_time_limit_is_not_shared():
    options, board = SampleOptions(time_limit_s=60), Board()
    adapsne.sample_rows(check_rows(*blobs([30, 20]), None), options, crew=board)
    assert not board.claimed
    assert not adapsne.is_worth_spreading(10**6, options)


@pytest.mark.parametrize(
    ("rows", "method", "worth"),
    [(60_000, "adapsne", False), (100_000, "adapsne", True), (5000, "paper", True), (10**6, "random", False)],
)
def test_only_long_jobs_are_worth_spreading(rows, method, worth):
    assert adapsne.is_worth_spreading(rows, SampleOptions(method=method)) == worth


def test_a_piece_is_the_same_in_whatever_order_its_steps_were_counted():
    steps = [AddedWork("matching", 5), AddedWork("matching", 500), AddedWork("ranking", 5)]
    pieces = [crew.Piece([np.arange(3)], Work(0, 0, 0, added=list(order))) for order in permutations(steps)]
    assert len({crew.Piece.joining([piece]).encode() for piece in pieces}) == 1


def test_a_piece_cannot_carry_objects():
    file = io.BytesIO()
    np.savez(file, np.array([{}], object))
    with pytest.raises(ValueError, match="allow_pickle"):
        crew.Piece.decode(file.getvalue())
