import os
import subprocess

import numpy as np
import pytest
from fastapi import HTTPException

from adapsne_service.gateway.settings import GatewaySettings
from adapsne_service.gateway.throttle import BURST_S, Throttle
from adapsne_service.stack.launch import running_stack
from adapsne_service.stack.serving import ADAPSNE
from tests.stack import StalledJob, assert_problem, authorised, eventually, new_device, npy, npz, upload

SETTINGS = {
    "MAX_SHARD_BYTES": "8MiB",
    "MAX_ROWS": "300000",
    "MAX_WIDTH": "50",
    "MAX_CLASSES": "3",
    "MAX_DEVICE_JOBS": "2",
    "MAX_REQUESTS_PER_S": "10",
    "QUOTA_BYTES": "8MiB",
    "WORKER_MEMORY_BYTES": "450MiB",
    "RETENTION_DAYS": str(10 / 86400),
    "METRICS_TOKEN": "scraper",
}
ROWS = {"features": [[0], [1], [5]]}


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    environment = {f"ADAPSNE_{name}": value for name, value in SETTINGS.items()}
    with running_stack(tmp_path_factory.mktemp("strict"), environment=environment) as stack:
        yield stack


@pytest.fixture
def device(strict):
    with new_device(strict) as client:
        yield client


def zeros(*shape):
    return np.zeros(shape, np.uint8)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: npy(zeros(200_000, 50)), "limit of 8 MiB"),
        (lambda: npy(zeros(300_001, 1)), "300,001 rows"),
        (lambda: npy(zeros(1, 51)), "51 values a row"),
        (lambda: npz(features=zeros(4, 1), labels=[*"abcd"]), "4 classes"),
    ],
)
@pytest.mark.parametrize("route", ["/shards", "/sample"])
def test_a_shard_past_a_limit_is_refused(device, route, make, cause):
    assert_problem(device.post(route, content=make()), 413, cause)


def test_limits_hold_for_a_jobs_shards_together(device):
    long = upload(device, npy(zeros(200_000, 1)))
    assert_problem(device.post("/sample", json={"shards": [long, long]}), 413, "400,000 rows")
    shards = [upload(device, npz(features=zeros(2, 1), labels=[*labels])) for labels in ("ab", "cd")]
    assert_problem(device.post("/sample", json={"shards": shards}), 413, "4 classes")


def test_a_job_that_fits_no_worker_is_refused_and_stores_nothing(device):
    assert_problem(device.post("/sample", content=npy(zeros(200_000, 20))), 413, "largest worker has 450 MiB")
    assert device.get("/me").json()["stored_bytes"] == 0
    shard_id = upload(device, npy(zeros(200_000, 20)))
    assert_problem(device.post("/sample", json={"shards": [shard_id]}), 413, "largest worker has 450 MiB")
    assert device.get("/jobs").json()["jobs"] == []


def test_json_that_would_swell_in_memory_is_refused(device):
    assert_problem(device.post("/sample", content='{"features":[' + "[]," * 2_000_000 + "[]]}"), 413, "arrays")


def test_a_device_past_its_quota_is_told_what_to_do(device):
    upload(device, npy(zeros(100_000, 50)))
    assert_problem(device.post("/shards", content=npy(zeros(100_001, 50))), 507, "quota of ")


def test_a_backlog_is_refused_for_that_device_alone(strict, device):
    blocker = StalledJob(strict, device)
    assert device.post("/sample?wait=0", json=ROWS).status_code in (200, 202)
    blocker.attempt(1)
    replies = [device.post("/sample?wait=0", json=ROWS | {"seed": seed}) for seed in (1, 2)]
    assert_problem(replies[-1], 429, "jobs waiting")
    assert int(replies[-1].headers["retry-after"]) > 0
    with new_device(strict) as other:
        assert other.post("/sample?wait=0", json=ROWS).status_code == 202
    device.delete(blocker.url).raise_for_status()


def test_a_flood_is_refused_for_that_device_alone(strict, device):
    refused = next(reply for _ in range(5000) if not (reply := device.get("/me")).is_success)
    assert_problem(refused, 429, "10 requests a second")
    assert refused.headers["retry-after"] == "1"
    with new_device(strict) as other:
        assert other.get("/me").is_success
    eventually(lambda: device.get("/me").is_success)


def test_the_throttle_allows_a_burst_and_then_its_rate(monkeypatch):
    throttle, admitted = Throttle(4, most_open=1), 0
    for tick in range(2000):
        monkeypatch.setattr("time.monotonic", lambda tick=tick: tick / 100)
        try:
            with throttle.admitting("camera"):
                admitted += 1
                with pytest.raises(HTTPException, match="open"), throttle.admitting("camera"):
                    pass
        except HTTPException:
            continue
    assert admitted == 4 * (BURST_S + 20)


def test_what_goes_unused_is_deleted_without_being_asked(strict, device):
    assert device.post("/sample", json=ROWS).json()["status"] == "succeeded"
    assert len(list(strict.data_dir.glob(f"*/*{device.name}*"))) == 2
    eventually(lambda: not list(strict.data_dir.glob(f"*/*{device.name}*")))
    assert device.get("/me").json()["stored_bytes"] == 0


def test_the_metrics_token_opens_the_metrics_and_nothing_else(strict):
    with authorised(strict) as http:
        http.headers["Authorization"] = "Bearer scraper"
        assert (http.get("/metrics").status_code, http.get("/jobs").status_code) == (200, 403)


def test_a_misspelt_setting_is_noticed_but_those_of_the_other_commands_are_not(monkeypatch):
    for name in ("QUOTA", "RETENSION_DAYS", "MAX_ROWS", "URL", "TOKEN", "WORKERS", "CACHE_DIR", "HARDWARE", "PORT"):
        monkeypatch.setenv(f"ADAPSNE_{name}", "1")
    assert dict(GatewaySettings.misspellings()) == {
        "ADAPSNE_QUOTA": "ADAPSNE_QUOTA_BYTES",
        "ADAPSNE_RETENSION_DAYS": "ADAPSNE_RETENTION_DAYS",
    }


def test_a_bad_setting_is_named_at_the_start(tmp_path):
    command = [*ADAPSNE, "serve", "--port=0", f"--data-dir={tmp_path}"]
    ended = subprocess.run(command, env=os.environ | {"ADAPSNE_QUOTA_BYTES": "plenty"}, capture_output=True, text=True)
    assert ended.returncode == 1
    assert ended.stderr.startswith("Error: ADAPSNE_QUOTA_BYTES: ")
