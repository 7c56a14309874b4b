"""`python -m adapsne_hwsim.rtl FOLDER` writes the units as Verilog, sized by the hardware file."""

from pathlib import Path

import click

from adapsne_hwsim.hardware import load_hardware
from adapsne_protocol.errors import InvalidInputError


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def export(folder: Path) -> None:
    """Write the fireworks engine, the entropy unit and a gradient lane to FOLDER as Verilog."""
    try:
        from amaranth.back import verilog
    except ImportError:
        raise click.ClickException("this needs Amaranth: pip install 'adapsne[rtl]'") from None
    from adapsne_hwsim.rtl.units import build_units

    try:
        units = build_units(load_hardware().design)
        folder.mkdir(parents=True, exist_ok=True)
        for name, unit in units.items():
            (folder / f"{name}.v").write_text(verilog.convert(unit, name=name, emit_src=False))
            click.echo(folder / f"{name}.v")
    except (InvalidInputError, OSError) as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    export()
