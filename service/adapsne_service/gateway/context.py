"""The gateway's parts, as a route is given them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request
from redis import RedisError

from adapsne_service.gateway.changes import Changes
from adapsne_service.gateway.disk import Disk
from adapsne_service.gateway.settings import GatewaySettings
from adapsne_service.gateway.throttle import Throttle
from adapsne_worker.broker import changes_channel, connect
from adapsne_worker.devices import Devices
from adapsne_worker.jobs import Allowance, Jobs
from adapsne_worker.ledger import Ledger
from adapsne_worker.queue import Queue
from adapsne_worker.retention import empty_trash
from adapsne_worker.shards import Shards
from adapsne_worker.store import StoreUnavailableError

INSPECTIONS_AT_ONCE = 4


class Gateway:
    def __init__(self, settings: GatewaySettings) -> None:
        redis_url, quota_bytes = settings.redis_url.get_secret_value(), settings.quota_bytes
        self.settings = settings
        # One more try replaces a connection that a restart of Redis has closed.
        self.ledger = Ledger(connect(redis_url, retries=1))
        self.store = settings.open_store()
        self.disk = Disk(settings.data_dir, settings.disk_reserve_bytes)
        self.devices = Devices(self.ledger, quota_bytes)
        self.shards = Shards(self.ledger, self.store, quota_bytes)
        self.jobs = Jobs(self.ledger, Allowance(settings.max_device_jobs, settings.max_queued_jobs, quota_bytes))
        self.queue = Queue(self.ledger)
        self.changes = Changes(redis_url, changes_channel(self.ledger.redis))
        self.throttle = Throttle(settings.max_requests_per_s, settings.max_open_requests)
        self._inspections = CapacityLimiter(INSPECTIONS_AT_ONCE)

    async def inspect[Outcome](self, work: Callable[[], Outcome]) -> Outcome:
        """Run work that grows with the input. Taking turns bounds memory and leaves threads for quick requests."""
        return await to_thread.run_sync(work, limiter=self._inspections)

    def delete_files_now(self) -> None:
        """What this cannot delete, the janitor will."""
        with suppress(RedisError, OSError, StoreUnavailableError):
            empty_trash(self.ledger, self.store)


async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


ThisGateway = Annotated[Gateway, Depends(_gateway)]
