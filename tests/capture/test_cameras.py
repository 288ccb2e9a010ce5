import errno
import os
import sys
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

from edge import Settings
from edge.capture.cameras import name_of, open_camera
from edge.errors import CameraError
from edge.objects.live import LiveDetector
from tests.capture.fakes import Picamera2, Request, install_termux
from tests.live import Watch, frame_of
from tests.support import CAT, COFFEE, OSAKA, picture, write_photo
from tools.rig import until


@pytest.fixture
def settings(home, pack):
    return lambda **more: Settings(**{"home": home, "interval_s": 0, "trust_clock": True} | more)


@pytest.fixture
def pi(monkeypatch):
    monkeypatch.setattr(Picamera2, "in_use", False)
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=Picamera2))


def names(photo):
    return {tag.name for tag in photo.tags}


def test_the_pis_low_resolution_stream_has_the_scenes_colours(pi):
    with closing(open_camera("picamera")) as camera, camera.frame() as frame:
        expected = np.asarray(picture(CAT).resize(frame.preview.shape[1::-1]))[..., ::-1]
    assert frame.preview.shape == (240, 320, 3)
    assert np.abs(frame.preview.astype(int) - expected).mean() < 2


def test_a_padded_stride_is_cut_off(pi, monkeypatch):
    monkeypatch.setattr(Picamera2, "sensor_resolution", (4608, 2592))
    with closing(open_camera("picamera")) as camera, camera.frame() as frame:
        expected = np.asarray(picture(CAT).resize((1278, 720)))[..., ::-1]
    assert np.abs(frame.detail().astype(int) - expected).mean() < 2 and frame.preview.shape == (240, 426, 3)


def test_a_pi_camera_is_watched_through_a_loose_cable(pi, settings, monkeypatch):
    with Watch(settings(), "picamera") as watch:
        photo = watch.shoot()
        monkeypatch.setattr(Picamera2, "connected", False)
        watch.shutter.set()
        until(lambda: watch.has_said("stopped sending pictures"))
        monkeypatch.setattr(Picamera2, "connected", True)
        until(lambda: len(watch.photos()) == 2 or watch.photos("update"))
    assert (photo.width, photo.height) == (1640, 1232) and "cat" in names(photo)
    assert Image.open(photo.path).getexif().get_ifd(0x8769)[0x8827] == 400


def test_a_pi_camera_that_can_focus_keeps_focusing(pi, monkeypatch):
    monkeypatch.setattr(Picamera2, "camera_controls", {"AfMode": (0, 2, 0)})
    with closing(open_camera("picamera")):
        assert Picamera2.in_use.controls == {"AfMode": 2}


def test_a_pi_camera_without_memory_is_closed_and_tried_again(pi, settings, monkeypatch):
    def no_memory(*_, **__):
        raise OSError(errno.ENOMEM, "Cannot map the buffer")

    with Watch(settings(), "picamera") as watch:
        until(lambda: watch.has_said("connected"))
        with monkeypatch.context() as failing:
            failing.setattr(Request, "save", no_memory)
            watch.shutter.set()
            until(lambda: watch.has_said("Cannot map the buffer"))
        until(lambda: watch.has_said("is back"))
        assert "cat" in names(watch.shoot())
    monkeypatch.setattr(Picamera2, "has_memory", False)
    with pytest.raises(CameraError, match="Cannot allocate memory"):
        open_camera("picamera")
    assert not Picamera2.in_use


def test_a_missing_pi_camera_or_library_is_named(pi, monkeypatch):
    monkeypatch.setattr(Picamera2, "connected", False)
    with pytest.raises(CameraError, match="ribbon cable"):
        open_camera("picamera")
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with pytest.raises(CameraError, match="picamera2 cannot be imported"):
        open_camera("picamera")


def test_termux_gives_an_upright_located_photo(settings, tmp_path, monkeypatch):
    shot = write_photo(tmp_path / "shot.jpg", "2020-01-01 00:00", subject=CAT, orientation=6)
    commands = install_termux(tmp_path / "bin", shot, {"latitude": OSAKA[0], "longitude": OSAKA[1], "accuracy": 20})
    monkeypatch.setenv("PATH", f"{commands}{os.pathsep}{os.environ['PATH']}")
    with Watch(settings(position="termux"), "termux:1") as watch:
        until(lambda: watch.has_said("connected"))
        watch.idle()
        photo = watch.shoot()
        shot.unlink()
        watch.shutter.set()
        until(lambda: watch.has_said("termux-camera-photo took no photo"))
    assert (photo.width, photo.height, photo.lat, photo.position_source) == (300, 451, OSAKA[0], "termux")
    assert photo.taken.year > 2020


def test_a_video_is_played_to_its_end(settings, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (320, 240))
    for subject in [CAT] * 10 + [COFFEE] * 10:
        video.write(frame_of(subject))
    video.release()
    with Watch(settings(on_change=True, kinds=["any"]), tmp_path / "clip.avi") as watch:
        watch.join()
    assert ["coffee" in names(photo) for photo in watch.photos()] == [True]


def test_a_real_video_gives_a_photo_of_the_right_size(settings, data):
    with Watch(settings(interval_s=0.5), data / "video/news.mp4") as watch:
        photos = until(lambda: watch.photos() if len(watch.photos()) >= 3 else None)
    clip = cv2.VideoCapture(str(data / "video/news.mp4"))
    assert (photos[0].width, photos[0].camera) == (clip.get(cv2.CAP_PROP_FRAME_WIDTH), "news.mp4")


@pytest.mark.parametrize(
    "url",
    ["rtsp://admin:s3cret@cam:554/live", "rtsp://admin:s3c@ret@cam:554", "rtsp://cam:554/user=admin&password=s3cret"],
)
def test_a_cameras_name_holds_no_password(url):
    assert name_of(url) == "cam:554"


@pytest.mark.parametrize(
    "url", ["rtsp://admin:s3/c@r#et@cam:554", "http://cam/v?user=me@x.org&pwd=s3cret", "rtsp://cam/password=my@s3cret"]
)
def test_a_url_whose_host_is_in_doubt_gives_no_part_of_itself(url):
    assert name_of(url) == "network camera"


def test_a_pi_camera_is_watched_for_visitors_through_its_second_stream(pi, settings, monkeypatch):
    shapes, classify = [], LiveDetector.classify
    monkeypatch.setattr(
        LiveDetector, "classify", lambda self, frame: shapes.append(frame.shape) or classify(self, frame)
    )
    with Watch(settings(on_change=True), "picamera") as watch:
        until(lambda: len(shapes) >= 2)
    assert set(shapes) == {(720, 960, 3)} and watch.photos() == []
