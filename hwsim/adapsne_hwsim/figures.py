"""Data files in which every number has its unit, and either its source or the reason it was assumed."""

import tomllib
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, PositiveFloat, ValidationError, model_validator

from adapsne_protocol.errors import InvalidInputError, printable

FAULTS_SHOWN = 5


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Cited(Table):
    source: str = ""
    assumed: str = ""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.source) == bool(self.assumed):
            raise ValueError("give either `source` or, with the reason, `assumed`")
        return self


class Figure(Cited):
    value: float
    unit: str


class RangedFigure(Figure):
    low: float | None = None
    high: float | None = None


class Spread(NamedTuple):
    """How far the sources for one price disagree."""

    low: PositiveFloat
    nominal: PositiveFloat
    high: PositiveFloat


def value_in(unit: str) -> BeforeValidator:
    return BeforeValidator(lambda entry: _checked(Figure, entry, unit).value)


def spread_in(unit: str) -> BeforeValidator:
    def spread_of(entry: object) -> list[float]:
        figure = _checked(RangedFigure, entry, unit)
        spread = [figure.value if end is None else end for end in (figure.low, figure.value, figure.high)]
        if spread != sorted(spread):
            raise ValueError("the value must lie between `low` and `high`")
        return spread

    return BeforeValidator(spread_of)


def _checked[Kind: Figure](model: type[Kind], entry: object, unit: str) -> Kind:
    if not isinstance(entry, dict):
        raise ValueError(f'write it as {{ value = NUMBER, unit = "{unit}", assumed = "why" }}')
    figure = model.model_validate(entry)
    if figure.unit != unit:
        raise ValueError(f"the unit must be {unit!r}, not {figure.unit!r}")
    return figure


def read_table[Kind: Table](model: type[Kind], path: Path) -> Kind:
    try:
        with path.open("rb") as file:
            return model.model_validate(tomllib.load(file))
    except ValidationError as error:
        cause = "; ".join(
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()[:FAULTS_SHOWN]
        )
    except (OSError, ValueError) as error:
        cause = str(error)
    raise InvalidInputError(printable(f"cannot use {path}: {cause}"))
