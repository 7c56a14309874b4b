import re

from amaranth.back import rtlil
from click.testing import CliRunner

from adapsne_hwsim.datapaths import DATAPATHS
from adapsne_hwsim.rtl.__main__ import export
from adapsne_hwsim.rtl.units import build_units
from tests.hwsim.examples import DESIGN

UNITS = {"fireworks_engine": ("fireworks", 1), "entropy_unit": ("entropy", 4), "gradient_lane": ("tsne", 1)}


def test_the_netlists_hold_the_multipliers_whose_area_is_priced():
    """A special function interpolates with one."""
    built = {name: rtlil.convert(unit).count("cell $mul ") for name, unit in build_units(DESIGN).items()}
    assert built == {
        name: DATAPATHS[unit].operators("multiply", lanes) + DATAPATHS[unit].operators("special", lanes)
        for name, (unit, lanes) in UNITS.items()
    }


def test_each_unit_is_exported_as_verilog(tmp_path):
    assert CliRunner().invoke(export, [str(tmp_path / "rtl")]).exit_code == 0
    for name in UNITS:
        [ports] = re.findall(rf"module {name}\(([^)]*)\)", (tmp_path / "rtl" / f"{name}.v").read_text())
        assert {"clk", "rst", "start", "idle"} < set(re.findall(r"\w+", ports))


def test_a_missing_hardware_file_is_named(tmp_path):
    ended = CliRunner().invoke(export, [str(tmp_path)], env={"ADAPSNE_HARDWARE": str(tmp_path / "absent.toml")})
    assert "Error: cannot use" in ended.stderr
