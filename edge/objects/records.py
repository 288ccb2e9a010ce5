"""What is known of the objects in one photo. The same types are stored, synced, and written into a capture."""

from typing import Annotated

from msgspec import Struct

from edge.records import Embedding, Kind
from edge.settings import MAX_POLYGONS
from edge.util.checked import Count, Line, Name, Share, between, length

ANALYZER = "objects"
LIVE_VERSION = "live"  # of objects that were tracked as they moved, which no later look at one frame would better
MAX_OBJECTS = 20
MAX_CLOSEUP_BYTES = 200_000

_Seconds = Annotated[int, between(0, 200_000)]


class FoundObject(Struct, frozen=True, omit_defaults=True):
    name: Name
    kind: Kind
    score: Share
    box: tuple[Share, Share, Share, Share]  # left, top, width and height
    track: Count | None = None  # the same for one object in all the photos that a live camera saves of a visit
    embedding: Embedding | None = None  # of its crop, for custom tags


class VisitPart(Struct, frozen=True, omit_defaults=True):
    """What a photo tells of the visit that it is part of. A hub needs none of the camera's settings to follow it."""

    joins_s: _Seconds  # it is of the same visit as the camera's photo before it, if that is at most this much earlier
    open_for_s: _Seconds  # the visit is over unless another photo follows within this time; 0 if it is over
    seen_for_s: _Seconds = 0  # how long after this photo its objects were still in view
    quality: Share = 0  # how well it shows them
    zones: Annotated[tuple[Name, ...], length(0, MAX_POLYGONS)] = ()  # that they have entered so far
    camera_name: Name | None = None  # if the owner gave it one
    folder: Line = ""  # a digest of a still's folder, which tells apart two cameras of one model


class ObjectAnalysis(Struct, frozen=True, omit_defaults=True):
    version: Line
    objects: Annotated[tuple[FoundObject, ...], length(0, MAX_OBJECTS)] = ()  # the most prominent first
    visit: VisitPart | None = None  # an empty frame and a timelapse's frame are part of none
    closeup: Annotated[bytes, length(1, MAX_CLOSEUP_BYTES)] | None = None  # a JPEG of the first object
