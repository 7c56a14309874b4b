"""What a column holds, judged from its name and its first rows."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import types

from adapsne_client.reading.featurisers import IMAGE_SUFFIXES
from adapsne_client.reading.tables import values
from adapsne_client.reading.tables.table import Dialect
from adapsne_client.reading.tables.values import NUMBER, StrayValueError

# Names are matched in snake case.
ID_NAME = re.compile(r"(.+_)?(id|ids|uuid|guid)|id_.+|index|idx|row|rowid|key|unnamed(_\d+)+|(index_)?level_\d+")
SERIAL_NAME = re.compile(r"(.+_)?(no|nr|num|number|key|code|serial|index|idx)|[a-z]+id")
TIME_NAME = re.compile(
    r"(.+_)?(timestamp|time_stamp|datetime|date|ts)(_.+)?|.+ed_at|(unix_?)?time(_(s|sec|ms|us|ns|utc))?|millis|epoch"
)
LABEL_NAMES = ("label", "labels", "class", "target")
TEXT_NAME = re.compile(r"text|sentence\d?|instruction|prompt|question|query|utterance|content")

CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|z|utc|[-+]\d\d:?\d*)?"
TIME = rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){{1,2}})(?:[ t,]+{CLOCK})?|{CLOCK}"
# These are refused by name. As categories or IDs, they would be lost without a word.
DRESSED_NUMBER = r"[-+]?[$€£]?(?:\d{1,3}(?:[,.'\x{2019}\p{Zs}]\d{3})+|\d+)(?:[.,]\d+)?\p{Zs}?[%€]?"
VECTOR = rf"\[\s*{NUMBER}(?:[\s,]+{NUMBER})+\s*\]|{NUMBER}(?:\s+{NUMBER})+"
IMAGE_PATH = f".+(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))})"

MOST_SHARE = 0.9
FEW_CATEGORIES = 32
MOST_CLASSES = 100
FEWEST_ROWS_A_CLASS = 4
# As difflib measures it. Two letters of five may be swapped.
LIKENESS_OF_A_TYPO = 0.8
WORDS_OF_PROSE = 3
# In scripts without spaces, this many characters count as a word.
UNSPACED_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{2}"
FEWEST_ROWS_TO_SEE_COUNTING = 20
UNIX_TIME_S = (1e9, 2.2e9)


class Kind(StrEnum):
    NUMBER = "numbers"
    VECTOR = "vectors"
    CATEGORY = "categories"
    TEXT = "text"
    IMAGE = "images"
    IMAGE_PATH = "image paths"
    CODE = "IDs"
    TIME = "times"
    EMPTY = "empty"
    OTHER = "of no usable type"


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    sample: pa.Array
    doubt: str | None
    """Why it is no feature unless the caller asks for it."""


def describe(name: str, sample: pa.Table, dialect: Dialect | None) -> Column:
    column = values.plain(sample.column(name))
    words = "_".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+", name)).lower()
    kind = _kind(words, column, dialect)
    index_names = json.loads((sample.schema.metadata or {}).get(b"pandas", "{}")).get("index_columns", [])
    return Column(name, kind, column, "an index" if name in index_names else _doubt(words, kind, column, dialect))


def is_image(kind: pa.DataType) -> bool:
    """Hugging Face keeps an image as its bytes or its path."""
    return bool(types.is_struct(kind) and set(kind.names) == {"bytes", "path"})


def mean_words(strings: pa.Array) -> float:
    counts = pc.add(pc.count_substring_regex(strings, r"\S+"), pc.count_substring_regex(strings, UNSPACED_WORD))
    return float(pc.mean(counts).as_py())


def may_be_classes(kind: Kind, column: pa.Array, dialect: Dialect | None) -> bool:
    """Categories, or a few whole numbers that repeat."""
    if kind is Kind.NUMBER:
        with suppress(StrayValueError):
            numbers = values.to_numbers(column, dialect).astype(np.float64)
            codes = np.unique(numbers[np.isfinite(numbers)])
            return 1 < len(codes) <= min(MOST_CLASSES, len(numbers) / FEWEST_ROWS_A_CLASS) and not (codes % 1).any()
    return kind is Kind.CATEGORY


def _kind(name: str, column: pa.Array, dialect: Dialect | None) -> Kind:
    if column.null_count == len(column):
        return Kind.EMPTY
    if values.is_numeric(column.type):
        return Kind.NUMBER
    if types.is_temporal(column.type):
        return Kind.TIME
    if is_image(column.type):
        return Kind.IMAGE
    if types.is_string(column.type):
        return _kind_of_strings(name, column, dialect)
    if values.is_list(column.type):
        return Kind.TEXT if any(values.to_texts(column, None)) else _vector_or_other(column)
    return Kind.OTHER


def _vector_or_other(column: pa.Array) -> Kind:
    try:
        values.to_vectors(column.drop_null(), None)
    except StrayValueError:
        return Kind.OTHER
    return Kind.VECTOR


def _kind_of_strings(name: str, column: pa.Array, dialect: Dialect | None) -> Kind:
    with suppress(StrayValueError):
        return Kind.EMPTY if np.isnan(values.to_numbers(column, dialect)).all() else Kind.NUMBER
    strings = values.without_missing(values.trimmed(column)).drop_null()
    for kind, pattern in [
        (Kind.TIME, TIME),
        (Kind.NUMBER, f"{NUMBER}|{DRESSED_NUMBER}"),
        (Kind.VECTOR, VECTOR),
        (Kind.IMAGE_PATH, IMAGE_PATH),
    ]:
        share = pc.mean(values.matches(strings, pattern)).as_py()
        # In a short table, one stray such as a row of units or totals is a large share.
        if share >= MOST_SHARE or (share > 0.5 and round((1 - share) * len(strings)) == 1):
            return kind
    words, distinct = mean_words(strings), pc.count_distinct(strings).as_py()
    if words >= WORDS_OF_PROSE or TEXT_NAME.fullmatch(name):
        return Kind.TEXT
    if distinct <= max(len(strings) / 2, min(FEW_CATEGORIES, len(strings) - 1)):
        return Kind.CATEGORY
    return Kind.TEXT if words > 1.5 else Kind.CODE


def _doubt(name: str, kind: Kind, column: pa.Array, dialect: Dialect | None) -> str | None:
    if kind in (Kind.CODE, Kind.TIME, Kind.EMPTY, Kind.OTHER):
        return kind
    if ID_NAME.fullmatch(name) and kind is not Kind.IMAGE_PATH:
        return Kind.CODE
    if TIME_NAME.fullmatch(name):
        return Kind.TIME
    is_misspelt = get_close_matches(name, LABEL_NAMES, 1, LIKENESS_OF_A_TYPO) and may_be_classes(kind, column, dialect)
    if is_misspelt or (name in LABEL_NAMES and kind is not Kind.TEXT):
        return "labels, if you pass label_column=NAME"
    with suppress(StrayValueError):
        if kind is Kind.NUMBER:
            return _doubt_of_numbers(name, values.to_numbers(column, dialect).astype(np.float64))
    return None


def _doubt_of_numbers(name: str, numbers: NDArray[Any]) -> Kind | None:
    if not np.isfinite(numbers).all():
        return None
    low, high, rows = numbers.min(), numbers.max(), len(numbers)
    if low < high and any(
        UNIX_TIME_S[0] <= low / unit and high / unit <= UNIX_TIME_S[1] for unit in (1, 1e3, 1e6, 1e9)
    ):
        return Kind.TIME
    if len(np.unique(numbers)) < rows:
        return None
    whole = not (numbers % 1).any()
    if whole and SERIAL_NAME.fullmatch(name) and rows > 1:
        return Kind.CODE
    if rows < FEWEST_ROWS_TO_SEE_COUNTING:
        return None
    # Measurements that were packed so densely would have repeated: 10 pairs are expected at this bound.
    if whole and rows**2 >= 20 * (high - low):
        return Kind.CODE
    # Measurements that were merely sorted step unevenly.
    steps = np.diff(numbers) * np.sign(numbers[-1] - numbers[0])
    lower, upper = np.quantile(steps, [0.25, 0.75])
    return Kind.TIME if steps.min() > 0 and upper <= 1.5 * lower else None
