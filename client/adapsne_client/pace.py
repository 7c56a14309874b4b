"""How many bytes may be on the link at once. A cut loses them all, so this follows what the link has carried."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition

from adapsne_client.errors import LinkCutError

FIRST_WINDOW_BYTES = 1 << 19
LEAST_WINDOW_BYTES = 1 << 15
# With cuts every D bytes, these make the window about D / 6 when the next one comes.
SHRINKAGE = 4
GROWTH_AFTER_A_CUT = 1 / 8


class Pace:
    def __init__(self) -> None:
        self._changed = Condition()
        self._window_bytes = FIRST_WINDOW_BYTES
        self._in_flight_bytes = 0
        self._waiting_bytes: list[int] = []
        self._was_cut = False

    @contextmanager
    def turn(self, wanted_bytes: int) -> Iterator[int]:
        """Waits for room, and yields how many of the bytes to send. That is all of them on a link that has held."""

        def allowance() -> int:
            return min(wanted_bytes, self._window_bytes) if self._was_cut else wanted_bytes

        def may_go() -> bool:
            # An idle link takes more than its window, so it takes the request that a cut would cost least.
            is_next = not self._in_flight_bytes and wanted_bytes == min(self._waiting_bytes)
            return is_next or self._in_flight_bytes + allowance() <= self._window_bytes

        with self._changed:
            self._waiting_bytes.append(wanted_bytes)
            try:
                self._changed.wait_for(may_go)
            finally:
                self._waiting_bytes.remove(wanted_bytes)
                self._changed.notify_all()
            size_bytes = allowance()
            self._in_flight_bytes += size_bytes
        try:
            yield size_bytes
        except LinkCutError:
            with self._changed:
                self._was_cut = True
                self._window_bytes = max(LEAST_WINDOW_BYTES, min(self._window_bytes, size_bytes // SHRINKAGE))
            raise
        else:
            with self._changed:
                self._window_bytes += int(size_bytes * (GROWTH_AFTER_A_CUT if self._was_cut else 1))
        finally:
            with self._changed:
                self._in_flight_bytes -= size_bytes
                self._changed.notify_all()
