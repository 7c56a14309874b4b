"""`adapsne sample`. What is slow to import waits until it is needed, so that help and refusals come at once."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from adapsne_client.outputs import check_destination, output_kind, write_exemplars
from adapsne_client.outputs.ids import ID_SUFFIXES
from adapsne_client.reading import ReadArguments, as_rows, read_seen_rows
from adapsne_protocol.options import PickOptions, SampleOptions
from adapsne_protocol.packing import Precision
from adapsne_protocol.savings import SavingsOptions
from adapsne_service.cli.compiling import compile_once
from adapsne_service.cli.help_sections import SectionedCommand
from adapsne_service.cli.read_options import read_options, showing_notices
from adapsne_service.cli.report_file import check_replaceable, report_option, sample_for_report
from adapsne_service.cli.sample_options import ID_LISTS, gather_options, sample_options

if TYPE_CHECKING:
    from adapsne_client import Client
    from adapsne_protocol.rows import Rows
    from adapsne_worker.run import JobOutput

FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)
ID_FILES = [f"{name}_from" for name in ID_LISTS]
HELP_SECTIONS = {
    "Budget and output": ("keep", "count", "class_budgets", "output", "overwrite", "report", "as_json"),
    "Reading DATA": ReadArguments.__annotations__,
    "Rows to include, leave out or complement": (*ID_LISTS, *ID_FILES, "seen_rows"),
    "Picking": PickOptions.model_fields,
    "Estimating the savings in training": SavingsOptions.model_fields,
    "On a gateway": ("server", "token", "ca_file", "precision", "fallback"),
}


@click.command(cls=SectionedCommand, sections=HELP_SECTIONS)
@click.argument("data", type=FILE_OR_FOLDER)
@read_options
@sample_options
@click.option(
    "--seen-rows",
    multiple=True,
    type=FILE_OR_FOLDER,
    help="Other rows already trained on, in a file or folder like DATA. The new picks complement them. Repeatable.",
)
@click.option("--server", metavar="URL", help="Run on this gateway, not in this process.")
@click.option("--token", envvar="ADAPSNE_TOKEN", show_envvar=True, help="The token for --server.")
@click.option(
    "--ca-file",
    envvar="ADAPSNE_CA_FILE",
    show_envvar=True,
    metavar="FILE",
    help="The certificates to trust for --server, if its own is privately signed.",
)
@click.option(
    "--precision",
    type=click.Choice(get_args(Precision)),
    default="exact",
    show_default=True,
    help="How features are sent to --server. The smaller forms may change the picks.",
)
@click.option("--fallback", is_flag=True, help="Pick a stratified random subset if --server is not available.")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="Write the exemplars, best first: their IDs to a .txt or .json file, their rows to a file like DATA, "
    "or their images to a new folder.",
)
@click.option("--overwrite", is_flag=True, help="Let --output or --report replace any file but an input.")
@report_option
@click.option("--json", "as_json", is_flag=True, help="Print the whole result as JSON, in place of the summary.")
def sample(
    data: Path,
    seen_rows: tuple[Path, ...],
    server: str | None,
    token: str | None,
    ca_file: str | None,
    precision: Precision,
    fallback: bool,
    output: Path | None,
    overwrite: bool,
    report: Path | None,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Pick the rows of a file or folder that are worth keeping.

    DATA is a table (.csv, .tsv, .parquet, .jsonl, .json), arrays (.npy, .npz, .safetensors), or a folder of images
    with a subfolder for each class.
    """
    from adapsne_service.cli.summary import summarise

    reading: Any = {name: arguments[name] for name in ReadArguments.__annotations__}
    inputs = [*seen_rows, *(path for name in ID_FILES for path in arguments[name])]
    # Reading may take minutes, so all that can be refused without the rows comes first.
    gather_options(arguments | dict.fromkeys(ID_FILES, ()), text_ids=True)
    _check_gateway_flags(server, precision, fallback, report)
    click.get_current_context().with_resource(showing_notices())
    with _gateway(server, token, ca_file) as client:
        if output:
            check_destination(output, data, overwrite=overwrite, inputs=inputs)
        if report and not overwrite:
            check_replaceable(report)
        rows, seen = as_rows(data, **reading), read_seen_rows(seen_rows, **reading)
        text_ids = rows.ids.tolist() if rows.ids is not None and rows.ids.dtype.kind == "T" else []
        if output:
            check_destination(output, data, ids=text_ids, overwrite=overwrite)
        options = gather_options(arguments, text_ids=bool(text_ids))
        if report:
            result, write_report = sample_for_report(report, data, client or _run_here, rows, options, seen, precision)
        elif client:
            result = client.sample_rows(rows, options, seen_rows=seen, precision=precision, fallback=fallback)
        else:
            result = _run_here(rows, options, seen).result
    written = None
    try:
        if output:
            kind = output_kind(output, data)
            # An older list was checked against all the IDs, and need not share any with these picks.
            replaces = overwrite or output.suffix.lower() in ID_SUFFIXES
            write_exemplars(result, output, data, overwrite=replaces, **reading)
            written = f"{kind} to {output}"
        if report:
            write_report()
    finally:
        click.echo(result.model_dump_json() if as_json else summarise(result, options, written))


def _check_gateway_flags(server: str | None, precision: Precision, fallback: bool, report: Path | None) -> None:
    if server is None and (fallback or precision != "exact"):
        raise click.UsageError("--precision and --fallback are for a gateway, so pass --server URL too")
    if fallback and report:
        raise click.UsageError("a report needs the gateway's maps, so pass --report or --fallback, not both")


def _gateway(server: str | None, token: str | None, ca_file: str | None) -> Client | nullcontext[None]:
    if server is None:
        return nullcontext()
    from adapsne_client import Client

    return Client(server, token=token, ca_file=ca_file)


def _run_here(rows: Rows, options: SampleOptions, seen_rows: Rows | None) -> JobOutput:
    from adapsne_client.checks import check_job
    from adapsne_client.progress import listening

    check_job(rows, options, seen_rows)
    compile_once()
    from adapsne_worker.run import run_job

    with _ending_at_ctrl_c(), listening(True) as listener:
        return run_job(rows, options, seen_rows=seen_rows, progress=listener)


@contextmanager
def _ending_at_ctrl_c() -> Iterator[None]:
    """A KeyboardInterrupt would wait for the maps under way, which may take minutes. Nothing is written yet."""
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
