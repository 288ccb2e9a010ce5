"""Stand-ins for hardware. Each follows the real thing's source, and refuses what it refuses."""

import errno
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import MappingProxyType

import cv2
import numpy as np

from tests.support import CAT, picture


class Request:
    def __init__(self, camera):
        self._camera, self._released = camera, False

    def make_array(self, name):
        """YUV420 as one array of one and a half times the height, its rows padded to 64 bytes."""
        assert name == "lores" and not self._released
        width, height = self._camera.config["lores"]["size"]
        stride = -(-width // 64) * 64
        luma, *chroma = self._camera.scene.resize((width, height)).convert("YCbCr").split()
        planes = [np.pad(np.asarray(luma), ((0, 0), (0, stride - width)))]
        planes += [np.pad(np.asarray(plane.reduce(2)), ((0, 0), (0, (stride - width) // 2))) for plane in chroma]
        return np.concatenate([plane.ravel() for plane in planes]).reshape(height * 3 // 2, stride)

    def save(self, name, file_output, format=None, exif_data=None):
        assert name == "main" and format and not self._released
        image = self._camera.scene.resize(self._camera.config["main"]["size"])
        exif = image.getexif()
        exif[0x010F] = "Raspberry Pi"
        exif.get_ifd(0x8769)[0x8827] = 400
        image.save(file_output, format, exif=exif)

    def release(self):
        assert not self._released
        self._released, self._camera.buffer_free = True, True


class Picamera2:
    """A Pi 4 with a camera module, whose still configuration has one buffer."""

    connected = has_memory = True
    in_use = False
    camera_controls = MappingProxyType({"ExposureTime": (75, 11766829, 20000)})
    sensor_resolution = (1640, 1232)
    scene = picture(CAT)

    @classmethod
    def global_camera_info(cls):
        return [{"Num": 0, "Model": "imx219"}] if cls.connected else []

    def __init__(self):
        if Picamera2.in_use:
            raise RuntimeError("Camera __init__ sequence did not complete.")
        Picamera2.in_use = self
        self.options, self.controls, self.config, self.started, self.buffer_free = {}, {}, None, False, True

    def create_still_configuration(self, main=None, lores=None, queue=True):
        return {"main": {"format": "BGR888", "size": self.sensor_resolution}, "lores": lores}

    def configure(self, config):
        if config["lores"]["format"] != "YUV420":
            raise RuntimeError("lores stream must be YUV")
        if any(side % 2 for side in config["lores"]["size"]):
            raise RuntimeError("width and height should be even")
        if not self.has_memory:
            raise OSError(errno.ENOMEM, "Cannot allocate memory")
        self.config, self.controls = config, {}

    def set_controls(self, controls):
        for name in controls.keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        self.controls |= controls

    def camera_configuration(self):
        return self.config

    def start(self):
        self.started = True

    def capture_request(self, wait=None):
        assert wait is False, "a blocking capture never returns once the cable is loose"
        return object()

    def wait(self, job, timeout=None):
        if not (self.connected and self.started and self.buffer_free):
            raise TimeoutError
        self.buffer_free = False
        return Request(self)

    def cancel_all_and_flush(self):
        pass

    def close(self):
        self.started = Picamera2.in_use = False


class VideoPicamera2(Picamera2):
    """Films a video file, and then its last frame. It has what a program's own loop uses."""

    video = None

    def __enter__(self):
        self._video, self._frame = cv2.VideoCapture(self.video), None
        return self

    def __exit__(self, *_):
        self.close()

    def create_video_configuration(self, main):
        return {"main": {"format": "XBGR8888", "size": (1280, 720)} | main}

    def configure(self, config):
        self.config = config

    def capture_array(self):
        assert self.started
        has_frame, frame = self._video.read()
        self._frame = cv2.resize(frame, self.config["main"]["size"]) if has_frame else self._frame
        return {"RGB888": self._frame, "BGR888": self._frame[..., ::-1]}[self.config["main"]["format"]]


def install_termux(folder, photo, location):
    """Like the real commands, these exit with 0 whatever happens, and the camera first makes an empty file.

    Each is a shell script whose child does the work. While `folder` holds a file `silent`, that child gets no
    answer, as it does without the app or without a fix, and adds its process id to the file.
    """
    scripts = {
        "termux-camera-photo": (
            "import pathlib, sys\n"
            "_, option, camera, target = sys.argv\n"
            f"photo = pathlib.Path({str(photo)!r})\n"
            "pathlib.Path(target).write_bytes(photo.read_bytes() if option == '-c' and photo.exists() else b'')\n"
        ),
        "termux-location": (
            "import json, sys\n"
            f"print(json.dumps({location!r} if 'network' in sys.argv else {{'API_ERROR': 'Failed to get location'}}))\n"
        ),
    }
    wait = (
        "import os, time\n"
        f"if os.path.exists(silent := {str(folder / 'silent')!r}):\n"
        "    print(os.getpid(), file=open(silent, 'a'), flush=True)\n"
        "    time.sleep(40)\n"
    )
    folder.mkdir()
    for name, script in scripts.items():
        (folder / f"{name}.py").write_text(wait + script)
        (folder / name).write_text(f'#!/bin/sh\n"{sys.executable}" "$0.py" "$@"\nexit 0\n')
        (folder / name).chmod(0o755)
    return folder


class NetworkCamera(ThreadingHTTPServer):
    """A real MJPEG stream on loopback, which OpenCV reads through FFmpeg as it does RTSP."""

    def __init__(self, frame):
        self.online = True
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200 if server.online else 503)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                with suppress(OSError):
                    while server.online:
                        jpeg = cv2.imencode(".jpg", np.roll(frame, time.monotonic_ns() % 40, axis=1))[1].tobytes()
                        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                        self.wfile.write(head.encode() + jpeg + b"\r\n")
                        time.sleep(0.02)

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.online = False
        self.shutdown()
        self.server_close()
