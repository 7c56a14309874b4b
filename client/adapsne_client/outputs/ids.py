"""Lists of IDs: one a line, a JSON array, or a CSV column."""

import csv
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from adapsne_protocol.errors import InvalidInputError, listing
from adapsne_protocol.spreadsheet import to_cell

ID_SUFFIXES = (".txt", ".json")
ID_HEADER = "id"


def check_lines(ids: Iterable[int | str]) -> None:
    if unfit := [row_id for row_id in ids if isinstance(row_id, str) and row_id.splitlines() != [row_id]]:
        raise InvalidInputError(f"these IDs do not fit on one line each, so write a .json file: {listing(unfit)}")


def holds_ids(path: Path, ids: Iterable[int | str]) -> bool:
    """Whether a file is an earlier output and not the user's own notes or records: it has integers, or one of `ids`."""
    try:
        text = path.read_text("utf-8")
        entries = json.loads(text) if path.suffix.lower() == ".json" else text.splitlines()
    except OSError, ValueError, RecursionError:
        return False
    if not isinstance(entries, list):
        return False
    names = set(map(str, entries))
    return all(name.removeprefix("-").isdecimal() for name in names) or not names.isdisjoint(map(str, ids))


def write_ids(path: Path, ids: Sequence[int | str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        match path.suffix.lower():
            case ".csv":
                csv.writer(file).writerows([to_cell(str(value))] for value in [ID_HEADER, *ids])
            case ".json":
                file.write(f"{json.dumps(ids)}\n")
            case _:
                file.writelines(f"{row_id}\n" for row_id in ids)
