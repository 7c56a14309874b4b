"""A result's lists of IDs as files."""

import csv
import io
from collections.abc import Iterable
from typing import Literal

from pydantic_core import to_json

from adapsne_protocol.results import Selection
from adapsne_protocol.spreadsheet import to_cell

IdList = Literal["exemplars", "suspects", "copies"]
FileKind = Literal["json", "csv"]
Record = tuple[str | int | float | None, ...]
HEADERS: dict[IdList, tuple[str, ...]] = {
    "exemplars": ("id", "rank", "position", "represents"),
    "suspects": ("id", "label", "likely_label", "confidence"),
    "copies": ("id", "copy_of"),
}


def id_file(result: Selection, name: IdList, kind: FileKind) -> bytes:
    """JSON holds the IDs alone, exactly as they were given. CSV adds what is known of each."""
    records = _records(result, name)
    if kind == "json":
        return to_json([record[0] for record in records])
    writer = csv.writer(text := io.StringIO())
    writer.writerow(HEADERS[name])
    writer.writerows([to_cell(value) if isinstance(value, str) else value for value in record] for record in records)
    return text.getvalue().encode()


def _records(result: Selection, name: IdList) -> Iterable[Record]:
    match name:
        case "exemplars":
            ranks = range(1, len(result.exemplar_ids) + 1)
            return zip(result.exemplar_ids, ranks, result.indices.tolist(), result.represents, strict=True)
        case "suspects":
            return ((each.id, each.label, each.likely_label, each.confidence) for each in result.suspect_labels)
        case "copies":
            return ((copy, burst.id) for burst in result.near_copies for copy in burst.copy_ids)
