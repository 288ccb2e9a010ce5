"""Reading a file's time stamp in the zone where the photo was made."""

import time
import zlib
from datetime import UTC, datetime, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from edge.clocks.zone_map import zone_map
from edge.records import CaptureTime, Position, Stamp, StampSource
from edge.settings import Settings
from edge.util.extras import is_installed
from edge.util.times import from_seconds, to_seconds

_HAS_ZONE_MAP = is_installed("tzfpy")  # Android has no build of it


class Zones:
    """Finds the time zone at a position, and knows the home zone."""

    def __init__(self, settings: Settings) -> None:
        self._cache = settings.models
        self.home = ZoneInfo(settings.timezone) if settings.timezone else None  # `None` is this computer's

    @property
    def home_digest(self) -> int:
        """Return a number that changes with the home zone, whether the setting or this computer gives it."""
        return _digest(self.home, time.tzname)

    def prepare(self) -> None:
        """Build the zone map if it is absent. That takes seconds, which are best not spent inside a transaction."""
        if _HAS_ZONE_MAP:
            zone_map(self._cache)

    def at(self, position: Position) -> tzinfo | None:
        name = zone_map(self._cache).name_at(position) if _HAS_ZONE_MAP else None
        try:
            return ZoneInfo(name) if name else None
        except ZoneInfoNotFoundError:
            return None


def _offset_s(moment: datetime) -> int:
    return to_seconds(moment.replace(tzinfo=None)) - int(moment.timestamp())


def _offset_at(utc_s: int, zone: tzinfo | None) -> int:
    return _offset_s(from_seconds(utc_s).replace(tzinfo=UTC).astimezone(zone))


@cache
def _digest(zone: tzinfo | None, _system_zone: tuple[str, str]) -> int:
    """Hash a zone's offset in each winter and summer, since this computer's zone has no name to go by."""
    seasons = (datetime(year, month, 15) for year in range(1990, 2030) for month in (1, 7))
    return zlib.crc32(repr([_offset_at(to_seconds(day), zone) for day in seasons]).encode())


def resolve_time(stamp: Stamp, position: Position | None, zones: Zones) -> CaptureTime:
    """Work out a stamp's local time and offset. A clock reading without a zone or a position keeps an unknown offset.

    An instant needs some zone to be shown at all: without a position it is the home zone, and the offset is marked as
    assumed.
    """
    zone = zones.at(position) if position and stamp.has_hour else None
    if stamp.kind == "utc":
        offset_s = _offset_at(stamp.seconds, zone or zones.home)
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


def local_stamp(source: StampSource, utc_s: float, position: Position | None, zones: Zones) -> Stamp:
    """Return what a camera on this device would write for an instant: the device's own zone is no mere guess."""
    local = resolve_time(Stamp(source, int(utc_s), "utc"), position, zones)
    return Stamp(source, local.wall_s, offset_s=local.offset_s)
