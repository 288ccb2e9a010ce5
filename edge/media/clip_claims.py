"""What a clip states about its time, position, camera and keywords."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from email.utils import parsedate
from pathlib import Path
from typing import NamedTuple

from edge.media import clip_blocks
from edge.media.claims import Claims, serial_among
from edge.media.clip_blocks import Blocks
from edge.media.contents import Contents
from edge.media.dates import YEARS, best_stamp, parse_date, parse_offset, parse_stamp, seconds_of, zone_offset_near
from edge.media.makers import FIXED_MAKERS
from edge.media.name_dates import stamp_from_name
from edge.media.video import Video
from edge.records import Stamp
from edge.util.geography import valid_position
from edge.util.times import DAY_S, from_seconds, to_seconds

_APPLE = "com.apple.quicktime."
_ISO_6709 = re.compile(r"([+-]\d{1,2}(?:\.\d+)?)([+-]\d{1,3}(?:\.\d+)?)(?![\d.])")
_KEYWORD_TAGS = (f"{_APPLE}keywords", "keywords", "wm/category", "ikey")
_MAKER_TAGS = ("make", f"{_APPLE}make", "model", "comment", "encoder", "handler_name", "software", "artist")
# These put their own clock's reading where the container asks for UTC.
_LOCAL_TIME_MAKERS = re.compile(
    r"gopro|novatek|blackvue|nextbase|thinkware|viofo|70mai|olympus|fujifilm|pentax|kodak|casio|sanyo", re.IGNORECASE
)
_GOPRO_NAME = re.compile(r"G(OPR|[PHX]\d\d)\d{4}", re.IGNORECASE)
_MP4_EPOCH_S = to_seconds(datetime(1904, 1, 1))
_TIMES_S = range(to_seconds(datetime(YEARS.start, 1, 1)), to_seconds(datetime(YEARS.stop, 1, 1)))
_SAME_MOMENT_S = 15
_SAME_CLOCK_S = 120


class ClipClaims(NamedTuple):
    claims: Claims
    camera: str
    is_fixed: bool  # from a camera that nobody holds


def last_values(tags: Mapping[str, str]) -> dict[str, str]:
    """Keep the last value of each repeated tag. PyAV 19 joins them, where earlier ones did this."""
    return {name: text.rpartition(";")[2] for name, text in tags.items()}


def blocks_of(video: Video, data: Contents) -> Blocks:
    if video.container == "mov":
        return clip_blocks.mp4_blocks(data)
    if video.container == "asf":
        return Blocks(created_s=clip_blocks.asf_time(data))
    return Blocks(recorded=clip_blocks.avchd_time(video.opening))


def _counts_from_1970(blocks: Blocks, stored_s: int, has_encoder: bool, file_time_s: float) -> bool:
    """Whether an MP4's time is from a writer that counts from 1970, as some do, and not from 1904.

    The same number then means 66 years later, so a film of 1958 looks like a faulty camera's clip of 2024.
    """
    year = from_seconds(stored_s).year
    if year < 1986:
        return True  # a clock that was never set, rather than a film from before 1920
    if year < 2001 or stored_s > file_time_s + DAY_S:
        return False  # before MP4, or after the file was written
    # A person who dates a film leaves the tracks' times alone, and a program that names itself knows the format.
    return year < 2016 or (not has_encoder and abs((blocks.track_created_s or 0) - stored_s) < DAY_S)


def _container_time(video: Video, tags: Mapping[str, str], blocks: Blocks, file_time_s: float) -> Stamp | None:
    stamp = parse_stamp(tags.get("creation_time"), "container")
    if video.container == "asf" and (blocks.created_s or 0) in _TIMES_S:
        stamp = Stamp("container", blocks.created_s or 0, "utc")
    # FFmpeg passes on an MP4's number as it is whenever it would mean a time before 1970.
    is_doubtful = stamp and video.container == "mov" and stamp.seconds == blocks.created_s
    if stamp and is_doubtful and not _counts_from_1970(blocks, stamp.seconds, "encoder" in tags, file_time_s):
        return replace(stamp, seconds=stamp.seconds + _MP4_EPOCH_S)
    return stamp if stamp and abs(stamp.seconds) > DAY_S else None  # a writer that does not know it puts zero


def _offset_between(reading: Stamp | None, created: Stamp, duration_s: float) -> int | None:
    """Find the zone by which a reading of the camera's clock is ahead of the container's time."""
    if not reading or reading.kind != "wall":
        return None
    # The reading is of the start. Android, for one, writes the container's time at the end.
    gaps_s = reading.seconds - created.seconds, reading.seconds - created.seconds + duration_s
    if any(abs(gap_s) <= _SAME_CLOCK_S for gap_s in gaps_s):
        return 0
    return next(filter(None, (zone_offset_near(gap_s, _SAME_MOMENT_S) for gap_s in gaps_s)), None)


def _at_start(stamp: Stamp, named: Stamp | None, duration_s: float) -> Stamp:
    """Go back to the time in a clip's name, if its container has the time of its end."""
    if not named or stamp.kind != "wall" or named.kind != "wall" or duration_s <= 2 * _SAME_MOMENT_S:
        return stamp
    is_of_end = abs(stamp.seconds - duration_s - named.seconds) <= _SAME_MOMENT_S
    return replace(stamp, seconds=named.seconds) if is_of_end else stamp


def _avi_time(text: str) -> Stamp | None:
    """Parse a time such as "Sat Jul 01 14:00:00 2006"."""
    parts = parsedate(text) if text[:3].isalpha() else None
    seconds = seconds_of([str(part) for part in parts[:6]]) if parts else None
    return None if seconds is None else Stamp("exif", seconds)


def _in_local_time(
    created: Stamp, stated_offset_s: int | None, name_offset_s: int | None, maker: str, is_phone: bool
) -> Stamp:
    """Decide what the container's time means, as far as the file itself tells. The stills beside it may tell more."""
    offset_s = name_offset_s if stated_offset_s is None else stated_offset_s
    if offset_s or stated_offset_s == 0 or (offset_s == 0 and is_phone):
        return Stamp("exif", created.seconds + (offset_s or 0), offset_s=offset_s)
    if is_phone:
        return replace(created, source="exif")
    if offset_s == 0 or _LOCAL_TIME_MAKERS.search(maker) or FIXED_MAKERS.search(maker):
        return Stamp("exif", created.seconds)
    return created


def clip_claims(video: Video, blocks: Blocks, exif: Claims, path: Path, file_time_s: float) -> ClipClaims:
    """Gather what a clip states. `exif` is that of a preview in it."""
    tags, named = last_values(video.tags), stamp_from_name(path)
    maker = " ".join(
        [
            "GoPro" if _GOPRO_NAME.fullmatch(path.stem) else blocks.maker,
            *(each.get(name, "") for each in (tags, video.stream_tags) for name in _MAKER_TAGS),
        ]
    )
    dates = [parse_date(tags.get(name), "exif") for name in (f"{_APPLE}creationdate", "date_recorded", "date")]
    original = best_stamp([dates[0], exif.original, blocks.recorded, *dates[1:], _avi_time(tags.get("date", ""))])
    created = _container_time(video, tags, blocks, file_time_s)
    if created and created.kind == "utc":
        if original and original.offset_s is None and original.has_hour:
            original = replace(original, offset_s=_offset_between(original, created, video.duration_s) or None)
        samsung_s = parse_offset(tags.get("com.samsung.android.utc_offset"))
        is_phone = any(name.startswith("com.android.") for name in tags) or tags.get(f"{_APPLE}make") == "Apple"
        name_offset_s = _offset_between(named, created, video.duration_s)
        stated_offset_s = blocks.offset_s if samsung_s is None else samsung_s
        created = _in_local_time(created, stated_offset_s, name_offset_s, maker, is_phone)
        created = _at_start(created, named, video.duration_s)
    elif created:
        created = replace(created, source="exif")  # an AVI file's is the camera's clock
    spot = _ISO_6709.match(tags.get(f"{_APPLE}location.iso6709") or tags.get("location", ""))
    listed = [keyword for name in _KEYWORD_TAGS for keyword in re.split("[,;]", video.tags.get(name, ""))]
    claims = Claims(
        # A year alone is often all that a player's tag has room for.
        original=best_stamp([original, created]) if original else None,
        digitized=created,
        position=(valid_position(float(spot[1]), float(spot[2])) if spot else None) or exif.position,
        keywords=[*listed, *blocks.keywords],
        serial=exif.serial or serial_among([blocks.serial]),
    )
    model = next(filter(None, map(tags.get, (f"{_APPLE}model", "com.android.model", "model"))), blocks.model)
    return ClipClaims(claims, model, bool(FIXED_MAKERS.search(maker)))
