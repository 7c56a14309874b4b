"""The process that does a worker's jobs.

It is forked from the warm worker and kept from job to job, so a job finds its kernels loaded and its heap mapped.
Killing it stops a job at once, even inside native code, and a crash takes only the attempt with it.
"""

import gc
import importlib
import io
import multiprocessing
import signal
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import adapsne
from adapsne_protocol.jobs import Problem
from adapsne_protocol.options import SampleOptions
from adapsne_protocol.results import Progress
from adapsne_protocol.rows import check_rows
from adapsne_protocol.shards import encode_shard, join_shards
from adapsne_worker.attempt import Attempt, Success, assist
from adapsne_worker.broker import connect
from adapsne_worker.crew import Seat
from adapsne_worker.ledger import Ledger
from adapsne_worker.processes import end_with_parent, reuse_freed_memory
from adapsne_worker.queue import Claim
from adapsne_worker.run import run_job
from adapsne_worker.settings import Settings

# A runner that holds more than this between jobs is replaced, which also ends any leak.
MOST_IDLE_BYTES = 640 << 20
MOST_REUSED_BUFFER_BYTES = 128 << 20


@dataclass(frozen=True)
class Crash:
    exit_code: int


def warm_up() -> None:
    """Do once, before any fork, all that a job would otherwise compile, import or build."""
    adapsne.warm_up()
    importlib.import_module("openTSNE")
    adapsne.numerics()
    rows = check_rows(np.random.default_rng(0).normal(size=(100, 4)), np.arange(100) % 2, np.arange(100))
    rehearsal = join_shards([("rehearsal", io.BytesIO(encode_shard(rows)))])
    # OpenMP's threads do not survive a fork, so none may start here.
    with threadpool_limits(1, "openmp"):
        run_job(rehearsal, SampleOptions(evaluate=True), threads=1).result.model_dump_json()
    # A collection in a fork would otherwise copy every page that holds an object.
    gc.collect()
    gc.freeze()


class Runner:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._fork()

    def begin(self, task: Claim | Seat, threads: int) -> None:
        if not self._process.is_alive():
            self._replace()
        # `listen` tells of a runner that died just now.
        with suppress(ConnectionError):
            self._pipe.send((task, threads))

    def listen(self, timeout_s: float) -> Progress | Success | Problem | Crash | None:
        try:
            return self._pipe.recv() if self._pipe.poll(timeout_s) else None
        except EOFError, OSError:
            self._process.join()
            return Crash(self._process.exitcode or 0)

    def rest(self, *, is_sound: bool) -> None:
        """Unless its task ended well, it is stopped and replaced."""
        with suppress(psutil.NoSuchProcess):
            if is_sound and psutil.Process(self._process.pid).memory_info().rss <= MOST_IDLE_BYTES:
                return
        self._replace()

    def _replace(self) -> None:
        self.close()
        self._fork()

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _fork(self) -> None:
        self._pipe, far_end = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("fork").Process(target=self._serve, args=[far_end])
        self._process.start()
        far_end.close()

    def _serve(self, pipe: Connection) -> None:
        self._pipe.close()
        end_with_parent(signal.SIGKILL)
        # A terminal or a service manager signals the whole group. The worker decides what becomes of the job.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        # When memory runs out, Linux should take the job rather than Redis, the gateway or the worker.
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
        reuse_freed_memory(MOST_REUSED_BUFFER_BYTES)
        store, ledger = self._settings.open_store(), Ledger(connect(self._settings.redis_url.get_secret_value()))
        with suppress(EOFError, ConnectionError):
            while True:
                task, threads = pipe.recv()
                if isinstance(task, Seat):
                    pipe.send(assist(task, ledger, store, threads))
                else:
                    pipe.send(Attempt(task, ledger, store, threads, pipe.send).run())
                # A cycle that holds the job's rows would otherwise last until some later job had its own.
                gc.collect()
