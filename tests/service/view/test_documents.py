import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapsne.cells import equal_count_cells
from adapsne.entropy import grid_cells
from adapsne_protocol.spreadsheet import from_cell
from adapsne_service.view import contents, documents
from adapsne_service.view.contents import gather_contents
from adapsne_service.view.documents import PAGE_RECORDS
from adapsne_service.view.downloads import id_file
from adapsne_service.view.walls import bounds, grid_walls, median_walls
from tests.service.view.examples import COPIED_ID, COPIES, FORMULA, SCRIPT, viewed

HUGE = 2**63 - 1


@pytest.fixture(scope="module")
def long_job():
    features = np.random.default_rng(0).normal(size=(2400, 4))
    return viewed({"features": features, "labels": HUGE - np.arange(2400) % 2, "ids": HUGE - np.arange(2400)}, keep=0.2)


def rooms(places, walls):
    """Names each place by the nearest wall in each of the four directions."""

    def nearest(place, axis, sign):
        facing = [
            wall for wall in walls if wall[axis] == wall[axis + 2] and wall[1 - axis] < place[1 - axis] < wall[3 - axis]
        ]
        return min((sign * wall[axis] for wall in facing if sign * wall[axis] > sign * place[axis]), default=None)

    return [tuple(nearest(place, axis, sign) for axis in (0, 1) for sign in (-1, 1)) for place in places]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), count=st.integers(1, 40), is_grid=st.booleans())
def test_walls_part_exactly_the_rows_of_different_cells(seed, count, is_grid):
    places = np.random.default_rng(seed).normal(size=(40, 2)).astype(np.float32)
    frame = bounds(places) + np.array([[-1], [1]], np.float32)
    if is_grid:
        cells, walls = grid_cells(places.T.copy(), 3), grid_walls(places, 3, frame)
    else:
        cells = equal_count_cells(places.T.copy(), count)
        walls = median_walls(places, cells, frame)
    found = rooms(places, list(walls))
    assert len(set(found)) == len(set(cells)) == len(set(zip(found, cells, strict=True)))


def test_pages_hold_the_whole_list_with_large_integers_as_text(long_job):
    view, _ = long_job
    pages = [view.page("exemplars", number) for number in range(4)]
    assert list(map(len, pages)) == [PAGE_RECORDS, PAGE_RECORDS, 80, 0]
    assert [record["id"] for page in pages for record in page] == list(map(str, view.result.exemplar_ids))
    assert [record["label"] for record in view.page("classes", 0)] == [str(HUGE - 1), str(HUGE)]


def test_every_exemplar_is_marked_on_one_map(long_job):
    view, detail = long_job
    marked = {}
    for report in view.page("classes", 0):
        for number in range(report["maps"]):
            drawn = view.map(detail, report["number"], number)
            assert len(drawn["ids"]) == drawn["loop"]["rows"]
            marked |= {mark["rank"]: int(drawn["ids"][mark["row"]]) for mark in drawn["exemplars"]}
    assert marked == dict(enumerate(view.result.exemplar_ids, 1))


def test_the_overview_holds_nothing_that_grows_with_the_rows(long_job):
    overview = long_job[0].overview(has_maps=True)
    assert overview["lengths"]["exemplars"] == 480
    assert [name for name, value in overview.items() if isinstance(value, list)] == ["warnings"]


def test_a_burst_is_marked_at_the_row_that_stands_for_it(hostile_job):
    view, detail = hostile_job
    [report] = [report for report in view.page("classes", 0) if report["label"] == SCRIPT]
    drawn = view.map(detail, report["number"], 0)
    [burst] = drawn["copies"]
    assert (drawn["ids"][burst["row"]], burst["copies"]) == (COPIED_ID, COPIES)


def test_suspects_that_would_crowd_an_exemplar_are_counted_and_not_drawn(hostile_job, monkeypatch):
    view, detail = hostile_job
    [number] = [report["number"] for report in view.page("classes", 0) if report["label"] == SCRIPT]
    suspects = view.map(detail, number, 0)["suspects"]
    monkeypatch.setattr(documents, "SUSPECTS_PER_EXEMPLAR", 1)
    drawn = view.map(detail, number, 0)
    assert len(drawn["suspects"]) == len({suspect["row"] for suspect in suspects})
    assert drawn["undrawn_suspects"] == len(suspects) - len(drawn["suspects"]) > 0


def test_json_gives_ids_exactly_and_csv_guards_formulas(long_job, hostile_job):
    assert json.loads(id_file(long_job[0].result, "exemplars", "json")) == long_job[0].result.exemplar_ids
    result = hostile_job[0].result
    records = list(csv.DictReader(io.StringIO(id_file(result, "exemplars", "csv").decode())))
    assert records[0] == {"id": f"'{FORMULA}", "rank": "1", "position": "0", "represents": str(result.represents[0])}
    assert [from_cell(record["id"]) for record in records] == result.exemplar_ids
    copies = list(csv.DictReader(io.StringIO(id_file(result, "copies", "csv").decode())))
    assert [record["copy_of"] for record in copies] == [COPIED_ID] * COPIES


def test_a_report_within_its_budgets_leaves_nothing_out(long_job):
    assert gather_contents(*long_job, "long").omissions == []


def test_a_report_past_its_budgets_says_what_it_leaves_out(long_job, monkeypatch):
    view, detail = long_job
    first_map_bytes = len(json.dumps(view.sheet(detail, 0, 0), separators=(",", ":")))
    for name, budget in {"LIST_BYTES": 1, "MAPS_BYTES": first_map_bytes + 1, "DOWNLOAD_BYTES": 12_000}.items():
        monkeypatch.setattr(contents, name, budget)
    gathered = gather_contents(view, detail, "long")
    assert set(gathered.documents) == {"overview", "classes/0", "exemplars/0", "sheets/0/0", "sheets/1/0"}
    assert "exemplars.json" in gathered.downloads
    listed, mapped, download = gathered.omissions
    assert "200 of 480 exemplars" in listed
    assert f"2 of {sum(len(report.maps) for report in view.result.classes)} maps" in mapped
    assert "exemplars.csv" in download
