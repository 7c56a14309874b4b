import json
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import adapsne
from adapsne_client import Client
from adapsne_protocol.options import SampleOptions
from adapsne_protocol.results import SampleResult
from adapsne_service.cli.main import main
from adapsne_service.view.downloads import id_file
from adapsne_worker import run
from tests.service.view.examples import FORMULA, hostile_rows

LABELS = np.arange(90) % 3
FEATURES = np.random.default_rng(0).normal(size=(90, 5)) + 4 * LABELS[:, None]
IDS = [f"{row:03}" for row in range(90)]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ADAPSNE_TOKEN", raising=False)
    np.save("plain.npy", FEATURES)
    np.savez("named.npz", features=FEATURES, labels=LABELS, ids=IDS)
    np.savez("earlier.npz", features=FEATURES[:20] + 0.1, labels=LABELS[:20])


def sample(arguments, **environment):
    return CliRunner().invoke(main, ["sample", *shlex.split(arguments)], env=environment, catch_exceptions=False)


def picks(arguments, **environment):
    ended = sample(f"{arguments} --json", **environment)
    assert ended.exit_code == 0, ended.stderr
    return SampleResult.model_validate_json(ended.stdout).exemplar_ids


@pytest.fixture
def jobs(monkeypatch):
    """The options and seen rows of each job that is run in process."""
    jobs, run_job = [], run.run_job

    def record(rows, options, *, seen_rows, progress):
        jobs.append((options, seen_rows))
        return run_job(rows, SampleOptions())

    monkeypatch.setattr(run, "run_job", record)
    return jobs


def test_the_library_the_command_and_the_gateway_agree(gateway):
    seen = {"seen_features": FEATURES[:20] + 0.1, "seen_labels": LABELS[:20]}
    expected = adapsne.sample(FEATURES, labels=LABELS, ids=IDS, keep=0.2, **seen).exemplar_ids
    arguments = "named.npz --keep 0.2 --seen-rows earlier.npz"
    assert len(expected) == 18
    assert picks(arguments) == expected
    assert picks(f"{arguments} --server {gateway.url}", ADAPSNE_TOKEN=gateway.token) == expected


def test_the_defaults_are_the_models(jobs):
    picks("plain.npy")
    assert jobs == [(SampleOptions(), None)]


def test_every_option_reaches_the_job(jobs):
    picks(
        "named.npz --count 9 --method nms --metric cosine --seed 4 --class-budgets '{\"1\": 2}' --include 007 "
        "--include 009 --exclude 001 --seen 002 --no-collapse-copies --no-check-labels --evaluate --perplexity 5.5 "
        "--scale-columns --alpha 0.5 --max-rounds 2 --time-limit-s 9 --seen-rows earlier.npz --seen-rows named.npz "
        "--epochs 7 --schedule equal_steps --train-device pi5 --train-model resnet18 --encode-model vit-b16 "
        "--uplink lte"
    )
    picks("plain.npy --keep 0.2 --epochs 7 --train-row-j 2 --train-row-s 3 --encode-row-j 4 --encode-row-s 5")
    [(options, seen_rows), (measured, _)] = jobs
    given = options.model_dump(exclude_defaults=True) | measured.model_dump(exclude_defaults=True)
    assert given.keys() == SampleOptions.model_fields.keys()
    assert [given[f"{step}_row_{unit}"] for step in ("train", "encode") for unit in "js"] == [2, 3, 4, 5]
    assert (options.include, options.class_budgets, options.perplexity) == (["007", "009"], {"1": 2}, 5.5)
    assert len(seen_rows) == 110


def test_ids_are_integers_when_the_rows_are(jobs):
    Path("old.txt").write_bytes(b"\xef\xbb\xbf3\r\n\r\n4\r\n")
    picks("plain.npy --include 007 --seen 2 --seen-from old.txt --class-budgets balanced")
    [(options, _)] = jobs
    assert (options.include, options.seen, options.class_budgets) == ([7], [2, 3, 4], "balanced")


@pytest.mark.parametrize("data", ["plain.npy", "named.npz"])
def test_one_rounds_picks_are_the_next_ones_seen_rows(jobs, data):
    first = picks(f"{data} --output ids.txt")
    assert Path("ids.txt").read_text().splitlines() == list(map(str, first))
    Path("result.json").write_text(sample(f"{data} --json -o ids.json").stdout)
    assert json.loads(Path("ids.json").read_text()) == first
    picks(f"{data} -o ids.csv")
    for saved in ["ids.txt", "ids.json", "ids.csv", "result.json"]:
        picks(f"{data} --seen-from {saved}")
        assert jobs[-1][0].seen == first


@pytest.mark.parametrize("name", ["exemplars", "suspects", "copies"])
def test_a_list_that_a_jobs_page_downloads_can_be_excluded(jobs, name):
    rows = hostile_rows()
    np.savez("hostile.npz", **rows)
    result = adapsne.sample(**rows, include=[FORMULA])
    Path("list.csv").write_bytes(id_file(result, name, "csv"))
    picks("hostile.npz --exclude-from list.csv")
    assert jobs[0][0].exclude == json.loads(id_file(result, name, "json")) != []


def test_help_files_every_option_under_a_heading():
    shown, others = sample("--help").stdout.split("Other options:")
    assert shown.index("Budget and output:") < shown.index("--keep") < shown.index("Reading DATA:")
    assert all(shown.count(f" {option.opts[-1]} ") for option in main.get_command(None, "sample").params[1:])
    assert [word for word in others.split() if word.startswith("--")] == ["--help"]
    assert "`" not in shown


def test_a_csv_gives_the_picks_of_the_same_numbers_through_every_interface(gateway):
    features = FEATURES * [1, 1000, 1, 0.01, 1]
    lines = [f"{row},{name},{','.join(map(str, features[row]))},{LABELS[row]}" for row, name in enumerate(IDS)]
    Path("table.csv").write_text("\n".join([",Name,a,b,c,d,e,Kind", *lines]))
    expected = adapsne.sample(features, LABELS, IDS).exemplar_ids
    assert expected != adapsne.sample(features, LABELS, IDS, scale_columns=False).exemplar_ids
    arguments = "table.csv --label-column kind --id-column name"
    assert picks(f"{arguments} --output kept.csv") == expected
    assert picks(f"{arguments} --server {gateway.url} --token {gateway.token}") == expected
    assert [line.split(",")[1] for line in Path("kept.csv").read_text().splitlines()] == ["Name", *expected]
    assert picks(f"{arguments} --seen-rows kept.csv") != expected


def test_notices_name_flags_and_stay_out_of_the_json():
    Path("log.csv").write_text("id,window=,x\n" + "".join(f"{row},{row % 7},{row % 5}\n" for row in range(30)))
    ended = sample("log.csv --json --columns id --columns 'window=' --window 8 --hop 2")
    assert json.loads(ended.stdout)["rows"] == 12
    ended = sample("log.csv --json")
    assert json.loads(ended.stdout)["rows"] == 30
    assert "Features: 'window=', 'x' (numbers)" in ended.stderr
    assert "Left out: 'id' (IDs). To choose, pass --columns NAME or --ignore-columns NAME." in ended.stderr


def test_the_result_is_shown_even_if_it_cannot_be_written(monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("adapsne_client.outputs.write_ids", fail)
    ended = sample("plain.npy -o ids.txt")
    assert (ended.exit_code, Path("ids.txt").exists()) == (1, False)
    assert "cannot write" in ended.stderr
    assert "Kept 9" in ended.stdout
    assert "Wrote" not in ended.stdout


def test_earlier_outputs_are_replaced_and_other_files_only_on_request():
    arguments = "named.npz --output ids.txt --report page.html"
    picks(arguments)
    assert picks(f"{arguments} --seen {' --seen '.join(Path('ids.txt').read_text().split())}")
    for name in ["ids.txt", "page.html"]:
        Path(name).write_text("mine")
    assert picks(f"{arguments} --overwrite") == Path("ids.txt").read_text().split()
    assert Path("page.html").read_text() != "mine"


@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        ("plain.npy -o out.csv", "IDs to out.csv"),
        ("plain.npy -o out.npy", "rows to out.npy"),
        ("titled.csv -o out.csv", "rows to out.csv"),
        ("photos -o out", "images to out"),
    ],
)
def test_the_summary_says_what_was_written_and_no_notice_repeats(arguments, written):
    Path("titled.csv").write_text("Title\n\na,b\n1,5\n4,2\n2,2\n")
    Path("photos").mkdir()
    Image.new("L", (2, 2)).save("photos/1.png")
    ended = sample(arguments)
    assert ended.stdout.endswith(f"Wrote the {written}.\n")
    assert ended.stderr.count("'Title'") == ("titled" in arguments)


def test_scaled_columns_are_reported(gateway):
    np.save("units.npy", FEATURES * [1, 1000, 1, 1, 1])
    assert "scaled to one spread, as their units look unlike" in sample("units.npy").stdout
    assert "scaled to one spread\n" in sample("plain.npy --scale-columns").stdout
    assert "scaled" not in sample("plain.npy").stdout + sample("units.npy --no-scale-columns").stdout
    assert json.loads(sample(f"units.npy --json --server {gateway.url} --token {gateway.token}").stdout)[
        "scaled_columns"
    ]


def test_savings_follow_from_measured_costs():
    arguments = "plain.npy --epochs 10 --train-row-j 2 --train-row-s 3"
    energy_j = json.loads(sample(f"{arguments} --json").stdout)["savings"]["energy_j"]
    assert (energy_j["training_on_all"], energy_j["training_on_subset"]) == pytest.approx((1800, 180))
    assert "saves 1.62 kJ of 1.8 kJ; breaks even in epoch 1" in sample(arguments).stdout


@pytest.mark.parametrize("report", ["", "--report page.html"])
def test_precision_makes_the_upload_smaller(gateway, report):
    features = np.random.default_rng(len(report)).normal(size=(300, 1024))
    np.save("wide.npy", features)
    with Client(gateway.url, token=gateway.token) as client:
        before = client.me().stored_bytes
        picks(f"wide.npy --server {gateway.url} --token {gateway.token} --precision int8 {report}")
        assert 0 < client.me().stored_bytes - before < features.nbytes / 4


def test_the_fallback_says_that_its_picks_are_random():
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        ended = sample(
            f"named.npz --server http://127.0.0.1:{refusing.getsockname()[1]} --token t --fallback -o ids.txt"
        )
    assert (ended.exit_code, len(Path("ids.txt").read_text().split())) == (0, 9)
    assert "Warning: These picks are stratified random" in ended.stdout
    assert "Coverage" not in ended.stdout


STUCK_IN_A_MAP = """
import signal, threading
from concurrent.futures import ThreadPoolExecutor
from adapsne_service.cli.main import main
from adapsne_worker import run

def run_job(*_, **__):
    with ThreadPoolExecutor() as pool:
        pool.submit(threading.Event().wait)
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
run.run_job = run_job
main(["sample", "plain.npy"])
"""


def test_ctrl_c_does_not_wait_for_a_long_map():
    ended = subprocess.run([sys.executable, "-c", STUCK_IN_A_MAP], capture_output=True, timeout=120)
    assert (ended.returncode, ended.stdout) == (-signal.SIGINT, b"")
    assert b"Traceback" not in ended.stderr


def test_the_summary_is_the_default():
    assert sample("named.npz").stdout.startswith("Kept 9 of 90 rows (10%) with adapsne.\n")


def test_only_the_first_run_says_that_it_is_compiling(monkeypatch):
    warm_ups = []
    monkeypatch.setattr(adapsne, "is_compiled", lambda: bool(warm_ups))
    monkeypatch.setattr(adapsne, "warm_up", lambda: warm_ups.append(True))
    first, second = sample("plain.npy --json"), sample("plain.npy --json")
    assert (first.stderr.count("Compiling"), second.stderr) == (1, "")
    assert json.loads(first.stdout) == json.loads(second.stdout)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.npy", "does not exist"),
        ("broken.json", "broken.json: it is not valid JSON"),
        ("plain.npy --keep 10", "--count 10"),
        ("plain.npy --keep 0.5 --count 3", "not both"),
        ("plain.npy --count 91", "--count 90 or less"),
        ("plain.npy --method best", "is not one of"),
        ("plain.npy --evaluate", "labelled rows"),
        ("plain.npy --include a.jpg", "IDs are integers, but --include holds 'a.jpg'"),
        ("plain.npy --class-budgets a=3", '{"cat": 50}'),
        ("plain.npy --seen-from broken.json", "cannot read IDs from broken.json"),
        ("plain.npy --seen-from plain.npy", "cannot read IDs from plain.npy"),
        ("plain.npy --seen-from object.json", "an array of IDs"),
        ("plain.npy --output plain.npy", "plain.npy is an input"),
        ("plain.npy --output sub/../plain.npy", "is an input"),
        ("plain.npy --seen-from object.json --output object.json", "is an input"),
        ("plain.npy --seen-rows named.npz --output named.npz --overwrite", "is an input"),
        ("plain.npy --output named.npz", "or pass --overwrite"),
        ("named.npz --output object.json", "or pass --overwrite"),
        ("named.npz --output broken.json", "or pass --overwrite"),
        ("named.npz --output notes.txt", "or pass --overwrite"),
        ("named.npz --report page.html", "or pass --overwrite"),
        ("plain.npy --precision int8", "pass --server URL too"),
        ("plain.npy --fallback", "pass --server URL too"),
        ("plain.npy --server http://127.0.0.1 --fallback --report new.html", "not both"),
        ("plain.npy --epochs 5", "pass --train-device and --train-model"),
        ("plain.npy --output kept.parquet", "ends with one of .txt .json .csv .npy .npz"),
        ("plain.npy --label-column y", "--label-column 'y' is not for an array"),
        ("plain.npy --hop 3", "--hop 3 is the step between windows, so pass --window N too"),
        ("plain.npy --window 1", "--window: Input should be greater than or equal to 4"),
        ("plain.npy --server https://127.0.0.1 --token secret --ca-file absent.pem", "absent.pem"),
        ("plain.npy --output absent/ids.txt", "no folder absent"),
        ("lines.npz --output ids.txt", "write a .json file"),
        ("plain.npy --seen-rows lines.npz", "5 values a row"),
        ("plain.npy --server nonsense --token secret", "http://"),
    ],
)
def test_a_refusal_comes_before_the_job_and_without_a_traceback(jobs, arguments, cause):
    Path("broken.json").write_text("[1,")
    Path("object.json").write_text("{}")
    Path("notes.txt").write_text("2024\nmine\n")
    Path("page.html").write_text("<title>Mine</title>")
    Path("sub").mkdir()
    np.savez("lines.npz", features=[[0]], ids=["two\nlines"])
    ended = sample(f"{arguments} --json")
    assert ended.exit_code != 0
    assert (ended.stdout, jobs) == ("", [])
    assert cause in ended.stderr


@pytest.mark.parametrize("token", ["", "--token wrong"])
def test_a_gateway_needs_its_token(gateway, token):
    ended = sample(f"plain.npy --server {gateway.url} {token}")
    assert ended.exit_code == 1
    assert "ADAPSNE_TOKEN" in ended.stderr
