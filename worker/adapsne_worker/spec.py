"""All that a worker is told about a job."""

from hashlib import sha256

from pydantic import BaseModel
from pydantic_core import to_json

from adapsne_protocol.options import SampleOptions
from adapsne_protocol.version import __version__
from adapsne_worker.shards import ShardEntry

# Measured: a warm process with the sampler's working blocks, then each row's projection, marks and ID.
BASE_BYTES = 400 << 20
MOST_COMPONENTS = 256
BYTES_PER_ROW = 300


class Holding(BaseModel):
    """One device's rows in a job."""

    device: str
    shards: list[ShardEntry]

    @property
    def rows(self) -> int:
        return sum(shard.rows for shard in self.shards)


class JobSpec(BaseModel):
    options: SampleOptions
    holdings: list[Holding]
    seen: Holding
    fleet: bool
    timeout_s: float

    @property
    def rows(self) -> int:
        return sum(holding.rows for holding in self.holdings)

    @property
    def size_bytes(self) -> int:
        return sum(shard.size_bytes for holding in self.holdings for shard in holding.shards)

    @property
    def memory_bytes(self) -> int:
        """What a worker needs at its peak."""
        shards = [shard for holding in (*self.holdings, self.seen) for shard in holding.shards]
        rows, width = sum(shard.rows for shard in shards), max(shard.width for shard in shards)
        value_bytes = max(shard.value_bytes for shard in shards)
        # A fleet's rows are read a device at a time, and then copied.
        copied = max(holding.rows for holding in self.holdings) if self.fleet else 0
        working_bytes = rows * (4 * min(width, MOST_COMPONENTS) + BYTES_PER_ROW)
        return BASE_BYTES + (rows + copied) * width * value_bytes + working_bytes

    @property
    def work(self) -> str:
        """Equal for jobs that must have equal results."""
        shards = [(each.device, [shard.id for shard in each.shards]) for each in (*self.holdings, self.seen)]
        return digest(__version__, self.options, self.fleet, shards)


def digest(*values: object) -> str:
    return sha256(to_json(values)).hexdigest()
