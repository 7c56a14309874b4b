"""`SampleOptions` as command-line options. Names, help and defaults all come from the model."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from adapsne_protocol.options import BudgetRule, SampleOptions, parse_options
from adapsne_service.cli.flags import flag
from adapsne_service.cli.id_files import read_ids

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
ID_LISTS = [name for name, field in SampleOptions.model_fields.items() if get_origin(field.annotation) is list]


def options_for[Command: Callable[..., Any]](names: Iterable[str]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        options = [option for name in names for option in _options(name, SampleOptions.model_fields[name])]
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def sample_options[Command: Callable[..., Any]](command: Command) -> Command:
    return options_for(SampleOptions.model_fields)(command)


def gather_options(arguments: Mapping[str, Any], *, text_ids: bool) -> SampleOptions:
    """A command line holds only text, so the rows decide whether 007 is a string or an integer."""
    given = {name: arguments[name] for name in SampleOptions.model_fields}
    for name in ID_LISTS:
        ids = [*arguments[name], *(row_id for path in arguments[f"{name}_from"] for row_id in read_ids(path))]
        given[name] = ids if text_ids else list(map(_integer_if_possible, ids))
    with suppress(ValueError, RecursionError):
        given["class_budgets"] = json.loads(given["class_budgets"])
    return parse_options(given)


def _options[Command: Callable[..., Any]](name: str, field: FieldInfo) -> Iterator[Callable[[Command], Command]]:
    kind = get_args(field.annotation)[0] if get_origin(field.annotation) is Union else field.annotation
    described = {"help": _help(field), "default": field.default, "show_default": field.default is not None}
    if name in ID_LISTS:
        yield click.option(flag(name), multiple=True, metavar="ID", help=f"{field.description} Repeatable.")
        yield click.option(
            flag(f"{name}_from"),
            multiple=True,
            type=EXISTING_FILE,
            help=f"IDs for {flag(name)}, one a line or as JSON.",
        )
    elif name == "class_budgets":
        yield click.option(flag(name), metavar=f"[{'|'.join(get_args(BudgetRule))}|JSON]", **described)
    elif kind is bool:
        yield click.option(f"{flag(name)}/{flag(f'no_{name}')}", **described)
    elif get_origin(kind) is Literal:
        yield click.option(flag(name), type=click.Choice(get_args(kind)), **described)
    else:
        yield click.option(flag(name), type=kind, **described)


def _help(field: FieldInfo) -> str:
    """A description names another option in backquotes."""
    return re.sub(r"`(\w+)`", lambda quoted: flag(quoted[1]), field.description or "")


def _integer_if_possible(row_id: Any) -> Any:
    """What is no integer stays as it is, to be refused by name."""
    with suppress(ValueError):
        if isinstance(row_id, str):
            return int(row_id)
    return row_id
