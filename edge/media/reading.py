"""Opening a photo file: its metadata is read at once, and its pixels on request."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from edge.errors import UnreadableError
from edge.media import bmff, identity, jpeg, raw, regions
from edge.media.blocks import Embedded
from edge.media.budget import reserved
from edge.media.claims import Claims, best_stamp, exif_claims, exposure_of, iptc_claims, takeout_claims, xmp_claims
from edge.media.contents import Contents, FileBytes
from edge.media.dates import stamp_from_name
from edge.media.embedded import read_embedded
from edge.media.excerpts import METADATA_TASK, excerpt_of
from edge.media.formats import SNIFF_BYTES, Format, sniff
from edge.media.makers import flir_stamp, reconyx_stamp
from edge.media.pixels import check_size, decode_jpeg, upright_size
from edge.media.regions import Frame
from edge.media.sidecar import Sidecar, read_sidecar
from edge.media.stills import Still, decode_still, open_still
from edge.media.video import Video
from edge.media.xmp import parse_xmp, properties_of
from edge.records import Metadata, PhotoFile, Pixels, Problem, Stamp, TimeSource
from edge.util.text import clean_text, tag_key

# Raise this when the same file would now give other metadata; the next scan then reads every file's metadata again.
READER_VERSION = 1

MAX_FILE_BYTES = 500_000_000
MAX_LIVE_PHOTO_S = 4

# A JPEG up to this size is read once and held, which is quickest. Any other file is read a slice at a time.
_MAX_HELD_BYTES = 16_000_000
_FIXED_MAKERS = re.compile(r"raspberry ?pi|reconyx|bushnell|browning|brinno", re.IGNORECASE)


@dataclass(frozen=True)
class OpenPhoto:
    """A file whose metadata has been read, and whose pixels can be decoded."""

    metadata: Metadata
    embedded: Embedded
    decode: Callable[[int], Pixels] | None  # given the shorter side needed. `None` for a RAW file without a preview
    video: Video | None


class _Picture(NamedTuple):
    image_hash: bytes
    size: tuple[int, int]  # as stored
    orientation: int
    decode: Callable[[int], Pixels] | None
    has_ending: bool = False  # a JPEG's end marker


class _Content(NamedTuple):
    picture: _Picture
    orientation: int  # as stated, though a decoder may have applied it already
    embedded: Embedded
    claims: Claims  # of its EXIF, or of a video's container
    camera: str
    turn: int  # what makes it upright, whether a decoder applies it or we do
    jpeg: Contents | None = None


@contextmanager
def open_photo(file: PhotoFile) -> Iterator[OpenPhoto]:
    try:
        with file.path.open("rb") as stream:
            photo = _read(file, stream)
            with closing(photo.video) if photo.video else nullcontext():
                yield photo
    except OSError as error:
        raise UnreadableError(f"cannot be read: {error.strerror}") from None


def _read_embedded(kind: Format, data: Contents, path: Path, problems: list[Problem]) -> Embedded:
    """Read the EXIF, IPTC and XMP inside a file.

    Metadata too large to read costs the photo: without its capture time, the photo would get another id.
    """
    excerpt, embedded = None, Embedded()
    with _noting(problems, path):
        excerpt = excerpt_of(kind, data, path)
    if excerpt:
        with reserved(excerpt.peak_bytes, METADATA_TASK), _noting(problems, path):
            embedded = read_embedded(excerpt.source())
            if excerpt.xmp:
                embedded = replace(embedded, xmp=data[slice(*excerpt.xmp)])
    return embedded


def _read_still(path: Path, kind: Format, stream: IO[bytes], size: int, problems: list[Problem]) -> _Content:
    if size > MAX_FILE_BYTES:
        raise UnreadableError(f"refused: larger than {MAX_FILE_BYTES // 1_000_000} MB")
    file = FileBytes(stream, 0, size)
    data = file[:] if kind == "JPEG" and size <= _MAX_HELD_BYTES else file
    still = None if kind in ("JPEG", "RAW") else open_still(kind, file)
    embedded = _read_embedded(kind, data, path, problems)
    stated = embedded.exif.get("Exif.Image.Orientation", "")
    orientation = int(stated) if stated in set("12345678") else 1
    if still:
        picture = _other_picture(file, still, orientation)
    elif kind == "JPEG":
        picture = _jpeg_picture(data, orientation)
    else:
        picture = _raw_picture(file, embedded, orientation)
    camera = embedded.tag("Model").encode("latin-1", "replace").decode(errors="replace")
    turn = bmff.orientation_of(data) if kind in ("HEIF", "AVIF") else orientation
    return _Content(
        picture, orientation, embedded, exif_claims(embedded), camera, turn, data if kind == "JPEG" else None
    )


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
    if not inside and content.jpeg:
        inside = flir_stamp(content.jpeg[: jpeg.header_of(content.jpeg).scan_start])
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
    metadata = Metadata(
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
        is_complete=picture.has_ending and not problems,
        fixed=bool(xmp.boot or _FIXED_MAKERS.match(embedded.tag("Make")) or reconyx_stamp(embedded.tag("MakerNote"))),
        position_source=xmp.position_source or "file",
        boot=xmp.boot,
        deleted_tags=tuple(tag for claim in beside for tag in claim.deleted_tags),
        typed_tags=tuple(clean_text(tag) for claim in beside for tag in claim.typed_tags),
        typed_title=next((clean_text(claim.typed_title) for claim in beside if claim.typed_title), None),
        orientation=orientation,
        turn=content.turn,
        has_our_sidecar=any(claim.is_ours for claim in beside),
        regions=tuple(regions.their_regions(named[0], frame) if named else ()),
        deleted_faces=tuple(box for tree in sidecars for box in regions.deleted_boxes(tree, frame)),
        stated_objects=xmp.objects if xmp.boot else None,
        problems=tuple(problems),
    )
    return OpenPhoto(metadata, embedded, picture.decode, video)


@contextmanager
def _noting(problems: list[Problem], path: Path) -> Iterator[None]:
    """Note the block's failure as a problem, so that bad metadata does not cost the photo."""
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


def _jpeg_picture(data: Contents, orientation: int, image_hash: bytes | None = None) -> _Picture:
    header, has_ending = jpeg.header_of(data), False
    check_size(header.size)
    if not image_hash:
        image_hash, has_ending = identity.hash_jpeg(data, header)
    return _Picture(image_hash, header.size, orientation, partial(decode_jpeg, data, orientation), has_ending)


def _other_picture(data: FileBytes, still: Still, orientation: int) -> _Picture:
    turn = orientation if still.turn is None else still.turn
    return _Picture(identity.hash_spans(data, still.spans), still.size, turn, partial(decode_still, still, turn))


def _raw_picture(data: FileBytes, embedded: Embedded, orientation: int) -> _Picture:
    sensor, size = raw.sensor_spans(data, embedded.exif), embedded.size or (0, 0)
    if preview := raw.find_preview(data, embedded.size):
        picture = _jpeg_picture(preview, orientation, identity.hash_spans(data, sensor) if sensor else None)
        return picture._replace(size=max(size, picture.size, key=max), has_ending=False)
    image_hash = identity.hash_spans(data, sensor)
    with suppress(UnreadableError):
        # Phones and Pi cameras write DNGs whose only preview is an uncompressed first page.
        page = open_still("TIFF", data)
        if page.mode == "RGB":
            decode = partial(decode_still, page, orientation)
            return _Picture(image_hash, max(size, page.size, key=max), orientation, decode)
    return _Picture(image_hash, size, orientation, None)


def signature_of(file: PhotoFile) -> str:
    return f"{READER_VERSION} {file.signature}"
