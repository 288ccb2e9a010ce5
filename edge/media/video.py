"""MP4 and MOV clips, through PyAV. A clip is streamed, and never held in memory."""

import hashlib
import re
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge.errors import CutOffError, UnreadableError
from edge.media.budget import fits, reserved
from edge.media.claims import Claims
from edge.media.codings import coding_of
from edge.media.dates import parse_stamp
from edge.media.ffmpeg_stills import most_pixels
from edge.records import Pixels
from edge.util.extras import is_installed
from edge.util.geography import valid_position
from edge.util.times import DAY_S

MAX_FRAME_PIXELS = 8192 * 4608
_ALWAYS_ALLOWED_PIXELS = 2048 * 1152  # a small clip may grow midway, and FFmpeg holds its work buffers to the limit too
_APPLE = "com.apple.quicktime."
_ISO_6709 = re.compile(r"([+-]\d{1,2}(?:\.\d+)?)([+-]\d{1,3}(?:\.\d+)?)(?![\d.])")
_ORIENTATION_OF_TURN = {90: 8, 180: 3, 270: 6}  # FFmpeg's turns are anticlockwise


class Frame(NamedTuple):
    seconds: float
    pixels: Pixels  # as stored


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    if not is_installed("av"):
        raise UnreadableError("video needs the av package, which is not installed")
    import av

    # Unless told not to, FFmpeg decodes a frame as it opens a file, before the frame's size can be checked.
    arguments: dict[str, Any] = {"options": {"skip_frame": "all"}}
    # Before PyAV 19, a tag that is not UTF-8 is an error unless this is given. From 19 on, giving it is one.
    if int(av.__version__.partition(".")[0]) < 19:
        arguments["metadata_errors"] = "replace"
    try:
        # As a file object of one format, so that nothing in it can make FFmpeg open anything else.
        with (
            path.open("rb") as file,
            av.open(file, "r", format="mov", **arguments) as container,
        ):
            streams = [
                each for each in container.streams.video if not each.disposition & av.stream.Disposition.attached_pic
            ]
            if not streams or streams[0].codec_context is None:
                raise UnreadableError("it has no video of a kind that can be decoded")
            if streams[0].width * streams[0].height > MAX_FRAME_PIXELS:
                raise UnreadableError("refused: video larger than 8K")
            streams[0].codec_context.thread_count = 1
            # The budget goes by the stated size, so a frame that is larger must not be decoded.
            allowed = max(most_pixels((streams[0].width, streams[0].height)), _ALWAYS_ALLOWED_PIXELS)
            streams[0].codec_context.options = {"max_pixels": str(allowed)}
            yield container, streams[0]
    except av.FFmpegError as error:
        raise UnreadableError(f"damaged, cut off or unsupported video: {error.strerror}") from None


def _scaled(frame: Any, width: int, height: int) -> Pixels:
    import av

    try:
        return np.ascontiguousarray(frame.reformat(width, height, "bgr24", interpolation="AREA").to_ndarray())
    except av.FFmpegError as error:
        raise UnreadableError(f"unsupported video: {error.strerror}") from None


def _decoded_alone(stream: Any, packet: Any) -> list[Any]:
    # A copy has no flags. In a trimmed clip, the packet's own tell the decoder to drop the frame.
    copy = type(packet)(bytes(packet))
    return [*stream.codec_context.decode(copy), *stream.codec_context.decode(None)]


class Video:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._passes = ExitStack()
        with _opened(path) as (container, stream):
            self._plan_memory(stream)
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
        with self._decoding() as frames:
            if (first := next(frames, None)) is None:
                raise UnreadableError("damaged: it holds no frame")
            self.size: tuple[int, int] = first.width, first.height
            self.orientation = _ORIENTATION_OF_TURN.get(round(first.rotation) % 360, 1)

    def _plan_memory(self, stream: Any) -> None:
        """Work out what decoding takes. A clip whose reference frames do not fit is known by its first frame alone."""
        coding, pixels = coding_of(stream.codec_context), stream.width * stream.height
        packet_bytes = 2 * max((entry.size for entry in stream.index_entries), default=0)
        self._task = f"decoding its {stream.width} x {stream.height} video"
        self._peak_bytes = coding.decoder_bytes(pixels) + packet_bytes
        self._is_first_frame_only = not fits(self._peak_bytes)
        if self._is_first_frame_only:
            self._peak_bytes = coding._replace(frames=1).decoder_bytes(pixels) + packet_bytes

    def _decoded(self, from_s: float | None, options: dict[str, str]) -> Generator[Any, None, None]:
        with _opened(self._path) as (container, stream):
            stream.codec_context.options |= options
            if self._is_first_frame_only:
                if first := next((packet for packet in container.demux(stream) if packet.size), None):
                    yield from _decoded_alone(stream, first)
                return
            if from_s is not None:
                container.seek(int(from_s / stream.time_base), stream=stream)
            yield from container.decode(stream)

    @contextmanager
    def _decoding(self, from_s: float | None = None, **options: str) -> Iterator[Iterator[Any]]:
        """Give the frames from the key frame before `from_s` on. The decoder is freed before its memory's turn ends."""
        with reserved(self._peak_bytes, self._task), closing(self._decoded(from_s, options)) as frames:
            yield frames

    def close(self) -> None:
        """End any pass over the frames that was left unfinished, since it holds memory that others wait for."""
        self._passes.close()

    @property
    def camera(self) -> str:
        return next(filter(None, map(self._tags.get, (f"{_APPLE}model", "com.android.model", "model"))), "")

    @property
    def claims(self) -> Claims:
        """The time and position that the container states.

        Apple's is local time; the container's own is UTC, and zero when the writer did not know it.
        """
        created = parse_stamp(self._tags.get("creation_time"), "exif")
        spot = _ISO_6709.match(self._tags.get(f"{_APPLE}location.iso6709") or self._tags.get("location", ""))
        return Claims(
            original=parse_stamp(self._tags.get(f"{_APPLE}creationdate"), "exif"),
            created=created if created and created.seconds > DAY_S else None,
            position=valid_position(float(spot[1]), float(spot[2])) if spot else None,
        )

    def frames(self, width: int, height: int) -> Iterator[Frame]:
        return self._passes.enter_context(closing(self._frames(width, height)))

    def _frames(self, width: int, height: int) -> Generator[Frame, None, None]:
        with self._decoding(skip_loop_filter="all") as frames:  # which cannot be seen at this size
            for frame in frames:
                yield Frame(frame.time or 0, _scaled(frame, width, height))
                del frame  # so that the decoder can use its memory for the next

    def frame_at(self, seconds: float, short_side_px: int) -> Pixels:
        """Decode the first frame from this time on, or else the last."""
        scale, last_s = min(1, short_side_px / min(self.size)), None
        with self._decoding(seconds) as frames:
            for frame in frames:
                last_s = frame.time or 0
                if last_s >= seconds - 1e-4:
                    return _scaled(frame, *(max(1, round(side * scale)) for side in self.size))
                del frame
        if last_s is None:
            raise CutOffError
        return self.frame_at(last_s, short_side_px)
