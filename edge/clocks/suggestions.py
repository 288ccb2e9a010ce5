"""Finding the cameras whose clocks are off, day by day."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from typing import Literal, NamedTuple

import numpy as np

from edge.catalog import analyses, observations
from edge.catalog.database import Database
from edge.clocks import offsets
from edge.clocks import store as clock_store
from edge.clocks.offsets import MAX_SHIFT_S, MIN_PHOTOS, Shots
from edge.clocks.store import TimedPhoto
from edge.clocks.zones import Zones, resolve_time
from edge.media.gpx import Track
from edge.records import Stamp
from edge.util.sampling import evenly
from edge.util.times import DAY_S, from_seconds
from edge.util.vectors import unit

MAX_PHOTOS_A_DAY = 100
MAX_PHONE_PHOTOS = 400
SAME_SHIFT_S = 120
MAX_UNSEEN_DAYS = 30  # a clock that is wrong in two winters may have been right in the summer

Evidence = Literal["track", "pauses", "phone"]


class Suggestion(NamedTuple):
    """An offset that would correct one camera's clock over a run of days."""

    camera: str
    shift_s: int  # the whole offset, in place of any that these days have
    first: date  # by the camera's own clock
    last: date
    photos: int
    evidence: Evidence


def _by_track(photos: list[TimedPhoto], track: Track | None, zones: Zones) -> tuple[int | None, Evidence]:
    if not track or not track.has_points_between(
        photos[0].wall_s - 2 * MAX_SHIFT_S, photos[-1].wall_s + 2 * MAX_SHIFT_S
    ):
        return None, "track"
    there_s = resolve_time(Stamp("exif", photos[0].wall_s), track.nearest(photos[0].wall_s), zones).offset_s
    if there_s is None:
        return None, "track"
    utc = np.array([each.wall_s - (there_s if each.offset_s is None else each.offset_s) for each in photos], float)
    lat, lon = np.array([(each.lat, each.lon) for each in photos], float).T
    if (located := ~np.isnan(lat)).sum() >= MIN_PHOTOS:
        return offsets.shift_by_positions(utc[located], lat[located], lon[located], track.along), "track"
    return offsets.shift_by_pauses(np.sort(utc), track.along), "pauses"


def _by_phone(db: Database, photos: list[TimedPhoto], around: list[TimedPhoto]) -> int | None:
    """Find a camera's shift by comparing its photos with a phone's.

    A phone is any other camera that knows more of where it is, and in which zone.
    """
    trust = max(each.trust for each in photos)
    phones = evenly(
        [each for each in around if each.trust > trust and each.camera != photos[0].camera], MAX_PHONE_PHOTOS
    )
    if len(phones) < MIN_PHOTOS:
        return None
    both = [*photos, *phones]
    stored = analyses.vectors_of(db, [each.key for each in both])
    blank = bytes(max(len(vector or b" ") for vector in stored))
    vectors = np.array([np.frombuffer(vector or blank, np.int8) for vector in stored], float)
    vectors = unit(vectors)
    times, count = np.array([each.moment for each in both], float), len(photos)
    return offsets.shift_by_scenes(Shots(times[:count], vectors[:count]), Shots(times[count:], vectors[count:]))


def _judge_day(
    db: Database, day: list[TimedPhoto], around: list[TimedPhoto], track: Track | None, zones: Zones
) -> tuple[int | None, Evidence]:
    """Find a camera's shift on one day, by the strongest evidence that there is."""
    photos = list(evenly(day, MAX_PHOTOS_A_DAY))
    by_track = _by_track(photos, track, zones)
    if by_track[0] is not None and by_track[1] == "track":
        return by_track
    by_phone = _by_phone(db, photos, around)
    return by_track if by_phone is None else (by_phone, "phone")


def _daily(db: Database, everyone: list[TimedPhoto], track: Track | None, zones: Zones) -> Iterator[Suggestion | None]:
    """Yield a suggestion for each camera and day, or `None` for a day on which the camera was right."""
    moments, days = [each.moment for each in everyone], defaultdict[tuple[str, int], list[TimedPhoto]](list)
    for photo in everyone:
        days[photo.camera, photo.stated_s // DAY_S].append(photo)
    for (camera, _), day in sorted(item for item in days.items() if item[0][0] and len(item[1]) >= MIN_PHOTOS):
        first, stop = bisect(moments, day[0].moment - MAX_SHIFT_S), bisect(moments, day[-1].moment + MAX_SHIFT_S)
        shift_s, evidence = _judge_day(db, day, everyone[first:stop], track, zones)
        if shift_s is not None:
            total_s = shift_s + clock_store.camera_shift(db, day[0].key, observations.stored(db, day[0].key))
            when = from_seconds(day[0].stated_s).date()
            yield Suggestion(camera, total_s, when, when, len(day), evidence) if shift_s else None


def _agrees(run: Suggestion, day: Suggestion) -> bool:
    is_alike = day.camera == run.camera and (day.evidence == "pauses") == (run.evidence == "pauses")
    return (
        is_alike and abs(day.shift_s - run.shift_s) <= SAME_SHIFT_S and (day.first - run.last).days <= MAX_UNSEEN_DAYS
    )


def suggest_offsets(db: Database, track: Track | None) -> list[Suggestion]:
    """Suggest an offset for each camera whose clock is off.

    Days that agree make one suggestion, which covers the days between them too.
    """
    everyone, found, before = clock_store.timed_photos(db), list[Suggestion](), None
    for day in _daily(db, everyone, track, Zones(db.settings)):
        if day and before and _agrees(found[-1], day):
            found[-1] = found[-1]._replace(last=day.last)
        elif day:
            found.append(day)
        before = day
    counts = Counter((each.camera, from_seconds(each.stated_s).date()) for each in everyone if found)
    return [
        each._replace(
            photos=sum(
                n for (camera, on), n in counts.items() if camera == each.camera and each.first <= on <= each.last
            )
        )
        for each in found
    ]
