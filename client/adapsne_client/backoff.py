"""When to try again. Pauses are random, so that a fleet does not return to a restarted gateway all at once."""

import math
import random
import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from adapsne_client.errors import UnavailableError
from adapsne_client.tasks import pause

FIRST_PAUSE_S = 0.1
LONGEST_PAUSE_S = 10

# Devices seed the global generator alike for their training, and must find it as they left it.
_jitter = random.SystemRandom()


class Backoff:
    """One request's failures in a row."""

    def __init__(self, patience_s: float) -> None:
        self.failures = 0
        self._patience_s = patience_s
        self._deadline_s = math.inf
        self._span_s = FIRST_PAUSE_S

    def outlast(self, error: UnavailableError) -> None:
        """Pause before the next try, or raise `error` if that could not start in time."""
        self.failures += 1
        self._deadline_s = min(self._deadline_s, time.monotonic() + self._patience_s)
        left_s = self._deadline_s - time.monotonic()
        if left_s <= error.retry_after_s:
            raise error
        pause(min(left_s, error.retry_after_s + _jitter.uniform(0, self._span_s)))
        self._span_s = min(LONGEST_PAUSE_S, 2 * self._span_s)


def parse_retry_after(header: str) -> float:
    """Seconds from now. The header holds those or a date, and anything else counts as none."""
    try:
        if header.isdecimal():
            return float(header)
        return max(0, (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
    except TypeError, ValueError, OverflowError:
        return 0
