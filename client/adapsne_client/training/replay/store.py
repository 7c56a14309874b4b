"""A replay buffer's file. SQLite makes each round whole or absent after a power cut, and keeps writers apart."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from adapsne_client.errors import BufferFileError
from adapsne_client.training.replay.contents import Changes
from adapsne_client.training.replay.exemplars import Exemplars, offset_type
from adapsne_protocol.errors import printable

APPLICATION_ID = int.from_bytes(b"ASNE")
FORMAT_VERSION = 1
LOCK_WAIT_S = 5
# EXTRA also syncs the folder, without which a power cut can undo a commit. macOS needs fullfsync to reach the disk.
SETTINGS = "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON"
CAUSES = {
    "SQLITE_BUSY": "another process or thread is updating it",
    "SQLITE_CANTOPEN": "its folder does not exist, or it is not a file that this user may open",
}
# IDs and labels are JSON, which tells 7 from "7" and holds integers past SQLite's own.
SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    "CREATE TABLE layout (width INTEGER, dtype TEXT, encoder TEXT, metric TEXT)",
    "CREATE TABLE exemplars (id TEXT UNIQUE, label TEXT, features BLOB, weight REAL, offsets BLOB, variance REAL)",
    "CREATE TABLE pending (id TEXT UNIQUE, action TEXT)",
)


@dataclass(frozen=True)
class Layout:
    width: int
    dtype: str
    encoder: str | None
    metric: str


@dataclass(frozen=True)
class Store:
    _database: sqlite3.Connection

    def count(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM exemplars").fetchone()[0])

    def layout(self) -> Layout | None:
        record = self._database.execute("SELECT * FROM layout").fetchone()
        return Layout(*record) if record else None

    def exemplars(self) -> Exemplars:
        records = self._database.execute("SELECT * FROM exemplars ORDER BY rowid").fetchall()
        if not records or not (layout := self.layout()):
            return Exemplars.of([], [], np.empty((0, 0), np.float32), np.empty(0))
        ids, labels, features, weights, offsets, variances = zip(*records, strict=True)
        dtype, shape = np.dtype(layout.dtype), (len(ids), layout.width)
        return Exemplars(
            np.array([*map(json.loads, ids)], object),
            np.array([*map(json.loads, labels)], object),
            np.frombuffer(b"".join(features), dtype).reshape(shape),
            np.array(weights),
            np.frombuffer(b"".join(offsets), offset_type(dtype)).reshape(shape),
            np.array(variances),
        )

    def put(self, kept: Exemplars, encoder: str | None, metric: str) -> None:
        """Rows are updated in place, so that pages which have not changed are spared the write."""
        layout = Layout(kept.features.shape[1], kept.features.dtype.str, encoder, metric)
        self._database.execute("DELETE FROM layout")
        self._database.execute("INSERT INTO layout VALUES (?, ?, ?, ?)", astuple(layout))
        offsets = kept.offsets.astype(offset_type(kept.features.dtype), copy=False)
        self._database.executemany(
            "INSERT INTO exemplars VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET "
            "features = excluded.features, weight = excluded.weight, offsets = excluded.offsets, "
            "variance = excluded.variance",
            zip(
                map(json.dumps, kept.ids),
                map(json.dumps, kept.labels),
                map(np.ndarray.tobytes, kept.features),
                kept.weights.tolist(),
                map(np.ndarray.tobytes, offsets),
                kept.variances.tolist(),
                strict=True,
            ),
        )

    def pending(self) -> Changes:
        changes = Changes([], [], [])
        for row_id, action in self._database.execute("SELECT * FROM pending ORDER BY rowid"):
            getattr(changes, action).append(json.loads(row_id))
        return changes

    def announce(self, changes: Changes) -> None:
        """Dropped rows leave at once. A drop overrides an add that is still pending, which may have been done."""
        self._database.executemany("DELETE FROM exemplars WHERE id = ?", ([json.dumps(each)] for each in changes.drop))
        self._database.executemany("REPLACE INTO pending VALUES (?, ?)", _steps(changes))

    def settle(self, changes: Changes) -> None:
        self._database.executemany("DELETE FROM pending WHERE id = ? AND action = ?", _steps(changes))


def _steps(changes: Changes) -> Iterator[tuple[str, str]]:
    return ((json.dumps(row_id), action) for action, ids in vars(changes).items() for row_id in ids)


@contextmanager
def transaction(path: Path, *, writes: bool) -> Iterator[Store]:
    """All that is done in the block is on the disk when it ends, and none of it if the block raises."""
    try:
        with closing(sqlite3.connect(path, timeout=LOCK_WAIT_S, isolation_level=None)) as database:
            database.executescript(SETTINGS)
            database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            _check_format(database)
            yield Store(database)
            database.execute("COMMIT")
    except sqlite3.Error as error:
        cause = CAUSES.get(getattr(error, "sqlite_errorname", ""), error)
        raise BufferFileError(f"cannot use {printable(str(path))} as a replay buffer: {cause}") from error


def _check_format(database: sqlite3.Connection) -> None:
    application, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not (application or version or tables):
        for statement in SCHEMA:
            database.execute(statement)
    elif application != APPLICATION_ID:
        raise sqlite3.DatabaseError("it is another program's database")
    elif version != FORMAT_VERSION:
        raise sqlite3.DatabaseError(f"its format is version {version}, not {FORMAT_VERSION}: upgrade adapsne-client")
