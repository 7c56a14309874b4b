"""A disk that loses or damages a stored file costs another upload or run, and never gives a wrong result."""

from pathlib import Path

import numpy as np
import pytest

from adapsne_client import Client
from adapsne_protocol.jobs import MISSING_SHARDS
from adapsne_worker.outputs import RESULT
from tests.stack import assert_problem, new_device, npy, npz, upload

FEATURES = np.random.default_rng(0).normal(size=(3000, 8))


@pytest.fixture
def device(gateway):
    with new_device(gateway) as client:
        yield client


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 16 * 8] ^= 1
    path.write_bytes(content)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-100])


def empty(path):
    path.write_bytes(b"")


def harm_shards(gateway, device, harm):
    for path in gateway.data_dir.glob(f"shards/{device.name}.*"):
        harm(path)


HARMS = pytest.mark.parametrize("harm", [flip_a_bit, cut_short, Path.unlink], ids=["bit", "cut", "gone"])


@HARMS
@pytest.mark.parametrize("encode", [npy, lambda rows: npz(features=rows)], ids=["npy", "npz"])
@pytest.mark.parametrize("role", ["shards", "seen_shards"])
def test_every_harmed_shard_is_asked_for_at_once_and_an_upload_mends_it(gateway, device, harm, encode, role):
    shards = [encode(FEATURES[:1000]), encode(FEATURES[1000:2000])]
    harmed = [upload(device, shard) for shard in shards]
    harm_shards(gateway, device, harm)
    asked = {"shards": [upload(device, encode(FEATURES[2000:]))], role: harmed}

    reply = device.post("/sample", json=asked).json()
    problem = reply.get("error", reply)
    assert problem["type"] == MISSING_SHARDS
    assert all(shard_id in problem["detail"] for shard_id in harmed)

    for shard in shards:
        upload(device, shard)
    assert device.post("/sample", json=asked).json()["status"] == "succeeded"


@HARMS
def test_the_sdk_mends_harmed_shards_by_itself(gateway, device, harm):
    rows = np.random.default_rng(1).normal(size=(20_000, 16))
    with Client(gateway.url, token=device.token) as client:
        picks = client.sample(rows, count=20).exemplar_ids
        client.delete(client.jobs()[0])
        harm_shards(gateway, device, harm)
        assert client.sample(rows, count=20).exemplar_ids == picks


def test_a_damaged_shard_lends_no_rows(gateway, device):
    shard_id = upload(device, npz(features=FEATURES))
    harm_shards(gateway, device, flip_a_bit)
    assert_problem(device.get(f"/shards/{shard_id}/digests"), 404, "no shard")
    assert device.get("/shards").json() == {"shards": []}


def test_the_admin_hears_whose_shard_was_damaged(gateway, http, device):
    upload(device, npy(FEATURES))
    harm_shards(gateway, device, flip_a_bit)
    job = http.post("/sample", json={"devices": [device.name]}).json()
    assert f"{device.name} must offer its rows again" in job["error"]["detail"]


@pytest.mark.parametrize("harm", [flip_a_bit, cut_short, empty, Path.unlink])
@pytest.mark.parametrize("is_fleet", [False, True])
def test_a_harmed_result_is_never_served_and_its_job_runs_again(gateway, http, device, is_fleet, harm):
    shard_id = upload(device, npy(FEATURES))
    asker, asked = (http, {"devices": [device.name]}) if is_fleet else (device, {"shards": [shard_id]})
    first = asker.post("/sample", json=asked).json()
    harm(next(gateway.data_dir.glob(f"results/{first['id']}.*.{device.name}/{RESULT}")))
    for part in ("", "/ids/exemplars.json"):
        assert_problem(device.get(f"/jobs/{first['id']}{part}"), 404, "deleted or damaged: send the job again")
    second = asker.post("/sample", json=asked).json()
    assert second["result"]["indices"] == first["result"]["indices"]
    assert device.get(f"/jobs/{second['id']}").json()["result"]["rows"] == len(FEATURES)
