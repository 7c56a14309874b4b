"""The chip as data: a design, which counting reads, and prices, which only pricing reads."""

import os
from functools import cache
from math import isqrt
from pathlib import Path
from typing import Annotated, Self, get_args

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from adapsne_hwsim.datapaths import DATAPATHS, FIFOS, RAM_OWNERS, WORD_BYTES, Operation, RamName, UnitName
from adapsne_hwsim.figures import Cited, Spread, Table, read_table, spread_in, value_in
from adapsne_protocol.errors import InvalidInputError

DEFAULT_HARDWARE_FILE = Path(__file__).with_name("edge-28nm.toml")
# What a bank must hold at the highest perplexity, and for the paper's population of 4 fireworks and 16 sparks.
FEWEST_BANK_WORDS: dict[RamName, int] = {"near": 300, "spk": 16, "npop": 48, "pop": 16, "mut": 4}


def _for_each(names: object) -> AfterValidator:
    def complete(table: dict[str, object]) -> dict[str, object]:
        if missing := [name for name in get_args(names) if name not in table]:
            raise ValueError(f"this table lacks {', '.join(missing)}")
        return table

    return AfterValidator(complete)


Number = Annotated[PositiveInt, value_in("count")]
Bytes = Annotated[PositiveInt, value_in("B")]
Seconds = Annotated[PositiveFloat, value_in("s")]

type PerOperation[Entry] = Annotated[dict[Operation, Entry], _for_each(Operation)]
type PerUnit[Entry] = Annotated[dict[UnitName, Entry], _for_each(UnitName)]
type PerRam[Entry] = Annotated[dict[RamName, Entry], _for_each(RamName)]


class Dram(Table):
    bytes_per_s: Annotated[PositiveFloat, value_in("B/s")]
    burst_bytes: Annotated[Bytes, Field(multiple_of=WORD_BYTES)]
    page_bytes: Bytes
    latency_s: Seconds
    page_miss_s: Seconds
    refresh_s: Seconds
    refresh_interval_s: Seconds

    @model_validator(mode="after")
    def _leaves_time_for_data(self) -> Self:
        if self.refresh_s + self.page_miss_s >= self.refresh_interval_s:
            raise ValueError("refreshing would take all of the DRAM's time")
        return self


class Design(Table):
    clock_hz: Annotated[PositiveFloat, value_in("Hz")]
    line_words: Number
    """The buffer reads or writes one line a cycle."""
    lanes: PerUnit[Number]
    ram_bytes: PerRam[Bytes]
    dram: Dram

    @model_validator(mode="after")
    def _check(self) -> Self:
        return self.checked()

    def checked(self) -> Self:
        fewest = FEWEST_BANK_WORDS | {"buffer": 2 * self.array_side**2, "fifo": self.dram.burst_bytes // WORD_BYTES}
        for ram in self.ram_bytes:
            least_bytes = fewest.get(ram, 1) * self.banks(ram) * WORD_BYTES
            if self.ram_bytes[ram] < least_bytes:
                raise InvalidInputError(f"with these lanes, the {ram} RAM needs at least {least_bytes:,} bytes")
        return self

    def banks(self, ram: RamName) -> int:
        return self.lanes[RAM_OWNERS[ram]] if ram in RAM_OWNERS else FIFOS if ram == "fifo" else 1

    def bank_words(self, ram: RamName) -> int:
        return self.ram_bytes[ram] // WORD_BYTES // self.banks(ram)

    def operators(self, unit: UnitName, operation: Operation) -> int:
        return DATAPATHS[unit].operators(operation, self.lanes[unit])

    @property
    def array_side(self) -> int:
        """In a matrix product the t-SNE multipliers form a square, and a word read feeds one whole side."""
        return isqrt(self.operators("tsne", "multiply"))

    @property
    def tile_side(self) -> int:
        """A product too large for the buffer is made in square tiles, whose sums take up to half of it."""
        return isqrt(self.bank_words("buffer") // 2) // self.array_side * self.array_side

    @property
    def slab_dims(self) -> int:
        """The other half holds this many values of each of a tile's rows and columns, twice over."""
        return max(self.bank_words("buffer") // (8 * self.tile_side), 1)


class OperatorPrice(Table):
    energy_pj: Annotated[Spread, spread_in("pJ")]
    area_um2: Annotated[PositiveFloat, value_in("um2")]


class Sram(Cited):
    size_bytes: PositiveInt
    width_bits: PositiveInt
    read_pj: PositiveFloat
    write_pj: PositiveFloat
    area_mm2: PositiveFloat


class Prices(Table):
    dram_pj_per_bit: Annotated[Spread, spread_in("pJ/bit")]
    leakage_mw_per_mm2: Annotated[Spread, spread_in("mW/mm2")]
    logic_energy_scale: Annotated[Spread, spread_in("ratio")]
    logic_area_scale: Annotated[PositiveFloat, value_in("ratio")]
    bank_srams: list[Sram] = Field(min_length=1)
    buffer_srams: list[Sram] = Field(min_length=1)
    operators: PerOperation[OperatorPrice]
    result_register: OperatorPrice


class Hardware(Table):
    name: str
    design: Design
    prices: Prices


def load_hardware(path: str | Path | None = None) -> Hardware:
    """The chip in `path`, or else in the file that ADAPSNE_HARDWARE names, or else the default one.

    Raises a ValueError that names any entry that is missing, unknown, in the wrong unit or without an origin.
    """
    path = path or os.environ.get("ADAPSNE_HARDWARE")
    return read_table(Hardware, Path(path)) if path else default_hardware()


def resized(
    hardware: Hardware, *, lanes: float | None = None, clock_mhz: float | None = None, sram_kib: float | None = None
) -> Hardware:
    """The same chip with other t-SNE lanes, another clock or another buffer."""
    design = hardware.design
    changes = {
        "lanes": design.lanes | {"tsne": round(lanes or design.lanes["tsne"])},
        "clock_hz": clock_mhz * 1e6 if clock_mhz else design.clock_hz,
        "ram_bytes": design.ram_bytes | {"buffer": round(sram_kib * 1024) if sram_kib else design.ram_bytes["buffer"]},
    }
    return hardware.model_copy(update={"design": design.model_copy(update=changes).checked()})


@cache
def default_hardware() -> Hardware:
    return read_table(Hardware, DEFAULT_HARDWARE_FILE)
