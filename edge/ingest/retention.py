"""Deleting the oldest of our own captures, under a limit that the user set. No other original is ever deleted."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from edge.capture.shots import free_bytes
from edge.catalog import captures, files, observations
from edge.catalog.database import Database
from edge.clocks.timing import device_clock
from edge.errors import UnreadableError
from edge.ingest.scanned_photos import Imported
from edge.media.sidecar import Sidecar, read_sidecar
from edge.media.stamping import is_as_saved
from edge.objects.store import IS_EMPTY
from edge.originals.sending import IS_SENT
from edge.settings import Settings
from edge.sidecars.writer import take_out_of
from edge.util.times import DAY_S

MAX_AT_ONCE = 100
# Room is made before the recorder would stop for lack of it.
HEADROOM = 1.25


def _has_their_sidecar(capture: Path) -> bool:
    """Whether a person has put anything, such as a rating or a keyword, in a sidecar of it."""
    try:
        sidecars = (capture.with_name(f"{capture.name}.xmp"), capture.with_suffix(".xmp"))
        return any(path.exists() and Sidecar(read_sidecar(path)).take_out() != b"" for path in sidecars)
    except (OSError, UnreadableError):
        return True


def _is_ours(path: Path, folder: Path) -> bool:
    return not path.exists() or (path.parent.parent == folder and is_as_saved(path) and not _has_their_sidecar(path))


def _is_filled_by_others(settings: Settings) -> bool:
    """Whether less than `min_free_mb` is left, which capture itself never brings about."""
    return free_bytes(settings.captures_folder) < settings.min_free_mb * 1_000_000


def _bytes_to_make_room(db: Database, settings: Settings, true_utc_s: float | None) -> float:
    """How much to delete so that capture can go on, where `keep_mb` is more than the disk has room for."""
    folder, floor = settings.captures_folder, settings.min_free_mb * 1_000_000
    free = free_bytes(folder)
    if not _is_filled_by_others(settings):
        return floor * HEADROOM - free
    # The last day's photos don't pay for that.
    older = captures.captured_bytes(db, folder, true_utc_s - DAY_S) if true_utc_s else 0
    return min(older, floor * HEADROOM - free) if older > floor - free else 0


def enforce_retention(db: Database, settings: Settings, true_utc_s: float | None) -> list[Imported]:
    """Delete captures past `keep_mb` or `keep_days`. Those that the hub has make room first, and then empty frames.

    Age counts only if a photo's time and the present are trusted.
    """
    folder, excess, over_limit = settings.captures_folder, 0.0, 0.0
    if settings.keep_mb:
        over_limit = captures.captured_bytes(db, folder) - settings.keep_mb * 1_000_000
        excess = max(over_limit, _bytes_to_make_room(db, settings, true_utc_s))
    expiry_s = true_utc_s - settings.keep_days * DAY_S if settings.keep_days and true_utc_s else None
    doomed = []
    if excess > 0:
        before_s = true_utc_s - DAY_S if true_utc_s and over_limit <= 0 and _is_filled_by_others(settings) else None
        # What the hub has is no loss at all, and an empty frame hardly one.
        kinds = IS_SENT, f"NOT ({IS_SENT}) AND {IS_EMPTY}", f"NOT ({IS_SENT}) AND NOT ({IS_EMPTY})"
        in_turn = (each for kind in kinds for each in captures.captures_under(db, folder, MAX_AT_ONCE, before_s, kind))
        for capture in islice(in_turn, MAX_AT_ONCE):
            doomed.append(capture)
            excess -= capture.size
            if excess <= 0:
                break
    if expiry_s:
        doomed += captures.captures_under(db, folder, MAX_AT_ONCE, expiry_s)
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
            captures.spare(db, capture.path)
        for capture in doomed:
            if files.mark_missing(db, capture.photo, capture.path):
                gone.append(Imported(capture.photo, "missing"))
            observations.mark_changed(db, capture.photo)
    return gone


def enforce_retention_now(db: Database) -> list[Imported]:
    """Enforce the catalog's own settings, by this device's clock."""
    utc_s, boot = device_clock(db).read()
    return enforce_retention(db, db.settings, utc_s if boot.trusted else None)
