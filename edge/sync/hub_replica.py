"""What the hub tells one device, and what it takes from it. A device can change only its own photos."""

import hmac
from collections.abc import Callable

from edge.catalog import devices, edits, jobs, learned, observations, tombstones
from edge.catalog.change_log import Direction, Entry
from edge.catalog.database import Database
from edge.catalog.edits import EditName, StoredEdit
from edge.errors import RejectedError
from edge.events import stand_ins
from edge.ingest import synced_photos
from edge.places import sharing as place_sharing
from edge.records import Edit, Position
from edge.sync import payloads
from edge.sync.payloads import EditPayload, EventPayload, Record, RemovalPayload, ReturnPayload, rejecting
from edge.sync.photo_payloads import PhotoPayload, store_photo
from edge.sync.wire import to_json
from edge.util.checked import checked
from edge.util.text import clean_text

# So that no device can use up the Lamport clock.
MAX_COUNTER_LEAP = 10**9


class HubReplica:
    """The hub's `Replica` for one device."""

    direction: Direction = "down"

    def __init__(
        self,
        db: Database,
        device: str,
        secret: str,
        on_arrival: Callable[[str, float], None],
    ) -> None:
        """Prepare the hub's side of one device's session.

        `on_arrival` hears each new photo's id and age, before it is committed.
        """
        self._db, self.peer, self._secret = db, device, secret
        self._leaving: list[int] = []
        self._positions: list[Position] = []
        self._on_arrival = on_arrival
        self.latest_event = ("", "")  # its end and title, as the device itself sees it

    def _sign(self, stored: StoredEdit) -> str:
        content = to_json(payloads.edit_record(stored._replace(hub_signature=None)))
        return hmac.new(self._secret.encode(), content, "sha256").hexdigest()[:32]

    def _own_id(self, photo_id: str) -> str | None:
        """Return what the device calls this photo, if it has it."""
        return devices.id_on_device(self._db, self.peer, photo_id)

    def record_for(self, entry: Entry) -> Record | None:
        if entry.kind == "removal":
            device, photo_id = entry.key.split()
            return {"kind": "removal", "id": photo_id} if device == self.peer else None
        if entry.kind == "learned":
            kind = self._db.features.learned_kinds.get(entry.key.partition(" ")[0])
            if kind and kind.for_device:
                content = kind.for_device(self._db, entry.key, self.peer)
            else:
                content = learned.get(self._db, entry.key)
            return {"kind": "learned", "name": entry.key, "content": content}
        stored = edits.get(self._db, EditName.from_log_key(entry.key))
        return self._edit_record(stored) if stored else None

    def _anchors(self, edit: Edit) -> list[str]:
        """List the ids of the photos that an edit is anchored to."""
        if self._db.features.edit_kinds[edit.kind].target == "name":
            return []
        return [edit.anchor, edit.other] if edit.other else [edit.anchor]

    def _edit_record(self, stored: StoredEdit) -> Record | None:
        """Return an edit as this device is to get it, or `None` if it is not among the edit's audience."""
        db, kind = self._db, self._db.features.edit_kinds[stored.edit.kind]
        if kind.audience == "hub" or (kind.is_for_device and not kind.is_for_device(db, stored, self.peer)):
            return None
        if kind.audience == "sender" and stored.sender:
            # Unsigned, since a signed one would come back as one for the whole household.
            return payloads.edit_record(stored) if stored.sender == self.peer else None
        own_ids = {anchor: self._own_id(anchor) for anchor in self._anchors(stored.edit)}
        near: dict[str, str | None] = {}
        if edits.subject_of(db, stored.edit) is None:
            for anchor, own_id in own_ids.items():
                if not own_id:
                    near |= stand_ins.of_anchor(db, anchor, self.peer)
        if kind.audience == "photo" and not near and not any(own_ids.values()):
            return None
        aliases = [(anchor, own) for anchor, own in own_ids.items() if own not in (None, anchor)]
        record = payloads.edit_record(stored._replace(hub_signature=self._sign(stored)))
        return record | {"aliases": aliases, "stand_ins": list(near.items())}

    def apply(self, record: object) -> None:
        with rejecting():
            payload = checked(record, PhotoPayload | EditPayload | RemovalPayload | ReturnPayload | EventPayload)
        if isinstance(payload, PhotoPayload):
            self._apply_photo(payload, record)
        elif isinstance(payload, EditPayload):
            with rejecting():
                offered = payload.to_edit(self._db.features)
            self._apply_edit(offered)
        elif isinstance(payload, RemovalPayload):
            self._apply_removal(payload.id, bool(payload.by_hub))
        elif isinstance(payload, ReturnPayload):
            tombstones.drop(self._db, payload.id, self.peer)
        elif payload.title and payload.end and payload.end >= self.latest_event[0]:
            self.latest_event = payload.end, clean_text(payload.title)

    def _apply_photo(self, payload: PhotoPayload, all_fields: object) -> None:
        with rejecting():
            record = payload.to_incoming(self._db, self.peer, all_fields)
        if tombstones.is_removed(self._db, payload.id, self.peer):
            return
        is_new = store_photo(self._db, payload, record)
        if record.position:
            self._positions.append(record.position)
        if is_new and payload.age_s is not None:
            self._on_arrival(payload.id, payload.age_s)

    def _apply_removal(self, photo_id: str, by_hub: bool) -> None:
        db = self._db
        if self._own_id(photo_id) and (key := observations.key_of(db, photo_id)):
            self._leaving.append(key)
        if by_hub and not tombstones.is_removed(db, photo_id, self.peer):
            tombstones.add(db, photo_id, self.peer)

    def _apply_edit(self, offered: StoredEdit) -> None:
        db, known = self._db, edits.get(self._db, offered.name)
        if (
            known
            and db.features.edit_kinds[known.edit.kind].audience == "sender"
            and known.sender not in (None, self.peer)
        ):
            # Two devices know its random name only if an earlier hub sent it to the whole household.
            edits.apply(db, known._replace(sender=None))
            return
        if known and (known.undone or not offered.undone):
            return
        edit = (known or offered).edit
        if not self._anchors(edit):
            is_its_own = not known or known.sender == self.peer
        else:
            is_its_own = bool(known and known.sender == self.peer) or all(map(self._own_id, self._anchors(edit)))
        # What this hub once sent is taken back whoever it is about: that is how a restored hub catches up.
        is_signed = hmac.compare_digest(offered.hub_signature or "", self._sign(offered))
        if not (is_its_own or is_signed):
            if offered.hub_signature or any(tombstones.is_removed(db, name, self.peer) for name in self._anchors(edit)):
                return  # no fault of the device's: an earlier hub sent it, or its photo has just been removed
            raise RejectedError(f"a `{edit.kind}` edit to photos that are not this device's")
        if offered.name.counter > edits.last_counter(db) + MAX_COUNTER_LEAP:
            raise RejectedError("an edit whose counter is too far ahead")
        sender = None if is_signed else self.peer
        edits.apply(db, known._replace(undone=True) if known else offered._replace(sender=sender, hub_signature=None))

    def finish_batch(self) -> None:
        positions, self._positions = self._positions, []
        place_sharing.note_visits(self._db, self.peer, positions)
        leaving, self._leaving = self._leaving, []
        if leaving:
            jobs.run_all(self._db)  # so that their events' edits find a new anchor
            synced_photos.remove_files_of(self._db, self.peer, leaving)
