"""What the gateway and the reading process tell each other."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from adapsne_protocol.jobs import Message

TableKind = Literal["csv", "tsv", "parquet", "jsonl", "ndjson", "json"]
Encoding = Literal["utf-8", "cp1252", "utf-16", "cp1250", "cp1251", "cp932", "gb18030"]


# FastAPI silences a needless warning about query models only while it sets a route up.
class TableLayout(Message, defer_build=False):
    """What decides a CSV file's columns."""

    header: bool | None = None
    """Whether the first row names the columns. By default the file decides."""
    encoding: Encoding = "utf-8"


class TableOptions(TableLayout):
    """Those of the SDK's ways of reading that touch neither files nor the network."""

    label_column: str | None = None
    """The column of class names. By default, one that is called "label"."""
    id_column: str | None = None
    """The column of IDs. By default, rows are known by their position."""
    columns: list[str] = Field(default=[])
    """The only columns to use as features."""
    ignore_columns: list[str] = Field(default=[])
    """Columns not to use as features."""
    fill_missing: bool = False
    """Put its column's median in place of a missing number."""
    decimal: Literal[".", ","] | None = None
    """A CSV file's decimal mark. Once it is named, the other mark may stand between thousands."""


class Task(Message):
    table: Path
    shard: Path | None = None
    """Where to write the rows. Without it, only the columns' names are read."""
    options: TableOptions = TableOptions()


class Finding(Message):
    columns: list[str] = Field(default=[])
    notes: list[str] = Field(default=[])
    refusal: str | None = None
