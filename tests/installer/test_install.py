"""`tools/install` on a folder that stands for a machine.

edgetag, its catalog and its backups are real. systemctl is a stand-in, and each environment a link to the tests' own.
"""

import getpass
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from edge import Engine
from tests.networks import Network
from tests.support import program, write_photo
from tools.installer import checks, environment, services
from tools.installer.config import camera_settings, with_values
from tools.installer.steps import Request, install, uninstall
from tools.installer.system import InstallError, System

ROOT = Path(__file__).parents[2]
# A service runs unless its environment has a file named "broken".
SYSTEMCTL = """#!/bin/sh
echo "$@" >>"$MACHINE/systemctl.log"
if [ "$1" = show ]; then if [ -e "$MACHINE/opt/edgetag/broken" ]; then echo 0; else echo 7; fi; fi
"""


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def link_environment(target):
    write_program(target / "bin/python", f'#!/bin/sh\nexec {sys.executable} "$@"')
    write_program(target / "bin/edgetag", f'#!/bin/sh\nexec {sys.executable} -m edge "$@"')
    (target / "pyvenv.cfg").touch()


class Machine:
    def __init__(self, folder, pack, monkeypatch):
        self.system, self.bundle = System(folder / "machine", getpass.getuser()), folder / "bundle"
        self.extras, self.is_broken = None, False
        shutil.copytree(pack.folder, self.bundle / "pack")
        (self.bundle / "bundle.json").write_text(json.dumps(checks.this_platform()))
        self.system.models.mkdir(parents=True)
        for zones in pack.folder.parent.glob("zones-*"):
            (self.system.models / zones.name).symlink_to(zones)
        write_program(folder / "bin/systemctl", SYSTEMCTL)
        write_program(folder / "bin/journalctl", "#!/bin/sh\necho its last words")
        monkeypatch.setenv("PATH", f"{folder / 'bin'}:{os.environ['PATH']}")
        monkeypatch.setenv("MACHINE", str(self.system.root))
        monkeypatch.setattr(services, "PROVING_S", 0)
        monkeypatch.setattr(environment, "build_environment", self._build)

    def _build(self, source, target, scratch, extras, is_camera):
        link_environment(target)
        self.extras = set(extras)
        if self.is_broken:
            (target / "broken").touch()

    def install(self, role="camera", **options):
        install(self.system, Request(role, **options), self.bundle)

    def files(self):
        return {path: path.is_file() and path.read_bytes() for path in self.system.root.rglob("*") if not path.is_dir()}

    def config(self):
        return tomllib.loads((self.system.home / "config.toml").read_text())

    def set_up_by_hand(self):
        """As the first release's guide had it, with a catalog of that release."""
        link_environment(self.system.current)
        (self.system.current / "lib/python3.11/site-packages/onnxruntime").mkdir(parents=True)
        write_program(self.system.unit_file("camera"), "the first unit")
        shutil.copy(ROOT / "tests/released/0.1.0/phone/catalog.db", self.system.home)
        (self.system.home / "config.toml").write_text('source = "/srv"  # mine\n')

    def schema(self, name="catalog.db"):
        with closing(sqlite3.connect(self.system.home / name)) as db:
            return db.execute("PRAGMA user_version").fetchone()[0]


@pytest.fixture
def machine(tmp_path, pack, monkeypatch):
    return Machine(tmp_path, pack, monkeypatch)


def test_a_new_camera_is_set_up_joined_and_started(machine, own_home, folder, capsys):
    machine.install(code=str(own_home.household.invite("garden")), source=str(folder), name="garden")
    system, said = machine.system, capsys.readouterr().err
    assert machine.config() == {"source": str(folder), "camera_name": "garden"} and machine.extras == set()
    assert "Joined as garden" in said and "every hash matches" in said and "The camera is running" in said
    assert system.unit_file("camera").read_bytes() == (ROOT / "tools/deploy/edgetag.service").read_bytes()
    assert "enable edgetag.service\nrestart edgetag.service" in (system.root / "systemctl.log").read_text()
    assert [*system.environments.iterdir()] == [system.current.resolve()] and os.access(system.command, os.X_OK)


def test_an_upgrade_takes_over_an_install_by_hand_and_keeps_its_settings_and_extras(machine):
    machine.set_up_by_hand()
    machine.install()
    assert (machine.schema("before-upgrade.db"), machine.extras) == (1, {"onnx"}) and machine.schema() > 1
    assert (machine.system.home / "config.toml").read_text() == 'source = "/srv"  # mine\n'
    assert [*machine.system.environments.iterdir()] == [machine.system.current.resolve()]


def test_an_upgrade_that_does_not_start_goes_back(machine, capsys):
    machine.set_up_by_hand()
    machine.is_broken = True
    with pytest.raises(InstallError, match="earlier version is running again"):
        machine.install("hub")
    system = machine.system
    assert "its last words" in capsys.readouterr().err and machine.schema() == 1
    assert system.installed_roles() == ["camera"] and system.unit_file("camera").read_text() == "the first unit"
    assert environment.extras_in(system.current) == {"onnx"} and len([*system.environments.iterdir()]) == 1


def test_a_mistake_in_the_settings_is_found_before_a_service_is_stopped(machine):
    machine.set_up_by_hand()
    (machine.system.home / "config.toml").write_text("keep_md = 3")
    before = machine.files()
    with pytest.raises(InstallError, match=r"var/lib/edgetag/config\.toml.*keep_md"):
        machine.install("hub")
    assert machine.files() == before


def test_a_camera_in_place_of_a_folder_looks_for_visitors(machine, folder):
    (machine.system.home / "config.toml").write_text(f'source = "{folder}"')
    assert camera_settings(machine.system, "rtsp://127.0.0.1/a", None)["on_change"]
    (machine.system.home / "config.toml").write_text('source = "picamera"')
    assert "on_change" not in camera_settings(machine.system, "rtsp://127.0.0.1/a", None)


def test_a_folder_that_the_service_cannot_read_is_refused(tmp_path):
    (tmp_path / "private").mkdir(mode=0o300)
    user = getpass.getuser() if os.geteuid() else "not-made-yet"
    with pytest.raises(InstallError, match=f"user {user}, who cannot read"):
        camera_settings(System(tmp_path, user), str(tmp_path / "private"), None)


def test_a_wrong_code_still_leaves_a_running_camera(machine, folder):
    with pytest.raises(InstallError, match="has not joined"):
        machine.install(code="abc", source=str(folder))
    assert "restart edgetag.service" in (machine.system.root / "systemctl.log").read_text()


def test_uninstalling_keeps_the_data_and_nothing_else(machine, folder):
    machine.install(source=str(folder))
    with Engine(machine.system.home) as engine:
        engine.scan(write_photo(folder / "a.jpg"))
    data = {path: content for path, content in machine.files().items() if path.is_relative_to(machine.system.home)}
    uninstall(machine.system)
    (machine.system.root / "systemctl.log").unlink()
    assert machine.files() == data and machine.system.home / "catalog.db" in data


@pytest.mark.parametrize("cause", ["no room", "for Python 3.9", "No camera is attached", "names nothing"])
def test_a_refusal_changes_nothing(machine, disks, cause):
    source = {"No camera is attached": None, "names nothing": "/dev/video987"}.get(cause, "rtsp://127.0.0.1/a")
    if cause == "no room":
        disks.new(machine.system.root / "opt", 900)
    if cause == "for Python 3.9":
        (machine.bundle / "bundle.json").write_text(json.dumps(checks.this_platform() | {"python": "3.9"}))
    before = machine.files()
    with pytest.raises(InstallError, match=cause):
        machine.install(source=source)
    assert machine.files() == before and not machine.system.environments.exists()


def test_without_a_network_nothing_is_left(tmp_path):
    script = """import pathlib, sys
from tools.installer import steps, system
steps.install(system.System(pathlib.Path(sys.argv[1])), steps.Request("hub"), system.SOURCE)"""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
    with closing(Network()) as network:
        command = [*network.host("pi", "192.168.77.9"), sys.executable, "-c", script, tmp_path]
        done = subprocess.run(command, cwd=ROOT, env=variables | {"PIP_CONFIG_FILE": os.devnull}, capture_output=True)
    assert b"Check the network" in done.stderr and [*tmp_path.rglob("*")] == [tmp_path / "opt"]


def test_a_32_bit_system_is_refused(tmp_path):
    write_program(tmp_path / "getconf", "#!/bin/sh\necho 32")
    variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run([ROOT / "tools/install", "--help"], env=variables, capture_output=True, text=True)
    assert done.returncode == 1 and "32-bit" in done.stderr


@pytest.mark.parametrize(
    "text",
    [
        "",
        "keep_mb = 5  # no last newline",
        '# source = "a"\r\n  "source"="b"\r\n',
        'region = [\n  [0, 1]\n]\n[zones]\nsource = "a zone"\n',
    ],
)
def test_a_setting_is_changed_and_no_other(text):
    values = {"source": 'rtsp://a:"\\$(b)@é/\n[x]', "on_change": True}
    assert tomllib.loads(with_values(text, values)) == tomllib.loads(text) | values


@pytest.fixture
def termux(tmp_path, pack):
    """Runs the script with stand-ins for Termux's commands and pip, which note how they were called."""
    for name in ("pkg", "pip", "apt-get", "termux-setup-storage"):
        write_program(tmp_path / "bin" / name, f'#!/bin/sh\necho {name} "$@" >>~/log; [ "$FAILS" != {name} ]')
    write_program(tmp_path / "bin/dpkg", '#!/bin/sh\n[ "$FAILS" = dpkg ] && echo arm || echo aarch64')
    link_environment(tmp_path)
    (tmp_path / "storage").mkdir()
    (tmp_path / "log").touch()

    def run(fails=""):
        variables = {"HOME": str(tmp_path), "PATH": f"{tmp_path / 'bin'}:/usr/bin:/bin", "FAILS": fails}
        command = [program("bash"), ROOT / "tools/install-termux", pack.folder]
        return subprocess.run(command, env=variables, capture_output=True, text=True), (tmp_path / "log").read_text()

    return run


def test_termux_gets_both_runtimes_and_keeps_its_own_pillow(termux):
    done, log = termux()
    assert done.returncode == 0 and "every hash matches" in done.stdout and "in the background" in done.stderr
    assert "python-onnxruntime" in log and "pip install --no-deps pillow-heif" in log


@pytest.mark.parametrize(("fails", "cause"), [("dpkg", "32-bit"), ("apt-get", "Check the network")])
def test_termux_is_refused_before_anything_is_installed(termux, fails, cause):
    done, log = termux(fails)
    assert done.returncode == 1 and cause in done.stderr and "install" not in log
