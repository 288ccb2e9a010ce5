import signal
import threading
import time
from contextlib import closing

import pytest

from edge.capture import cameras
from edge.errors import CameraError
from tests.capture.rtsp import RtspServer, age_s

STALL_S = 3


@pytest.fixture
def server(tmp_path):
    with RtspServer(tmp_path) as server:
        yield server


def next_age_s(camera):
    with camera.frame() as frame:
        return age_s(frame.preview)


def test_frames_that_queued_up_while_connecting_or_stalled_are_skipped(server):
    with closing(cameras.open_camera(server.url)) as camera:
        time.sleep(STALL_S)
        assert next_age_s(camera) < STALL_S / 2
        time.sleep(STALL_S)
        assert next_age_s(camera) < STALL_S / 2
        server.signal(signal.SIGSTOP)
        threading.Timer(STALL_S, server.signal, [signal.SIGCONT]).start()
        camera.idle(1)
        assert next_age_s(camera) < STALL_S / 2


def test_a_frozen_server_is_an_error_at_the_first_timeout(server, monkeypatch):
    monkeypatch.setattr(cameras, "TIMEOUT_S", 5)
    with closing(cameras.open_camera(server.url)) as camera:
        next_age_s(camera)
        server.signal(signal.SIGSTOP)
        with pytest.raises(CameraError, match="stopped sending pictures"):
            camera.idle(3)


def test_a_camera_with_rare_key_frames_is_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr(cameras, "TIMEOUT_S", 4)
    with RtspServer(tmp_path, key_frame_s=13) as server:
        time.sleep(1)
        with closing(cameras.open_camera(server.url)) as camera:
            assert next_age_s(camera) < STALL_S / 2
