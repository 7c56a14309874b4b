"""One workload on many chips."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from adapsne_hwsim.hardware import Hardware, resized
from adapsne_hwsim.simulation import simulate
from adapsne_protocol.accelerator import Accelerator
from adapsne_protocol.errors import InvalidInputError, blaming
from adapsne_protocol.options import Method
from adapsne_protocol.work import Work

MOST_POINTS = 256


class Setting(NamedTuple):
    method: Method
    lanes: int
    clock_mhz: float
    sram_kib: float


def sweep(
    works: Mapping[Method, Work],
    hardware: Hardware,
    *,
    lanes: Sequence[int] = (),
    clock_mhz: Sequence[float] = (),
    sram_kib: Sequence[float] = (),
) -> dict[Setting, Accelerator]:
    """Every combination. What is not given stays as the hardware has it."""
    design = hardware.design
    axes = (
        lanes or [design.lanes["tsne"]],
        clock_mhz or [design.clock_hz / 1e6],
        sram_kib or [design.ram_bytes["buffer"] / 1024],
    )
    if (points := len(works) * len(axes[0]) * len(axes[1]) * len(axes[2])) > MOST_POINTS:
        raise InvalidInputError(f"this sweep has {points:,} points, and the most is {MOST_POINTS}")
    return dict(_points(works, hardware, [Setting(*values) for values in product(works, *axes)]))


def _points(
    works: Mapping[Method, Work], hardware: Hardware, settings: list[Setting]
) -> Iterator[tuple[Setting, Accelerator]]:
    for setting in settings:
        with blaming(f"{setting.lanes:,} lanes and {setting.sram_kib:,.0f} KiB"):
            chip = resized(hardware, lanes=setting.lanes, clock_mhz=setting.clock_mhz, sram_kib=setting.sram_kib)
        if (accelerator := simulate(works[setting.method], chip)) is None:
            raise InvalidInputError(f"the {setting.method} method gives the accelerator no work on so few rows")
        yield setting, accelerator
