"""The order in which a photo's sources of time and position count. docs/reading.md repeats the two tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from edge.media.claims import Claims
from edge.media.dates import best_stamp, holds, zone_offset_near
from edge.media.name_dates import stamp_from_name
from edge.records import Position, Stamp
from edge.util.times import DAY_S, HOUR_S

_SAME_TIME_S = 2
_FARTHEST_ZONE_S = 14 * HOUR_S + 300
_SAME_SPOT_DEGREES = 2e-5  # two metres: programs round a position as they copy it


@dataclass(frozen=True)
class Sources:
    """All that has been read about one file."""

    path: Path
    file_time_s: int
    exif: Claims  # or a clip's container
    xmp: Claims
    iptc: Claims
    is_scan: bool  # by the maker or the program that it names
    own_xmp: Sequence[Claims]  # sidecars that are surely this file's
    own_takeout: Sequence[Claims]
    beside: Sequence[Claims]  # all sidecars, those included

    @property
    def inside(self) -> tuple[Claims, ...]:
        return self.exif, self.xmp, self.iptc


def _capture_times(claims: Iterable[Claims]) -> list[Stamp]:
    return [stamp for each in claims for stamp in (each.original, each.date_created, each.digitized) if stamp]


def _repeats(stated: Stamp, own: Stamp, *, adds_own_zone: bool = False) -> bool:
    """Whether a sidecar's time is only a copy of one in the file, perhaps less exact or in another zone."""
    if not (stated.has_hour and own.has_hour):
        return holds(stated, own)
    apart_s = stated.seconds - own.seconds
    if stated.utc_s is not None and own.utc_s is not None and abs(stated.utc_s - own.utc_s) <= _SAME_TIME_S:
        return True
    if "utc" in (stated.kind, own.kind) and None in (stated.utc_s, own.utc_s):
        return zone_offset_near(apart_s if own.kind == "utc" else -apart_s, _SAME_TIME_S) is not None
    is_same_reading = abs(apart_s) <= _SAME_TIME_S or stated.seconds == own.seconds // 60 * 60
    return is_same_reading and (stated.offset_s in (None, own.offset_s) or adds_own_zone)


def _xmp_corrections(found: Sources) -> Iterator[Stamp]:
    own = _capture_times(found.inside) if found.own_xmp else []
    has_only_digitized = not any(each.original or each.date_created for each in found.inside)
    for sidecar in found.own_xmp if own else ():
        stated = (sidecar.original, sidecar.date_created, sidecar.digitized if has_only_digitized else None)
        for stamp in filter(None, stated):
            if not any(_repeats(stamp, each, adds_own_zone=sidecar.adds_own_zone) for each in own):
                yield replace(stamp, source="correction")


def _takeout_corrections(found: Sources) -> Iterator[Stamp]:
    for stamp in _capture_times(found.own_takeout):
        # Google gives only UTC, and has guessed the zone of a photo that names none.
        own = _capture_times(found.inside)
        reach_s = [_FARTHEST_ZONE_S + (0 if each.has_hour else DAY_S) for each in own]
        if own and all(abs(stamp.seconds - each.seconds) > far for each, far in zip(own, reach_s, strict=True)):
            yield replace(stamp, source="correction")


def _dates_before_scanning(found: Sources) -> Iterator[Stamp]:
    """Yield an owner's dates for a picture whose scanner has written its own day as the original time."""
    scanned = found.exif.original
    for stamp in filter(None, (found.xmp.date_created, found.iptc.date_created)):
        if scanned and found.is_scan and stamp.seconds < scanned.seconds - DAY_S and not holds(stamp, scanned):
            yield stamp


def _digitizing_times(found: Sources) -> list[Stamp | None]:
    # It may give a day its hour. But a scan of a picture of the same year or month says nothing about its day.
    dated = (stamp for each in found.inside for stamp in (each.original, each.date_created) if stamp)
    return [] if any(stamp.kind in ("month", "year") for stamp in dated) else [each.digitized for each in found.inside]


def _moved(sidecars: Sequence[Claims], found: Sources) -> Iterator[Position]:
    """Yield the sidecars' positions that are not the file's own."""
    own = [each.position for each in found.inside if each.position]
    for lat, lon in (each.position for each in sidecars if each.position):
        if own and all(max(abs(lat - each.lat), abs(lon - each.lon)) > _SAME_SPOT_DEGREES for each in own):
            yield Position(lat, lon)


TIME_ORDER: dict[str, Callable[[Sources], Iterable[Stamp | None]]] = {
    "An XMP sidecar's date that is not the file's own": _xmp_corrections,
    "Google Takeout's date, if it is more than 14 hours from the file's own": _takeout_corrections,
    "Date Created, if a scanner has written a later original time": _dates_before_scanning,
    "The original time in EXIF or a clip's tags, then in XMP": lambda found: (each.original for each in found.inside),
    "Date Created in XMP, then in IPTC": lambda found: (each.date_created for each in found.inside),
    "The time of digitizing in EXIF, a maker's record or a clip's container, then in XMP": _digitizing_times,
    "An XMP sidecar, Takeout's JSON, a clip's THM file, then iCloud's CSV": lambda found: _capture_times(found.beside),
    "The file's name": lambda found: [stamp_from_name(found.path)],
    "The GPS receiver's time": lambda found: (each.gps_time for each in (*found.inside, *found.beside)),
    "EXIF's ModifyDate or a PNG's creation time, then XMP's ModifyDate": lambda found: (
        each.modified for each in found.inside
    ),
}
POSITION_ORDER: dict[str, Callable[[Sources], Iterable[Position | None]]] = {
    "An XMP sidecar's position that is not the file's own": lambda found: _moved(found.own_xmp, found),
    "Google Takeout's position, if it is not the file's own": lambda found: _moved(found.own_takeout, found),
    "EXIF or a clip's tags, then XMP": lambda found: (each.position for each in found.inside),
    "An XMP sidecar, Takeout's JSON, then a clip's THM file": lambda found: (each.position for each in found.beside),
}


def time_of(found: Sources) -> Stamp:
    """Choose a file's time. If no source has one, it is that of the file's last change."""
    best = None
    for stamps_of in TIME_ORDER.values():
        stamps = [stamp for stamp in stamps_of(found) if stamp]
        if best:
            # When a file was last saved says nothing of the hour at which its picture was taken.
            stamps = [stamp for stamp in stamps if stamp.source != "modified"]
        best = best_stamp([best, *stamps])
        if best and (best.has_hour or best.source == "correction"):
            break
    return best or Stamp("mtime", found.file_time_s, "utc")


def position_of(found: Sources) -> tuple[Position | None, bool]:
    """Choose a file's position, and tell whether it overrules the file's own."""
    position = next((each for positions_of in POSITION_ORDER.values() for each in positions_of(found) if each), None)
    own = [each.position for each in found.inside if each.position]
    return position, bool(own) and position not in own
