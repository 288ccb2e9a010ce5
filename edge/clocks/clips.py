"""What a clip takes from the stills in its folder: the meaning of its time, its zone and its camera.

A container's time should be UTC, but many cameras put local time there. A camera numbers its stills and clips in one
run, so the stills numbered around a clip show which it is.
"""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from edge.catalog import observations
from edge.catalog.database import Database
from edge.clocks import store as clock_store
from edge.clocks.local_time import ZONE_REACH_S
from edge.clocks.store import FolderItem
from edge.clocks.timing import update_time
from edge.clocks.zones import Zones, resolve_time
from edge.media.dates import ZONE_OFFSETS_S
from edge.util.times import HOUR_S, spans_of

Zone = tuple[int, int | None]  # what to add to a clip's time for local time, and that time's offset if it is known

_REACH_S = 14 * HOUR_S + ZONE_REACH_S
_MAX_NUMBERS_APART = 20
_SAME_OUTING_S = HOUR_S
_SLACK_S = 10
_NUMBER = re.compile(r"(\d{3,4})\D*$")  # GH010042 follows GOPR0041


def _number_of(path: Path) -> int | None:
    found = _NUMBER.search(path.stem)
    return int(found[1]) if found else None


def _nearest(
    stills: Sequence[FolderItem], time_of: Callable[[FolderItem], int], time_s: int, within_s: int
) -> FolderItem | None:
    """Find the nearest of stills that are sorted by `time_of`."""
    after = bisect(stills, time_s, key=time_of)
    near = [each for each in stills[max(0, after - 1) : after + 1] if abs(time_of(each) - time_s) <= within_s]
    return min(near, key=lambda each: abs(time_of(each) - time_s), default=None)


def _stated_s(still: FolderItem) -> int:
    return still.stated_s


def _utc_s(still: FolderItem) -> int:
    return still.stated_s - (still.offset_s or 0)


class _Stills:
    """The stills of one folder."""

    def __init__(self, stills: list[FolderItem]) -> None:
        self._by_time = stills
        self._by_instant = sorted((each for each in stills if each.offset_s is not None), key=_utc_s)
        self._by_number: dict[int | None, list[FolderItem]] = defaultdict(list)
        for still in stills:
            self._by_number[_number_of(still.path)].append(still)

    def numbered_around(self, clip: FolderItem) -> tuple[FolderItem | None, FolderItem | None]:
        """Find the stills that its camera took just before and just after a clip."""
        number = _number_of(clip.path)

        def first(step: int) -> FolderItem | None:
            numbers = () if number is None else range(number + step, number + step * _MAX_NUMBERS_APART, step)
            found = (_nearest(self._by_number.get(each, ()), _stated_s, clip.stated_s, _REACH_S) for each in numbers)
            return next(filter(None, found), None)

        return first(-1), first(1)

    def at_reading(self, reading_s: int, within_s: int) -> FolderItem | None:
        return _nearest(self._by_time, _stated_s, reading_s, within_s)

    def at_instant(self, utc_s: int, within_s: int) -> FolderItem | None:
        return _nearest(self._by_instant, _utc_s, utc_s, within_s)


def _gap_s(reading_s: int, before: FolderItem | None, after: FolderItem | None) -> int | None:
    """Return how far a clock reading is from the nearer of two stills, or `None` if it is not between them."""
    gaps_s = [reading_s - before.stated_s] if before else []
    gaps_s += [after.stated_s - reading_s] if after else []
    return abs(min(gaps_s)) if gaps_s and min(gaps_s) >= -_SLACK_S else None


def _by_numbers(clip: FolderItem, stills: _Stills, usual_offset_s: int) -> Zone | None:
    """Read a container's time by the stills numbered around it. `None` says that it is UTC, for all they show."""
    before, after = stills.numbered_around(clip)
    still = before or after
    if not still:
        return None
    offset_s = usual_offset_s if still.offset_s is None else still.offset_s
    as_local, as_utc = (_gap_s(clip.stated_s + shift_s, before, after) for shift_s in (0, offset_s))
    if as_local is not None:
        is_likelier = as_utc is None or as_local < min(as_utc, _SAME_OUTING_S)
        return (0, still.offset_s) if is_likelier else None
    if as_utc is None and before and after:  # the camera was abroad, and perhaps only one zone puts the clip between
        fitting = [each for each in ZONE_OFFSETS_S if _gap_s(clip.stated_s + each, before, after) is not None]
        if len(fitting) > 1:
            fitting = [each for each in fitting if each % HOUR_S == 0]
        if len(fitting) == 1:
            return fitting[0], fitting[0]
    return None


def _by_times(clip: FolderItem, stills: _Stills, usual_offset_s: int) -> Zone | None:
    """Take a renamed clip's time for local time if that puts it among the stills, and UTC puts it far from all."""
    still = stills.at_reading(clip.stated_s, _SAME_OUTING_S // 2)
    if not still or any(stills.numbered_around(clip)):
        return None
    offset_s = usual_offset_s if still.offset_s is None else still.offset_s
    return None if stills.at_reading(clip.stated_s + offset_s, _SAME_OUTING_S) else (0, still.offset_s)


def _zone_of(clip: FolderItem, known: observations.StoredPhoto, stills: _Stills, usual_offset_s: int) -> Zone | None:
    zone = None
    if known.stamp.source == "container":
        fixed = _same_camera(clip, stills, clip.stated_s)
        if fixed and fixed.fixed and fixed.offset_s is None:
            return 0, None  # a trail camera knows no zones
        zone = _by_numbers(clip, stills, usual_offset_s) or _by_times(clip, stills, usual_offset_s)
    still = None if zone or known.position else stills.at_instant(clip.stated_s, ZONE_REACH_S)
    return (still.offset_s or 0, still.offset_s) if still else zone


def _same_camera(clip: FolderItem, stills: _Stills, reading_s: int) -> FolderItem | None:
    """Find a still from a clip's camera: one numbered next to it at about that time, or any of a fixed camera's."""
    before, after = stills.numbered_around(clip)
    gap_s, still = _gap_s(reading_s, before, after), before or after
    if still and (still.fixed or (gap_s is not None and gap_s <= _SAME_OUTING_S)):
        return still
    nearest = None if still else stills.at_reading(reading_s, _REACH_S)
    return nearest if nearest and nearest.fixed else None


def _follow(db: Database, clip: FolderItem, stills: _Stills, zones: Zones) -> None:
    known = observations.stored(db, clip.key)
    usual = resolve_time(known.stamp, known.position, zones)
    zone = _zone_of(clip, known, stills, usual.offset_s or 0) if known.stamp.kind == "utc" else None
    is_changed = zone != known.nearby_zone
    if is_changed:
        clock_store.set_nearby_zone(db, clip.key, zone)
    still = _same_camera(clip, stills, clip.stated_s + zone[0] if zone else usual.wall_s)
    # The camera is an observation, which is the device's to make. A clip with a zone or a position is a phone's.
    is_plain = known.stamp.source == "container" or (known.stamp.kind == "wall" and known.stamp.offset_s is None)
    if still and clip.device == db.device and (clip.camera == still.camera or (is_plain and not clip.camera)):
        if (clip.camera, clip.serial or still.serial) != (still.camera, clip.serial):
            observations.set_camera(db, clip.key, still.camera, clip.serial or still.serial)
            is_changed = True
        is_changed |= bool(still.fixed) and observations.set_fixed(db, clip.key, db.device, True)
    if is_changed:
        update_time(db, clip.key)
        observations.mark_changed(db, clip.key)


def follow_stills(db: Database, photos: list[int]) -> None:
    """Look again at the clips that are among these photos, or close to one of them in time."""
    zones = Zones(db.settings)
    for first_s, last_s in spans_of(clock_store.stated_times(db, photos), 2 * _REACH_S):
        files = clock_store.clips_between(db, first_s - _REACH_S, last_s + _REACH_S)
        if not files:
            continue
        in_folder = defaultdict(list)
        for still in clock_store.stills_between(db, files[0].stated_s - _REACH_S, files[-1].stated_s + _REACH_S):
            in_folder[still.device, still.path.parent].append(still)
        folders = {folder: _Stills(stills) for folder, stills in in_folder.items()}
        # Of a clip's several files, the first that has stills beside it counts.
        chosen: dict[int, tuple[FolderItem, _Stills]] = {}
        for file in reversed(files):
            stills = folders.get((file.device, file.path.parent))
            if file.key not in chosen or (stills and stills.at_reading(file.stated_s, _REACH_S)):
                chosen[file.key] = file, stills or _Stills([])
        for clip, stills in chosen.values():
            _follow(db, clip, stills, zones)
