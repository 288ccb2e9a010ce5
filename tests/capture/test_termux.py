import os
import subprocess
import sys
from pathlib import Path

import pytest

from edge.capture import cameras
from edge.errors import CameraError
from tests.capture.fakes import NetworkCamera, install_termux
from tests.live import frame_of
from tests.support import CAT
from tools.rig import until


@pytest.fixture
def silent(tmp_path, monkeypatch):
    commands = install_termux(tmp_path / "bin", tmp_path / "shot.jpg", {})
    monkeypatch.setenv("PATH", f"{commands}{os.pathsep}{os.environ['PATH']}")
    (commands / "silent").touch()
    return commands / "silent"


def has_ended(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def test_a_command_that_times_out_leaves_no_child(silent, monkeypatch):
    monkeypatch.setattr(cameras, "TIMEOUT_S", 0.7)
    with pytest.raises(CameraError, match="does not answer"), cameras.open_camera("termux").frame():
        pass
    assert until(lambda: has_ended(int(silent.read_text())), 5)


def test_a_program_that_ends_while_waiting_for_a_fix_leaves_no_child(silent, home, pack):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text('position = "termux"')
    command = [sys.executable, "-m", "edge", "--home", home, "watch"]
    with (
        NetworkCamera(frame_of(CAT)) as camera,
        subprocess.Popen([*command, f"http://127.0.0.1:{camera.server_port}"]) as watch,
    ):
        try:
            child = int(until(silent.read_text))
        finally:
            watch.terminate()
    assert until(lambda: has_ended(child), 5)
