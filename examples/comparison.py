"""What the training examples share: one model trained on the picks, on random rows and on all rows."""

import argparse
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sized

from adapsne_protocol.options import Method


def argument_parser(summary: str | None, *, keep: float, epochs: int, batch_rows: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=summary,
        epilog="Set ADAPSNE_URL and ADAPSNE_TOKEN to those of a gateway, which `adapsne serve` starts.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--keep", type=float, default=keep, help="share of the rows to train on")
    parser.add_argument("--epochs", type=positive, default=epochs, help="passes over the subset")
    parser.add_argument("--batch-rows", type=positive, default=batch_rows, help="rows in a step")
    parser.add_argument("--seeds", type=positive, default=3, help="times to repeat each short run")
    parser.add_argument("--long-runs", type=int, default=1, help="times to train for as many epochs on all rows")
    return parser


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("pass 1 or more")
    return int(text)


def compare[Data: Sized, Model](
    options: argparse.Namespace,
    everything: Data,
    select: Callable[[Method, int], Data],
    train: Callable[[Data, int, int], Model],
    score: Callable[[Model], dict[str, float]],
) -> None:
    """Print a table of `score(train(select(method, seed), steps, seed))`."""
    runs: dict[str, list[dict[str, float]]] = defaultdict(list)

    def run(name: str, data: Data, epoch_rows: int, seed: int) -> None:
        steps = math.ceil(options.epochs * epoch_rows / options.batch_rows)
        start_s, start_cpu_s = time.perf_counter(), time.process_time()
        model = train(data, steps, seed)
        times = {"Training s": time.perf_counter() - start_s, "CPU s": time.process_time() - start_cpu_s}
        figures = score(model) | times
        runs[f"{name} | {len(data):,} | {steps:,}"].append(figures)
        print(f"{name}, seed {seed}:", ", ".join(f"{key} {value:.3f}" for key, value in figures.items()), flush=True)

    print(f"Epochs: {options.epochs}, in batches of {options.batch_rows}", flush=True)
    subsets = [(select("adapsne", seed), select("random", seed)) for seed in range(options.seeds)]
    for seed, (picks, random_rows) in enumerate(subsets):
        run("adapsne", picks, len(picks), seed)
        run("random", random_rows, len(random_rows), seed)
        run("all rows, same steps", everything, len(picks), seed)
    for seed in range(options.long_runs):
        run("all rows, same epochs", everything, len(everything), seed)
    _print_table(runs)


def _print_table(runs: dict[str, list[dict[str, float]]]) -> None:
    columns = list(next(iter(runs.values()))[0])
    print("\nMeans ± one standard deviation between seeds:\n")
    print("| Trained on | Rows | Steps |", " | ".join(columns), "|")
    print("|---|--:|--:|" + "--:|" * len(columns))
    for name, repeats in runs.items():
        print("|", name, "|", " | ".join(_summary([each[column] for each in repeats]) for column in columns), "|")


def _summary(values: list[float]) -> str:
    mean = statistics.fmean(values)
    places = 3 if mean < 10 else 1
    return f"{mean:.{places}f}" + (f" ± {statistics.stdev(values):.{places}f}" if len(values) > 1 else "")
