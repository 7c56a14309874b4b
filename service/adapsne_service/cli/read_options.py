"""`ReadOptions` as command-line options, and the readers' messages in the same terms."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click
from pydantic.fields import FieldInfo

from adapsne_client.reading.options import ReadOptions
from adapsne_service.cli.flags import as_flags, flag

METAVARS = {"label_column": "NAME", "id_column": "NAME", "encoding": "NAME", "decimal": "MARK", "encoder": "MODEL"}


def read_options[Command: Callable[..., Any]](command: Command) -> Command:
    for name, field in reversed(ReadOptions.model_fields.items()):
        command = _option(name, field)(command)
    return command


def _option[Command: Callable[..., Any]](name: str, field: FieldInfo) -> Callable[[Command], Command]:
    if field.annotation in (bool, bool | None):
        return click.option(f"{flag(name)}/{flag(f'no_{name}')}", default=field.default, help=field.description)
    if field.default == ():
        return click.option(flag(name), multiple=True, metavar="NAME", help=f"{field.description} Repeatable.")
    kind = int if field.annotation == int | None else str
    return click.option(flag(name), type=kind, metavar=METAVARS.get(name), help=field.description)


@contextmanager
def showing_notices() -> Iterator[None]:
    """The readers' notices go to standard error, and name flags, not keywords."""
    log, handler = logging.getLogger("adapsne_client"), _Notices()
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


class _Notices(logging.Handler):
    """Each is shown once, though a file is read again for its chosen rows."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (notice := record.getMessage()) not in self._shown:
            self._shown.add(notice)
            click.echo(as_flags(notice), err=True)
