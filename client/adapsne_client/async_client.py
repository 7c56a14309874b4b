"""`Client` for asyncio. Each call runs the blocking one on a thread of its own, which cancelling stops."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial, wraps
from typing import Any, Concatenate, Self

from adapsne_client.admin import Admin
from adapsne_client.client import Client
from adapsne_client.jobs import PARTING_TIMEOUT_S
from adapsne_client.tasks import Stopped, Task, check_stop
from adapsne_protocol.results import Progress


class Facade[Blocking]:
    def __init__(self, blocking: Blocking) -> None:
        self._blocking = blocking


def _awaitable[Blocking, **Arguments, Outcome](
    method: Callable[Concatenate[Blocking, Arguments], Outcome],
) -> Callable[Concatenate[Facade[Blocking], Arguments], Coroutine[Any, Any, Outcome]]:
    @wraps(method)
    async def call(self: Facade[Blocking], /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Outcome:
        if callable(listener := kwargs.get("progress")):
            kwargs["progress"] = _on_this_loop(listener)
        task = Task(partial(method, self._blocking, *args, **kwargs))
        try:
            return await asyncio.wrap_future(task.future)
        except asyncio.CancelledError:
            task.stop()
            # The caller may close the client next, so the job is cancelled first.
            with suppress(Exception, Stopped):
                await asyncio.wait_for(asyncio.wrap_future(task.future), 2 * PARTING_TIMEOUT_S)
            raise

    return call


def _on_this_loop(listener: Callable[[Progress], object]) -> Callable[[Progress], None]:
    loop = asyncio.get_running_loop()

    def relay(progress: Progress) -> None:
        check_stop()
        loop.call_soon_threadsafe(listener, progress)

    return relay


class AsyncAdmin(Facade[Admin]):
    create_token = _awaitable(Admin.create_token)
    tokens = _awaitable(Admin.tokens)
    revoke_token = _awaitable(Admin.revoke_token)
    devices = _awaitable(Admin.devices)
    delete_device = _awaitable(Admin.delete_device)
    status = _awaitable(Admin.status)
    sample_fleet = _awaitable(Admin.sample_fleet)
    submit_fleet = _awaitable(Admin.submit_fleet)


class AsyncClient(Facade[Client]):
    """Takes the arguments of `Client`, and has its methods as coroutines."""

    def __init__(self, url: str | None = None, **settings: Any) -> None:
        super().__init__(Client(url, **settings))
        self.admin = AsyncAdmin(self._blocking.admin)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"Async{self._blocking!r}"

    close = _awaitable(Client.close)
    sample = _awaitable(Client.sample)
    sample_rows = _awaitable(Client.sample_rows)
    submit = _awaitable(Client.submit)
    wait = _awaitable(Client.wait)
    job = _awaitable(Client.job)
    detail = _awaitable(Client.detail)
    jobs = _awaitable(Client.jobs)
    cancel = _awaitable(Client.cancel)
    delete = _awaitable(Client.delete)
    shards = _awaitable(Client.shards)
    delete_shard = _awaitable(Client.delete_shard)
    me = _awaitable(Client.me)
    offer = _awaitable(Client.offer)
    fleet_part = _awaitable(Client.fleet_part)
