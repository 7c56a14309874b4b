"""A sweep as a picture."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from adapsne_hwsim.sweeps import Setting
from adapsne_protocol.accelerator import Accelerator

AXIS_TITLES = {"method": "Method", "lanes": "t-SNE lanes", "clock_mhz": "Clock, MHz", "sram_kib": "Buffer, KiB"}
LINE_NAMES = {"method": "{}", "lanes": "{} lanes", "clock_mhz": "{:g} MHz", "sram_kib": "{:g} KiB"}
PANELS = {"energy_j": "Energy, J (shaded from low to high)", "latency_s": "Latency, s", "area_mm2": "Area, mm\u00b2"}
FORMATS = (".png", ".svg", ".pdf")


def draw_sweep(costs: Mapping[Setting, Accelerator], title: str, path: Path) -> None:
    """The size with the most values runs along the x axis. Each combination of the other settings is a line."""
    if len(costs) == 1:
        raise click.UsageError("--plot draws a sweep: pass several values, such as --lanes 8,16,32")
    if path.suffix.lower() not in FORMATS:
        raise click.BadParameter(f"the name must end with one of {', '.join(FORMATS)}", param_hint="--plot")
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise click.ClickException("--plot needs matplotlib: pip install 'adapsne[plot]'") from None

    figure = Figure(figsize=(12, 3.8), layout="constrained")
    figure.suptitle(title)
    across, lines = _lines(costs)
    for axes, (figure_name, heading) in zip(figure.subplots(1, len(PANELS)), PANELS.items(), strict=True):
        for name, points in lines.items():
            _draw_line(axes, name, points, figure_name, joined=across != "method")
        _label(axes, across, list(points), heading)
    if len(lines) > 1:
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    try:
        figure.savefig(path, dpi=110)
    except OSError as error:
        raise click.FileError(str(path), error.strerror) from None


def _lines(costs: Mapping[Setting, Accelerator]) -> tuple[str, dict[str, dict[Any, Accelerator]]]:
    sizes = {name: len({getattr(setting, name) for setting in costs}) for name in Setting._fields}
    swept = [name for name, size in sizes.items() if size > 1 and name != "method"]
    across = max(reversed(swept), key=lambda name: sizes[name], default="method")
    others = [name for name, size in sizes.items() if size > 1 and name != across]
    lines: dict[str, dict[Any, Accelerator]] = defaultdict(dict)
    for setting in sorted(costs):
        name = ", ".join(LINE_NAMES[other].format(getattr(setting, other)) for other in others)
        lines[name][getattr(setting, across)] = costs[setting]
    return across, lines


def _draw_line(axes: Any, name: str, points: Mapping[Any, Accelerator], figure_name: str, *, joined: bool) -> None:
    places, costs = list(points), points.values()
    [line] = axes.plot(places, [getattr(cost, figure_name) for cost in costs], "o-" if joined else "o", label=name)
    if figure_name == "energy_j":
        lows, highs = [cost.low_energy_j for cost in costs], [cost.high_energy_j for cost in costs]
        if joined:
            axes.fill_between(places, lows, highs, color=line.get_color(), alpha=0.08, linewidth=0)
        else:
            axes.vlines(places, lows, highs, color=line.get_color(), alpha=0.2, linewidth=12)


def _label(axes: Any, across: str, places: list[Any], heading: str) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    axes.set(title=heading, xlabel=AXIS_TITLES[across], yscale="log")
    if across != "method":
        axes.set_xscale("log", base=2)
        axes.set_xticks(places, [f"{place:g}" for place in places])
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
