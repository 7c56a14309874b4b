"""Simulated devices. They speak plain REST, and send a request again whenever it gets no answer or is told to."""

import random
import ssl
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx

from adapsne_protocol.jobs import ADMIN_DEVICE
from benchmarks.fleet.box import Box
from benchmarks.fleet.workload import Order

PATIENCE_S = 180
WAIT_S = 30
LONGEST_PAUSE_S = 0.5
TRY_AGAIN = (429, 503)
WAITING = ("queued", "running")
# Each client would otherwise load the system's certificates, which plain HTTP does not use.
NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

Document = dict[str, Any]


class FaultError(Exception):
    """The gateway did not keep its word."""


@dataclass
class Receipt:
    """What the gateway has told a device about one order."""

    device: Device
    order: Order
    shard_ids: list[str] = field(default_factory=list)
    job: Document | None = None
    fault: str | None = None


class Device:
    def __init__(self, box: Box, name: str, token: str) -> None:
        self.name = name
        self.setbacks: Counter[str] = Counter()
        self._box = box
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {token}"}, timeout=2 * WAIT_S, verify=NO_CERTIFICATES, trust_env=False
        )

    def close(self) -> None:
        self._http.close()

    def ask(self, method: str, path: str, **request: Any) -> Document:
        deadline_s = time.monotonic() + PATIENCE_S
        while (reply := self._try(method, path, request)) is None:
            if time.monotonic() > deadline_s or self._http.is_closed:
                raise FaultError(f"stuck: {method} {path} got no answer")
            time.sleep(random.uniform(0, LONGEST_PAUSE_S))
        if not reply.is_success:
            raise FaultError(f"refused: {method} {path} got {reply.status_code} {reply.text}")
        return reply.json() if reply.content else {}

    def fulfil(self, order: Order, wait_s: float = WAIT_S) -> Receipt:
        """`wait_s` is how long the first request waits. The device then asks until the job ends."""
        receipt = Receipt(self, order)
        try:
            self.follow(self.submit(receipt, wait_s))
        except FaultError as fault:
            receipt.fault = str(fault)
        return receipt

    def submit(self, receipt: Receipt, wait_s: float) -> Receipt:
        order = receipt.order
        if order.form == "shards":
            receipt.shard_ids += (self.ask("POST", "/shards", content=shard)["id"] for shard in order.bodies)
        receipt.job = self.send_order(receipt, wait_s)
        return receipt

    def send_order(self, receipt: Receipt, wait_s: float) -> Document:
        order = receipt.order
        query = {"wait": wait_s} | (order.options if order.form == "body" else {})
        body = {"shards": receipt.shard_ids, **order.options}
        content: Document = {"json": body} if order.form == "shards" else {"content": order.bodies[0]}
        return self.ask("POST", "/sample", params=query, headers={"Idempotency-Key": order.key}, **content)

    def follow(self, receipt: Receipt) -> None:
        deadline_s = time.monotonic() + PATIENCE_S
        while (job := receipt.job) and job["status"] in WAITING:
            if time.monotonic() > deadline_s:
                raise FaultError(f"stuck: job {job['id']} is still {job['status']}")
            receipt.job = self.ask("GET", f"/jobs/{job['id']}", params={"wait": WAIT_S})

    def _try(self, method: str, path: str, request: Document) -> httpx.Response | None:
        if (url := self._box.url) is None:
            return None
        try:
            reply = self._http.request(method, url + path, **request)
        except httpx.TransportError:
            self.setbacks["cut off"] += 1
            return None
        if reply.status_code in TRY_AGAIN:
            self.setbacks[str(reply.status_code)] += 1
            return None
        return reply


@dataclass(frozen=True)
class Fleet:
    box: Box
    admin: Device
    devices: list[Device]


@contextmanager
def enrolled(box: Box, count: int) -> Iterator[Fleet]:
    with ExitStack() as links:
        admin = links.enter_context(closing(Device(box, ADMIN_DEVICE, box.stack.token)))
        tokens = [admin.ask("POST", "/tokens", json={"device": f"device-{number}"}) for number in range(count)]
        devices = [links.enter_context(closing(Device(box, each["device"], each["token"]))) for each in tokens]
        yield Fleet(box, admin, devices)
