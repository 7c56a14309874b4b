"""The exemplars on disk: their IDs, their rows or their images."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack

from adapsne_client.extras import needing
from adapsne_client.outputs.drafts import drafting
from adapsne_client.outputs.ids import ID_SUFFIXES, check_lines, holds_ids, write_ids
from adapsne_client.outputs.images import check_folder, copy_images
from adapsne_client.outputs.positions import choose
from adapsne_client.reading.arrays import ARRAY_SUFFIXES
from adapsne_client.reading.options import ReadArguments, parse_read_options
from adapsne_client.reading.sources import TABLE_SUFFIXES, is_table, open_arrays, open_table, path_of, reading_from
from adapsne_protocol.errors import InvalidInputError, printable
from adapsne_protocol.results import Selection

__all__ = ["check_destination", "output_kind", "write_exemplars"]

ROW_SUFFIXES = tuple(suffix for suffix in TABLE_SUFFIXES if suffix not in ID_SUFFIXES)


def write_exemplars(
    result: Selection,
    destination: str | os.PathLike[str],
    data: Any = None,
    *,
    overwrite: bool = False,
    **options: Unpack[ReadArguments],
) -> None:
    """Write the exemplars, best first. The suffix says how, and the destination appears whole or not at all.

    A .txt or .json file gets the IDs. A table or array file gets the chosen rows of `data`, and a folder its chosen
    images. `data` and `options` are those that were sampled, though data with IDs may have changed since. Without
    `overwrite`, only a list of IDs is replaced.
    """
    path, parsed = Path(destination).expanduser(), parse_read_options(options)
    check_destination(path, data, ids=result.exemplar_ids, overwrite=overwrite)
    suffix, source = path.suffix.lower(), path_of(data)
    with reading_from(data), drafting(path) as draft:
        if output_kind(path, data) == "IDs":
            write_ids(draft, result.exemplar_ids)
        elif suffix in ROW_SUFFIXES:
            table = open_table(data, parsed)
            from adapsne_client.outputs.tables import write_table
            from adapsne_client.reading.tables.rows import read_ids

            ids = read_ids(table, parsed.id_column) if parsed.id_column else None
            text_ids = parsed.id_column if ids is not None and ids.dtype.kind == "T" else None
            write_table(draft, table, choose(result, parsed, ids), text_ids)
        elif suffix in ARRAY_SUFFIXES:
            from adapsne_client.outputs.arrays import write_arrays

            arrays = open_arrays(data)
            write_arrays(draft, arrays, choose(result, parsed, arrays.rows.ids))
        elif source:
            copy_images(draft, source, result.exemplar_ids)


def output_kind(path: Path, data: Any) -> Literal["IDs", "rows", "images"]:
    suffix = path.suffix.lower()
    if suffix in ID_SUFFIXES or (suffix == ".csv" and not is_table(data)):
        return "IDs"
    return "rows" if suffix in (*ROW_SUFFIXES, *ARRAY_SUFFIXES) else "images"


def check_destination(
    path: Path,
    data: Any,
    *,
    ids: Sequence[int | str] | None = None,
    overwrite: bool = False,
    inputs: Iterable[Path] = (),
) -> None:
    """Refuse before a job what would be refused after it.

    `ids` are the rows' own, once they are known. `inputs` are further files that must not be replaced.
    """
    suffix, source = path.suffix.lower(), path_of(data)
    for other in filter(None, [source, *inputs]):
        if path.exists() and other.exists() and path.samefile(other):
            raise InvalidInputError(printable(f"{path} is an input, so it cannot be the output too"))
    if not path.parent.is_dir():
        raise InvalidInputError(printable(f"there is no folder {path.parent} for the output"))
    if not os.access(path.parent, os.W_OK):
        raise InvalidInputError(printable(f"the folder {path.parent} cannot be written to"))
    if source and source.is_dir() and suffix not in (*TABLE_SUFFIXES, *ARRAY_SUFFIXES, *ID_SUFFIXES):
        check_folder(path, source)
        return
    if suffix not in (suffixes := _suffixes_for(data)):
        folder = ", or is a new folder" if source and source.is_dir() else ""
        raise InvalidInputError(f"the output for this data ends with one of {' '.join(suffixes)}{folder}")
    if path.exists() and not path.is_file():
        raise InvalidInputError(printable(f"{path} is there already, and is not a file"))
    if path.exists() and not overwrite and not (suffix in ID_SUFFIXES and (ids is None or holds_ids(path, ids))):
        raise InvalidInputError(printable(f"{path} is there already: choose another name, or pass overwrite=True"))
    if suffix == ".txt" and ids:
        check_lines(ids)
    if suffix == ".safetensors":
        with needing("safetensors"):
            import safetensors  # noqa: F401


def _suffixes_for(data: Any) -> tuple[str, ...]:
    if is_table(data):
        return (*ID_SUFFIXES, *ROW_SUFFIXES)
    source = path_of(data)
    if source and source.suffix.lower() == ".safetensors":
        return (*ID_SUFFIXES, ".csv", *ARRAY_SUFFIXES)
    if (source and not source.is_dir()) or hasattr(data, "__array__"):
        return (*ID_SUFFIXES, ".csv", ".npy", ".npz")
    return (*ID_SUFFIXES, ".csv")
