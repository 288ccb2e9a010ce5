import hashlib
import io
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import av
import numpy as np
import pytest
from PIL import Image, ImageOps

from edge.errors import CutOffError, UnreadableError
from edge.media import budget, jpeg, png
from edge.media.codings import av1_frame_pixels, coding_of
from edge.media.contents import FileBytes
from edge.media.identity import hash_jpeg
from edge.media.packet_index import Stretch
from edge.media.reading import open_photo
from edge.people.detection import FaceFinder
from edge.people.face_packs import install_face_pack
from edge.records import PhotoFile
from edge.util.times import from_seconds
from tests.support import read, unavailable
from tools.measure.large_files import (
    TAKEN,
    png_chunk,
    scene,
    write_blank_png,
    write_clip,
    write_deep_png,
    write_layered_tiff,
    write_picture,
    write_raw,
    write_tiff,
)
from tools.measure.memory import measured_run, megabytes_of
from tools.sample_day import xmp_packet

LIMIT_MB = 400
SIZE = (1800, 1350)  # several bands, and reduced by six without a remainder
QUICK_HEIC = {"quality": 60, "enc_params": {"preset": "ultrafast"}}


@pytest.fixture
def scan(home, pack, monkeypatch):
    if not megabytes_of("self", "VmHWM"):
        unavailable("peak memory is measured only on Linux")
    monkeypatch.setenv("EDGETAG_HOME", str(home))
    return lambda folder, jobs: measured_run("edge", "scan", "--jobs", str(jobs), folder)


@pytest.fixture
def limit_to(monkeypatch):
    """With a smaller budget, a small file takes the way that a large one would."""
    return lambda megabytes: monkeypatch.setattr(budget, "BUDGET_BYTES", megabytes * budget.MB)


def difference_from_pillow(path):
    pixels, whole = read(path)[1], ImageOps.exif_transpose(Image.open(path))
    if whole.mode.startswith(("I", "F")):
        levels = np.asarray(whole, np.float32)
        whole = Image.fromarray(levels * (255 / levels.max())).convert("L")
    white = Image.alpha_composite(Image.new("RGBA", whole.size, "white"), whole.convert("RGBA")).convert("RGB")
    expected = np.asarray(white.resize(pixels.shape[1::-1], Image.Resampling.BOX))[..., ::-1]
    return np.abs(pixels.astype(int) - expected).mean()


def write_flat(path, size, **options):
    Image.new("RGB", size, "teal").save(path, **options)


def test_costly_files_are_catalogued_within_the_limit(scan, folder):
    write_blank_png(folder / "palette.png", (7000, 7000), palette=True)
    write_blank_png(folder / "thin.png", (200_000, 223))
    write_flat(folder / "progressive.jpg", (8660, 5774), progressive=True, subsampling=0)
    write_flat(folder / "lossless.webp", (6000, 4000), lossless=True, method=0, quality=0)
    write_layered_tiff(folder / "layers.tif", SIZE, 30_000_000)
    write_raw(folder / "long.dng", (600, 400), (600, 400))
    with (folder / "long.dng").open("r+b") as file:
        file.truncate(120_000_000)
    run = scan(folder, 1)
    assert run.status == 0, run.said
    assert run.megabytes < LIMIT_MB
    assert "6 new photos" in run.said


def test_several_jobs_take_turns(scan, folder):
    for number in range(4):
        write_blank_png(folder / f"{number}.png", (7000, 5000 + number), interlaced=True)
    run = scan(folder, 4)
    assert run.status == 0, run.said
    assert run.megabytes < LIMIT_MB


def test_what_cannot_fit_is_refused_from_its_header(tmp_path):
    write_picture(tmp_path / "a.jpg", (64, 64), "CMYK", progressive=True)
    data = (tmp_path / "a.jpg").read_bytes()
    (tmp_path / "a.jpg").write_bytes(data.replace(b"\x08\0\x40\0\x40", b"\x08" + struct.pack(">HH", 9000, 12000)))
    with pytest.raises(UnreadableError, match=r"12000 x 9000 pixels would take 8\d\d MB .* limit is 200 MB"):
        read(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("palette.png", partial(write_picture, mode="P", transparency=7, compress_level=1)),
        ("one-bit.png", partial(write_picture, mode="1", compress_level=1)),
        ("16-bit.png", write_deep_png),
        ("16-bit-grey.png", partial(write_deep_png, grey=True)),
        ("one-strip.tif", partial(write_tiff, byteorder=">")),
        ("one-zip-strip.tif", partial(write_tiff, compression="zlib", predictor=True, rowsperstrip=SIZE[1])),
        ("tiles.tif", partial(write_tiff, dtype="uint8", tile=(256, 256))),
        ("float.tif", partial(write_tiff, dtype="float32", grey=True, bigtiff=True)),
        ("turned.tif", partial(write_picture, grain=8, compression="tiff_lzw", orientation=6)),
    ],
)
def test_a_picture_decoded_in_bands_looks_the_same(tmp_path, monkeypatch, name, write):
    monkeypatch.setattr("edge.media.stills._whole", lambda *_: pytest.fail("it was decoded whole"))
    write(tmp_path / name, SIZE)
    assert difference_from_pillow(tmp_path / name) < 1


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("tiles.heic", {"tile_size": 512, "orientation": 6, **QUICK_HEIC}),
        ("one-piece.heic", {"orientation": 5, "matrix_coefficients": 1, "full_range_flag": 0, **QUICK_HEIC}),
        ("turned.avif", {"orientation": 8, "speed": 10}),
        ("turned.webp", {"orientation": 3, "method": 0}),
    ],
)
def test_a_picture_too_large_for_pillow_looks_the_same(tmp_path, limit_to, name, options):
    write_picture(tmp_path / name, SIZE, **options)
    limit_to(20)
    assert difference_from_pillow(tmp_path / name) < 3


@pytest.mark.parametrize("options", [{"speed": 10}, {"method": 0}], ids=["avif", "webp"])
def test_a_large_picture_has_white_behind_what_is_transparent(tmp_path, limit_to, options):
    path = tmp_path / ("a.avif" if "speed" in options else "a.webp")
    picture = Image.fromarray(scene(SIZE))
    picture.putalpha(Image.linear_gradient("L").resize(SIZE))
    picture.save(path, **options)
    limit_to(28)
    assert difference_from_pillow(path) < 3


@pytest.mark.parametrize(
    "options", [{"subsampling": 0}, {"subsampling": 2, "restart_marker_blocks": 7}, {"mode": "L"}], ids=str
)
def test_a_large_progressive_jpeg_is_read_from_its_first_scan(tmp_path, limit_to, options):
    write_picture(tmp_path / "a.jpg", (1600, 1200), progressive=True, **options)
    limit_to(3)
    assert read(tmp_path / "a.jpg")[1].shape == (150, 200, 3)
    assert difference_from_pillow(tmp_path / "a.jpg") < 3


def test_a_large_progressive_jpeg_that_ends_after_its_first_scan_is_cut_off(tmp_path, limit_to):
    write_picture(path := tmp_path / "a.jpg", (1600, 1200), progressive=True)
    path.write_bytes(path.read_bytes()[:-1000])
    limit_to(3)
    with pytest.raises(CutOffError):
        read(path)


def test_a_large_interlaced_png_is_read_from_its_first_pass(tmp_path):
    write_blank_png(tmp_path / "a.png", (15000, 15000), palette=True, interlaced=True)
    assert read(tmp_path / "a.png")[1].shape == (375, 375, 3)


def test_the_first_pass_of_an_interlaced_png_is_every_eighth_pixel():
    first_pass = scene((400, 320))[::8, ::8]
    rows = b"".join(b"\0" + row.tobytes() for row in first_pass)
    header = struct.pack(">IIBBBBB", 400, 320, 8, 2, 0, 0, 1)
    data = png.file_of([png_chunk(b"IHDR", header), png_chunk(b"IDAT", zlib.compress(rows))])
    assert np.array_equal(np.vstack(list(png.bands(data, (50, 40)))), first_pass)


def test_a_jpeg_that_cannot_be_decoded_is_known_by_its_thumbnail(tmp_path, limit_to):
    thumbnail = io.BytesIO()
    Image.fromarray(scene((160, 120))).save(thumbnail, "JPEG")
    write_picture(tmp_path / "a.jpg", SIZE, "CMYK", progressive=True, comment=thumbnail.getvalue())
    limit_to(10)
    assert read(tmp_path / "a.jpg")[1].shape == (120, 160, 3)


def test_a_heic_that_cannot_be_decoded_is_known_by_its_thumbnail(tmp_path, limit_to):
    write_picture(tmp_path / "a.heic", SIZE, thumbnails=[160], **QUICK_HEIC)
    limit_to(5)
    assert read(tmp_path / "a.heic")[1].shape == (120, 160, 3)


def test_an_avif_is_budgeted_by_its_coded_size_not_its_stated_one(tmp_path, limit_to):
    write_picture(path := tmp_path / "a.avif", SIZE, speed=10)
    path.write_bytes(path.read_bytes().replace(struct.pack(">II", *SIZE), struct.pack(">II", 80, 60)))
    limit_to(5)
    with pytest.raises(UnreadableError, match="limit is 5 MB"):
        read(path)


def test_the_size_is_found_in_an_av1_sequence_too():
    file, frame = io.BytesIO(), Image.new("RGB", (96, 64))
    frame.save(file, "AVIF", save_all=True, append_images=[frame], speed=10)
    assert av1_frame_pixels(file.getvalue().partition(b"mdat")[2]) == 96 * 64


def test_a_tiff_keeps_its_time_when_its_layers_are_left_out(tmp_path, limit_to):
    write_layered_tiff(tmp_path / "a.tif", (600, 400), 5_000_000)
    limit_to(20)
    assert from_seconds(read(tmp_path / "a.tif")[0].stamp.seconds) == TAKEN


def test_countless_iptc_records_are_refused_unparsed(tmp_path):
    write_picture(path := tmp_path / "a.jpg", (64, 64))
    records = b"Photoshop 3.0\0" + b"\x1c\x02\x19\0\1a" * 10_000
    segment = b"\xff\xed" + struct.pack(">H", 2 + len(records)) + records
    path.write_bytes(b"\xff\xd8" + segment * 30 + path.read_bytes()[2:])
    with pytest.raises(UnreadableError, match="reading its metadata would take"):
        read(path)


def test_a_png_keeps_its_keywords_when_its_bulky_text_is_left_out(tmp_path):
    packet = b"XML:com.adobe.xmp\0\0\0\0\0" + xmp_packet(["fox"]).encode() + b" " * 1_000_000
    chunks = [png_chunk(b"tEXt", b"Comment\0" + b"a" * 5_000_000), png_chunk(b"iTXt", packet)]
    write_blank_png(tmp_path / "a.png", (64, 64), chunks=chunks)
    assert read(tmp_path / "a.png")[0].keywords == ("fox",)


@pytest.mark.parametrize("offset", [-2, -1, 0])
@pytest.mark.parametrize("ending", [jpeg.END_MARKER + b"trailer", b"ab", b"abc"])
def test_a_jpeg_that_ends_on_the_border_of_two_slices_is_hashed_as_if_held(tmp_path, offset, ending):
    write_picture(tmp_path / "a.jpg", (64, 64))
    header = jpeg.header_of(data := (tmp_path / "a.jpg").read_bytes())
    padded = data[:-2].ljust(header.scan_start + 2**20 + offset, b"\1") + ending
    scan, marker, _ = padded[header.scan_start :].partition(jpeg.END_MARKER)
    expected = hashlib.sha256(scan).digest(), bool(marker)
    assert hash_jpeg(FileBytes(io.BytesIO(padded), 0, len(padded)), header) == hash_jpeg(padded, header) == expected


def test_a_jpeg_too_large_to_hold_keeps_its_id_and_pixels(tmp_path, limit_to):
    write_picture(path := tmp_path / "a.jpg", (2560, 1920))
    metadata, pixels = read(path)
    with path.open("r+b") as file:
        file.truncate(20_000_000)
    limit_to(10)
    assert read(path)[0] == metadata
    assert np.abs(read(path)[1].astype(int) - pixels).mean() < 2


@pytest.mark.parametrize(
    ("codec", "pixel_format", "settings", "expected"),
    [
        ("libx264", "yuv420p", "ref=9:cqm=jvt", (1.5, 11)),
        ("libx265", "yuv420p10le", "ref=6:temporal-layers=2", (3, 8)),
    ],
)
def test_a_clips_header_tells_what_its_decoder_holds(tmp_path, codec, pixel_format, settings, expected):
    write_clip(tmp_path / "a.mp4", (128, 72), codec, pixel_format, 2, settings)
    with av.open(tmp_path / "a.mp4") as container:
        assert coding_of(container.streams.video[0].codec_context) == expected


def test_a_clip_whose_references_do_not_fit_is_known_by_its_key_frames(tmp_path, limit_to):
    write_clip(tmp_path / "a.mp4", (640, 360), "libx264", frames=6, settings="ref=16")
    limit_to(2)
    with open_photo(PhotoFile(tmp_path / "a.mp4", "")) as photo:
        assert not list(photo.video.stretches([Stretch(photo.video.index.keys[0], 5)], 96, 54))
        assert photo.video.frame_at(0.1, 180).shape == (180, 320, 3)


def test_a_clip_left_midway_gives_its_memory_back(tmp_path):
    write_clip(tmp_path / "a.mp4", (1280, 720), "libx264", frames=3, settings="ref=16")
    is_free = threading.Event()

    def take_everything():
        with budget.reserved(budget.BUDGET_BYTES, "testing"):
            is_free.set()

    with ThreadPoolExecutor(1) as pool:
        with open_photo(PhotoFile(tmp_path / "a.mp4", "")) as photo:
            next(unfinished := photo.video.stretches([Stretch(photo.video.index.keys[0], 2)], 96, 54))
        pool.submit(take_everything)
        was_freed = is_free.wait(10)
        unfinished.close()
    assert was_freed


def test_faces_are_read_from_the_small_picture_if_the_large_one_is_refused(tmp_path, face_files):
    def refuse(short_side_px):
        raise UnreadableError("refused")

    finder = FaceFinder(install_face_pack(tmp_path, *face_files))
    assert len(finder.find(scene((256, 256))[..., ::-1].copy(), (2048, 2048), refuse)) == 1
