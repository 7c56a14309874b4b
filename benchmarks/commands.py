"""The command-line parts that the benchmarks share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from joblib import cpu_count

from adapsne_protocol.errors import InvalidInputError
from benchmarks.datasets import DataError
from benchmarks.experiment import Plan, run_experiment
from benchmarks.learners import LEARNERS, projected
from benchmarks.plot import save_plot
from benchmarks.report import markdown_report, panels_of
from benchmarks.results import ALL_ROWS, BASELINE, read_scores
from benchmarks.selection import Selector
from benchmarks.variants import SPEC_HELP, load_spec

FILE = click.Path(dir_okay=False, path_type=Path)
PERCENT = click.FloatRange(0, 100, min_open=True)
SETTINGS = {"show_default": True, "max_content_width": 120}

Command = Callable[..., Any]


@contextmanager
def plain_refusals() -> Iterator[None]:
    try:
        yield
    except (DataError, InvalidInputError, OSError) as error:
        raise click.ClickException(str(error)) from error


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        with plain_refusals():
            return super().invoke(ctx)


def plan_options(methods: Sequence[str], default_methods: Sequence[str]) -> Callable[[Command], Command]:
    """An option for each field of `Plan`."""
    options = [
        click.option("--results", type=FILE, required=True, help="JSON Lines file. Trials already in it are skipped."),
        list_option("--methods", click.Choice(methods), ",".join(default_methods), f"Of {', '.join(methods)}."),
        list_option("--budgets", PERCENT, "1,3,10,20,30", "Percent of the rows."),
        list_option("--seeds", click.IntRange(0), "0,1,2", "Each seeds both selector and learner."),
        click.option("--processes", type=click.IntRange(1), default=cpu_count(), help="Models to train at once."),
        click.option("--redo", is_flag=True, help="Also run finished trials, and replace their scores."),
    ]

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def report_command(methods: Sequence[str]) -> click.Command:
    @click.command()
    @click.argument("results", type=click.Path(exists=True, dir_okay=False, path_type=Path))
    @list_option("--methods", click.Choice(methods), ",".join(methods), "Which to show, in this order.")
    @click.option("--data", multiple=True, help="Show only the data set of this name. Repeatable.")
    @click.option("--learner", help="Show this learner's accuracy, and not the mean of all.")
    @click.option("--plot", type=FILE, help="Also draw the gain over random, to a .png or .svg file.")
    def report(results: Path, methods: list[str], data: Sequence[str], learner: str | None, plot: Path | None) -> None:
        """Print a results file as Markdown tables."""
        if plot and (plot.suffix not in (".png", ".svg") or set(methods) <= {BASELINE, ALL_ROWS}):
            raise click.UsageError(f"--plot needs a .png or .svg file, and a method to compare with {BASELINE}")
        scores = {trial: score for trial, score in read_scores(results).items() if learner in (None, trial.learner)}
        panels = panels_of(scores, methods)
        if not panels or not set(data) <= set(panels):
            raise click.ClickException(f"no such scores in {results}. Its data sets: {'; '.join(panels) or 'none'}")
        panels = {name: panels[name] for name in data or panels}
        click.echo(markdown_report(panels, methods))
        if plot:
            save_plot(panels, methods, plot)

    return report


def comparison(summary: str | None, selectors: Mapping[str, Selector], on_request: Sequence[str] = ()) -> click.Group:
    """`run` and `report` for named selectors: the one under test first, and one of them "random"."""
    methods = [*selectors, ALL_ROWS]

    @click.command(epilog=SPEC_HELP)
    @click.argument("specs", metavar="DATA...", nargs=-1, required=True)
    @plan_options(methods, [method for method in methods if method not in on_request])
    def run(specs: Sequence[str], **plan: Any) -> None:
        """Select with each method, and train a logistic regression and an MLP on its picks."""
        for data in map(load_spec, specs):
            run_experiment(Plan(**plan), data, projected(data), selectors, LEARNERS)

    return Commands(commands=[run, report_command(methods)], help=summary, context_settings=SETTINGS)


def list_option(name: str, item: Any, default: str, summary: str) -> Callable[[Command], Command]:
    def parse(context: click.Context, option: click.Parameter, text: str) -> list[Any]:
        return list(dict.fromkeys(item.convert(word, option, context) for word in text.split(",")))

    return click.option(name, default=default, metavar="A,B,...", callback=parse, help=summary)
