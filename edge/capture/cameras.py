"""The cameras behind one interface: the Pi's, V4L2 and network ones through OpenCV, and a phone's through Termux."""

import io
import math
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

import cv2
import numpy as np
from PIL import ExifTags

from edge.capture.termux import run_termux
from edge.errors import CameraError, UnreadableError
from edge.media.formats import VIDEO_SUFFIXES, is_photo
from edge.media.pixels import JPEG_QUALITY, decode_jpeg, jpeg_of, open_picture, reduced
from edge.objects.describing import DETAIL_SHORT_SIDE_PX
from edge.records import Pixels

TIMEOUT_S = 9  # so that a frozen camera is reported within 10 s
LORES_SHORT_SIDE_PX, LORES_SHRINK = 720, 3  # the Pi's second stream, and how much smaller its previews are
CONTINUOUS_AUTOFOCUS = 2  # libcamera's AfModeEnum.Continuous
MAX_EXTRA_LAG_S = 0.5  # an RTSP frame that is this much later than usual has waited in a queue
LAG_JITTER_S = 0.05
LAG_STEADY_S = 0.3
KEY_FRAME_TRIES = 4  # each of `TIMEOUT_S`: cameras that save bandwidth send a key frame only every 30 s


class CameraFrame(NamedTuple):
    preview: Pixels  # about the size that the model needs
    jpeg: Callable[[], bytes]  # the whole picture, encoded only if it is kept
    detail: Callable[[], Pixels] | None = None  # large enough to crop small subjects from; else `jpeg` is decoded


class VideoEndedError(Exception):
    """A video file has been played to its end, which is no fault."""


class Camera(Protocol):
    """What the recorder needs of any camera."""

    look_s: float  # how often it is reasonable to look for a change

    def frame(self) -> AbstractContextManager[CameraFrame]:
        """Return the current picture. `jpeg` works only inside the block."""

    def idle(self, seconds: float) -> None: ...

    def close(self) -> None: ...


def is_url(source: str) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9+]*://", source) is not None


def name_of(source: str) -> str:
    """Return a camera's name without its secrets, for logs and EXIF.

    Cameras take passwords before the host, in the path and in the query.
    """
    if not is_url(source):
        return Path(source).name
    # With an @ after a slash, there is no telling which part is the host.
    found = re.fullmatch(r"[^/]*//(?:[^/?#]*@)?([\w.:\[\]-]+)(?:[/?#][^@]*)?", source)
    return found[1] if found else "network camera"


class OpenCvCamera:
    look_s = 0.2

    def __init__(self, source: str) -> None:
        # FFmpeg and OpenCV would log the URL, password and all.
        os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        is_device = source.startswith("/dev/")
        if is_device and not os.access(source, os.R_OK | os.W_OK):
            raise CameraError(
                "not allowed; is this user in the group `video`?" if Path(source).exists() else "no such device"
            )
        if is_device:
            self._capture = cv2.VideoCapture(source, cv2.CAP_V4L2)
            # The driver settles on the nearest size that it has. Most USB cameras give their largest only as MJPEG.
            self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, 10_000)
            self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, 10_000)
        else:
            limits = [
                cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
                TIMEOUT_S * 1000,
                cv2.CAP_PROP_READ_TIMEOUT_MSEC,
                TIMEOUT_S * 1000,
            ]
            self._capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, limits)
        if not self._capture.isOpened():
            causes = "it is off, or the address, user name or password is wrong" if is_url(source) else "it is no video"
            raise CameraError("it is busy, or is no camera" if is_device else f"cannot be opened: {causes}")
        # A file is played at its own speed, as a camera would give it.
        self._played_from = None if is_device or is_url(source) else time.monotonic()

    def _lag_s(self) -> float:
        """Return the clock minus the last frame's time stamp, which counts from the start of the stream."""
        return time.monotonic() - self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000

    def _grab(self) -> None:
        started = time.monotonic()
        grabbed = self._capture.grab()
        if self._played_from is not None:
            if not grabbed:
                raise VideoEndedError
            time.sleep(max(0, self._played_from - self._lag_s()))
        # After a timeout, OpenCV reports success once for each old frame that its decoder still holds.
        elif not grabbed or time.monotonic() - started >= TIMEOUT_S:
            raise CameraError("it stopped sending pictures")

    def idle(self, seconds: float) -> None:
        # Frames queue up unless they are taken, and the next photo would then be of the past.
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            self._grab()

    @contextmanager
    def frame(self) -> Iterator[CameraFrame]:
        self._grab()
        decoded, whole = self._capture.retrieve()
        if not decoded:
            raise CameraError("it sent a picture that cannot be decoded")
        pixels = np.asarray(whole, np.uint8)
        yield CameraFrame(reduced(pixels), lambda: jpeg_of(pixels), lambda: pixels)

    def close(self) -> None:
        self._capture.release()


class RtspCamera(OpenCvCamera):
    """A network camera whose time stamps show when frames have queued up, as after connecting or a stall."""

    _usual_lag_s = -math.inf

    def __init__(self, source: str) -> None:
        super().__init__(source)
        # Nothing can be decoded before the first key frame.
        if not any(self._capture.grab() for _ in range(KEY_FRAME_TRIES)):
            self.close()
            raise CameraError("it sends no picture; is its key frame interval over 30 seconds?")

    def _grab(self) -> None:
        super()._grab()
        if self._lag_s() > self._usual_lag_s + MAX_EXTRA_LAG_S:
            self._skip_queued_frames()
        self._usual_lag_s = min(self._usual_lag_s, self._lag_s())

    def _skip_queued_frames(self) -> None:
        """Take frames until the lag stops falling: queued ones come faster than they were filmed."""
        started = fell_at = time.monotonic()
        self._usual_lag_s = self._lag_s()
        while (now := time.monotonic()) < min(fell_at + LAG_STEADY_S, started + TIMEOUT_S):
            super()._grab()
            if self._lag_s() < self._usual_lag_s - LAG_JITTER_S:
                self._usual_lag_s, fell_at = self._lag_s(), now


def from_yuv420(planes: Pixels, width: int, height: int, shrink: int = 1) -> Pixels:
    """Convert a Pi camera's YUV planes to BGR, `shrink` times smaller.

    Rows are padded to a stride, and a still's levels are full range, which OpenCV's I420 conversion is not.
    """
    size = width // shrink, height // shrink
    luma = cv2.resize(planes[: size[1] * shrink, : size[0] * shrink], size, interpolation=cv2.INTER_AREA)
    blue, red = planes[height:].reshape(2, height // 2, -1)[:, :, : width // 2]
    chroma = [cv2.resize(plane, size) for plane in (red, blue)]
    return np.asarray(cv2.cvtColor(cv2.merge([luma, *chroma]), cv2.COLOR_YCrCb2BGR), np.uint8)


class PiCamera:
    look_s = 0.2

    def __init__(self) -> None:
        os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "ERROR")
        try:
            from picamera2 import Picamera2
        except (ImportError, ValueError) as error:  # a ValueError is apt's simplejpeg meeting pip's NumPy
            raise CameraError(f"picamera2 cannot be imported ({error}); see docs/install.md") from None
        with self._explained():
            if not Picamera2.global_camera_info():
                raise CameraError("none is connected; check the ribbon cable with `rpicam-hello --list-cameras`")
            self._camera = Picamera2()
        try:
            with self._explained():
                scale = min(LORES_SHORT_SIDE_PX / min(self._camera.sensor_resolution), 1)
                size = tuple(6 * round(side * scale / 6) for side in self._camera.sensor_resolution)
                # Before the Pi 5, the second stream can only be YUV420.
                lores = {"size": size, "format": "YUV420"}
                self._camera.configure(self._camera.create_still_configuration(lores=lores, queue=False))
                self._size = self._camera.camera_configuration()["lores"]["size"]
                self._camera.options["quality"] = JPEG_QUALITY
                if "AfMode" in self._camera.camera_controls:  # Camera Module 3 starts in manual focus, at 1 m
                    self._camera.set_controls({"AfMode": CONTINUOUS_AUTOFOCUS})
                self._camera.start()
                for _ in range(5):  # exposure and white balance settle over the first frames
                    self._camera.wait(self._camera.capture_request(wait=False), TIMEOUT_S).release()
        except CameraError:
            self.close()
            raise

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, IndexError, OSError) as error:  # an OSError is a timeout, or no memory for its buffers
            raise CameraError(str(error) or "it stopped sending pictures") from None

    def idle(self, seconds: float) -> None:
        time.sleep(seconds)

    @contextmanager
    def frame(self) -> Iterator[CameraFrame]:
        with self._explained():
            request = self._camera.wait(self._camera.capture_request(wait=False), TIMEOUT_S)

        def jpeg() -> bytes:
            encoded = io.BytesIO()
            with self._explained():
                request.save("main", encoded, format="jpeg")
            return encoded.getvalue()

        try:
            with self._explained():
                planes = request.make_array("lores")
            width, height = self._size
            yield CameraFrame(
                from_yuv420(planes, width, height, LORES_SHRINK), jpeg, lambda: from_yuv420(planes, width, height)
            )
        finally:
            with self._explained():
                request.release()  # a still configuration has one buffer, and the camera stalls until it is back

    def close(self) -> None:
        with suppress(RuntimeError, OSError):
            self._camera.cancel_all_and_flush()  # or `close` would queue behind a capture that timed out
        with suppress(RuntimeError, OSError):
            self._camera.close()


class TermuxCamera:
    look_s = 10.0  # each look takes a whole photo

    def __init__(self, camera_id: str) -> None:
        self._id = camera_id

    def idle(self, seconds: float) -> None:
        time.sleep(seconds)

    @contextmanager
    def frame(self) -> Iterator[CameraFrame]:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "shot.jpg")
            try:
                command = ["termux-camera-photo", "-c", self._id, str(path)]
                printed = b" ".join(run_termux(command, 3 * TIMEOUT_S))
            except subprocess.TimeoutExpired:
                raise CameraError("termux-camera-photo does not answer; is the Termux:API app installed?") from None
            except OSError:
                raise CameraError("termux-camera-photo is not installed (pkg install termux-api)") from None
            # It exits with 0 and leaves an empty file when it fails.
            jpeg = path.read_bytes() if path.exists() else b""
        try:
            exif = open_picture(io.BytesIO(jpeg), "JPEG").getexif()
            orientation = exif.get(ExifTags.Base.Orientation, 1)
            preview = decode_jpeg(jpeg, orientation)
        except UnreadableError:
            said = " ".join(printed.decode(errors="replace").split()) or "may Termux:API use the camera?"
            raise CameraError(f"termux-camera-photo took no photo: {said}") from None
        yield CameraFrame(preview, lambda: jpeg, lambda: decode_jpeg(jpeg, orientation, DETAIL_SHORT_SIDE_PX))

    def close(self) -> None:
        """Do nothing, since it holds the camera only while it takes a photo."""


def open_camera(source: str) -> Camera:
    if source == "picamera":
        return PiCamera()
    if termux := re.fullmatch(r"termux(?::(\d+))?", source):
        return TermuxCamera(termux[1] or "0")
    return RtspCamera(source) if re.match("rtsps?://", source) else OpenCvCamera(source)


def is_camera(source: str) -> bool:
    named = re.fullmatch(r"picamera|termux(:\d+)?|/dev/(video|v4l/).*", source)
    if os.path.isfile(source):  # noqa: PTH113
        return Path(source).suffix.lower() in VIDEO_SUFFIXES or not is_photo(Path(source))
    return bool(named) or is_url(source)
