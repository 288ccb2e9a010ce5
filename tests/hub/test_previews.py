"""Previews, clips' copies, originals and zips, over real HTTP."""

import io
import os
import zipfile
from pathlib import PureWindowsPath

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms

from edge.hub.previews.cache import PreviewCache
from edge.hub.web.downloads import safe_name
from edge.media.playback import browser_type, write_copy
from tests.hub.visitor import post
from tests.support import exiftool, write_photo
from tools.sample_day import xmp_packet


def small(jpeg):
    return np.asarray(Image.open(io.BytesIO(jpeg)).convert("L").resize((12, 12)), float)


def test_every_format_gets_an_upright_preview_and_serves_ranges_of_its_original(own_home, data, pack):
    hub, browser = own_home.hub, own_home.browser()
    hub.scan(data / "formats/other", data / "formats/orientation/Landscape_6.jpg")
    photos = [photo for photo in hub.photos() if hub.thumbnail(photo.id)]
    assert {".heic", ".dng", ".tif", ".avif", ".mov"} <= {photo.path.suffix for photo in photos}
    for photo in photos:
        preview = browser.get(f"/photos/{photo.id}/preview/screen").content
        if photo.path.suffix != ".dng":  # whose own preview is small
            assert min(Image.open(io.BytesIO(preview)).size) >= min(1440, photo.width, photo.height), photo.path
        assert abs(small(preview) - small(hub.thumbnail(photo.id))).mean() < 12, photo.path
        part = browser.get(f"/photos/{photo.id}/original", headers={"Range": "bytes=10-19"})
        assert (part.status_code, part.content) == (206, photo.path.read_bytes()[10:20])


def test_a_preview_keeps_its_colour_profile_and_follows_a_rotation(own_home, folder, pack):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    own_home.hub.scan(path := write_photo(folder / "a.jpg", "2025-06-14 12:00", icc_profile=profile))
    browser, address = own_home.browser(), f"/photos/{own_home.hub.photo(path).id}/preview/screen"
    before = Image.open(io.BytesIO(browser.get(address).content))
    exiftool("-Orientation#=6", path)
    own_home.hub.scan(path)
    assert before.info["icc_profile"] == profile
    assert Image.open(io.BytesIO(browser.get(address).content)).size == before.size[::-1]


def test_a_removed_photos_previews_go_too(own_home, lunch):
    for photo in lunch[:2]:
        own_home.browser().get(f"/photos/{photo}/preview/tile").raise_for_status()
    own_home.hub.remove_photos(lunch[0])
    own_home.stop()
    own_home.start()
    own_home.browser()
    assert [path.name[:32] for path in (own_home.settings.home / "previews").iterdir()] == [lunch[1]]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from("abcdefgh"), st.integers(0, 400)), max_size=30))
def test_the_cache_stays_within_its_limit_and_keeps_what_was_used_last(tmp_path_factory, uses):
    cache = PreviewCache(folder := tmp_path_factory.mktemp("cache"), 1000)
    for at, (name, size) in enumerate(uses):
        if cache.get(name) is None:
            cache.put(name, bytes(size))
        assert sum(path.stat().st_size for path in folder.iterdir()) <= 1000
        assert all((folder / each).exists() for each, _ in uses[max(0, at - 1) : at + 1])


@pytest.mark.parametrize(
    ("name", "video", "pixels", "sound", "plays"),
    [
        ("phone.mov", "libx265", "yuv420p10le", "aac", 'video/mp4; codecs="hvc1.2.4.L153.B0, mp4a.40.2"'),
        ("camera.mov", "libx264", "yuv420p", "pcm_s16le", None),
        ("camcorder.mts", "mpeg2video", "yuv420p", "ac3", None),
    ],
)
def test_a_copy_is_h264_with_the_clips_sound_and_length(tmp_path, name, video, pixels, sound, plays):
    with av.open(str(tmp_path / name), "w") as clip:
        quiet = {"x265-params": "log-level=none"} if video == "libx265" else {}
        pictures = clip.add_stream(video, 25, quiet, width=320, height=240, pix_fmt=pixels)
        tone = clip.add_stream(sound, 48_000, layout="mono")
        for number in range(50):
            clip.mux(pictures.encode(av.VideoFrame.from_ndarray(np.full((240, 320, 3), 4 * number, np.uint8))))
            samples = av.AudioFrame.from_ndarray(np.sin(np.arange(1920, dtype=np.float32) / 9)[None] / 2, "flt", "mono")
            samples.sample_rate, samples.pts = 48_000, 1920 * number
            clip.mux(tone.encode(samples))
        clip.mux([*pictures.encode(), *tone.encode()])
    assert browser_type(tmp_path / name) == plays
    list(write_copy(tmp_path / name, tmp_path / "copy.mp4", None))
    assert browser_type(tmp_path / "copy.mp4") == 'video/mp4; codecs="avc1.640028, mp4a.40.2"'
    with av.open(str(tmp_path / "copy.mp4")) as copy:
        assert [float(each.duration * each.time_base) for each in copy.streams] == pytest.approx([2, 2], abs=0.1)
        assert max(frame.to_ndarray().max() for frame in copy.decode(audio=0)) > 0.2


def test_a_zip_has_each_file_under_a_name_of_its_own_and_lists_what_the_hub_lacks(own_home, folder, tmp_path, pack):
    names = "one/a.jpg", "two/A.JPG", os.fsdecode(b"caf\xe9.jpg"), "a\\..\\up.jpg"
    paths = [write_photo(folder / name, f"2025-06-14 12:0{at}") for at, name in enumerate(names)]
    (folder / "two/A.JPG.xmp").write_text(xmp_packet(["kept"]))
    phone = own_home.device("phone", originals=False)
    phone.scan(write_photo(tmp_path / "theirs.jpg", "2025-06-14 12:05"))
    phone.sync()
    own_home.hub.scan(folder)
    event = own_home.hub.rename_event(paths[0], "Día/1")
    answer = post(own_home.browser(), "/selection/download", **{"from": f"/events/{event.id}", "all": "yes"})
    archive = zipfile.ZipFile(io.BytesIO(answer.content))
    assert archive.namelist() == ["a.jpg", "A-2.JPG", "A-2.JPG.xmp", "caf .jpg", "a_.._up.jpg", "Not in this zip.txt"]
    assert archive.read("A-2.JPG") == paths[1].read_bytes() and b"theirs.jpg, from phone" in archive.read(
        archive.filelist[-1]
    )
    assert answer.headers["content-disposition"] == "attachment; filename*=utf-8''D%C3%ADa_1.zip"


@given(st.text(st.characters() | st.sampled_from("./\\: "), max_size=300))
def test_any_text_gives_one_plain_file_name(text):
    name = safe_name(text)
    assert PureWindowsPath(name).parts == (name,) and name not in (".", "..") and len(name.encode()) <= 255
    assert not set(name) & set("\r\n\0")
