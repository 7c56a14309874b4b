import asyncio
import io
import json

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from adapsne_client.reading import as_rows
from adapsne_protocol.archive import TooLargeError
from adapsne_protocol.shards import encode_shard
from adapsne_service.gateway.routes.tables import MOST_TABLE_BYTES
from adapsne_service.tables import launch
from adapsne_service.tables.messages import Task
from tests.stack import assert_problem, upload


def test_a_table_becomes_the_shard_that_the_sdk_would_make(gateway, http, tmp_path):
    columns = {"sku": [f"00{row}" for row in range(30)], "kind": ["a", "b"] * 15, "x": np.arange(30) % 7, "y": [1] * 30}
    pq.write_table(pa.table(columns), path := tmp_path / "stock.parquet")
    reading = {"label_column": "kind", "id_column": "sku", "columns": ["x"]}
    receipt = http.post("/tables/parquet", params=reading, content=path.read_bytes()).json()
    assert (receipt["id"], receipt["rows"]) == (upload(http, encode_shard(as_rows(path, **reading))), 30)
    assert list(gateway.data_dir.glob("drafts/*")) == []


def test_a_column_can_be_ignored_as_the_notes_advise_and_nothing_warns(gateway, http):
    ignored = http.post("/tables/csv?ignore_columns=y", content=b"x,y\n1,2\n3,5\n").json()
    assert ignored["id"] == http.post("/tables/csv", content=b"x\n1\n3\n").json()["id"]
    assert "UnsupportedFieldAttributeWarning" not in gateway.log_path.read_text()


@pytest.mark.parametrize(
    ("route", "table", "columns"),
    [
        ("csv/columns?encoding=cp1252", "café,x\n1,2\n".encode("cp1252"), ["café", "x"]),
        ("csv/columns?header=true", b"2020,2021\n1,2\n", ["2020", "2021"]),
        ("jsonl/columns", b'{"accel": {"x": 1, "raw": {"y": 2}}, "z": 3}\n', ["accel.x", "accel.raw.y", "z"]),
    ],
)
def test_the_columns_are_named_as_the_options_know_them(http, route, table, columns):
    assert http.post(f"/tables/{route}", content=table).json()["columns"] == columns
    kind, _, layout = route.partition("/columns")
    query = "&".join([layout.removeprefix("?"), *(f"columns={name}" for name in columns)])
    assert http.post(f"/tables/{kind}?{query}", content=table).json()["rows"] == 1


def test_a_table_cannot_make_the_gateway_open_a_file(http, tmp_path):
    Image.new("RGB", (4, 4)).save(picture := tmp_path / "private.png")
    (table := tmp_path / "paths.jsonl").write_text(json.dumps({"photo": str(picture)}))
    assert len(as_rows(table)) == 1
    assert_problem(http.post("/tables/jsonl", content=table.read_bytes()), 422, "names images")


def test_a_bad_table_is_refused_without_the_gateways_paths(http):
    reply = http.post("/tables/parquet", content=b"PAR1 and then nothing")
    assert_problem(reply, 422, "not a sound Parquet file")
    assert "/" not in reply.json()["detail"]


def test_a_table_past_the_limit_is_refused(http):
    reply = http.post("/tables/csv/columns", content=io.BytesIO(bytes(MOST_TABLE_BYTES + 1)))
    assert_problem(reply, 413, "adapsne sample FILE --server")


@pytest.mark.parametrize(("limit", "cause"), [("MOST_MEMORY_BYTES", "MiB to read"), ("MOST_READING_S", "s to read")])
def test_a_reader_past_its_limits_is_stopped(tmp_path, monkeypatch, limit, cause):
    (table := tmp_path / "small.csv").write_text("x\n1\n")
    monkeypatch.setattr(launch, limit, 0)
    before = psutil.Process().children()
    with pytest.raises(TooLargeError, match=cause):
        asyncio.run(launch.read_table(Task(table=table)))
    assert psutil.Process().children() == before
