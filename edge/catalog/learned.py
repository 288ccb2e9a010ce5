"""What has been learned from people's edits, here or on the hub, as JSON by name."""

import json
import secrets
from typing import Any

from edge.catalog.database import Database


def _note_change(db: Database, name: str, from_hub: bool) -> None:
    db.set_meta("learned", secrets.token_hex(8))
    db.mark_jobs_due(f"{'received' if from_hub else 'learned'} {name.partition(' ')[0]}")


def version(db: Database) -> str | None:
    return db.meta("learned")


def put(db: Database, name: str, content: object, *, from_hub: bool = False) -> None:
    """Store something learned under a name, or with `None` delete it. Only a `LearnedKind` is sent to devices."""
    text = None if content is None else json.dumps(content, separators=(",", ":"))
    if text == db.value("SELECT content FROM learned WHERE name = ? AND from_hub = ?", name, from_hub):
        return
    db.run("DELETE FROM learned WHERE name = ? AND from_hub = ?", name, from_hub)
    if text is not None:
        db.run("INSERT INTO learned VALUES (?, ?, ?)", name, from_hub, text)
    if not from_hub and name.partition(" ")[0] in db.features.learned_kinds:
        db.log_change("learned", name)
    _note_change(db, name, from_hub)


def get(db: Database, name: str, *, from_hub: bool = False) -> Any:
    return json.loads(db.value("SELECT content FROM learned WHERE name = ? AND from_hub = ?", name, from_hub) or "null")


def starting_with(db: Database, prefix: str, *, from_hub: bool = False) -> dict[str, Any]:
    """Return all that is stored under this prefix, by the rest of its name."""
    rows = db.rows("SELECT name, content FROM learned WHERE name GLOB ? AND from_hub = ?", f"{prefix}*", from_hub)
    return {name.removeprefix(prefix): json.loads(content) for name, content in rows}


def drop_the_hubs(db: Database) -> None:
    for name in db.column("DELETE FROM learned WHERE from_hub RETURNING name"):
        _note_change(db, name, from_hub=True)
