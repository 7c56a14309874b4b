import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapsne_protocol.spreadsheet import from_cell, to_cell


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "\r=1", "\n=1", "  =1"])
def test_a_formula_becomes_text(text):
    assert to_cell(text) == f"'{text}"


@pytest.mark.parametrize("text", ["", "007", "a=b", "\nHow?", "'tis", "-5", "+1.5e-3", "-1,50"])
def test_other_text_and_signed_numbers_stay(text):
    assert to_cell(text) == from_cell(text) == text


@settings(derandomize=True)
@given(st.text("'=-1a \t"))
def test_any_text_reads_back(text):
    assert from_cell(to_cell(text)) == text
