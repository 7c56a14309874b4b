"""Lists of IDs on disk, in each form that `--output` writes or a job's page downloads."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from adapsne_client.outputs.ids import ID_HEADER
from adapsne_protocol.errors import InvalidInputError, printable
from adapsne_protocol.spreadsheet import from_cell
from adapsne_service.view.downloads import HEADERS


def read_ids(path: Path) -> list[Any]:
    """Takes a saved result or job too, so that one round's picks can be the next one's seen rows."""
    try:
        text = path.read_text("utf-8-sig")
        if path.suffix.lower() == ".csv":
            return _ids_in_csv(text)
        if path.suffix.lower() != ".json":
            return [line for line in text.split("\n") if line]
        document = json.loads(text)
    except (OSError, ValueError, RecursionError, csv.Error) as error:
        raise InvalidInputError(printable(f"cannot read IDs from {path}: {error}")) from None
    if isinstance(document, dict):
        document = document.get("result", document)
    ids = document.get("exemplar_ids") if isinstance(document, dict) else document
    if not isinstance(ids, list):
        raise InvalidInputError(printable(f"{path} must hold an array of IDs, or a result"))
    return ids


def _ids_in_csv(text: str) -> list[str]:
    records = list(filter(None, csv.reader(io.StringIO(text))))
    if any(len(record) > 1 for record in records) and tuple(records[0]) not in HEADERS.values():
        raise ValueError("it has several columns. For a file of rows, pass --seen-rows")
    ids = [from_cell(value) for value, *_ in records]
    return ids[1:] if ids[:1] == [ID_HEADER] else ids
