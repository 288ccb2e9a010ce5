"""The plain records that pass between packages, and out through the Python API."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from PIL import Image

Pixels = NDArray[np.uint8]  # upright, height x width x (blue, green, red)
# What a program may give as a picture: pixels, a PIL image, a file's bytes or its path.
GivenPicture: TypeAlias = "NDArray[np.uint8] | Image.Image | bytes | bytearray | memoryview | str | os.PathLike[str]"
OnProgress = Callable[[int, int], None]  # how many are done, and of how many

TimeSource = Literal["capture", "exif", "xmp", "sidecar", "filename", "mtime"]
# The catalog tells three more apart. The most trusted comes first.
StampSource = Literal["correction", "capture", "exif", "xmp", "container", "sidecar", "filename", "modified", "mtime"]
SHOWN_TIME_SOURCE: dict[StampSource, TimeSource] = {
    **{source: source for source in get_args(TimeSource)},
    "correction": "sidecar",  # a sidecar that overrules the file
    "container": "exif",  # a clip's, which claims to be UTC and may not be
    "modified": "exif",  # when the file was last saved
}
Period = Literal["date", "month", "year"]  # all that is known of a time without an hour
PERIODS: tuple[Period, ...] = get_args(Period)
StampKind = Literal["wall", "utc"] | Period  # a clock reading, an instant, or the start of a period
PositionSource = Literal["file", "gpx", "gpsd", "termux", "fixed"]
StatedPositionSource = PositionSource | Literal["correction"]  # by a sidecar. It is shown as "file"
TagSource = Literal["model", "personal", "user", "file"]
# Whether a photo's time is from a working clock, is from a clock not yet set, is the file's own, or has no hour.
Clock = Literal["set", "reset", "none"] | Period
Kind = Literal["animal", "person", "vehicle", "unknown"]  # of what a fixed camera sees

KINDS: tuple[Kind, ...] = get_args(Kind)
SKETCH_VALUES, COLOUR_VALUES = 128, 64
LARGE_EMBEDDING_VALUES = 768
MAX_SHOTS = 3000  # of a clip; later ones are not listed
MIN_LABEL_CONFIDENCE = 0.5  # below it, an event has no label
HOME = "home"
VENUE_CATEGORIES = (
    *("food", "nightlife", "historic", "arts", "outdoors", "shops", "transport", "work", "education", "lodging"),
    HOME,  # only ever a person's own place of that name
)


class Position(NamedTuple):
    lat: float
    lon: float


class Venue(NamedTuple):
    name: str
    category: str
    edges: bytes  # float32 latitude and longitude of each edge's two ends. A point is one edge of no length
    area_m2: float


class NamedPlace(NamedTuple):
    name: str
    position: Position
    radius_m: float


class Exposure(NamedTuple):
    iso: float | None = None
    flash: float | None = None  # 1 if it fired
    focal: float | None = None  # millimetres
    shutter: float | None = None  # seconds


UNKNOWN_EXPOSURE = Exposure()
MAX_EXPOSURE_VALUE = 1e7


@dataclass(frozen=True, eq=False)
class Frame:
    """A program's own picture, with when and where it was taken."""

    picture: GivenPicture
    time: datetime | float | None = None  # a number is seconds since 1970
    position: tuple[float, float] | None = None  # latitude and longitude


class Boot(NamedTuple):
    """A moment by the one clock that a Pi can rely on: the time since it was switched on."""

    id: str
    uptime_s: float
    trusted: bool  # whether the wall clock could be believed at that moment


@dataclass(frozen=True)
class Stamp:
    """A time exactly as a file states it."""

    source: StampSource
    seconds: int
    kind: StampKind = "wall"
    offset_s: int | None = None

    @property
    def has_hour(self) -> bool:
        return self.kind not in PERIODS

    @property
    def utc_s(self) -> int | None:
        """The instant, if it is stated."""
        if self.kind == "utc":
            return self.seconds
        return None if self.offset_s is None else self.seconds - self.offset_s


@dataclass(frozen=True)
class CaptureTime:
    """A photo's time, once its stamp has been read in the zone where it was made."""

    stamp: Stamp
    wall_s: int
    offset_s: int | None
    offset_source: Literal["file", "position", "nearby", "assumed", "user"] | None
    local_s: int  # what a correctly set clock showed at the photo's position; `wall_s` without a position


@dataclass(frozen=True)
class Embedding:
    """A model's output as int8 values; multiplied by `scale` they are the real ones."""

    model: str
    scale: float
    values: bytes


class Prediction(NamedTuple):
    """A concept, which is one of the model's words, with its score for a photo."""

    name: str
    score: float
    shown: bool  # sure enough to be a tag


class Problem(NamedTuple):
    path: Path
    cause: str


class Box(NamedTuple):
    """A face's centre and size, as shares of the upright picture."""

    x: float
    y: float
    width: float
    height: float

    @property
    def prominence(self) -> float:
        """How large and how near the middle it is."""
        return float((self.width * self.height) ** 0.5 / (1 + 8 * ((self.x - 0.5) ** 2 + (self.y - 0.5) ** 2)))

    def is_same_face(self, other: "Box") -> bool:
        """Whether two boxes are around one face.

        Programs draw a face's box differently, but each holds the other's centre.
        """
        width, height = min(self.width, other.width), min(self.height, other.height)
        return abs(self.x - other.x) <= width / 2 and abs(self.y - other.y) <= height / 2


class Region(NamedTuple):
    """A face that a file's XMP gives a name."""

    name: str
    box: Box


class Appearance(NamedTuple):
    colours: bytes  # the square root of each of 64 colours' share, up to 255
    quality: float  # from 0 to 1, by sharpness and exposure


class Shot(NamedTuple):
    start_frame: int
    start_s: float
    transition: Literal["cut", "gradual"] | None  # how it begins


class Clip(NamedTuple):
    duration_s: float
    steadiness: float | None  # from 0 to 1
    shots: Sequence[Shot]

    @classmethod
    def from_list(cls, values: Sequence[Any]) -> "Clip":
        return cls(values[0], values[1], tuple(Shot(*each) for each in values[2]))


@dataclass(frozen=True)
class PhotoFile:
    """A file on disk that may be a photo, with the sidecars that belong to it."""

    path: Path
    signature: str  # changes when the file or one of its sidecars does
    xmp: tuple[Path, ...] = ()
    takeout: Path | None = None
    mount: str = "/"
    size: int = 0
    changed_s: float = 0  # when the file or a sidecar was last touched
    volume: int | None = None  # the catalog's key of what is mounted there
    thm: Path | None = None  # the small JPEG in which an older camera keeps a clip's EXIF
    icloud_sheets: tuple[Path, ...] = ()  # the CSV files of the iCloud export that it is part of
    borrowed: frozenset[Path] = frozenset()  # sidecars that may be another file's, and so overrule nothing
    known_as: Path | None = None  # of an upload: its path where it came from, which may hold its date

    @property
    def sidecars(self) -> list[Path]:
        return [path for path in (*self.xmp, self.takeout, self.thm) if path]


@dataclass(frozen=True)
class Metadata:
    """What one file and its sidecars say about a photo."""

    id: str
    image_hash: bytes
    stamp: Stamp
    position: Position | None
    width: int | None
    height: int | None
    camera: str | None
    keywords: tuple[str, ...]
    exposure: Exposure = UNKNOWN_EXPOSURE
    is_companion: bool = False  # a RAW file, or a clip as short as a Live Photo's: it may belong to a still
    is_complete: bool = False  # its content shows that it has been written to the end
    fixed: bool = False  # from a camera that nobody holds
    position_source: StatedPositionSource = "file"
    camera_stamp: Stamp | None = None  # the time inside the file, by which the halves of a pair are matched
    serial: str | None = None  # of the camera's body
    is_screenshot: bool = False  # by its own metadata
    has_blank_gps: bool = False  # it has the tags of a position, with nothing in them
    opening_hash: bytes | None = None  # of a clip's first frame, which stays the same as the clip grows
    boot: Boot | None = None
    deleted_tags: tuple[str, ...] = ()  # ours, which a person has taken out of the sidecar
    # What a person once typed into edgetag, as the sidecar tells:
    typed_tags: tuple[str, ...] = ()
    typed_title: str | None = None
    orientation: int = 1  # as its EXIF states it
    turn: int = 1  # what makes it upright, as an EXIF orientation. A HEIC or an AVIF states this outside its EXIF
    has_our_sidecar: bool = False  # one that we have written to, and that names people
    regions: tuple[Region, ...] = ()
    deleted_faces: tuple[Box, ...] = ()  # where a person has taken a name of ours out of the sidecar
    stated_objects: str | None = None  # JSON: what a live camera of ours saw as it took the photo
    problems: tuple[Problem, ...] = ()  # parts that could not be read, though the photo could
    is_read_whole: bool = True  # no such part could have held keywords or faces


@dataclass(frozen=True)
class Picture:
    """A photo's pixels, which are decoded only if an analyzer asks. Each function takes the shorter side needed."""

    size: tuple[int, int]  # in full
    reduced: Callable[[int], Pixels]  # keeps its result for the next analyzer
    decode: Callable[[int], Pixels]
    # Of a video, whose picture is its main key frame:
    clip: Clip | None = None
    other_frames: Sequence[Callable[[int], Pixels]] = ()
    stated_objects: str | None = None  # as in `Metadata`
    object_crops: Sequence[Pixels] = ()  # of the objects that are known already, for a deferred analyzer


@dataclass(frozen=True)
class ImageAnalysis:
    """What the image model made of a photo's pixels. A RAW file without a preview has none to show."""

    version: str  # the model's id
    tagger: str  # the version of the head that the concepts came from
    embedding: Embedding | None = None
    thumbnail: bytes | None = None
    concepts: tuple[Prediction, ...] = ()
    appearance: Appearance | None = None
    clip: Clip | None = None


@dataclass(frozen=True)
class Edit:
    """A person's decision, anchored to a photo, to two photos, or to a name such as a camera's."""

    kind: str  # the name of an `EditKind`
    anchor: str
    other: str | None = None
    value: str | None = None


@dataclass(frozen=True)
class Tag:
    name: str
    score: float
    source: TagSource


@dataclass(frozen=True)
class DetectedObject:
    """An animal, a person, a vehicle or some other moving thing in a fixed camera's photo."""

    name: str
    kind: Kind
    score: float
    box: tuple[float, float, float, float]  # left, top, width and height, as shares of the frame


@dataclass(frozen=True)
class Photo:
    """One picture or clip, however many files hold it. docs/commands.md explains the fields."""

    id: str
    path: Path
    device: str
    taken: datetime  # the wall-clock time where the photo was made
    utc_offset: str | None
    time_source: TimeSource | Literal["user"]
    offset_source: str | None
    clock: Clock
    lat: float | None
    lon: float | None
    position_source: PositionSource | Literal["inferred", "user"] | None
    width: int | None
    height: int | None
    camera: str | None
    event: str | None
    tags: tuple[Tag, ...]
    missing: bool
    copies: tuple[Path, ...]  # the files on this device that hold it, `path` first
    people: tuple[str, ...] = ()
    suggestions: tuple[Tag, ...] = ()
    # Only of a video:
    duration_s: float | None = None
    steadiness: float | None = None
    shots: tuple[Shot, ...] | None = None

    starred: bool = False
    objects: tuple[DetectedObject, ...] = ()
    only_on_device: bool | None = None  # the hub lacks a file of it. `None` where there is no hub

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {
            "path": str(self.path),
            "taken": self.taken.isoformat(),
            "tags": [vars(tag) for tag in self.tags],
            "suggestions": [vars(tag) for tag in self.suggestions],
            "objects": [vars(each) for each in self.objects],
            "shots": self.shots and [shot._asdict() for shot in self.shots],
            "copies": [str(path) for path in self.copies],
        }


@dataclass(frozen=True)
class Event:
    """Photos that belong together, with a label and a title. docs/commands.md explains the fields."""

    id: str
    label: str | None
    confidence: float | None
    label_source: Literal["model", "user"] | None
    title: str
    start: datetime
    end: datetime
    place: str | None
    venue: str | None
    lat: float | None
    lon: float | None
    tags: tuple[str, ...]
    photos: tuple[str, ...]  # ids, earliest first
    covers: tuple[str, ...]  # up to three that show it well, the best first
    trip: str | None = None  # the id of its trip's first event
    trip_title: str | None = None
    people: tuple[str, ...] = ()  # the commonest first
    suggested: bool = False  # its label is the model's, and one that has lost its trust
    # Only of a visit:
    kinds: tuple[Kind, ...] = ()
    count: int | None = None  # the most objects in view at once
    zones: tuple[str, ...] = ()  # in the order in which they were entered

    clock: Clock = "set"  # of its first photo

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"start": self.start.isoformat(), "end": self.end.isoformat()}


@dataclass(frozen=True)
class Trip:
    id: str  # of its first event
    title: str
    start: datetime
    end: datetime
    events: tuple[str, ...]
    photo_count: int

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"start": self.start.isoformat(), "end": self.end.isoformat()}


@dataclass(frozen=True)
class PhotoUpdate:
    change: Literal["new", "update", "missing"]
    photo: Photo

    def as_json(self) -> dict[str, Any]:
        return {"type": "photo", "change": self.change} | self.photo.as_json()


@dataclass(frozen=True)
class EventUpdate:
    change: Literal["new", "update", "end"]
    event: Event
    replaces: tuple[str, ...] = ()  # ids of events that are now part of this one

    def as_json(self) -> dict[str, Any]:
        return {"type": "event", "change": self.change, "replaces": self.replaces} | self.event.as_json()


class Notice(NamedTuple):
    """A change in how a watch is going: a camera or the hub lost or found, a card nearly full."""

    text: str


Update = PhotoUpdate | EventUpdate | Problem | Notice


@dataclass(frozen=True)
class Status:
    home: Path
    device: str
    model: str
    photos: int
    missing: int
    undated: int
    events: int
    edits: int
    clustering: str
    classifier: str
    failures: list[Problem]
    large_model: str | None = None  # if one is on
    waiting: int = 0  # photos that it has yet to look at
    only_on_device: int | None = None  # photos of which the hub lacks a file. `None` where there is no hub
    untagged: int = 0  # captures that are saved, but not yet in the catalog
