"""The files that a job leaves in the store."""

import zlib
from collections.abc import Sequence
from functools import partial
from typing import Protocol

from adapsne_protocol.results import SampleResult
from adapsne_protocol.rows import Rows
from adapsne_worker.anchors import BlockMap
from adapsne_worker.detail import pack_detail
from adapsne_worker.fleet import split_result
from adapsne_worker.loading import outline_of
from adapsne_worker.spec import JobSpec
from adapsne_worker.store import Store, read_whole

RESULT = "result.json.gz"
DETAIL = "detail.bin"
GZIP_WBITS = 31


class LostResultError(Exception):
    """The store no longer has the result as it was written."""


class JobOutput(Protocol):
    """What `run_job` returns. The gateway imports this module, and must not import the sampler."""

    @property
    def result(self) -> SampleResult: ...
    @property
    def maps(self) -> Sequence[BlockMap]: ...


def job_files(store: Store, owner: str, spec: JobSpec, rows: Rows, output: JobOutput) -> dict[str, dict[str, bytes]]:
    """By device and then by name. The gateway sends a result on as it is, without parsing it."""
    parts = split_result(output.result, rows, spec, partial(outline_of, store)) if spec.fleet else ()
    files = {device: {RESULT: pack_result(part.model_dump_json())} for device, part in parts}
    # A map mixes the rows of a fleet's devices, so only the job's owner gets the detail.
    detail = pack_detail(rows, output.result, output.maps)
    return files | {owner: {RESULT: pack_result(output.result.model_dump_json()), DETAIL: detail}}


def pack_result(document: str) -> bytes:
    """Gzip is there for its checksum, since one damaged digit would name another row. Compressing would cost time."""
    return zlib.compress(document.encode(), zlib.Z_NO_COMPRESSION, GZIP_WBITS)


def read_result(store: Store, folder: str) -> bytes:
    try:
        return zlib.decompress(read_whole(store, folder + RESULT), GZIP_WBITS)
    except (FileNotFoundError, zlib.error) as error:
        raise LostResultError(folder) from error
