"""The exports of Google Photos and iCloud, and what a scan says of the files that it does not read."""

import pytest

from tests.roll import PORTO, photo_at, write_takeout, write_video
from tests.support import PARIS, exiftool, grouping, write_photo

MAY = "2019-05-11 09:20"
YEAR = "Google Photos/Photos from 2019"
HEADER = "imgName,fileChecksum,favorite,hidden,deleted,originalCreationDate,viewCount,importDate\n"


def row(name, date="Saturday March 13,2021 4:05 PM GMT", deleted="no"):
    return f'{name},AAAA,no,no,{deleted},"{date}",0,"Sunday March 14,2021 9:00 AM GMT"\n'


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Takeout 2", "Takeout"),
        ("Takeout", "Takeout (11)"),
        ("takeout-20240101T101010Z-001/Takeout", "takeout-20240101T101010Z-002/Takeout"),
        ("part1", "part2"),
    ],
)
def test_takeouts_json_is_found_in_another_part_even_if_that_comes_later(engine, folder, one, other):
    path = write_photo(folder / one / YEAR / "kite.jpg")
    assert engine.scan(folder).undated == 1
    write_takeout(folder / other / YEAR / "kite.jpg.supplemental-metadata.json", MAY, PORTO)
    engine.scan(folder)
    assert photo_at(engine, path) == "2019-05-11 10:20:00+01:00"


def test_another_persons_takeout_lends_nothing(engine, folder):
    write_photo(folder / "anna/Takeout" / YEAR / "IMG_0001.jpg")
    write_takeout(folder / "ben/Takeout" / YEAR / "IMG_0001.jpg.json", MAY)
    assert engine.scan(folder).undated == 1


def test_a_borrowed_json_dates_a_photo_but_overrules_none(engine, folder):
    write_takeout(folder / "party.jpg.json", MAY)
    undated, dated = (
        write_photo(folder / "party-редактирано.jpg"),
        write_photo(folder / "party-hat.jpg", "2023-01-01 10:00"),
    )
    engine.scan(folder)
    assert [engine.photo(path).taken.year for path in (undated, dated)] == [2019, 2023]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_iclouds_sheets_date_the_photos_that_have_no_date(engine, folder, separator):
    photos = folder / "iCloud Photos Part 1 of 2/Photos"
    paths = [write_photo(photos / f"IMG_{n}.JPG", "2020-01-01 10:00" if n == 3 else None) for n in (1, 2, 3)]
    (photos / "Photo Details.csv").write_text(
        (HEADER + row("img_1.jpg") + row("IMG_3.JPG")).replace(",", separator).replace(f"{separator}2021", ",2021")
    )
    (other := folder / "iCloud Photos Part 2 of 2/Photos").mkdir(parents=True)
    (other / "Photo Details-1.csv").write_text(HEADER + row("IMG_2.JPG", "Monday May 3,2021 12:05\u202fAM GMT"))
    assert engine.scan(folder).problems == []
    assert [str(engine.photo(path).taken) for path in paths] == [
        "2021-03-13 16:05:00",
        "2021-05-03 00:05:00",
        "2020-01-01 10:00:00",
    ]


def test_a_bad_row_costs_only_its_date(engine, folder):
    paths = [write_photo(folder / f"{name}.jpg") for name in "abc"]
    rows = row("a.jpg") + row("b.jpg", "03/04/2021") + row("c.jpg") + row("c.jpg", "Monday May 3,2021 1:05 AM GMT")
    (folder / "Photo Details.csv").write_text(HEADER + rows)
    assert [cause[:7] for _, cause in engine.scan(folder).problems] == ["line 3:", "line 5:"]
    assert [engine.photo(path).clock for path in paths] == ["set", "none", "none"]


def test_a_broken_sheet_is_reported_once_and_read_again_once_mended(engine, folder):
    for name in "abc":
        write_photo(folder / f"{name}.jpg")
    (sheet := folder / "Photo Details.csv").write_bytes(b"\xff\x00\x01")
    report = engine.scan(folder)
    assert (report.new, [problem.path for problem in report.problems]) == (3, [sheet])
    sheet.write_text(HEADER + row("a.jpg"))
    assert (engine.scan(folder).problems, engine.status().undated, engine.status().failures) == ([], 2, [])


def test_deleted_photos_are_passed_over_and_counted_each_time(edgetag, engine, folder):
    kept = ["Trash/mine.jpg", "Photos/a.jpg", f"{YEAR}/b.jpg"]
    for name in [*kept, "Google Fotos/Papierkorb/c.jpg", "x/d.jpg", "Recently Deleted/e.jpg", "Photos/f.jpg"]:
        write_photo(folder / name)
    write_takeout(folder / "x/d.jpg.json", MAY, trashed=True)
    (folder / "Photos/Photo Details.csv").write_text(HEADER + row("a.jpg") + row("f.jpg", deleted="yes"))
    assert engine.scan(folder).deleted_in_export == 4
    assert "Passed over 4 files from an export's Trash" in edgetag("scan", folder).stderr
    assert {photo.path for photo in engine.photos()} == {folder / name for name in kept}
    assert engine.scan(folder / "Recently Deleted", folder / "x/d.jpg").new == 2


def test_a_catalogued_photo_that_turns_out_deleted_is_missing(engine, folder):
    path = write_photo(folder / "a.jpg")
    engine.scan(folder)
    write_takeout(folder / "a.jpg.json", MAY, trashed=True)
    assert (engine.scan(folder).missing, engine.photo(path).missing, engine.scan(folder).missing) == (1, True, 0)


@pytest.mark.parametrize("clip", ["IMG_1_HEVC.MOV", "IMG_1.HEIC.mov"])
def test_a_live_photos_clip_is_found_under_its_other_names(engine, folder, clip):
    write_photo(folder / "IMG_1.HEIC", "2023-05-06 15:20:10", offset="+02:00")
    write_video(folder / clip, "2023-05-06T13:20:10", seconds=2)
    engine.scan(folder)
    assert [len(photo.copies) for photo in engine.photos()] == [2]


def test_a_live_photo_that_was_two_items_becomes_one_with_the_edits_of_both(engine, folder):
    still = write_photo(folder / "IMG_1.HEIC", "2023-05-06 15:20:10", offset="+02:00")
    clip = write_video(folder / "unrelated.MOV", "2023-05-06T13:20:10", seconds=2)
    engine.scan(folder)
    engine.add_tag("ours", clip)
    clip_id = engine.photo(clip).id
    clip.rename(folder / "IMG_1_HEVC.MOV")
    engine.scan(folder)
    [photo] = engine.photos("ours")
    assert (photo.path, engine.photo(clip_id), grouping(engine)) == (still, photo, [["IMG_1"]])


def test_a_scan_counts_what_it_passes_over_by_ending(edgetag, folder):
    write_photo(folder / "a.jpg")
    for name in ("a.AAE", "b.aae", "notes.txt", "README", "a.jpg.json", ".DS_Store"):
        (folder / name).write_text("{}")
    assert "Passed over 4 files of other kinds: 2 .aae, 1 without an ending, 1 .txt." in edgetag("scan", folder).stderr


def test_a_file_that_is_named_is_always_answered(engine, folder):
    odd = write_photo(folder / "a.jpg").rename(folder / "a.jpg_large")
    meant = write_photo(folder / "b.jpg")
    for name in ("notes.txt", "b.jpg.json", "lost.xmp"):
        (folder / name).write_text("{}")
    report = engine.scan(*(path for path in folder.iterdir() if path != meant))
    assert {photo.path for photo in engine.photos()} == {odd, meant}
    assert [(path.name, cause[:11]) for path, cause in report.problems] == [
        ("lost.xmp", "a sidecar o"),
        ("notes.txt", "not a photo"),
    ]


@pytest.mark.parametrize(("located", "told"), [(0, 3), (1, 0)])
def test_a_phone_whose_positions_are_all_blank_is_noticed(engine, folder, located, told):
    for number in range(3):
        write_photo(folder / f"{number}.jpg", MAY, (0, 0))
    write_photo(folder / "other.jpg", MAY, PARIS, camera="Sample" if located else "Another")
    assert engine.scan(folder).blank_gps == told


@pytest.mark.parametrize(
    "name",
    [
        "Skärmavbild 1.png",
        "Zrzut ekranu 1.png",
        "スクリーンショット 1.png",
        "스크린샷 1.png",
        "Screenshots/1.png",
        "marked.png",
    ],
)
def test_a_screenshot_joins_no_event(engine, folder, name):
    write_photo(folder / "a.jpg", MAY)
    path = write_photo(folder / name, MAY, camera="")
    if name == "marked.png":
        exiftool("-EXIF:UserComment=Screenshot", path)
    engine.scan(folder)
    assert grouping(engine) == [["a"]]


def test_a_part_that_has_a_photo_of_the_same_name_describes_only_that_one(engine, folder):
    mine = write_photo(folder / "Takeout 2024" / YEAR / "IMG_1.jpg")
    write_photo(folder / "Takeout 2019" / YEAR / "IMG_1.jpg")
    write_takeout(folder / "Takeout 2019" / YEAR / "IMG_1.jpg.json", MAY, trashed=True)
    (folder / "Takeout 2019" / YEAR / "Photo Details.csv").write_text(HEADER + row("IMG_1.jpg"))
    engine.scan(folder)
    assert [(photo.path, photo.clock) for photo in engine.photos()] == [(mine, "none")]


@pytest.mark.parametrize("broken", ['b.jpg,A,no,no,no,"Tuesday June 5,2018 3:05\n', row("b.jpg").replace('"', "")])
def test_a_row_with_broken_quotes_harms_no_other(engine, folder, broken):
    paths = [write_photo(folder / f"{name}.jpg") for name in "abc"]
    (folder / "Photo Details.csv").write_text(HEADER + row("a.jpg") + broken + row("c.jpg"))
    assert [cause[:7] for _, cause in engine.scan(folder).problems] == ["line 3:"]
    assert [engine.photo(path).clock for path in paths] == ["set", "none", "set"]


def test_a_deleted_live_photo_takes_its_clip_along(engine, folder):
    write_photo(folder / "gone.jpg")
    write_video(folder / "gone.MP4", seconds=2)
    write_takeout(folder / "gone.jpg.json", MAY, trashed=True)
    assert (engine.scan(folder).deleted_in_export, list(engine.photos())) == (2, [])


def test_a_takeout_time_that_is_none_is_reported_and_costs_no_position(engine, folder):
    path = write_photo(folder / "a.jpg")
    (folder / "a.jpg.json").write_text(
        '{"photoTakenTime": {"timestamp": "abc"}, "geoData": {"latitude": 41, "longitude": 8}}'
    )
    [problem] = engine.scan(folder).problems
    assert ("'abc', which is no time" in problem.cause, engine.photo(path).lat) == (True, 41)
