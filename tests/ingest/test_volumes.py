"""Cards, drives and folders that come, go and move."""

import shutil
from types import SimpleNamespace

import pytest

from edge.errors import UsageError
from edge.util.mounts import file_system_id
from tests.support import COFFEE, write_photo
from tools.sample_day import xmp_packet

NOON = "2025-06-14 12:00"


@pytest.fixture(params=["with an id", "without"])
def new_card(request, disks, tmp_path):
    make = disks.new if request.param == "with an id" else disks.new_without_id
    return lambda name: make(tmp_path / "drawer" / name)


@pytest.fixture
def reader(tmp_path):
    return tmp_path / "reader"


@pytest.fixture
def swap(disks, reader):
    def swapped(card):
        if reader.is_mount():
            disks.unplug(reader)
        disks.plug(card, reader)

    return swapped


@pytest.fixture
def two_cards(engine, new_card, reader, swap):
    """Both scanned, and the second still in. Each has an IMG_1.jpg, and the first's is tagged."""
    first, second = new_card("first"), new_card("second")
    for name in ("IMG_1.jpg", "IMG_2.jpg"):
        write_photo(first / "DCIM" / name, NOON)
    write_photo(second / "DCIM/IMG_1.jpg", "2025-07-01 12:00", subject=COFFEE)
    swap(first)
    engine.scan(reader)
    engine.add_tag("first card", reader / "DCIM/IMG_1.jpg")
    swap(second)
    assert engine.scan(reader).new == 1
    return first, second


def test_another_card_in_the_same_reader_loses_no_photo(engine, two_cards):
    assert engine.remove_photos(missing=True) == 0
    assert [photo.missing for photo in engine.photos("first card")] == [False]


def test_a_card_that_comes_back_is_unchanged_and_its_deletions_count(engine, two_cards, reader, swap):
    (two_cards[0] / "DCIM/IMG_2.jpg").unlink()
    swap(two_cards[0])
    report = engine.scan(reader)
    assert (report.unchanged, report.updated, report.missing) == (1, 0, 1)
    assert [photo.path.name for photo in engine.photos(missing=True)] == ["IMG_2.jpg"]


def test_a_path_means_the_photo_on_the_card_that_is_in(engine, two_cards, reader, swap):
    assert engine.photo(reader / "DCIM/IMG_1.jpg").taken.month == 7
    swap(two_cards[0])
    assert engine.photo(reader / "DCIM/IMG_1.jpg").taken.month == 6


def test_export_copies_no_other_cards_photo_of_that_name(engine, two_cards, tmp_path):
    report = engine.export(next(engine.photos("first card")).id, tmp_path / "out")
    assert (report.files, len(report.problems)) == ([], 2)


def test_a_sidecar_gets_the_tags_of_its_own_cards_photo(engine, two_cards, reader, swap):
    engine.scan(reader, xmp=True)
    swap(two_cards[0])
    engine.scan(reader, xmp=True)
    assert ["first card" in (card / "DCIM/IMG_1.jpg.xmp").read_text() for card in two_cards] == [True, False]


@pytest.mark.parametrize("through_a_link", [False, True])
def test_an_unmounted_drive_is_not_a_deletion(engine, new_card, disks, folder, reader, through_a_link):
    at = disks.plug(new_card("drive"), reader if through_a_link else folder / "drive")
    write_photo(at / "2025/a.jpg", NOON)
    if through_a_link:
        (folder / "drive").symlink_to(at / "2025")
    assert engine.scan(folder).new == 1
    disks.unplug(at)
    assert engine.scan(folder).missing == 0
    assert engine.remove_photos(missing=True) == 0


def test_a_drive_that_is_mounted_elsewhere_takes_its_paths_along(engine, new_card, disks, reader, tmp_path):
    drive = new_card("drive")
    for name in ("a.jpg", "deleted.jpg"):
        write_photo(drive / name, NOON)
    engine.scan(disks.plug(drive, reader))
    disks.unplug(reader)
    (drive / "deleted.jpg").unlink()
    report = engine.scan(elsewhere := disks.plug(drive, tmp_path / "elsewhere"))
    assert (report.unchanged, report.missing) == (1, 1)
    assert {photo.copies for photo in engine.photos()} == {(elsewhere / "a.jpg",), ()}


def test_a_copy_on_a_second_drive_leaves_the_first_as_it_was(engine, new_card, disks, reader, folder):
    write_photo(disks.plug(new_card("card"), reader) / "a.jpg", NOON)
    engine.scan(reader)
    shutil.copy2(reader / "a.jpg", folder)
    disks.unplug(reader)
    engine.scan(folder)
    assert set(next(engine.photos()).copies) == {reader / "a.jpg", folder / "a.jpg"}


def test_a_renamed_folder_leaves_no_dead_path(engine, folder, tmp_path):
    write_photo(folder / "a.jpg", NOON, xmp=xmp_packet(["Chelsea"]).encode())
    engine.scan(folder)
    engine.scan(renamed := folder.rename(tmp_path / "renamed"))
    assert [photo.copies for photo in engine.photos("Chelsea")] == [(renamed / "a.jpg",)]


def test_a_path_on_a_card_not_yet_scanned_does_not_name_the_other_cards_photo(engine, new_card, reader, swap):
    first, second = new_card("first"), new_card("second")
    write_photo(first / "IMG_1.jpg", NOON)
    write_photo(second / "IMG_1.jpg", NOON, subject=COFFEE)
    swap(first)
    engine.scan(reader)
    swap(second)
    for edit in (engine.remove_photos, lambda path: engine.rename_event(path, "Second")):
        with pytest.raises(UsageError, match="scan it first"):
            edit(reader / "IMG_1.jpg")


def test_a_card_with_an_id_is_known_again_once_all_its_photos_are_deleted(engine, disks, reader):
    photo = write_photo(disks.new(reader) / "a.jpg", NOON)
    engine.scan(reader)
    photo.unlink()
    assert engine.scan(reader).missing == 1


def test_two_folders_of_one_disk_that_take_turns_at_a_mount_point_lose_no_photo(engine, disks, reader, swap, tmp_path):
    disk = disks.new(tmp_path / "disk")
    for name in ("first", "second"):
        swap(write_photo(disk / name / f"{name}.jpg", NOON).parent)
        report = engine.scan(reader)
        assert (report.new, report.missing) == (1, 0)


def test_the_readers_number_that_a_fat_card_gives_is_not_taken_for_its_id(disks, reader, monkeypatch):
    number = disks.new(reader).stat().st_dev
    monkeypatch.setattr("os.statvfs", lambda _: SimpleNamespace(f_fsid=number))
    assert file_system_id(str(reader)) is None


def test_a_drive_that_is_mounted_in_two_places_keeps_its_paths_in_both(engine, new_card, disks, reader, tmp_path):
    drive = new_card("drive")
    write_photo(drive / "a.jpg", NOON)
    engine.scan(disks.plug(drive, reader))
    engine.scan(also := disks.plug(drive, tmp_path / "also"))
    assert set(next(engine.photos()).copies) == {reader / "a.jpg", also / "a.jpg"}


def test_a_file_that_is_out_of_reach_is_not_a_deletion(engine, folder, tmp_path):
    write_photo(folder / "2025/a.jpg", NOON)
    engine.scan(folder)
    (folder / "2025").rename(tmp_path / "away")
    (folder / "2025").symlink_to(folder / "2025")  # a loop, since no permission keeps root out
    assert engine.scan(folder).missing == 0
