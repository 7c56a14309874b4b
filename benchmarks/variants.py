"""Seeded ways to make a curated data set more like a device's. The test rows never change."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmarks.datasets import Array, DataError, Dataset, as_matrix, load

COPY_SHARE = 0.4
MEAN_BURST_ROWS = 20
COPY_DRIFT = (0.01, 0.1)
WRONG_LABEL_SHARE = 0.15
TAIL_RATIO = 50

SPEC_HELP = """\b
DATA is [NAME=]SOURCE[+VARIANT...], such as fashion+messy or CIFAR-10=cifar.npz+long-tailed+unlabelled.
  SOURCE   digits; fashion, or a folder of its idx files; a folder of train/CLASS/* and test/CLASS/* images;
           or an .npz of features, labels and, optionally, test_features and test_labels
  VARIANT  messy, long-tailed, unlabelled, or a number of rows to cut the set down to
"""


def messy(data: Dataset, rng: np.random.Generator) -> Dataset:
    """As many rows as before, of which 40% are near copies, in bursts of 20 on average, and 15% have a wrong label.

    A copy has drifted 1 to 10% of the way to some other row, as a frame does when a little of the scene changes.
    A burst shares its label, right or wrong.
    """
    features = as_matrix(data.features)
    copies = round(COPY_SHARE * len(data))
    originals = rng.permutation(len(data))[copies:]
    labels = _mislabelled(data, rng)
    copied = np.repeat(originals, rng.geometric(1 / MEAN_BURST_ROWS, len(originals)))[:copies]
    drift = rng.uniform(*COPY_DRIFT, (copies, 1)).astype(np.float32)
    drifted = (1 - drift) * features[copied] + drift * features[rng.integers(len(data), size=copies)]
    mixed = replace(data, features=np.vstack([features[originals], drifted]), labels=labels[np.r_[originals, copied]])
    return mixed.take(rng.permutation(len(data)))


def long_tailed(data: Dataset, rng: np.random.Generator) -> Dataset:
    """The classes, in a random order, keep from all down to a fiftieth of their rows."""
    shares = TAIL_RATIO ** -rng.permutation(np.linspace(0, 1, data.classes))
    classes = [rng.permutation(np.flatnonzero(data.labels == label)) for label in range(data.classes)]
    kept = [rows[: max(1, round(share * len(rows)))] for rows, share in zip(classes, shares, strict=True)]
    return data.take(np.sort(np.concatenate(kept)))


VARIANTS: dict[str, Callable[[Dataset, np.random.Generator], Dataset]] = {
    "messy": messy,
    "long-tailed": long_tailed,
    "unlabelled": lambda data, _: replace(data, labelled=False),
}


def load_spec(spec: str) -> Dataset:
    name, _, rest = spec.rpartition("=")
    source, *variants = rest.split("+")
    if unknown := [variant for variant in variants if variant not in VARIANTS and not variant.lstrip("0").isdecimal()]:
        raise DataError(f"{unknown[0]!r} is not a variant: use {', '.join(VARIANTS)} or a number of rows")
    data, rng = load(source), np.random.default_rng(0)
    names = [name or data.name]
    for variant in variants:
        if variant.isdecimal():
            data = data.take(np.sort(rng.permutation(len(data))[: int(variant)]))
            names.append(f"{len(data):,} rows")
        else:
            data = VARIANTS[variant](data, rng)
            names.append(variant)
    return replace(data, name=", ".join(names))


def _mislabelled(data: Dataset, rng: np.random.Generator) -> Array:
    """Half of the mistakes are a habit, each class being taken for one other, and half are anything."""
    habits = rng.integers(1, data.classes, data.classes)[data.labels]
    slips = rng.integers(1, data.classes, len(data))
    shifts = np.where(rng.random(len(data)) < 0.5, habits, slips) * (rng.random(len(data)) < WRONG_LABEL_SHARE)
    labels: Array = (data.labels + shifts) % data.classes
    return labels
