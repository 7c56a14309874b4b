"""Text that stays text when a spreadsheet opens the CSV file that holds it."""

import re

# Apostrophes that are there already count, so that `from_cell` can tell them from the one that was added.
FORMULA_START = r"'*(?:\s*[=+\-@]|[\t\r])"
PLAIN_NUMBER = r"\s*[+-](?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?\s*"


def to_cell(text: str) -> str:
    """Puts an apostrophe before what would run as a formula, such as `=1+1`. A signed number is left alone."""
    return f"'{text}" if re.match(FORMULA_START, text) and not re.fullmatch(PLAIN_NUMBER, text) else text


def from_cell(cell: str) -> str:
    """Undoes `to_cell`."""
    return cell[1:] if to_cell(cell[1:]) == cell != "" else cell
