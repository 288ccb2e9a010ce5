"""Which of a device's own photos takes the place of an edit's anchor that the device does not have."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from edge.catalog import edits
from edge.catalog.database import LIST, Database, listed


def photos_by_device(db: Database, photos: Iterable[int]) -> dict[str, set[int]]:
    """Return which of these photos each other device has."""
    found = defaultdict(set)
    select = f"SELECT device, photo FROM copies WHERE photo IN {LIST} AND +device != ?"
    for device, photo in db.rows(select, listed(photos), db.device):
        found[device].add(photo)
    return found


def of_anchor(db: Database, anchor: str, device: str) -> dict[str, str | None]:
    """Return an anchor's stand-in on a device, or an empty dict if it never had one there."""
    return dict(db.rows("SELECT anchor, photo_id FROM stand_ins WHERE anchor = ? AND device = ?", anchor, device))


def set_one(db: Database, anchor: str, device: str, photo_id: str | None) -> None:
    db.run("REPLACE INTO stand_ins VALUES (?, ?, ?)", anchor, device, photo_id)


def set_all(db: Database, photo: int, by_device: Mapping[str, str]) -> None:
    """Store a photo's stand-in on each device, on the hub. Where that is news, the photo's edits travel again."""
    for anchor in db.column("SELECT id FROM ids WHERE photo = ?", photo):
        known: dict[str, str | None] = dict(
            db.rows("SELECT device, photo_id FROM stand_ins WHERE anchor = ? AND device != ?", anchor, db.device)
        )
        for device in known.keys() | by_device.keys():
            if known.get(device) != by_device.get(device):
                set_one(db, anchor, device, by_device.get(device))
                edits.log_again(db, photo)
