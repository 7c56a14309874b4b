"""Simulated figures as tables or JSON."""

import json
from collections.abc import Mapping, Sequence

from pydantic_core import to_jsonable_python

from adapsne_hwsim.sweeps import Setting
from adapsne_protocol.accelerator import Accelerator, Cost
from adapsne_protocol.errors import printable
from adapsne_protocol.savings import Savings
from adapsne_service.cli.quantities import duration, quantity
from adapsne_service.cli.summary import describe_cost, describe_savings

Costs = Mapping[Setting, Accelerator]
SavingsFor = Mapping[Setting, Savings | None]
COST_HEADINGS = ["Energy", "Low", "High", "Latency", "Stalled", "DRAM"]


def as_json(costs: Costs, savings: SavingsFor) -> str:
    points = [setting._asdict() | {"accelerator": cost, "savings": savings[setting]} for setting, cost in costs.items()]
    if len(costs) > 1:
        return json.dumps(to_jsonable_python(points))
    [(setting, cost)] = costs.items()
    return json.dumps(to_jsonable_python(dict(cost) | ({"savings": savings[setting]} if savings[setting] else {})))


def as_text(costs: Costs, savings: SavingsFor) -> str:
    first = next(iter(costs))
    lines = _sweep(costs, savings) if len(costs) > 1 else _breakdown(costs[first], savings[first])
    return "\n".join(map(printable, lines))


def _breakdown(cost: Accelerator, savings: Savings | None) -> list[str]:
    stages = [[stage.name, *_cost_cells(stage)] for stage in cost.stages]
    blocks = [[block.name, f"{block.area_mm2:.3f} mm2", quantity(block.power_w, "W")] for block in cost.blocks]
    blocks.append(["DRAM", "", quantity(cost.dram_energy_j / cost.latency_s, "W")])
    return [
        f"{describe_cost(cost)} on {cost.hardware}, simulated for typical data.",
        "",
        *_table([["Stage", *COST_HEADINGS], *stages, ["Total", *_cost_cells(cost)]]),
        "",
        *_table(
            [["Block", "Area", "Power"], *blocks, ["Total", f"{cost.area_mm2:.3f} mm2", quantity(cost.power_w, "W")]]
        ),
        "",
        "Left out:",
        *(f"  {item}" for item in cost.left_out),
        *(["", *describe_savings(savings), *savings.notes[1:]] if savings else []),
    ]


def _sweep(costs: Costs, savings: SavingsFor) -> list[str]:
    lines = [["Method", "Lanes", "MHz", "KiB", *COST_HEADINGS, "mm2", "Power"]]
    notes: list[str] = []
    for setting, cost in costs.items():
        sizes = (f"{size:,.0f}" for size in setting[1:])
        lines.append([setting.method, *sizes, *_cost_cells(cost), f"{cost.area_mm2:.2f}", quantity(cost.power_w, "W")])
        if saved := savings[setting]:
            lines[-1].append(quantity(saved.energy_j.saved, "J"))
            notes = saved.notes
    lines[0] += ["Saved"] * bool(notes)
    return _table(lines) + notes


def _cost_cells(cost: Cost) -> list[str]:
    energies = [quantity(energy_j, "J") for energy_j in (cost.energy_j, cost.low_energy_j, cost.high_energy_j)]
    stalled = cost.stall_cycles / max(cost.cycles, 1)
    return [*energies, duration(cost.latency_s), f"{stalled:.0%}", quantity(cost.dram_bytes, "B")]


def _table(lines: Sequence[Sequence[str]]) -> list[str]:
    name_width, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return ["  ".join([name.ljust(name_width), *map(str.rjust, cells, widths, strict=True)]) for name, *cells in lines]
