"""What `adapsne serve` does."""

import logging
import os
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from redis import Redis, RedisError

from adapsne_service.gateway.settings import GatewaySettings
from adapsne_service.stack.data_dir import TOKEN_VARIABLE, admin_token, claim, noting_url
from adapsne_service.stack.private_redis import private_server, private_url, redis_fault
from adapsne_service.stack.supervisor import Child, Supervisor
from adapsne_worker.broker import connect, live_workers
from adapsne_worker.formats import stamp_both
from adapsne_worker.ledger import Ledger
from adapsne_worker.settings import StartError

LISTENING = "Listening on "
BACKLOG = 2048
LOOPBACKS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
# -P keeps the user's own files in the current folder from standing in for modules.
PYTHON_MODULE = (sys.executable, "-P", "-m")
ADAPSNE = (*PYTHON_MODULE, "adapsne_service")
# Without this, macOS aborts the fork of a process that has threads.
FORKING_ENVIRONMENT = {"OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES"}
DURABLE_REDIS = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}

log = logging.getLogger(__name__)


def serve_stack(
    *, host: str, port: int, data_dir: Path, redis_url: str | None, workers: int, announce: Callable[[str], None]
) -> None:
    with ExitStack() as resources:
        lock = resources.enter_context(claim(data_dir))
        listener = resources.enter_context(_listen(host, port))
        token, token_place = admin_token(data_dir)
        if redis_url and (fault := redis_fault(redis_url)):
            raise StartError(f"cannot reach the Redis at --redis-url or ADAPSNE_REDIS_URL: {fault}")
        url = redis_url or resources.enter_context(private_url(data_dir))
        for given, meant in GatewaySettings.misspellings():
            log.warning("%s sets nothing: did you mean %s?", given, meant)
        settings = GatewaySettings.read(data_dir=data_dir, redis_url=url, admin_token=token)
        supervisor = resources.enter_context(Supervisor())
        if not redis_url:
            supervisor.start(private_server(data_dir, lock))
            supervisor.wait_until(lambda: redis_fault(url) is None)
        with connect(url) as redis:
            _warn_unless_durable(redis)
            stamp_both(Ledger(redis), settings.open_store())
        supervisor.start(*_children(listener, data_dir, url, token, workers))
        resources.enter_context(noting_url(data_dir, _url(listener, for_this_host=True)))
        announce(LISTENING + _url(listener))
        announce(f"The admin token is in {token_place}")
        supervisor.wait_until(lambda: _can_run_jobs(url))
        announce(f"Ready at {_url(listener)}, with API docs under /docs")
        supervisor.keep_running()


def _warn_unless_durable(redis: Redis) -> None:
    # A managed Redis may not show its settings.
    with suppress(RedisError):
        for name, wanted in DURABLE_REDIS.items():
            if redis.config_get(name).get(name) != wanted:
                log.warning("Redis can lose acknowledged shards and jobs until its %s is set to %s", name, wanted)


def _listen(host: str, port: int) -> socket.socket:
    """The supervisor owns the port, so callers queue rather than fail while the gateway restarts."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise StartError(f"cannot listen on {host} port {port}: {cause}. Pass another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket, *, for_this_host: bool = False) -> str:
    host, port = listener.getsockname()[:2]
    if for_this_host:
        host = LOOPBACKS.get(host, host)
    return f"http://[{host}]:{port}" if listener.family == socket.AF_INET6 else f"http://{host}:{port}"


def _children(listener: socket.socket, data_dir: Path, redis_url: str, token: str, workers: int) -> list[Child]:
    # Settings go by the environment, since any user can read a command line.
    shared = {name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE}
    shared |= {"ADAPSNE_DATA_DIR": str(data_dir), "ADAPSNE_REDIS_URL": redis_url}
    gateway = Child(
        "the gateway",
        [*PYTHON_MODULE, "adapsne_service.gateway", str(listener.fileno())],
        shared | {TOKEN_VARIABLE: token},
        descriptors=[listener.fileno()],
    )
    forking = shared | FORKING_ENVIRONMENT
    return [gateway, *(Child(f"worker {number + 1}", [*ADAPSNE, "worker"], forking) for number in range(workers))]


def _can_run_jobs(redis_url: str) -> bool:
    with suppress(RedisError), connect(redis_url) as redis:
        return bool(live_workers(redis))
    return False
