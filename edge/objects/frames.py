"""Which stills have yet to be looked at for objects, and which frames of their camera can be their background."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from edge.catalog.database import LIST, Database, listed, path_range, to_path
from edge.objects.records import ANALYZER, LIVE_VERSION

REACH_FILES = 150  # on each side, in the order of their paths, which on a card is the order of taking

_STILLS = (
    "SELECT photo, path, iif(clock IN ('set', 'reset'), wall_s, NULL), time_source = 'capture', photos.turn,"
    " camera, width, height"
    " FROM copies CROSS JOIN photos ON photos.key = photo"
    " WHERE copies.fixed AND NOT missing AND clip IS NULL"
    " AND EXISTS (SELECT 1 FROM thumbnails WHERE photo = photos.key)"
)
_IS_DUE = (
    f"NOT EXISTS (SELECT 1 FROM analyses WHERE photo = photos.key AND analyzer = '{ANALYZER}' AND version IN (?, ?))"
)


class Still(NamedTuple):
    """A fixed camera's photo, with a file on this device."""

    key: int
    path: Path
    time_s: int | None
    is_own_capture: bool
    turn: int | None
    view: tuple[object, ...]  # the camera and the size of its frames


def _stills(db: Database, condition: str, *parameters: object) -> list[Still]:
    """Read stills, each with one of its files. Of a pair, that is not the RAW file."""
    found: dict[int, Still] = {}
    for key, path, time_s, is_own, turn, *view in db.rows(
        f"{_STILLS} AND NOT is_companion AND {condition}", *parameters
    ):
        found.setdefault(key, Still(key, to_path(path), time_s, bool(is_own), turn, tuple(view)))
    return list(found.values())


def due_under(db: Database, roots: Sequence[Path], version: str, limit: int = -1) -> list[Still]:
    """List the stills in these files and folders that this version has not looked at: all, or the last few of each."""
    found: dict[int, Still] = {}
    for exact, first, end in map(path_range, roots):
        for paths, bounds in (("path = ?", [exact]), ("path > ? AND path < ?", [first, end])):
            condition = f"copies.device = ? AND {paths} AND {_IS_DUE} ORDER BY path DESC LIMIT ?"
            stills = _stills(db, condition, db.device, *bounds, version, LIVE_VERSION, limit)
            found |= {still.key: still for still in reversed(stills)}
    return list(found.values())


def due_among(db: Database, photos: Collection[int], version: str) -> list[Still]:
    condition = f"photo IN {LIST} AND +copies.device = ? AND {_IS_DUE} ORDER BY +path"
    return _stills(db, condition, listed(photos), db.device, version, LIVE_VERSION)


def around(db: Database, still: Still) -> tuple[list[Still], list[Still]]:
    """List the same camera's stills before and after one, the nearest first."""
    sides = []
    for comparison, order in (("<", "DESC"), (">", "ASC")):
        nearest = f"SELECT key FROM copies WHERE device = ? AND path {comparison} ? ORDER BY path {order} LIMIT ?"
        condition = f"copies.key IN ({nearest}) ORDER BY +path {order}"
        stills = _stills(db, condition, db.device, os.fsencode(still.path), REACH_FILES)
        sides.append([each for each in stills if each.view == still.view and each.key != still.key])
    return sides[0], sides[1]


def count_clips_under(db: Database, roots: Sequence[Path]) -> int:
    """Count a fixed camera's videos in these files and folders."""
    clips = "SELECT path FROM photos CROSS JOIN copies ON photo = photos.key WHERE clip IS NOT NULL AND copies.fixed"
    paths = map(to_path, db.column(f"{clips} AND +copies.device = ? AND NOT missing", db.device))
    return sum(any(path.is_relative_to(root) for root in roots) for path in paths)
