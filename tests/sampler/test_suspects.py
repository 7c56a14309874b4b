import itertools

import numpy as np
import pytest

from adapsne import sample
from adapsne.floor import floor_shares
from tests.sampler.examples import blobs, flipped, suspects_in, with_glitches


@pytest.mark.parametrize(("width", "least_recall"), [(2, 0.7), (8, 0.8), (32, 0.85), (128, 0.85)])
@pytest.mark.parametrize("classes", [2, 8])
@pytest.mark.parametrize("share", [0.02, 0.2])
def test_flipped_labels_are_found(width, least_recall, classes, share):
    for seed in range(2):
        features, truth = blobs([600 // classes] * classes, width, seed, gap=4)
        labels, wrong = flipped(truth, share, seed)
        rows = with_glitches(features, seed)[0] if seed else features
        result = sample(rows, labels, seed=seed)
        right = [suspect.likely_label == truth[suspect.id] != suspect.label for suspect in result.suspect_labels]
        assert sum(right) >= least_recall * len(wrong)
        assert np.mean(right) >= 0.95
        assert not set(suspects_in(result)) & set(result.exemplar_ids)


@pytest.mark.parametrize("width", [2, 8, 128])
@pytest.mark.parametrize("classes", [2, 6])
@pytest.mark.parametrize("deviations_apart", [0, 4, 8, 40])
def test_clean_labels_are_trusted_whether_or_not_classes_overlap(width, classes, deviations_apart):
    for seed, rows in enumerate([60, 600]):
        features, labels = blobs([rows // classes] * classes, width, seed, gap=deviations_apart / np.sqrt(2 * width))
        assert len(suspects_in(sample(features, labels, count=classes, seed=seed))) <= 1 + rows // 100


@pytest.mark.parametrize(("classes", "deviations_apart"), [(2, 0.5), (2, 1.5), (3, 0.5), (10, 1), (10, 2)])
def test_many_rows_make_no_habit_or_floor_of_plain_overlap(classes, deviations_apart):
    features, labels = blobs([8000 // classes] * classes, 12, gap=deviations_apart / np.sqrt(24))
    assert len(suspects_in(sample(features, labels, count=classes))) <= 20


@pytest.mark.parametrize("share", [0.01, 0.03])
def test_a_few_wrong_labels_are_found_among_classes_of_very_unlike_sizes(share):
    features, truth = blobs([6000, 1200, 500, 20, 10, 10], 8, gap=3)
    labels, wrong = flipped(truth, share)
    found = suspects_in(sample(features, labels, count=8))
    assert np.isin(wrong, found).mean() >= 0.6
    assert np.isin(found, wrong).mean() >= 0.9


@pytest.mark.parametrize("wrong", [0, 300, 1000])
def test_the_floor_claims_no_more_than_the_wrong_labels_that_made_it(wrong):
    rng = np.random.default_rng(wrong)
    depths = np.r_[rng.random(wrong), rng.power(8, 2000), np.full(14_000, 1.1)]
    shares = floor_shares(depths, depths, np.full(10, 0.1))
    assert (shares[:wrong] > 0.5).sum() >= 0.3 * wrong
    assert (shares[wrong:] > 0.5).sum() <= 0.1 * wrong


@pytest.mark.parametrize("width", [2, 8, 128])
@pytest.mark.parametrize(("size", "radius"), [(5, 0.01), (5, 1), (30, 0.01), (300, 1)])
def test_a_second_mode_is_trusted_and_picked(width, size, radius):
    for seed, (share, glitches) in enumerate(itertools.product([0, 0.1], [False, True])):
        features, groups = blobs([size, 300, 300, 300], width, seed, radii=[radius, 1, 1, 1])
        labels, _ = flipped(np.maximum(groups - 1, 0), share, seed, groups > 0)
        rows = with_glitches(features, seed, groups > 0)[0] if glitches else features
        result = sample(rows, labels, keep=0.03, seed=seed)
        assert set(groups[result.indices]) == {0, 1, 2, 3}
        assert 0 not in groups[suspects_in(result)]


@pytest.mark.parametrize("width", [2, 32])
@pytest.mark.parametrize("size", [1, 3, 6])
@pytest.mark.parametrize("gap", [6, 6000])
def test_a_rare_class_is_trusted_among_messy_ones(width, size, gap):
    for seed in range(2):
        features, groups = blobs([200, 200, 200, size], width, seed)
        rare = groups == 3
        features[rare] += (gap / 6 - 1) * features[rare].mean(axis=0)
        labels = groups.copy()
        labels[~rare] = flipped(groups[~rare], 0.1, seed)[0]
        result = sample(with_glitches(features, seed, ~rare)[0], labels, keep=0.03, seed=seed)
        assert rare[result.indices].any()
        assert not rare[suspects_in(result)].any()


def test_a_habit_of_calling_one_class_by_another_name_is_found():
    features, truth = blobs([200] * 4, gap=2)
    wrong = np.flatnonzero(truth == 0)[:40]
    labels = truth.copy()
    labels[wrong] = 1
    found = set(suspects_in(sample(features, labels)))
    assert found <= set(wrong)
    assert len(found) >= 20


@pytest.fixture(scope="module")
def messy():
    features, truth = blobs([150] * 4)
    return features, *flipped(truth, 0.1)


def test_suspects_come_last_and_are_listed_most_suspect_first(messy):
    result = sample(*messy[:2], keep=1)
    confidences = [suspect.confidence for suspect in result.suspect_labels]
    assert confidences == sorted(confidences, reverse=True)
    assert 0.5 <= confidences[-1] <= confidences[0] <= 1
    assert set(result.exemplar_ids[-len(confidences) :]) == set(suspects_in(result))
    assert sum(report.suspect_rows for report in result.classes) == len(confidences)


def test_an_included_suspect_is_kept_and_still_listed(messy):
    row = suspects_in(sample(*messy[:2]))[0]
    result = sample(*messy[:2], include=[row])
    assert result.exemplar_ids[0] == row
    assert row in suspects_in(result)


def test_checking_can_be_switched_off(messy):
    features, labels, wrong = messy
    result = sample(features, labels, keep=0.3, check_labels=False)
    assert not result.suspect_labels
    assert set(wrong) & set(result.exemplar_ids)


def test_many_suspects_raise_a_warning():
    features, truth = blobs([100] * 8)
    assert "labels look wrong" in sample(features, flipped(truth, 0.35)[0]).warnings[0]
