"""A device's side of one session: from its hello to its goodbye."""

import secrets
import time
from collections.abc import Callable
from typing import NamedTuple

from edge.catalog import change_log, learned
from edge.catalog.change_log import HUB
from edge.catalog.database import Database
from edge.errors import LinkError, RefusedError, RejectedError
from edge.people import edits as face_edits
from edge.sync import wire
from edge.sync.channel import Channel, OutOfStepError, Replica
from edge.sync.membership import Membership
from edge.sync.transport import Connection
from edge.sync.wire import Message

POLL_S = 0.1
PING_S = 30
WELCOME_SHARE = 1 / 8  # of the time that an acknowledgement may take: a hello is small
_AT_ONCE = 16


class News(NamedTuple):
    """The hub has been heard from."""

    acknowledged: bool = False
    reached: tuple[int, int] | None = None  # how far the hub has acknowledged our log, and we have committed its
    is_in_step: bool = False  # nothing of ours is waiting
    to_send: int = 0
    notice: str | None = None
    problem: str | None = None


class SilenceError(LinkError):
    pass


class Session:
    def __init__(
        self,
        db: Database,
        replica: Replica,
        link: Connection,
        member: Membership,
        tell: Callable[[News], None],
        patience_s: float,
    ) -> None:
        self._db, self._replica, self._link, self._member = db, replica, link, member
        self._tell, self._patience_s = tell, patience_s
        self._id = secrets.token_hex(8)
        self._channel: Channel | None = None
        self._waiting_since: float | None = None
        self._ping_at = time.monotonic() + PING_S
        self._pings, self._awaits_pong, self._sent_at_ping = 0, False, -1
        self.is_settled = False
        self.backlog = 0

    def _send(self, payload: bytes) -> None:
        self._link.publish(wire.topic(self._member.login, "up"), payload)

    def _say(self, kind: str, **content: object) -> None:
        self._send(wire.encode(kind, session=self._id, **content))

    def greet(self, machine: str) -> None:
        hub = change_log.peer(self._db, HUB)
        place = {"acknowledged": hub.acknowledged, "hub_epoch": hub.epoch or None, "received": hub.received}
        self._say("hello", token=self._member.token, machine=machine, epoch=self._db.meta("epoch"), **place)
        self._waiting_since = time.monotonic()

    def leave(self) -> None:
        self._say("bye")

    def finish(self) -> None:
        """Have `is_settled` wait for a new pong: an earlier one says nothing of what has happened since."""
        self.is_settled = False

    def step(self, *, finishing: bool) -> None:
        if channel := self._channel:
            for batch in channel.batches():
                self._send(batch)
            self.backlog = channel.backlog()
            is_drained = not channel.in_flight and not self.backlog
            if not self._awaits_pong and ((finishing and is_drained) or time.monotonic() >= self._ping_at):
                self._pings, self._awaits_pong, self._ping_at = self._pings + 1, True, time.monotonic() + PING_S
                self._sent_at_ping = channel.sent if is_drained else -1
                self._say("ping", number=self._pings, received=channel.received, backlog=self.backlog)
            if channel.in_flight or self._awaits_pong:
                self._waiting_since = self._waiting_since or time.monotonic()
        for delivery in self._link.receive(POLL_S, _AT_ONCE):
            try:
                message = wire.decode(delivery.payload, "down")
            except RejectedError as error:
                self._tell(News(problem=f"the hub sent {error}"))
            else:
                if message["session"] in (self._id, None):
                    self._on_message(message)
        limit_s = self._patience_s if self._channel else self._patience_s * WELCOME_SHARE
        if self._waiting_since and time.monotonic() - self._waiting_since > limit_s:
            raise SilenceError(f"no hub answers through {self._link.address} (is `edgetag hub` running?)")

    def _on_message(self, message: Message) -> None:
        kind, channel = message["type"], self._channel
        if kind == "refused":
            raise (LinkError if message["temporary"] else RefusedError)(f"the hub says that {message['reason']}")
        if kind == "reset":
            raise OutOfStepError
        if kind == "rejected":
            self._tell(News(problem=f"the hub rejected {message['reason']}"))
        elif kind == "welcome" and not channel:
            self._begin(message)
        elif kind == "batch" and channel:
            self._send(channel.on_batch(message))
            self._tell(News(reached=(channel.acknowledged, channel.received)))
        elif kind == "ack" and channel:
            self._waiting_since = None
            channel.on_ack(message["through"])
            self._tell(News(acknowledged=True, reached=(channel.acknowledged, channel.received)))
            for reason in message["rejected"] or ():
                self._tell(News(problem=f"the hub rejected a record: {reason}"))
        elif kind == "pong" and channel and message["number"] == self._pings:
            # Messages keep their order, so a batch that was sent before the pong and has not come is lost.
            if message["sent"] != channel.received:
                raise OutOfStepError
            self._awaits_pong = False
            self._waiting_since = self._waiting_since if channel.in_flight else None
            self.is_settled = not message["backlog"] and self._sent_at_ping == channel.sent and not channel.has_unsent()
            self._tell(News(is_in_step=self.is_settled))

    def _begin(self, welcome: Message) -> None:
        place = {"epoch": welcome["epoch"], "acknowledged": welcome["up_from"], "received": welcome["down_from"]}
        with self._db.writing():
            change_log.update_peer(self._db, HUB, **place, synced_s=time.time())
            face_edits.set_own_member(self._db, welcome["member"])
            if not welcome["down_from"]:
                learned.drop_the_hubs(self._db)  # a restored hub would never take back what it no longer knows
        self._channel = Channel(
            self._db,
            self._replica,
            self._id,
            welcome["up_from"],
            welcome["down_from"],
            lambda text: self._tell(News(problem=text)),
        )
        self._waiting_since = None
        to_send = change_log.count_after(self._db, "up", welcome["up_from"])
        self._tell(News(is_in_step=not to_send, to_send=to_send, notice=welcome["notice"]))
