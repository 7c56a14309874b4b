from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapsne_service.view.sheets import SHEET, SHEET_ROWS, deal_into_sheets, panels

each_set_of_maps = given(rows=st.lists(st.integers(1, 30) | st.integers(1, 3 * SHEET_ROWS), min_size=1, max_size=30))
quickly = settings(max_examples=40, deadline=None, derandomize=True)


def class_of(rows, label=None):
    return SimpleNamespace(label=label, maps=[SimpleNamespace(rows=count) for count in rows])


@quickly
@each_set_of_maps
def test_every_map_is_on_one_sheet_and_only_its_last_map_may_overfill_a_sheet(rows):
    sheets = deal_into_sheets(class_of(rows))
    assert sorted(number for sheet in sheets for number in sheet) == list(range(len(rows)))
    assert all(sum(rows[number] for number in sheet[:-1]) < SHEET_ROWS for sheet in sheets)
    assert len(sheets) < 1 + sum(rows) / SHEET_ROWS


def test_a_labelled_classes_maps_stay_apart_and_no_maps_need_no_sheet():
    assert deal_into_sheets(class_of([200, 400], label=0)) == [[0], [1]]
    assert deal_into_sheets(class_of([])) == []


@quickly
@each_set_of_maps
def test_panels_fill_the_sheet_without_overlap_in_proportion_to_their_rows(rows):
    boxes = np.array(list(panels(rows)))
    assert (boxes >= SHEET[0]).all()
    assert (boxes <= SHEET[1]).all()
    assert (boxes[:, 1] - boxes[:, 0]).prod(axis=1) == pytest.approx(SHEET[1].prod() * np.array(rows) / sum(rows))
    assert all((one[1] <= other[0]).any() or (other[1] <= one[0]).any() for one, other in combinations(boxes, 2))
