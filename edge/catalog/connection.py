"""Opening the catalog's file: creating it, migrating it, and reading it where nothing can be written."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from importlib import resources
from pathlib import Path

from edge.errors import DamagedError, DiskFullError, EdgetagError, StorageError
from edge.util.storage import staged

CATALOG_FILE = "catalog.db"
SCHEMA_VERSION = 7  # schema-N.sql takes a catalog from version N - 1 to N. A released one never changes
BUSY_TIMEOUT_S = 300

_PRAGMAS = "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;"
# Nine tenths of a catalog's bytes, which nothing derived ever changes.
_LARGE_TABLES = ("thumbnails", "embeddings", "appearances")


def error_code(error: sqlite3.Error) -> int:
    """Return SQLite's primary result code, without the extended part."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's errors about this file into ours, which say what to do."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = error_code(error)
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            cause = "the disk is full" if code == sqlite3.SQLITE_FULL else f"{error}, perhaps from a full disk"
            raise DiskFullError(f"{path}: {cause}. What was saved is safe") from None
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DamagedError(path, "malformed" if code == sqlite3.SQLITE_CORRUPT else "not a database") from None
        if code == sqlite3.SQLITE_BUSY:
            raise EdgetagError(f"{path}: {error}; another process has been writing to it for minutes") from None
        if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
            raise StorageError(f"{path}: {error}; is the disk read-only, or are the permissions wrong?") from None
        raise


def side_files(path: Path) -> list[Path]:
    """Return the paths of the write-ahead log and its index."""
    return [path.with_name(f"{path.name}-{ending}") for ending in ("wal", "shm")]


@contextmanager
def _new_connection(target: Path | str) -> Iterator[sqlite3.Connection]:
    """Open a connection, which is closed again only if the block fails."""
    connection = sqlite3.connect(
        target, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False, uri=True
    )
    try:
        connection.executescript(_PRAGMAS)
        yield connection
    except BaseException:
        connection.close()
        raise


def schema_version(connection: sqlite3.Connection, path: Path, database: str = "main") -> int:
    """Return the catalog's schema version, or raise if it is a later release's."""
    [(version,)] = connection.execute(f"PRAGMA {database}.user_version")
    if version > SCHEMA_VERSION:
        raise EdgetagError(f"{path} was written by a newer edgetag (schema {version}); upgrade to open it")
    return int(version)


def _migrate(connection: sqlite3.Connection, version: int) -> None:
    for step in range(version + 1, SCHEMA_VERSION + 1):
        script = resources.files("edge.catalog").joinpath(f"schema-{step}.sql").read_text(encoding="utf-8")
        connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {step}; COMMIT;")


@cache
def _empty_catalog() -> bytes:
    """Return the file of a new catalog."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        _migrate(connection, 0)
        return connection.serialize()


def _refuse_empty(path: Path) -> None:
    # SQLite would take it for a new database, and the loss would go unnoticed.
    if not path.stat().st_size:
        raise DamagedError(path, "the file is empty")


def create(path: Path) -> None:
    """Make a new catalog in one step, so that an empty file is always a sign of damage."""
    with staged(path) as draft:
        draft.touch(mode=0o600)
        draft.write_bytes(_empty_catalog())
        for left_by_another_catalog in side_files(path):
            left_by_another_catalog.unlink(missing_ok=True)


def open_for_writing(path: Path) -> sqlite3.Connection:
    """Open the catalog, and migrate it to this release's schema."""
    _refuse_empty(path)
    with _new_connection(path.absolute().as_uri()) as connection:
        version = schema_version(connection, path)
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
        if version < SCHEMA_VERSION:
            connection.execute("PRAGMA temp_store = FILE")  # or a table that is rewritten would be held in memory
            _migrate(connection, version)
            connection.executescript(_PRAGMAS)
        return connection


def open_for_reading(path: Path) -> sqlite3.Connection:
    """Attach the file, as `stored`, to an empty database in memory. This works on a full or read-only disk."""
    _refuse_empty(path)
    try:
        with explained(path), _new_connection(":memory:") as connection:
            connection.execute("ATTACH ? AS stored", [f"{path.absolute().as_uri()}?mode=rw"])
            return connection
    except StorageError:
        # The index of the write-ahead log cannot be made, so no other process has the file open either.
        log = side_files(path)[0]
        options = "mode=ro&vfs=unix-none" if log.exists() and log.stat().st_size else "immutable=1"
    with explained(path), _new_connection(":memory:") as connection:
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # which keeps that index in memory
        connection.execute("ATTACH ? AS stored", [f"{path.absolute().as_uri()}?{options}"])
        return connection


def open_in_memory(path: Path) -> sqlite3.Connection:
    """Make a migrated copy of the catalog that can be written and is then thrown away. Without a file it is empty."""
    if not path.exists():
        with _new_connection(":memory:") as connection:
            _migrate(connection, 0)
            return connection
    connection = open_for_reading(path)
    version = schema_version(connection, path, "stored")
    parts = connection.execute(
        "SELECT type, name, sql FROM stored.sqlite_schema WHERE name NOT LIKE 'sqlite%' ORDER BY type = 'index'"
    ).fetchall()
    connection.executescript("BEGIN; PRAGMA defer_foreign_keys = ON;")
    for kind, name, statement in parts:
        connection.execute(statement)
        if kind == "table" and name not in _LARGE_TABLES:
            connection.execute(f'INSERT INTO main."{name}" SELECT * FROM stored."{name}"')
    connection.commit()
    _migrate(connection, version)
    for name in _LARGE_TABLES:
        connection.execute(f"DROP TABLE main.{name}")  # so that queries find the file's own
    return connection
