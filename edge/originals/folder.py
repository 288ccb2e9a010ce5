"""The library folder on disk: whether it is there, whether it has room, and changing it safely.

A change is first committed to the catalog, with the renames that make it true, and those are done afterwards. After a
kill at any moment they are done again, so no file is lost, doubled or seen half written.
"""

import errno
import os
import secrets
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from edge.catalog.database import Database
from edge.errors import LibraryError, LibraryFullError
from edge.settings import Settings
from edge.util.mounts import unmounted_above
from edge.util.storage import flush, locked, replace_file
from edge.util.times import DAY_S

MAX_FILE_BYTES = 64_000_000_000
MARKER = ".edgetag-library"
INCOMING, TRASH = PurePosixPath(".incoming"), PurePosixPath(".trash")
DISCARDED = INCOMING / "discarded"
UPLOAD_SUFFIX = ".upload"  # of a file in INCOMING that cannot be resumed
RESUMABLE_S, ABANDONED_S = 7 * DAY_S, 600

_MARKER_TEXT = b"This file tells edgetag that its library's drive is mounted. Move it with the rest of the folder.\n"
_STARTED_AT = "library folder"


def plan_move(db: Database, source: PurePosixPath, target: PurePosixPath) -> None:
    """Have a file renamed once this transaction has been committed."""
    db.run("INSERT INTO library_moves (source, target) VALUES (?, ?)", str(source), str(target))


def plan_deletion(db: Database, path: PurePosixPath) -> None:
    """Have a file moved to where `LibraryFolder.tidy` deletes it."""
    plan_move(db, path, DISCARDED / secrets.token_hex(8))


def new_upload_path() -> PurePosixPath:
    return INCOMING / f"{secrets.token_hex(8)}{UPLOAD_SUFFIX}"


def is_planned(db: Database, source: PurePosixPath) -> bool:
    return bool(db.rows("SELECT 1 FROM library_moves WHERE source = ?", str(source)))


class LibraryFolder:
    """The folder in which the hub keeps originals. Any thread may use it, each with its own catalog connection."""

    def __init__(self, settings: Settings) -> None:
        self.root, self._is_default = settings.library_folder, not settings.library
        self._floor_bytes = int(settings.library_free_mb * 1_000_000)
        self._moved_through = 0
        self._starting = threading.Lock()

    def _has_marker(self) -> bool:
        return os.path.isfile(self.root / MARKER)  # noqa: PTH113 (`Path.is_file` may raise)

    def _check_drive(self) -> None:
        if mount := unmounted_above(self.root):
            raise LibraryError(f"the library's drive is not mounted at {mount}")
        # A folder that was set may be missing because its drive is.
        if not self._is_default and not os.path.isdir(self.root):  # noqa: PTH112
            raise LibraryError(f"the library folder {self.root} is not there; mount its drive, or make the folder")

    def _check_is_new(self, db: Database) -> None:
        was_here = db.meta(_STARTED_AT) == repr(os.fsencode(self.root)) and not self._is_default
        if was_here or db.rows("SELECT 1 FROM library_files LIMIT 1"):
            raise LibraryError(
                f"the library is not at {self.root}; mount its drive, or move its files there with {MARKER}. If it is"
                " lost, `edgetag library reset` starts anew"
            )

    def start(self, db: Database) -> None:
        """Make this folder the library, whether or not it has the files that the catalog knows."""
        self._check_drive()
        with self.explained():
            self.root.mkdir(mode=0o700, exist_ok=True)
            with locked(self.root):
                replace_file(self.root / MARKER, _MARKER_TEXT)
        with db.writing():
            db.set_meta(_STARTED_AT, repr(os.fsencode(self.root)))

    def check(self, db: Database) -> None:
        """Raise `LibraryError` unless the library is there. A new one is started."""
        with self._starting:
            if not self._has_marker():
                self._check_is_new(db)
                self.start(db)

    def trouble(self, db: Database) -> str | None:
        """Say why the library cannot take files, without changing anything."""
        try:
            if self._has_marker():
                self.check_room(1)
            else:
                self._check_is_new(db)
                self._check_drive()
        except LibraryError as error:
            return str(error)
        return None

    def room_bytes(self) -> int:
        with self.explained():
            return shutil.disk_usage(self.root).free - self._floor_bytes

    def check_room(self, size: int) -> None:
        if size > self.room_bytes():
            floor_mb = self._floor_bytes / 1_000_000
            raise LibraryFullError(f"the library's disk is full, but for the {floor_mb:,.0f} MB that it keeps free")

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a failure of the library's disk into a `LibraryError`."""
        try:
            yield
        except (ConnectionError, TimeoutError):
            raise  # of the network that a file was coming over
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise LibraryFullError("the library's disk is full") from None
            raise LibraryError(f"the library at {self.root} cannot be used: {error.strerror or error}") from None

    def make_folder(self, folder: PurePosixPath) -> Path:
        """Make a folder within the library. No link is followed, and nothing is made where the drive has gone."""
        path = self.root
        for name in folder.parts:
            path /= name
            if path.is_symlink():
                raise LibraryError(f"{path} is a symbolic link, which the library does not follow")
            if not path.is_dir():
                if not self._has_marker():
                    raise LibraryError(f"the library is not at {self.root}; mount its drive")
                path.mkdir(exist_ok=True)
                flush(path.parent)
        return path

    def has_whole(self, path: PurePosixPath, size: int) -> bool:
        """Whether a plain file of this size is there."""
        file = self.root / path
        return not file.is_symlink() and file.is_file() and file.stat().st_size == size

    def is_taken(self, path: PurePosixPath) -> bool:
        return os.path.lexists(self.root / path)

    def _do_moves(self, db: Database) -> None:
        rows = db.rows("SELECT key, source, target FROM library_moves WHERE key > ? ORDER BY key", self._moved_through)
        folders = set()
        for _, source, target in rows:
            folders.add(self.make_folder(PurePosixPath(target).parent))
            # One that was done before a kill has its target, and its source may be another file by now.
            if self.is_taken(source) and not self.is_taken(target):
                (self.root / source).rename(self.root / target)
        for folder in folders:
            flush(folder)
        self._moved_through = rows[-1][0] if rows else self._moved_through

    @contextmanager
    def changing(self, db: Database) -> Iterator[None]:
        """Run the block as one transaction, and then the renames that it has planned. All is on disk when it ends."""
        self.check(db)
        with self.explained(), locked(self.make_folder(INCOMING)):
            with db.writing():
                self._do_moves(db)
                db.run("DELETE FROM library_moves")
                yield
            self._do_moves(db)

    def catch_up(self, db: Database) -> None:
        """Do the renames that others have planned, or that a kill has left undone."""
        if db.rows("SELECT 1 FROM library_moves LIMIT 1"):
            with self.changing(db):
                pass

    def tidy(self, db: Database) -> None:
        """Delete what was replaced, and the parts of files that nobody has gone on with."""
        if not self._has_marker():
            return
        with self.changing(db):
            shutil.rmtree(self.root / DISCARDED, ignore_errors=True)
            for path in (self.root / INCOMING).iterdir():
                with suppress(OSError):
                    if time.time() - path.stat().st_ctime > (
                        ABANDONED_S if path.suffix == UPLOAD_SUFFIX else RESUMABLE_S
                    ):
                        path.unlink()
