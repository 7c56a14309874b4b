"""The SDK's entry point."""

import math
import os
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, Self, Unpack, cast

from numpy.typing import ArrayLike

from adapsne_client.admin import Admin
from adapsne_client.checks import check_job, check_message, path_segment
from adapsne_client.errors import MissingShardsError, NotFoundError, UnavailableError
from adapsne_client.fallback import pick_at_random
from adapsne_client.jobs import Jobs, Submission
from adapsne_client.pace import Pace
from adapsne_client.progress import Listener, Tracker, split_for_reading, tracking
from adapsne_client.reading import ReadArguments, as_rows
from adapsne_client.upload import Uploader
from adapsne_protocol.devices import DeviceRecord
from adapsne_protocol.errors import InvalidInputError, listing
from adapsne_protocol.jobs import Job, JobStatus, SampleRequest, ShardInventory, ShardList, StoredShard
from adapsne_protocol.options import OptionArguments, SampleOptions, parse_options
from adapsne_protocol.outline import check_row_count
from adapsne_protocol.packing import Precision, ShardMeta, check_precision
from adapsne_protocol.results import SampleResult
from adapsne_protocol.rows import Rows, check_seen_rows

UPLOAD_SHARE_OF_PROGRESS = 0.2


class JobArguments(ReadArguments, OptionArguments, total=False):
    seen_features: Any
    seen_labels: ArrayLike | None


class Client:
    """A connection to one gateway, which threads may share.

    `url`, `token` and `ca_file` default to ADAPSNE_URL, ADAPSNE_TOKEN and ADAPSNE_CA_FILE. A request may be silent for
    `timeout_s`, and one that fails is tried again for as long. A job may wait `worker_timeout_s` while the gateway has
    no worker, which allows for a first start that compiles.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        timeout_s: float = 60,
        worker_timeout_s: float = 600,
    ) -> None:
        # httpx is a third of the import time, and a program that only reads files or results does not need it.
        from adapsne_client.connection import Connection

        if not (0 < timeout_s < math.inf and worker_timeout_s > 0):
            raise InvalidInputError("timeout_s and worker_timeout_s are seconds above 0, and timeout_s is finite")
        self._connection = Connection(
            os.environ.get("ADAPSNE_URL", "") if url is None else url,
            os.environ.get("ADAPSNE_TOKEN", "") if token is None else token,
            timeout_s,
            os.environ.get("ADAPSNE_CA_FILE", "") if ca_file is None else ca_file,
        )
        self._uploader = Uploader(self._connection, Pace())
        self._jobs = Jobs(self._connection, worker_timeout_s)
        self.admin = Admin(self._connection, self._jobs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self._connection.url!r})"

    def close(self) -> None:
        self._connection.close()

    def sample(
        self,
        features: Any,
        labels: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        *,
        precision: Precision = "exact",
        fallback: bool = False,
        progress: Listener | bool | None = None,
        **arguments: Unpack[JobArguments],
    ) -> SampleResult:
        """Pick the rows worth keeping: a tenth of them, unless `keep` or `count` says otherwise.

        `features` is an array of shape (rows, ...), a table, a data set, a file or a folder. `labels` and `ids` have
        one integer or string for each row. The picks complement `seen_features`, which were trained on earlier.
        `progress` is a function to call, or False to hide the bar that a terminal shows. With `fallback`, a gateway
        that is not available gives a `FallbackResult` in place of an error. Ctrl-C cancels the job.
        """
        read_progress, progress = split_for_reading(progress)
        rows, options, seen_rows = _read_job(features, labels, ids, read_progress, dict(arguments))
        return self.sample_rows(
            rows, options, seen_rows=seen_rows, precision=precision, fallback=fallback, progress=progress
        )

    def sample_rows(
        self,
        rows: Rows,
        options: SampleOptions,
        *,
        seen_rows: Rows | None = None,
        precision: Precision = "exact",
        fallback: bool = False,
        progress: Listener | bool | None = None,
    ) -> SampleResult:
        """`sample` for rows that a reader has already checked."""

        def run() -> SampleResult:
            with self._jobs.attended() as submission, tracking(progress, UPLOAD_SHARE_OF_PROGRESS) as tracker:
                job = self._submit(submission, rows, options, seen_rows, precision, tracker)
                return self._jobs.follow(job, tracker)

        try:
            # A worker can be the first to find a shard damaged in the store. The second run sends it again.
            with suppress(MissingShardsError):
                return run()
            return run()
        except UnavailableError as error:
            if not fallback:
                raise
            return pick_at_random(rows, options, str(error))

    def submit(
        self,
        features: Any,
        labels: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        *,
        precision: Precision = "exact",
        idempotency_key: str | None = None,
        progress: Listener | bool | None = None,
        **arguments: Unpack[JobArguments],
    ) -> Job:
        """Upload as `sample` does, and return once the job is queued. Any process can `wait` for it by its `id`.

        A call that repeats an `idempotency_key` gets the earlier call's job.
        """
        submission = Submission() if idempotency_key is None else Submission(idempotency_key)
        read_progress, progress = split_for_reading(progress)
        rows, options, seen_rows = _read_job(features, labels, ids, read_progress, dict(arguments))
        with tracking(progress, upload_share=1) as tracker:
            return self._submit(submission, rows, options, seen_rows, precision, tracker)

    def wait(self, job: Job | str, *, progress: Listener | bool | None = None) -> SampleResult:
        """The job's result, once it has one. Ctrl-C leaves the job running."""
        with tracking(progress) as tracker:
            return self._jobs.follow(self._jobs.get(job), tracker)

    def job(self, job: Job | str) -> Job:
        """Its present status and progress, and its result or error if it has ended."""
        return self._jobs.get(job)

    def detail(self, job: Job | str) -> bytes:
        """A succeeded job's maps as they are stored, from which `adapsne sample --report` draws."""
        return self._jobs.detail(job)

    def jobs(self, status: JobStatus | None = None, *, limit: int | None = None) -> list[Job]:
        """The newest first, without their results."""
        if limit is not None and limit < 0:
            raise InvalidInputError(f"limit is {limit}: pass 0 or more, or None for every job")
        return list(islice(self._jobs.newest_first(status), limit))

    def cancel(self, job: Job | str) -> Job:
        """A job that has ended stays as it is."""
        return self._jobs.cancel(job)

    def delete(self, job: Job | str) -> None:
        """Cancel the job if it has not ended, and remove it with its result."""
        self._jobs.delete(job)

    def shards(self) -> list[StoredShard]:
        return self._connection.call(ShardInventory, "GET", "/shards").shards

    def delete_shard(self, shard_id: str) -> None:
        self._connection.delete(f"/shards/{path_segment(shard_id)}")

    def me(self) -> DeviceRecord:
        """The token's device, and how much of its quota is used."""
        return self._connection.call(DeviceRecord, "GET", "/me")

    def offer(
        self,
        features: Any,
        labels: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        *,
        precision: Precision = "exact",
        progress: Listener | bool | None = None,
        **reading: Unpack[ReadArguments],
    ) -> None:
        """Make these rows, and no others, the ones that stand for this device in the admin's fleet jobs."""
        if strays := sorted(reading.keys() - ReadArguments.__annotations__.keys()):
            raise InvalidInputError(f"offer takes rows and ways to read them, not {listing(strays)}")
        read_progress, progress = split_for_reading(progress)
        rows = as_rows(features, labels, ids, progress=read_progress, **reading)
        _check_upload(rows, precision)

        def name_them(shard_ids: list[str]) -> None:
            self._connection.send("PUT", "/shards/offered", ShardList(shards=shard_ids))

        with tracking(progress, upload_share=1) as tracker:
            self._uploader.upload([rows], precision, tracker, name_them)

    def fleet_part(self, *, progress: Listener | bool | None = None) -> SampleResult:
        """This device's picks in its latest fleet job. `indices` are positions in the rows that it had offered."""
        for job in self._jobs.newest_first():
            if job.fleet and job.status not in ("failed", "cancelled"):
                return self.wait(job, progress=progress)
        raise NotFoundError("this device is in no fleet job: offer its rows, and have the admin call sample_fleet")

    def _submit(
        self,
        submission: Submission,
        rows: Rows,
        options: SampleOptions,
        seen_rows: Rows | None,
        precision: Precision,
        tracker: Tracker,
    ) -> Job:
        check_job(rows, options, seen_rows)
        _check_upload(rows, precision)

        def start(shard_ids: list[str], seen_ids: list[str] | None = None) -> Job:
            request = check_message(SampleRequest, **dict(options), shards=shard_ids, seen_shards=seen_ids or [])
            return self._jobs.submit(submission, request)

        return self._uploader.upload([rows, seen_rows] if seen_rows else [rows], precision, tracker, start)


def _check_upload(rows: Rows, precision: Precision) -> None:
    check_row_count(len(rows))
    check_precision(precision)
    check_message(ShardMeta, encoder=rows.encoder)


def _read_job(
    features: Any,
    labels: ArrayLike | None,
    ids: ArrayLike | None,
    progress: Listener | bool | None,
    arguments: dict[str, Any],
) -> tuple[Rows, SampleOptions, Rows | None]:
    """The options come first, since reading may take minutes."""
    seen, seen_labels = arguments.pop("seen_features", None), arguments.pop("seen_labels", None)
    reading = cast(
        ReadArguments, {name: arguments.pop(name) for name in arguments.keys() & ReadArguments.__annotations__}
    )
    options = parse_options(arguments)
    if seen is None:
        seen_rows = check_seen_rows(None, seen_labels)
    else:
        try:
            seen_rows = replace(as_rows(seen, seen_labels, progress=progress, **reading), ids=None)
        except InvalidInputError as error:
            raise InvalidInputError(f"in the seen rows, {error}") from None
    return as_rows(features, labels, ids, progress=progress, **reading), options, seen_rows
