"""Reading a file and running the analyzers on it. Once they are loaded, any thread may do this."""

from collections.abc import Callable, Collection, Mapping
from functools import cache, partial
from typing import NamedTuple

from edge.catalog.database import Database
from edge.catalog.feature import Analysis, Model
from edge.clocks.zones import Zones
from edge.errors import EdgetagError, UnreadableError, unexpected
from edge.ingest.clip_study import VIEW_SHORT_SIDE_PX, study_clip
from edge.media.pixels import upright
from edge.media.reading import OpenPhoto, open_photo
from edge.media.video import Video
from edge.records import Metadata, PhotoFile, Picture, Pixels, Problem
from edge.tags.analyzer import image_model
from edge.vision.keyframes import View

Models = Mapping[str, Model]  # by analyzer


class AbandonedError(Exception):
    """Raised by a `heartbeat`, to leave a long video for another time."""


class Observation(NamedTuple):
    """All that has been read from one file."""

    file: PhotoFile
    metadata: Metadata
    analyses: Mapping[str, Analysis]  # by analyzer; without those that the catalog has already


def load_models(db: Database) -> Models:
    """Load the analyzers that are switched on."""
    image_model(db)  # a missing pack is told first. Its network is not loaded until the first picture
    # Building the map takes memory and seconds, so it comes before any network is loaded, and outside any transaction.
    Zones(db.settings).prepare()
    return {name: analyzer.load(db) for name, analyzer in db.features.analyzers.items() if analyzer.is_on(db)}


def _clip_picture(video: Video, size: tuple[int, int], turn: int, heartbeat: Callable[[], None]) -> Picture:
    clip, views = study_clip(video, heartbeat)

    def frame(view: View, short_side_px: int) -> Pixels:
        if view.pixels is not None and short_side_px <= VIEW_SHORT_SIDE_PX:
            return upright(view.pixels, turn)
        return upright(video.frame_at(view.seconds, max(short_side_px, VIEW_SHORT_SIDE_PX)), turn)

    main, *others = (partial(frame, view) for view in views)
    return Picture(size, cache(main), main, clip, others)


def _picture(photo: OpenPhoto, preview: Pixels | None, heartbeat: Callable[[], None]) -> Picture | None:
    size = photo.metadata.width or 0, photo.metadata.height or 0
    if photo.video:
        return _clip_picture(photo.video, size, photo.metadata.turn, heartbeat)
    if not photo.decode:
        return None
    reduced = cache(photo.decode) if preview is None else lambda _: preview
    return Picture(size, reduced, photo.decode, stated_objects=photo.metadata.stated_objects)


def analyze_file(
    file: PhotoFile,
    models: Models,
    stale: Callable[[Metadata], Collection[str]] | None = None,
    preview: Pixels | None = None,
    heartbeat: Callable[[], None] = lambda: None,
) -> Observation | Problem:
    """Read a file's metadata, and run the models on its picture: all of them, or those that `stale` names.

    A `preview`, from the camera that took it, saves decoding the file. A video's frames call `heartbeat`.
    """
    try:
        with open_photo(file) as photo:
            names = stale(photo.metadata) if stale else models
            picture = _picture(photo, preview, heartbeat) if names else None
            found = {name: analysis for name in names if (analysis := models[name].analyze(picture)) is not None}
            return Observation(file, photo.metadata, found)
    except UnreadableError as error:
        return Problem(file.path, str(error))
    except (EdgetagError, AbandonedError):
        raise  # a damaged model, say, which would fail every file
    except Exception as error:
        return Problem(file.path, unexpected(error))
