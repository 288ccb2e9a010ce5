"""Dates, positions and turns that an owner has corrected in another program, and those of scanned prints."""

import shutil
from datetime import timedelta
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge.media.sources import POSITION_ORDER, TIME_ORDER
from edge.util.times import from_seconds
from tests.media.raw_files import write_dng
from tests.roll import PORTO, photo_at, write_sidecar, write_takeout, xmp
from tests.support import PARIS, exiftool, read, sync_all, write_photo
from tools.measure.cases import failures

NOON = "2025-06-14 12:00"


def test_every_case_from_other_tools_bug_reports_holds(data, pack):
    assert failures(data / "cases") == (39, {})


def test_the_manual_has_the_order_that_the_code_has():
    manual = (Path(__file__).parents[2] / "docs/reading.md").read_text(encoding="utf-8")
    for order in (TIME_ORDER, POSITION_ORDER):
        for number, source in enumerate(order, 1):
            assert f"| {number} | {source} |" in manual


def test_each_source_of_time_yields_to_the_one_before(tmp_path):
    (tmp_path / "a.xmp").write_bytes(xmp(exif_DateTimeOriginal="2020-01-01T10:00:00"))
    write_takeout(tmp_path / "a.json", "2020-01-03 10:00")
    sidecar, takeout = {"xmp": (tmp_path / "a.xmp",)}, {"takeout": tmp_path / "a.json"}
    named, inside = tmp_path / "IMG_20200109_100000.jpg", {"exif_DateTimeOriginal": "2020-01-06T10:00:00"}
    lesser = {"photoshop_DateCreated": "2020-01-07T10:00", "xmp_CreateDate": "2020-01-08T10:00"}
    found = [
        read(write_photo(named, "2020-01-05 10:00", xmp=xmp(**inside)), **sidecar, **takeout),
        read(named, **takeout),
        read(named),
        read(write_photo(named, xmp=xmp(**inside, **lesser))),
        read(write_photo(named, xmp=xmp(**lesser))),
        read(write_photo(named, xmp=xmp(xmp_CreateDate="2020-01-08T10:00"))),
        read(write_photo(named, xmp=xmp(xmp_ModifyDate="2020-01-10T10:00"))),
        read(named.rename(tmp_path / "b.jpg")),
    ]
    assert [from_seconds(metadata.stamp.seconds).day for metadata, _ in found] == [1, 3, 5, 6, 7, 8, 9, 10]


@pytest.mark.parametrize(
    ("stated", "expected", "source"),
    [
        ("2025-06-14T13:00:00", "2025-06-14 13:00:00", "sidecar"),
        ("1987-06-20T15:00:00+02:00", "1987-06-20 15:00:00+02:00", "sidecar"),
        ("2025-06-14T12:00:00+09:00", "2025-06-14 12:00:00+09:00", "sidecar"),
        ("1987", "1987-01-01 00:00:00", "sidecar"),
        *((same, f"{NOON}:00+02:00", "exif") for same in ("2025-06-14T12:00", "2025-06-14", "2025-06-14T10:00:00Z")),
    ],
)
def test_a_sidecars_date_wins_unless_it_repeats_the_cameras(engine, folder, stated, expected, source):
    path = write_photo(folder / "a.jpg", NOON, offset="+02:00")
    engine.scan(folder)
    before = engine.photo(path).id
    write_sidecar(path, exif_DateTimeOriginal=stated)
    engine.scan(folder)
    assert (photo_at(engine, path), engine.photo(path).time_source, engine.photo(path).id) == (expected, source, before)


@pytest.mark.parametrize(
    ("utc", "year"), [("2025-06-13 23:00", 2025), ("2025-06-14 22:00", 2025), ("2019-05-11 10:20", 2019)]
)
def test_takeouts_date_wins_only_beyond_any_zone(engine, folder, utc, year):
    path = write_photo(folder / "a.jpg", NOON)
    write_takeout(folder / "a.jpg.json", utc)
    engine.scan(folder)
    assert photo_at(engine, path) == (f"{NOON}:00" if year == 2025 else f"{utc}:00+00:00")


@pytest.mark.parametrize("order", [("fixed", "backup"), ("backup", "fixed")])
def test_a_correction_beats_a_copy_without_it_and_goes_with_its_sidecar(engine, folder, order):
    path = write_photo(folder / "fixed/a.jpg", NOON, PARIS)
    shutil.copytree(folder / "fixed", folder / "backup")
    write_sidecar(
        path, exif_DateTimeOriginal="1987-06-20T15:00:00", exif_GPSLatitude="41,9N", exif_GPSLongitude="8,36W"
    )
    for name in order:
        engine.scan(folder / name)
    [photo] = engine.photos()
    assert (photo.taken.year, photo.lat, photo.position_source) == (1987, 41.15, "file")
    (folder / "fixed/a.jpg.xmp").unlink()
    engine.scan(folder)
    [photo] = engine.photos()
    assert (photo.taken.year, photo.lat) == (2025, pytest.approx(PARIS[0]))


def test_a_raw_files_correction_moves_its_pair_and_turns_no_jpeg_twice(engine, folder):
    write_photo(folder / "a.jpg", NOON)
    write_dng(folder / "a.dng", NOON)
    (folder / "a.xmp").write_bytes(xmp(exif_DateTimeOriginal="2024-01-01T09:00:00", tiff_Orientation=6))
    engine.scan(folder)
    [pair] = engine.photos()
    assert (len(pair.copies), pair.taken.year, pair.width) == (2, 2024, 451)


def test_another_photos_short_sidecar_corrects_nothing(engine, folder):
    write_photo(folder / "a.jpg", "2020-03-01 09:00")
    write_dng(folder / "a.dng", NOON)
    (folder / "a.xmp").write_bytes(xmp(exif_DateTimeOriginal="2025-06-14T12:00:00"))
    engine.scan(folder)
    assert [photo.taken.year for photo in engine.photos()] == [2020, 2025]


def test_a_cameras_offset_is_not_added_to_a_corrected_date(engine, folder):
    write_sidecar(write_photo(folder / "a.jpg", NOON), exif_DateTimeOriginal="2025-06-14T13:00:00")
    write_photo(folder / "b.jpg", NOON)
    engine.scan(folder)
    assert engine.set_clock_offset("Sample", timedelta(hours=1)) == 1
    assert {photo.taken.hour for photo in engine.photos()} == {13}


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "heic", "avif"])
@pytest.mark.parametrize(("own", "corrected"), [(1, 6), (6, 3), (8, 6)])
def test_a_sidecars_orientation_takes_the_place_of_the_files(engine, folder, tmp_path, suffix, own, corrected):
    path = write_photo(folder / f"a.{suffix}", NOON, orientation=own)
    engine.scan(folder)
    write_sidecar(path, tiff_Orientation=corrected)
    engine.scan(folder)
    metadata, expected = read(write_photo(tmp_path / "b.jpg", orientation=corrected))
    [photo] = engine.photos()
    thumbnail = cv2.imdecode(np.frombuffer(engine.thumbnail(path), np.uint8), cv2.IMREAD_COLOR)
    assert (photo.width, photo.height) == (metadata.width, metadata.height)
    assert np.abs(cv2.resize(expected, thumbnail.shape[1::-1]).astype(int) - thumbnail).mean() < 8


def test_takeouts_position_beats_the_cameras(engine, folder):
    path = write_photo(folder / "a.jpg", NOON, PARIS)
    write_takeout(folder / "a.jpg.json", NOON, PORTO)
    engine.scan(folder)
    assert engine.photo(path).lat == PORTO[0]


@pytest.mark.parametrize("scanned", ["-EXIF:CreateDate", "-EXIF:DateTimeOriginal"])
@pytest.mark.parametrize("given", ["-XMP-photoshop:DateCreated", "-IPTC:DateCreated"])
def test_date_created_beats_the_day_of_scanning_and_the_id_stays(engine, folder, scanned, given):
    exiftool(f"{scanned}=2021:01:17 21:15:00", path := write_photo(folder / "a.jpg", camera="CanoScan 9000F"))
    before = read(path)[0].id
    exiftool(f"{given}=1974:08:10", path)
    engine.scan(folder)
    assert (photo_at(engine, path), engine.photo(path).id) == ("1974-08-10 00:00:00", before)


def test_a_year_or_a_month_is_shown_and_found_as_no_more_than_that(edgetag, engine, folder):
    for name, stated in {"a": "1978", "b": "1978", "c": "1978-06", "d": "1978-01-01"}.items():
        write_photo(
            folder / f"{name}.jpg",
            xmp=xmp(photoshop_DateCreated=stated, xmp_CreateDate="1978-06-30T10:00" * (name == "c")),
        )
    engine.scan(folder)

    def found(text):
        return "".join(sorted(photo.path.stem for photo in engine.search(text).photos))

    assert [found(text) for text in ("1978", "june 1978", "january 1978", "1 june 1978", "sunday")] == [
        "abcd",
        "c",
        "d",
        "",
        "d",
    ]
    assert sorted((event.clock, len(event.photos)) for event in engine.events()) == [
        ("date", 1),
        ("month", 1),
        ("year", 2),
    ]
    for command in ("photos", "events"):
        assert {line.split()[1] for line in edgetag(command).stdout.splitlines()[1:]} == {
            "1978",
            "1978-06",
            "1978-01-01",
        }


def test_the_hub_learns_of_corrections_and_of_how_exact_a_date_is(own_home, folder):
    phone = own_home.device("phone")
    path = write_photo(folder / "a.jpg", NOON, PARIS)
    own_home.hub.scan(shutil.copy(path, folder.parent))
    write_sidecar(path, photoshop_DateCreated="1978-06", exif_GPSLatitude="41,9N", exif_GPSLongitude="8,36W")
    phone.scan(folder)
    sync_all(phone)
    [photo] = own_home.hub.photos()
    assert (str(photo.taken), photo.clock, photo.time_source, photo.lat) == (
        "1978-06-01 00:00:00",
        "month",
        "sidecar",
        41.15,
    )
