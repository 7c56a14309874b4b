import re

import numpy as np
import pytest

from tests.stack import StalledJob, assert_problem, new_device, npz, upload

MAP_PATHS = ["view/maps/0/0", "view/sheets/0/0", "detail"]
PATHS = ["view/overview", "view/exemplars/0", "ids/exemplars.json", "ids/suspects.csv", "report", *MAP_PATHS]


@pytest.fixture(scope="module")
def devices(gateway):
    with new_device(gateway) as first, new_device(gateway) as second:
        for seed, device in enumerate((first, second)):
            features = np.random.default_rng(seed).normal(size=(60, 3))
            device.shard = upload(device, npz(features=features, ids=[f"{device.name}-{row}" for row in range(60)]))
            device.job = device.post("/sample", json={"shards": [device.shard]}).json()
        yield first, second


@pytest.mark.parametrize("path", PATHS)
def test_every_datum_is_for_the_owner_and_the_admin_alone(http, devices, path):
    owner, stranger = devices
    url = f"/jobs/{owner.job['id']}/{path}"
    assert owner.get(url).status_code == http.get(url).status_code == 200
    assert_problem(stranger.get(url), 404, "there is no job")
    assert http.get(url, headers={"Authorization": ""}).status_code == 401


def test_a_fleet_jobs_maps_are_the_admins_alone(http, devices):
    first, second = devices
    url = f"/jobs/{http.post('/sample', json={'devices': [first.name, second.name]}).json()['id']}"
    assert {row_id.partition("/")[0] for row_id in http.get(f"{url}/view/maps/0/0").json()["ids"]} == {
        first.name,
        second.name,
    }
    for path in MAP_PATHS:
        assert_problem(first.get(f"{url}/{path}"), 404, "only the admin")
        assert_problem(http.get(f"{url}/{path}", params={"device": first.name}), 404, "only the admin")
    own_ids = first.get(f"{url}/ids/exemplars.json").json()
    assert own_ids == first.get(url).json()["result"]["exemplar_ids"]
    assert [record["id"] for record in first.get(f"{url}/view/exemplars/0").json()] == own_ids
    assert first.get(f"{url}/report").is_success


def test_what_is_absent_is_refused_with_the_cause(gateway, devices):
    device = devices[0]
    for part, place in [("map", "0/99"), ("map", "1/0"), ("sheet", "0/1")]:
        assert_problem(device.get(f"/jobs/{device.job['id']}/view/{part}s/{place}"), 404, f"there is no {part}")
    assert device.get(f"/jobs/{device.job['id']}/view/classes/{2**70}").json() == []
    job = StalledJob(gateway, device)
    device.post(f"{job.url}/cancel")
    assert_problem(device.get(f"{job.url}/report"), 409, "its status is cancelled")


def test_the_shell_needs_no_token_and_its_files_are_compressed_and_kept(http):
    anonymous = {"Authorization": ""}
    page = http.get("/", headers=anonymous)
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    [folder] = set(re.findall(r"console/\w+(?=/\w+/)", page.text))
    packed = http.get(f"/{folder}/plotly.min.js", headers=anonymous)
    assert packed.num_bytes_downloaded < len(packed.content) / 2
    assert "immutable" in packed.headers["cache-control"]
    assert http.get(f"/{folder}/plotly.min.js", headers={"Accept-Encoding": "identity"}).content == packed.content
    assert_problem(http.get(f"/{folder}/..%2Fshell.py"), 404, "no such file")
