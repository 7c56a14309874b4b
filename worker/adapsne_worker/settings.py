"""What the gateway and the workers are both told, by ADAPSNE_ variables."""

import os
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ByteSize, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from adapsne_protocol.errors import AdapSNEError
from adapsne_protocol.options import describe_faults, explained
from adapsne_worker.store import FolderStore, Store

PREFIX = "ADAPSNE_"

Size = Annotated[ByteSize, Field(gt=0)]
"""Bytes, or text such as 2GiB."""


class StartError(AdapSNEError):
    """The service cannot start. The message says why."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, allow_inf_nan=False)

    data_dir: Path
    redis_url: SecretStr
    store_url: Annotated[str, Field(pattern="^s3://[^/]+"), explained("write it as s3://BUCKET/PREFIX")] | None = None
    worker_memory_bytes: Size | None = None

    @classmethod
    def read(cls, **given: Any) -> Self:
        try:
            return cls(**given)
        except ValidationError as error:
            faults = [{**fault, "loc": [f"{PREFIX}{fault['loc'][0]}".upper()]} for fault in error.errors()]
            raise StartError(describe_faults(faults)) from None

    @classmethod
    def misspellings(cls) -> Iterator[tuple[str, str]]:
        """Variables that set nothing, each with the one that it resembles."""
        for given in (name.removeprefix(PREFIX).lower() for name in os.environ if name.startswith(PREFIX)):
            meant = [name for name in cls.model_fields if name.startswith(f"{given}_")]
            meant += get_close_matches(given, cls.model_fields, cutoff=0.8)
            if meant and given not in cls.model_fields:
                yield PREFIX + given.upper(), PREFIX + meant[0].upper()

    def open_store(self) -> Store:
        if self.store_url is None:
            return FolderStore(self.data_dir)
        try:
            from adapsne_worker.bucket import BucketStore
        except ImportError:
            raise StartError("an S3 store needs boto3: install this package's `s3` extra") from None
        return BucketStore(self.store_url)
