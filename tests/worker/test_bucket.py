import io
import os
import random
import re
import subprocess
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import adapsne
from adapsne.crew import FEWEST_ROWS_TO_SPREAD
from adapsne_client import Client
from adapsne_protocol.rows import check_rows
from adapsne_protocol.shards import encode_shard, read_outline, read_shard
from adapsne_service.stack.serving import ADAPSNE
from adapsne_service.stack.supervisor import stop_processes
from adapsne_worker.bucket import END_BYTES, LEAST_FETCH_BYTES, BucketStore, RangeReader
from adapsne_worker.processes import end_with_parent
from adapsne_worker.store import read_whole
from tests.deploy.ports import free_ports
from tests.stack import assert_problem, authorised, eventually, new_device, npy, upload
from tests.worker.seaweed import BUCKET, Seaweed

STORE_URL = f"s3://{BUCKET}/fleet"


def ranged(content, fetched):
    def fetch(span):
        first, last = span.split("-")
        assert int(first) < len(content), "S3 would refuse this range"
        fetched.append(content[int(first) : int(last or len(content)) + 1])
        return fetched[-1], len(content)

    return io.BufferedReader(RangeReader(fetch))


@pytest.mark.parametrize("size", [1, LEAST_FETCH_BYTES, LEAST_FETCH_BYTES + 1, END_BYTES + 1, 3_000_000])
def test_a_range_reader_acts_as_a_plain_file(size, tmp_path):
    chance = random.Random(size)
    (path := tmp_path / "plain").write_bytes(chance.randbytes(size))
    for _ in range(20):
        with path.open("rb") as plain, ranged(path.read_bytes(), []) as remote:
            for _ in range(20):
                if chance.random() < 0.6:
                    whence, target = chance.randrange(3), chance.choice([0, size, chance.randrange(size + 10)])
                    offset = target - (0, plain.tell(), size)[whence]
                    assert remote.seek(offset, whence) == plain.seek(offset, whence)
                count = chance.choice([-1, 0, 1, int(2 ** chance.uniform(0, 22))])
                assert (remote.read(count), remote.tell()) == (plain.read(count), plain.tell())


def test_a_shard_takes_few_requests_and_its_outline_few_bytes():
    features = np.random.default_rng(0).normal(size=(8192, 128)).astype(np.float32)
    shard = encode_shard(
        check_rows(features, np.arange(8192) % 10, [f"photos/IMG_{row:08}.JPG" for row in range(8192)])
    )
    assert read_outline(partial(ranged, shard, fetched := [])).rows == 8192
    assert list(map(len, fetched)) == [LEAST_FETCH_BYTES, END_BYTES]
    assert np.array_equal(read_shard(partial(ranged, shard, fetched := [])).features, features)
    assert len(fetched) == 3


@pytest.fixture(scope="module")
def seaweed(tmp_path_factory):
    seaweed = Seaweed(tmp_path_factory.mktemp("seaweed"))
    try:
        seaweed.start()
        yield seaweed
    finally:
        seaweed.kill()


@contextmanager
def running(folder, arguments, settings):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ADAPSNE_", "AWS_"))}
    environment |= settings
    with (folder / "log").open("ab") as log:
        process = subprocess.Popen(
            [*ADAPSNE, *arguments], cwd=folder, env=environment, stdout=log, stderr=log, preexec_fn=end_with_parent
        )
    try:
        yield process
    finally:
        stop_processes([process], grace_s=20)


@pytest.fixture(scope="module")
def hosts(seaweed, redis_url, tmp_path_factory):
    """A gateway and a worker that have no folder in common."""
    near, far, (port,) = tmp_path_factory.mktemp("gateway"), tmp_path_factory.mktemp("worker"), free_ports(1)
    shared = seaweed.environment | {"ADAPSNE_STORE_URL": STORE_URL, "ADAPSNE_REDIS_URL": f"{redis_url}?db=7"}
    with (
        running(near, ["serve", "--workers=0", f"--port={port}"], shared | {"ADAPSNE_ADMIN_TOKEN": "admin"}) as serve,
        running(far, ["worker"], shared) as worker,
    ):
        eventually(lambda: "Ready" in (near / "log").read_text() or serve.poll() or worker.poll())
        url = f"http://127.0.0.1:{port}"
        yield SimpleNamespace(url=url, token="admin", near=near, far=far, worker=worker, settings=shared)


def test_a_far_worker_gives_the_same_ids_and_deleting_removes_the_objects(hosts, seaweed):
    features, labels = np.random.default_rng(0).normal(size=(600, 300)), np.arange(600) % 3
    ids = [f"IMG_{row}.JPG" for row in range(600)]
    with new_device(hosts) as device, Client(hosts.url, token=device.token) as client:
        before = seaweed.keys("fleet/")
        picks = client.sample(features, labels, ids).exemplar_ids
        assert picks == adapsne.sample(features, labels=labels, ids=ids).exemplar_ids
        assert {key.split("/")[1] for key in seaweed.keys("fleet/") - before} == {"shards", "results"}
        client.delete(*client.jobs())
        for shard in client.shards():
            client.delete_shard(shard.id)
    assert seaweed.keys("fleet/") == before
    assert not list(hosts.near.glob("*/shards"))
    assert [path.name for path in hosts.far.iterdir()] == ["log"]


def test_requests_get_503_and_a_job_waits_until_the_store_is_back(hosts, seaweed):
    first, second = (npy(np.random.default_rng(seed).normal(size=(50, 3))) for seed in range(2))
    with new_device(hosts) as device:
        (runner,) = psutil.Process(hosts.worker.pid).children()
        runner.suspend()
        job = device.post("/sample?wait=0", json={"shards": [upload(device, first)]}).headers["location"]
        seaweed.kill_endpoint()
        runner.resume()
        refusal = device.post("/shards", content=second)
        assert_problem(refusal, 503, "store")
        assert "retry-after" in refusal.headers
        eventually(lambda: (device.get(job).json()["progress"] or {}).get("stage") == "waiting for storage")
        seaweed.start_endpoint()
        assert len(device.get(job, params={"wait": 60}).json()["result"]["exemplar_ids"]) == 5
        assert device.post("/sample?wait=60", content=second).json()["status"] == "succeeded"


def test_two_far_workers_share_a_job_through_the_bucket_and_get_the_ids_of_one(hosts, tmp_path):
    labels = np.arange(FEWEST_ROWS_TO_SPREAD) % 3
    features = np.random.default_rng(0).standard_normal((len(labels), 4), np.float32)
    options = {"count": 90, "max_rounds": 1, "check_labels": False}
    with (
        running(tmp_path, ["worker"], hosts.settings),
        authorised(hosts) as admin,
        Client(hosts.url, token=hosts.token) as client,
    ):
        alone = adapsne.sample(features, labels, **options).exemplar_ids
        eventually(lambda: len(admin.get("/status").json()["workers"]) == 2)
        job = client.submit(features, labels, **options)
        assert client.wait(job).exemplar_ids == alone
        logs = [(folder / "log").read_text() for folder in (hosts.far, tmp_path)]
        [leader] = [log for log in logs if f"job {job.id}: attempt" in log]
        made, fetched = re.search(rf"job {job.id}: pieces made here: (\d+), fetched: (\d+)", leader).groups()
        assert min(int(made), int(fetched)) > 0


@pytest.mark.parametrize(
    ("command", "mistake", "advice"),
    [
        ("serve", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
        ("serve", {"ADAPSNE_STORE_URL": "s3://absent"}, "create the bucket"),
        ("serve", {"AWS_ENDPOINT_URL_S3": "no scheme"}, "check the S3 store's AWS_ variables"),
        ("worker", {"ADAPSNE_STORE_URL": f"s3://{BUCKET}/another"}, "another data folder or bucket"),
    ],
)
def test_a_mistake_is_explained_at_start(command, mistake, advice, hosts, seaweed, redis_url, tmp_path):
    settings = {"ADAPSNE_STORE_URL": STORE_URL, "ADAPSNE_REDIS_URL": f"{redis_url}?db=7", "ADAPSNE_PORT": "0"}
    with running(tmp_path, [command], seaweed.environment | settings | mistake) as process:
        assert process.wait() == 1
    (line,) = (tmp_path / "log").read_text().splitlines()
    assert advice in line


def test_the_store_keeps_lists_and_deletes(seaweed, monkeypatch):
    for name, value in seaweed.environment.items():
        monkeypatch.setenv(name, value)
    store = BucketStore(f"s3://{BUCKET}/plain/")
    files = {"a/empty": b"", "a/b/large": os.urandom(3 * LEAST_FETCH_BYTES), "ab": b"x"}
    for name, content in files.items():
        store.write(name, content)
        assert store.has(name)
        assert read_whole(store, name) == content
    for name in ("a/", "absent", "absent/"):
        store.delete(name)
    assert seaweed.keys("plain/") == {"plain/ab"}
    assert not store.has("a/empty")
    with pytest.raises(FileNotFoundError):
        store.open("a/empty")
