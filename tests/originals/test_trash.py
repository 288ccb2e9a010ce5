"""Removed photos wait in the library's trash, and come back from it."""

import time

import pytest

from edge.ingest.analysis import analyze_file
from edge.originals import trash
from edge.originals.folder import LibraryFolder
from tests.library import NOON, all_files, stored
from tests.roll import write_sidecar
from tests.support import COFFEE, catalog_of, write_photo
from tools.rig import until


@pytest.mark.parametrize("remover", ["hub", "phone"])
def test_a_removed_photo_comes_back_from_the_trash_with_its_tags(own_home, phone, folder, edgetag, remover):
    write_sidecar(path := write_photo(folder / "a.jpg", NOON), keywords=["kite"])
    phone.scan(folder)
    phone.add_tag("ours", path)
    phone.sync()
    before, photo = stored(own_home), phone.photo(path)
    (own_home.hub if remover == "hub" else phone).remove_photos(photo.id)
    phone.sync()
    until(lambda: stored(own_home) == {})
    assert own_home.hub.status().photos == 0
    edgetag("trash", "restore", "--all", "--home", own_home.settings.home)
    phone.sync()
    assert (stored(own_home), own_home.hub.trash()) == (before, [])
    assert {"ours", "kite"} <= {tag.name for tag in own_home.hub.photo(photo.id).tags}


def test_a_renamed_photo_comes_back_from_the_trash_under_its_new_name_alone(own_home, phone, folder):
    path = write_photo(folder / "zorkly.jpg", NOON)
    for name in ("zorkly.jpg", "quuxly.jpg"):
        path = path.rename(folder / name)
        phone.scan(folder)
        phone.sync()
    own_home.hub.remove_photos(phone.photo(path).id)
    own_home.hub.restore_from_trash(own_home.hub.trash()[0].number)
    assert [own_home.hub.search(text).total for text in ("zorkly", "quuxly")] == [0, 1]


def test_a_whole_event_comes_back_from_the_trash_with_its_title_and_label(own_home, phone, folder):
    phone.scan(write_photo(folder / "a.jpg", NOON), write_photo(folder / "b.jpg", NOON, subject=COFFEE))
    phone.sync()
    hub, ids = own_home.hub, [photo.id for photo in phone.photos()]
    hub.rename_event(ids[0], "First flight")
    hub.label_event(ids[0], "Kiting")
    hub.remove_photos(*ids)
    hub.restore_from_trash(*(each.number for each in hub.trash()))
    assert [(event.title, event.label) for event in hub.events()] == [("First flight", "Kiting")]


def test_a_restored_photo_does_not_bring_back_its_events_earlier_title(own_home, phone, folder):
    phone.scan(write_photo(folder / "a.jpg", NOON), write_photo(folder / "b.jpg", NOON, subject=COFFEE))
    phone.sync()
    hub = own_home.hub
    [event] = hub.events()
    hub.rename_event(event, "Earlier")
    hub.remove_photos(event.id)
    hub.rename_event(hub.events()[0], "Later")
    hub.restore_from_trash(hub.trash()[0].number)
    assert [event.title for event in hub.events()] == ["Later"]


def test_restoring_all_twice_at_once_restores_each_photo_once(own_home, phone, folder, edgetag):
    phone.scan(path := write_photo(folder / "a.jpg", NOON))
    phone.sync()
    own_home.hub.remove_photos(phone.photo(path).id)
    with catalog_of(own_home.hub) as db, LibraryFolder(own_home.settings).changing(db):
        both = [edgetag.start("trash", "restore", "--all", "--home", own_home.settings.home) for _ in range(2)]
        time.sleep(2)  # for both to wait for the library
    said = sorted(each.communicate()[1].splitlines()[0] for each in both)
    assert (said, own_home.hub.status().photos) == (["Restored 0 files.", "Restored 1 file."], 1)


def test_a_restore_and_the_running_hub_do_not_both_tag_the_photo(own_home, phone, folder, monkeypatch):
    def slowly(file, *others, **options):
        analyzed.append(file)
        time.sleep(0.5)  # for the other one to find it waiting
        return analyze_file(file, *others, **options)

    phone.scan(path := write_photo(folder / "a.jpg", NOON))
    phone.sync()
    own_home.hub.remove_photos(photo := phone.photo(path).id)
    analyzed = []
    monkeypatch.setattr("edge.ingest.upload_tagging.analyze_file", slowly)
    own_home.hub.restore_from_trash(own_home.hub.trash()[0].number)
    assert len(analyzed) == 1 and "cat" in {tag.name for tag in own_home.hub.photo(photo).tags}


@pytest.mark.parametrize(("days", "left"), [(29, 1), (31, 0)])
def test_the_trash_is_kept_for_30_days(own_home, phone, folder, monkeypatch, days, left):
    phone.scan(path := write_photo(folder / "a.jpg", NOON))
    phone.sync()
    monkeypatch.setattr(trash, "_now_s", lambda db: time.time() - days * 86400)
    own_home.hub.remove_photos(phone.photo(path).id)
    monkeypatch.setattr(trash, "_now_s", lambda db: time.time())
    with catalog_of(own_home.hub) as db:
        trash.empty(db, LibraryFolder(own_home.settings), only_expired=True)
    assert (len(own_home.hub.trash()), len(all_files(own_home))) == (left, left)
