"""Checking a program's own frames, and working out when and where each was taken."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from numbers import Real
from typing import NamedTuple

import numpy as np

from edge.capture.cameras import CameraFrame
from edge.capture.position import Locator
from edge.capture.shots import ShotMetadata
from edge.clocks.zones import Zones
from edge.errors import UsageError
from edge.media.given_pictures import OpenPicture, open_given
from edge.media.pixels import MIN_SHORT_SIDE_PX
from edge.objects.describing import DETAIL_SHORT_SIDE_PX
from edge.records import Boot, Frame, Metadata, Position
from edge.settings import Settings
from edge.util.geography import valid_position
from edge.util.times import from_seconds, to_seconds

CAMERA_NAME = "camera"  # unless `camera_name` is set
FRESH_S = 120  # a time this close to the present was read from this device's clock
FIRST_YEAR, LAST_YEAR = 1970, 2099
# A smaller number counts from the start of a video or from boot, and a larger one is in milliseconds.
MIN_SECONDS, MAX_SECONDS = 100_000_000, to_seconds(datetime(LAST_YEAR, 12, 31))
_EXIF_LAG_S = 2  # a camera's JPEG of this very moment states only whole seconds
_NO_BOOT = Boot("given", 0, True)  # for a time that is not from this device's clock


class OwnFrame(NamedTuple):
    """A program's frame that has been checked."""

    picture: OpenPicture
    metadata: ShotMetadata
    is_timed: bool  # it came with its time, and so may be part of a recording

    @property
    def is_live(self) -> bool:
        """Whether it was taken just now."""
        return self.metadata.boot != _NO_BOOT

    def as_camera_frame(self) -> CameraFrame:
        decode = self.picture.decode
        return CameraFrame(decode(MIN_SHORT_SIDE_PX), self.picture.jpeg, lambda: decode(DETAIL_SHORT_SIDE_PX))


def check_iterable(source: object) -> None:
    """Refuse what is no iterable of frames. One frame would otherwise be taken for a list of rows, or of bytes."""
    is_one_frame = isinstance(source, bytes | bytearray | memoryview) or (
        isinstance(source, np.ndarray) and source.dtype != object and source.ndim != 4
    )
    if is_one_frame or isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise UsageError(
            f"watch takes a folder, a camera or an iterable of frames; this is of type {type(source).__name__}."
            " `add` takes one frame"
        )


def _checked_position(given: object) -> Position:
    with suppress(TypeError, ValueError):
        lat, lon = np.asarray(given, float).tolist()
        if position := valid_position(lat, lon):
            return position
    raise UsageError(
        "a frame's position must be (latitude, longitude) on the map, or None where a receiver gives (0, 0) for no fix;"
        f" this is {given!r:.80}"
    )


def _checked_time(given: object) -> datetime:
    if isinstance(given, datetime) and FIRST_YEAR <= given.year <= LAST_YEAR:
        return given
    if isinstance(given, Real) and MIN_SECONDS <= float(given) <= MAX_SECONDS:
        return datetime.fromtimestamp(float(given), UTC)
    raise UsageError(
        f"a frame's time must be a datetime from {FIRST_YEAR} to {LAST_YEAR}, or seconds as `time.time()` gives them,"
        f" not from the start of a recording; this is {given!r:.80}"
    )


def _instant(time: datetime, position: Position | None, zones: Zones) -> tuple[float, int | None]:
    """Return a time in UTC, with its offset if it states one. UTC itself says nothing of where a frame was taken."""
    if (offset := time.utcoffset()) is not None:
        return time.timestamp(), int(offset.total_seconds()) or None
    return time.replace(tzinfo=(position and zones.at(position)) or zones.home).timestamp(), None


def _own_instant(metadata: Metadata, position: Position | None, zones: Zones) -> tuple[float, int | None] | None:
    """Return the time that an encoded picture states, if it does."""
    stamp = metadata.stamp
    if stamp.source == "mtime" or not FIRST_YEAR <= from_seconds(stamp.seconds).year <= LAST_YEAR:
        return None
    if stamp.utc_s is not None:
        return stamp.utc_s, stamp.offset_s
    return _instant(from_seconds(stamp.seconds), position, zones)


def read_frame(given: object, settings: Settings, locator: Locator, *, bgr: bool) -> OwnFrame:
    """Check a `Frame`, or a bare picture.

    Its time and its position are those given, else those that the picture states, else this device's of the moment.
    """
    now, zones = locator.here_and_now(), Zones(settings)
    picture, time, where = (
        (given.picture, given.time, given.position) if isinstance(given, Frame) else (given, None, None)
    )
    opened = open_given(picture, bgr=bgr)
    own = opened.metadata
    position = _checked_position(where) if where is not None else own.position if own else None
    metadata = now._replace(keywords=own.keywords if own else ())
    if position:
        metadata = metadata._replace(position=position, position_source="file")

    instant = None
    if time is not None:
        instant = _instant(_checked_time(time), position, zones)
    elif own and (stated := _own_instant(own, position, zones)) and abs(now.utc_s - stated[0]) > _EXIF_LAG_S:
        instant = stated
    if not instant:
        return OwnFrame(opened, metadata, is_timed=False)

    age_s = now.utc_s - instant[0]
    # A Pi that does not yet know the time dates a fresh frame again later, by its uptime.
    boot = now.boot._replace(uptime_s=max(now.boot.uptime_s - age_s, 0)) if abs(age_s) <= FRESH_S else _NO_BOOT
    if boot == _NO_BOOT and not position and metadata.position_source != "fixed":
        metadata = metadata._replace(position=None, position_source=None)  # the device may have moved since
    return OwnFrame(opened, metadata._replace(utc_s=instant[0], offset_s=instant[1], boot=boot), is_timed=True)
