"""SeaweedFS as an S3 store on loopback."""

import os
import secrets
import shutil
import subprocess

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from adapsne_service.stack.supervisor import stop_processes
from adapsne_worker.processes import end_with_parent
from tests.deploy.ports import free_ports
from tests.stack import eventually

BUCKET = "shards"
PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
SERVER_FLAGS = [
    "-ip=127.0.0.1",
    "-master.telemetry=false",
    "-master.volumeSizeLimitMB=256",
    "-volume.max=16",
    "-volume.minFreeSpace=0",
    "-filer",
    "-filer.localSocket=filer.sock",
]


class Seaweed:
    def __init__(self, folder):
        if not shutil.which("weed"):
            pytest.skip("SeaweedFS is not installed")
        self._folder, self._ports = folder, dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
        self._processes = {}
        key, secret, url = "tester", secrets.token_hex(16), f"http://127.0.0.1:{self._ports['s3.port']}"
        self.environment = {
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_ENDPOINT_URL": url,
            "AWS_ENDPOINT_URL_S3": url,
            "no_proxy": "127.0.0.1",
        }
        config = Config(retries={"total_max_attempts": 1}, proxies={})
        self.s3 = boto3.Session(key, secret).client("s3", endpoint_url=url, config=config)

    def start(self):
        ports = [f"-{name}={port}" for name, port in self._ports.items() if not name.startswith("s3.")]
        self._run("server", f"-dir={self._folder}", *SERVER_FLAGS, *ports)
        self.start_endpoint()

    def start_endpoint(self):
        """It is a process of its own, which comes back much sooner than a whole cluster would."""
        ports = [f"-{name[3:]}={port}" for name, port in self._ports.items() if name.startswith("s3.")]
        filer = f"-filer=127.0.0.1:{self._ports['filer.port']}.{self._ports['filer.port.grpc']}"
        self._run("s3", filer, *ports, "-port.iceberg=0", "-localSocket=s3.sock")
        eventually(self._takes_writes)

    def kill_endpoint(self):
        stop_processes([self._processes.pop("s3")], grace_s=0)

    def kill(self):
        stop_processes(list(self._processes.values()), grace_s=0)

    def keys(self, prefix):
        return {each["Key"] for each in self.s3.list_objects_v2(Bucket=BUCKET, Prefix=prefix).get("Contents", [])}

    def _run(self, command, *flags):
        with (self._folder / "weed.log").open("ab") as log:
            self._processes[command] = subprocess.Popen(
                ["weed", command, "-ip.bind=127.0.0.1", *flags],
                env={"PATH": os.environ["PATH"], "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1", **self.environment},
                cwd=self._folder,
                stdout=log,
                stderr=log,
                preexec_fn=end_with_parent,
            )

    def _takes_writes(self):
        assert all(each.poll() is None for each in self._processes.values()), (self._folder / "weed.log").read_text()
        try:
            if not self.s3.list_buckets()["Buckets"]:
                self.s3.create_bucket(Bucket=BUCKET)
            return self.s3.put_object(Bucket=BUCKET, Key="probe", Body=b"probe")
        except BotoCoreError, ClientError:
            return False
