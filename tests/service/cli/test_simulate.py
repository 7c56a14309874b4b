import json
import sys

import pytest
from click.testing import CliRunner

from adapsne_hwsim.hardware import DEFAULT_HARDWARE_FILE
from adapsne_protocol.accelerator import Accelerator
from adapsne_service.cli.main import main

SAVINGS = "--epochs 10 --train-row-j 2 --train-row-s 1"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def simulate(arguments="", **environment):
    return CliRunner().invoke(main, f"simulate --rows 5000 --dims 64 --classes 10 {arguments}", env=environment)


def figures(arguments="", **environment):
    return json.loads(simulate(f"{arguments} --json", **environment).stdout)


def test_json_is_the_accelerator_object():
    assert Accelerator.model_validate(figures()).model_dump() == figures()


def test_the_table_has_every_stage_and_block():
    first_words = [line.split()[0] for line in simulate().stdout.splitlines() if line]
    assert {part["name"] for part in figures()["stages"] + figures()["blocks"]} < set(first_words)


def test_savings_come_with_their_schedule():
    assert figures(f"{SAVINGS} --count 1000")["savings"]["energy_j"]["training_on_subset"] == 20_000
    assert "saves 90 kJ of 100 kJ; breaks even in epoch 1" in simulate(SAVINGS).stdout
    for sweep in ("", "--lanes 8,16"):
        assert "At equal steps" in simulate(f"{SAVINGS} --schedule equal_steps {sweep}").stdout


def test_a_sweep_has_every_combination_and_agrees_with_single_runs():
    sweep = "--lanes 8,32,8 --clock-mhz 250,500 --sram-kib 64 --method adapsne,tsne"
    points = figures(sweep)
    assert len(points) == 8 == len(simulate(sweep).stdout.splitlines()) - 1
    assert points[3] == {
        "method": "adapsne",
        "lanes": 32,
        "clock_mhz": 500,
        "sram_kib": 64,
        "accelerator": figures("--sram-kib 64"),
        "savings": None,
    }
    slowest, faster_clock, more_lanes, _ = (point["accelerator"]["latency_s"] for point in points[:4])
    assert slowest > max(faster_clock, more_lanes)


@pytest.mark.parametrize(
    ("sweep", "texts"),
    [
        ("--lanes 8,16,32 --sram-kib 64,256", ["t-SNE lanes", "256 KiB"]),
        ("--method nms,paper", ["Method", "paper"]),
        ("--method nms,paper,tsne --lanes 8,16", ["t-SNE lanes", "paper"]),
    ],
)
def test_a_sweep_is_drawn(tmp_path, sweep, texts):
    pytest.importorskip("matplotlib", reason="plots need the `plot` extra")
    assert simulate(f"{sweep} --plot sweep.svg").exit_code == 0
    assert all(text in (tmp_path / "sweep.svg").read_text() for text in texts)
    assert "absent/sweep.png" in simulate(f"{sweep} --plot absent/sweep.png").stderr


def test_a_plot_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert "adapsne[plot]" in simulate("--lanes 8,16 --plot sweep.png").stderr


def test_the_hardware_file_can_be_replaced(tmp_path):
    (tmp_path / "chip.toml").write_text(DEFAULT_HARDWARE_FILE.read_text().replace("500e6", "250e6"))
    slower = figures("--clock-mhz 250")
    assert figures("--hardware chip.toml") == figures(ADAPSNE_HARDWARE="chip.toml") == slower != figures()


@pytest.mark.parametrize("extreme", ["--rows 1 --dims 1 --classes 1", "--rows 1000000 --dims 10000000 --keep 1"])
def test_extreme_workloads_have_finite_figures(extreme):
    cost = figures(extreme)
    assert 0 < cost["low_energy_j"] < cost["energy_j"] < cost["high_energy_j"] < float("inf")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--rows 0", "--rows"),
        ("--rows 5", "5 rows cannot fill 10 classes"),
        ("--rows 20 --method tsne", "no work on so few rows"),
        ("--keep 10", "pass --keep 0.1 for 10%"),
        ("--count 5001", "pass --count 5000 or less"),
        ("--lanes 8,x", "'x' is not a valid integer."),
        ("--rows 50,000", "'50,000' is not a valid integer."),
        ("--lanes 8,65536", "65,536 lanes and 1,024 KiB: with these lanes"),
        ("--method random", "is not one of"),
        ("--sram-kib 1", "buffer RAM needs at least 2,048 bytes"),
        ("--lanes 1,2,3,4,5,6,7 --clock-mhz 1,2,3,4,5,6,7 --sram-kib 11,12,13,14,15,16", "294 points"),
        ("--epochs 5", "pass --train-device and --train-model"),
        ("--plot one.png", "--plot draws a sweep"),
        ("--lanes 8,16 --plot sweep.txt", ".png, .svg, .pdf"),
        ("--hardware broken.toml", "cannot use broken.toml"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, arguments, cause):
    (tmp_path / "broken.toml").write_text("name =")
    ended = simulate(arguments)
    assert (ended.exit_code != 0, ended.stdout) == (True, "")
    assert cause in ended.stderr
