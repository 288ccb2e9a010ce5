"""Opening a photo file: its metadata and its sidecars' are read at once, and its pixels on request."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from edge.errors import UnreadableError
from edge.media import identity, regions
from edge.media.blocks import Embedded
from edge.media.claims import Claims, exif_claims, exposure_of
from edge.media.contents import FileBytes
from edge.media.embedded import read_embedded
from edge.media.exports import icloud_claims, icloud_rows, refuse_takeout_time, takeout_claims
from edge.media.file_content import Content, clip_content, noting, read_xmp, still_content
from edge.media.formats import SNIFF_BYTES, Format, container_of, sniff
from edge.media.garbled import without_garbled
from edge.media.makers import SCANNERS
from edge.media.pixels import turn_between, upright, upright_size
from edge.media.regions import Frame
from edge.media.sidecar import Sidecar, read_sidecar
from edge.media.sources import Sources, position_of, time_of
from edge.media.video import Video
from edge.records import Metadata, PhotoFile, Pixels, Problem
from edge.util.storage import cause_of
from edge.util.text import clean_text, tag_key

# Raise this when the same file would now give other metadata; the next scan then reads every file's metadata again.
READER_VERSION = 2

MAX_LIVE_PHOTO_S = 4
NOT_A_PHOTO = "not a photo or a clip in a format that edgetag reads"


@dataclass(frozen=True)
class OpenPhoto:
    """A file whose metadata has been read, and whose pixels can be decoded."""

    metadata: Metadata
    embedded: Embedded
    decode: Callable[[int], Pixels] | None  # given the shorter side needed. `None` for a RAW file without a preview
    video: Video | None


@contextmanager
def open_photo(file: PhotoFile, turn: int | None = None) -> Iterator[OpenPhoto]:
    """Open a file. `turn` is the EXIF orientation to show it in, where that is known without reading its sidecars."""
    try:
        with file.path.open("rb") as stream:
            photo = _read(file, stream, turn)
            with closing(photo.video) if photo.video else nullcontext():
                yield photo
    except OSError as error:
        raise UnreadableError(f"cannot be read: {cause_of(error)}") from None


def _read(file: PhotoFile, stream: IO[bytes], turn: int | None) -> OpenPhoto:
    status, head = os.fstat(stream.fileno()), stream.read(SNIFF_BYTES)
    if status.st_size == 0:
        raise UnreadableError("empty file")
    name = file.known_as or file.path
    kind = sniff(head, name.suffix)
    if kind is None:
        raise UnreadableError(NOT_A_PHOTO)
    problems, data = list[Problem](), FileBytes(stream, 0, status.st_size)
    video = Video(file.path, container) if kind == "VIDEO" and (container := container_of(head)) else None
    if video:
        content = clip_content(file.path, name, video, data, status.st_mtime, problems)
    else:
        content = still_content(file.path, kind, data, problems)
    beside = dict(_xmp_sidecars(file, problems))
    is_read_whole = not problems
    beside.update(_other_sidecars(file, problems))
    own = {path: claims for path, claims in beside.items() if path not in file.borrowed}
    sources = Sources(
        path=name,
        file_time_s=min(max(int(status.st_mtime), 0), 2**32),
        exif=content.exif,
        xmp=content.xmp,
        iptc=content.iptc,
        is_scan=bool(SCANNERS.search(" ".join(map(content.embedded.tag, ("Make", "Model", "Software"))))),
        own_xmp=[own[path] for path in file.xmp if path in own],
        own_takeout=[own[file.takeout]] if file.takeout and file.takeout in own else [],
        beside=list(beside.values()),
    )
    content = _turned(content, turn or _sidecar_turn(kind, content, sources))
    metadata = replace(
        _metadata(content, sources),
        is_companion=kind == "RAW" or bool(video and video.duration_s <= MAX_LIVE_PHOTO_S),
        is_complete=content.picture.has_ending and not problems,
        opening_hash=video.opening_hash if video else None,
        problems=tuple(problems),
        is_read_whole=is_read_whole,
    )
    return OpenPhoto(metadata, content.embedded, content.picture.decode, video)


def _sidecar_turn(kind: Format, content: Content, sources: Sources) -> int:
    """Return the orientation that a sidecar has corrected, or else the file's."""
    # Where the container turns the picture, programs write 1 for "nothing left to do".
    uncorrected = (None, content.exif.orientation, 1 if kind in ("HEIF", "AVIF", "JXL", "VIDEO") else None)
    stated = next((each.orientation for each in sources.own_xmp if each.orientation), None)
    return stated if stated and stated not in uncorrected else content.turn


def _turned(content: Content, turn: int) -> Content:
    """Have a picture shown in another orientation than its file states."""
    if turn == content.turn:
        return content
    picture, further = content.picture, turn_between(content.turn, turn)
    decode = picture.decode
    turned = picture._replace(
        size=upright_size(picture.size, further),
        decode=(lambda short_side_px: upright(decode(short_side_px), further)) if decode else None,
    )
    return content._replace(picture=turned, turn=turn, exif=replace(content.exif, orientation=turn))


def _metadata(content: Content, sources: Sources) -> Metadata:
    """Put together what a file and its sidecars say."""
    picture, embedded, exif, xmp, beside = content.picture, content.embedded, content.exif, content.xmp, sources.beside
    stamp, (position, is_moved), boot = time_of(sources), position_of(sources), xmp.boot
    if boot and stamp.source in ("exif", "xmp"):
        stamp = replace(stamp, source="capture")
    elif boot and stamp.source == "correction":
        boot = boot._replace(trusted=True)  # so that the uptime does not overrule it
    from_sidecars = [keyword for claims in beside for keyword in claims.keywords]
    from_iptc = without_garbled(content.iptc.keywords, [*xmp.keywords, *from_sidecars])
    keywords = [clean_text(keyword) for keyword in (*xmp.keywords, *from_iptc, *exif.keywords, *from_sidecars)]
    width, height = upright_size(picture.size, picture.orientation)
    frame = Frame(width, height, exif.orientation or (content.turn if not picture.decode else 1))
    sidecars = [each.tree for each in beside if each.tree is not None]
    # A sidecar's regions take the place of the photo's own.
    named = [tree for tree in (*sidecars, xmp.tree) if tree is not None and regions.has_regions(tree)]
    return Metadata(
        id=identity.photo_id(picture.image_hash, content.id_stamp.seconds if content.id_stamp else None),
        image_hash=picture.image_hash,
        stamp=stamp,
        camera_stamp=identity.camera_time(*sources.inside),
        position=position,
        position_source="correction" if is_moved else xmp.position_source or "file",
        has_blank_gps=not position and "Exif.GPSInfo.GPSLatitude" in embedded.exif,
        width=width or None,
        height=height or None,
        camera=clean_text(content.camera) or None,
        serial=exif.serial or xmp.serial or None,
        is_screenshot=exif.is_screenshot or xmp.is_screenshot,
        keywords=tuple({tag_key(keyword): keyword for keyword in reversed(keywords) if keyword}.values()),
        exposure=exposure_of(embedded),
        fixed=bool(boot) or content.is_fixed,
        boot=boot,
        deleted_tags=tuple(tag for claims in beside for tag in claims.deleted_tags),
        typed_tags=tuple(clean_text(tag) for claims in beside for tag in claims.typed_tags),
        typed_title=next((clean_text(claims.typed_title) for claims in beside if claims.typed_title), None),
        orientation=frame.orientation,
        turn=content.turn,
        has_our_sidecar=any(claims.is_ours for claims in beside),
        regions=tuple(regions.their_regions(named[0], frame) if named else ()),
        deleted_faces=tuple(box for tree in sidecars for box in regions.deleted_boxes(tree, frame)),
        stated_objects=xmp.objects if boot else None,
    )


def _xmp_sidecars(file: PhotoFile, problems: list[Problem]) -> Iterator[tuple[Path, Claims]]:
    for path in file.xmp:
        with noting(problems, path):
            content = read_sidecar(path)
            claims = read_xmp("sidecar", content)
            is_echo = claims.keywords and b"edgetag:Created" in content and Sidecar(content).only_repeats_the_photo()
            yield path, replace(claims, keywords=[]) if is_echo else claims


def _other_sidecars(file: PhotoFile, problems: list[Problem]) -> Iterator[tuple[Path, Claims]]:
    """Read the sidecars that give only a time and a position."""
    if file.takeout:
        with noting(problems, file.takeout):
            claims = takeout_claims(text := read_sidecar(file.takeout))
            yield file.takeout, claims
            if not claims.original:
                refuse_takeout_time(text)
    if file.thm:
        with noting(problems, file.thm):
            stated = exif_claims(read_embedded(read_sidecar(file.thm)))
            stamp = stated.original or stated.modified
            yield file.thm, Claims(original=stamp and replace(stamp, source="sidecar"), position=stated.position)
    for sheet in file.icloud_sheets:
        with noting(problems, sheet):
            if rows := icloud_rows(sheet, file.path):
                yield sheet, icloud_claims(rows)
                return


def signature_of(file: PhotoFile) -> str:
    return f"{READER_VERSION} {file.signature}"
