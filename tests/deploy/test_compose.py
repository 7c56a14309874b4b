import json
import socket
import ssl
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import joblib
import numpy as np
import pytest

import adapsne
from adapsne_client import Client
from adapsne_client.errors import CertificateError
from adapsne_service.stack.serving import DURABLE_REDIS
from adapsne_worker.broker import connect
from tests.deploy.box import Box, compose_config
from tests.stack import PATIENCE_S, StalledJob, assert_problem, eventually, npy

# The box's address on its network. Nothing is sent there: as with Docker, the connection arrives at another.
BOX_IP = "192.0.2.10"
DOT_ENV = {"ADAPSNE_IP": BOX_IP, "ADAPSNE_NAMES": "box.local gateway.example.com", "ADAPSNE_QUOTA_BYTES": "3GiB"}
YEAR_S = 365 * 24 * 3600
ROWS = np.random.default_rng(0).normal(size=(300, 8))


@pytest.fixture(scope="module")
def box():
    # pytest's own folders are too deep for a socket's path.
    with TemporaryDirectory(dir="/tmp") as root:
        box = Box(Path(root), DOT_ENV)
        try:
            box.up(workers=2)
            yield box
        finally:
            box.stop()


def sdk(box, token=None, ca_file=None):
    return Client(f"https://localhost:{box.port}", token=token or box.token, ca_file=ca_file or box.ca_file)


def https(box):
    return httpx.Client(
        base_url=f"https://localhost:{box.port}",
        headers={"Authorization": f"Bearer {box.token}"},
        verify=ssl.create_default_context(cafile=box.ca_file),
        timeout=PATIENCE_S,
        trust_env=False,
    )


def dial(box, name):
    trust = ssl.create_default_context(cafile=box.ca_file)
    return trust.wrap_socket(socket.create_connection(("127.0.0.1", box.port), PATIENCE_S), server_hostname=name)


def test_a_fresh_clone_publishes_only_tls_and_holds_no_secret(tmp_path):
    services = compose_config(tmp_path)["services"]
    published = {
        name: [port["published"] for port in each["ports"]] for name, each in services.items() if "ports" in each
    }
    assert published == {"caddy": ["443"]}
    assert "TOKEN" not in json.dumps(services)
    for name in services.keys() - {"archive"}:
        assert {"restart", "healthcheck", "logging", "stop_grace_period"} <= services[name].keys(), name


def test_a_device_gets_its_picks_through_tls(box):
    token = box.execute("gateway", "adapsne", "token", "create", "camera").stdout.decode()
    with sdk(box, token) as device:
        assert device.sample(ROWS).exemplar_ids == adapsne.sample(ROWS).exemplar_ids
    assert token.strip() not in "".join(map(box.log, ("caddy", "gateway", "worker")))


def test_settings_in_dot_env_reach_the_gateway(box):
    with https(box) as http:
        assert http.get("/me").json()["quota_bytes"] == 3 << 30


def test_the_root_is_trusted_only_by_those_who_are_given_it(box):
    with Client(f"https://localhost:{box.port}", token=box.token) as stranger, pytest.raises(CertificateError):
        stranger.sample(ROWS)
    assert "trust store installation disabled" in box.log("caddy")
    assert "acme" not in box.log("caddy").lower()


@pytest.mark.parametrize("name", [BOX_IP, "box.local", "gateway.example.com"])
def test_each_name_has_a_certificate_that_outlasts_a_long_sleep(box, name):
    with dial(box, name) as link:
        certificate = link.getpeercert()
        link.sendall(f"GET /readyz HTTP/1.1\r\nHost: {name}\r\nConnection: close\r\n\r\n".encode())
        assert link.makefile("rb").read().endswith(b'{"status":"ready"}')
    assert ssl.cert_time_to_seconds(certificate["notAfter"]) > time.time() + 2 * YEAR_S
    assert certificate["issuer"] == ((("commonName", "AdapSNE gateway root"),),)


def test_an_upload_reaches_the_gateway_while_it_is_being_sent(box):
    shard = npy(np.zeros((4096, 256)))

    def halves():
        yield shard[: len(shard) // 2]
        eventually(lambda: any(draft.stat().st_size for draft in box.data_dir.glob("drafts/*")))
        yield shard[len(shard) // 2 :]

    with https(box) as http:
        assert http.post("/shards", content=halves(), headers={"Content-Length": str(len(shard))}).is_success
        assert_problem(http.post("/shards", content=shard, headers={"Authorization": "Bearer no"}), 401, "token")


def test_events_arrive_while_a_job_runs_on_its_share_of_the_cores(box):
    assert box.services["worker"]["uts"] == "host"
    with https(box) as http:
        eventually(lambda: len(http.get("/status").json()["workers"]) == 2)
        job = StalledJob(box, http)
        with http.stream("GET", f"{job.url}/events") as events:
            statuses = (json.loads(line[5:])["status"] for line in events.iter_lines() if line.startswith("data:"))
            assert "running" in statuses
            http.post(f"{job.url}/cancel")
            assert "cancelled" in statuses
        job.mend()
    assert f"job {job.id}: attempt 1, threads: " in box.log("worker")
    threads = int(box.log("worker").partition(f"job {job.id}: attempt 1, threads: ")[2].partition('"')[0])
    assert threads <= (joblib.cpu_count() + 1) // 2


def test_redis_is_durable_and_has_no_port(box):
    with connect(f"unix://{box.data_dir}/redis/redis.sock") as redis:
        assert redis.config_get(*DURABLE_REDIS, "port") == DURABLE_REDIS | {"port": "0"}


def test_a_backup_brings_back_tokens_results_waiting_jobs_and_the_root(box, tmp_path):
    (ca_file := tmp_path / "root.crt").write_bytes(box.ca_file.read_bytes())
    with sdk(box) as admin:
        token = admin.admin.create_token("sensor").token
    with sdk(box, token) as device:
        picks = device.sample(ROWS, count=7).exemplar_ids
    with https(box) as http:
        done = http.get("/jobs", params={"device": "sensor"}).json()["jobs"][0]["id"]
        waiting = StalledJob(box, http)
        eventually(lambda: http.get(waiting.url).json()["status"] == "running")
        waiting.mend()

    assert b"the stack is running" in box.archive("backup").stderr
    assert set(box.stop()) == {0}
    assert not any(map(box.is_healthy, ("redis", "gateway", "worker", "caddy")))
    backup = box.archive("backup")
    assert (backup.returncode, backup.stderr) == (0, b"")
    assert b"not empty" in box.archive("restore", backup.stdout).stderr
    box.empty_volumes()
    assert b"nothing was restored" in box.archive("restore", backup.stdout[:-4]).stderr
    assert box.archive("restore", backup.stdout).returncode == 0

    box.up()
    with sdk(box, token, ca_file) as device, https(box) as http:
        assert device.wait(done).exemplar_ids == picks
        assert http.get(waiting.url, params={"wait": 60}).json()["status"] == "succeeded"


def test_the_box_starts_by_itself_after_a_power_cut_tears_the_log(box):
    with sdk(box) as admin:
        token = admin.admin.create_token("survivor").token
    box.lose_power()
    with max(box.data_dir.glob("redis/*/*.incr.aof")).open("ab") as log:
        log.write(b"*1\r\n$5\r\nMULTI\r\n*3\r\n$4\r\nHS" + bytes(4096))
    box.up()
    with sdk(box, token) as device:
        assert len(device.sample(ROWS, count=9).indices) == 9
