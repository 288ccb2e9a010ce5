"""The connection: schema versions, transactions, the change log and backups."""

import json
import os
import secrets
import socket
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib import resources
from pathlib import Path
from typing import Any, Literal

from edge.errors import EdgetagError, UsageError
from edge.storage import locked, staged

CATALOG_FILE = "catalog.db"
SCHEMA_VERSION = 1  # schema-N.sql takes a catalog from version N - 1 to N
APPLICATION_ID = b"edge"  # as schema-1.sql sets it
BUSY_TIMEOUT_S = 300

# Reads one parameter, made by `listed`, as the right-hand side of IN.
LIST = "(SELECT value FROM json_each(?))"

Row = tuple[Any, ...]
LogKind = Literal["photo", "sight", "event", "edit", "removal", "learned"]
Work = Literal["lessons", "labels", "trips", "tags", "trust", "gallery", "sidecars", "scrub"]


def listed(values: Iterable[int | str]) -> str:
    return json.dumps(list(values))


def path_range(root: Path) -> tuple[bytes, bytes, bytes]:
    """The path itself, and the bounds of the paths below it."""
    path = os.fsencode(root)
    return path, path.rstrip(b"/") + b"/", path.rstrip(b"/") + b"0"


def to_path(stored: bytes) -> Path:
    return Path(os.fsdecode(stored))


def _is_backup(path: Path) -> bool:
    """An edgetag catalog in rollback mode: one that is in use has a write-ahead log instead."""
    with path.open("rb") as file:
        header = file.read(72)
    return not header or (header[18:19] == b"\x01" and header[68:] == APPLICATION_ID)


class Database:
    """Use it from one thread at a time. Any number of processes may share the file."""

    def __init__(self, home: Path, device_name: str | None = None) -> None:
        self.path = home / CATALOG_FILE
        home.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds thumbnails and where they were taken
        if not self.path.exists():
            self.path.touch(mode=0o600)
        with self._explained():
            self._connection = sqlite3.connect(
                self.path, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
            # SQLite does not wait its turn for a change of journal mode, so two first runs take turns here.
            with locked(home):
                self._connection.executescript(
                    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                    " PRAGMA secure_delete = ON;"
                )
                self._migrate()
                self.device = self._register(device_name)

    def close(self) -> None:
        self._connection.close()

    def expect_bulk_writes(self) -> None:
        """Trades 16 MB for fewer reads, and fewer rewrites of the index pages that random ids are scattered over."""
        self._connection.executescript("PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 8000;")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                advice = "is the disk full? What was saved is safe: make room, then run the command again"
            elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                advice = "put a backup in its place, or move it away and scan again"
            elif code == sqlite3.SQLITE_BUSY:
                advice = "another process has been writing to it for minutes"
            elif code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
                advice = "check the permissions of the file and its folder"
            else:
                raise
            raise EdgetagError(f"{self.path}: {error}; {advice}") from None

    def _migrate(self) -> None:
        version = self.value("PRAGMA user_version")
        if version > SCHEMA_VERSION:
            raise EdgetagError(f"{self.path} was written by a newer edgetag (schema {version}); upgrade to open it")
        for step in range(version + 1, SCHEMA_VERSION + 1):
            script = resources.files("edge.catalog").joinpath(f"schema-{step}.sql").read_text()
            self._connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {step}; COMMIT;")

    def _register(self, name: str | None) -> str:
        device = self.meta("device") or secrets.token_hex(8)
        known_as = self.value("SELECT name FROM devices WHERE id = ?", device)
        if known_as is None or name not in (None, known_as):
            with self.writing():
                self.run("INSERT OR IGNORE INTO meta VALUES ('device', ?), ('epoch', ?)", device, secrets.token_hex(8))
                self.run(
                    "INSERT INTO devices (id, name) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET name = excluded.name",
                    device,
                    name or socket.gethostname(),
                )
        return device

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        if self._connection.in_transaction:
            yield
            return
        with self._explained():
            try:
                self._connection.execute(begin)
                yield
                self._connection.commit()
            finally:
                self._connection.rollback()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All or nothing, and on the disk when the block ends. An inner block joins the outer one."""
        with self._transaction("BEGIN IMMEDIATE"):
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Every query in the block sees the same catalog, whatever other processes commit meanwhile."""
        with self._transaction("BEGIN"):
            yield

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError:
            with self._explained():  # only now, since entering it costs as much as a small query
                raise

    def run(self, sql: str, *parameters: object) -> None:
        self.rows(sql, *parameters)

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._explained():
            self._connection.executemany(sql, rows)

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def value(self, sql: str, *parameters: object) -> Any:
        return next(iter(self.column(sql, *parameters)), None)

    def meta(self, name: str) -> str | None:
        stored: str | None = self.value("SELECT value FROM meta WHERE name = ?", name)
        return stored

    def set_meta(self, name: str, value: str) -> None:
        self.run("REPLACE INTO meta VALUES (?, ?)", name, value)

    def log_change(self, kind: LogKind, key: str) -> None:
        self.run("REPLACE INTO changes (kind, key) VALUES (?, ?)", kind, key)

    def last_change(self) -> int:
        return int(self.value("SELECT max(sequence) FROM changes") or 0)

    def version(self) -> tuple[int, int]:
        """Changes with anything that any process writes."""
        return self.value("PRAGMA data_version"), self._connection.total_changes

    def mark_pending(self, photos: Iterable[int]) -> None:
        self.run(f"INSERT OR IGNORE INTO pending SELECT key FROM photos WHERE key IN {LIST}", listed(photos))

    def mark_due(self, work: Work) -> None:
        self.run("INSERT OR IGNORE INTO due VALUES (?)", work)

    def due(self) -> set[Work]:
        return set(self.column("SELECT work FROM due"))

    def take_due(self, work: Work) -> bool:
        return bool(self.rows("DELETE FROM due WHERE work = ? RETURNING 1", work))

    @property
    def is_in_transaction(self) -> bool:
        return self._connection.in_transaction

    def scrub(self) -> None:
        """Leaves no trace of deleted faces and names in the files.

        `secure_delete` misses the copies that moving rows between pages leaves, so these tables are written anew.
        """
        with self.writing():
            for table in ("edits", "faces", "portraits", "regions", "sightings", "learned"):
                self.run(f"CREATE TABLE scrubbed AS SELECT * FROM {table}")
                self.run(f"DELETE FROM {table}")
                self.run(f"INSERT INTO {table} SELECT * FROM scrubbed")
                self.run("DROP TABLE scrubbed")
        if not self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            with self.writing():
                self.take_due("scrub")

    def damage(self) -> str | None:
        verdict = str(self.value("PRAGMA quick_check(1)"))
        return None if verdict == "ok" else verdict

    def backup(self, target: Path) -> None:
        if target.is_dir():
            raise UsageError(f"{target} is a folder; name a file, such as {target / 'edgetag-backup.db'}")
        is_the_catalogs = target.parent == self.path.parent.resolve() and target.name.startswith(f"{CATALOG_FILE}-")
        if is_the_catalogs or (target.exists() and (target.samefile(self.path) or not _is_backup(target))):
            raise UsageError(f"{target} is in use, and is not an earlier backup; name another file")
        with self._explained(), staged(target) as draft:
            draft.touch(mode=0o600)
            with closing(sqlite3.connect(draft, isolation_level=None)) as copy:
                self._connection.backup(copy)
                # Once restored, it will hand out sequence numbers that this catalog has used for other changes.
                copy.execute("REPLACE INTO meta VALUES ('epoch', ?)", [secrets.token_hex(8)])
                copy.execute("PRAGMA journal_mode = DELETE")  # one file, complete by itself
