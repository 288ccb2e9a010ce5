"""A backup is one SQLite file: a copy of the catalog, with the home folder's other files in one more table."""

import secrets
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from edge.catalog.connection import CATALOG_FILE, error_code, explained, open_for_reading, schema_version
from edge.catalog.integrity import damage_in
from edge.errors import DamagedError, EdgetagError, UsageError
from edge.util.storage import staged

APPLICATION_ID = b"edge"  # as schema-1.sql sets it
_PART_BYTES = 1_000_000  # a country's venue index is too large for one value


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(72)


def _is_backup(path: Path) -> bool:
    """Whether it is an edgetag catalog in rollback mode: one that is in use has a write-ahead log instead."""
    header = _header(path)
    return not header or (header[18:19] == b"\x01" and header[68:] == APPLICATION_ID)


def _catalog_id(path: Path) -> str | None:
    """Return the id that a catalog shares with its backups, if it can be read."""
    with suppress(EdgetagError, sqlite3.DatabaseError), closing(open_for_reading(path)) as connection:
        for (device,) in connection.execute("SELECT value FROM meta WHERE name = 'device'"):
            return str(device)
    return None


def has_other_photos(catalog: Path, restored: Path) -> bool:
    """Whether `catalog` is readable, has photos, and is not the catalog that `restored` is a copy of."""
    with suppress(EdgetagError, sqlite3.DatabaseError), closing(open_for_reading(catalog)) as connection:
        has_photos = bool(connection.execute("SELECT 1 FROM photos LIMIT 1").fetchall())
        return has_photos and _catalog_id(catalog) not in (None, _catalog_id(restored))
    return False


@contextmanager
def _verified_copy(source: Path, draft: Path, shown_as: Path) -> Iterator[sqlite3.Connection]:
    """Copy a catalog, even while it is being written, and check the copy. An error in writing names `shown_as`."""
    draft.touch(mode=0o600)
    with closing(open_for_reading(source)) as stored, closing(sqlite3.connect(draft, isolation_level=None)) as copy:
        schema_version(stored, source, "stored")
        with explained(shown_as):
            copy.execute("PRAGMA locking_mode = EXCLUSIVE")  # or it would need shared memory, which a NAS lacks
            try:
                stored.backup(copy, name="stored")
                copy.execute("PRAGMA journal_mode = DELETE")  # one file, complete by itself
            except sqlite3.DatabaseError as error:
                if error_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    raise DamagedError(source, str(error)) from None
                raise
            if damage := damage_in(copy):
                raise DamagedError(source, damage)
            # Once restored, it will hand out sequence numbers that the catalog has used for other changes.
            copy.execute("REPLACE INTO meta VALUES ('epoch', ?)", [secrets.token_hex(8)])
            yield copy


def _check_target(catalog: Path, target: Path) -> None:
    if target.is_dir():
        raise UsageError(f"{target} is a folder; name a file, such as {target / 'edgetag-backup.db'}")
    is_the_catalogs = target.parent == catalog.parent.resolve() and target.name.startswith(f"{CATALOG_FILE}-")
    if is_the_catalogs or (target.exists() and (target.samefile(catalog) or not _is_backup(target))):
        raise UsageError(f"{target} is in use, and is not an earlier backup; name another file")


def write(catalog: Path, files: Mapping[str, Path], target: Path) -> None:
    """Back up the catalog and these files. An earlier backup is replaced only by a sound one of the same catalog."""
    _check_target(catalog, target)
    with staged(target) as draft:
        with _verified_copy(catalog, draft, target) as copy:
            copy.executescript(
                "BEGIN; DROP TABLE IF EXISTS home_files;"  # a backup may have been put in the catalog's place by hand
                " CREATE TABLE home_files (name TEXT NOT NULL, content BLOB NOT NULL);"
            )
            for name, path in files.items():
                with path.open("rb") as file:
                    parts = iter(partial(file.read, _PART_BYTES), b"")
                    copy.executemany("INSERT INTO home_files VALUES (?, ?)", ((name, part) for part in parts))
            copy.commit()
        if target.exists() and _catalog_id(target) not in (None, _catalog_id(draft)):
            raise EdgetagError(
                f"{target} is a backup of another catalog than {catalog}, and stays as it is."
                " Check --home, name another file, or bring it back with `edgetag restore`"
            )


def unpack(backup: Path, names: Collection[str], folder: Path) -> None:
    """Check a backup, and write its catalog and those of its files that have these names into an empty folder."""
    if backup.is_dir() or _header(backup)[68:] != APPLICATION_ID:
        raise UsageError(f"{backup} is not a backup that edgetag made")
    with _verified_copy(backup, folder / CATALOG_FILE, folder.parent) as copy:
        if not copy.execute("SELECT 1 FROM sqlite_schema WHERE name = 'home_files'").fetchall():
            return
        for name, part in copy.execute("SELECT name, content FROM home_files ORDER BY rowid"):
            if name in names:
                (folder / name).parent.mkdir(mode=0o700, exist_ok=True)
                (folder / name).touch(mode=0o600)
                with (folder / name).open("ab") as file:
                    file.write(part)
        copy.executescript("PRAGMA secure_delete = ON; DROP TABLE home_files;")


def is_in_use(catalog: Path) -> bool:
    """Whether any connection has the catalog open."""
    if not catalog.stat().st_size:
        return False  # opening an empty file would delete its write-ahead log
    with closing(sqlite3.connect(catalog, timeout=0, isolation_level=None)) as connection:
        try:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
        except sqlite3.DatabaseError as error:
            return error_code(error) == sqlite3.SQLITE_BUSY
    return False
