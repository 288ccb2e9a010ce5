"""Files that are turned or re-dated between scans, and settings that change."""

import io
import os
import shutil
from datetime import datetime

import numpy as np
import pytest
from PIL import Image

from edge import Engine, Settings
from tests.support import exiftool, grouping, write_photo

NOON, LATER = "2025-06-14 12:00", "-DateTimeOriginal=2025:06:20 09:00:00"


def only(engine):
    [photo] = engine.photos()
    return photo


def thumbnail(engine):
    return np.asarray(Image.open(io.BytesIO(engine.thumbnail(only(engine).id))), int)


@pytest.mark.parametrize(
    ("suffix", "turn", "quarters"),
    [
        ("jpg", "-Orientation#=6", -1),
        ("jpg", "-Orientation#=3", 2),
        ("tif", "-Orientation#=8", 1),
        ("png", "-EXIF:Orientation#=6", -1),
    ],
)
@pytest.mark.parametrize("renamed", [False, True])
def test_a_turned_photo_is_seen_again(engine, folder, tmp_path, suffix, turn, quarters, renamed):
    engine.scan(path := write_photo(folder / f"a.{suffix}", NOON))
    before, upright = only(engine), np.rot90(thumbnail(engine), quarters)
    exiftool(turn, path)
    if renamed:
        path.rename(folder / f"b.{suffix}")
    engine.scan(folder)
    assert thumbnail(engine).shape == upright.shape and np.abs(thumbnail(engine) - upright).mean() < 5
    with Engine(tmp_path / "fresh") as fresh:
        fresh.scan(folder)
        assert (only(engine).id, only(engine).tags, only(engine).width) == (
            before.id,
            only(fresh).tags,
            only(fresh).width,
        )


def test_a_heic_that_is_turned_in_its_container_is_seen_again(engine, folder):
    engine.scan(path := write_photo(folder / "a.heic", NOON, orientation=6))
    upright, content = np.rot90(thumbnail(engine), 2), path.read_bytes()
    assert b"irot\x03" in content
    path.write_bytes(content.replace(b"irot\x03", b"irot\x01"))
    engine.scan(folder)
    assert np.abs(thumbnail(engine) - upright).mean() < 5


def test_a_backup_from_before_the_turn_counts_only_once_the_turned_file_has_gone(engine, folder):
    engine.scan(path := write_photo(folder / "a.jpg", NOON))
    backup = path.read_bytes()
    exiftool("-Orientation#=6", path)
    engine.scan(folder)
    (folder / "backup.jpg").write_bytes(backup)
    engine.scan(folder)
    assert (only(engine).width, thumbnail(engine).shape[0]) == (300, 320)
    path.unlink()
    engine.scan(folder)
    assert (only(engine).width, thumbnail(engine).shape[1]) == (451, 320)


@pytest.mark.parametrize("missed_meanwhile", [False, True])
def test_a_photo_that_is_redated_and_renamed_keeps_its_id_and_edits(engine, folder, tmp_path, missed_meanwhile):
    engine.scan(path := write_photo(folder / "a.jpg", NOON))
    engine.add_tag("Chelsea", path)
    before = only(engine)
    exiftool(LATER, path)
    away = path.rename(tmp_path / "away.jpg")
    if missed_meanwhile:
        engine.scan(folder)
    away.rename(folder / "20250620.jpg")
    engine.scan(folder)
    after = only(engine)
    assert (after.id, after.tags, after.taken, after.missing) == (
        before.id,
        before.tags,
        datetime(2025, 6, 20, 9),
        False,
    )


def test_identical_frames_at_other_times_stay_photos_of_their_own(engine, folder):
    def frame(minute):
        shutil.copy(original, folder / f"{minute}.jpg")
        exiftool(f"-DateTimeOriginal=2025:06:14 23:0{minute}:00", folder / f"{minute}.jpg")
        engine.scan(folder)

    original = write_photo(folder.with_name("black.jpg"), NOON)
    frame(0)
    frame(1)
    for path in folder.iterdir():
        path.unlink()
    frame(2)
    assert [photo.taken.minute for photo in engine.photos()] == [0, 1, 2]


@pytest.fixture
def redated_copy(folder):
    def made(engine):
        copy = shutil.copy(write_photo(folder / "a.jpg", NOON), folder / "copy.jpg")
        engine.scan(folder)
        exiftool(LATER, copy)
        engine.scan(folder)
        assert only(engine).taken.day == 20
        return copy

    return made


@pytest.mark.parametrize("how", [os.unlink, lambda path: write_photo(path, "2020-01-05 12:00")])
def test_a_redated_copy_takes_its_date_with_it(engine, folder, redated_copy, how):
    how(redated_copy(engine))
    engine.scan(folder)
    assert engine.event(folder / "a.jpg").start == datetime(2025, 6, 14, 12)


def test_a_redated_copy_that_was_only_moved_brings_its_date_back(engine, folder, tmp_path, redated_copy):
    moved = redated_copy(engine).rename(tmp_path / "moved.jpg")
    engine.scan(folder)
    engine.scan(moved)
    assert only(engine).taken.day == 20


def test_the_hub_follows_a_date_that_is_taken_back(own_home, folder, pack, redated_copy):
    phone = own_home.device("phone")
    copy = redated_copy(phone)
    phone.sync()
    copy.unlink()
    phone.scan(folder)
    phone.sync()
    assert only(own_home.hub).taken.day == 14


def test_a_corrected_time_zone_moves_the_photos_that_were_read_in_the_old_one(engine, home, folder):
    engine.scan(
        write_photo(folder / "PXL_20250614_120000000.jpg"), write_photo(folder / "wall.jpg", "2025-06-15 12:00")
    )
    with Engine(Settings(home, timezone="Asia/Tokyo")) as corrected:
        assert [(event.start.hour, event.start.day) for event in corrected.events()] == [(21, 14), (12, 15)]
        assert next(corrected.photos()).utc_offset == "+09:00"


def test_so_does_a_corrected_system_zone(edgetag, folder):
    edgetag.environment["TZ"] = "UTC"
    edgetag("scan", write_photo(folder / "PXL_20250614_120000000.jpg"))
    edgetag.environment["TZ"] = "America/New_York"
    assert edgetag.json("photos")[0]["taken"] == "2025-06-14T08:00:00"


def test_fixed_is_taken_back_but_for_a_camera_of_a_fixed_make(engine, edgetag, folder):
    write_photo(folder / "walk/a.jpg", NOON)
    write_photo(folder / "phone/b.jpg", "2025-06-14 12:05")
    exiftool("-Make=Bushnell", write_photo(folder / "walk/trail.jpg", "2025-06-14 12:10", camera="Trail"))
    engine.scan(folder)
    assert "Marked 1 photo" in edgetag("scan", folder / "walk", "--fixed").stderr
    engine.scan(folder)
    assert grouping(engine) == [["a"], ["b"], ["trail"]]
    edgetag("scan", folder / "walk", "--no-fixed")
    assert grouping(engine) == [["a", "b"], ["trail"]]


def test_the_hub_follows_when_fixed_is_taken_back(own_home, folder, pack):
    phone, wrong = own_home.device("phone"), write_photo(folder / "a.jpg", NOON)
    phone.scan(write_photo(folder / "b.jpg", "2025-06-14 12:05"))
    phone.scan(wrong, fixed=True)
    phone.sync()
    assert grouping(own_home.hub) == [["a"], ["b"]]
    phone.unmark_fixed(wrong)
    phone.sync()
    assert grouping(own_home.hub) == [["a", "b"]]
