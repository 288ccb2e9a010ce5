"""One session with a peer, the same at both ends: our change log goes out in batches, and theirs comes in."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from edge.catalog import change_log, observations
from edge.catalog.analyses import IMAGE
from edge.catalog.change_log import Direction, Entry
from edge.catalog.database import Database
from edge.errors import RejectedError
from edge.sync import versions, wire
from edge.sync.messages import MAX_RECORDS, Batch
from edge.sync.payloads import Record
from edge.util.pacing import Throttle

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

    def record_for(self, entry: Entry) -> Record | None:
        """Return what the peer is to be sent for an entry of the change log, if anything."""

    def apply(self, record: object) -> None:
        """Check and store one record from the peer. Raises `RejectedError` before it has changed anything."""

    def finish_batch(self) -> None:
        """Do what is best done once for all of a batch's records."""


class OutOfStepError(Exception):
    """A batch has been lost. A new session starts again from what was committed."""


class _SentBatch(NamedTuple):
    after: int
    through: int
    unaccepted: list[int]  # the entries in between that the peer cannot take
    has_oversized: bool  # a record was left out for its size


class Channel:
    """Sends and receives batches, and stores how far each way has come."""

    def __init__(
        self, db: Database, replica: Replica, session: str, sent: int, received: int, accepts: Sequence[str] | None
    ) -> None:
        """Start from these sequence numbers, with a peer that accepts this. Call it inside a transaction."""
        self._db, self._replica = db, replica
        self._accepted = set(versions.FIRST_ACCEPTED if accepts is None else accepts)
        self.session, self.sent, self.acknowledged, self.received = session, sent, sent, received
        self.in_flight: deque[_SentBatch] = deque()
        self._problems: list[str] = []
        self._backlog = 0
        self._counting, self._saving = Throttle(_COUNT_EVERY_S), Throttle(_SAVE_EVERY_S)
        before = change_log.peer(db, replica.peer)
        gained = self._accepted - set(before.accepts.split(","))
        if replica.direction == "up" and before.acknowledged and versions.PHOTO_DETAILS in gained:
            observations.log_details_again(db)
        change_log.note_accepts(db, replica.peer, self._accepted)

    def take_problems(self) -> list[str]:
        """Return what could not be sent or stored since the last call."""
        problems, self._problems = self._problems, []
        return problems

    def has_backlog(self) -> bool:
        return bool(change_log.entries(self._db, self._replica.direction, self.sent, 1))

    def backlog(self) -> int:
        """Count what has not been sent yet, to within a second."""
        if not self.has_backlog():
            return 0
        if self._counting.take_turn():
            self._backlog = change_log.count_after(self._db, self._replica.direction, self.sent)
        return max(self._backlog, 1)

    def batches(self) -> Iterator[bytes]:
        """Yield as many encoded batches as the window has room for."""
        while len(self.in_flight) < WINDOW_BATCHES and self.has_backlog():
            after = self.sent
            with self._db.reading():
                problems = len(self._problems)
                records, unaccepted = self._fill()
            self.in_flight.append(_SentBatch(after, self.sent, unaccepted, len(self._problems) > problems))
            yield wire.encode_batch(
                records, session=self.session, after=after, through=self.sent, backlog=self.backlog()
            )

    def _is_accepted(self, entry: Entry, record: Record | None) -> bool:
        if entry.kind in self._db.features.analyzers:
            return f"analysis {entry.kind}" in self._accepted
        if record is None:
            return True
        if entry.kind == "edit":
            return f"edit {record['edit']}" in self._accepted
        if entry.kind == "learned":
            return f"learned {entry.key.partition(' ')[0]}" in self._accepted
        return record["kind"] in self._accepted

    def _fill(self) -> tuple[list[bytes], list[int]]:
        """Encode the records of one batch, and list the entries that were left out since the peer cannot take them."""
        records: list[bytes] = []
        unaccepted: list[int] = []
        room, sent_whole = _ROOM_BYTES, set[str]()
        for _ in range(MAX_RECORDS // _PAGE_ENTRIES):
            page = change_log.entries(self._db, self._replica.direction, self.sent, _PAGE_ENTRIES)
            for entry in page:
                # The image analyzer's record says all that its photo's and the other analyzers' would.
                is_in_batch_already = entry.key in sent_whole and entry.kind != "event"
                record = None if is_in_batch_already else self._replica.record_for(entry)
                encoded = wire.to_json(record) if record else b""
                if not self._is_accepted(entry, record):
                    unaccepted.append(entry.sequence)
                elif len(encoded) >= _ROOM_BYTES:
                    self._problems.append(f"{entry.key} has too many copies or keywords to be sent")
                elif len(encoded) >= room:
                    return records, unaccepted
                elif encoded:
                    records.append(encoded)
                    room -= len(encoded) + 1
                    if entry.kind == IMAGE:
                        sent_whole.add(entry.key)
                self.sent = entry.sequence
            if len(page) < _PAGE_ENTRIES:
                break
        return records, unaccepted

    def on_ack(self, through: int, *, is_all_stored: bool) -> None:
        """Note how far the peer has committed our log, and whether it stored all of the batch that ends there.

        What it may not have stored is held, to be sent again once it has been upgraded or the photo changes.
        """
        if not self.acknowledged < through <= self.sent:
            return
        self.acknowledged, done = through, []
        while self.in_flight and self.in_flight[0].through <= through:
            done.append(self.in_flight.popleft())
        unaccepted = [sequence for batch in done for sequence in batch.unaccepted]
        maybe_rejected = [
            batch for batch in done if batch.has_oversized or batch.through != through or not is_all_stored
        ]
        if unaccepted or maybe_rejected or not self.in_flight or self._saving.take_turn():
            db, peer = self._db, self._replica.peer
            with db.writing():
                change_log.hold_unaccepted(db, peer, unaccepted)
                for batch in maybe_rejected:
                    change_log.hold_batch(db, peer, self._replica.direction, batch.after, batch.through)
                change_log.update_peer(db, peer, acknowledged=through, synced_s=time.time())

    def on_batch(self, batch: Batch) -> bytes:
        """Apply a batch, and return its acknowledgement.

        That must not be sent before any enclosing transaction has committed.
        """
        reasons: list[str] = []
        if batch.through > self.received:
            if batch.after != self.received:
                raise OutOfStepError
            db, peer = self._db, self._replica.peer
            with db.writing():
                for record in batch.records:
                    try:
                        self._replica.apply(record)
                    except RejectedError as error:
                        reasons.append(str(error)[:300])
                self._replica.finish_batch()
                rejected = change_log.peer(db, peer).rejected + len(reasons)
                change_log.update_peer(
                    db, peer, received=batch.through, backlog=batch.backlog, synced_s=time.time(), rejected=rejected
                )
            self.received = batch.through
        self._problems += [f"rejected a record: {reason}" for reason in reasons[:MAX_REASONS]]
        return wire.encode("ack", session=self.session, through=self.received, rejected=reasons[:MAX_REASONS])
