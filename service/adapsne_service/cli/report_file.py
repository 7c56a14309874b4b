"""`adapsne sample --report`. What is slow to import waits until it is needed."""

import io
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from adapsne_protocol.errors import InvalidInputError, printable

if TYPE_CHECKING:
    from adapsne_client import Client
    from adapsne_protocol.options import SampleOptions
    from adapsne_protocol.packing import Precision
    from adapsne_protocol.results import SampleResult
    from adapsne_protocol.rows import Rows
    from adapsne_worker.run import JobOutput

    RunHere = Callable[[Rows, SampleOptions, Rows | None], JobOutput]

SUFFIXES = (".html", ".htm")
REPORT_TITLE = b"<title>AdapSNE report</title>"
HEAD_BYTES = 4096


def _check_path(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """The suffix also keeps a report from replacing the data."""
    if path and path.suffix.lower() not in SUFFIXES:
        raise click.BadParameter("name an .html file")
    if path and not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise click.BadParameter("its folder is missing, or cannot be written to")
    return path


report_option = click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_check_path,
    help="Write the maps and figures to an .html file that works offline. A folder's images are shown in it.",
)


def check_replaceable(path: Path) -> None:
    """An earlier report may be replaced, but no other page."""
    if path.is_file():
        with suppress(OSError), path.open("rb") as file:
            if REPORT_TITLE in file.read(HEAD_BYTES):
                return
        raise InvalidInputError(printable(f"{path} is there already: choose another name, or pass overwrite=True"))


def sample_for_report(
    path: Path,
    data: Path,
    runner: Client | RunHere,
    rows: Rows,
    options: SampleOptions,
    seen_rows: Rows | None,
    precision: Precision,
) -> tuple[SampleResult, Callable[[], None]]:
    """The result, and a function that writes its report. They are apart so that a failed write loses no picks."""
    if callable(runner):
        from adapsne_worker.detail import pack_detail

        output = runner(rows, options, seen_rows)
        result, detail = output.result, pack_detail(rows, output.result, output.maps)
    else:
        result, detail = _run_on_gateway(runner, rows, options, seen_rows, precision)
    return result, partial(_write, path, data, result, detail)


def _run_on_gateway(
    client: Client, rows: Rows, options: SampleOptions, seen_rows: Rows | None, precision: Precision
) -> tuple[SampleResult, bytes]:
    """`Client.sample_rows` does not tell the job's ID, by which the maps are fetched."""
    job = client.submit(rows, seen_features=seen_rows, precision=precision, **dict(options))
    try:
        result = client.wait(job)
    except KeyboardInterrupt:
        client.cancel(job)
        raise
    return result, client.detail(job)


def _write(path: Path, data: Path, result: SampleResult, detail: bytes) -> None:
    from adapsne_client.outputs.drafts import drafting
    from adapsne_service.view.contents import gather_contents
    from adapsne_service.view.documents import JobView
    from adapsne_service.view.report import render_report
    from adapsne_service.view.thumbnails import add_thumbnails
    from adapsne_worker.detail import Detail

    contents = gather_contents(JobView(result), Detail(io.BytesIO(detail)), click.format_filename(data.resolve().name))
    if data.is_dir():
        add_thumbnails(contents, data)
    with drafting(path) as draft:
        draft.write_bytes(render_report(contents))
    click.echo(printable(f"Wrote the report to {path}."), err=True)
