"""Reading the library's files again, to find those that no longer have their hashes."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from edge.catalog.database import Database
from edge.errors import UnreadableError
from edge.originals import store
from edge.originals.folder import LibraryFolder
from edge.originals.store import LibraryFile
from edge.people import edits as face_edits
from edge.records import OnProgress, Problem
from edge.util.storage import sha256_of

_PAGE = 200
_GONE = "it is gone"


@dataclass
class VerifyReport:
    sound: int = 0
    problems: list[Problem] = field(default_factory=list)  # one for each file that is damaged or gone
    unknown: int = 0  # files in the library folder that the catalog does not list


def _hash_on_disk(path: Path) -> str:
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW)) as file:
        if advise := getattr(os, "posix_fadvise", None):  # or it would be read from memory, which proves nothing
            advise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return sha256_of(file).hexdigest()


def _is_erased_sidecar(db: Database, path: Path) -> bool:
    """Whether this may be a sidecar that `people forget` has rewritten."""
    from edge.media.sidecar import Sidecar, read_sidecar

    with suppress(UnreadableError):
        return bool(path.suffix.lower() == ".xmp" and face_edits.forgotten(db) and Sidecar(read_sidecar(path)))
    return False


def _checked(db: Database, path: Path, file: LibraryFile) -> tuple[LibraryFile, str | None]:
    """Return a file's row as it should be, and what is wrong with it."""
    try:
        sha256 = _hash_on_disk(path)
        if sha256 == file.sha256 or _is_erased_sidecar(db, path):
            return file._replace(sha256=sha256, size=path.stat().st_size, is_damaged=False), None
        fault = "its bytes have changed"
    except FileNotFoundError:
        fault = _GONE
    except OSError as error:
        fault = f"it cannot be read: {error.strerror}"
    return file._replace(is_damaged=True), fault


def _outlook(db: Database, file: LibraryFile) -> str:
    holders = db.column(
        "SELECT DISTINCT name FROM originals JOIN devices ON id = originals.device WHERE file = ?1 AND EXISTS"
        " (SELECT 1 FROM copies WHERE copies.photo = originals.photo AND +copies.device = id AND NOT missing"
        " AND coalesce(+copies.image_hash = originals.image_hash, 1))"
        " UNION SELECT name FROM devices WHERE id IN (SELECT device FROM webdav_entries WHERE file = ?1) ORDER BY 1",
        file.key,
    )
    if holders:
        return f"{' or '.join(holders)} is asked for it again, if it is still paired"
    return "no device is known to have it, so put a copy from a backup there"


def _count_unknown(db: Database, root: Path) -> int:
    count = 0
    for folder, below, file_names in os.walk(root):
        below[:] = [name for name in below if not name.startswith(".")]
        paths = (PurePosixPath(Path(folder).relative_to(root), name) for name in file_names if not name.startswith("."))
        count += sum(not str(path).isprintable() or not store.at_path(db, path) for path in paths)
    return count


def verify(db: Database, on_progress: OnProgress) -> VerifyReport:
    """Check every file outside the trash, and mark the damaged ones so that they are fetched again."""
    report, folder, after = VerifyReport(), LibraryFolder(db.settings), 0
    total = store.count_files(db)[0]
    folder.check(db)
    folder.catch_up(db)
    while page := store.select(db, f"key > ? AND +trash IS NULL ORDER BY key LIMIT {_PAGE}", after):
        for file in page:
            found, fault = _checked(db, folder.root / file.path, file)
            if found != file:
                with folder.changing(db):  # which also finds out if the drive has gone meanwhile
                    # It may have been on its way to or from its place as it was read.
                    if store.by_key(db, file.key) != file:
                        continue
                    if folder.is_taken(file.path) and fault == _GONE:
                        found, fault = _checked(db, folder.root / file.path, file)
                    store.update_file(db, found)
                    store.note_losses(db)
            if fault:
                report.problems.append(Problem(folder.root / file.path, f"{fault}; {_outlook(db, file)}"))
            else:
                report.sound += 1
            on_progress(report.sound + len(report.problems), total)
        after = page[-1].key
    report.unknown = _count_unknown(db, folder.root)
    return report
