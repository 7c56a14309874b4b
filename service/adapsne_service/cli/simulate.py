"""`adapsne simulate`. What is slow to import waits until it is needed, so that help and refusals come at once."""

from pathlib import Path
from typing import Any, get_args

import click

from adapsne_protocol.options import Method, parse_options
from adapsne_protocol.savings import SavingsOptions
from adapsne_service.cli.sample_options import EXISTING_FILE, options_for


class Integer(click.IntRange):
    """click would refuse 50,000 as "not a valid integer range"."""

    name = "integer"


class Several(click.ParamType[Any]):
    """Values with commas between them."""

    def __init__(self, each: click.ParamType[Any], name: str) -> None:
        self._each, self.name = each, f"{name},..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[Any]:
        return list(dict.fromkeys(self._each.convert(part.strip(), param, ctx) for part in value.split(",")))


METHODS = [method for method in get_args(Method) if method != "random"]


@click.command()
@click.option("--rows", type=Integer(1, 10**8), required=True, help="Rows to pick from.")
@click.option("--dims", type=Integer(1, 10**7), required=True, help="Values in each row.")
@click.option("--classes", type=Integer(1, 10**5), default=1, show_default=True, help="1 means no labels.")
@click.option("--value-bytes", type=Integer(1, 8), default=4, show_default=True, help="1 for raw pixels.")
@options_for(["keep", "count"])
@click.option(
    "--method",
    "methods",
    type=Several(click.Choice(METHODS), "METHOD"),
    default="adapsne",
    show_default=True,
    help=f"Any of {', '.join(METHODS)}.",
)
@click.option("--hardware", type=EXISTING_FILE, envvar="ADAPSNE_HARDWARE", show_envvar=True, help="A chip's TOML file.")
@click.option("--lanes", type=Several(Integer(1, 2**16), "N"), help="t-SNE lanes, in place of the chip's.")
@click.option("--clock-mhz", type=Several(Integer(1, 10**5), "N"), help="Its clock.")
@click.option("--sram-kib", type=Several(Integer(1, 2**22), "N"), help="The size of its buffer.")
@options_for(SavingsOptions.model_fields)
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Draw a sweep as .png, .svg or .pdf.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON: the accelerator object, or a list for a sweep.")
def simulate(
    rows: int,
    dims: int,
    classes: int,
    value_bytes: int,
    methods: list[Method],
    hardware: Path | None,
    plot: Path | None,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Price a workload on the accelerator, without data.

    Several values for --method, --lanes, --clock-mhz or --sram-kib make a sweep, such as --lanes 8,16,32.
    """
    from adapsne_hwsim import estimate_savings, load_hardware
    from adapsne_hwsim.sweeps import sweep
    from adapsne_hwsim.workload import typical_work
    from adapsne_protocol.budgets import total_budget
    from adapsne_service.cli import simulate_output

    sizes = {name: arguments.pop(name) or () for name in ("lanes", "clock_mhz", "sram_kib")}
    options = parse_options(arguments)
    if classes > rows:
        raise click.BadParameter(f"{rows:,} rows cannot fill {classes:,} classes", param_hint="--classes")
    kept = total_budget(options, rows)
    works = {method: typical_work(rows, dims, classes, kept, method, value_bytes) for method in methods}
    costs = sweep(works, load_hardware(hardware), **sizes)
    sent_bytes = rows * dims * value_bytes
    savings = {
        setting: estimate_savings(options, cost, rows=rows, kept=kept, sent_rows=rows, sent_bytes=sent_bytes)
        for setting, cost in costs.items()
    }
    if plot:
        from adapsne_service.cli.simulate_plot import draw_sweep

        draw_sweep(costs, f"{rows:,} rows of {dims:,} values, keeping {kept:,} (simulated)", plot)
    click.echo((simulate_output.as_json if as_json else simulate_output.as_text)(costs, savings))
