"""Faces across a household."""

import shutil

import pytest

from edge import library
from edge.home_assistant import discovery
from edge.people.records import FaceModel
from tests.people_support import MODEL, files_holding, people_in, switch_on, vector_of, with_faces
from tests.support import catalog_of, enter, sql_rows, sql_value, sync_all

NAME = "Wilhelmina"


def test_named_on_one_device_recognised_on_another_and_forgotten_on_both(any_home, tmp_path, portraits, face_files):
    a, b = any_home.device("a"), any_home.device("b")
    mine = portraits.write(tmp_path / "mine", 0, range(3))
    portraits.write(tmp_path / "theirs", 1, range(1))
    for device, folder in ((a, "mine"), (b, "theirs")):
        device.people.enable(*face_files)
        device.scan(tmp_path / folder)
    a.people.name(NAME, *mine)
    sync_all(a, b)
    assert files_holding(NAME.encode(), b.settings.home) == []
    a.people.share()
    sync_all(a, b)
    portraits.write(tmp_path / "theirs", 0, range(5, 7))
    for device, folder in ((a, "mine"), (b, "theirs")):
        device.scan(tmp_path / folder, xmp=True)
    assert people_in(b) == [(NAME,), (NAME,), ()]  # with no word from the hub since
    sync_all(a, b)
    assert any_home.hub.events()[0].people == (NAME,)
    assert not any(files_holding(jpeg, b.settings.home) for (jpeg,) in sql_rows(a, "SELECT jpeg FROM portraits"))
    vectors = [
        row
        for device in (a, b)
        for (row,) in sql_rows(device, "SELECT vector FROM faces JOIN sightings USING (photo, number)")
    ]
    assert len(vectors) == 5 and len(files_holding(NAME.encode(), tmp_path / "mine", tmp_path / "theirs")) == 5

    b.people.forget(NAME)
    sync_all(b)
    assert people_in(a) == [(NAME,)] * 3
    sync_all(a, b)
    assert [files_holding(trace, tmp_path) for trace in (NAME.encode(), *vectors)] == [[]] * 6
    assert b.people.groups() and any_home.hub.status().photos == 6


@pytest.fixture
def pair(own_home):
    a, b = own_home.device("a"), own_home.device("b")
    switch_on(a, b)
    a.people.name(NAME, *enter(a, with_faces(0, 1)))
    enter(b, with_faces(1, 1))
    return a, b


def test_an_engine_goes_only_to_devices_with_its_model_and_only_while_it_is_shared(own_home, pair):
    (a, b), off, other = pair, own_home.device("off"), own_home.device("other")
    switch_on(other, model=FaceModel("1" * 12, 0.5, 0.5))
    a.people.use_engine("lda")
    a.people.share()
    sync_all(a, b, off, other)
    assert people_in(b) == [(NAME,)] and files_holding(NAME.encode(), off.settings.home, other.settings.home) == []
    switch_on(off)
    sync_all(off)
    assert [person.name for person in off.people.known()] == [NAME]
    a.people.share(False)
    sync_all(a, b)
    assert people_in(b) == [()]
    a.undo()
    sync_all(a, b)
    assert people_in(b) == [(NAME,)]
    own_home.household.unpair("a")
    sync_all(b)
    assert people_in(b) == [()]


def test_a_name_given_on_the_hub_reaches_the_household_while_the_photos_device_is_away(own_home, pair):
    a, b = pair
    [photo] = enter(a, with_faces(2, 2))
    enter(b, with_faces(3, 2))
    a.people.share()
    sync_all(a)
    own_home.hub.people.name("Bo", photo)
    sync_all(b)
    assert people_in(b) == [(NAME,), ("Bo",)]
    sync_all(a)
    assert a.photo(photo).people == ("Bo",)


def test_a_members_devices_pool_their_faces(own_home):
    phone, tablet, other = (
        own_home.device("phone", member="Ann"),
        own_home.device("tablet", member="ann"),
        own_home.device("b"),
    )
    switch_on(phone, tablet, other)
    for number, device in enumerate((phone, tablet)):
        device.people.name(f"P{number}", *enter(device, with_faces(0, number)))
        device.people.share()
    sync_all(phone, tablet, other)
    assert sql_value(other, "SELECT count(*) FROM learned") == 1
    assert [len(device.people.known()) for device in (phone, tablet, other)] == [2, 2, 2]


def test_a_face_that_only_the_hub_knew_and_a_name_given_meanwhile_are_erased_too(own_home, pair, tmp_path):
    a, b = pair
    sync_all(a, b)
    assert people_in(b) == [()] and people_in(own_home.hub) == [(NAME,)] * 2
    own_home.hub.people.forget(NAME)
    for _ in range(5):  # so that its clock is ahead of the hub's
        a.people.name(NAME, *enter(a, with_faces(9, 5)))
    sync_all(a, b)
    traces = NAME.encode(), vector_of(1, 0), vector_of(1, 1), vector_of(5, 9)
    assert [files_holding(trace, tmp_path) for trace in traces] == [[]] * 4


@pytest.mark.parametrize("whole_folder", [False, True])
def test_a_restored_hub_does_not_bring_them_back(own_home, pair, tmp_path_factory, tmp_path, whole_folder):
    (a, b), home, backup = pair, own_home.settings.home, tmp_path_factory.mktemp("backup") / "hub.db"
    a.people.share()
    sync_all(a, b)
    own_home.hub.backup(backup)
    own_home.hub.people.forget(NAME)
    sync_all(a, b)
    own_home.stop()
    for file in [*home.glob("catalog.db*"), *[home / "forgotten.txt"] * whole_folder]:
        file.unlink()
    shutil.copy(backup, home / "catalog.db")
    own_home.start()
    assert bool(own_home.hub.people.known()) == whole_folder
    sync_all(b, a)
    assert [files_holding(trace, tmp_path) for trace in (NAME.encode(), vector_of(1, 0))] == [[], []]


def test_vectors_of_the_wrong_size_are_rejected(own_home, pair):
    sync_all(*pair)
    photo = {"kind": "photo", "id": "a" * 32, "time": {"source": "exif", "kind": "wall", "seconds": 0}}
    photo |= {"files": [{"path": "/a", "hash": "a" * 64}], "face_model": MODEL, "faces": [[0.5] * 5 + ["AAAA", "/9j/"]]}
    assert own_home.client(pair[0]).batch(photo) == ["malformed: face vectors that are not of their model's size"]


def test_home_assistant_is_told_no_name_even_with_names_allowed(pair):
    a = pair[0]
    with catalog_of(a) as db:
        [outline] = library.event_outlines(db, None)
    shown = discovery.public_event(outline, next(a.photos()), a.settings.overridden(ha_names=True))
    assert NAME in outline.event.title and shown["title"] and NAME not in repr(shown)


@pytest.mark.parametrize("synced_between", [False, True])
def test_a_device_keeps_no_earlier_name_of_a_forgotten_person(own_home, pair, tmp_path, synced_between):
    a, hub = pair[0], own_home.hub
    [wrong] = enter(a, with_faces(5, 1))
    a.people.deny(NAME, wrong)
    sync_all(*pair)
    hub.people.rename(NAME, "Mina")
    if synced_between:
        sync_all(*pair)
    hub.people.forget("Mina")
    sync_all(*pair)
    assert files_holding(NAME.encode(), tmp_path) == []
