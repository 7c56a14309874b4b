"""How many wrong labels are listed as suspects, and how many suspects are wrong labels."""

from collections.abc import Sequence

import click
import numpy as np

import adapsne
from benchmarks.commands import PERCENT, SETTINGS, list_option, plain_refusals
from benchmarks.datasets import Dataset
from benchmarks.tables import markdown_table
from benchmarks.variants import SPEC_HELP, load_spec


def _finding(data: Dataset, percent: float, seeds: Sequence[int]) -> str:
    found = listed = changed = 0
    for seed in seeds:
        rng = np.random.default_rng([seed, 1])
        is_wrong = rng.random(len(data)) < percent / 100
        labels = (data.labels + is_wrong * rng.integers(1, data.classes, len(data))) % data.classes
        suspects = adapsne.sample(data.features, labels, count=data.classes, seed=seed).suspect_labels
        found += sum(is_wrong[int(suspect.id)] for suspect in suspects)
        listed, changed = listed + len(suspects), changed + int(is_wrong.sum())
    if not changed or not listed:
        return f"{listed / len(seeds):,.0f} listed"
    return f"{found / changed:.0%} ({found / listed:.0%})"


@click.command(epilog=SPEC_HELP, context_settings=SETTINGS)
@click.argument("specs", metavar="DATA...", nargs=-1, required=True)
@list_option("--wrong", PERCENT, "1,3,10,30", "Percent of the labels to change to another class, at random.")
@list_option("--seeds", click.IntRange(0), "0,1,2", "Each seeds both the changes and the sampler.")
def main(specs: Sequence[str], wrong: list[float], seeds: list[int]) -> None:
    """Print the share of the changed labels that is listed, and in brackets the share of the list that they are."""
    with plain_refusals():
        rows = [
            [data.name, *(_finding(data, percent, seeds) for percent in (0, *wrong))] for data in map(load_spec, specs)
        ]
    click.echo(markdown_table(["Data", "Unchanged", *(f"{percent:g}% wrong" for percent in wrong)], rows))


if __name__ == "__main__":
    main()
