"""Telling Home Assistant of the household's live photos and their events."""

import threading
import time
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from edge import library
from edge.catalog import observations
from edge.catalog.database import Database
from edge.events import timeline
from edge.home_assistant import discovery
from edge.home_assistant.link import Link
from edge.home_assistant.live_photos import LivePhotos
from edge.records import Photo
from edge.settings import Settings
from edge.sync.wire import to_json

QUIET_S = 30 * 60  # without a live photo, after which an event is over


@dataclass
class _Open:
    latest: Photo
    shown: dict[str, Any]
    tags: set[str] = field(default_factory=set)
    heard_at: float = 0


class HouseholdPublisher:
    """Publishes live photos and their events to Home Assistant's broker."""

    def __init__(self, settings: Settings, url: str) -> None:
        self._settings, self._db = settings, Database(settings)
        self._link, self.live_photos = Link(url, discovery.AVAILABLE, ""), LivePhotos(self._db)
        self._open: list[_Open] = []
        self._tags: list[str] = []
        self._revision: str | None = None

    @property
    def trouble(self) -> str | None:
        return self._link.trouble

    def run(self, stop: threading.Event) -> None:
        with closing(self._db):
            self._link.run(self._publish_news, stop)

    def _publish_news(self, is_fresh: bool) -> None:
        with self._db.reading():
            if is_fresh:
                self._link.retain(discovery.CONFIG_TOPIC, to_json(discovery.configuration()))
            self.live_photos.offer(self._announce)
            self._update_state(is_stale=is_fresh)

    def _update_state(self, *, is_stale: bool) -> None:
        db = self._db
        for ended in [each for each in self._open if time.monotonic() - each.heard_at > QUIET_S]:
            self._open.remove(ended)
            self._fire("end", ended.shown, [])
            is_stale = True
        if is_stale or db.meta("revision") != self._revision:
            self._revision = db.meta("revision")
            self._show_state()

    def _outline(self, photo_id: str) -> library.EventOutline | None:
        key = observations.key_of(self._db, photo_id)
        event = timeline.event_of(self._db, key) if key else None
        return next(iter(library.event_outlines(self._db, [event] if event else [])), None)

    def _announce(self, key: int) -> bool:
        """Publish a photo and its event. Returns `False` while the event has not been worked out."""
        outline = self._outline(observations.id_of(self._db, key))
        if not outline:
            return False
        photo = next(library.photos(self._db, [key]))
        shown = discovery.public_event(outline, photo, self._settings)
        same = [each for each in self._open if self._outline(each.latest.id) == outline]
        seen = set[str]().union(*(each.tags for each in same))
        new_tags = [tag for tag in shown["tags"] if tag not in seen]
        if not same or new_tags or shown["label"] != same[-1].shown["label"]:
            self._fire("update" if same else "new", shown, new_tags)
        self._open = [each for each in self._open if each not in same]
        self._open.append(_Open(photo, shown, seen | set(new_tags), time.monotonic()))
        self._tags, self._revision = shown["tags"], None
        return True

    def _fire(self, event_type: str, shown: dict[str, Any], new_tags: list[str]) -> None:
        self._link.fire(discovery.EVENTS, {"event_type": event_type, "new_tags": new_tags} | shown)

    def _show_state(self) -> None:
        outline = self._outline(self._open[-1].latest.id) if self._open else None
        shown = discovery.public_event(outline, self._open[-1].latest, self._settings) if outline else None
        self._link.retain(discovery.CURRENT, to_json(discovery.current_state(shown)))
        self._link.retain(discovery.TAGS, to_json(discovery.tags_state(self._tags)))
        # An empty payload clears what the broker kept, from a time when pictures were allowed or the photo was there.
        key = observations.key_of(self._db, outline.event.covers[0]) if outline and self._settings.ha_pictures else None
        self._link.retain(discovery.COVER, (key and observations.thumbnail(self._db, key)) or b"")
