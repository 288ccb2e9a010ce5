"""The programs in examples/, each run as a user would."""

import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

from tests.garden import garden, visitor
from tests.vision.test_packs import own_classifier
from tools.rig import HUB_USER, Process, until

ROOT = Path(__file__).parents[1]


def example(name, *arguments):
    return [sys.executable, ROOT / "examples" / f"{name}.py", *arguments]


@pytest.fixture
def clip(data, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (640, 360))
    for _, frame in garden(data, visitor(data, "fox", 2, walk_s=5)).frames(8, 5):
        video.write(frame)
    video.release()
    return tmp_path / "clip.avi"


def test_the_picamera2_loop_sees_a_visit_and_the_subscriber_hears_of_it(
    clip, home, pack, mosquitto, tmp_path, monkeypatch
):
    fake = f"from tests.capture.fakes import VideoPicamera2 as Picamera2\nPicamera2.video = {str(clip)!r}"
    (tmp_path / "picamera2.py").write_text(fake)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{ROOT}")
    monkeypatch.setenv("EDGETAG_HOME", str(home))
    home.mkdir()
    (home / "config.toml").write_text(f'ha_broker = "{mosquitto.url(HUB_USER)}"')
    with Process(example("mqtt_subscriber", mosquitto.url("homeassistant")), tmp_path / "heard") as subscriber:
        until(lambda: "Success" in subscriber.log.read_text())
        with Process(example("picamera2_loop"), tmp_path / "seen") as loop:
            until(lambda: "Fox in the garden" in loop.log.read_text() and "garden: " in subscriber.log.read_text())


def test_the_bird_feeder_names_its_visitor_with_its_own_model(clip, edgetag, pack, tmp_path):
    shutil.copytree(pack.folder, tmp_path / "models" / pack.folder.name)
    for zones in pack.folder.parent.glob("zones-*"):
        (tmp_path / "models" / zones.name).symlink_to(zones)
    edgetag.environment["EDGETAG_MODELS"] = str(tmp_path / "models")
    edgetag("models", "add", own_classifier(tmp_path / "own", labels="Red kite\nGreenfinch\nBlue tit", threshold=0.3))
    command = example("bird_feeder", "colours", clip, "2025-06-14T06:30")
    printed = subprocess.check_output(command, env=edgetag.environment, text=True)
    assert printed in [f"{bird} at the feeder, 06:30\n" for bird in ("Red kite", "Greenfinch", "Blue tit")]
