"""Embeddings on disk, by the content of their rows. Each batch is kept as it ends, so a stopped run resumes."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adapsne_client.features.batches import Featuriser
from adapsne_protocol.errors import InvalidInputError, printable

BUSY_TIMEOUT_S = 60
STORED_TYPE = np.dtype("<f4")


def cached(featuriser: Featuriser, content_of: Callable[[Any], bytes]) -> Featuriser:
    path = _folder() / f"{featuriser.name}.sqlite"
    with _opened(path) as database:
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")

    def run(items: list[Any]) -> NDArray[np.float32]:
        keys = [hashlib.sha256(content_of(item)).digest() for item in items]
        with _opened(path) as database:
            query = f"SELECT key, vector FROM vectors WHERE key IN ({','.join('?' * len(keys))})"
            vectors = dict(database.execute(query, keys))
        if new := {key: item for key, item in zip(keys, items, strict=True) if key not in vectors}:
            encoded = featuriser.run(list(new.values())).astype(STORED_TYPE)
            vectors.update(zip(new, map(np.ndarray.tobytes, encoded), strict=True))
            with _opened(path) as database:
                database.executemany(
                    "INSERT OR IGNORE INTO vectors VALUES (?, ?)", [(key, vectors[key]) for key in new]
                )
        return np.stack([np.frombuffer(vectors[key], STORED_TYPE) for key in keys])

    return replace(featuriser, run=run)


def _folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "adapsne"
    return Path(os.environ.get("ADAPSNE_CACHE_DIR") or usual)


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction on a connection of its own, so that threads and processes can share the file."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=BUSY_TIMEOUT_S)) as database, database:
            yield database
    except (OSError, sqlite3.Error) as error:
        raise InvalidInputError(
            printable(f"cannot use the cache {path} ({error}): delete it, set ADAPSNE_CACHE_DIR, or pass cache=False")
        ) from None
