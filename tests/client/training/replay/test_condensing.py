"""What the buffer keeps."""

from collections import Counter

import numpy as np
import pytest

from adapsne_client.training import ReplayBuffer
from adapsne_client.training.replay import condensing
from adapsne_client.training.replay.store import transaction
from tests.client.training.replay.streams import Stream, feed


def share_beyond(buffer, place):
    return (buffer.contents().features[:, 0] > place).mean()


def test_a_flood_of_one_class_leaves_the_others_their_share(path):
    buffer, stream = ReplayBuffer(path, 40), Stream()
    feed(buffer, *stream.batch({0: 30, 1: 30, 2: 4}))
    changes = feed(buffer, *stream.batch({3: 3000}))
    contents = buffer.contents()
    assert Counter(contents.labels) == {0: 12, 1: 12, 2: 4, 3: 12}
    assert len(changes.add) == len(changes.drop) == 12
    assert set(contents.labels[:4]) == {0, 1, 2, 3}
    assert np.bincount(contents.labels, contents.represents) == pytest.approx([30, 30, 4, 3000])


@pytest.mark.parametrize(("rounds", "rows", "least"), [(1, 300, 0.4), (10, 30, 0.4), (60, 5, 0.3)])
def test_a_new_mode_gets_its_share_however_it_is_cut_into_rounds(path, rounds, rows, least):
    buffer, stream = ReplayBuffer(path, 20), Stream()
    feed(buffer, *stream.batch({0: 300}))
    for _ in range(rounds):
        feed(buffer, *stream.batch({0: rows}, place=20))
    assert least <= share_beyond(buffer, 10) <= 0.6


def test_an_old_mode_keeps_its_share_through_many_rounds_without_labels(path):
    buffer, stream = ReplayBuffer(path, 40), Stream()
    feed(buffer, *stream.batch({0: 500}, place=20, labelled=False))
    for _ in range(10):
        feed(buffer, *stream.batch({0: 150}, labelled=False))
    contents = buffer.contents()
    assert share_beyond(buffer, 10) == pytest.approx(0.25, abs=0.06)
    assert np.dot(contents.represents, contents.features[:, 0] > 10) == pytest.approx(500)


def test_a_half_life_favours_the_recent_but_keeps_absent_classes(path):
    buffer, stream = ReplayBuffer(path, 40, half_life_rounds=1), Stream()
    feed(buffer, *stream.batch({0: 200, 1: 200}))
    for _ in range(3):
        feed(buffer, *stream.batch({0: 70}, place=20))
    contents = buffer.contents()
    assert Counter(contents.labels) == {0: 20, 1: 20}
    assert np.bincount(contents.labels, contents.represents) == pytest.approx([25 + 70 * 1.75, 25])
    assert (contents.features[:, 0] > 10).sum() >= 15


def test_a_steady_stream_churns_less_than_a_reservoir_and_keeps_the_mean_better(path):
    buffer, stream = ReplayBuffer(path, 40), Stream()
    batches = [stream.batch({0: 100}) for _ in range(15)]
    added = [len(feed(buffer, *batch).add) for batch in batches]
    assert sum(added[1:]) < 0.5 * sum(40 / count for count in range(2, 16))
    error = buffer.contents().features.mean(axis=0) - np.vstack([batch[0] for batch in batches]).mean(axis=0)
    assert np.linalg.norm(error) < 0.5 * np.sqrt(8 / 40)


def test_the_summaries_keep_the_mean_and_variance_of_the_stream(path):
    buffer, stream = ReplayBuffer(path, 5), Stream()
    batches = [stream.batch({0: 50}, place=place) for place in range(4)]
    for batch in batches:
        feed(buffer, *batch)
    with transaction(path, writes=False) as store:
        held = store.exemplars()
    rows, means = np.vstack([batch[0] for batch in batches]), held.features + held.offsets
    assert np.average(means, 0, held.weights) == pytest.approx(rows.mean(axis=0))
    spreads = held.variances + np.square(means - rows.mean(axis=0)).sum(axis=1)
    assert np.average(spreads, 0, held.weights) == pytest.approx(rows.var(axis=0).sum())


def test_copies_and_wrong_labels_count_for_nothing(path):
    buffer, stream = ReplayBuffer(path, 40), Stream()
    feed(buffer, *stream.batch({0: 100, 1: 100}))
    features, labels, ids = stream.batch({0: 200})
    features[:100], labels[100:103] = buffer.contents().features[buffer.contents().labels.index(0)], 1
    assert set(ids[:103]) <= set(feed(buffer, features, labels, ids).skip)
    assert sum(buffer.contents().represents) == pytest.approx(297)


def test_copies_fill_spare_room_and_are_the_first_to_go(path):
    buffer, stream = ReplayBuffer(path, 10), Stream()
    features, labels, ids = stream.batch({0: 30})
    feed(buffer, features[np.arange(30) % 3], labels, ids)
    assert buffer.contents().represents == [1] * 3 + [0] * 7
    feed(buffer, *stream.batch({1: 7}))
    assert buffer.contents().represents == [1] * 10


def test_a_new_class_of_one_row_gets_a_place_even_inside_another(path):
    buffer, stream = ReplayBuffer(path, 200), Stream()
    feed(buffer, *stream.batch({0: 150, 1: 150}))
    features, _, ids = stream.batch({0: 1})
    assert feed(buffer, features, [5], ids).add == ids.tolist()


@pytest.mark.parametrize(
    "distort",
    [
        lambda rows: rows * 1e-6,
        lambda rows: rows * 1e6,
        lambda rows: rows + 1e4,
        lambda rows: rows * [1, 1e5, *[1] * 6],
        lambda rows: rows * [1e-4, *[1] * 7],
        lambda rows: rows * [1, 1, 1, *[1e4] * 5],
        lambda rows: np.c_[rows * [1e-6, *[1e-3] * 7], np.arange(len(rows)) % 25 == 0],
    ],
    ids=["small", "large", "shifted", "one large unit", "one small unit", "mostly large units", "beside a rare flag"],
)
def test_units_do_not_hide_a_new_mode(path, distort):
    buffer, stream = ReplayBuffer(path, 20), Stream()
    for place in (0, 0, 0, 0, 20, 20, 20, 20):
        features, labels, ids = stream.batch({0: 50}, place=place)
        feed(buffer, distort(features), labels, ids)
    contents = buffer.contents()
    is_late = np.array(contents.exemplar_ids) >= 200
    assert 8 <= is_late.sum() <= 12
    assert np.dot(contents.represents, is_late) == pytest.approx(200, abs=20)


def test_the_cosine_metric_ignores_lengths(tmp_path):
    kept = []
    for spread in (0, 4):
        buffer, stream = ReplayBuffer(tmp_path / str(spread), 10, metric="cosine"), Stream()
        for place in (0, 5):
            features, labels, ids = stream.batch({0: 50}, place=place)
            feed(buffer, features * 2.0 ** (spread * (ids % 3))[:, None], labels, ids)
        kept.append(buffer.contents().exemplar_ids)
    assert kept[0] == kept[1]


def test_glitches_do_not_spoil_the_summaries(path):
    buffer, stream = ReplayBuffer(path, 10), Stream()
    for column in range(8):
        features, labels, ids = stream.batch({0: 60})
        features[0, column] = np.finfo(np.float32).max
        feed(buffer, features.astype(np.float32), labels, ids)
    with transaction(path, writes=False) as store:
        held = store.exemplars()
    assert np.abs(held.features + held.offsets).max() < 12
    assert held.variances.max() < 30


@pytest.mark.parametrize("capacity", [1, 30, 150])
def test_a_class_larger_than_a_block_keeps_its_shape_and_weight(path, monkeypatch, capacity):
    monkeypatch.setattr(condensing, "BLOCK_ROWS", 32)
    buffer, stream = ReplayBuffer(path, 200), Stream()
    feed(buffer, *stream.batch({0: 600}))
    buffer = ReplayBuffer(path, capacity)
    feed(buffer, *stream.batch({0: 300}, place=20))
    assert len(buffer) == capacity
    assert sum(buffer.contents().represents) == pytest.approx(900)
    assert share_beyond(buffer, 10) == pytest.approx(1 / 3, abs=0.05 + 1 / capacity)


def test_blocks_that_are_cut_anew_churn_no_more_than_a_reservoir(path, monkeypatch):
    monkeypatch.setattr(condensing, "BLOCK_ROWS", 128)
    buffer, stream = ReplayBuffer(path, 200), Stream()
    feed(buffer, *stream.batch({0: 2000}))
    added = [len(feed(buffer, *stream.batch({0: 100})).add) for _ in range(5)]
    # Each of the four blocks may round its allowance up.
    assert max(added) <= 200 * 100 / 2100 + 4
