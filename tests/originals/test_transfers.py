"""Originals travel from a device to the hub's library."""

import hashlib
import os
import shutil
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import UnreachableError
from edge.ingest.retention import enforce_retention
from edge.originals.names import safe_name
from edge.sync.device import Syncer
from tests.disks import fill
from tests.library import DAY, NOON, all_files, stored
from tests.media.raw_files import write_dng
from tests.roll import write_sidecar, write_video
from tests.support import CAT, COFFEE, catalog_of, exiftool, write_photo
from tools.measure import original_faults
from tools.rig import edgetag as process_of
from tools.rig import until


def padded(path, megabytes):
    with path.open("ab") as file:
        file.write(os.urandom(int(megabytes * 1e6)))
    return path


def test_a_photos_files_all_arrive_under_their_names(any_home, folder, pack):
    phone = any_home.device("phone")
    write_sidecar(write_photo(folder / "a.jpg", NOON), keywords=["kite"])
    write_dng(folder / "a.dng", NOON)
    write_photo(folder / "IMG_1.HEIC", NOON, offset="+00:00", subject=COFFEE)
    write_video(folder / "IMG_1.MOV", "2025-06-14T12:00:00", seconds=2)
    phone.scan(folder)
    report = phone.sync()
    assert (report.originals, report.only_on_device, report.problems) == (4, 0, [])
    assert stored(any_home) == {f"phone/{DAY}/{path.name}": path.read_bytes() for path in folder.iterdir()}
    assert (phone.sync().originals, any_home.hub.status().only_on_device) == (0, 0)


def test_the_hub_shows_and_exports_what_a_lost_phone_had(own_home, phone, folder, tmp_path):
    content = write_photo(folder / "a.jpg", NOON).read_bytes()
    phone.scan(folder)
    phone.sync()
    shutil.rmtree(folder)
    [photo] = own_home.hub.photos()
    own_home.hub.export(photo.id, tmp_path / "out")
    assert [path.read_bytes() for path in (tmp_path / "out").rglob("*.jpg")] == [content]
    assert own_home.browser().get(f"/photos/{photo.id}/original").content == content


def test_the_same_bytes_are_stored_once_and_namesakes_are_both_kept(own_home, phone, folder):
    one, other = write_photo(folder / "x/a.jpg", NOON), write_photo(folder / "y/A.JPG", NOON, subject=COFFEE)
    shutil.copy(one, folder / "copy.jpg")
    for device in (phone, own_home.device("tablet")):
        device.scan(folder)
        assert device.sync().only_on_device == 0
    assert sorted(stored(own_home).values()) == sorted([one.read_bytes(), other.read_bytes()])
    assert len({name.lower() for name in stored(own_home)}) == 2


def test_sidecars_with_the_same_bytes_each_lie_beside_their_photo(own_home, phone, folder):
    for number in range(40):
        write_sidecar(write_photo(folder / f"{number}.jpg", NOON), keywords=["kite"])
    phone.scan(folder)
    assert phone.sync().problems == []
    assert stored(own_home) == {f"phone/{DAY}/{path.name}": path.read_bytes() for path in folder.iterdir()}
    assert len(all_files(own_home)) == 80


def test_a_changed_sidecar_replaces_the_last_and_a_changed_photo_leaves_it_in_the_trash(own_home, phone, folder):
    before = (path := write_photo(folder / "a.jpg", NOON)).read_bytes()
    for keyword in ("one", "two"):
        write_sidecar(path, keywords=[keyword])
        phone.scan(folder)
        phone.sync()
    padded(path, 0.01)
    phone.scan(folder)
    phone.sync()
    assert stored(own_home) == {f"phone/{DAY}/{each.name}": each.read_bytes() for each in folder.iterdir()}
    assert [each.paths[0].read_bytes() for each in own_home.hub.trash()] == [before]


@pytest.mark.parametrize("name", ['a:b*c?"<>|.jpg', "CON.jpg", "é" * 120 + ".jpg", os.fsdecode(b"caf\xe9.jpg")])
def test_a_name_that_fat_cannot_hold_arrives(own_home, phone, folder, name):
    phone.scan(path := write_photo(folder / name, NOON))
    assert phone.sync().problems == []
    assert stored(own_home) == {f"phone/{DAY}/{safe_name(name)}": path.read_bytes()}


@given(st.text(max_size=300))
def test_any_name_becomes_one_that_every_disk_holds(name):
    safe = safe_name(name)
    assert 0 < len(safe.encode()) < 240
    assert not set(safe) & set('<>:"/\\|?*\0\n')
    assert safe[0] != "."
    assert safe[-1] not in ". "


def test_every_end_says_what_is_only_on_a_device_until_it_is_switched_on(own_home, phone, folder, edgetag):
    on_hub = "--home", own_home.settings.home
    edgetag("originals", "phone", "nothing", *on_hub)
    phone.scan(write_photo(folder / "a.jpg", NOON))
    assert (phone.sync().only_on_device, stored(own_home)) == (1, {})
    assert [photo["only_on_device"] for photo in edgetag.json("photos", *on_hub)] == [True]
    assert "1 photo only on a device" in edgetag("status", *on_hub).stdout
    assert "1 photo only on this device" in edgetag("status", "--home", phone.settings.home).stdout
    assert "1 photo only" in own_home.browser().get("/devices").text
    edgetag("originals", "phone", "everything", *on_hub)
    assert phone.sync().originals == 1
    assert [photo["only_on_device"] for photo in edgetag.json("photos", *on_hub)] == [False]
    own_home.household.set_sends_originals("phone", sends=False)
    phone.scan(write_photo(folder / "b.jpg", NOON, subject=COFFEE))
    phone.sync()
    assert "only thumbnails of 1 photo" in edgetag("unpair", "phone", *on_hub).stderr


def test_a_device_that_was_paired_before_there_were_originals_sends_none(own_home, phone, folder):
    with own_home.household._file.changing() as state:
        del state["devices"]["phone"]["originals"]
    phone.scan(write_photo(folder / "a.jpg", NOON))
    assert (phone.sync().originals, own_home.hub.status().photos) == (0, 1)


def test_a_camera_sends_only_starred_photos_and_deletes_those_that_are_safe_first(own_home, phone, monkeypatch):
    monkeypatch.setattr("edge.ingest.retention.is_as_saved", lambda path: True)  # they stand in for captures
    captures = phone.settings.home / "captures"
    paths = [write_photo(captures / f"day/{n}.jpg", f"2025-06-14 1{n}:00", subject=COFFEE) for n in range(3)]
    phone.scan(captures, fixed=True)
    assert phone.sync().originals == 0
    own_home.hub.star(newest := phone.photo(paths[2]).id)
    phone.sync()
    phone.sync()
    assert list(stored(own_home)) == [f"phone/{DAY}/2.jpg"]
    phone.unstar(newest)
    with catalog_of(phone) as db:
        db.run("UPDATE photos SET time_source = 'capture'")
        enforce_retention(db, phone.settings.overridden(keep_mb=2.5 * paths[0].stat().st_size / 1e6), None)
    assert [path.exists() for path in paths] == [True, True, False]
    assert phone.remove_photos(missing=True) == 0


def test_a_killed_transfer_goes_on_where_it_was_at_the_set_rate(own_home, phone, folder):
    phone.scan(path := padded(write_photo(folder / "a.jpg", NOON), 12))
    (config := phone.settings.home / "config.toml").write_text("upload_mb_s = 2")
    with process_of(phone.settings.home, "sync"):
        until(lambda: sum(each.stat().st_size for each in all_files(own_home)) > 2e6)
    config.unlink()
    assert (stored(own_home), phone.status().only_on_device) == ({}, 1)
    with closing(Syncer(phone.settings)) as syncer:
        syncer.sync()
        assert 0 < syncer._uploader.bytes_sent < 10.5e6
    assert [each.read_bytes() for each in all_files(own_home)] == [path.read_bytes()]


def test_a_part_that_a_power_cut_has_spoilt_is_sent_again(own_home, phone, folder):
    phone.scan(write_photo(folder / "first.jpg", NOON, subject=COFFEE))
    phone.sync()
    phone.scan(path := write_photo(folder / "a.jpg", NOON))
    part = f".incoming/@phone-{hashlib.sha256(path.read_bytes()).hexdigest()}.part"
    (own_home.settings.library_folder / part).write_bytes(bytes(1000))
    assert phone.sync().problems == []
    assert (stored(own_home)[f"phone/{DAY}/a.jpg"], len(all_files(own_home))) == (path.read_bytes(), 2)


def test_a_file_that_is_gone_is_reported_and_holds_up_no_other(own_home, phone, folder, edgetag):
    gone, _ = write_photo(folder / "a.jpg", NOON), write_photo(folder / "b.jpg", NOON, subject=COFFEE)
    (folder / "cut.jpg").write_bytes(gone.read_bytes()[:5000])
    phone.scan(folder)
    gone.unlink()
    said = edgetag("sync", "--home", phone.settings.home, status=1).stderr
    assert "a.jpg: it is not there" in said
    assert "1 file could not be read, and so cannot be sent" in said
    assert list(stored(own_home)) == [f"phone/{DAY}/b.jpg"]


def test_a_full_library_says_so_at_both_ends_and_goes_on_once_there_is_room(new_home, disks, tmp_path, folder, pack):
    drive = disks.new(tmp_path / "drive")
    with new_home(library=str(drive), library_free_mb=1) as home:
        phone, filler = home.device("phone"), fill(drive, 1_500_000)
        phone.scan(padded(write_photo(folder / "a.jpg", NOON), 1))
        [problem] = phone.sync().problems
        assert "disk is full" in problem
        assert "disk is full" in home.browser().get("/devices").text
        assert all_files(home) == [filler]
        filler.unlink()
        assert phone.sync().originals == 1


def test_nothing_is_written_beneath_an_unmounted_library(new_home, disks, tmp_path, folder, pack):
    drive, at = disks.new(tmp_path / "drive"), tmp_path / "mounted"
    with new_home(library=str(disks.plug(drive, at)), library_free_mb=1) as home:
        phone = home.device("phone")
        phone.scan(write_photo(folder / "a.jpg", NOON))
        phone.sync()
        disks.unplug(at)
        phone.scan(write_photo(folder / "b.jpg", NOON, subject=COFFEE))
        with closing(Syncer(phone.settings)) as syncer, pytest.raises(UnreachableError, match="mount its drive"):
            syncer.sync(1)
        assert list(at.iterdir()) == []
        disks.plug(drive, at)
        assert (phone.sync().originals, len(stored(home))) == (1, 2)


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[::-1])])
def test_a_damaged_file_is_found_and_fetched_again(own_home, phone, folder, edgetag, damage):
    phone.scan(path := write_photo(folder / "a.jpg", NOON))
    phone.sync()
    on_hub = "--home", own_home.settings.home
    assert "1 file sound" in edgetag("verify", *on_hub).stderr
    damage(own_home.hub.photo(phone.photo(path).id).path)
    assert "phone is asked for it again" in edgetag("verify", *on_hub, status=1).stderr
    assert own_home.hub.status().only_on_device == 1
    assert phone.sync().originals == 1
    assert (stored(own_home), own_home.hub.verify().problems) == ({f"phone/{DAY}/a.jpg": path.read_bytes()}, [])


def test_a_lost_library_is_filled_again_after_a_reset(own_home, phone, folder):
    phone.scan(write_photo(folder / "a.jpg", NOON))
    phone.sync()
    before = stored(own_home)
    shutil.rmtree(own_home.settings.library_folder)
    assert len(own_home.hub.reset_library().problems) == 1
    phone.sync()
    assert stored(own_home) == before != {}


def test_a_restored_hub_finds_the_files_that_it_has_forgotten(own_home, phone, folder, tmp_path, edgetag):
    own_home.hub.backup(tmp_path / "backup")
    phone.scan(write_photo(folder / "a.jpg", NOON))
    phone.sync()
    before = stored(own_home)
    own_home.stop()
    edgetag("restore", tmp_path / "backup", "--home", own_home.settings.home)
    own_home.start()
    phone.sync()
    assert (stored(own_home), own_home.hub.status().only_on_device) == (before, 0)


def test_a_capture_that_is_not_yet_tagged_is_not_said_to_be_on_the_hub(own_home, phone, folder, edgetag):
    day, on_phone = phone.settings.captures_folder / "2025-06-14", ("--home", phone.settings.home)
    phone.scan(write_photo(day / "a.jpg", NOON))
    write_photo(day / "b.jpg", NOON, subject=COFFEE)
    said = edgetag("sync", *on_phone).stderr
    assert "1 capture" in said and "In step" not in said
    said = edgetag("status", *on_phone).stdout
    assert "1 capture" in said and "all on the hub" not in said
    phone.scan(day)
    assert (phone.sync().untagged, phone.status().untagged) == (0, 0)
    assert "all on the hub" in edgetag("status", *on_phone).stdout


def test_nothing_is_lost_doubled_or_partial_after_kills_and_a_full_disk(disks, tmp_path, pack):
    disks.new(tmp_path / "drive", 150)
    faults, counts = original_faults.run(tmp_path, 60, 40, 6, 0)
    assert (faults, counts["files in the library"] > 60) == ([], True)


def test_a_photo_whose_name_is_used_again_is_still_known_to_be_on_the_hub(own_home, phone, folder):
    for subject in (CAT, COFFEE):
        write_photo(folder / "IMG_1.jpg", NOON, subject=subject)
        phone.scan(folder)
        phone.sync()
    assert (phone.remove_photos(missing=True), len(stored(own_home))) == (0, 2)


def test_a_changed_file_is_unsafe_until_it_is_sent_and_its_earlier_version_changes_nothing(own_home, phone, folder):
    phone.scan(path := write_photo(folder / "a.jpg", NOON))
    phone.sync()
    before = path.read_bytes()
    exiftool("-AllDates=2020:01:01 10:00:00", path)
    phone.scan(folder)
    assert (phone.status().only_on_device, phone.sync().only_on_device) == (1, 0)
    [restored] = own_home.hub.restore_from_trash(own_home.hub.trash()[0].number)
    [photo] = own_home.hub.photos()
    assert (restored.read_bytes(), photo.path.read_bytes(), photo.taken.year) == (before, path.read_bytes(), 2020)
    photo.path.unlink()
    own_home.hub.verify()
    assert phone.sync().originals == 1


def test_a_lost_raw_file_that_no_device_has_is_not_asked_for(own_home, phone, folder, tmp_path):
    write_photo(folder / "a.jpg", NOON)
    write_dng(folder / "a.dng", NOON)
    for _ in range(2):
        phone.scan(folder)
        phone.sync()
        (folder / "a.dng").unlink(missing_ok=True)
    (own_home.settings.library_folder / f"phone/{DAY}/a.dng").unlink()
    assert "no device is known to have it" in own_home.hub.verify().problems[0].cause
    [problem] = own_home.hub.export(own_home.hub.events()[0].id, tmp_path / "out").problems
    assert problem.path.name == "a.dng"
    assert phone.sync().originals == 0


def test_a_renamed_photos_new_sidecar_takes_the_place_of_the_old(own_home, phone, folder):
    write_sidecar(path := write_photo(folder / "a.jpg", NOON), keywords=["one"])
    phone.scan(folder)
    phone.sync()
    (folder / "a.jpg.xmp").unlink()
    write_sidecar(path.rename(folder / "b.jpg"), keywords=["two"])
    phone.scan(folder)
    phone.sync()
    assert [name.rpartition("/")[2] for name in sorted(stored(own_home))] == ["a.jpg", "a.jpg.xmp"]
    assert b"two" in stored(own_home)[f"phone/{DAY}/a.jpg.xmp"]
