"""The photos that were taken just now. No other photo changes anything in Home Assistant."""

import time
from collections import deque
from collections.abc import Callable

from edge.catalog import observations
from edge.catalog.database import Database
from edge.clocks.timing import age_s

LIVE_S = 120
MAX_WAITING = 1000


class LivePhotos:
    """A queue of live photos: those that devices have sent, and this device's own."""

    def __init__(self, db: Database) -> None:
        self._db, self._last_key = db, observations.last_key(db)
        self._waiting: deque[tuple[str, float]] = deque(maxlen=MAX_WAITING)  # an id, and until when it is live

    def add(self, photo_id: str, age_s: float | None) -> None:
        """Queue a photo if it was taken just now. Any thread may call this."""
        if age_s is not None and abs(age_s) < LIVE_S:
            self._waiting.append((photo_id, time.monotonic() + LIVE_S - max(age_s, 0)))

    def offer(self, publish: Callable[[int], bool]) -> None:
        """Give each waiting photo's key to `publish`. One that it is not ready for is offered again while live."""
        db = self._db
        for key, photo_id in observations.own_after(db, self._last_key):
            self.add(photo_id, age_s(db, key))
        self._last_key = observations.last_key(db)
        for photo_id, live_until in [self._waiting.popleft() for _ in range(len(self._waiting))]:
            known = observations.key_of(db, photo_id)
            if time.monotonic() < live_until and not (known and publish(known)):
                self._waiting.append((photo_id, live_until))
