"""A linear discriminant in closed form: a cheap stand-in for the model that the device will train."""

from dataclasses import dataclass, replace

import numpy as np

from adapsne.arrays import Codes, Doubles, Floats, Ints, chunks, some_of
from adapsne.compiled import ONE, TINY, add_scaled, kernel
from adapsne.run import Run
from adapsne_protocol.work import AddedWork

# Scoring costs rows x classes, which past this would outgrow every other stage.
MOST_CLASSES = 4096
ROWS_TO_FIT = 8192
SHRINKAGE = 0.1
VALUES_PER_TASK = 1 << 19
# Refining takes a step for every so many rows of a class, since small classes would only be learnt by heart.
CLASS_ROWS_PER_STEP = 128
MOST_STEPS = 24
ROWS_PER_STEP = 2048
STEP_SIZE, MOMENTUM = 2.0, 0.8


@dataclass(frozen=True)
class Discriminant:
    means: Floats
    sizes: Floats
    precisions: Floats
    """The inverse of each component's variance within classes."""
    weights: Floats
    biases: Floats

    def scores(self, points: Floats, classes: Codes, run: Run) -> Floats:
        """Log likelihood of each class, less the best. A row does not vouch for its own class by having shaped it."""
        scores = points @ self.weights + self.biases
        _leave_out(scores, points, classes, self.means, self.sizes, self.precisions)
        run.count(AddedWork("labels", points.size * (len(self.means) + 2), scores.size, read_values=points.size))
        return scores

    def softened(self, softness: float) -> Discriminant:
        by = np.float32(1 / softness)
        return replace(self, precisions=by * self.precisions, weights=by * self.weights, biases=by * self.biases)

    def tasks(self, rows: Ints) -> list[Ints]:
        return chunks(rows, VALUES_PER_TASK // max(self.weights.shape))


def fit_discriminant(points: Floats, rows: Ints, classes: Codes, class_count: int, run: Run) -> Discriminant:
    """`points` and `classes` cover the whole table, and only `rows` are used."""
    counts = np.bincount(classes[rows], minlength=class_count)
    sizes = np.maximum(counts, 1).astype(np.float32)
    means = sum_by_group(points, rows, classes[rows], class_count) / sizes[:, None]

    def scatter(part: Ints) -> Floats:
        deviations = points[part] - means[classes[part]]
        return deviations.T @ deviations

    sample = some_of(rows, ROWS_TO_FIT, run.rng("discriminant"))
    scatters = np.array(list(run.map(scatter, chunks(sample, ROWS_TO_FIT // 4))), np.float64)
    covariance: Doubles = scatters.sum(axis=0) / len(sample)
    dims = len(covariance)
    # The second term keeps classes of identical rows from dividing by nothing.
    ridge = SHRINKAGE * np.trace(covariance) / dims + 1e-6 * float(np.square(means).mean()) + TINY
    covariance[np.diag_indices(dims)] += ridge
    weights = np.linalg.solve(covariance, means.T)
    biases = np.where(counts > 0, -0.5 * np.einsum("ij,ji->i", means, weights), -1e12)
    run.count(
        AddedWork(
            "labels",
            multiply_adds=len(rows) * dims + (len(sample) // 2 + dims + class_count) * dims**2,
            read_values=(len(rows) + len(sample)) * dims,
        )
    )
    floats = (np.ascontiguousarray(array, np.float32) for array in (1 / covariance.diagonal(), weights, biases))
    return Discriminant(means, sizes, *floats)


def refined(model: Discriminant, points: Floats, rows: Ints, classes: Codes, run: Run) -> Discriminant:
    """Some steps of logistic regression, which is nearer to what training learns. Scores must be calibrated logits."""
    steps, rng = min(MOST_STEPS, len(rows) // (CLASS_ROWS_PER_STEP * len(model.means))), run.rng("refining")
    variances = np.square(points[some_of(rows, ROWS_PER_STEP, rng)]).mean(axis=0)
    # The components are uncorrelated, so this is close to Newton's method.
    rates = (STEP_SIZE / (variances + SHRINKAGE * variances.mean() + TINY))[:, None]
    weights, biases = model.weights.copy(), model.biases.copy()
    weight_step, bias_step = np.zeros_like(weights), np.zeros_like(biases)
    for step in range(steps):
        batch = some_of(rows, ROWS_PER_STEP, rng)
        inputs = points[batch]
        errors = softmax(inputs @ weights + biases)
        errors[np.arange(len(batch)), classes[batch]] -= 1
        errors *= (1 - step / steps) / len(batch)
        weight_step = MOMENTUM * weight_step - rates * (inputs.T @ errors)
        bias_step = MOMENTUM * bias_step - STEP_SIZE * errors.sum(axis=0)
        weights += weight_step
        biases += bias_step
        run.count(AddedWork("labels", 2 * inputs.size * len(biases), 0, errors.size, inputs.size))
    return replace(model, weights=weights, biases=biases)


def softmax(logits: Floats) -> Floats:
    chances: Floats = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -40))
    chances /= chances.sum(axis=1, keepdims=True)
    return chances


@kernel
def sum_by_group(points: Floats, rows: Ints, groups: Codes, group_count: int) -> Floats:
    sums = np.zeros((group_count, points.shape[1]), np.float32)
    for index in range(len(rows)):
        add_scaled(sums[groups[index]], ONE, points[rows[index]])
    return sums


@kernel
def _leave_out(
    scores: Floats, points: Floats, classes: Codes, means: Floats, sizes: Floats, precisions: Floats
) -> None:
    for row in range(len(scores)):
        own, distance = classes[row], np.float32(0)
        for dim in range(len(precisions)):
            distance += (points[row, dim] - means[own, dim]) ** 2 * precisions[dim]
        scores[row, own] -= distance / max(sizes[own] - ONE, ONE)
        best = scores[row, 0]
        for score in scores[row]:
            best = max(best, score)
        for other in range(scores.shape[1]):
            scores[row, other] -= best
