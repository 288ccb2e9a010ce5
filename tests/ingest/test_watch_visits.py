"""`watch --on-change` from the camera to the catalog, with the real model."""

import shutil
import threading
from datetime import datetime, timedelta

import pytest

from edge import Engine, Settings
from edge.ingest.retention import enforce_retention
from edge.objects.classifier import CropClassifier
from tests.garden import GardenCamera, garden, visitor
from tests.live import Watch
from tests.support import catalog_of
from tools.rig import until

LAWN = {"garden": [[0, 0.5], [1, 0.5], [1, 1], [0, 1]]}


@pytest.fixture
def watching(home, pack):
    def start(camera, **settings):
        return Watch(
            Settings(home, **{"on_change": True, "visit_quiet_s": 3, "trust_clock": True} | settings), lambda: camera
        )

    return start


def ended(watch):
    return [update.event for update in watch.events() if update.change == "end"]


def test_a_visit_opens_and_ends_and_its_photos_alone_bring_it_back(watching, data, home, tmp_path, own_home):
    with watching(GardenCamera(garden(data, visitor(data, "fox", 2))), zones=LAWN) as watch:
        [visit] = until(lambda: ended(watch))
    assert visit.title == f"Fox in the garden, {visit.start:%H:%M}" and visit.start < visit.end < datetime.now()
    assert [update.change for update in watch.events()].count("new") == 1
    assert all([each.kind for each in photo.objects] == ["animal"] for photo in watch.photos())
    # As after a power cut between saving and cataloguing; and on a hub, which has none of the camera's settings.
    other = own_home.device("garden")
    other.scan(shutil.copytree(home / "captures", tmp_path / "card"))
    other.sync()
    assert other.events() == own_home.hub.events() == [visit]
    assert [photo.objects for photo in own_home.hub.photos()] == [photo.objects for photo in other.photos()]


def test_a_slow_model_drops_looks_but_no_timed_photo_and_no_visit(watching, data, monkeypatch):
    is_stuck, may_go_on, classify = threading.Event(), threading.Event(), CropClassifier.classify

    def slowly(*given):
        if camera.time_s > 3 and threading.current_thread().name.startswith("objects"):
            is_stuck.set()
            may_go_on.wait()
        return classify(*given)

    monkeypatch.setattr(CropClassifier, "classify", slowly)
    camera = GardenCamera(garden(data, visitor(data, "fox", 3, rest_s=1000)))
    with watching(camera, interval_s=0.5) as watch:
        try:
            until(is_stuck.is_set)
            count = len(watch.photos())
            until(lambda: len(watch.photos()) >= count + 4)
        finally:
            may_go_on.set()
        until(lambda: any(update.event.kinds == ("animal",) for update in watch.events()))


def test_retention_drops_empty_frames_before_older_ones_with_objects(watching, data, home):
    camera = GardenCamera(garden(data, visitor(data, "fox", 2)))
    with watching(camera) as watch:
        until(lambda: ended(watch))
        empty = [watch.shoot() for _ in range(3)]
    files = set(home.glob("captures/*/*.jpg"))
    with Engine(home) as engine, catalog_of(engine) as db:
        engine.star(empty[0].id)
        unstarred = sum(path.stat().st_size for path in files - {empty[0].path})
        limit_mb = (unstarred - 1.5 * empty[1].path.stat().st_size) / 1e6
        enforce_retention(db, engine.settings.overridden(keep_mb=limit_mb), None)
    assert files - set(home.glob("captures/*/*.jpg")) == {empty[1].path, empty[2].path}


def test_a_timed_photo_has_the_visitor_who_has_long_kept_still(watching, data):
    camera = GardenCamera(garden(data, visitor(data, "fox", 1, rest_s=1000)))
    with watching(camera) as watch:
        until(lambda: camera.time_s > 8)
        asked = []
        for _ in range(5):
            watch.shutter.set()
            until(lambda: not watch.shutter.is_set())
            asked.append(datetime.now().replace(microsecond=0))
        until(lambda: sum(photo.taken >= asked[0] - timedelta(seconds=1) for photo in watch.photos()) >= 5)
    assert all(photo.objects for photo in watch.photos())
