"""What a device tells the hub, and what it takes from it."""

from collections.abc import Callable

from edge import library
from edge.catalog import edits, jobs, learned, observations, tombstones
from edge.catalog.change_log import HUB, Direction, Entry
from edge.catalog.database import Database
from edge.catalog.edits import EditName
from edge.clocks import timing
from edge.errors import RejectedError
from edge.events import stand_ins
from edge.ingest import photo_records, removal
from edge.sync import payloads
from edge.sync.knowledge import checked_knowledge
from edge.sync.payloads import Record


class DeviceReplica:
    peer = HUB
    direction: Direction = "up"

    def __init__(self, db: Database, on_change: Callable[[int], None]) -> None:
        self._db, self._on_change = db, on_change
        self._removed: list[str] = []

    def record_for(self, entry: Entry) -> Record | None:
        db = self._db
        if entry.kind == "edit":
            stored = edits.get(db, EditName.from_log_key(entry.key))
            return payloads.edit_record(stored) if stored else None
        if entry.kind == "learned":
            return None  # the hub learns it for itself, from the edits
        if entry.kind == "removal":
            # The hub's removals are said back to it, in case it is ever restored from before them.
            peer, photo_id = entry.key.split()
            return (
                {"kind": "removal", "id": photo_id, "by_hub": True}
                if peer == HUB
                else {"kind": "return", "id": photo_id}
            )
        key = observations.key_of(db, entry.key)
        if entry.kind == "event":
            return payloads.event_record(entry.key, next(iter(library.event_outlines(db, [key] if key else [])), None))
        if key is None:
            return {"kind": "removal", "id": entry.key, "by_hub": tombstones.is_removed(db, entry.key)}
        photo_record = photo_records.read(db, key, with_pixels=entry.kind == "sight")
        age_s = timing.age_s(db, key)
        return payloads.photo_record(photo_record, age_s) if photo_record.files else None

    def apply(self, record: Record) -> None:
        db = self._db
        if record["kind"] == "removal":
            self._removed.append(record["id"])
            return
        if record["kind"] == "learned":
            learned.put(db, record["name"], checked_knowledge(record["name"], record["content"]), from_hub=True)
            self._on_change(record["content"] is not None)
            return
        offered = payloads.edit_from(record, db.features)
        if db.features.edit_kinds[offered.edit.kind].audience == "hub":
            raise RejectedError(f"a `{offered.edit.kind}` edit, which is each device's own")
        for anchor, photo_id in record["aliases"] or ():
            if (key := observations.key_of(db, photo_id)) and not observations.key_of(db, anchor):
                observations.add_id(db, key, anchor)
                db.mark_pending([key])
        known = edits.get(db, offered.name)
        # The hub may have passed it on to another photo, so its anchors count. Taking back is final, wherever it was.
        settled = offered._replace(undone=offered.undone or bool(known and known.undone))
        if not known or (known.edit, known.undone) != (settled.edit, settled.undone):
            edits.apply(db, settled)
            self._on_change(1)
        edits.set_seal(db, offered.name, offered.seal)
        for anchor, photo_id in record["stand_ins"] or ():
            if stand_ins.of_anchor(db, anchor, db.device) != {anchor: photo_id}:
                edits.mark_photos_pending(db, offered.name)
                stand_ins.set_one(db, anchor, db.device, photo_id)
                edits.mark_photos_pending(db, offered.name)

    def finish_batch(self) -> None:
        db = self._db
        ids, self._removed = [name for name in self._removed if not tombstones.is_removed(db, name)], []
        if keys := {key for name in ids if (key := observations.key_of(db, name))}:
            jobs.run_all(db)  # so that their events' edits find a new anchor
            removal.remove_photos(db, list(keys))
            self._on_change(len(keys))
        for name in ids:
            tombstones.note_removed(db, name)
