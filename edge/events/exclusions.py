"""Keeping screenshots, receipts and the photos that were set aside out of events."""

import re
from collections.abc import Sequence

from edge.catalog import files, observations
from edge.catalog.database import Database
from edge.events import store as event_store
from edge.events import timeline
from edge.events.edits import mark_neighbours_pending
from edge.events.timeline import PendingPhoto
from edge.objects.edits import ASIDE
from edge.tags import store as tag_store

EXCLUDED_TAGS = ("receipt", "screenshot")
_SCREENSHOT_NAME = re.compile(r"screen[ _-]?shot|bildschirmfoto|capture d.[ée]|captura de pantalla", re.IGNORECASE)


def without_excluded(db: Database, pending: Sequence[PendingPhoto]) -> list[PendingPhoto]:
    """Take screenshots, receipts and what was set aside out of the pending photos, and off the timeline.

    A screenshot has no camera, and is known by its tag or its name. A person's tag edit overrules either.
    """
    keys, cameraless = [each.key for each in pending], {each.key for each in pending if not each.camera}
    named = {key for key, path in files.paths_of(db, cameraless) if _SCREENSHOT_NAME.match(path.name)}
    suspects = named | tag_store.photos_mentioning(db, keys, EXCLUDED_TAGS)
    suspects = {key for key in suspects if not observations.is_clip(db, key)}  # one frame of a film may show a screen
    resolved, edited, aside = tag_store.tags_of(db, suspects), tag_store.edited(db, suspects), ASIDE.photos(db, keys)
    for key, found in resolved.items():
        is_screenshot = "screenshot" in found and (key in cameraless or found["screenshot"].source != "model")
        if "receipt" in found or is_screenshot or (key in named and "screenshot" not in edited[key]):
            aside.add(key)
    if leaving := {key for key in aside if timeline.slot_of(db, key)}:
        mark_neighbours_pending(db, leaving)
        event_store.withdraw(db, leaving)
    return [each for each in pending if each.key not in aside]
