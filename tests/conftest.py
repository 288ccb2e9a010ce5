import json
import os
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from edge import Engine, Settings
from edge.clocks.zones import Zones
from edge.settings import DEFAULT_MODEL, LARGE_MODEL, default_models
from edge.vision.packs import find_pack
from edge.vision.siglip.pack import ENABLE_COMMAND, fetch_large_pack
from tests.disks import Disks
from tests.people_support import Portraits
from tests.support import unavailable
from tools.datasets import face_models
from tools.rig import Mosquitto, find_mosquitto

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Build the wheel first. It takes longest, and at the end the other workers would only wait for it."""
    items.sort(key=lambda item: item.path.name != "test_packaging.py")


@pytest.fixture(scope="session")
def pack():
    """The real model, downloaded once into the usual cache."""
    return find_pack(default_models(), DEFAULT_MODEL)


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("EDGETAG_DATA")
    if not folder or not Path(folder).is_dir():
        unavailable("EDGETAG_DATA does not name the folder of public data sets")
    return Path(folder).resolve()


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


@pytest.fixture
def engine(home, pack):
    with Engine(Settings(home=home, timezone="UTC")) as engine:
        yield engine


@pytest.fixture
def disks():
    with closing(Disks()) as mounted:
        yield mounted


class Command:
    """The real `edgetag` command, in a process of its own."""

    def __init__(self, home):
        self.environment = os.environ | {"EDGETAG_HOME": str(home), "EDGETAG_DEBUG": "1"}

    def start(self, *arguments, prefix=(), **options):
        command = [*prefix, sys.executable, "-m", "edge", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=self.environment, text=True, **pipes, **options)

    def __call__(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(timeout=300)
        assert "Traceback" not in stderr, stderr
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def json(self, *arguments):
        return [json.loads(line) for line in self(*arguments, "--json").stdout.splitlines()]


@pytest.fixture
def edgetag(home, pack):
    return Command(home)


@pytest.fixture
def mosquitto(tmp_path):
    if not find_mosquitto():
        unavailable("mosquitto is not installed")
    with Mosquitto(tmp_path / "mosquitto", ["a", "b", "garden", "phone"]) as broker:
        yield broker


@pytest.fixture
def new_home(tmp_path):
    from tests.household import Home  # not at the top: a device has none of the hub's packages

    return partial(Home, tmp_path)


@pytest.fixture
def own_home(new_home):
    with new_home() as running:
        yield running


@pytest.fixture(params=["embedded", "mosquitto"])
def any_home(request, new_home):
    with new_home(request.getfixturevalue("mosquitto") if request.param == "mosquitto" else None) as running:
        yield running


@pytest.fixture(scope="session")
def face_files(data):
    if not all(path.is_file() for path in face_models(data)):
        unavailable("the face models are not in `models`, beside the data folder")
    return face_models(data)


@pytest.fixture(scope="session")
def portraits(data):
    return Portraits(data)


@pytest.fixture(scope="session")
def tiny_weights(tmp_path_factory):
    """A folder with the tiny model's published files, and their manifest."""
    from tests.large_model import write_tiny_weights

    folder = tmp_path_factory.mktemp("published")
    return folder, write_tiny_weights(folder)


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory, tiny_weights, pack):
    """A models folder with the real small model, and the tiny one in the large one's place."""
    from edge.vision.siglip.build import build_pack

    (published, manifest), models = tiny_weights, tmp_path_factory.mktemp("models")
    Zones(Settings()).prepare()
    for path in (each for each in default_models().glob("[!.]*") if each.name != LARGE_MODEL):
        (models / path.name).symlink_to(path)
    build_pack(published / "model.safetensors", published / "tokenizer.model", manifest, models / LARGE_MODEL)
    return models


@pytest.fixture
def tiny_engine(home, tiny_models):
    """An engine with the tiny model on."""
    with Engine(Settings(home=home, timezone="UTC", models=tiny_models)) as engine:
        engine.enable_large_model()
        yield engine


@pytest.fixture(scope="session")
def large_pack():
    """The real large model. Only CI downloads it."""
    if not os.environ.get("CI") and not (default_models() / LARGE_MODEL).exists():
        unavailable(f"the large model is not installed; `{ENABLE_COMMAND}` gets it")
    return fetch_large_pack(default_models())
