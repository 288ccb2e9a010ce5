"""Doing things at the right pace: not too often, and again after a failure."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


def next_due(was_due_s: float, period_s: float, now_s: float) -> float:
    """Return when something is due again: on the beat, unless it has fallen a whole one behind."""
    return (was_due_s if now_s - was_due_s < period_s else now_s) + period_s


class Throttle:
    """Keeps some work from being done too often. It is due at once, and then after each rest."""

    def __init__(self, min_rest_s: float, max_share: float = 1) -> None:
        """`max_share` is the share of the time that the work may take, however slow it becomes."""
        self._min_rest_s, self._max_share = min_rest_s, max_share
        self._due_at = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    def rest(self, worked_s: float = 0) -> None:
        """Start a rest, after work that took this long."""
        self._due_at = time.monotonic() + max(self._min_rest_s, worked_s * (1 / self._max_share - 1))

    def take_turn(self) -> bool:
        """Whether the work is due. If so, the next rest starts now."""
        if not self.is_due:
            return False
        self.rest()
        return True


class Retry:
    """Counts the failures in a row of something that is tried until it works, so that each outage is told once."""

    def __init__(self, *delays_s: float) -> None:
        """Take the delays after the first, second and further failures. The last holds from then on."""
        self._delays_s: Sequence[float] = delays_s
        self._failures = 0
        self.trouble: str | None = None  # the cause of the latest failure, until it works again

    @property
    def delay_s(self) -> float:
        return self._delays_s[min(max(self._failures, 1), len(self._delays_s)) - 1]

    def failed(self, cause: object) -> bool:
        """Count a failure, and return whether it is the first of an outage."""
        self._failures, self.trouble = self._failures + 1, str(cause)
        return self._failures == 1

    def worked(self) -> bool:
        """End any outage, and return whether there was one."""
        had_failed, self._failures, self.trouble = self._failures > 0, 0, None
        return had_failed


class Allowance:
    """Lets something be done `most` times in a row, and from then on once in each `refill_s`."""

    def __init__(self, most: int, refill_s: float) -> None:
        self._most, self._refill_s = most, refill_s
        self._full_at_s = -math.inf

    def left(self, now_s: float) -> float:
        return self._most - max(self._full_at_s - now_s, 0) / self._refill_s

    def take(self, now_s: float) -> bool:
        """Whether it may be done now. If so, that is counted."""
        if self.left(now_s) < 1:
            return False
        self._full_at_s = max(self._full_at_s, now_s) + self._refill_s
        return True


class RightOfWay:
    """Lets short, urgent work go before other threads' long work. They share one interpreter, and slow each other."""

    def __init__(self, max_wait_s: float) -> None:
        self._max_wait_s, self._urgent, self._over = max_wait_s, 0, threading.Condition()
        self._next_wait = threading.local()

    @contextmanager
    def taken(self) -> Iterator[None]:
        """Have the other threads give way while the block runs."""
        with self._over:
            self._urgent += 1
        try:
            yield
        finally:
            with self._over:
                self._urgent -= 1
                self._over.notify_all()

    def give(self) -> None:
        """Wait for any urgent work. However much there is, this thread keeps a fifth of its time."""
        if self._urgent and (started := time.monotonic()) >= getattr(self._next_wait, "at", 0):
            with self._over:
                self._over.wait_for(lambda: not self._urgent, self._max_wait_s)
            self._next_wait.at = time.monotonic() + (time.monotonic() - started) / 4


# In a hub, pages go before sync and the other work in the background.
PAGES_FIRST = RightOfWay(max_wait_s=0.1)
