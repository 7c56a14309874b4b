"""Replay buffers on streams: how well do the rows held at the end train, and how many were written on the way?"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean, stdev

import click
import numpy as np

import adapsne
from adapsne_client.training import ReplayBuffer
from adapsne_client.training.replay.shortlist import equal_shares
from benchmarks.commands import SETTINGS, list_option, plain_refusals
from benchmarks.datasets import Array, Dataset, as_matrix
from benchmarks.learners import LEARNERS, projected
from benchmarks.report import Outcome
from benchmarks.tables import markdown_table
from benchmarks.variants import SPEC_HELP, load_spec

TASKS = 5
DRIFT_ROUNDS = 20
DRIFT_BLUR = 0.3
ROWS_TO_FIND_DRIFT = 300

Rounds = list[Array]
Keeper = Callable[[Dataset, Rounds, int, int], Iterator[Array]]
"""From data, rounds, a capacity and a seed, to the positions held after each round."""


def class_incremental(data: Dataset, rng: np.random.Generator) -> Rounds:
    """Each round brings all rows of a fifth of the classes."""
    tasks = np.array_split(rng.permutation(data.classes), min(TASKS, data.classes))
    return [rng.permutation(np.flatnonzero(np.isin(data.labels, task))) for task in tasks]


def drifting(data: Dataset, rng: np.random.Generator) -> Rounds:
    """Each class moves along its first principal axis, in rounds of log-normal size."""
    times = np.zeros(len(data))
    for label in np.unique(data.labels):
        rows = np.flatnonzero(data.labels == label)
        points = as_matrix(data.features[rows])
        points = points - points.mean(axis=0)
        places = points @ np.linalg.svd(points[:ROWS_TO_FIND_DRIFT], full_matrices=False)[2][0]
        order = np.argsort(places + DRIFT_BLUR * places.std() * rng.standard_normal(len(rows)))
        times[rows[order]] = np.sort(rng.random(len(rows)))
    ends = np.cumsum(rng.lognormal(size=DRIFT_ROUNDS))
    rounds = np.split(np.argsort(times), (len(data) * ends[:-1] / ends[-1]).astype(int))
    return [rows for rows in rounds if len(rows)]


def replay_buffer(data: Dataset, rounds: Rounds, capacity: int, seed: int) -> Iterator[Array]:
    with tempfile.TemporaryDirectory() as folder:
        buffer = ReplayBuffer(Path(folder, "replay.db"), capacity, seed=seed)
        for rows in rounds:
            batch = data.take(rows)
            buffer.acknowledge(buffer.update(adapsne.sample, batch.features, batch.visible_labels, rows))
            yield np.array(buffer.contents().exemplar_ids)


def reservoir(data: Dataset, rounds: Rounds, capacity: int, seed: int, *, balanced: bool) -> Iterator[Array]:
    """Keeping the lowest of random keys is reservoir sampling. Done in each class, it is the class-balanced kind."""
    keys, held = np.random.default_rng([seed, 1]).random(len(data)), np.empty(0, int)
    classes = data.labels if balanced and data.labelled else np.zeros(len(data), int)
    for rows in rounds:
        pool = np.r_[held, rows]
        pool = pool[np.argsort(keys[pool])]
        shares = equal_shares(capacity, np.bincount(classes[pool]))
        held = np.concatenate([pool[classes[pool] == label][:share] for label, share in enumerate(shares)])
        yield held


def resampled(data: Dataset, rounds: Rounds, capacity: int, seed: int) -> Iterator[Array]:
    """The plain way to use the sampler: on the held and the new rows together, with no memory of the rest."""
    held = np.empty(0, int)
    for rows in rounds:
        pool = np.r_[held, rows]
        labels = data.labels[pool].astype(str) if data.labelled else None
        count = min(capacity, len(pool))
        held = pool[
            adapsne.sample(data.features[pool], labels, count=count, class_budgets="balanced", seed=seed).indices
        ]
        yield held


def hindsight(data: Dataset, rounds: Rounds, capacity: int, seed: int) -> Iterator[Array]:
    """The sampler on the whole stream at once, which a device has no room for."""
    return resampled(data, [np.concatenate(rounds)], capacity, seed)


STREAMS = {"class-incremental": class_incremental, "drifting": drifting}
KEEPERS: dict[str, Keeper] = {
    "buffer": replay_buffer,
    "reservoir": partial(reservoir, balanced=False),
    "balanced-reservoir": partial(reservoir, balanced=True),
    "resampled": resampled,
    "hindsight": hindsight,
}


def trial(data: Dataset, stream: str, keeper: str, capacity: int, seed: int) -> tuple[float, float]:
    """Test accuracy in percent after the last round, and rows written for each place in the buffer."""
    held, written = np.empty(0, int), 0
    for kept in KEEPERS[keeper](data, STREAMS[stream](data, np.random.default_rng(seed)), capacity, seed):
        held, written = kept, written + len(np.setdiff1d(kept, held))
    subset = projected(data).take(held)
    accuracy = fmean(float((learn(subset, seed) == data.test_labels).mean()) for learn in LEARNERS.values())
    return 100 * accuracy, written / capacity


def _cell(trials: Sequence[tuple[float, float]]) -> str:
    accuracies, writes = zip(*trials, strict=True)
    return f"{Outcome(fmean(accuracies), stdev(accuracies) if len(trials) > 1 else None)} ({fmean(writes):.1f})"


@click.command(help=__doc__, epilog=SPEC_HELP, context_settings=SETTINGS)
@click.argument("specs", metavar="DATA...", nargs=-1, required=True)
@click.option("--capacity", type=click.IntRange(1), default=500, help="Rows that a buffer holds.")
@list_option("--streams", click.Choice(STREAMS), ",".join(STREAMS), "Orders in which the rows arrive.")
@list_option("--methods", click.Choice(KEEPERS), ",".join(KEEPERS), "Which to run.")
@list_option("--seeds", click.IntRange(0), "0,1,2", "Each seeds stream, method and learners.")
def main(specs: Sequence[str], capacity: int, streams: list[str], methods: list[str], seeds: list[int]) -> None:
    with plain_refusals():
        rows = [
            [f"{data.name}, {stream}"]
            + [_cell([trial(data, stream, method, capacity, seed) for seed in seeds]) for method in methods]
            for data in map(load_spec, specs)
            for stream in streams
        ]
    click.echo("Test accuracy in percent ± one standard deviation between seeds (rows written for each place):\n")
    click.echo(markdown_table(["Stream", *methods], rows))


if __name__ == "__main__":
    main()
