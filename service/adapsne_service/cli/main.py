"""The `adapsne` command."""

from importlib import import_module
from typing import Any

import click

from adapsne_protocol.errors import AdapSNEError
from adapsne_protocol.version import __version__

COMMANDS = {
    "demo": "Try the whole stack on bundled data.",
    "sample": "Pick the rows worth keeping from a file or folder.",
    "serve": "Run a gateway and its workers.",
    "simulate": "Price a workload on the accelerator, and what it saves.",
    "token": "Manage the tokens of devices.",
    "worker": "Add a worker to a gateway.",
}


class Commands(click.Group):
    """Each command lives in the module of its name, which is loaded only when it is needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"adapsne_service.cli.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AdapSNEError as error:
            from adapsne_service.cli.flags import as_flags

            raise click.ClickException(as_flags(str(error))) from error
        except MemoryError:
            raise click.ClickException("this machine ran out of memory: use fewer rows, or a gateway") from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="adapsne")
def main() -> None:
    """Choose which rows to keep for training."""
