"""Scores in a JSON Lines file, written as they come, so that a run can stop and go on."""

import json
from pathlib import Path
from typing import NamedTuple

from benchmarks.datasets import DataError

BASELINE = "random"
ALL_ROWS = "all-rows"


class Trial(NamedTuple):
    data: str
    method: str
    budget_percent: float
    seed: int
    learner: str


Scores = dict[Trial, float]


def read_scores(path: Path) -> Scores:
    """Where a trial was run again, the later score holds."""
    records = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    try:
        return {Trial(*(record[field] for field in Trial._fields)): record["accuracy_percent"] for record in records}
    except (ValueError, KeyError, TypeError) as error:
        raise DataError(f"{path} has a line that is not a score ({error})") from None


def append_score(path: Path, trial: Trial, accuracy_percent: float) -> None:
    with path.open("a") as file:
        file.write(json.dumps({**trial._asdict(), "accuracy_percent": round(accuracy_percent, 3)}) + "\n")
