"""Which columns give the features, the labels and the IDs. What is left out is always told."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Literal

import pyarrow as pa

from adapsne_client.reading.options import ReadOptions
from adapsne_client.reading.tables.kinds import LABEL_NAMES, Column, Kind, describe, may_be_classes, mean_words
from adapsne_client.reading.tables.table import Dialect
from adapsne_client.reading.tables.values import StrayValueError, to_texts, to_vectors
from adapsne_protocol.errors import InvalidInputError, listing

EMBEDDING_WIDTH = 32
NUMERIC = (Kind.NUMBER, Kind.VECTOR)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    reads: Literal["numbers", "text", "images"]
    features: list[Column]
    label_column: str | None
    id_column: str | None


def make_plan(sample: pa.Table, dialect: Dialect | None, options: ReadOptions, *, labelled: bool) -> Plan:
    names = sample.column_names
    ignored = _matching(options.ignore_columns, names)
    wanted = _matching(options.columns, names)
    id_column = options.id_column and find_column(options.id_column, names)
    label_column = options.label_column and find_column(options.label_column, names)
    if labelled and not label_column:
        label_column = _usual_label_column(name for name in names if name not in {id_column, *ignored})
    taken = {label_column, id_column, *ignored}
    columns = [describe(name, sample, dialect) for name in wanted or names if name not in taken]
    features = _as_asked(columns) if wanted else _choose([column for column in columns if not column.doubt], options)
    _tell(columns, features)
    if labelled and not (label_column or wanted):
        _point_out_classes(features, [column for column in columns if not column.doubt], dialect)
    kinds = {column.kind for column in features}
    if kinds & {Kind.IMAGE, Kind.IMAGE_PATH}:
        return Plan("images", features, label_column, id_column)
    return Plan("text" if Kind.TEXT in kinds else "numbers", features, label_column, id_column)


def find_column(name: str, names: Sequence[str]) -> str:
    found = [name] if name in names else [other for other in names if _folded(other) == _folded(name)]
    if len(found) > 1:
        raise InvalidInputError(f"{name!r} could be any of the columns {listing(found)}")
    if not found:
        raise InvalidInputError(f"there is no column {name!r}, only {listing(names)}{_advice(name, names)}")
    return found[0]


def _advice(name: str, names: Sequence[str]) -> str:
    """A wide table's names are not all listed, and its labels usually come last."""
    by_folded = {_folded(other): other for other in names}
    if all(_folded(part) in by_folded for part in name.split(",")):
        return ". Name each column by itself, not in one text with commas"
    return "".join(f". Did you mean {by_folded[near]!r}?" for near in get_close_matches(_folded(name), by_folded, 1))


def _folded(name: str) -> str:
    return name.strip().casefold()


def _matching(patterns: Sequence[str], names: Sequence[str]) -> list[str]:
    """In the order of the patterns, so that files with the same columns in another order can agree."""
    found = []
    for pattern in patterns:
        # A bracket, as in "speed [m/s]", stands for itself.
        fitting = [name for name in names if fnmatchcase(_folded(name), _folded(pattern).replace("[", "[[]"))]
        found += [pattern] if pattern in names else fitting or [find_column(pattern, names)]
    return list(dict.fromkeys(found))


def _usual_label_column(names: Iterable[str]) -> str | None:
    if name := next((name for name in names if _folded(name) == "label"), None):
        log.warning("Taking the labels from column %r. To do without, pass ignore_columns=%r.", name, name)
    return name


def _choose(columns: list[Column], options: ReadOptions) -> list[Column]:
    """Distances between unlike things mean little, so the richest kind of content is read alone."""

    def of(*kinds: Kind) -> list[Column]:
        return [column for column in columns if column.kind in kinds]

    if options.window:
        return of(*NUMERIC)
    images, texts, numbers = of(Kind.IMAGE)[:1], of(Kind.TEXT), of(*NUMERIC)
    if options.image_size or (options.encoder and not (images or texts)):
        images = images or of(Kind.IMAGE_PATH)[:1]
    if (options.encoder or options.image_size) and (images or texts):
        return images or texts
    if richest := [column for column in of(Kind.VECTOR) if _is_embedding(column)] or images:
        return richest
    if sum(mean_words(pa.array(to_texts(column.sample, None))) for column in texts) > len(numbers):
        return texts
    return of(*NUMERIC, Kind.CATEGORY) if numbers else of(Kind.IMAGE_PATH)[:1] or of(Kind.CATEGORY)


def _is_embedding(column: Column) -> bool:
    try:
        first = to_vectors(column.sample.drop_null()[:1], None)
    except StrayValueError:
        return False
    return first.size >= EMBEDDING_WIDTH and bool((first % 1).any())


def _as_asked(columns: list[Column]) -> list[Column]:
    kinds = {column.kind for column in columns}
    if unfit := [column for column in columns if column.kind in (Kind.TIME, Kind.OTHER)]:
        raise InvalidInputError(f"column {unfit[0].name!r} is {unfit[0].kind}, which cannot be features")
    has_images = kinds & {Kind.IMAGE, Kind.IMAGE_PATH}
    if (has_images and len(columns) > 1) or (Kind.TEXT in kinds and kinds & set(NUMERIC)):
        found = ", ".join(f"{_names(columns, kind)} ({kind})" for kind in sorted(kinds))
        raise InvalidInputError(f"features come from numbers, from text or from one column of images, not from {found}")
    if has_images:
        return columns
    if kinds & {Kind.TEXT, Kind.CODE} and not kinds & set(NUMERIC):
        return [replace(column, kind=Kind.TEXT) for column in columns]
    readings = {Kind.CODE: Kind.CATEGORY, Kind.EMPTY: Kind.NUMBER}
    return [replace(column, kind=readings.get(column.kind, column.kind)) for column in columns]


def _names(columns: list[Column], kind: Kind) -> str:
    return listing([column.name for column in columns if column.kind is kind])


def _tell(columns: list[Column], features: list[Column]) -> None:
    used = {column.name for column in features}
    reasons: dict[str, list[str]] = {}
    for column in columns:
        # A line that ends with its delimiter makes a column that nobody meant.
        if column.name not in used and not (column.kind is Kind.EMPTY and column.name.startswith("Unnamed: ")):
            reasons.setdefault(column.doubt or column.kind, []).append(column.name)
    left_out = "; ".join(f"{listing(names)} ({reason})" for reason, names in reasons.items())
    if not features:
        advice = f". Left out: {left_out}. To use one all the same, pass columns=NAME" if left_out else ""
        raise InvalidInputError(f"no column is left to give features{advice}")
    kinds = dict.fromkeys(column.kind for column in features)
    if left_out or Kind.CATEGORY in kinds:
        read = "; ".join(f"{_names(features, kind)} ({kind})" for kind in kinds)
        log.warning("Features: %s.", read)
    if left_out:
        log.warning("Left out: %s. To choose, pass columns=NAME or ignore_columns=NAME.", left_out)


def _point_out_classes(features: list[Column], usable: list[Column], dialect: Dialect | None) -> None:
    """Labels go by many names, but nearly always stand last or first."""
    named = [column for column in usable if any(word in _folded(column.name) for word in LABEL_NAMES)]
    for column in [*named, usable[-1], usable[0]] if len(usable) > 1 else []:
        if may_be_classes(column.kind, column.sample, dialect):
            use = "a feature" if any(column is feature for feature in features) else "left out"
            advice = "There are no labels, and column %r is %s. If it holds the classes, pass label_column=%r."
            log.warning(advice, column.name, use, column.name)
            return
