"""Reading the change log, and remembering how far each peer has come in it."""

from typing import Literal, NamedTuple

from edge.catalog.database import Database, LogKind

Direction = Literal["up", "down"]  # to the hub, or from it

HUB = "hub"  # a device's one peer. The hub's peers are its devices, by their ids

_SOURCE = {
    "up": "changes WHERE sequence > ?",
    "down": "changes INDEXED BY changes_for_devices WHERE sequence > ? AND kind IN ('edit', 'removal', 'learned')",
}


class Entry(NamedTuple):
    sequence: int
    kind: LogKind
    key: str


class Peer(NamedTuple):
    id: str
    epoch: str = ""  # of its log
    received: int = 0  # how far we have committed its log
    acknowledged: int = 0  # how far it has committed ours
    backlog: int = 0  # what it had still to send when it last said
    synced_s: float | None = None
    rejected: int = 0


def entries(db: Database, direction: Direction, after: int, limit: int) -> list[Entry]:
    rows = db.rows(f"SELECT sequence, kind, key FROM {_SOURCE[direction]} ORDER BY sequence LIMIT ?", after, limit)
    return [Entry(*row) for row in rows]


def count_after(db: Database, direction: Direction, after: int) -> int:
    """Count the backlog: the photos, edits and removals logged after this sequence number."""
    return int(db.value(f"SELECT count(*) FROM {_SOURCE[direction]} AND +kind IN ('photo', 'edit', 'removal')", after))


def has_entry(db: Database, kind: LogKind, key: str) -> bool:
    return bool(db.rows("SELECT 1 FROM changes WHERE kind = ? AND key = ?", kind, key))


def drop_entry(db: Database, kind: LogKind, key: str) -> None:
    db.run("DELETE FROM changes WHERE kind = ? AND key = ?", kind, key)


def peer(db: Database, peer_id: str) -> Peer:
    return Peer(*next(iter(db.rows("SELECT * FROM peers WHERE id = ?", peer_id)), [peer_id]))


def update_peer(db: Database, peer_id: str, **changed: str | float) -> None:
    db.run("REPLACE INTO peers VALUES (?, ?, ?, ?, ?, ?, ?)", *peer(db, peer_id)._replace(**changed))  # type: ignore[arg-type]
