import json

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.stack import StalledJob, assert_problem, new_device, npy, upload

SHARD = npy(np.random.default_rng(0).normal(size=(30, 3)))
ROWS = {"features": [[0], [1], [5]], "count": 2}


@pytest.fixture
def device(gateway):
    with new_device(gateway) as client:
        yield client


def metrics(http):
    families = text_string_to_metric_families(http.get("/metrics").text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_events_follow_a_job_to_its_end(gateway, device):
    job = StalledJob(gateway, device)
    attempt = job.attempt(1)
    with device.stream("GET", f"{job.url}/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        events = (json.loads(line.removeprefix("data:")) for line in stream.iter_lines() if line.startswith("data:"))
        assert next(events)["status"] == "running"
        job.mend()
        attempt.kill()
        *_, last = events
    assert last == device.get(job.url).json() | {"result": None}
    assert (last["status"], last["attempts"]) == ("succeeded", 2)


def test_a_key_makes_one_job_however_often_it_is_sent(gateway, device):
    blocker, headers = StalledJob(gateway, device), {"Idempotency-Key": "once"}
    blocker.attempt(1)
    job_ids = [device.post("/sample?wait=0", json=ROWS, headers=headers).json()["id"] for _ in range(3)]
    assert [job["id"] for job in device.get("/jobs?status=queued").json()["jobs"]] == job_ids[:1] == job_ids[2:]
    assert_problem(device.post("/sample", json=ROWS | {"seed": 1}, headers=headers), 422, "different request")
    device.delete(blocker.url).raise_for_status()
    assert device.post("/sample", json=ROWS, headers=headers).json()["status"] == "succeeded"


def test_a_request_that_is_sent_again_stores_nothing_again(device):
    job_id = device.post("/sample", content=SHARD, headers={"Idempotency-Key": "once"}).json()["id"]
    device.delete(f"/shards/{upload(device, SHARD)}").raise_for_status()
    assert device.post("/sample", content=SHARD, headers={"Idempotency-Key": "once"}).json()["id"] == job_id
    assert device.get("/shards").json() == {"shards": []}


def test_a_queued_job_can_be_cancelled_and_holds_its_shard_until_then(gateway, http, device):
    blocker = StalledJob(gateway, device)
    blocker.attempt(1)
    shard_id = upload(device, SHARD)
    url = device.post("/sample?wait=0", json={"shards": [shard_id]}).headers["location"]
    state = http.get("/status").json()
    assert (state["queued_jobs"], state["running_jobs"], state["workers"][0]["job"]) == (1, 1, blocker.id)
    assert_problem(device.delete(f"/shards/{shard_id}"), 409, "needs this shard")
    for job_url in (url, blocker.url):
        assert device.post(f"{job_url}/cancel").json()["status"] == "cancelled"
    assert device.delete(f"/shards/{shard_id}").status_code == 204
    missing = device.post("/sample", json={"shards": [shard_id]})
    assert_problem(missing, 422, shard_id)
    assert missing.json()["type"] == "urn:adapsne:missing-shards"


def test_deleting_a_job_deletes_its_result(gateway, device):
    job_id = device.post("/sample", json=ROWS).json()["id"]
    assert list(gateway.data_dir.glob(f"results/{job_id}*"))
    assert device.delete(f"/jobs/{job_id}").status_code == 204
    assert device.get(f"/jobs/{job_id}").status_code == 404
    assert not list(gateway.data_dir.glob(f"results/{job_id}*"))


def test_refused_options_leave_no_shard(device):
    assert device.post("/sample?count=31", content=SHARD).status_code == 422
    assert device.get("/shards").json() == {"shards": []}


def test_metrics_count_jobs_and_requests_and_name_no_device(http, device):
    device.post("/sample", json=ROWS | {"seed": 1})
    before = metrics(http)
    for _ in range(2):
        device.post("/sample", json=ROWS)
    after = metrics(http)
    expected = {
        ("adapsne_jobs_ended_total", "succeeded"): 1,
        ("adapsne_jobs_reused_total",): 1,
        ("adapsne_request_duration_seconds_count", "sample", "200"): 2,
    }
    assert {name: after[name] - before[name] for name in expected} == expected
    assert after["adapsne_workers",] == after["adapsne_redis_up",] == 1
    assert device.name not in str(after)
