"""On the hub: the engine of each member who shares theirs, built from the faces named in their devices' photos.

Building it here lets a member's devices pool their faces, and lets a name given on the page reach the household while
the device that took the photo is away.
"""

from collections import defaultdict
from typing import Any

from edge.catalog import devices as device_store
from edge.catalog import learned
from edge.catalog.database import Database
from edge.people import edits as face_edits
from edge.people.engines import FACE_ENGINE, build_engine, to_data
from edge.people.identifying import known_faces, member_of
from edge.records import Edit


def _sharers(db: Database) -> dict[tuple[str, str], list[str]]:
    """Return the devices that share, by member and face model."""
    found = defaultdict(list)
    for device, member in sorted((device_store.members(db) | {db.device: member_of(db)}).items()):
        switches = face_edits.switches(db, None if device == db.device else device)
        if switches.shares and switches.model:
            found[member, switches.model].append(device)
    return found


def share_engines(db: Database) -> None:
    documents: dict[str, Any] = dict.fromkeys(learned.starting_with(db, FACE_ENGINE))
    members = {*device_store.members(db).values(), member_of(db)}
    sharers = _sharers(db) if device_store.members(db) else {}  # only a hub has other members
    for (member, model), devices in sharers.items():
        kind = face_edits.switches(db, None if devices[0] == db.device else devices[0]).engine
        if engine := build_engine(member, kind, known_faces(db, model, devices), members, shared=True):
            documents[f"{member} {model}"] = to_data(engine) | {"model": model, "devices": devices}
    for name, content in documents.items():
        learned.put(db, FACE_ENGINE + name, content)


def engine_for(db: Database, name: str, device: str) -> dict[str, Any] | None:
    """Return a shared engine if this device is to get it.

    None goes to a device that has faces off or another model, nor to the one device that it was built from.
    """
    engine: dict[str, Any] | None = learned.get(db, name)
    if not engine or engine.pop("devices") == [device] or engine["model"] != face_edits.switches(db, device).model:
        return None
    return engine


def offer_again(db: Database, _settings_edit: Edit) -> None:
    """Log every shared engine again, after a device has changed its face settings."""
    for name in learned.starting_with(db, FACE_ENGINE):
        db.log_change("learned", FACE_ENGINE + name)
