import io
import json
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image

from adapsne_client import InvalidInputError
from adapsne_client.reading import as_rows

ROWS = 60
RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame({"heat": RNG.normal(size=ROWS).round(6), "turns": RNG.integers(9, size=ROWS)})
FRAME = NUMBERS.assign(name=[f"{row:03}" for row in range(ROWS)], kind=["a", "b", None] * 20)
TEXTS = [f"where is card number {row} that I ordered" for row in range(ROWS)]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def hugging_face(frame):
    dataset = pytest.importorskip("datasets").Dataset.from_pandas(frame[::-1], preserve_index=False)
    return dataset.select(range(ROWS - 1, -1, -1))


FORMS = {
    "frame": lambda saved: FRAME,
    "nullable frame": lambda saved: FRAME.convert_dtypes().astype({"kind": "category"}),
    "object frame": lambda saved: FRAME.astype(object),
    "indexed frame": lambda saved: FRAME.set_index("name"),
    "arrow": lambda saved: pa.table(FRAME),
    "polars": lambda saved: pytest.importorskip("polars").from_pandas(FRAME.astype({"kind": "category"})),
    "records": lambda saved: FRAME.to_dict("records"),
    "hugging face": lambda saved: hugging_face(FRAME),
    "csv": lambda saved: saved("rows.csv", FRAME.to_csv()),
    "parquet": lambda saved: saved("rows.parquet", FRAME.set_axis(RNG.permutation(ROWS) // 2).to_parquet()),
    "json lines": lambda saved: saved("rows.jsonl", "\ufeff" + FRAME.to_json(orient="records", lines=True) + "\n"),
    "json": lambda saved: saved("rows.json", FRAME.to_json(orient="records", indent=1)),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_kind_of_table_gives_the_same_rows(saved, form):
    rows = as_rows(FORMS[form](saved), label_column="Kind", id_column="name")
    assert rows.features.tolist() == NUMBERS.to_numpy().tolist()
    assert (rows.labels.names, rows.labels.codes.tolist()) == (["a", "b"], [0, 1, -1] * 20)
    assert rows.ids.tolist() == FRAME["name"].tolist()
    assert rows.encoder == as_rows(NUMBERS).encoder != as_rows(NUMBERS[["turns", "heat"]]).encoder


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("PassengerId", RNG.integers(5, size=ROWS)),
        ("device_id", ["pi", "jetson"] * 30),
        ("order no", RNG.integers(10**8, size=ROWS)),
        ("n", np.arange(ROWS) * 10),
        ("n", RNG.permutation(ROWS) + 1000),
        ("n", [f"{value:x}-ab" for value in RNG.integers(10**12, size=ROWS)]),
        ("n", np.cumsum(RNG.uniform(0.009, 0.011, ROWS))),
        ("n", 1.7e12 + RNG.integers(30, size=ROWS)),
        ("n", pd.date_range("2024-01-01", periods=ROWS, tz="UTC")),
        ("n", ["31.12.2024 23:59", "1/2/24"] * 30),
        ("created_at", RNG.normal(size=ROWS)),
        ("Time (s)", RNG.normal(size=ROWS)),
        ("target", RNG.integers(2, size=ROWS)),
        ("Lable", RNG.integers(4, size=ROWS)),
        ("traget", ["cat", "dog"] * 30),
        ("file", [f"photos/{row}.jpg" for row in range(ROWS)]),
        ("notes", [None] * 59 + ["the belt was changed today"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("as_csv", [False, True])
def test_a_column_that_is_no_measurement_is_left_out_and_named(saved, caplog, name, values, as_csv):
    frame = NUMBERS.assign(**{name: values})
    rows = as_rows(saved("rows.csv", frame.to_csv(index=False)) if as_csv else frame)
    assert rows.features.tolist() == NUMBERS.to_numpy().tolist()
    assert f"Left out: {name!r}" in caplog.text


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("weight", np.sort(RNG.normal(size=ROWS))),
        ("price", RNG.integers(10**6, size=ROWS)),
        ("body_mass_index", RNG.normal(size=ROWS)),
        ("response_time", RNG.normal(size=ROWS)),
        ("humid", RNG.integers(99, size=ROWS)),
        ("glass", RNG.normal(size=ROWS)),
        ("T", RNG.normal(size=ROWS)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_measurement_is_kept(caplog, name, values):
    assert as_rows(NUMBERS.assign(**{name: values})).features[:, 2].tolist() == values.tolist()
    assert not caplog.text


def test_the_caller_chooses_columns_by_name_or_pattern():
    frame = pd.DataFrame({"id": [1, 2], "x [m]": [3, 4], "x [s]": [5, 6], "y": [7, 8]})
    assert as_rows(frame, columns=["Y", "id"]).features.tolist() == [[7, 1], [8, 2]]
    assert as_rows(frame, columns="*", ignore_columns="X [*").features.tolist() == [[1, 7], [2, 8]]


def test_a_column_called_label_gives_the_labels_unless_the_caller_has_others():
    frame = NUMBERS.assign(Label=[4, 5] * 30)
    assert as_rows(frame).labels.names == [4, 5]
    assert as_rows(frame, ignore_columns="label").labels is None
    rows = as_rows(frame, ["a"] * ROWS)
    assert (rows.labels.names, rows.features.shape[1]) == (["a"], 2)


@pytest.mark.parametrize(
    ("place", "name", "classes"),
    [(0, "digit", [0, 1, 2]), (1, "fault_class", [1.0, 2.0, None]), (2, "y", [-1, 1, 1]), (2, "species", [*"abc"])],
)
def test_a_feature_that_may_be_the_labels_is_pointed_out_until_the_caller_decides(caplog, place, name, classes):
    frame = NUMBERS.assign(turns=NUMBERS.heat**2)
    frame.insert(place, name, classes * 20)
    for decided in [{"label_column": name}, {"labels": [0] * ROWS}, {"columns": "*"}, {"ignore_columns": name}]:
        as_rows(frame, fill_missing=True, **decided)
    assert "no labels" not in caplog.text
    as_rows(frame, fill_missing=True)
    assert f"pass label_column={name!r}" in caplog.text


def test_a_category_sets_the_same_flags_in_any_company():
    some = as_rows(NUMBERS.assign(colour=["red", "green", None] * 20)).features[:3, 2:]
    more = as_rows(NUMBERS.assign(colour=["Red ", "green", "amber", "blue"] * 15)).features[:4, 2:]
    assert some.sum(axis=1).tolist() == [2, 2, 0]
    assert np.array_equal(some[:2], more[:2])
    assert len(np.unique(more, axis=0)) == 4


def test_the_richest_content_is_read(caplog):
    vectors = RNG.normal(size=(ROWS, 32)).astype(np.float32)
    assert np.array_equal(as_rows(NUMBERS.assign(review=TEXTS)).features, as_rows(TEXTS).features)
    assert "Left out: 'heat', 'turns' (numbers)" in caplog.text
    embedded = as_rows(NUMBERS.assign(review=TEXTS, vector=list(vectors))).features
    assert (embedded.dtype, embedded.tolist()) == (np.float32, vectors.tolist())


def test_instructions_and_chats_are_read_as_their_text(saved):
    alpaca = [{"instruction": text, "input": "", "output": "It is on its way."} for text in TEXTS]
    alpaca[5]["input"] = "sent in May"
    del alpaca[0]["input"]
    chats = [{"messages": [{"role": "user", "content": text} for text in record.values()]} for record in alpaca]
    expected = as_rows([" ".join(record.values()) for record in alpaca]).features
    for records in (alpaca, chats):
        assert np.array_equal(as_rows(saved("rows.jsonl", lines(records))).features, expected)


def test_records_may_nest_and_change_as_they_go(saved, monkeypatch, caplog):
    monkeypatch.setattr("adapsne_client.reading.tables.table.BATCH_ROWS", 1)
    monkeypatch.setattr("adapsne_client.reading.tables.rows.SAMPLE_ROWS", 2)
    records = [{"a": {"x": 1}, "b": 2}, {"b": "4", "a": {"x": 3}}, {"a": {"x": 0.5}, "b": True, "c": 1}]
    assert as_rows(saved("rows.jsonl", lines(records))).features.tolist() == [[1, 2], [3, 4], [0.5, 1]]
    assert "Left out: 'c'" in caplog.text


def test_a_table_may_hold_images_or_their_paths(saved):
    images, files = [Image.new("RGB", (9, 9), colour) for colour in ("red", "blue")], []
    for row, image in enumerate(images):
        image.save(file := io.BytesIO(), "png")
        files.append(saved(f"{row}.png", file.getvalue()))
    embedded = pa.table({"image": [{"bytes": path.read_bytes(), "path": None} for path in files], "width": [9, 9]})
    for table in (embedded, saved("list.csv", "file,label\n0.png,a\n1.png,b")):
        assert np.array_equal(as_rows(table).features, as_rows(images).features)


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        ("a.jsonl", '{"a": 1}\n{"a": ', {}, "line 2 is not valid JSON"),
        ("a.jsonl", '{"a": 1}\n7', {}, "line 2 must be an object"),
        ("a.jsonl", '{"a": "\\ud800"}', {}, "not valid Unicode"),
        ("a.json", '{\n"rows": []\n}', {}, "must hold an array of objects"),
        ("a.jsonl", '{"a": 1, "label": [1, 2]}', {}, "labels must be one value a row, not [1, 2]"),
        ("a.jsonl", "", {}, "no rows"),
        ("a.jsonl", '{"a": [1, 2]}\n{"a": [1]}', {}, "'a' (of no usable type)"),
        ("a.parquet", "PAR1", {}, "not a sound Parquet file"),
        ("a.csv", "a,b\n1,2", {"label_column": "c"}, "there is no column 'c', only 'a', 'b'"),
        ("a.csv", "a,Species\n1,2", {"label_column": "speces"}, "Did you mean 'Species'?"),
        ("a.csv", "a,b\n1,2", {"columns": "a,b"}, "Name each column by itself"),
        ("a.XLSX", "PK", {}, "Save the sheet as CSV"),
        ("a.csv.gz", "", {}, "Unpack it first"),
        ("a.csv", "ab,AB\n1,2", {"label_column": "Ab"}, "could be any of the columns 'ab', 'AB'"),
        ("a.csv", "a,b\n1,2\n,3", {"id_column": "a"}, "these rows have no ID: 1"),
        ("a.csv", "a,b\n1,2\n1,3", {"id_column": "a"}, "these repeat: 1"),
        ("a.csv", "a,b\n1,this is some text", {"columns": "*"}, "not from 'a' (numbers), 'b' (text)"),
    ],
)
def test_a_refusal_names_the_cause(saved, name, content, options, cause):
    with pytest.raises(InvalidInputError, match=f"{name}: .*{re.escape(cause)}"):
        as_rows(saved(name, content), **options)


def test_a_frames_own_column_is_no_feature_when_it_is_passed_as_the_labels(caplog):
    frame = NUMBERS.assign(grade=np.arange(ROWS) % 3)
    assert np.array_equal(as_rows(frame, labels=frame.grade).features, as_rows(NUMBERS).features)
    assert as_rows(frame, labels=frame.grade > 0).features.shape[1] == 3
    assert "look like" not in caplog.text
    as_rows(frame, labels=frame.grade.to_numpy())
    assert "The labels look like column 'grade'" in caplog.text
