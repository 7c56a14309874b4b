import csv
import json
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from safetensors.numpy import save_file

import adapsne
from adapsne_client import InvalidInputError, OutputError, write_exemplars
from adapsne_client.reading import as_rows
from adapsne_protocol.options import SampleOptions

FRAME = pd.DataFrame(
    {
        "name": ["007", "=1+1", "'@a", "é", "-5"],
        "heat": [-1.5, 2.25, 1e-9, 4, 5],
        "turns": [1, 2, 2, -4, 5],
        "kind": ["a", "+b\nc", None, "a", "a"],
    }
)
NAMED = {"id_column": "name", "label_column": "kind"}
WINDOWS = {"window": 8, "hop": 3}
PIXELS = np.arange(60, dtype=np.uint8).reshape(5, 3, 4)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def picks(*indices, ids=None):
    return SimpleNamespace(indices=np.array(indices), exemplar_ids=ids or list(indices), given_rows=None)


def contents(rows, positions=slice(None)):
    labels = [[*rows.labels.names, None][code] for code in rows.labels.codes[positions]]
    return rows.features[positions].tolist(), labels, rows.ids[positions].tolist(), rows.encoder


@pytest.mark.parametrize("output", ["kept.csv", "kept.tsv", "kept.parquet", "kept.jsonl"])
@pytest.mark.parametrize("source", ["frame", "rows.csv", "rows.tsv", "rows.parquet", "rows.jsonl"])
def test_chosen_rows_read_back_the_same(source, output):
    FRAME.to_csv("rows.csv", sep=";", decimal=",")
    FRAME.to_csv("rows.tsv", sep="\t", decimal=",", index=False)
    FRAME.to_parquet("rows.parquet", row_group_size=2)
    FRAME.to_json("rows.jsonl", orient="records", lines=True)
    data = FRAME if source == "frame" else source
    write_exemplars(picks(4, 1, 2, 0), output, data)
    assert contents(as_rows(output, **NAMED)) == contents(as_rows(data, **NAMED), [4, 1, 2, 0])


def test_a_csv_keeps_its_form_and_its_text_stays_text(tmp_path, caplog):
    (tmp_path / "rows.csv").write_bytes("Title\n\n=name;heat\n007;-1,50\n;\n=1+1;2\né;3\n".encode("cp1252"))
    write_exemplars(picks(2, 1, 0), "kept.csv", "rows.csv", encoding="cp1252")
    assert (tmp_path / "kept.csv").read_text("cp1252") == "'=name;heat\né;3\n'=1+1;2\n007;-1,50\n"
    assert "apostrophe" in caplog.text


def test_a_csv_keeps_the_mark_by_which_excel_knows_utf_8(tmp_path):
    (tmp_path / "rows.csv").write_text("café,x\n1,2\n3,4\n", "utf-8-sig")
    write_exemplars(picks(1), "kept.csv", "rows.csv")
    assert (tmp_path / "kept.csv").read_text("utf-8") == "\ufeffcafé,x\n3,4\n"


@pytest.mark.parametrize("output", ["kept.parquet", "kept.jsonl"])
@pytest.mark.parametrize("ids", [["12", "13"], ["12E4", "1.10"]])
def test_ids_stay_text_when_the_chosen_ones_look_like_numbers(tmp_path, output, ids):
    (tmp_path / "rows.csv").write_text("Name,x\nab,1\n{},2\n{},4\n".format(*ids))
    write_exemplars(picks(1, 2, ids=ids), output, "rows.csv", id_column="name")
    assert as_rows(output, id_column="name").ids.tolist() == ids


def test_records_keep_their_own_fields(tmp_path):
    lines = ['{"a": 1, "b": {"c": [1, "é"]}}', '{"a": 2.5}']
    (tmp_path / "rows.jsonl").write_text("\n\n".join(lines), "utf-8")
    write_exemplars(picks(1, 0), "kept.jsonl", "rows.jsonl")
    assert (tmp_path / "kept.jsonl").read_text("utf-8").splitlines() == lines[::-1]


def test_ids_are_lines_an_array_or_a_column(tmp_path):
    for name in ["ids.txt", "ids.txt", "ids.json", "ids.csv"]:
        write_exemplars(picks(0, 1, ids=["=1+1", "a,b"]), name)
    assert (tmp_path / "ids.txt").read_text() == "=1+1\na,b\n"
    assert json.loads((tmp_path / "ids.json").read_text()) == ["=1+1", "a,b"]
    assert list(csv.reader((tmp_path / "ids.csv").read_text().splitlines())) == [["id"], ["'=1+1"], ["a,b"]]


@pytest.mark.parametrize("labels", [["a", "", "b", "a", "a"], [1, np.nan, 2, 1, 1]])
def test_arrays_keep_their_shape_labels_and_ids(labels):
    np.savez("rows.npz", features=PIXELS, labels=labels, ids=FRAME["name"].tolist())
    write_exemplars(picks(3, 1), "kept.npz", "rows.npz")
    write_exemplars(picks(3, 1), "kept.npy", PIXELS)
    assert contents(as_rows("kept.npz")) == contents(as_rows("rows.npz"), [3, 1])
    assert np.load("kept.npz")["features"].tolist() == np.load("kept.npy").tolist() == PIXELS[[3, 1]].tolist()


def test_safetensors_stay_safetensors():
    save_file({"features": PIXELS, "labels": np.arange(5), "ids": np.arange(5) + 10}, "rows.safetensors")
    write_exemplars(picks(3, 1), "kept.safetensors", "rows.safetensors")
    assert contents(as_rows("kept.safetensors")) == contents(as_rows("rows.safetensors"), [3, 1])


@pytest.mark.parametrize("output", ["kept.npy", "kept.csv"])
def test_chosen_windows_are_a_log_again(output):
    log = np.random.default_rng(0).normal(size=(40, 2))
    data = log if output == "kept.npy" else pd.DataFrame(log, columns=["x", "y"])
    write_exemplars(picks(5, 4), output, data, window=8, hop=3)
    assert np.array_equal(as_rows(output, window=8).features, as_rows(data, window=8, hop=3).features[[5, 4]])


@pytest.fixture
def photos(tmp_path):
    for name, pixels in zip(["cat/1.png", "cat/old/1.png", "dog/1.png"], PIXELS, strict=False):
        (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / "photos" / name)


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_images_are_copied_under_their_own_paths(tmp_path, photos):
    before, chosen = files(tmp_path / "photos"), ["cat/old/1.png", "cat/1.png"]
    (tmp_path / "empty").mkdir()
    for name in ["kept.v2", "empty"]:
        write_exemplars(picks(1, 0, ids=chosen), name, "photos")
        assert files(tmp_path / name) == {image: before[image] for image in chosen}
    assert files(tmp_path / "photos") == before


@pytest.mark.parametrize(
    ("output", "data", "result", "cause"),
    [
        ("photos", "photos", picks(0), "is an input"),
        ("photos/kept", "photos", picks(0), "within the data"),
        (".", "photos", picks(0), "a new or an empty folder"),
        ("kept", "photos", picks(0, 1, ids=["cat/1.png", "../rows.csv"]), "not files of the folder: '../rows.csv'"),
        ("kept.parquet", "photos", picks(0), "or is a new folder"),
        ("link.csv", "rows.csv", picks(0), "is an input"),
        ("rows.csv", FRAME, picks(0), "overwrite=True"),
        ("kept.csv", "rows.csv", picks(0, 5), "picks row 5, but the data has 5 rows"),
        ("kept.npy", PIXELS, picks(5), "picks row 5, but the data has 5 rows"),
        ("kept.npy", None, picks(0), "ends with one of .txt .json .csv$"),
    ],
)
def test_a_refusal_changes_no_file(tmp_path, photos, output, data, result, cause):
    FRAME.to_csv("rows.csv")
    (tmp_path / "link.csv").hardlink_to("rows.csv")
    before = files(tmp_path)
    with pytest.raises(InvalidInputError, match=cause):
        write_exemplars(result, output, data)
    assert files(tmp_path) == before


def test_a_write_that_fails_leaves_the_old_file(tmp_path, monkeypatch):
    def fail_halfway(table, path):
        path.write_text("half")
        raise OSError("No space left on device")

    write_exemplars(picks(0), "kept.parquet", FRAME)
    before = files(tmp_path)
    monkeypatch.setattr("pyarrow.parquet.write_table", fail_halfway)
    with pytest.raises(OutputError, match=r"cannot write .*kept\.parquet: No space"):
        write_exemplars(picks(1), "kept.parquet", FRAME, overwrite=True)
    assert files(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "content", "replaced"),
    [
        ("old.txt", b"4\n-2\n", True),
        ("old.txt", b"z.png\na b.png\n", True),
        ("old.json", b'["a b.png"]', True),
        ("old.txt", b"numpy\npandas\n", False),
        ("old.txt", b"\xff\xfe", False),
        ("old.json", b'[{"instruction": "a b.png"}]', False),
        ("old.json", b'{"1": 2}', False),
    ],
)
def test_only_a_list_of_ids_is_replaced_unasked(tmp_path, name, content, replaced):
    (tmp_path / name).write_bytes(content)
    with nullcontext() if replaced else pytest.raises(InvalidInputError, match="overwrite=True"):
        write_exemplars(picks(0, 1, ids=["a b.png", "c.png"]), name)
    assert ((tmp_path / name).read_bytes() != content) == replaced


@pytest.mark.parametrize("name", ["rows.csv", "rows.npz"])
def test_data_that_changed_is_matched_by_id_or_refused(name):
    frame = pd.DataFrame({"name": np.arange(40) + 1, "x": np.random.default_rng(0).normal(size=40)})
    options = {"id_column": "name"} if name.endswith("csv") else {}

    def save(rows):
        rows.to_csv(name, index=False) if options else np.savez(name, features=rows[["x"]], ids=rows["name"])

    save(frame)
    result = adapsne.sample_rows(as_rows(name, **options), SampleOptions(count=5))
    save(frame[::-1])
    write_exemplars(result, f"kept.{name}", name, **options)
    assert as_rows(f"kept.{name}", **options).ids.tolist() == result.exemplar_ids

    save(frame.drop(index=result.indices[2]))
    with pytest.raises(InvalidInputError, match=f"no row has these exemplars' IDs.*: {result.exemplar_ids[2]}$"):
        write_exemplars(result, f"other.{name}", name, **options)


def test_positions_are_not_taken_for_the_ids_of_a_column():
    with pytest.raises(InvalidInputError, match="may be only positions"):
        write_exemplars(picks(1, 2), "kept.csv", pd.DataFrame({"n": [1, 2, 3], "x": [5, 6, 8]}), id_column="n")


@pytest.mark.parametrize("output", ["kept.npy", "kept.csv"])
@pytest.mark.parametrize(
    ("sampled", "written", "rows", "fits"),
    [({}, {}, 40, True), ({}, {}, 39, False), ({}, {}, 41, False), (WINDOWS, {}, 40, False)]
    + [(WINDOWS, WINDOWS, rows, rows in (38, 40)) for rows in (37, 38, 40, 41)],
)
def test_positions_are_trusted_only_in_data_of_the_sampled_length(output, sampled, written, rows, fits):
    log = np.random.default_rng(0).normal(size=(41, 2))
    result = adapsne.sample_rows(as_rows(log[:40], **sampled), SampleOptions(count=2, exclude=[0]))
    data = log[:rows] if output == "kept.npy" else pd.DataFrame(log[:rows], columns=["x", "y"])
    with nullcontext() if fits else pytest.raises(InvalidInputError, match="not what was sampled"):
        write_exemplars(result, output, data, **written)
