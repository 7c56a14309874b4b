"""An empty ledger and store, with short ways to do what gateway and workers do."""

from contextlib import closing

import numpy as np

from adapsne_protocol.shards import check_shard
from adapsne_service.gateway.context import Gateway
from adapsne_service.gateway.settings import GatewaySettings
from adapsne_worker.broker import Presence
from adapsne_worker.formats import stamp_both
from adapsne_worker.jobs import Submission
from adapsne_worker.ledger import key
from adapsne_worker.outputs import RESULT, pack_result
from adapsne_worker.spec import Holding
from tests.stack import npy, spec_of

WORKER = Presence("worker", "host", 1, 1 << 40)


def shard_of(seed):
    return npy(np.random.default_rng(seed).normal(size=(20, 3)))


class Books(Gateway):
    def __init__(self, redis_url, data_dir, **settings):
        super().__init__(GatewaySettings(data_dir=data_dir, redis_url=redis_url, admin_token="admin", **settings))
        self.redis = self.ledger.redis
        self.redis.flushdb()
        stamp_both(self.ledger, self.store)
        for device in ("camera", "other"):
            self.devices.create_token(device)

    def keep(self, device, content):
        with closing(self.disk.draft_shard(0)) as draft:
            draft.append([content[:10], content[10:]])
            return self.shards.keep(device, draft, check_shard(draft.file)).id

    def spec(self, device="camera", shard=0, **options):
        return spec_of(self, device, [self.keep(device, shard_of(shard))], **options)

    def fleet_spec(self, *devices):
        holdings = [self.spec(device).holdings[0] for device in devices]
        seen = Holding(device="admin", shards=[])
        return self.spec(devices[0]).model_copy(update={"holdings": holdings, "seen": seen, "fleet": True})

    def submit(self, spec=None, key=None, request="request"):
        spec = spec or self.spec()
        return self.jobs.submit(Submission(spec.seen.device, request, key), spec)

    def reuse(self, spec, key=None):
        return self.jobs.reuse(Submission(spec.seen.device, "request", key), spec)

    def claim(self):
        return self.queue.claim(WORKER, [])

    def succeed(self, claim, complete=True):
        for folder in claim.outputs.values():
            self.store.write(folder + RESULT, pack_result("{}"))
        return self.queue.succeed(claim, dict.fromkeys(claim.outputs, 2), complete=complete)

    def status(self, job_id, device=None):
        return self.jobs.get(device, job_id).status

    def age(self, *name):
        """Move every time in a sorted set far into the past."""
        for member in self.redis.zrange(key(*name), 0, -1):
            self.redis.zadd(key(*name), {member: 1})

    def lose_workers(self):
        for _ in range(2):
            self.age("leases")
            reclaimed = self.queue.reclaim()
        return reclaimed

    def files(self):
        return {str(path.relative_to(self.settings.data_dir)) for path in self.settings.data_dir.glob("*/*")}
