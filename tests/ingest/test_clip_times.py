"""When a clip was taken, by what its maker writes, its name, and the stills beside it."""

import itertools
import struct
from datetime import datetime

import pytest

from edge import Engine, Settings
from edge.media.clip_blocks import avchd_time
from edge.util.times import from_seconds, to_seconds
from tests.roll import add_to_movie, box, photo_at, write_video
from tests.support import exiftool, grouping, sync_all, write_photo

UTC = "2022-07-16T10:10:00"
LOCAL = "2022-07-16 10:10:00"


@pytest.fixture
def engine(home, pack):
    with Engine(Settings(home=home, timezone="America/Los_Angeles")) as engine:
        yield engine


def scanned(engine, clip):
    assert engine.scan(clip.parent).problems == []
    return photo_at(engine, clip)


@pytest.mark.parametrize(
    ("name", "tags", "expected"),
    [
        ("a.mp4", {}, "2022-07-16 03:10:00-07:00"),
        ("a.mp4", {"stream_tags": {"handler_name": "GoPro AVC"}}, LOCAL),
        ("a.mov", {"make": "OLYMPUS"}, LOCAL),
        ("20220716_101000_F.mp4", {}, LOCAL),
        ("20220716_100955_F.mp4", {}, LOCAL),
        ("VID_20220716_153955.mp4", {"com.android.version": "14"}, "2022-07-16 15:40:00+05:30"),
        ("VID_20220716_141700.mp4", {}, "2022-07-16 03:10:00-07:00"),
        ("PXL_20220716_101000000.mp4", {"com.android.version": "14"}, "2022-07-16 03:10:00-07:00"),
        ("a.mp4", {"com.samsung.android.utc_offset": "+0900"}, "2022-07-16 19:10:00+09:00"),
        ("a.mp4", {"date": "2013-01-19T14:20:00-0700"}, "2013-01-19 14:20:00-07:00"),
        ("a.mp4", {"date": "1985"}, "1985-01-01 00:00:00"),
        ("a.mp4", {"date": "2022"}, "2022-07-16 03:10:00-07:00"),
        ("a.mkv", {"DATE_RECORDED": "1999-12-31 23:00:00"}, "1999-12-31 23:00:00"),
        ("a.wmv", {"codec": "wmv2"}, "2022-07-16 03:10:00-07:00"),
    ],
)
def test_a_clips_time_by_its_tags_and_its_name(engine, folder, name, tags, expected):
    assert scanned(engine, write_video(folder / name, UTC, **tags)) == expected


def test_canons_preview_gives_local_time_its_offset_and_the_camera(engine, folder, tmp_path):
    preview = write_photo(tmp_path / "a.jpg", "2022-07-16 12:10", camera="Canon EOS 80D").read_bytes()
    clip = add_to_movie(write_video(folder / "MVI_1.MOV", UTC), box(b"udta", box(b"CNTH", box(b"CNDA", preview))))
    assert (scanned(engine, clip), engine.photo(clip).camera) == ("2022-07-16 12:10:00+02:00", "Canon EOS 80D")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (box(b"NCDT", b"\0\0\0\x122022:07:16 19:10:01\0"), "2022-07-16 19:10:01+09:00"),
        (box(b"GPMF", b"TZONs\x02\0\x01\0\x78\0\0"), "2022-07-16 12:10:00+02:00"),
        (box(b"\xa9fmt", b"NOVATEK"), LOCAL),
        (b"\xff" * 20, "2022-07-16 03:10:00-07:00"),
    ],
)
def test_makers_own_boxes(engine, folder, content, expected):
    assert scanned(engine, add_to_movie(write_video(folder / "a.mp4", UTC), box(b"udta", content))) == expected


def test_sonys_xml_gives_the_time_with_its_offset(engine, folder):
    clip = write_video(folder / "C0001.MP4", UTC)
    clip.write_bytes(
        clip.read_bytes() + box(b"meta", bytes(4) + box(b"xml ", b'<CreationDate value="2022-07-16T19:10:00+09:00"/>'))
    )
    assert scanned(engine, clip) == "2022-07-16 19:10:00+09:00"


def test_a_camcorders_date_is_read_from_before_its_frames():
    mark = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
    stamp = avchd_time(b"\0\0\1\6" + mark + bytes.fromhex("02 1802201208 1904000003 00"))
    assert str(from_seconds(stamp.seconds)) == "2012-08-04 00:00:00"


def test_a_thm_file_dates_its_clip(engine, folder):
    write_photo(folder / "a.jpg", LOCAL).rename(folder / "MOV1.THM")
    assert scanned(engine, write_video(folder / "MOV1.MPG", codec="mpeg1video")) == LOCAL
    assert len(list(engine.photos())) == 1


@pytest.mark.parametrize(("year", "epoch"), [(1966, 1904), (1958, 1904), (1933, 1904), (2011, 1970)])
def test_a_film_from_before_1970_is_told_from_a_faulty_cameras_clip(engine, folder, year, epoch):
    data = bytearray((clip := write_video(folder / "a.mp4")).read_bytes())
    stored_s = to_seconds(datetime(year, 1, 12, 20)) - to_seconds(datetime(epoch, 1, 1))
    struct.pack_into(">I", data, data.index(b"mvhd") + 8, stored_s)
    clip.write_bytes(data)
    assert scanned(engine, clip) == f"{year}-01-12 12:00:00-08:00"


@pytest.mark.parametrize("tag", ["XMP:Subject", "Keys:Keywords", "ItemList:Keyword", "Microsoft:Category"])
@pytest.mark.parametrize("name", ["a.mp4", "a.mov"])
def test_keywords_inside_a_clip_are_read_and_leave_its_id(engine, folder, tag, name):
    engine.scan(clip := write_video(folder / name, UTC))
    before = engine.photo(clip).id
    exiftool(f"-{tag}=regatta", clip)
    engine.scan(clip)
    assert [photo.id for photo in engine.photos("regatta")] == [before]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_the_stills_around_a_clip_show_that_it_has_local_time_in_any_order(engine, folder, order):
    paths = [
        write_photo(folder / "DSC_0041.JPG", "2022-07-16 10:00"),
        write_video(folder / "MOV_0042.MP4", UTC),
        write_photo(folder / "DSC_0043.JPG", "2022-07-16 10:20"),
    ]
    for number in order:
        engine.scan(paths[number])
    assert (grouping(engine), photo_at(engine, paths[1])) == ([[path.stem for path in paths]], LOCAL)
    assert engine.photo(paths[1]).camera == "Sample"


@pytest.mark.parametrize(
    ("name", "stills", "offset", "expected"),
    [
        ("MOV_0042.MP4", ("03:00", "10:09"), None, "03:10:00-07:00"),  # true UTC, at home
        ("MOV_0042.MP4", ("19:00", "19:20"), None, "19:10:00+09:00"),  # abroad, where only one zone fits
        ("surf.mp4", ("19:00", "19:20"), "+09:00", "19:10:00+09:00"),
        ("surf.mp4", ("10:00", "10:20"), None, "10:10:00"),
        ("surf.mp4", ("10:09", "12:20"), "+02:00", "12:10:00+02:00"),  # a still at the same reading is chance
        ("surf.mp4", ("17:00", "17:20"), None, "03:10:00-07:00"),
    ],
)
def test_what_the_stills_say_of_a_clips_zone(engine, folder, name, stills, offset, expected):
    for number, time in zip((41, 43), stills, strict=True):
        write_photo(folder / f"DSC_00{number}.JPG", f"2022-07-16 {time}", offset=offset)
    assert scanned(engine, write_video(folder / name, UTC)) == f"2022-07-16 {expected}"


def test_the_hub_reads_a_clips_time_as_its_device_does(own_home, folder):
    camera = own_home.device("camera")
    write_photo(folder / "DSC_0041.JPG", "2022-07-16 19:00", offset="+09:00")
    write_video(folder / "MOV_0042.MP4", UTC)
    camera.scan(folder)
    sync_all(camera)
    assert [str(photo.taken) for photo in own_home.hub.photos()] == ["2022-07-16 19:00:00", "2022-07-16 19:10:00"]


@pytest.mark.parametrize("name", ["IMAG0002.MP4", "fox.mp4"])
def test_a_trail_cameras_clip_stays_out_of_the_familys_event(engine, folder, name):
    exiftool("-Make=BUSHNELL", write_photo(folder / "trail/IMAG0001.JPG", "2022-07-16 10:09:57", camera="Trophy"))
    write_video(folder / "trail" / name, UTC)
    write_photo(folder / "phone/a.jpg", "2022-07-16 10:15")
    engine.scan(folder)
    assert grouping(engine) == [["IMAG0001", name[:-4]], ["a"]]


@pytest.mark.parametrize("name", ["yard.mkv", "yard.ts"])
def test_a_clip_that_grows_stays_one_photo_with_its_edits(engine, folder, tmp_path, name):
    whole = write_video(tmp_path / name, UTC, seconds=12, codec="mpeg2video").read_bytes()
    for share in (0.25, 0.5, 0.75, 1):
        (folder / name).write_bytes(whole[: int(len(whole) * share)])
        assert engine.scan(folder).problems == []
        if share == 0.25:
            engine.add_tag("ours", folder / name)
    [clip] = engine.photos()
    assert (round(clip.duration_s), [*engine.photos("ours")]) == (12, [clip])
    assert engine.scan(tmp_path / name).new == 0


def test_a_longer_clip_in_the_same_place_is_another(engine, folder):
    for seconds in (5, 8):
        engine.scan(write_video(folder / "a.mp4", UTC, seconds=seconds))
    assert sorted((photo.duration_s, photo.missing) for photo in engine.photos()) == [(5, True), (8, False)]


def test_a_clip_that_is_stamped_at_its_end_gets_the_start_in_its_name(engine, folder):
    engine.scan(path := write_video(folder / "2023_0701_140000_001F.MP4", "2023-07-01T14:00:40", seconds=40))
    assert photo_at(engine, path) == "2023-07-01 14:00:00"


def test_an_avi_files_date_in_words_is_read(engine, folder):
    engine.scan(path := write_video(folder / "a.avi", date="Sat Jul 01 14:00:00 2006"))
    assert photo_at(engine, path) == "2006-07-01 14:00:00"


def test_joined_recordings_are_as_long_as_both(engine, folder):
    parts = [write_video(folder / f"{n}.mts", codec="mpeg2video", container="mpegts", seconds=6) for n in (1, 2)]
    (joined := folder / "joined.mts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert engine.scan(joined).problems == []
    assert engine.photo(joined).duration_s == pytest.approx(12, abs=0.2)
