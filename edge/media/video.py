"""MP4 and MOV clips, through PyAV. A clip is streamed, and never held in memory."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge.errors import CutOffError, UnreadableError
from edge.geography import valid_position
from edge.media.claims import Claims
from edge.media.dates import parse_stamp
from edge.records import Pixels
from edge.times import DAY_S

MAX_FRAME_PIXELS = 8192 * 4608
_APPLE = "com.apple.quicktime."
_ISO_6709 = re.compile(r"([+-]\d{1,2}(?:\.\d+)?)([+-]\d{1,3}(?:\.\d+)?)(?![\d.])")
_ORIENTATION_OF_TURN = {90: 8, 180: 3, 270: 6}  # FFmpeg's turns are anticlockwise


class Frame(NamedTuple):
    seconds: float
    pixels: Pixels  # as stored


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    if not find_spec("av"):
        raise UnreadableError("video needs the av package, which is not installed")
    import av

    # Before PyAV 19, a tag that is not UTF-8 is an error unless this is given. From 19 on, giving it is one.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}
    try:
        # As a file object of one format, so that nothing in it can make FFmpeg open anything else.
        with path.open("rb") as file, av.open(file, "r", format="mov", **lenient) as container:
            streams = [
                each for each in container.streams.video if not each.disposition & av.stream.Disposition.attached_pic
            ]
            if not streams or streams[0].codec_context is None:
                raise UnreadableError("it has no video of a kind that can be decoded")
            if streams[0].width * streams[0].height > MAX_FRAME_PIXELS:
                raise UnreadableError("refused: video larger than 8K")
            streams[0].codec_context.thread_count = 1
            yield container, streams[0]
    except av.FFmpegError as error:
        raise UnreadableError(f"damaged, cut off or unsupported video: {error.strerror}") from None


def _scaled(frame: Any, width: int, height: int) -> Pixels:
    return np.ascontiguousarray(frame.reformat(width, height, "bgr24", interpolation="AREA").to_ndarray())


class Video:
    def __init__(self, path: Path) -> None:
        self._path = path
        with _opened(path) as (container, stream):
            # PyAV 19 joins the values of a repeated tag, where earlier ones kept the last. The time is part of the id.
            self._tags: dict[str, str] = {
                name.lower(): text.rpartition(";")[2] for name, text in container.metadata.items()
            }
            digest, size, last_s = hashlib.sha256(), path.stat().st_size, 0.0
            if any(entry.pos + entry.size > size for entry in stream.index_entries):
                raise CutOffError
            for packet in (packet for packet in container.demux(stream) if packet.size):
                if packet.is_corrupt:
                    raise CutOffError
                digest.update(packet)
                last_s = max(last_s, float(((packet.pts or 0) + (packet.duration or 0)) * stream.time_base))
            self.image_hash, self.duration_s = digest.digest(), round(last_s, 2)
        with _opened(path) as (container, stream):
            if (first := next(container.decode(stream), None)) is None:
                raise UnreadableError("damaged: it holds no frame")
            self.size: tuple[int, int] = first.width, first.height
            self.orientation = _ORIENTATION_OF_TURN.get(round(first.rotation) % 360, 1)

    @property
    def camera(self) -> str:
        return next(filter(None, map(self._tags.get, (f"{_APPLE}model", "com.android.model", "model"))), "")

    @property
    def claims(self) -> Claims:
        """Apple states the local time. The container's own is UTC, and zero when the writer did not know it."""
        created = parse_stamp(self._tags.get("creation_time"), "exif")
        spot = _ISO_6709.match(self._tags.get(f"{_APPLE}location.iso6709") or self._tags.get("location", ""))
        return Claims(
            original=parse_stamp(self._tags.get(f"{_APPLE}creationdate"), "exif"),
            created=created if created and created.seconds > DAY_S else None,
            position=valid_position(float(spot[1]), float(spot[2])) if spot else None,
        )

    def frames(self, width: int, height: int) -> Iterator[Frame]:
        with _opened(self._path) as (container, stream):
            stream.codec_context.options = {"skip_loop_filter": "all"}  # which cannot be seen at this size
            for frame in container.decode(stream):
                yield Frame(frame.time or 0, _scaled(frame, width, height))

    def frame_at(self, seconds: float, short_side_px: int) -> Pixels:
        scale = min(1, short_side_px / min(self.size))
        with _opened(self._path) as (container, stream):
            container.seek(int(seconds / stream.time_base), stream=stream)
            found = None
            for found in container.decode(stream):
                if (found.time or 0) >= seconds - 1e-4:
                    break
            if found is None:
                raise CutOffError
            return _scaled(found, *(max(1, round(side * scale)) for side in self.size))
