"""All that can be refused before a byte is sent."""

from dataclasses import replace
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from adapsne_protocol.errors import InvalidInputError, listing
from adapsne_protocol.options import SampleOptions, describe_faults
from adapsne_protocol.outline import Outline, check_comparable, check_row_count
from adapsne_protocol.request import check_request
from adapsne_protocol.rows import Rows


def check_job(rows: Rows, options: SampleOptions, seen_rows: Rows | None) -> None:
    check_row_count(len(rows))
    check_request(len(rows), rows.labels, rows.ids, options)
    if seen_rows:
        check_row_count(len(seen_rows))
        check_comparable([("the new data", outline_of(rows)), ("the seen data", outline_of(seen_rows))])


def outline_of(rows: Rows) -> Outline:
    """Without IDs, which may repeat among seen rows."""
    return replace(Outline.of(rows), ids=None)


def check_message[Message: BaseModel](kind: type[Message], **fields: Any) -> Message:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise InvalidInputError(describe_faults(error.errors())) from None


def path_segment(name: str) -> str:
    """A name that stays one part of a URL's path."""
    if not isinstance(name, str) or name in ("", ".", "..") or "/" in name or not name.isprintable():
        raise InvalidInputError(f"{listing([name])} is not an ID or name that a gateway gives")
    return quote(name, safe="")
