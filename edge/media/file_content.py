"""Reading what is inside one file: its picture, and its blocks of metadata."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from edge.errors import UnreadableError
from edge.media import bmff, identity, jpeg, jxl, png, raw
from edge.media.blocks import Embedded
from edge.media.budget import reserved
from edge.media.claims import Claims, exif_claims, iptc_claims, xmp_claims
from edge.media.clip_claims import blocks_of, clip_claims, last_values
from edge.media.contents import Contents, FileBytes
from edge.media.dates import best_stamp
from edge.media.embedded import read_embedded, read_exif
from edge.media.excerpts import METADATA_TASK, excerpt_of, parsing_bytes
from edge.media.formats import Format
from edge.media.makers import FIXED_MAKERS, flir_stamp, reconyx_stamp
from edge.media.pixels import check_size, decode_jpeg
from edge.media.stills import Still, decode_still, open_still
from edge.media.video import Video
from edge.media.xmp import parse_xmp, properties_of, qualified
from edge.records import Pixels, Problem, Stamp, StampSource
from edge.util.storage import cause_of

MAX_FILE_BYTES = 500_000_000

# A JPEG up to this size is read once and held, which is quickest. Any other file is read a slice at a time.
_MAX_HELD_BYTES = 16_000_000


class CodedPicture(NamedTuple):
    image_hash: bytes
    size: tuple[int, int]  # before `orientation`
    orientation: int  # what `decode` applies itself
    decode: Callable[[int], Pixels] | None
    has_ending: bool = False  # a JPEG's end marker


class Content(NamedTuple):
    picture: CodedPicture
    turn: int  # what makes it upright, whether a decoder applies it or we do
    embedded: Embedded
    exif: Claims  # or a clip's container
    xmp: Claims
    iptc: Claims
    id_stamp: Stamp | None  # the time that is part of its id
    camera: str
    is_fixed: bool  # from a camera that nobody holds


@contextmanager
def noting(problems: list[Problem], path: Path) -> Iterator[None]:
    """Note the block's failure as a problem, so that bad metadata does not cost the photo."""
    try:
        yield
    except UnreadableError as error:
        problems.append(Problem(path, str(error)))
    except OSError as error:
        problems.append(Problem(path, f"cannot be read: {cause_of(error)}"))


def read_xmp(source: StampSource, packet: bytes) -> Claims:
    tree = parse_xmp(packet)
    toolkit = tree.get(qualified("x:xmptk"), "")
    return replace(xmp_claims(properties_of(tree), source), tree=tree, adds_own_zone=toolkit.startswith("Adobe"))


def _claims_of(embedded: Embedded, path: Path, problems: list[Problem]) -> tuple[Claims, Claims, Claims]:
    """Return what a file's EXIF, XMP and IPTC claim."""
    xmp = Claims()
    if embedded.packet:
        with noting(problems, path):
            xmp = read_xmp("xmp", embedded.packet)
    return exif_claims(embedded), xmp, iptc_claims(embedded)


def _read_embedded(kind: Format, data: Contents, path: Path, problems: list[Problem]) -> Embedded:
    """Read the EXIF, IPTC and XMP inside a file.

    Metadata too large to read costs the photo: without its capture time, the photo would get another id.
    """
    excerpt, embedded = None, Embedded()
    with noting(problems, path):
        excerpt = excerpt_of(kind, data, path)
    if excerpt:
        with reserved(excerpt.peak_bytes, METADATA_TASK), noting(problems, path):
            embedded = read_embedded(excerpt.source())
            if excerpt.xmp:
                embedded = replace(embedded, xmp=data[slice(*excerpt.xmp)])
    return embedded


def _completed(embedded: Embedded, still: Still, path: Path, problems: list[Problem]) -> Embedded:
    """Add the blocks that a decoder has found. Exiv2 misses those that exiftool adds to a HEIC or an AVIF."""
    if still.exif and not embedded.exif:
        with noting(problems, path), reserved(parsing_bytes(len(still.exif)), METADATA_TASK):
            embedded = replace(embedded, exif=read_exif(still.exif))
    return replace(embedded, xmp=still.xmp or embedded.xmp)


def _model_of(embedded: Embedded) -> str:
    return embedded.tag("Model").encode("latin-1", "replace").decode(errors="replace")


def _is_from_fixed_camera(embedded: Embedded) -> bool:
    return bool(FIXED_MAKERS.match(embedded.tag("Make")) or reconyx_stamp(embedded.tag("MakerNote")))


def still_content(path: Path, kind: Format, file: FileBytes, problems: list[Problem]) -> Content:
    if len(file) > MAX_FILE_BYTES:
        raise UnreadableError(f"refused: larger than {MAX_FILE_BYTES // 1_000_000} MB")
    data = file[:] if kind == "JPEG" and len(file) <= _MAX_HELD_BYTES else file
    still = None if kind in ("JPEG", "RAW") else open_still(kind, file)
    has_blocks = bool(still and (still.exif or still.xmp))
    first_problems = [] if has_blocks else problems
    embedded = _read_embedded(kind, data, path, first_problems)
    exif, xmp, iptc = _claims_of(embedded, path, first_problems)
    id_stamp = identity.camera_time(exif, xmp, iptc)  # from what Exiv2 reads alone, as it always has been
    if still and has_blocks:
        embedded = _completed(embedded, still, path, problems)
        exif, xmp, iptc = _claims_of(embedded, path, problems)
    if kind == "JPEG" and not id_stamp:
        id_stamp = flir_stamp(data[: jpeg.header_of(data).scan_start])
        exif = replace(exif, digitized=id_stamp)
    if kind == "PNG" and not id_stamp:
        exif = replace(exif, modified=best_stamp([exif.modified, png.creation_time(data)]))
    turn = exif.orientation or 1
    if still:
        left = turn if still.turn is None else still.turn
        picture = CodedPicture(
            identity.hash_spans(file, still.spans), still.size, left, partial(decode_still, still, left)
        )
    else:
        picture = _jpeg_picture(data, turn) if kind == "JPEG" else _raw_picture(file, embedded, turn)
    if kind in ("HEIF", "AVIF"):
        turn = bmff.orientation_of(data)
    elif still and kind == "JXL":
        turn = jxl.header_of(data, still.spans).orientation
    return Content(
        picture, turn, embedded, exif, xmp, iptc, id_stamp, _model_of(embedded), _is_from_fixed_camera(embedded)
    )


def clip_content(
    path: Path, name: Path, video: Video, file: FileBytes, file_time_s: float, problems: list[Problem]
) -> Content:
    blocks, tags = blocks_of(video, file), dict[str, str]()
    for block in blocks.exif[:2]:
        with noting(problems, path):
            tags |= read_exif(block)
    embedded = Embedded(tags, xmp=blocks.xmp)
    preview, xmp, iptc = _claims_of(embedded, path, problems)
    claims, camera, is_fixed = clip_claims(video, blocks, preview, name, file_time_s)
    # As IPTC's, they are carried over into a new sidecar.
    embedded.iptc["Iptc.Application2.Keywords"] = claims.keywords
    return Content(
        CodedPicture(video.image_hash, video.size, video.orientation, None),
        *(video.orientation, embedded, claims, xmp, iptc),
        id_stamp=identity.clip_time(last_values(video.tags)) if video.container == "mov" else None,
        camera=camera or _model_of(embedded),
        is_fixed=is_fixed or _is_from_fixed_camera(embedded),
    )


def _jpeg_picture(data: Contents, orientation: int, image_hash: bytes | None = None) -> CodedPicture:
    header, has_ending = jpeg.header_of(data), False
    check_size(header.size)
    if not image_hash:
        image_hash, has_ending = identity.hash_jpeg(data, header)
    return CodedPicture(image_hash, header.size, orientation, partial(decode_jpeg, data, orientation), has_ending)


def _raw_picture(data: FileBytes, embedded: Embedded, orientation: int) -> CodedPicture:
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
            return CodedPicture(image_hash, max(size, page.size, key=max), orientation, decode)
    return CodedPicture(image_hash, size, orientation, None)
