"""Jobs and shards in the REST interface."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from adapsne_protocol.options import SampleOptions, explained
from adapsne_protocol.results import Progress, SampleResult

MAX_SHARDS = 100_000
MAX_WAIT_S = 300
ADMIN_DEVICE = "admin"
# The type of a problem that uploading the shards again will solve.
MISSING_SHARDS = "urn:adapsne:missing-shards"

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
DeviceName = Annotated[
    str,
    StringConstraints(pattern="^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"),
    explained("a device's name is a letter or digit, then up to 63 letters, digits, dots, hyphens and underscores"),
]
ShardId = Annotated[
    str,
    StringConstraints(pattern="^[0-9a-f]{64}$"),
    explained("a shard's ID is its SHA-256, as 64 hexadecimal digits in lower case"),
]
ShardIds = Annotated[list[ShardId], Field(max_length=MAX_SHARDS, fail_fast=True)]


class Message(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)


class Problem(Message):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str


class ShardReceipt(Message):
    id: ShardId
    """SHA-256 of the shard's bytes."""
    rows: int


class StoredShard(ShardReceipt):
    size_bytes: int
    encoder: str | None
    used_at: datetime
    """When it was last uploaded, asked about or sampled. It expires counting from then."""
    landmarks: list[int] | None = None
    """Digests of a few rows, in a shard that the SDK made."""


class ShardInventory(Message):
    shards: list[StoredShard]
    """In the order of their upload."""


class ShardList(Message, extra="forbid"):
    shards: ShardIds


class JobOptions(SampleOptions):
    """What a gateway adds to the sampler's options."""

    seen_shards: ShardIds = Field(default=[])
    """Earlier shards that were already trained on. The new picks complement their rows."""
    timeout_s: float | None = Field(default=None, gt=0)
    """Seconds of running after which the job fails. The gateway's own limit applies too."""

    @property
    def options(self) -> SampleOptions:
        return SampleOptions.model_construct(**{name: getattr(self, name) for name in SampleOptions.model_fields})


class SampleRequest(JobOptions):
    """Options, with the rows named as shards, given inline, or taken from a fleet."""

    shards: ShardIds = Field(default=[])
    """Uploaded shards. Their rows follow one another in this order."""
    features: list[Any] | None = None
    """One array of numbers for each row, in place of `shards`."""
    labels: list[Any] | None = None
    """An integer or string for each inline row, or null where it has no label."""
    ids: list[Any] | None = None
    """A unique integer or string for each inline row."""
    devices: list[DeviceName] | dict[DeviceName, ShardIds] | None = Field(default=None, min_length=1)
    """The admin's fleet job: names, for the shards that each offered (or else all it holds), or shards by name."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if bool(self.shards) + (self.features is not None) + (self.devices is not None) != 1:
            raise ValueError("pass either shards (IDs from POST /shards), inline features or, for a fleet, devices")
        if self.features is None and (self.labels is not None or self.ids is not None):
            raise ValueError("labels and ids go with inline features: a shard holds its own")
        return self


class Job(Message):
    id: str
    status: JobStatus
    progress: Progress | None = None
    error: Problem | None = None
    device: str | None = None
    fleet: bool = False
    """The job spans many devices. Each sees it under the same ID, with only its own part of the result."""
    rows: int | None = None
    attempts: int = 0
    created_at: datetime | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    result: SampleResult | None = None

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")


class JobList(Message):
    jobs: list[Job]
    """The newest first, without their results."""
    next: int | None
    """Pass this as `before` for the next page. Null on the last."""
