"""The open catalog: queries, transactions and the change log.

In our SQL, `+column` keeps SQLite from using that column's index, and CROSS JOIN fixes the order of tables.
"""

import json
import os
import secrets
import socket
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

from edge.catalog import connection
from edge.catalog.connection import CATALOG_FILE, SCHEMA_VERSION, explained
from edge.catalog.feature import Features
from edge.errors import StorageError, UsageError
from edge.settings import CAPTURES_FOLDER, VENUES_FILE, Settings
from edge.util.activity import ACTIVITY
from edge.util.pacing import PAGES_FIRST
from edge.util.storage import close_to_others, locked, make_private, os_errors_as_storage_errors

# Reads one parameter, made by `listed`, as the right-hand side of IN.
LIST = "(SELECT value FROM json_each(?))"

Row = tuple[Any, ...]
NamedRow = sqlite3.Row
Result = TypeVar("Result")


def listed(values: Iterable[int | str]) -> str:
    return json.dumps(list(values))


def path_range(root: Path) -> tuple[bytes, bytes, bytes]:
    """Return the path itself, and the bounds of the paths below it."""
    path = os.fsencode(root)
    return path, path.rstrip(b"/") + b"/", path.rstrip(b"/") + b"0"


def to_path(stored: bytes) -> Path:
    return Path(os.fsdecode(stored))


class Database:
    """One connection to the catalog, for one thread at a time. Any number of processes may share the file.

    Where the file cannot be written, as on a full disk, it can still be read. Each attempt to write tries it again.
    """

    def __init__(self, settings: Settings, features: Features | None = None, *, create: bool = True) -> None:
        """Open the catalog in the settings' home folder. Only one that is merely read can do without `features`.

        Without `create`, a catalog that does not exist reads as an empty one, and is made by the first write.
        """
        self.settings = settings
        self.features = features or Features()
        self.path = settings.home / CATALOG_FILE
        self.on_close = ExitStack()
        self.gives_way = False  # whether its queries wait while a hub shows a page
        self.last_action: tuple[int, str] | None = None  # the latest that was recorded through this connection
        self._cache: dict[object, tuple[object, Any]] = {}
        self._opened: sqlite3.Connection | None = sqlite3.connect(":memory:", check_same_thread=False)
        self._mode: Literal["file", "read-only", "memory"] = "read-only"
        self._connections_made = 0
        self._noticed: object = None
        self._writes_to_memory = False
        if not create and not self.path.exists():
            self._use_memory()
            return
        try:
            self.open_for_writing()
        except StorageError:
            if not self.path.exists():
                raise
            self._use_read_only()

    def close(self) -> None:
        self.on_close.close()
        self._cache.clear()
        if self._opened:
            self._opened.close()
        self._opened = None

    @property
    def _connection(self) -> sqlite3.Connection:
        if self._opened is None:
            raise UsageError("this engine has been closed; open another")
        return self._opened

    def cached(self, load: "Callable[[Database], Result]", version: object = None) -> Result:
        """Return `load(self)`, which is called only the first time and whenever `version` has changed."""
        if load not in self._cache or self._cache[load][0] != version:
            self._cache[load] = version, load(self)
        loaded: Result = self._cache[load][1]
        return loaded

    def _use(self, opened: sqlite3.Connection, mode: Literal["file", "read-only", "memory"]) -> None:
        self._connection.close()
        self._opened, self._mode = opened, mode
        self._connections_made += 1

    def open_for_writing(self) -> None:
        """Create the catalog or open it for writing, unless that has been done. Raises `StorageError` if it can't."""
        if self._mode == "file":
            return
        home = self.path.parent
        with explained(self.path), os_errors_as_storage_errors(self.path):
            make_private(home)  # it holds thumbnails, and where they were taken
            for name in (CATALOG_FILE, VENUES_FILE, CAPTURES_FOLDER):
                close_to_others(home / name)
            # SQLite does not wait its turn for a change of journal mode, so two first runs take turns here.
            with locked(home):
                if not self.path.exists():
                    connection.create(self.path)
                self._use(connection.open_for_writing(self.path), "file")
                self.device = self._register()

    def _use_read_only(self) -> None:
        with explained(self.path):
            self._use(connection.open_for_reading(self.path), "read-only")
            if connection.schema_version(self._connection, self.path, "stored") < SCHEMA_VERSION:
                self._use_memory()
            else:
                self.device = self.meta("device") or ""

    def _use_memory(self) -> None:
        with explained(self.path):
            self._use(connection.open_in_memory(self.path), "memory")
        with self._writing_to_memory():
            self.device = self._register()

    @contextmanager
    def _writing_to_memory(self) -> Iterator[None]:
        self._writes_to_memory = True
        try:
            yield
        finally:
            self._writes_to_memory = False

    @property
    def is_stored(self) -> bool:
        """Whether what is written now reaches the disk."""
        return self._mode == "file"

    def derive(self, work: Callable[[], Result]) -> Result:
        """Run work that stores only what can be computed again. If the file can't take that, memory does."""
        if self.is_in_transaction or self._writes_to_memory:
            return work()
        if not self.is_stored and self.path.exists():
            with suppress(StorageError):
                self.open_for_writing()
        if self._mode != "memory":
            with suppress(StorageError):
                return work()
            self._use_memory()
        with self._writing_to_memory():
            return work()

    def forbid_writes(self) -> None:
        """Make this connection read-only, so that it can never hold up a writer."""
        self._connection.execute("PRAGMA query_only = ON")

    def expect_bulk_writes(self) -> None:
        """Spend 16 MB on fewer reads, and fewer rewrites of the index pages that random ids are scattered over."""
        self._connection.executescript("PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 8000;")

    def _register(self) -> str:
        """Record this device under the name that the settings give it, and return its id."""
        name = self.settings.device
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
        changes = self._connection.total_changes
        with explained(self.path):
            try:
                self._connection.execute(begin)
                yield
                self._connection.commit()
            finally:
                self._connection.rollback()
        if self._connection.total_changes != changes:
            ACTIVITY.announce()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Run the block as one transaction, which is on the disk when it ends. An inner block joins the outer one."""
        if not self._writes_to_memory:
            self.open_for_writing()
        with self._transaction("BEGIN IMMEDIATE"):
            yield

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Run the block inside `writing` so that, if it fails, only its own changes are taken back."""
        self.run("SAVEPOINT part")
        try:
            yield
        except Exception:
            if self.is_in_transaction:  # a full disk has ended the whole transaction
                self.run("ROLLBACK TO part")
            raise
        finally:
            if self.is_in_transaction:
                self.run("RELEASE part")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Have every query in the block see the same catalog, whatever other processes commit meanwhile."""
        with self._transaction("BEGIN"):
            yield

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        if self.gives_way:
            PAGES_FIRST.give()
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError:
            with explained(self.path):  # only now, since entering it costs as much as a small query
                raise

    def named_rows(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        """Run a query whose rows are read by column name."""
        cursor = self._connection.cursor()
        cursor.row_factory = sqlite3.Row
        try:
            return cursor.execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError:
            with explained(self.path):
                raise

    def run(self, sql: str, *parameters: object) -> None:
        self.rows(sql, *parameters)

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with explained(self.path):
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

    def log_change(self, kind: str, key: str) -> None:
        """Put something at the end of the change log: a photo, event, edit, removal, learned thing or analysis."""
        self.run("REPLACE INTO changes (kind, key) VALUES (?, ?)", kind, key)

    def last_change(self) -> int:
        return int(self.value("SELECT max(sequence) FROM changes") or 0)

    def version(self) -> tuple[int, int, int]:
        """Return a value that changes with anything that any process writes."""
        return self._connections_made, self.value("PRAGMA data_version"), self._connection.total_changes

    def notice_commits(self) -> bool:
        """Return whether the catalog has changed since the last call, and if so wake this process's threads.

        They hear of its own commits at once. This is how they hear of other processes'.
        """
        noticed, self._noticed = self._noticed, self.version()
        if noticed != self._noticed:
            ACTIVITY.announce()
        return noticed != self._noticed

    def mark_pending(self, photos: Iterable[int]) -> None:
        self.run(f"INSERT OR IGNORE INTO pending SELECT key FROM photos WHERE key IN {LIST}", listed(photos))

    def is_pending(self, photo: int) -> bool:
        """Whether a photo has changed since its event was derived."""
        return bool(self.rows("SELECT 1 FROM pending WHERE photo = ?", photo))

    def mark_jobs_due(self, what: str) -> None:
        """Say that something has changed. Each job that has it among its inputs starts over."""
        for job in self.features.jobs:
            if what in job.inputs:
                self.run("REPLACE INTO due (work) VALUES (?)", job.name)

    @property
    def is_in_transaction(self) -> bool:
        return self._connection.in_transaction

    def scrub(self, tables: Iterable[str]) -> bool:
        """Remove every trace of these tables' deleted rows from the files. Returns `False` if a reader was in the way.

        `secure_delete` misses the copies that moving rows between pages leaves, so the tables are written anew.
        """
        with self.writing():
            for table in tables:
                self.run(f"CREATE TABLE scrubbed AS SELECT * FROM {table}")
                self.run(f"DELETE FROM {table}")
                self.run(f"INSERT INTO {table} SELECT * FROM scrubbed")
                self.run("DROP TABLE scrubbed")
        return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
