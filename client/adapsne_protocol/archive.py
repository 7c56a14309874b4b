"""The arrays in an .npy or .npz from a stranger. Each header is checked against the bytes before any is allocated."""

import io
import os
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from adapsne_protocol.errors import AdapSNEError, InvalidInputError, listing

BLOCK_BYTES = 1 << 20
MOST_HEADER_BYTES = 1 << 12
MOST_DIRECTORY_BYTES = 1 << 16
ZIP_MAGIC = b"PK"
ZIP_ENCRYPTED = 1
# All the ways in which zipfile and numpy's header parser report bad bytes.
DAMAGE = (zipfile.BadZipFile, zlib.error, tokenize.TokenError, ArithmeticError, EOFError, LookupError)
DAMAGE_IN_HEADERS = (NotImplementedError, RecursionError, SyntaxError, TypeError, ValueError)

Source = str | os.PathLike[str] | IO[bytes] | Callable[[], AbstractContextManager[IO[bytes]]]
"""A path, an open file, or a way to open one."""


class TooLargeError(InvalidInputError):
    """The input is past a stated limit."""


@dataclass(frozen=True)
class StoredArray:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    fortran_order: bool
    stream: IO[bytes]
    """Stands at the first value, so an array can be read only once."""

    def read(self) -> NDArray[Any]:
        return self._take(self.shape)

    def blocks(self) -> Iterator[NDArray[Any]]:
        """Runs of whole rows, in order."""
        rows, row_shape = self.shape[0], self.shape[1:]
        row_bytes = max(1, prod(row_shape) * self.dtype.itemsize)
        step = max(1, rows if self.fortran_order else BLOCK_BYTES // row_bytes)
        for start in range(0, rows, step):
            yield self._take((min(step, rows - start), *row_shape))

    def _take(self, shape: tuple[int, ...]) -> NDArray[Any]:
        data = self.stream.read(prod(shape) * self.dtype.itemsize)
        return np.ndarray(shape, self.dtype, data, order="F" if self.fortran_order else "C")


@contextmanager
def open_arrays(source: Source, names: tuple[str, ...], max_bytes: float) -> Iterator[dict[str, StoredArray]]:
    """Find the arrays by name. The first of `names` is required, and is what an .npy holds."""
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            file: IO[bytes] = stack.enter_context(Path(source).open("rb"))
        else:
            file = stack.enter_context(source()) if callable(source) else source
        size = file.seek(0, os.SEEK_END)
        magic = _peek(file, len(npy.MAGIC_PREFIX))
        try:
            if magic == npy.MAGIC_PREFIX:
                _check_size(size, max_bytes)
                yield {names[0]: _stored_array(names[0], file, size)}
            elif magic.startswith(ZIP_MAGIC):
                archive = stack.enter_context(_open_zip(file))
                yield {
                    name: _stored_array(name, stack.enter_context(archive.open(member)), member.file_size)
                    for name, member in _members(archive, size, names, max_bytes).items()
                }
            else:
                raise InvalidInputError("this is not an .npy or .npz file: write it with numpy.save or numpy.savez")
        except AdapSNEError:
            raise
        except DAMAGE + DAMAGE_IN_HEADERS as error:
            raise InvalidInputError(f"the file is truncated or damaged ({str(error)[:120]})") from None


def _peek(stream: IO[bytes], count: int) -> bytes:
    stream.seek(0)
    start = stream.read(count)
    stream.seek(0)
    return start


def _check_size(size: int, max_bytes: float) -> None:
    if size > max_bytes:
        raise TooLargeError(
            f"the arrays unpack to {size:,} bytes, past the limit of {max_bytes:,}: cut the rows into several shards"
        )


def _open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    # zipfile builds an object for each entry before it returns, and has no public way to ask how many there are.
    end_record = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    if end_record and end_record[zipfile._ECD_SIZE] > MOST_DIRECTORY_BYTES:  # type: ignore[attr-defined]
        raise InvalidInputError("the archive holds far more files than a shard has arrays")
    return zipfile.ZipFile(file)


def _members(
    archive: zipfile.ZipFile, size: int, names: tuple[str, ...], max_bytes: float
) -> dict[str, zipfile.ZipInfo]:
    members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
    if names[0] not in members or not set(members) <= set(names):
        raise InvalidInputError(
            f"an .npz must hold {names[0]!r} and may hold {listing(names[1:])}, "
            f"but this one holds {listing(list(members)) or 'nothing'}"
        )
    # zipfile stops at the declared size, but only deflate is unpacked in bounded steps.
    _check_size(sum(member.file_size for member in members.values()), max_bytes)
    for member in members.values():
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & ZIP_ENCRYPTED:
            raise InvalidInputError("the .npz is encrypted or oddly compressed: write it with numpy.savez")
        if not 0 <= member.header_offset < size:
            raise zipfile.BadZipFile("an array lies outside the file")
    return members


def _stored_array(name: str, stream: IO[bytes], size: int) -> StoredArray:
    """It never seeks, which would turn off the check of a zip member's CRC."""
    is_short = npy.read_magic(stream) == (1, 0)
    length = stream.read(2 if is_short else 4)
    # numpy would read as long a header as the file claims to have.
    header = io.BytesIO(length + stream.read(min(int.from_bytes(length, "little"), MOST_HEADER_BYTES)))
    shape, fortran_order, dtype = (npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0)(header)
    if dtype.hasobject:
        raise InvalidInputError(
            f"{name} are pickled Python objects, which are never loaded: "
            "save an array of numbers or text, such as array.astype(str) once missing labels are set to ''"
        )
    if dtype.kind == "V" or not dtype.itemsize:
        raise InvalidInputError(f"{name} must be a plain array of numbers or text, not {str(dtype)[:80]}")
    promised, present = prod(shape) * dtype.itemsize, size - stream.tell()
    if promised != present or min(shape, default=0) < 0:
        raise InvalidInputError(
            f"the file is truncated or damaged: {name} of shape {shape} need {promised:,} bytes, but have {present:,}"
        )
    return StoredArray(shape, dtype, fortran_order, stream)
