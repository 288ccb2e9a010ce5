"""What a device tells the hub, and what it takes from it."""

from edge import library
from edge.catalog import edits, jobs, learned, observations, tombstones
from edge.catalog.analyses import IMAGE
from edge.catalog.change_log import HUB, Direction, Entry
from edge.catalog.database import Database
from edge.catalog.edits import EditName
from edge.errors import RejectedError
from edge.events import stand_ins
from edge.ingest import removal
from edge.sync import payloads
from edge.sync.payloads import EditPayload, LearnedPayload, Record, RemovalPayload, rejecting
from edge.sync.photo_payloads import photo_record
from edge.util.checked import checked


class DeviceReplica:
    """A device's `Replica` for its hub."""

    peer = HUB
    direction: Direction = "up"

    def __init__(self, db: Database) -> None:
        self._db = db
        self._removed: list[str] = []
        self.changes = 0  # that the hub's records have made here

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
        return photo_record(db, key, in_full=db.features.analyzers if entry.kind == IMAGE else [entry.kind])

    def apply(self, record: object) -> None:
        with rejecting():
            payload = checked(record, EditPayload | RemovalPayload | LearnedPayload)
        if isinstance(payload, RemovalPayload):
            self._removed.append(payload.id)
        elif isinstance(payload, LearnedPayload):
            with rejecting():
                content = payload.checked_content(self._db.features)
            learned.put(self._db, payload.name, content, from_hub=True)
            self.changes += content is not None
        else:
            self._apply_edit(payload)

    def _apply_edit(self, payload: EditPayload) -> None:
        db = self._db
        with rejecting():
            offered = payload.to_edit(db.features)
        if db.features.edit_kinds[offered.edit.kind].audience == "hub":
            raise RejectedError(f"a `{offered.edit.kind}` edit, which is each device's own")
        for anchor, photo_id in payload.aliases or ():
            if (key := observations.key_of(db, photo_id)) and not observations.key_of(db, anchor):
                observations.add_id(db, key, anchor)
                db.mark_pending([key])
        known = edits.get(db, offered.name)
        # The hub may have passed it on to another photo, so its anchors count. Taking back is final, wherever it was.
        merged = offered._replace(undone=offered.undone or bool(known and known.undone))
        if not known or (known.edit, known.undone) != (merged.edit, merged.undone):
            edits.apply(db, merged)
            self.changes += 1
        edits.set_hub_signature(db, offered.name, offered.hub_signature)
        for anchor, stand_in in payload.stand_ins or ():
            if stand_ins.of_anchor(db, anchor, db.device) != {anchor: stand_in}:
                edits.mark_photos_pending(db, offered.name)
                stand_ins.set_one(db, anchor, db.device, stand_in)
                edits.mark_photos_pending(db, offered.name)

    def finish_batch(self) -> None:
        db = self._db
        ids, self._removed = [name for name in self._removed if not tombstones.is_removed(db, name)], []
        if keys := {key for name in ids if (key := observations.key_of(db, name))}:
            jobs.run_all(db)  # so that their events' edits find a new anchor
            removal.remove_photos(db, list(keys))
            self.changes += len(keys)
        for name in ids:
            tombstones.note_removed(db, name)
