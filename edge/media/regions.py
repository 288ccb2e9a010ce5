"""Named faces in XMP: the Metadata Working Group's regions, which we also write, and Microsoft's.

A region is given in the picture as it is stored, before its EXIF orientation is applied.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from lxml import etree

from edge.media import xmp
from edge.media.xmp import Element, append, detach, qualified
from edge.records import Box, Region
from edge.util.text import clean_text

REGIONS = "mwg-rs:Regions"
# A digest of each region that we wrote, and its box. One that is now lacking was deleted or renamed by a person.
WRITTEN_FACES = "edgetag:Faces"
MAX_REGIONS = 200
MAX_NAME_CHARS = 100

# By EXIF orientation: whether the upright picture has the stored one's axes swapped, and then its x and y reversed.
_TURNS = {2: (0, 1, 0), 3: (0, 1, 1), 4: (0, 0, 1), 5: (1, 0, 0), 6: (1, 1, 0), 7: (1, 1, 1), 8: (1, 0, 1)}


class Frame(NamedTuple):
    width: int  # upright
    height: int
    orientation: int


class Faces(NamedTuple):
    """The named faces to write to a sidecar."""

    regions: Sequence[Region]
    frame: Frame


def _swapped(box: Box, swap: int) -> Box:
    return Box(box.y, box.x, box.height, box.width) if swap else box


def _reversed(box: Box, across: int, down: int) -> Box:
    return box._replace(x=round(1 - box.x if across else box.x, 4), y=round(1 - box.y if down else box.y, 4))


def upright_box(box: Box, orientation: int) -> Box:
    swap, across, down = _TURNS.get(orientation, (0, 0, 0))
    return _reversed(_swapped(box, swap), across, down)


def stored_box(box: Box, orientation: int) -> Box:
    swap, across, down = _TURNS.get(orientation, (0, 0, 0))
    return _swapped(_reversed(box, across, down), swap)


def _field(struct: Element, name: str) -> str:
    """Return a field of an XMP struct.

    A field may be an attribute or an element, of the struct itself or of a description inside it.
    """
    for element in struct.iter(etree.Element):
        if element.tag == qualified(name) or qualified(name) in element.attrib:
            return (element.get(qualified(name)) or element.text or "").strip()
    return ""


def _items(root: Element, name: str) -> list[Element]:
    return [
        item
        for listing in root.iter(qualified(name))
        for array in listing
        for item in array.iterchildren(qualified("rdf:li"))
    ]


def _orientation_of_regions(root: Element, frame: Frame) -> int:
    """Return the orientation that a file's regions must be turned by.

    Some programs go by the upright picture, which shows if they state its size.
    """
    with suppress(ValueError, StopIteration):
        size = next(root.iter(qualified("mwg-rs:AppliedToDimensions")))
        stated = float(_field(size, "stDim:w")) - float(_field(size, "stDim:h"))
        if frame.orientation >= 5 and stated * (frame.width - frame.height) > 0:
            return 1
    return frame.orientation


def _region(name: str, numbers: Sequence[str], *, from_corner: bool = False) -> Region | None:
    with suppress(ValueError):
        x, y, width, height = (round(float(each), 4) for each in numbers)
        box = Box(x + width / 2, y + height / 2, width, height) if from_corner else Box(x, y, width, height)
        if all(0 <= each <= 1 for each in box) and width and height and clean_text(name):
            return Region(clean_text(name)[:MAX_NAME_CHARS], box)
    return None


def _named(root: Element) -> Iterator[tuple[Element, Region]]:
    """Yield each named face region with its element, not turned upright."""
    for item in _items(root, "mwg-rs:RegionList")[:MAX_REGIONS]:
        region = _region(_field(item, "mwg-rs:Name"), [_field(item, f"stArea:{axis}") for axis in "xywh"])
        if region and _field(item, "mwg-rs:Type").lower() in ("face", ""):
            yield item, region
    for item in _items(root, "MPRI:Regions")[:MAX_REGIONS]:
        if region := _region(
            _field(item, "MPReg:PersonDisplayName"), _field(item, "MPReg:Rectangle").split(","), from_corner=True
        ):
            yield item, region


def _mark(region: Region) -> str:
    return " ".join([hashlib.sha256(region.name.encode()).hexdigest()[:12], *(f"{each:.4f}" for each in region.box)])


def _is_marked(region: Region, mark: str) -> bool:
    """Whether a mark of ours stands for this region. Programs round the numbers anew when they save."""
    box = _box_in(mark)
    return mark[:12] == _mark(region)[:12] and box is not None and box.is_same_face(region.box)


def _box_in(mark: str) -> Box | None:
    region = _region("-", mark.split()[1:])
    return region.box if region else None


def _marks(root: Element) -> list[str]:
    return xmp.properties_of(root).get(WRITTEN_FACES, [])[:MAX_REGIONS]


def has_regions(root: Element) -> bool:
    return next(root.iter(qualified(REGIONS), qualified("MP:RegionInfo")), None) is not None


def their_regions(root: Element, frame: Frame) -> list[Region]:
    """List the face regions that others wrote, turned upright. digiKam writes each face in both ways."""
    marks, orientation, found = _marks(root), _orientation_of_regions(root, frame), list[Region]()
    for name, box in (region for _, region in _named(root) if not any(_is_marked(region, mark) for mark in marks)):
        found += [] if any(name == each.name for each in found) else [Region(name, upright_box(box, orientation))]
    return found


def deleted_boxes(root: Element, frame: Frame) -> list[Box]:
    """List the boxes where a region of ours has gone, or has another name now."""
    present, orientation = [region for _, region in _named(root)], _orientation_of_regions(root, frame)
    gone = (_box_in(mark) for mark in _marks(root) if not any(_is_marked(region, mark) for region in present))
    return [upright_box(box, orientation) for box in gone if box]


def _struct(parent: Element, name: str, **fields: object) -> Element:
    struct = append(parent, name)
    struct.set(qualified("rdf:parseType"), "Resource")
    for field, value in fields.items():
        append(struct, field).text = str(value)
    return struct


def _region_list(root: Element, description: Element, frame: Frame) -> Element:
    for listing in root.iter(qualified("mwg-rs:RegionList")):
        return listing[0] if len(listing) else append(listing, "rdf:Bag")
    for empty in list(root.iter(qualified(REGIONS))):
        detach(empty)
    regions = _struct(description, REGIONS)
    width, height = frame[1::-1] if frame.orientation >= 5 else frame[:2]
    _struct(regions, "mwg-rs:AppliedToDimensions", **{"stDim:w": width, "stDim:h": height, "stDim:unit": "pixel"})
    return append(append(regions, "mwg-rs:RegionList"), "rdf:Bag")


def _remove(root: Element, is_unwanted: Callable[[Region], bool]) -> None:
    unwanted = [item for item, region in _named(root) if is_unwanted(region)]
    for item in unwanted:
        detach(item)
    for regions in list(root.iter(qualified(REGIONS))) if unwanted else ():
        if not _items(regions, "mwg-rs:RegionList"):
            detach(regions)


def set_ours(root: Element, description: Element, faces: Faces | None) -> list[str]:
    """Write our face regions, and return their new marks.

    A face that someone else has named in this file is left to them.
    """
    marks, wanted = _marks(root), list[Region]()
    if faces:
        theirs, orientation = their_regions(root, faces.frame), _orientation_of_regions(root, faces.frame)
        free = [each for each in faces.regions if not any(each.box.is_same_face(box) for _, box in theirs)]
        wanted = [Region(name, stored_box(box, orientation)) for name, box in free]
    # One that stays is left as it stands, with whatever a person has added to it.
    stale = [mark for mark in marks if not any(_is_marked(region, mark) for region in wanted)]
    _remove(root, lambda region: any(_is_marked(region, mark) for mark in stale))
    present = [region for _, region in _named(root)]
    for name, box in (each for each in wanted if not any(_is_marked(region, _mark(each)) for region in present)):
        assert faces
        item = _struct(
            _region_list(root, description, faces.frame), "rdf:li", **{"mwg-rs:Name": name, "mwg-rs:Type": "Face"}
        )
        area = {f"stArea:{axis}": f"{value:.4f}" for axis, value in zip("xywh", box, strict=True)}
        _struct(item, "mwg-rs:Area", **area, **{"stArea:unit": "normalized"})
    return list(map(_mark, wanted))


def erase(root: Element, is_forgotten: Callable[[str], bool]) -> list[str]:
    """Take out those people's regions, whoever wrote them, and return the marks that are left."""
    gone = [region for _, region in _named(root) if is_forgotten(region.name)]
    marks = [mark for mark in _marks(root) if not any(_is_marked(region, mark) for region in gone)]
    _remove(root, gone.__contains__)
    return marks
