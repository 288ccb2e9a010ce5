"""One session with a peer, the same at both ends: our change log goes out in batches, and theirs comes in."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Protocol

from edge.catalog import change_log
from edge.catalog.change_log import Direction, Entry
from edge.catalog.database import Database
from edge.errors import RejectedError
from edge.sync import wire
from edge.sync.payloads import Record, checked_record
from edge.sync.wire import Message

WINDOW_BATCHES = 16  # the hub commits all that has come at once, so a wider window means fewer commits
MAX_REASONS = 10
_ROOM_BYTES = wire.MAX_MESSAGE_BYTES - 1000  # the rest is for the envelope
_PAGE_ENTRIES = 64
_COUNT_EVERY_S = 1  # counting a long backlog is slow
_SAVE_EVERY_S = 1  # an acknowledgement that is forgotten only costs sending again


class Replica(Protocol):
    """What a catalog tells one peer, and what it takes from it."""

    peer: str
    direction: Direction  # of what it sends

    def record_for(self, entry: Entry) -> Record | None: ...

    def apply(self, record: Record) -> None:
        """Store one record from the peer. Raises `RejectedError` before it has changed anything."""

    def finish_batch(self) -> None: ...


class OutOfStepError(Exception):
    """A batch has been lost. A new session starts again from what was committed."""


class Channel:
    def __init__(
        self, db: Database, replica: Replica, session: str, sent: int, received: int, on_problem: Callable[[str], None]
    ) -> None:
        self._db, self._replica, self._on_problem = db, replica, on_problem
        self.session, self.sent, self.acknowledged, self.received = session, sent, sent, received
        self.in_flight: deque[int] = deque()  # where each batch ends
        self._backlog, self._count_at, self._save_at = 0, 0.0, 0.0

    def has_unsent(self) -> bool:
        return bool(change_log.entries(self._db, self._replica.direction, self.sent, 1))

    def backlog(self) -> int:
        """Count what has not been sent yet, to within a second."""
        if not self.has_unsent():
            return 0
        if time.monotonic() >= self._count_at:
            self._backlog = change_log.count_after(self._db, self._replica.direction, self.sent)
            self._count_at = time.monotonic() + _COUNT_EVERY_S
        return max(self._backlog, 1)

    def batches(self) -> Iterator[bytes]:
        """Yield as many encoded batches as the window has room for."""
        while len(self.in_flight) < WINDOW_BATCHES and self.has_unsent():
            after = self.sent
            with self._db.reading():
                records = self._fill()
            self.in_flight.append(self.sent)
            yield wire.encode_batch(
                records, session=self.session, after=after, through=self.sent, backlog=self.backlog()
            )

    def _fill(self) -> list[bytes]:
        records: list[bytes] = []
        room, whole = _ROOM_BYTES, set[str]()
        for _ in range(wire.MAX_RECORDS // _PAGE_ENTRIES):
            page = change_log.entries(self._db, self._replica.direction, self.sent, _PAGE_ENTRIES)
            for entry in page:
                # An analysis's record says all that its photo's would.
                record = None if entry.kind == "photo" and entry.key in whole else self._replica.record_for(entry)
                encoded = wire.to_json(record) if record else b""
                if len(encoded) >= _ROOM_BYTES:
                    self._on_problem(f"{entry.key} has too many copies or keywords to be sent")
                elif len(encoded) >= room:
                    return records
                elif encoded:
                    records.append(encoded)
                    room -= len(encoded) + 1
                    whole.update([entry.key] if entry.kind == "sight" else ())
                self.sent = entry.sequence
            if len(page) < _PAGE_ENTRIES:
                break
        return records

    def on_ack(self, through: int) -> None:
        if not self.acknowledged < through <= self.sent:
            return
        self.acknowledged = through
        while self.in_flight and self.in_flight[0] <= through:
            self.in_flight.popleft()
        if not self.in_flight or time.monotonic() >= self._save_at:
            self._save_at = time.monotonic() + _SAVE_EVERY_S
            with self._db.writing():
                change_log.update_peer(self._db, self._replica.peer, acknowledged=through, synced_s=time.time())

    def on_batch(self, batch: Message) -> bytes:
        """Apply a batch, and return its acknowledgement.

        That must not be sent before any enclosing transaction has committed.
        """
        reasons: list[str] = []
        if batch["through"] > self.received:
            if batch["after"] != self.received:
                raise OutOfStepError
            with self._db.writing():
                for value in batch["records"]:
                    try:
                        self._replica.apply(checked_record(value, "down" if self._replica.direction == "up" else "up"))
                    except RejectedError as error:
                        reasons.append(str(error)[:300])
                self._replica.finish_batch()
                peer = self._replica.peer
                progress = {"received": batch["through"], "backlog": batch["backlog"], "synced_s": time.time()}
                change_log.update_peer(
                    self._db, peer, **progress, rejected=change_log.peer(self._db, peer).rejected + len(reasons)
                )
            self.received = batch["through"]
        for reason in reasons[:MAX_REASONS]:
            self._on_problem(f"rejected a record: {reason}")
        return wire.encode("ack", session=self.session, through=self.received, rejected=reasons[:MAX_REASONS])
