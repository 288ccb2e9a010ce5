"""What the household sees once its devices have synced."""

import os
import random
import shutil
from dataclasses import replace
from datetime import timedelta
from functools import partial

import pytest

from edge import Engine, Settings
from edge.sync.membership import join
from tests.household import Home
from tests.media.raw_files import write_dng
from tests.scenarios import FOOD, household
from tests.support import MONACO, enter, grouping, observation, sql_rows, sql_value, sync_all, write_photo
from tools.sample_day import xmp_packet

DAY = "2025-06-14"


def shot(name, time, spot=None, camera="phone", **more):
    return observation(name, f"{DAY} {time}", spot, camera=camera, concepts=FOOD, **more)


def titles(*engines):
    return [[event.title for event in engine.events()] for engine in engines]


def test_a_photos_record_arrives_whole_without_its_original(any_home, folder, tmp_path, pack):
    garden = any_home.device("garden", originals=False)
    path = write_photo(folder / os.fsdecode(b"caf\xe9.jpg"), f"{DAY} 12:00", MONACO, offset="+02:00")
    path.with_suffix(".xmp").write_text(xmp_packet(["Chelsea"]))
    garden.scan(folder)
    assert garden.sync().sent == 1 and garden.sync().sent == 0
    [here], [there] = garden.photos(), any_home.hub.photos()
    assert vars(there) == vars(here) | {"device": "garden", "copies": ()}
    assert any_home.hub.thumbnail(here.id) == garden.thumbnail(here.id)
    assert sql_rows(any_home.hub, "SELECT * FROM embeddings") == sql_rows(garden, "SELECT * FROM embeddings")
    assert any_home.hub.events() == garden.events()
    assert any_home.hub.export(here.id, tmp_path / "out").problems == [(path, "the original is on garden")]


def test_a_deleted_file_is_missing_on_the_hub_until_its_photo_is_removed(own_home, folder):
    garden = own_home.device("garden", originals=False)
    garden.scan(path := write_photo(folder / "a.jpg", f"{DAY} 12:00"))
    garden.sync()
    path.unlink()
    garden.scan(folder)
    garden.sync()
    assert next(own_home.hub.photos()).missing and len(own_home.hub.events()) == 1
    garden.remove_photos(missing=True)
    garden.sync()
    assert own_home.hub.status().photos == 0 == sql_value(own_home.hub, "SELECT count(*) FROM thumbnails")


@pytest.mark.parametrize("seed", range(3))
def test_the_hub_has_the_events_of_one_catalog_whoever_syncs_when(own_home, tmp_path, seed):
    rng, devices = random.Random(seed), [own_home.device(name) for name in "abc"]
    photos = household(rng, 300)
    with Engine(Settings(tmp_path / "whole", timezone="UTC")) as whole:
        enter(whole, *photos)
        rng.shuffle(photos)
        for start in range(0, len(photos), 50):
            device = rng.choice(devices)
            enter(device, *photos[start : start + 60])  # so that some are on two devices
            device.sync()
        # Trips go by whose device has each photo, which one catalog cannot know.
        gathered, plain = own_home.hub.events(), partial(replace, trip=None, trip_title=None)
        assert list(map(plain, gathered)) == list(map(plain, whole.events()))
        sql_rows(own_home.hub, "INSERT OR IGNORE INTO pending SELECT key FROM photos")
        assert own_home.hub.events() == gathered
        placed = [[(each.id, each.lat, each.position_source) for each in end.photos()] for end in (own_home.hub, whole)]
        assert placed[0] == placed[1]


def test_one_lunch_is_one_event_the_camera_borrows_a_position_and_the_timelapse_stays_out(own_home):
    phone, camera, garden = map(own_home.device, ("phone", "camera", "garden"))
    enter(garden, *(shot(f"g{minute}", f"12:{minute:02}", camera="pi", fixed=True) for minute in (0, 30, 59)))
    [borrower] = enter(camera, shot("c", "12:20", camera="reflex"))
    gps_source, _ = enter(phone, shot("p1", "12:10", MONACO), shot("p2", "12:40"))
    enter(own_home.hub, shot("h", "12:30", MONACO, camera="tablet"))
    sync_all(garden, camera, phone)
    hub = own_home.hub
    assert grouping(hub) == [["g0", "g30", "g59"], ["p1", "c", "h", "p2"]]
    assert hub.event(borrower).title == "Lunch in Monaco"
    assert (hub.photo(borrower).lat, hub.photo(borrower).position_source) == (MONACO[0], "inferred")
    assert {photo.lat for photo in hub.photos() if photo.device == "garden"} == {None}
    hub.remove_photos(gps_source, hub.event(borrower).photos[2])
    assert (hub.photo(borrower).lat, hub.photo(borrower).position_source) == (None, None)


def test_the_same_photo_on_two_devices_is_one_and_stays_until_both_remove_it(own_home):
    a, b = own_home.device("a"), own_home.device("b")
    [photo] = enter(a, shot("same", "12:00"))
    enter(b, shot("same", "12:00", MONACO))
    a.add_tag("kept", photo)
    sync_all(a, b)
    [shared] = own_home.hub.photos()
    assert shared.lat == MONACO[0] and b.photo(photo).tags[0].name == "kept"
    a.remove_photos(photo)
    sync_all(a, b)
    assert (own_home.hub.photo(photo).device, own_home.hub.photo(photo).tags[0].name) == ("b", "kept")
    b.remove_photos(photo)
    sync_all(b)
    assert list(own_home.hub.photos()) == []


def test_edits_on_the_hub_reach_every_device_that_was_at_the_event(any_home):
    a, b, hub = any_home.device("a"), any_home.device("b"), any_home.hub
    a1, a2, a3 = enter(a, shot("a1", "12:00"), shot("a2", "12:40"), shot("a3", "20:00"))
    b1, _, _ = enter(b, shot("b1", "12:10"), shot("b2", "12:50"), shot("b3", "20:10"))
    sync_all(a)
    hub.rename_event(a1, "Harvest")
    hub.add_tag("private", a1)
    sync_all(a, b)  # b's photos join the event after it was renamed
    assert titles(a, b) == titles(hub) * 2 and titles(hub)[0][0] == "Harvest"
    assert a.photo(a1).tags[0].name == "private" and b"private" not in repr(sql_rows(b, "SELECT * FROM edits")).encode()

    hub.split_event(a1, a2)
    hub.merge_events(a2, a3)
    sync_all(a, b)
    assert (grouping(a), grouping(b)) == ([["a1"], ["a2", "a3"]], [["b1"], ["b2", "b3"]])
    hub.undo()
    hub.undo()
    hub.remove_photos(a1)
    sync_all(a, b)
    assert (grouping(a), grouping(b)) == ([["a2"], ["a3"]], [["b1", "b2"], ["b3"]])
    assert a.event(a2).title == b.event(b1).title == hub.event(b1).title == "Harvest"


@pytest.mark.parametrize("seed", range(3))
def test_conflicting_edits_settle_the_same_way_everywhere(own_home, seed):
    rng, hub, devices = random.Random(seed), own_home.hub, [own_home.device(name) for name in "abc"]
    ends = [*devices, hub]
    for minute, end in enumerate(ends):
        shared, _ = enter(end, shot("shared", "12:00"), shot(minute, f"12:1{minute}"))
    sync_all(*devices)
    for step in range(25):
        end = rng.choice(ends)
        photo = rng.choice(list(end.photos())).id
        match rng.randrange(6):
            case 0:
                end.label_event(photo, f"label {step}")
            case 1:
                end.rename_event(photo, f"title {step}")
            case 2 if "x" in [tag.name for tag in end.photo(shared).tags]:
                end.remove_tag("x", shared)
            case 2 | 3:
                end.add_tag("x", shared)
            case 4:
                end.undo()
            case _:
                rng.choice(devices).sync()
    sync_all(*devices)
    assert len({(end.event(shared).label, end.event(shared).title, end.photo(shared).tags) for end in ends}) == 1
    assert hub.status().edits > 5


def test_a_clock_offset_holds_for_the_household_from_the_hub_and_for_its_own_photos_from_a_device(own_home):
    a, b, hub = own_home.device("a"), own_home.device("b"), own_home.hub
    [first], [second] = enter(a, shot("a", "12:00")), enter(b, shot("b", "12:00"))
    a.set_clock_offset("phone", timedelta(hours=1))
    sync_all(a, b)
    assert [end.photo(first).taken.hour for end in (a, hub)] + [end.photo(second).taken.hour for end in (b, hub)] == [
        13,
        13,
        12,
        12,
    ]
    hub.set_clock_offset("phone", timedelta(hours=-2))
    sync_all(a, b)
    assert {photo.taken.hour for end in (a, b, hub) for photo in end.photos()} == {10}


def test_a_photo_removed_on_the_hub_comes_back_only_when_its_file_is_named(own_home, folder, pack):
    phone, hub = own_home.device("phone"), own_home.hub
    first, second = write_photo(folder / "1.jpg", f"{DAY} 12:00"), write_photo(folder / "2.jpg", f"{DAY} 12:05")
    phone.scan(folder)
    sync_all(phone)
    hub.remove_photos(phone.photo(first).id)
    phone.rename_event(first, "Made meanwhile")
    assert phone.sync().received == 1
    assert [phone.scan(folder).new, phone.scan(folder).unchanged] == [0, 2]
    sync_all(phone)
    assert titles(phone, hub) == [["Made meanwhile"]] * 2 and hub.events()[0].photos == (phone.photo(second).id,)
    phone.scan(first)
    sync_all(phone)
    assert grouping(phone) == grouping(hub) == [["1", "2"]]


def test_a_raw_and_its_jpeg_from_two_devices_become_one_once_a_device_has_both(own_home, tmp_path, pack):
    a, b = own_home.device("a"), own_home.device("b")
    jpeg, raw = (
        write_photo(tmp_path / "on-a" / "1.jpg", f"{DAY} 12:00"),
        write_dng(tmp_path / "on-b" / "1.dng", f"{DAY} 12:00"),
    )
    a.scan(jpeg)
    b.scan(raw)
    a.add_tag("from a", jpeg)
    b.add_tag("from b", raw)
    sync_all(a, b)
    a.scan(shutil.copy(raw, jpeg.parent))
    sync_all(a, b)
    for end in (a, b, own_home.hub):
        [photo], [event] = end.photos(), end.events()
        assert event.photos == (photo.id,) and {"from a", "from b"} <= {tag.name for tag in photo.tags}


def test_what_only_a_departed_copy_said_of_a_shared_photo_goes_with_it(own_home):
    a, b, hub = own_home.device("a"), own_home.device("b"), own_home.hub
    [photo] = enter(b, shot("same", "12:00"))
    enter(a, shot("same", "12:00"))
    sync_all(a, b)
    enter(a, shot("same", "18:00", MONACO))
    sync_all(a)
    assert (hub.photo(photo).taken.hour, hub.photo(photo).lat) == (18, MONACO[0])
    a.remove_photos(photo)
    sync_all(a)
    assert (hub.photo(photo).taken.hour, hub.photo(photo).lat) == (12, None) and hub.events() == b.events()


def test_a_hub_built_anew_gets_the_old_ones_edits_from_the_devices(tmp_path):
    with Home(tmp_path) as old, Home(tmp_path / "new") as new:
        a, b = old.device("a"), old.device("b")
        [first], _ = enter(a, shot("a", "12:00")), enter(b, shot("b", "12:10"))
        sync_all(a, b)
        old.hub.set_clock_offset("phone", timedelta(hours=1))
        old.hub.rename_event(first, "Kept")
        sync_all(a, b)
        for name, device in (("b", b), ("a", a)):
            join(device.settings, str(new.household.invite(name)))
            assert device.sync().sent > 0
        sync_all(a, b)
        assert new.hub.events() == old.hub.events()


def put_back(copy, home):
    for stale in home.glob("catalog.db*"):
        stale.unlink()
    for saved in copy.glob("catalog.db*"):
        shutil.copy(saved, home)


@pytest.mark.parametrize("how", ["backup", "copy of the files"])
def test_a_restored_hub_catches_up_with_photos_removals_and_even_its_own_edits(tmp_path, how):
    with Home(tmp_path) as home:
        a, b = home.device("a"), home.device("b")
        _, gone, dropped = enter(a, shot("old", "08:00"), shot("gone", "08:01"), shot("dropped", "08:02"))
        sync_all(a)
        if how == "backup":
            home.hub.backup(tmp_path / "saved" / "catalog.db")
        else:
            home.stop()
            shutil.copytree(home.settings.home, tmp_path / "saved")
            home.start()
        [noon], [evening] = enter(a, shot("noon", "13:00")), enter(b, shot("evening", "20:00"))
        a.remove_photos(gone)
        sync_all(a, b)
        home.hub.remove_photos(dropped)
        home.hub.merge_events(noon, evening)
        home.hub.rename_event(noon, "Long day")
        sync_all(a, b)
        expected = home.hub.events()
        home.stop()
        put_back(tmp_path / "saved", home.settings.home)
        home.start()
        home.hub.add_tag("after", expected[0].id)  # with a counter and a sequence number that were used before
        sync_all(a, b)
        assert [(event.title, event.photos) for event in home.hub.events()] == [
            (each.title, each.photos) for each in expected
        ]
        assert a.photo(expected[0].id).tags[0].name == "after"


@pytest.mark.parametrize("how", ["old image", "empty catalog", "paired again"])
def test_a_device_that_went_back_in_time_or_was_reinstalled_catches_up(own_home, tmp_path, how):
    device, hub = own_home.device("pi"), own_home.hub
    [first] = enter(device, shot("first", "12:00"))
    sync_all(device)
    device.close()
    shutil.copytree(device.settings.home, tmp_path / "image")
    device = own_home.device("pi")
    enter(device, *(shot(minute, f"12:1{minute}") for minute in range(5)))
    device.rename_event(first, "Before")
    sync_all(device)
    device.close()
    put_back(tmp_path / ("image" if how == "old image" else "nothing"), device.settings.home)
    if how == "paired again":
        shutil.rmtree(device.settings.home)
    device = own_home.device("pi")
    sync_all(device) if how == "empty catalog" else None
    enter(device, shot("first", "12:00"), shot("since", "12:30"))
    sync_all(device)
    assert hub.status().photos == 7 and titles(device, hub) == [["Before"], ["Before"]]
