"""On the hub: the other devices, and their files."""

from edge.catalog.database import Database


def set_name(db: Database, device: str, name: str) -> None:
    db.run("INSERT INTO devices (id, name) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET name = ?2", device, name)


def ids(db: Database) -> list[str]:
    return db.column("SELECT id FROM devices")


def id_on_device(db: Database, device: str, photo_id: str) -> str | None:
    """Return a device's own id for a photo, if it has the photo."""
    select = "SELECT known_as FROM ids CROSS JOIN copies USING (photo) WHERE id = ? AND +device = ?"
    known_as: str | None = db.value(select, photo_id, device)
    return known_as


def analyzed_with(db: Database, photo: int, device: str) -> str | None:
    """Return the image model and head that a device last said it had analyzed a photo with."""
    versions: str | None = db.value("SELECT analyzed_with FROM copies WHERE photo = ? AND +device = ?", photo, device)
    return versions


def drop_files(db: Database, photo: int, device: str) -> None:
    db.run("DELETE FROM copies WHERE photo = ? AND +device = ?", photo, device)


def move_files_and_ids(db: Database, photo: int, to: int) -> None:
    """Give one photo's files and ids to another, once the two have turned out to be one."""
    db.run("UPDATE OR REPLACE copies SET photo = ? WHERE photo = ?", to, photo)
    db.run("UPDATE regions SET photo = ? WHERE photo = ?", to, photo)
    db.run("UPDATE ids SET photo = ? WHERE photo = ?", to, photo)
