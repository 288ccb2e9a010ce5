"""The methods of `Engine` for a camera: tagging and adding frames, watching, and syncing with a hub."""

import inspect
import os
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakSet

from edge.engine.editing import Editing
from edge.errors import UsageError
from edge.records import Frame, GivenPicture, Photo, Tag, Update
from edge.settings import ANY_CHANGE
from edge.tags.analyzer import image_model
from edge.util.storage import PathLike, real_paths

# The decoders, the model and MQTT are imported on first use, so that listing and editing start quickly.
if TYPE_CHECKING:
    from datetime import datetime

    from edge.capture.cameras import Camera
    from edge.ingest.added_frames import FrameImporter
    from edge.sync.device import SyncReport


class Live(Editing):
    """The methods of `Engine` that take pictures in as they are made, and send them on."""

    @cached_property
    def _importer(self) -> "FrameImporter":
        from edge.ingest.added_frames import FrameImporter

        return FrameImporter(self._db)

    @cached_property
    def _watches(self) -> WeakSet[Generator[Update, None, None]]:
        return WeakSet()

    def close(self) -> None:
        for watch in list(self._watches):
            with suppress(ValueError):  # another thread is iterating it, and ends it
                watch.close()
        if "_importer" in vars(self):
            self._importer.close()
            del self._importer  # so that `add` now fails before it saves a file
        super().close()

    def tag(self, picture: GivenPicture, *, bgr: bool = False) -> list[Tag]:
        """Return the model's tags for a picture, likeliest first. Nothing is stored.

        It may be a path, a file's bytes, a PIL image or a uint8 array: grey, RGB, or with `bgr` in OpenCV's order.
        """
        from edge.media.given_pictures import open_given

        if isinstance(picture, str | os.PathLike):
            concepts = self._analysis(picture).concepts
        else:
            model = image_model(self._db)
            concepts = tuple(model.concepts(open_given(picture, bgr=bgr).decode(model.short_side_px)))
        return [Tag(concept.name, concept.score, "model") for concept in concepts if concept.shown]

    def add(
        self,
        picture: "GivenPicture | Frame",
        *,
        time: "datetime | float | None" = None,
        position: tuple[float, float] | None = None,
        bgr: bool = False,
    ) -> Photo:
        """Save a picture in the captures folder, catalog it, and return its photo. It may be any that `tag` takes.

        A time or a position that is not given is the one that the picture states, else this device's of the moment.
        """
        frame = picture if isinstance(picture, Frame) else Frame(picture)
        time, position = frame.time if time is None else time, frame.position if position is None else position
        return self._importer.add(Frame(frame.picture, time, position), bgr=bgr)

    def watch(
        self,
        source: "PathLike | Iterable[GivenPicture | Frame] | Callable[[], Camera] | None" = None,
        *,
        bgr: bool = False,
        gpx: PathLike | Iterable[PathLike] = (),
        stop: threading.Event | None = None,
        shutter: threading.Event | None = None,
        on_alive: Callable[[], None] = lambda: None,
    ) -> Generator[Update, None, None]:
        """Tag live from a folder, a camera or any iterable of frames, and yield what happens.

        It runs for as long as the result is iterated, or until `stop` is set or the frames end. Meanwhile it syncs and
        alerts Home Assistant, as the command does. Setting `shutter` takes a photo. `on_alive` is called several times
        a second while all is well.
        """
        from edge.capture.own_frames import check_iterable
        from edge.engine.services import services_running
        from edge.ingest.watch import Controls, Watcher, camera_name_of

        settings = self.settings
        named = os.fspath(source) if isinstance(source, os.PathLike) else source
        watched = (named or settings.source) if named is None or isinstance(named, str) else named
        if watched is None:
            raise UsageError("name a folder or a camera to watch, or set `source` in config.toml")
        if inspect.isgeneratorfunction(watched):
            raise UsageError("watch takes the frames that a generator function gives: call it, as in `watch(frames())`")
        if not callable(watched):
            check_iterable(watched)
        has_visits = settings.on_change and ANY_CHANGE not in settings.kinds
        camera = camera_name_of(watched, settings) if has_visits else None
        watcher = Watcher(self._db, Controls(stop or threading.Event(), shutter or threading.Event(), on_alive))

        def updates() -> Generator[Update, None, None]:
            with services_running(settings, camera):
                yield from watcher.run(watched, real_paths(gpx), bgr=bgr)

        self._watches.add(watch := updates())
        return watch

    def join(self, code: str) -> str:
        """Join a hub with the code that `edgetag pair` printed there, and return this device's name."""
        from edge.sync.membership import join

        return join(self.settings, code).name

    def sync(self, wait_s: float = 10) -> "SyncReport":
        """Send photos, originals and edits to the hub, and fetch its edits. An absent hub is tried for `wait_s`."""
        from edge.sync.device import Syncer

        with closing(Syncer(self.settings)) as syncer:
            return syncer.sync(wait_s)
