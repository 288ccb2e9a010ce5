"""Finding damage in a catalog or a backup."""

import sqlite3
from collections import deque
from contextlib import closing
from pathlib import Path

from edge.catalog.connection import open_for_reading, schema_version
from edge.errors import DamagedError

# SQLite checks its own structure, but not the values. A long one ends on a page of its own, which may have been zeroed.
_BAD_VALUES = {
    "thumbnails": "substr(jpeg, -2) = x'0000'",
    "portraits": "substr(jpeg, -2) = x'0000'",
    "photos": "clip IS NOT NULL AND NOT json_valid(clip)",
    "edits": "kind IN ('face', 'face_not', 'face_erase', 'faces', 'answer', 'clock') AND NOT json_valid(value)",
    "learned": "NOT json_valid(content)",
    "events": "NOT (json_valid(tags) AND json_valid(covers))",
    "scenes": "NOT (json_valid(scene) AND json_valid(setting))",
}


def damage_in(connection: sqlite3.Connection) -> str | None:
    """Read the whole of an open catalog, and describe the first damage found."""
    try:
        [(verdict,)] = connection.execute("PRAGMA integrity_check(1)")
        if verdict != "ok":
            return str(verdict).splitlines()[-1]
        for table, is_bad in _BAD_VALUES.items():
            if connection.execute(f"SELECT 1 FROM {table} WHERE {is_bad} LIMIT 1").fetchall():
                return f"a value in `{table}` is garbled"
        for (table,) in connection.execute("SELECT name FROM pragma_table_list WHERE type = 'table'").fetchall():
            deque(connection.execute(f'SELECT * FROM "{table}"'), 0)  # which fails on text that is not UTF-8
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        return str(error)[:100]
    return None


def verify(path: Path) -> None:
    """Raise `DamagedError` if this catalog is damaged. Nothing is written."""
    try:
        with closing(open_for_reading(path)) as connection:
            schema_version(connection, path, "stored")
            damage = damage_in(connection)
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # in the schema itself
        damage = str(error)[:100]
    if damage:
        raise DamagedError(path, damage)
