import numpy as np
import pytest

from adapsne import sample
from tests.sampler.examples import blobs, discrepancy, mean_gap


@pytest.mark.parametrize("width", [2, 16, 160])
@pytest.mark.parametrize(("labelled", "fault"), [(False, mean_gap), (True, discrepancy)])
def test_picks_beat_several_random_draws(width, labelled, fault):
    """Without labels thin regions count for more, so the picks cover the rows rather than match them."""
    features, groups = blobs([200] * 3, width, gap=1)
    labels = groups if labelled else None
    draws = [sample(features, labels, method="random", seed=seed).indices for seed in range(4)]
    assert fault(features, sample(features, labels).indices) < np.mean([fault(features, rows) for rows in draws])


@pytest.mark.parametrize("width", [2, 16, 160])
@pytest.mark.parametrize("modes", [2, 4, 10])
def test_equal_modes_share_the_picks(width, modes):
    features, groups = blobs([60] * modes, width, gap=20)
    assert np.bincount(groups[sample(features, count=5 * modes).indices], minlength=modes).min() >= 2


def test_the_metric_decides_what_is_alike():
    features = blobs([100] * 2)[0]
    lengths = 2.0 ** np.random.default_rng(0).integers(-8, 8, (200, 1))
    assert sample(features * lengths, metric="cosine") == sample(features, metric="cosine")
    assert sample(features * lengths).exemplar_ids != sample(features).exemplar_ids


@pytest.mark.parametrize("seed", range(4))
def test_a_class_far_out_gets_a_row_from_its_middle_not_its_longest(seed):
    features, labels = blobs([900, 900, 21], 8, seed, gap=1)
    features[labels == 2, 0] = np.linspace(100, 500, 21)
    [pick] = (row for row in sample(features, labels, count=40, scale_columns=False).indices if labels[row] == 2)
    assert 200 <= features[pick, 0] <= 400


def test_a_scarce_class_gets_a_typical_row_whatever_the_other_classes_lack():
    def share_more_central(seed):
        features, labels = blobs([1000, 1000, 30], 16, seed, gap=1)
        [pick] = (row for row in sample(features, labels, count=50).indices if labels[row] == 2)
        offsets = np.linalg.norm(features - features[labels == 2].mean(axis=0), axis=1)
        return (offsets[labels == 2] < offsets[pick]).mean()

    assert np.mean([share_more_central(seed) for seed in range(10)]) < 0.25
