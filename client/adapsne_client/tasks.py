"""Blocking work that can be stopped from another thread, as Ctrl-C stops it on the main one.

The threads are daemons, unlike a pool's, so a request that is stuck on the link never delays the program's exit.
"""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, wait
from contextlib import suppress
from contextvars import Context, ContextVar
from functools import partial
from threading import Thread
from typing import Any

_stop: ContextVar[Future[Any] | None] = ContextVar("stop", default=None)


class Stopped(BaseException):
    """Raised inside a task at its next wait, once nobody wants its outcome."""


class Task[Outcome]:
    def __init__(self, work: Callable[[], Outcome]) -> None:
        self.future: Future[Outcome] = Future()
        self.future.set_running_or_notify_cancel()
        self._stop: Future[None] = Future()
        Thread(target=self._run, args=[work], name="adapsne", daemon=True).start()

    def stop(self) -> None:
        with suppress(InvalidStateError):
            self._stop.set_result(None)

    def result(self) -> Outcome:
        if stop := _stop.get():
            wait([self.future, stop], return_when=FIRST_COMPLETED)
            check_stop()
        return self.future.result()

    def _run(self, work: Callable[[], Outcome]) -> None:
        _stop.set(self._stop)
        try:
            self.future.set_result(work())
        except BaseException as error:
            self.future.set_exception(error)


def check_stop() -> None:
    if (stop := _stop.get()) and stop.done():
        raise Stopped


def pause(seconds: float) -> None:
    if stop := _stop.get():
        wait([stop], seconds)
        check_stop()
    else:
        time.sleep(seconds)


def stoppable[Outcome](work: Callable[[], Outcome]) -> Outcome:
    """For work that cannot itself be interrupted: a stopped caller leaves it behind."""
    check_stop()
    return Task(work).result() if _stop.get() else work()


def unstoppable[Outcome](work: Callable[[], Outcome]) -> Outcome:
    """For tidying up after a stop."""
    return Context().run(work)


def map_ahead[Item, Outcome](
    work: Callable[[Item], Outcome], items: Iterable[Item], at_once: int
) -> Generator[Outcome]:
    """Outcomes come in the items' order. Closing the generator stops what still runs."""
    running: deque[Task[Outcome]] = deque()
    try:
        for item in items:
            running.append(Task(partial(work, item)))
            if len(running) == at_once:
                yield running[0].result()
                running.popleft()
        for task in running:
            yield task.result()
    finally:
        for task in running:
            task.stop()
