"""The shared arithmetic, each piece against a plain reference."""

import numba
import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import kstest

from adapsne import SampleOptions
from adapsne.arrays import grouped, rank_within
from adapsne.blocks import cut_into_blocks
from adapsne.compiled import decay, uniform
from adapsne.directions import find_directions
from adapsne.discriminant import fit_discriminant, sum_by_group
from adapsne.neighbours import between, nearest, pairwise
from adapsne.projection import project
from adapsne.table import lay_out
from adapsne_protocol.rows import check_rows
from tests.sampler.examples import a_run, blobs, noise


def projected(features, **options):
    with a_run(**options) as run:
        return project(lay_out(check_rows(features), None, SampleOptions()), run)


def applied(piece, values):
    compiled = numba.njit(lambda value: piece(value))
    return np.array([compiled(value) for value in values])


def test_decay_is_the_exponential():
    values = np.linspace(-30, 40, 2000, dtype=np.float32)
    assert applied(decay, values) == pytest.approx(np.exp(-np.float64(values)), rel=1e-5, abs=0)


def test_uniform_draws_are_even_and_unrelated():
    draws = applied(uniform, range(5000))
    assert 0 <= draws.min() < draws.max() < 1
    assert kstest(draws, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(draws[1:], draws[:-1])[0, 1]) < 0.05


@pytest.mark.parametrize("offset", [0, 1000])
def test_distances_keep_their_digits_far_from_the_origin(offset):
    points = (noise(70, 9) + offset).astype(np.float32)
    expected = cdist(points, points, "sqeuclidean")
    assert pairwise(points) == pytest.approx(expected, abs=1e-5)
    assert between(points[:30], points[30:]) == pytest.approx(expected[:30, 30:], abs=1e-5)


@pytest.mark.parametrize("skip_self", [False, True])
@pytest.mark.parametrize("count", [1, 7, 49])
def test_nearest_is_a_partial_sort_whatever_the_ties_and_range(skip_self, count):
    rng = np.random.default_rng(count)
    for values in (rng.random((50, 50)), rng.integers(0, 3, (50, 50)), 10 ** rng.uniform(-44, 38, (50, 50))):
        distances = (values * (1 - np.eye(50))).astype(np.float32)
        columns, found = nearest(distances, count, skip_self=skip_self)
        assert np.array_equal(np.sort(found), np.sort(distances)[:, skip_self : count + skip_self])
        assert np.array_equal(found, np.take_along_axis(distances, columns, 1))
        assert all(len(set(line) - ({row} if skip_self else set())) == count for row, line in enumerate(columns))


def test_grouping_keeps_order():
    keys = np.array([2, 0, 2, 2, 0])
    assert rank_within(keys).tolist() == [0, 0, 1, 2, 1]
    assert [part.tolist() for part in grouped(np.arange(5), keys, 4)] == [[1, 4], [], [0, 2, 3], []]


@pytest.mark.parametrize("radius", [0, 1])
def test_blocks_are_a_compact_partition_of_each_group(radius):
    points, blob = blobs([500] * 4, radii=radius)
    with a_run() as run:
        blocks = cut_into_blocks(points.astype(np.float32), np.split(np.arange(2000), [0, 1990]), run, most_rows=100)
    assert sorted(np.concatenate(blocks)) == list(range(2000))
    assert all(0 < len(rows) <= 100 and len(set(rows < 1990)) == 1 for rows in blocks)
    assert sum(np.bincount(blob[rows]).max() for rows in blocks) > 1800


@pytest.mark.parametrize(("width", "tolerance"), [(5, 1e-3), (400, 1e-3), (3000, 0.2)])
def test_projection_keeps_distances_up_to_one_scale(width, tolerance):
    features = noise(80, 5) @ noise(5, width)
    ratios = pdist(projected(features).points) / pdist(features)
    assert ratios == pytest.approx(np.median(ratios), rel=tolerance)


def test_the_cosine_metric_projects_directions():
    features = noise(50, 8) * np.geomspace(1e-100, 1e100, 50)[:, None]
    ratios = pdist(projected(features, metric="cosine").points, "sqeuclidean") / pdist(features, "cosine")
    assert ratios == pytest.approx(np.median(ratios), rel=1e-3)


def test_fingerprints_are_equal_just_for_equal_rows():
    features = np.random.default_rng(0).integers(-1, 2, (5000, 8)) * np.random.default_rng(1).choice(
        [-1.0, 1], (5000, 8)
    )
    kinds = np.unique(features + 0.0, axis=0, return_inverse=True)[1].ravel().tolist()
    fingerprints = projected(features).fingerprints.tolist()
    assert len(set(kinds)) == len(set(fingerprints)) == len(set(zip(kinds, fingerprints, strict=True)))


def test_directions_have_unit_length():
    with a_run() as run:
        space, rows = projected(noise(60, 12)), np.arange(60)
        directions = find_directions(space, space.reader.table, rows, run).of(rows)
    assert np.linalg.norm(directions, axis=1) == pytest.approx(1, rel=1e-5)


def test_the_discriminant_tells_classes_apart_and_ignores_an_empty_one():
    points, labels = blobs([100] * 3, gap=2)
    points, labels, rows = points.astype(np.float32), labels.astype(np.int32), np.arange(300)
    assert sum_by_group(points, rows, labels, 4) == pytest.approx(np.eye(4)[labels].T @ points, abs=1e-3)
    with a_run() as run:
        scores = fit_discriminant(points, rows, labels, 4, run).scores(points, labels, run)
    assert np.array_equal(scores.argmax(axis=1), labels)
    assert not scores.max(axis=1).any()
