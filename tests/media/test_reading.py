import io
import random
import struct
import zlib
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from edge.errors import UnreadableError
from edge.media import embedded_pillow, reading
from edge.util.times import from_seconds
from tests.media.raw_files import write_dng
from tests.support import CAT, COFFEE, picture, read, write_photo
from tools.measure.formats import disagreements
from tools.sample_day import xmp_packet

SUFFIXES = ["jpg", "png", "webp", "tif", "heic", "avif"]
NOON = "2025-06-14 12:00"


def difference(pixels, image):
    expected = np.asarray(image.resize(pixels.shape[1::-1], Image.Resampling.BOX))[..., ::-1]
    return np.abs(pixels.astype(int) - expected).mean()


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(("orientation", "degrees"), [(1, 0), (3, 180), (6, -90), (8, 90)])
def test_every_format_comes_out_upright(tmp_path, suffix, orientation, degrees):
    metadata, pixels = read(write_photo(tmp_path / f"a.{suffix}", NOON, (-34.6, -58.4), orientation=orientation))
    upright = picture(CAT).rotate(degrees, expand=True)
    assert (metadata.width, metadata.height) == upright.size
    assert (str(from_seconds(metadata.stamp.seconds)), metadata.position) == (f"{NOON}:00", (-34.6, -58.4))
    assert difference(pixels, upright) < 6


def test_a_large_jpeg_is_decoded_small(tmp_path):
    picture(CAT).resize((4000, 3000)).save(tmp_path / "a.jpg")
    assert read(tmp_path / "a.jpg")[1].shape == (375, 500, 3)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("L", "jpg"), ("CMYK", "jpg"), ("P", "png"), ("LA", "png"), ("I;16", "png")]
)
def test_other_colour_modes_keep_their_brightness(tmp_path, mode, suffix):
    grey = picture(COFFEE).convert("L")
    image = Image.fromarray(np.asarray(grey, np.uint16) * 257) if mode == "I;16" else grey.convert(mode)
    image.save(tmp_path / f"a.{suffix}")
    assert difference(read(tmp_path / f"a.{suffix}")[1], grey.convert("RGB")) < 6


def test_content_decides_the_format_and_a_trailer_does_not_change_the_id(tmp_path):
    original = write_photo(tmp_path / "a.jpg", NOON)
    (tmp_path / "b.png").write_bytes(original.read_bytes() + b"\xff\xd8 a motion photo's video \xff\xd9 more")
    assert read(tmp_path / "b.png")[0].id == read(original)[0].id


def test_the_same_pixels_at_another_time_are_another_photo(tmp_path):
    first = write_photo(tmp_path / "a.jpg", NOON)
    (tmp_path / "b.jpg").write_bytes(first.read_bytes().replace(b"12:00:00", b"12:00:30"))
    a, b = read(first)[0], read(tmp_path / "b.jpg")[0]
    assert a.image_hash == b.image_hash and a.id != b.id


def test_raw_is_read_by_its_preview_and_known_by_its_sensor_data(tmp_path):
    metadata, pixels = read(write_dng(tmp_path / "a.dng", NOON))
    assert (metadata.is_companion, metadata.width, metadata.height) == (True, 600, 400)
    assert difference(pixels, picture(CAT)) < 6
    assert read(write_dng(tmp_path / "b.dng", NOON, COFFEE))[0].id == metadata.id
    assert read(write_dng(tmp_path / "c.dng", NOON, None))[1] is None


@pytest.mark.parametrize("suffix", [*SUFFIXES, "dng"])
@pytest.mark.parametrize("share", [0.001, 0.5, 0.95])
def test_a_cut_off_file_is_called_so(tmp_path, suffix, share):
    path = (write_dng if suffix == "dng" else write_photo)(tmp_path / f"a.{suffix}", NOON)
    path.write_bytes(path.read_bytes()[: max(40, int(path.stat().st_size * share))])
    with pytest.raises(UnreadableError, match="cut off"):
        read(path)


def test_a_jpeg_allocated_but_half_written_is_cut_off(tmp_path):
    data = write_photo(tmp_path / "a.jpg").read_bytes()
    (tmp_path / "a.jpg").write_bytes(data[: len(data) // 2].ljust(len(data) * 4, b"\0"))
    with pytest.raises(UnreadableError, match="cut off"):
        read(tmp_path / "a.jpg")


def test_a_jpeg_without_its_end_marker_is_read(tmp_path):
    path = write_photo(tmp_path / "a.jpg")
    whole = read(path)[0].id
    path.write_bytes(path.read_bytes()[:-2])
    assert read(path)[0].id == whole


@pytest.mark.parametrize("suffix", [*SUFFIXES, "dng"])
def test_mutated_files_are_read_or_refused(tmp_path, suffix):
    rng = random.Random(suffix)
    path = (write_dng if suffix == "dng" else write_photo)(tmp_path / f"a.{suffix}", NOON)
    data, read_whole = path.read_bytes(), 0
    for _ in range(80):
        mutant = bytearray(data)
        for _ in range(rng.randint(1, 4)):
            mutant[rng.randrange(700)] = rng.choice([0, 1, 255, rng.randrange(256)])
        path.write_bytes(mutant)
        with suppress(UnreadableError):
            read_whole += len(read(path)[0].id) == 32
    assert 0 < read_whole < 80


@pytest.mark.parametrize("side", [16_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    png = io.BytesIO()
    Image.new("1", (8, 8)).save(png, "PNG")
    data = bytearray(png.getvalue())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(UnreadableError, match="250 megapixels"):
        read(tmp_path / "a.png")


def test_too_large_a_file_is_refused_unread(tmp_path):
    with write_photo(tmp_path / "a.jpg").open("r+b") as file:
        file.truncate(500_000_001)
    with pytest.raises(UnreadableError, match="500 MB"):
        read(tmp_path / "a.jpg")


def test_rpicam_stills_misplaced_make_and_model_are_found(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({0x010F: "Raspberry Pi", 0x0110: "imx708", 0x9003: "2025:06:14 12:00:00"})
    picture(CAT).save(tmp_path / "a.jpg", exif=exif)
    metadata = read(tmp_path / "a.jpg")[0]
    assert (metadata.camera, metadata.fixed) == ("imx708", True)


def test_xml_entities_are_never_expanded(tmp_path):
    (tmp_path / "secret").write_text("secret")
    doctype = f'<!DOCTYPE x [<!ENTITY a "inner"><!ENTITY b SYSTEM "file://{tmp_path}/secret">]>'
    (tmp_path / "a.xmp").write_text(doctype + xmp_packet(["&a;", "&b;", "plain"]))
    assert read(write_photo(tmp_path / "a.jpg"), xmp=(tmp_path / "a.xmp",))[0].keywords == ("plain",)


def test_real_cameras_files_agree_with_exiftool(data):
    checked, differing = disagreements(data / "formats")
    assert checked == 78
    # docs/measurements.md explains each of these.
    assert {(name, field) for name, field, *_ in differing} == {
        ("dates/gps-datetime.jpg", "time"),
        ("gps/Nikon_D5000.jpg", "position"),
        ("jpeg/telegram_2020-01-30_09-57-18.jpg", "time"),
        ("other/HMD_Nokia_8.3_5G_hdr.heif", "time"),
        ("other/Crémieux11.tiff", "time"),
        ("other/density_plot.png", "time"),
    }


def test_all_eight_orientations_look_the_same(data):
    first, *others = (read(data / f"formats/orientation/Landscape_{number}.jpg")[1] for number in range(1, 9))
    assert max(np.abs(pixels.astype(int) - first).mean() for pixels in others) < 4


def test_real_sidecars_give_their_keywords_and_times(data, tmp_path):
    photo, sidecars = write_photo(tmp_path / "a.jpg"), data / "formats/sidecars"
    apple = read(photo, xmp=(sidecars / "apple-test-2.xmp",))[0]
    assert set(apple.keywords) == {"Krokus", "Blume", "Schöne Wiese"}
    assert (str(from_seconds(apple.stamp.seconds)), apple.stamp.offset_s) == ("2021-03-24 13:07:29", 3600)
    assert apple.position == pytest.approx((52.525082, 13.369367))
    assert read(photo, takeout=sidecars / "gphotos-1.json")[0].stamp.seconds == 1449418710
    assert read(photo, xmp=tuple(sidecars.glob("*.xmp")))[0].problems == ()


def test_the_reader_for_android_agrees_with_pyexiv2_on_real_jpegs(data, monkeypatch):
    paths = sorted((data / "formats").glob("*/*.jpg"))
    expected = [read(path)[0] for path in paths]
    monkeypatch.setattr(reading, "read_embedded", embedded_pillow.read_embedded)
    for path, metadata in zip(paths, expected, strict=True):
        found = read(path)[0]
        assert replace(found, serial=found.serial or metadata.serial) == metadata, path  # it knows no maker notes
