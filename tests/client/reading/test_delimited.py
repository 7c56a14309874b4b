import csv
import io
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapsne_client import InvalidInputError
from adapsne_client.reading import as_rows

FEATURES = np.random.default_rng(0).normal(size=(30, 3)) * [1, 1000, 1e-7]
IDS = [f"{row:03}" for row in range(30)]
LABELS = ["cat", "dog, old", "NA"] * 10
HEADER = ["name", "a", "b", "c", "kind"]
RECORDS = [[name, *map(str, row), label] for name, row, label in zip(IDS, FEATURES, LABELS, strict=True)]
NAMED = {"label_column": "kind", "id_column": "name"}


def text(records=(HEADER, *RECORDS), **style):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n"} | style).writerows(records)
    return buffer.getvalue()


def with_commas(**style):
    return text([HEADER, *([value.replace(".", ",") for value in record] for record in RECORDS)], **style)


FORMS = {
    "clean": text(),
    "semicolons": text(delimiter=";"),
    "tabs": text(delimiter="\t"),
    "bars": text(delimiter="|"),
    "decimal commas": with_commas(delimiter=";"),
    "decimal commas and tabs": with_commas(delimiter="\t"),
    "quoted decimal commas": with_commas(),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "BOM and CRLF": "\ufeff" + text(lineterminator="\r\n"),
    "CR": text(lineterminator="\r"),
    "no last newline": text().rstrip(),
    "letter case": text([[" Name", "A", "B ", "C", "KIND"], *RECORDS]),
    "spaces": text([[f" {value} " for value in record] for record in (HEADER, *RECORDS)]),
    "empty rows": text([[], HEADER, [""] * 5, *RECORDS[:9], [], ["  "], [" "] * 5, ["", ""], *RECORDS[9:], [""] * 5]),
    "title": text([["Readings, March"], [], ["Site", "north"], HEADER, *RECORDS]),
    "padded title": "\ufeff" + text([["Readings", *[""] * 4], [""] * 5, HEADER, *RECORDS], lineterminator="\r\n"),
    "padded notes": text([["Pump", *[""] * 4], ["Date:", "2024-03-01", "", "", ""], [""] * 5, HEADER, *RECORDS]),
    "units": text([HEADER, ["", "°C", "1/min", "m/s2", ""], *RECORDS]),
    "two files joined": "\ufeff" + text([HEADER, *RECORDS[:9]]) + "\ufeff" + text([HEADER, *RECORDS[9:]]),
    "title of two lines": text([["Readings\nMarch"], HEADER, *RECORDS]),
    "header of two lines": text([["name", "a", "b", "c", "kind", "some\nnotes"], *([*r, ""] for r in RECORDS)]),
    "header as a comment": "# " + text(),
    "separator hint": "sep=;\n" + text(delimiter=";"),
    "pandas index": text([["", *HEADER], *([row, *record] for row, record in enumerate(RECORDS))]),
    "pandas index twice": text([["", "Unnamed: 0", *HEADER], *([5, 5, *record] for record in RECORDS)]),
    "trailing delimiter": text([[*record, ""] for record in (HEADER, *RECORDS)]),
    "total": text([HEADER, *RECORDS, ["Total", *FEATURES.sum(axis=0), ""]]),
    "total of one column": text([HEADER, *RECORDS, [], ["", "", "1,234.5", "-", " Grand total:"], [""] * 5]),
    "total and average": text([HEADER, *RECORDS, ["SUM", 1, 2, 3, ""], ["Average", 4, 5, "6e-9", ""]]),
}


def assert_clean(rows):
    assert rows.features.tolist() == FEATURES.tolist()
    assert rows.ids.tolist() == IDS
    assert [rows.labels.names[code] for code in rows.labels.codes] == LABELS


@pytest.mark.parametrize("form", FORMS)
def test_each_way_of_saving_gives_the_same_rows(saved, form):
    rows = as_rows(saved("rows.csv", FORMS[form]), **NAMED)
    assert_clean(rows)
    assert rows.encoder == as_rows(saved("clean.csv", text()), **NAMED).encoder


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_refused_until_it_is_named(saved, encoding):
    path = saved("rows.tsv", ("Températures\n" + text(delimiter="\t")).encode(encoding))
    with pytest.raises(InvalidInputError, match=r"not utf-8 text.*pass encoding=NAME"):
        as_rows(path, **NAMED)
    assert_clean(as_rows(path, **NAMED, encoding=encoding))


def test_columns_without_a_header_count_from_one(saved, caplog):
    assert_clean(as_rows(saved("rows.csv", text(RECORDS)), id_column=1, label_column="5"))
    assert "called 1 to 5" in caplog.text


@pytest.mark.parametrize(
    ("content", "options", "features"),
    [
        ("0,1\n5,6\n7,8", {}, [[5, 6], [7, 8]]),
        ("0,1\n5,6", {"header": False}, [[0, 1], [5, 6]]),
        ("400,410\n5,6", {"header": True}, [[5, 6]]),
        ("400,410,kind\n5,6,a\n7,8,b", {"label_column": "kind"}, [[5, 6], [7, 8]]),
        ("1,5;2,5\n3,5;4", {}, [[1.5, 2.5], [3.5, 4]]),
        ("x;y\n1,500;2\n3,250;4", {}, [[1.5, 2], [3.25, 4]]),
        ("1.5e+00 2.0e+00\n3.0e+00   4.0e+00", {}, [[1.5, 2], [3, 4]]),
        ('x,on\n"[1, 2]",True\n"[3, 4]",FALSE', {}, [[1, 2, 1], [3, 4, 0]]),
        ("x,x\n+1,.5\n-2,5.", {}, [[1, 0.5], [-2, 5]]),
        ("x;y\n16.490;1.234.567,5\n817;0,5", {"decimal": ","}, [[16490, 1234567.5], [817, 0.5]]),
        ("x;y\n16.490;1,234.5\n817;2", {"decimal": "."}, [[16.49, 1234.5], [817, 2]]),
        ("x;y\n16.490;0.125\n817;2", {}, [[16.49, 0.125], [817, 2]]),
        ("x,y,\n1,2,a\n3,4,b", {}, [[1, 2], [3, 4]]),
        ("x,y\n1,#DIV/0!\n2,4", {"fill_missing": True}, [[1, 4], [2, 4]]),
        ("x\n1\n\n2", {}, [[1], [2]]),
        ("x,y\n1,NA\n2,4\n,6", {"fill_missing": True}, [[1, 5], [2, 4], [1.5, 6]]),
    ],
)
def test_numbers_as_people_write_them(saved, content, options, features):
    assert as_rows(saved("rows.csv", content), **options).features.tolist() == features


@pytest.mark.parametrize(
    ("values", "labels", "ids"),
    [
        (["1", "-2", "30"], [-2, 1, 30], [1, -2, 30]),
        (["1", "007", "2"], ["007", "1", "2"], ["1", "007", "2"]),
        (["1.0", "NaN", "2.0"], [1, 2], ["1.0", "NaN", "2.0"]),
        (["good", "#N/A", "NA"], ["NA", "good"], ["good", "#N/A", "NA"]),
        (["None", "é/1.jpg", "'=1+1"], ["=1+1", "None", "é/1.jpg"], ["None", "é/1.jpg", "=1+1"]),
        ([str(2**63 - 1), "0", "1"], [0, 1, 2**63 - 1], [2**63 - 1, 0, 1]),
    ],
)
def test_labels_and_ids_are_numbers_only_if_nothing_is_lost(saved, values, labels, ids):
    rows = as_rows(saved("rows.csv", text([["name", "kind", "x"], *([v, v, 1] for v in values)])), **NAMED)
    assert (rows.labels.names, rows.ids.tolist()) == (labels, ids)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the file is empty"),
        ("a,b\n", "no rows"),
        ("a,b", "no rows"),
        ("a,b\n1,2\n3\n4,5\n", "a row has 1 values and not 2: '3'. If it was cut short"),
        ("a,b\n1,2\n3,4\n5,6,7\n8,9\n", "A value that holds ',' needs quotes"),
        ("a,b\n1,2,3\n4,5,6\n", "line 1 has 2 values, but the rows below it have 3"),
        ('a,b\n1,"x\n2,"y"\n', "a quote on line 2"),
        ('a,b\n1,x\n2,"y\n3,z\n', "a quote on line 3"),
        ("heat\n1,5\n2,5\n", "line 1 has 1 values, but the rows below it have 2"),
        ("a,b\nERR,1\n1,2\n3,4\n", "column 'a' holds numbers, but also 'ERR' in row 0"),
        ("a,b\n5 kg,2 m\n1,2\n3,4\n", "column 'a' holds numbers, but also '5 kg' in row 0"),
        ("a;b\n1;817\n2;16.490\n", "but also '16.490' in row 1 (the first row is 0). Name the file's decimal mark"),
        ('a,b\n1,"1,234"\n2,"5,678"\n', "column 'b' holds numbers, but also '1,234'"),
        ("a;b\n1,5;1.234,5\n2,5;2,5\n", "column 'b' holds numbers, but also '1.234,5'"),
        ("a;b\n1,5;1\xa0234,5\n2,5;5\u202f678,5\n", "column 'b' holds numbers, but also '1\\xa0234,5'"),
        ("a,b\n1,5%\n2,7%\n", "column 'b' holds numbers, but also '5%'"),
        ("a\n" + "1\n" * 20 + "ERR\n", "column 'a' holds numbers, but also 'ERR'"),
        ("a,b\n1,2\n3,\n5,n/a\n", "column 'b' has no number in rows 1, 2 (the first row is 0): pass fill_missing=True"),
        ("a\n1\ninf\n", "column 'a' has infinity in row 1"),
        ("a,label\n1,0.5\n2,0.7\n", "labels look continuous"),
        ("id,date\n1,2024-01-01\n", "Left out: 'id' (IDs); 'date' (times)"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused_with_its_cause(saved, content, cause):
    with pytest.raises(InvalidInputError, match=f"rows.csv: .*{re.escape(cause)}"):
        as_rows(saved("rows.csv", content))


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        ("a;b\n1;16.490\n2;3.125\n", "Reading '16.490' as a fraction. If the point stands between thousands"),
        (
            "x,label\n1,good\n2,Good\n3,poor",
            "differ only in letter case, and each is a class of its own: 'Good', 'good'.",
        ),
        ("text,intent\n" + "what is due,pay\nwho is it,ask\n" * 9, "pass label_column='intent'"),
    ],
)
def test_a_reading_that_may_not_be_meant_is_pointed_out(saved, caplog, content, notice):
    as_rows(saved("rows.csv", content))
    assert notice in caplog.text


@pytest.mark.parametrize("block_bytes", [len("a,1\n") * 6, 1 << 20])
def test_totals_are_named_wherever_a_block_ends(saved, monkeypatch, caplog, block_bytes):
    monkeypatch.setattr("adapsne_client.reading.tables.delimited.BLOCK_BYTES", block_bytes)
    for count in range(4, 12):
        caplog.clear()
        rows = as_rows(saved("rows.csv", "label,x\n" + "7,1\n" * count + f"Sum,{count}\nMean,1\n"))
        assert (len(rows), rows.labels.names) == (count, [7])
        assert f"below the table: 'Sum {count}', 'Mean 1'." in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        "label,x\ntotal,1\npart,2\ntotal,3",
        "x,label\n1,poor\n2,good\n3,average",
        "text,label\nwhat is due,a\nwho is it,b\ntotal,a",
        "text\nwhat is due\nwho is it\ntotal",
    ],
)
def test_a_last_row_may_have_such_a_word_and_be_no_total(saved, content):
    assert len(as_rows(saved("rows.csv", content))) == 3


@pytest.mark.parametrize("caption", ["", "Gesamt"])
def test_sums_without_a_known_caption_are_pointed_out(saved, caplog, caption):
    as_rows(saved("rows.csv", text()), label_column="kind")
    assert "the sum" not in caplog.text
    as_rows(saved("rows.csv", text([HEADER, *RECORDS, [caption, *FEATURES.sum(axis=0), ""]])), ignore_columns="name")
    assert "The last row is the sum of those above it" in caplog.text


def test_a_value_may_be_a_long_document(saved):
    texts = ["word " * 40_000, "and a short one"]
    assert np.array_equal(as_rows(saved("rows.csv", "\n".join(["text", *texts]))).features, as_rows(texts).features)


def test_a_tsv_need_not_quote(saved):
    texts = ['"Hello" she said to me', 'a 5" disk is "small', "one more line here"]
    rows = as_rows(saved("rows.tsv", "text\tlabel\n" + "".join(f"{line}\t1\n" for line in texts)))
    assert np.array_equal(rows.features, as_rows(texts).features)


def test_a_file_of_many_blocks_keeps_its_order_and_names_a_late_fault(saved, monkeypatch):
    monkeypatch.setattr("adapsne_client.reading.tables.delimited.BLOCK_BYTES", 256)
    monkeypatch.setattr("adapsne_client.reading.tables.rows.SAMPLE_ROWS", 5)
    monkeypatch.setattr("adapsne_client.features.batches.MOST_BYTES_IN_MEMORY", 100)
    fractions = []
    rows = as_rows(saved("rows.csv", text()), **NAMED, progress=lambda step: fractions.append(step.fraction))
    assert_clean(rows)
    assert isinstance(rows.features, np.memmap)
    assert (len(fractions) > 5, fractions) == (True, sorted(fractions))
    with pytest.raises(InvalidInputError, match="column 'b' has no number in row 30 "):
        as_rows(saved("rows.csv", text() + "x,1,,1,cat"), **NAMED)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.text('ab é,;|\t"\n'), min_size=3, max_size=6), st.sampled_from(",;\t|"))
def test_any_quoted_text_is_read_as_it_was_written(tmp_path_factory, endings, delimiter):
    texts = [f"some words {ending}" for ending in endings]
    path = tmp_path_factory.mktemp("texts") / "rows.csv"
    path.write_text(text([["text", "kind"], *([line, "a"] for line in texts)], delimiter=delimiter), "utf-8")
    assert np.array_equal(as_rows(path, label_column="kind").features, as_rows(texts).features)


@pytest.mark.parametrize("content", ["a,b\n-1.5,2.5\n-3.5,4.5\n", "a;b\n-1,5;2,5\n-3,5;4,5\n"])
def test_the_minus_sign_of_nordic_locales_is_a_minus(saved, content):
    rows = as_rows(saved("a.csv", content.replace("-", "\N{MINUS SIGN}")))
    assert rows.features.tolist() == [[-1.5, 2.5], [-3.5, 4.5]]
