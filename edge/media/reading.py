"""One photo file, opened: its facts at once, and its pixels on request."""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, cast

from PIL import Image, TiffImagePlugin

from edge.errors import UnreadableError
from edge.media import bmff, identity, jpeg, raw, regions
from edge.media.blocks import Embedded
from edge.media.bmff import Span
from edge.media.claims import Claims, best_stamp, exif_claims, exposure_of, iptc_claims, takeout_claims, xmp_claims
from edge.media.dates import stamp_from_name
from edge.media.embedded import read_embedded
from edge.media.formats import SNIFF_BYTES, Format, sniff
from edge.media.makers import flir_stamp, reconyx_stamp
from edge.media.pixels import decode_jpeg, decode_reduced, jpeg_size, open_picture, turn_needed, upright_size
from edge.media.regions import Frame
from edge.media.sidecar import Sidecar, read_sidecar
from edge.media.video import Video
from edge.media.xmp import parse_xmp, properties_of
from edge.records import Facts, PhotoFile, Pixels, Problem, Stamp, TimeSource
from edge.text import clean_text, tag_key

# Raise this when the same file would now give other facts; the next scan then reads every file's metadata again.
READER_VERSION = 1

MAX_FILE_BYTES = 500_000_000
MAX_LIVE_PHOTO_S = 4

_FIXED_MAKERS = re.compile(r"raspberry ?pi|reconyx|bushnell|browning|brinno", re.IGNORECASE)


@dataclass(frozen=True)
class OpenPhoto:
    facts: Facts
    embedded: Embedded
    decode: Callable[[int], Pixels] | None  # given the shorter side needed. `None` for a RAW file without a preview
    video: Video | None


class _Picture(NamedTuple):
    image_hash: bytes
    size: tuple[int, int]  # as stored
    orientation: int
    decode: Callable[[int], Pixels] | None


class _Content(NamedTuple):
    picture: _Picture
    orientation: int  # as stated, though a decoder may have applied it already
    embedded: Embedded
    claims: Claims  # of its EXIF, or of a video's container
    camera: str
    turn: int  # what makes it upright, whether a decoder applies it or we do
    jpeg_head: bytes = b""
    has_ending: bool = False


@contextmanager
def open_photo(file: PhotoFile) -> Iterator[OpenPhoto]:
    try:
        with file.path.open("rb") as stream:
            yield _read(file, stream)
    except OSError as error:
        raise UnreadableError(f"cannot be read: {error.strerror}") from None


def _read_still(path: Path, kind: Format, stream: IO[bytes], size: int, problems: list[Problem]) -> _Content:
    if size > MAX_FILE_BYTES:
        raise UnreadableError(f"refused: larger than {MAX_FILE_BYTES // 1_000_000} MB")
    stream.seek(0)
    data = stream.read(size)
    opened = None if kind in ("JPEG", "RAW") else open_picture(io.BytesIO(data), kind)
    # Exiv2 copies what it is given, so a JPEG's picture data is kept from it.
    head = data[: jpeg.header_of(data).scan_start] if kind == "JPEG" else data
    embedded = Embedded()
    with _noting(problems, path):
        embedded = raw.read_raw_metadata(data) if kind == "RAW" else read_embedded(head)
    stated = embedded.exif.get("Exif.Image.Orientation", "")
    orientation = int(stated) if stated in set("12345678") else 1
    if opened:
        picture = _other_picture(kind, data, opened, orientation)
    else:
        picture = _jpeg_picture(data, orientation) if kind == "JPEG" else _raw_picture(data, embedded, orientation)
    camera = embedded.tag("Model").encode("latin-1", "replace").decode(errors="replace")
    turn = bmff.orientation_of(data) if kind in ("HEIF", "AVIF") else orientation
    content = _Content(picture, orientation, embedded, exif_claims(embedded), camera, turn)
    if kind != "JPEG":
        return content
    return content._replace(jpeg_head=head, has_ending=data.rfind(jpeg.END_MARKER, len(head)) > 0)


def _read_video(video: Video) -> _Content:
    picture = _Picture(video.image_hash, video.size, video.orientation, None)
    return _Content(picture, video.orientation, Embedded(), video.claims, video.camera, video.orientation)


def _read(file: PhotoFile, stream: IO[bytes]) -> OpenPhoto:
    status = os.fstat(stream.fileno())
    if status.st_size == 0:
        raise UnreadableError("empty file")
    kind = sniff(stream.read(SNIFF_BYTES), file.path.suffix)
    if kind is None:
        raise UnreadableError("not a JPEG, HEIC, PNG, WebP, TIFF, AVIF or RAW photo, nor an MP4 or MOV video")
    problems: list[Problem] = []
    video = Video(file.path) if kind == "VIDEO" else None
    content = _read_video(video) if video else _read_still(file.path, kind, stream, status.st_size, problems)
    picture, orientation, embedded, exif = content[:4]

    iptc = iptc_claims(embedded)
    xmp = Claims()
    if embedded.packet:
        with _noting(problems, file.path):
            xmp = _read_xmp("xmp", embedded.packet)
    inside = best_stamp([exif.original, xmp.original, exif.created, xmp.created, iptc.created])
    if not inside and content.jpeg_head:
        inside = flir_stamp(content.jpeg_head)
    if inside and xmp.boot:
        inside = replace(inside, source="capture")
    beside = list(_sidecar_claims(file, problems))
    claims = [xmp, iptc, exif, *beside]
    stamp = best_stamp(
        [
            inside,
            *(stamp for claim in beside for stamp in (claim.original, claim.created)),
            stamp_from_name(file.path.stem),
            *(claim.gps_time for claim in claims),
        ]
    )
    keywords = [clean_text(keyword) for claim in claims for keyword in claim.keywords]
    width, height = upright_size(picture.size, picture.orientation)
    frame, sidecars = Frame(width, height, orientation), [each.tree for each in beside if each.tree is not None]
    # A sidecar's regions take the place of the photo's own.
    named = [tree for tree in (*sidecars, xmp.tree) if tree is not None and regions.has_regions(tree)]
    facts = Facts(
        id=identity.photo_id(picture.image_hash, inside.seconds if inside else None),
        image_hash=picture.image_hash,
        stamp=stamp or Stamp("mtime", min(max(int(status.st_mtime), 0), 2**32), "utc"),
        position=next((claim.position for claim in (exif, *claims) if claim.position), None),
        width=width or None,
        height=height or None,
        camera=clean_text(content.camera) or None,
        keywords=tuple({tag_key(keyword): keyword for keyword in reversed(keywords) if keyword}.values()),
        exposure=exposure_of(embedded),
        is_companion=kind == "RAW" or bool(video and video.duration_s <= MAX_LIVE_PHOTO_S),
        is_sealed=content.has_ending and not problems,
        fixed=bool(xmp.boot or _FIXED_MAKERS.match(embedded.tag("Make")) or reconyx_stamp(embedded.tag("MakerNote"))),
        position_source=xmp.position_source or "file",
        boot=xmp.boot,
        deleted_tags=tuple(tag for claim in beside for tag in claim.deleted_tags),
        orientation=orientation,
        turn=content.turn,
        has_our_sidecar=any(claim.is_ours for claim in beside),
        regions=tuple(regions.their_regions(named[0], frame) if named else ()),
        deleted_faces=tuple(box for tree in sidecars for box in regions.deleted_boxes(tree, frame)),
        problems=tuple(problems),
    )
    return OpenPhoto(facts, embedded, picture.decode, video)


@contextmanager
def _noting(problems: list[Problem], path: Path) -> Iterator[None]:
    """Bad metadata is reported, but does not cost the photo."""
    try:
        yield
    except UnreadableError as error:
        problems.append(Problem(path, str(error)))
    except OSError as error:
        problems.append(Problem(path, f"cannot be read: {error.strerror}"))


def _read_xmp(source: TimeSource, packet: bytes) -> Claims:
    tree = parse_xmp(packet)
    return replace(xmp_claims(properties_of(tree), source), tree=tree)


def _read_xmp_sidecar(content: bytes) -> Claims:
    claims = _read_xmp("sidecar", content)
    is_echo = claims.keywords and b"edgetag:Created" in content and Sidecar(content).only_repeats_the_photo()
    return replace(claims, keywords=[]) if is_echo else claims


def _sidecar_claims(file: PhotoFile, problems: list[Problem]) -> Iterator[Claims]:
    readers: dict[Path, Callable[[bytes], Claims]] = dict.fromkeys(file.xmp, _read_xmp_sidecar)
    if file.takeout:
        readers[file.takeout] = takeout_claims
    for path, read in readers.items():
        with _noting(problems, path):
            yield read(read_sidecar(path))


def _picture_spans(kind: Format, data: bytes, picture: Image.Image) -> list[Span]:
    match kind:
        case "PNG":
            return list(identity.png_spans(data))
        case "WEBP":
            return list(identity.webp_spans(data))
        case "TIFF":
            tags = cast(TiffImagePlugin.TiffImageFile, picture).tag_v2
            offsets = tags.get(TiffImagePlugin.STRIPOFFSETS) or tags.get(TiffImagePlugin.TILEOFFSETS, ())
            lengths = tags.get(TiffImagePlugin.STRIPBYTECOUNTS) or tags.get(TiffImagePlugin.TILEBYTECOUNTS, ())
            pairs = zip(offsets, lengths, strict=False)
            return [(start, start + length) for start, length in pairs if type(start) is type(length) is int]
        case _:
            return bmff.picture_spans(data)


def _jpeg_picture(data: bytes, orientation: int, image_hash: bytes | None = None) -> _Picture:
    size = jpeg_size(data)
    image_hash = image_hash or identity.hash_spans(data, identity.jpeg_spans(data))
    return _Picture(image_hash, size, orientation, partial(decode_jpeg, data, orientation))


def _decode_other(kind: Format, data: bytes, orientation: int, short_side_px: int) -> Pixels:
    return decode_reduced(open_picture(io.BytesIO(data), kind), orientation, short_side_px)


def _other_picture(kind: Format, data: bytes, opened: Image.Image, orientation: int) -> _Picture:
    image_hash, turn = identity.hash_spans(data, _picture_spans(kind, data, opened)), turn_needed(opened, orientation)
    return _Picture(image_hash, opened.size, turn, partial(_decode_other, kind, data, turn))


def _raw_picture(data: bytes, embedded: Embedded, orientation: int) -> _Picture:
    sensor, size = raw.sensor_spans(data, embedded.exif), embedded.size or (0, 0)
    if preview := raw.find_preview(data, embedded.size):
        picture = _jpeg_picture(preview, orientation, identity.hash_spans(data, sensor) if sensor else None)
        return picture._replace(size=max(size, picture.size, key=max))
    image_hash = identity.hash_spans(data, sensor)
    with suppress(UnreadableError):
        # Phones and Pi cameras write DNGs whose only preview is an uncompressed first page.
        page = open_picture(io.BytesIO(data), "TIFF")
        if page.mode == "RGB":
            decode = partial(_decode_other, "TIFF", data, orientation)
            return _Picture(image_hash, max(size, page.size, key=max), orientation, decode)
    return _Picture(image_hash, size, orientation, None)
