"""A catalog that does not exist, or is on a full or read-only disk."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from edge import Engine, Settings
from edge.errors import DiskFullError, StorageError, UnreachableError
from edge.sync.device import Syncer
from tests.disks import fill
from tests.live import StillLife, Watch
from tests.support import enter, observation, write_photo
from tools.rig import until

RELEASED_PHONE = Path(__file__).parents[1] / "released/0.1.0/phone"


def test_a_command_that_only_reads_creates_nothing(edgetag, home):
    commands = ("photos", "events", "trips", "status", "search cat", "search --duplicates", "people list", "review")
    for command in (*commands, "places list", "clock list", "tag trust", "doctor"):
        edgetag(*command.split())
    edgetag("sync", status=2)
    assert not home.exists()


@pytest.fixture
def disk(disks, tmp_path):
    return disks.new(tmp_path / "disk")


def block(disks, disk, how):
    if how == "full":
        fill(disk)
    else:
        disks.write_protect(disk)


@pytest.mark.parametrize("how", ["full", "read-only"])
@pytest.mark.parametrize("state", ["closed", "killed before its events were derived"])
def test_listing_search_and_backup_need_no_room(edgetag, engine, home, disks, disk, tmp_path, how, state):
    [photo] = enter(engine, observation("a", "2025-06-14 12:00", concepts=["dog"]))
    if state == "closed":
        engine.status()
        engine.close()
    stuck = shutil.copytree(home, disk / "home", ignore=shutil.ignore_patterns("*-shm"))
    block(disks, disk, how)
    edgetag.environment["EDGETAG_HOME"] = str(stuck)
    assert [event["photos"] for event in edgetag.json("events")] == [[photo]]
    assert [row["id"] for row in edgetag.json("search", "dog", "saturday")] == [photo]
    edgetag("search", "--duplicates")
    assert "catalog.db" in edgetag("tag", "add", "lost", photo, status=1).stderr
    edgetag("backup", tmp_path / "elsewhere/catalog.db")
    assert len(edgetag.json("photos", "--home", tmp_path / "elsewhere")) == 1


@pytest.mark.parametrize("how", ["full", "read-only"])
def test_an_earlier_releases_catalog_is_read_where_it_cannot_be_migrated(disks, disk, pack, how):
    home = shutil.copytree(RELEASED_PHONE, disk / "home")
    block(disks, disk, how)
    with Engine(home) as engine:
        assert engine.search("our hills").total == 6 and len(engine.people.groups()) == 1
        with pytest.raises(StorageError):
            engine.undo()


def test_an_engine_that_began_on_a_full_disk_writes_once_there_is_room(disk, pack):
    with Engine(disk / "home") as engine:
        [photo] = enter(engine, observation("a", "2025-06-14 12:00"))
    filler = fill(disk)
    with Engine(disk / "home") as engine:
        assert len(engine.events()) == 1
        with pytest.raises(DiskFullError):
            engine.rename_event(photo, "Lost")
        filler.unlink()
        engine.rename_event(photo, "Kept")
    with Engine(disk / "home") as engine:
        assert [event.title for event in engine.events()] == ["Kept"]


@pytest.mark.parametrize("full_from_the_start", [False, True])
def test_a_folder_watch_waits_for_room(disk, folder, pack, full_from_the_start):
    Engine(disk / "home").close()
    filler = fill(disk) if full_from_the_start else None
    with Watch(Settings(disk / "home"), folder) as watch:
        if not filler:
            watch.idle()
            filler = fill(disk)
        paths = {write_photo(folder / f"{shot}.jpg", f"2025-06-14 12:0{shot}") for shot in range(3)}
        until(lambda: watch.has_said("is full"))
        watch.idle(3)
        filler.unlink()
        until(lambda: {photo.path for photo in watch.photos()} == paths)
    assert len(watch.photos()) == 3


def test_a_camera_watch_keeps_its_shots_while_the_catalogs_disk_is_full(disk, folder, pack):
    settings = Settings(disk / "home", captures=str(folder), interval_s=0, trust_clock=True)
    with Watch(settings, StillLife) as watch:
        watch.shoot()
        watch.idle()
        filler = fill(disk)
        watch.shutter.set()
        until(lambda: watch.has_said("is full"))
        filler.unlink()
        until(lambda: len(watch.photos()) == 2)


def test_sync_says_that_the_hubs_disk_is_full_and_goes_on_once_it_is_not(new_home, disks, tmp_path):
    disk = disks.new(tmp_path / "hub")
    with new_home() as home:
        phone = home.device("phone")
        phone.sync()
        enter(phone, *(observation(shot, 1_700_000_000 + shot) for shot in range(300)))
        filler = fill(disk, 50_000)
        with closing(Syncer(phone.settings)) as syncer, pytest.raises(UnreachableError, match="its disk is full"):
            syncer.sync(wait_s=1)
        filler.unlink()
        assert phone.sync().problems == [] and home.hub.status().photos == 300


def test_logging_in_to_a_hub_whose_disk_is_full_names_the_cause(new_home, disks, tmp_path):
    disk = disks.new(tmp_path / "hub")
    with new_home() as home:
        browser = home.browser()
        browser.cookies.clear()
        fill(disk)
        response = browser.get("/login?" + home.link.partition("?")[2])
    assert response.status_code == 503 and "No space left" in response.text
