"""A real RTSP camera on loopback: mediamtx, fed with H.264 in which each frame shows when it was made."""

import socket
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np

from tests.support import program
from tools.rig import Process, free_port, until

FPS, BITS, BAR_PX = 25, 20, 16


def _hundredths():
    return int(time.monotonic() * 100) % 2**BITS


def age_s(frame):
    """How long ago a frame of this camera was made. Its bars are the bits of that time."""
    width = frame.shape[1] / BITS
    made = sum(int(frame[20, int((bit + 0.5) * width), 1] > 128) << bit for bit in range(BITS))
    return (_hundredths() - made) % 2**BITS / 100


class RtspServer(Process):
    def __init__(self, folder, key_frame_s=2):
        self._key_frame_s = key_frame_s
        self._port, self._stop = free_port(), threading.Event()
        self.url = f"rtsp://127.0.0.1:{self._port}/garden"
        off = "".join(f"{server}: no\n" for server in ("rtmp", "hls", "webrtc", "srt"))
        (folder / "mediamtx.yml").write_text(
            f"{off}rtspAddress: 127.0.0.1:{self._port}\nrtspTransports: [tcp]\npaths:\n  garden:\n"
        )
        super().__init__([program("mediamtx"), folder / "mediamtx.yml"], folder / "mediamtx.log")

    def __enter__(self):
        self.start()
        until(self._listens)
        self._publisher = threading.Thread(target=self._publish)
        self._publisher.start()
        until(lambda: b"is publishing" in self.log.read_bytes())
        return self

    def __exit__(self, *_):
        self._stop.set()
        self.kill()
        self._publisher.join()

    def signal(self, number):
        self._popen.send_signal(number)

    def _listens(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
            return True
        return False

    def _publish(self):
        options = {"tune": "zerolatency", "g": str(self._key_frame_s * FPS), "sc_threshold": "0"}
        with suppress(av.FFmpegError), av.open(self.url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as output:
            stream = output.add_stream("libx264", FPS, options=options)
            stream.codec_context.width, stream.codec_context.height = BITS * BAR_PX, 240
            started = time.monotonic()
            while not self._stop.wait(1 / FPS):
                bars = (_hundredths() >> np.arange(BITS) & 1).astype(np.uint8).repeat(BAR_PX) * 255
                frame = av.VideoFrame.from_ndarray(np.tile(bars, (240, 1)), "gray")
                frame.pts, frame.time_base = round((time.monotonic() - started) * FPS), Fraction(1, FPS)
                output.mux(stream.encode(frame))
