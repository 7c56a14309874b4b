"""Files of arrays: .npy, .npz and safetensors."""

import math
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adapsne_client.extras import needing
from adapsne_client.features.batches import BATCH_BYTES, Meter, stack
from adapsne_protocol.archive import ZIP_MAGIC, TooLargeError, open_arrays
from adapsne_protocol.errors import InvalidInputError, listing, printable
from adapsne_protocol.rows import Rows, check_rows
from adapsne_protocol.shards import ARRAY_NAMES, read_shard

ARRAY_SUFFIXES = (".npy", ".npz", ".safetensors")
MAX_NPZ_BYTES = 16 << 30
COLUMNS = ("features", "labels", "ids")


@dataclass(frozen=True)
class Arrays:
    rows: Rows
    shape: tuple[int, ...]
    """Of the features before they were flattened."""
    unused: tuple[str, ...] = ()

    @property
    def features(self) -> NDArray[Any]:
        return self.rows.features.reshape(self.shape)


def read_arrays(path: Path) -> Arrays:
    if path.suffix.lower() == ".safetensors":
        return _read_safetensors(path)
    # As in numpy itself, the first bytes and not the suffix tell an .npz from an .npy.
    with path.open("rb") as file:
        is_archive = file.read(len(ZIP_MAGIC)) == ZIP_MAGIC
    return _read_npz(path) if is_archive else _read_npy(path)


def _read_npy(path: Path) -> Arrays:
    """Mapped and not loaded, so that a file larger than memory can go to a gateway."""
    with open_arrays(path, ARRAY_NAMES, math.inf):
        mapped = np.lib.format.open_memmap(path, mode="r")
    return Arrays(check_rows(mapped), mapped.shape)


def _read_npz(path: Path) -> Arrays:
    """Unlike a shard, a user's file may hold further arrays, such as a test set."""
    sizes = _array_sizes(path)
    if (size := sum(sizes.values())) > MAX_NPZ_BYTES:
        raise TooLargeError(
            f"it unpacks to {size:,} bytes, past the limit of {MAX_NPZ_BYTES >> 30} GiB: "
            "save the features as an .npy, or pass arrays to the SDK"
        )
    if "features" not in sizes or sizes.keys() <= set(ARRAY_NAMES):
        with open_arrays(path, ARRAY_NAMES, MAX_NPZ_BYTES) as arrays:
            shape = arrays["features"].shape
        return Arrays(read_shard(path, max_bytes=MAX_NPZ_BYTES), shape)
    with open_arrays(path, ("features", *sizes), MAX_NPZ_BYTES) as arrays:
        features = arrays["features"].read()
        labels, ids = (arrays[name].read() if name in arrays else None for name in COLUMNS[1:])
    return Arrays(check_rows(features, labels, ids), features.shape, _all_but(COLUMNS, sizes))


def _array_sizes(path: Path) -> dict[str, int]:
    try:
        with zipfile.ZipFile(path) as archive:
            return {member.filename.removesuffix(".npy"): member.file_size for member in archive.infolist()}
    except zipfile.BadZipFile, NotImplementedError, ValueError:
        return {}  # `open_arrays` names the damage.


def _read_safetensors(path: Path) -> Arrays:
    with needing("safetensors"):
        from safetensors import SafetensorError, safe_open
    try:
        with safe_open(path, "numpy") as file:
            names = file.keys()
            candidates = ["features"] if "features" in names else _all_but(COLUMNS, names)
            if len(candidates) != 1:
                raise InvalidInputError(f"it must hold one tensor, or one called 'features', but has {listing(names)}")
            features = _read_tensor(file.get_slice(candidates[0]))
            labels, ids = (file.get_tensor(name) if name in names else None for name in COLUMNS[1:])
    except SafetensorError as error:
        raise InvalidInputError(f"it is not a sound safetensors file: {printable(str(error))}") from None
    return Arrays(check_rows(features, labels, ids), features.shape, _all_but((*COLUMNS, *candidates), names))


def _read_tensor(tensor: Any) -> NDArray[Any]:
    if (element := tensor.get_dtype()).startswith(("BF", "F4", "F6", "F8")):
        raise InvalidInputError(f"numpy has no type for {element}: save float16 or float32, or pass the tensor itself")
    rows, *row_shape = tensor.get_shape() or [0]
    step = max(1, BATCH_BYTES // max(1, math.prod(row_shape)))
    return stack((tensor[start : min(start + step, rows)] for start in range(0, rows, step)), Meter(False, rows))


def _all_but(used: tuple[str, ...], names: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for name in names if name not in used)
