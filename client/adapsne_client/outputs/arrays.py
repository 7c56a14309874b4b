"""The chosen rows of an array, in its own shape and number type."""

from pathlib import Path
from typing import Any

import numpy as np

from adapsne_client.outputs.positions import Choice
from adapsne_client.reading.arrays import Arrays
from adapsne_protocol.rows import UNLABELLED


def write_arrays(path: Path, arrays: Arrays, choice: Choice) -> None:
    rows, positions = arrays.rows, choice.positions
    choice.check_length(len(rows))
    chosen: dict[str, Any] = {"features": rows.features[positions].reshape(-1, *arrays.shape[1:])}
    if rows.labels:
        codes, names = rows.labels.codes[positions], rows.labels.names
        # UNLABELLED is -1, and so reads the last entry.
        blank = ["" if names and isinstance(names[0], str) else np.nan] * (UNLABELLED in codes)
        chosen["labels"] = np.array([*names, *blank])[codes]
    if rows.ids is not None:
        ids = rows.ids[positions]
        chosen["ids"] = np.array(ids.tolist()) if ids.dtype.kind == "T" else ids
    with path.open("wb") as file:
        match path.suffix.lower():
            case ".npy":
                np.save(file, chosen["features"])
            case ".npz":
                np.savez(file, **chosen)
            case _:
                from safetensors.numpy import save

                file.write(save(chosen))
