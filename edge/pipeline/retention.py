"""Deleting the oldest of our own captures, under a limit that the user set. No other original is ever deleted."""

from contextlib import suppress
from pathlib import Path

from edge.catalog import copies, observations
from edge.catalog.database import Database
from edge.errors import UnreadableError
from edge.media.stamping import is_as_saved
from edge.pipeline.intake import Entered
from edge.pipeline.recorder import free_bytes
from edge.pipeline.sidecars import take_out_of
from edge.settings import Settings
from edge.times import DAY_S

MAX_AT_ONCE = 100
# Room is made before the recorder would stop for lack of it.
HEADROOM = 1.25


def _is_ours(path: Path, folder: Path) -> bool:
    return not path.exists() or (path.parent.parent == folder and is_as_saved(path))


def enforce_retention(db: Database, settings: Settings, true_utc_s: float | None) -> list[Entered]:
    """A photo's age counts only when both its own time and the present one can be believed."""
    folder = settings.captures_folder
    excess = settings.min_free_mb * 1_000_000 * HEADROOM - free_bytes(folder)
    if settings.keep_mb:
        excess = max(excess, copies.captured_bytes(db, folder) - settings.keep_mb * 1_000_000)
    expiry_s = true_utc_s - settings.keep_days * DAY_S if settings.keep_days and true_utc_s else None
    doomed = copies.captures_under(db, folder, MAX_AT_ONCE, None) if excess > 0 else []
    doomed = [capture for capture in doomed if (excess := excess - capture.size) + capture.size > 0]
    if expiry_s:
        doomed += copies.captures_under(db, folder, MAX_AT_ONCE, expiry_s)
    theirs = {capture for capture in doomed if not _is_ours(capture.path, folder)}
    doomed = [capture for capture in dict.fromkeys(doomed) if capture not in theirs]
    # Files first: a full card has no room for a commit, and the next start notices any file that went unrecorded.
    for capture in doomed:
        capture.path.unlink(missing_ok=True)
        with suppress(OSError, UnreadableError):
            take_out_of(capture.path.with_name(f"{capture.path.name}.xmp"))
    for day in {capture.path.parent for capture in doomed} - {folder}:
        with suppress(OSError):
            day.rmdir()
    gone = []
    with db.writing():
        for capture in theirs:
            copies.spare(db, capture.path)
        for capture in doomed:
            gone += [Entered(capture.photo, "missing")] * copies.mark_missing(db, capture.photo, capture.path)
            observations.note_change(db, capture.photo)
    return gone
