"""Stage 1: rows in their leading principal components, where every later stage works."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from adapsne.arrays import Floats, Ints, chunks, some_of
from adapsne.compiled import kernel, scramble
from adapsne.neighbours import squared_norms
from adapsne.run import Run
from adapsne.scaling import Reader, make_reader
from adapsne.table import Table
from adapsne_protocol.work import AddedWork

COMPONENTS = 256
# Cleaning and blocking use fewer: the later components are mostly noise, which hides near copies.
LEADING = 128
DIMS_FOR_ROUGH_NORMS = 32
WIDEST_COVARIANCE = 1024
ROWS_TO_FIT = 8192
ROWS_PER_TASK = 1024
# Rows further out than this many typical distances are pulled in, or a few glitches would set every axis.
OUTLIER_DISTANCE = 4


@dataclass(frozen=True)
class Space:
    reader: Reader
    variances: Floats
    """Along every principal axis, those left out too."""
    points: Floats
    """(rows, components), centred."""
    fingerprints: NDArray[np.uint64]
    """Equal for equal rows."""
    rough_norms: Floats
    """Squared, in the first few components."""

    def leading(self, rows: Ints) -> Floats:
        return self.points[rows, :LEADING]


def project(table: Table, run: Run) -> Space:
    run.report("projecting")
    reader = make_reader(table, WIDEST_COVARIANCE, run)
    rows = np.arange(len(table))
    centre, variances, axes = _principal_axes(reader, some_of(rows, ROWS_TO_FIT, run.rng("axes")), run)
    points = np.empty((len(table), axes.shape[1]), np.float32)
    fingerprints, rough_norms = np.empty(len(table), np.uint64), np.empty(len(table), np.float32)

    def place(part: Ints) -> None:
        values, span = reader.read(part), slice(part[0], part[-1] + 1)
        _fingerprint(values.view(np.uint32), fingerprints[span])
        values -= centre
        np.matmul(values, axes, out=points[span])
        rough_norms[span] = squared_norms(points[span, :DIMS_FOR_ROUGH_NORMS])
        run.count(
            AddedWork(
                "projection",
                multiply_adds=len(part) * (table.width + axes.size),
                read_values=len(part) * table.width,
                written_values=points[span].size,
            )
        )

    parts = chunks(rows, ROWS_PER_TASK)
    for done, _ in enumerate(run.map(place, parts), 1):
        run.report("projecting", done / len(parts))
    return Space(reader, variances, points, fingerprints, rough_norms)


def _principal_axes(reader: Reader, rows: Ints, run: Run) -> tuple[Floats, Floats, Floats]:
    def clipped(part: Ints) -> Floats:
        values = reader.read(part)
        norms = np.sqrt(squared_norms(values))
        if norms.any():
            limit = OUTLIER_DISTANCE * np.median(norms[norms > 0])
            values[norms > limit] *= (limit / norms[norms > limit])[:, None]
        return values

    def moments(part: Ints) -> tuple[Floats, Floats]:
        values = clipped(part)
        return values.sum(axis=0), values.T @ values

    # Interleaved parts are each a fair sample, however the rows are sorted.
    count = -(-len(rows) // (2 * ROWS_PER_TASK))
    sums, products = zip(*run.map(moments, [rows[start::count] for start in range(count)]), strict=True)
    centre = np.sum(sums, axis=0) / len(rows)
    variances, axes = np.linalg.eigh(sum(products) / len(rows) - np.outer(centre, centre))
    run.count(
        AddedWork(
            "projection",
            multiply_adds=len(rows) * axes.size // 2 + 2 * len(axes) ** 3,
            read_values=len(rows) * reader.table.width,
        )
    )
    return centre, variances[::-1].clip(0), np.ascontiguousarray(axes[:, ::-1][:, :COMPONENTS])


@kernel
def _fingerprint(bits: NDArray[np.uint32], fingerprints: NDArray[np.uint64]) -> None:
    keys = np.empty(bits.shape[1], np.uint64)
    for column in range(len(keys)):
        keys[column] = scramble(column + 1) | np.uint64(1)
    for row in range(len(bits)):
        total = np.uint64(0)
        for column in range(len(keys)):
            word = np.uint64(bits[row, column])
            # Small integers differ only in their high bits, which a product alone would not spread far enough.
            total += (word ^ (word >> np.uint64(16))) * keys[column]
        fingerprints[row] = total
