"""Telling Home Assistant what is happening now. A photo that was not taken just now changes nothing there."""

import logging
import threading
import time
from collections import deque
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from edge import library
from edge.catalog import observations
from edge.catalog.database import Database
from edge.clocks.timing import age_s
from edge.errors import EdgetagError
from edge.events import timeline
from edge.hub import discovery
from edge.hub.web import store as page_store
from edge.records import Photo
from edge.settings import Settings
from edge.sync.transport import Address, Connection, Delivery
from edge.sync.wire import to_json
from edge.util.pacing import Retry

LIVE_S = 120
QUIET_S = 30 * 60  # without a live photo, after which an event is over
POLL_S = 0.1
RECONNECT_S = 2
MAX_WAITING = 1000

_log = logging.getLogger(__name__)


@dataclass
class _Open:
    latest: Photo
    shown: dict[str, Any]
    tags: set[str] = field(default_factory=set)
    heard_at: float = 0


class HomeAssistantPublisher:
    """Publishes live photos and their events to Home Assistant's broker."""

    def __init__(self, settings: Settings, url: str) -> None:
        self._settings, self._address = settings, Address.parse(url)
        self._db = Database(settings)
        self._last_key = observations.last_key(self._db)
        self._waiting: deque[tuple[str, float]] = deque(maxlen=MAX_WAITING)  # an id, and until when it is live
        self._open: list[_Open] = []
        self._tags: list[str] = []
        self._retained: dict[str, bytes] = {}
        self._revision: str | None = None
        self._retry = Retry(RECONNECT_S)

    @property
    def trouble(self) -> str | None:
        return self._retry.trouble

    def on_message(self, photo_id: str, age_s: float | None) -> None:
        """Queue a photo for Home Assistant if it was taken just now. Any thread may call this."""
        if age_s is not None and abs(age_s) < LIVE_S:
            self._waiting.append((photo_id, time.monotonic() + LIVE_S - max(age_s, 0)))

    def run(self, stop: threading.Event) -> None:
        will = Delivery(discovery.AVAILABLE, b"offline")
        with closing(self._db):
            while not stop.is_set():
                try:
                    with closing(Connection(self._address, [discovery.STATUS_TOPIC], will)) as connection:
                        self._serve(connection, stop)
                        connection.publish(will.topic, will.payload, retain=True)  # a clean goodbye sends no will
                except EdgetagError as error:
                    if self._retry.failed(error):
                        _log.warning("Home Assistant hears nothing for now: %s", error)
                    stop.wait(self._retry.delay_s)

    def _serve(self, connection: Connection, stop: threading.Event) -> None:
        self._retained = {}
        while not stop.is_set():
            with self._db.reading():
                self._look(connection)
            if any(delivery.payload == b"online" for delivery in connection.receive(POLL_S, 100)):
                self._retained = {}  # Home Assistant has restarted
            self._retry.worked()

    def _look(self, connection: Connection) -> None:
        db, is_stale = self._db, not self._retained
        if is_stale:
            self._retain(connection, discovery.CONFIG_TOPIC, to_json(discovery.configuration()))
            self._retain(connection, discovery.AVAILABLE, b"online")
        for key, photo_id in page_store.own_photos_after(db, self._last_key):
            self.on_message(photo_id, age_s(db, key))
        self._last_key = observations.last_key(db)
        for photo_id, live_until in [self._waiting.popleft() for _ in range(len(self._waiting))]:
            if time.monotonic() < live_until and not self._announce(connection, photo_id):
                self._waiting.append((photo_id, live_until))
        for ended in [each for each in self._open if time.monotonic() - each.heard_at > QUIET_S]:
            self._open.remove(ended)
            self._fire(connection, "end", ended.shown, [])
            is_stale = True
        if is_stale or db.meta("revision") != self._revision:
            self._revision = db.meta("revision")
            self._show_state(connection)

    def _outline(self, photo_id: str) -> library.EventOutline | None:
        key = observations.key_of(self._db, photo_id)
        event = timeline.event_of(self._db, key) if key else None
        return next(iter(library.event_outlines(self._db, [event] if event else [])), None)

    def _announce(self, connection: Connection, photo_id: str) -> bool:
        """Publish a photo and its event. Returns `False` while the event has not been worked out."""
        key, outline = observations.key_of(self._db, photo_id), self._outline(photo_id)
        if not key or not outline:
            return False
        photo = next(library.photos(self._db, [key]))
        shown = discovery.public_event(outline, photo, self._settings)
        same = [each for each in self._open if self._outline(each.latest.id) == outline]
        seen = set[str]().union(*(each.tags for each in same))
        new_tags = [tag for tag in shown["tags"] if tag not in seen]
        if not same or new_tags or shown["label"] != same[-1].shown["label"]:
            self._fire(connection, "update" if same else "new", shown, new_tags)
        self._open = [each for each in self._open if each not in same]
        self._open.append(_Open(photo, shown, seen | set(new_tags), time.monotonic()))
        self._tags, self._revision = shown["tags"], None
        return True

    def _fire(self, connection: Connection, event_type: str, shown: dict[str, Any], new_tags: list[str]) -> None:
        # At QoS 0, which no broker keeps for a Home Assistant that is away.
        connection.publish(discovery.EVENTS, to_json({"event_type": event_type, "new_tags": new_tags} | shown), qos=0)

    def _show_state(self, connection: Connection) -> None:
        outline = self._outline(self._open[-1].latest.id) if self._open else None
        shown = discovery.public_event(outline, self._open[-1].latest, self._settings) if outline else None
        self._retain(connection, discovery.CURRENT, to_json(discovery.current_state(shown)))
        self._retain(connection, discovery.TAGS, to_json(discovery.tags_state(self._tags)))
        # An empty payload clears what the broker kept, from a time when pictures were allowed or the photo was there.
        key = observations.key_of(self._db, outline.event.covers[0]) if outline and self._settings.ha_pictures else None
        self._retain(connection, discovery.COVER, (key and observations.thumbnail(self._db, key)) or b"")

    def _retain(self, connection: Connection, topic: str, payload: bytes) -> None:
        if self._retained.get(topic) != payload:
            self._retained[topic] = payload
            connection.publish(topic, payload, retain=True)
