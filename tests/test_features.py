"""A new feature needs only its declarations, and gets along with peers that lack it."""

import shutil
from contextlib import contextmanager
from unittest import mock

import pytest

from edge import Engine, features
from edge.catalog import edits, jobs
from edge.errors import RejectedError
from edge.records import Edit
from edge.sync import versions
from edge.sync.hub_replica import HubReplica
from edge.sync.status import peer_statuses
from edge.tags.image_model import ImageModel
from tests.pins import PINS, Colour, ColourModel
from tests.support import catalog_of, enter, exiftool, observation, sql_rows, sql_value, write_photo

NOON = "2025-06-14 12:00"
PIN_COUNT = "SELECT value FROM meta WHERE name = 'pins'"
MODELS = "SELECT model FROM embeddings ORDER BY model"


@contextmanager
def next_release():
    """Have every catalog that is opened in the block know of pins."""
    with mock.patch.object(features, "FEATURES", (*features.FEATURES, PINS)):
        yield


def pin(engine, photo):
    with next_release(), catalog_of(engine) as db, jobs.editing(db):
        edits.record(db, [Edit("pin", photo)])


def upgrade(home):
    home.stop()
    with next_release():
        home.start()
        home.device("only to wait for the hub").sync()


def test_a_new_kind_of_edit_runs_its_job_and_is_undone(engine):
    [photo] = enter(engine, observation("a", NOON))
    pin(engine, photo)
    assert sql_value(engine, PIN_COUNT) == "1"
    with next_release(), Engine(engine.settings) as upgraded:
        assert upgraded.describe_edits(upgraded.undo()) == "pinning a photo"
    assert sql_value(engine, PIN_COUNT) == "0"


def test_only_a_new_analyzer_looks_at_known_photos_and_its_vector_is_kept_beside_the_other(engine, folder, monkeypatch):
    engine.scan(write_photo(folder / "a.jpg", NOON))
    monkeypatch.setattr(ImageModel, "analyze", lambda *_: pytest.fail("the image model ran again"))
    with next_release(), Engine(engine.settings) as upgraded:
        assert (upgraded.scan(folder).updated, upgraded.scan(folder).unchanged) == (1, 1)
        assert upgraded.search(like=folder / "a.jpg").total == 0
    assert sql_rows(engine, MODELS) == [("colour",), ("mobilenetv3",)]


def test_a_new_version_of_an_analyzer_looks_again(engine, folder, monkeypatch):
    with next_release(), Engine(engine.settings) as upgraded:
        upgraded.scan(write_photo(folder / "a.jpg", NOON))
        monkeypatch.setattr(ColourModel, "version", "2")
        assert upgraded.scan(folder).updated == 1
    assert sql_value(engine, "SELECT version FROM analyses WHERE analyzer = 'colour'") == "2"


def test_what_an_older_hub_cannot_take_reaches_it_after_its_upgrade(own_home, folder):
    with next_release():
        device = own_home.device("a")
        device.scan(write_photo(folder / "a.jpg", NOON))
        pin(device, device.photo(folder / "a.jpg").id)
        report = device.sync()
    assert (report.problems, report.held, peer_statuses(device.settings)[0].held) == ([], 2, 2)
    assert own_home.hub.status().photos == 1 and sql_rows(own_home.hub, MODELS) == [("mobilenetv3",)]

    upgrade(own_home)
    with next_release():
        assert device.sync().held == 0
    assert sql_value(own_home.hub, PIN_COUNT) == "1"
    assert sql_rows(own_home.hub, MODELS) == [("colour",), ("mobilenetv3",)]


def test_what_an_older_device_cannot_take_reaches_it_after_its_upgrade(own_home):
    upgrade(own_home)
    device = own_home.device("a")
    [photo] = enter(device, observation("a", NOON))
    device.sync()
    pin(own_home.hub, photo)
    assert device.sync().problems == [] and sql_value(device, PIN_COUNT) is None
    with next_release():
        device.sync()
    assert sql_value(device, PIN_COUNT) == "1"


def test_a_rejected_record_is_sent_again_once_the_hub_has_changed_and_not_before(own_home, monkeypatch):
    def reject(*_):
        raise RejectedError("a value that this release does not allow")

    device = own_home.device("a")
    enter(device, observation("a", NOON))
    with mock.patch.object(HubReplica, "apply", reject):
        assert device.sync().problems
    device.sync()
    assert own_home.hub.status().photos == 0
    monkeypatch.setattr(versions, "REVISION", versions.REVISION + 1)
    device.sync()
    assert own_home.hub.thumbnail(next(device.photos()).id)


def test_a_peer_that_does_not_say_what_it_accepts_is_sent_all_that_the_first_release_knew():
    assert set(versions.FIRST_ACCEPTED) <= set(versions.accepted_by(features.Features(features.FEATURES)))


@pytest.mark.parametrize("scanned", ["", "a-backup.jpg"], ids=["both files", "only the backup"])
def test_a_new_analyzer_sees_a_turned_photo_and_not_its_backup(engine, folder, monkeypatch, scanned):
    backup = write_photo(folder / "a-backup.jpg", NOON)
    turned = shutil.copy(backup, folder / "b.jpg")
    engine.scan(folder)
    exiftool("-Orientation#=6", turned)
    engine.scan(folder)
    monkeypatch.setattr(ColourModel, "analyze", lambda _, picture: Colour("1", str(picture.size).encode()))
    with next_release(), Engine(engine.settings) as upgraded:
        upgraded.scan(folder / scanned)
        assert upgraded.scan(folder).unchanged == 2
    assert sql_value(engine, "SELECT vector FROM embeddings WHERE model = 'colour'") == b"(300, 451)"
