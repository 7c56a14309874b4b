"""`adapsne token`. It talks to a running gateway, so it works from any host."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from adapsne_service.cli.service_options import data_dir_option

if TYPE_CHECKING:
    from adapsne_client.admin import Admin

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group()
@click.option(
    "--server",
    metavar="URL",
    envvar="ADAPSNE_URL",
    show_envvar=True,
    help="The gateway. By default, the one that is serving the data folder.",
)
@data_dir_option
@click.pass_context
def token(context: click.Context, server: str | None, data_dir: Path) -> None:
    """Create, list and revoke the tokens of devices.

    This needs the admin token: ADAPSNE_ADMIN_TOKEN, or the one in the data folder.
    """
    context.obj = (server, data_dir)


@token.command()
@click.argument("device")
@json_option
def create(device: str, as_json: bool) -> None:
    """Print a new token for DEVICE. It cannot be shown again."""
    made = _admin().create_token(device)
    click.echo(made.model_dump_json() if as_json else made.token)
    click.echo(f"Token {made.id} is for {made.device}. Set it there as ADAPSNE_TOKEN.", err=True)


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """Show each token's ID, date and device."""
    from adapsne_protocol.devices import TokenList

    tokens = _admin().tokens()
    lines = [f"{each.id}  {each.created_at:%Y-%m-%d %H:%M} UTC  {each.device}" for each in tokens]
    empty = "No device has a token yet: run `adapsne token create DEVICE`."
    click.echo(TokenList(tokens=tokens).model_dump_json() if as_json else "\n".join(lines) or empty)


@token.command()
@click.argument("token_id")
def revoke(token_id: str) -> None:
    """Revoke the token with this ID. The device's data stays."""
    _admin().revoke_token(token_id)
    click.echo(f"Token {token_id} is revoked.", err=True)


@token.command()
@click.argument("device")
@click.confirmation_option(prompt="Delete this device's tokens, shards, jobs and results?")
def delete_device(device: str) -> None:
    """Delete DEVICE with its tokens and all its data."""
    _admin().delete_device(device)
    click.echo(f"Device {device} is deleted.", err=True)


def _admin() -> Admin:
    from adapsne_client import Client
    from adapsne_service.stack.data_dir import TOKEN_FILE, TOKEN_VARIABLE, URL_FILE

    context = click.get_current_context()
    server, data_dir = context.obj
    secret = os.environ.get(TOKEN_VARIABLE) or _read(data_dir / TOKEN_FILE, f"set {TOKEN_VARIABLE}")
    url = server or _read(data_dir / URL_FILE, "pass --server")
    return context.with_resource(Client(url, token=secret)).admin


def _read(path: Path, advice: str) -> str:
    try:
        return path.read_text()
    except OSError as error:
        raise click.ClickException(
            f"cannot read {path} ({error.strerror}): {advice}, or pass the gateway's folder as --data-dir"
        ) from None
