"""Reading the change log, and remembering how far each peer has come in it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from edge.catalog.database import Database

Direction = Literal["up", "down"]  # to the hub, or from it

HUB = "hub"  # a device's one peer. The hub's peers are its devices, by their ids

_SOURCE = {
    "up": "changes WHERE sequence > ?",
    "down": "changes INDEXED BY changes_for_devices WHERE sequence > ? AND kind IN ('edit', 'removal', 'learned')",
}


class Entry(NamedTuple):
    sequence: int
    kind: str
    key: str


class Peer(NamedTuple):
    """How far sync has come with the hub or, on the hub, with one device."""

    id: str
    epoch: str = ""  # of its log
    received: int = 0  # how far we have committed its log
    acknowledged: int = 0  # how far it has committed ours
    backlog: int = 0  # what it had still to send when it last said
    synced_s: float | None = None
    rejected: int = 0
    accepts: str = ""  # as it last said


def entries(db: Database, direction: Direction, after: int, limit: int) -> list[Entry]:
    rows = db.rows(f"SELECT sequence, kind, key FROM {_SOURCE[direction]} ORDER BY sequence LIMIT ?", after, limit)
    return [Entry(*row) for row in rows]


def count_after(db: Database, direction: Direction, after: int) -> int:
    """Count the backlog: the photos, edits and removals logged after this sequence number."""
    return int(db.value(f"SELECT count(*) FROM {_SOURCE[direction]} AND +kind IN ('photo', 'edit', 'removal')", after))


def has_entry(db: Database, kind: str, key: str) -> bool:
    return bool(db.rows("SELECT 1 FROM changes WHERE kind = ? AND key = ?", kind, key))


def drop_entry(db: Database, kind: str, key: str) -> None:
    db.run("DELETE FROM changes WHERE kind = ? AND key = ?", kind, key)


def peer(db: Database, peer_id: str) -> Peer:
    return Peer(*next(iter(db.rows("SELECT * FROM peers WHERE id = ?", peer_id)), [peer_id]))


def update_peer(db: Database, peer_id: str, **changed: str | float) -> None:
    db.run("REPLACE INTO peers VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *peer(db, peer_id)._replace(**changed))  # type: ignore[arg-type]


def hold_unaccepted(db: Database, peer_id: str, sequences: Iterable[int]) -> None:
    """Remember entries that a peer cannot take yet."""
    db.run_many("REPLACE INTO held VALUES (?, ?, 1)", [(peer_id, sequence) for sequence in sequences])


def hold_batch(db: Database, peer_id: str, direction: Direction, after: int, through: int) -> None:
    """Remember the entries of a batch of which a peer may have rejected some."""
    select = f"SELECT ?, sequence, 0 FROM {_SOURCE[direction]} AND sequence <= ?"
    db.run(f"INSERT OR IGNORE INTO held {select}", peer_id, after, through)


def count_unaccepted(db: Database, peer_id: str) -> int:
    """Count the entries that wait for a peer's upgrade."""
    select = "SELECT count(*) FROM held CROSS JOIN changes USING (sequence) WHERE peer = ? AND is_unaccepted"
    return int(db.value(select, peer_id))


def note_accepts(db: Database, peer_id: str, accepts: Iterable[str]) -> None:
    """Record what a peer says that it accepts. If that has changed, all that was held for it is logged again."""
    said = ",".join(sorted(accepts))
    if said != peer(db, peer_id).accepts:
        select = "SELECT kind, key FROM held CROSS JOIN changes USING (sequence) WHERE peer = ? ORDER BY sequence"
        for kind, key in db.rows(select, peer_id):
            db.log_change(kind, key)
        db.run("DELETE FROM held WHERE peer = ?", peer_id)
        update_peer(db, peer_id, accepts=said)
