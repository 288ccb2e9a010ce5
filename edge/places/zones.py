"""Reading a file's time stamp in the zone where the photo was made."""

import subprocess
import sys
from datetime import UTC, datetime, tzinfo
from importlib.util import find_spec
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from edge.records import CaptureTime, Position, Stamp, TimeSource, from_seconds, to_seconds

_HAS_ZONE_MAP = bool(find_spec("tzfpy"))  # Android has no build of it
_LOOK_UP = "import sys, tzfpy; print(tzfpy.get_tz(*map(float, sys.argv[1:])))"
_learned: dict[tuple[float, float], str] = {}


def _spot(position: Position) -> tuple[float, float]:
    return round(position.lat, 4), round(position.lon, 4)  # coarse enough to survive the trip through EXIF


def learn_zone(position: Position) -> None:
    """For a camera that never moves: another process reads the map, and gives its 35 MB back."""
    if _HAS_ZONE_MAP:
        command = [sys.executable, "-P", "-c", _LOOK_UP, str(position.lon), str(position.lat)]
        if name := subprocess.run(command, capture_output=True, text=True).stdout.strip():
            _learned[_spot(position)] = name


def zone_at(position: Position) -> tzinfo | None:
    if not _HAS_ZONE_MAP:
        return None
    name = _learned.get(_spot(position))
    if name is None:
        import tzfpy  # only now, since a camera without GPS never needs its map

        name = tzfpy.get_tz(position.lon, position.lat)
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError):
        return None


def _offset_s(moment: datetime) -> int:
    return to_seconds(moment.replace(tzinfo=None)) - int(moment.timestamp())


def _offset_at(utc_s: int, zone: tzinfo | None) -> int:
    return _offset_s(from_seconds(utc_s).replace(tzinfo=UTC).astimezone(zone))


def settle_time(stamp: Stamp, position: Position | None, home_zone: str | None) -> CaptureTime:
    """A clock reading without a zone or a position keeps an unknown offset.

    An instant needs some zone to be shown at all: without a position it is `home_zone`, or else this computer's, and
    the offset is marked as assumed.
    """
    zone = zone_at(position) if position and stamp.kind != "date" else None
    if stamp.kind == "utc":
        offset_s = _offset_at(stamp.seconds, zone or (ZoneInfo(home_zone) if home_zone else None))
        wall_s = stamp.seconds + offset_s
        return CaptureTime(stamp, wall_s, offset_s, "position" if zone else "assumed", wall_s)
    if stamp.offset_s is not None:
        # A camera left on its home zone has the right instant, but the wrong hour for naming a meal.
        utc_s = stamp.seconds - stamp.offset_s
        local_s = utc_s + _offset_at(utc_s, zone) if zone else stamp.seconds
        return CaptureTime(stamp, stamp.seconds, stamp.offset_s, "file", local_s)
    if zone:
        offset_s = _offset_s(from_seconds(stamp.seconds).replace(tzinfo=zone))
        return CaptureTime(stamp, stamp.seconds, offset_s, "position", stamp.seconds)
    return CaptureTime(stamp, stamp.seconds, None, None, stamp.seconds)


def local_stamp(source: TimeSource, utc_s: float, position: Position | None, home_zone: str | None) -> Stamp:
    """What a camera on this device would write for an instant: the device's own zone is no mere guess."""
    time = settle_time(Stamp(source, int(utc_s), "utc"), position, home_zone)
    return Stamp(source, time.wall_s, offset_s=time.offset_s)
