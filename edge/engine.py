"""The way through: files are read and seen, entered in the catalog, grouped into events, and labelled."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from edge.catalog import edits, observations, queries, tags
from edge.catalog.database import Database
from edge.errors import UnreadableError, UsageError
from edge.pipeline import editing
from edge.pipeline.export import ExportReport, export_photos
from edge.pipeline.recognition import Recogniser
from edge.places.towns import Towns
from edge.records import Edit, Event, Photo, PhotoFile, Pixels, Problem, Status, Tag, tag_key
from edge.settings import Settings
from edge.vision.vocabulary import find_word, spellings_under

# The decoders and the model are imported on first use, so that listing and editing start quickly.
if TYPE_CHECKING:
    from edge.pipeline.observer import Observer
    from edge.pipeline.scanner import OnProblem, OnProgress, ScanReport

PathLike = str | os.PathLike[str]
Name = PathLike  # an id, a unique prefix of one, or the path of a photo


class Engine:
    """One catalog and one model. Use it from one thread at a time; other processes may share the catalog."""

    def __init__(self, home: Settings | PathLike | None = None) -> None:
        self.settings = home if isinstance(home, Settings) else Settings.load(home)
        self._db = Database(self.settings.home, self.settings.device)
        self._recogniser = Recogniser(self._db, Towns(self.settings.models))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    @cached_property
    def _observer(self) -> "Observer":
        from edge.pipeline.observer import Observer

        return Observer(self.settings)

    # Seeing

    def tag(self, picture: PathLike | Pixels, *, bgr: bool = False) -> list[Tag]:
        """The model's tags for a file or a frame, likeliest first. Nothing is stored.

        A frame is uint8, grey or RGB; pass `bgr=True` for one from OpenCV.
        """
        if isinstance(picture, np.ndarray):
            concepts = self._observer.see(_as_bgr(picture, bgr)).concepts
        else:
            result = self._observer.observe(PhotoFile(Path(picture).expanduser(), ""), lambda _: False)
            if isinstance(result, Problem):
                raise UnreadableError(f"{result.path}: {result.cause}")
            concepts = result.sight.concepts if result.sight else ()
        return [Tag(concept.name, concept.score, "model") for concept in concepts if concept.shown]

    def scan(
        self,
        *paths: PathLike,
        jobs: int | None = None,
        on_progress: "OnProgress" = lambda done, total: None,
        on_problem: "OnProblem" = lambda problem: None,
    ) -> "ScanReport":
        """Catalog the photos in these files and folders. A bad file is reported, and the rest go on."""
        from edge.pipeline.scanner import Scan, core_count

        scan = Scan(self._db, self._observer, self.settings, on_progress, on_problem)
        report = scan.run(_roots(paths), jobs or self.settings.jobs or core_count())
        self._recogniser.refresh()
        return report

    # Looking

    def photos(self, *tagged: str, event: Name | None = None, missing: bool = False) -> Iterator[Photo]:
        """Earliest first. Each tag given must match: itself, a synonym, or a word below it ("animal" finds a fox)."""
        self._recogniser.refresh()
        with self._db.reading():
            keys = queries.photo_keys(self._db, only_missing=missing)
            if event is not None:
                wanted = set(keys)
                keys = [key for key in queries.member_keys(self._db, self._event(event)) if key in wanted]
            for name in tagged:
                word = find_word(name)
                wanted = tags.photos_tagged(self._db, spellings_under(name), {tag_key(name), word.name if word else ""})
                keys = [key for key in keys if key in wanted]
        return queries.photos(self._db, keys)

    def photo(self, photo: Name) -> Photo:
        self._recogniser.refresh()
        return next(queries.photos(self._db, [self._photo(photo)]))

    def thumbnail(self, photo: Name) -> bytes | None:
        """An upright JPEG. It stays when the original goes."""
        return observations.thumbnail(self._db, self._photo(photo))

    def events(self, *under: PathLike) -> list[Event]:
        """Earliest first: all of them, or those with a photo in the files and folders given."""
        self._recogniser.refresh()
        return queries.events(self._db, queries.events_under(self._db, _roots(under)) if under else None)

    def event(self, event: Name) -> Event:
        """By its id, or by any of its photos."""
        self._recogniser.refresh()
        with self._db.reading():
            return queries.events(self._db, [self._event(event)])[0]

    def status(self) -> Status:
        self._recogniser.refresh()
        return queries.status(self._db, self.settings.model)

    # Editing

    def label_event(self, event: Name, label: str | None) -> Event:
        with self._editing():
            editing.label(self._db, self._event(event), label)
        return self.event(event)

    def rename_event(self, event: Name, title: str) -> Event:
        with self._editing():
            editing.rename(self._db, self._event(event), title)
        return self.event(event)

    def split_event(self, event: Name, at: Name) -> list[Event]:
        """The photo `at` starts the second of the two events."""
        with self._editing():
            before = editing.split(self._db, self._event(event), self._photo(at))
        return [self.event(observations.stored(self._db, before).id), self.event(at)]

    def merge_events(self, event: Name, *others: Name) -> Event:
        with self._editing():
            keys = [self._event(name) for name in (event, *others)]
            editing.merge(self._db, keys)
        return self.event(observations.stored(self._db, keys[0]).id)

    def add_tag(self, tag: str, photo: Name, *others: Name) -> None:
        with self._editing():
            editing.add_tag(self._db, tag, [self._photo(name) for name in (photo, *others)])

    def remove_tag(self, tag: str, photo: Name, *others: Name) -> None:
        """The tag stays away, whatever the model or the file says later."""
        with self._editing():
            editing.remove_tag(self._db, tag, [self._photo(name) for name in (photo, *others)])

    def undo(self) -> list[Edit]:
        """Take back the latest action, and return its edits: none if there is nothing to undo."""
        with self._editing():
            return edits.undo(self._db)

    def remove_photos(self, *photos: Name, missing: bool = False) -> int:
        """Drop records, and return how many. This cannot be undone. Files are left alone."""
        with self._editing():
            keys = {self._photo(name) for name in photos}
            keys.update(queries.photo_keys(self._db, only_missing=True) if missing else ())
            editing.remove_photos(self._db, list(keys))
        return len(keys)

    # Taking out

    def export(self, event: Name, folder: PathLike) -> ExportReport:
        return export_photos(self.photos(event=event), Path(folder).expanduser())

    def backup(self, file: PathLike) -> None:
        """A consistent copy of the catalog, even while another process writes to it."""
        self._db.backup(Path(file).expanduser().resolve())

    @contextmanager
    def _editing(self) -> Iterator[None]:
        with self._db.writing():
            self._recogniser.refresh()  # the edit must apply to the events as the person saw them
            yield
            self._recogniser.refresh()

    def _photo(self, name: Name) -> int:
        return queries.find_photo(self._db, name)

    def _event(self, name: Name) -> int:
        return queries.find_event(self._db, name)


def _roots(paths: tuple[PathLike, ...]) -> list[Path]:
    return list(dict.fromkeys(Path(os.path.realpath(Path(path).expanduser())) for path in paths))


def _as_bgr(frame: Pixels, bgr: bool) -> Pixels:
    channels = frame[..., None] if frame.ndim == 2 else frame
    if frame.dtype != np.uint8 or channels.ndim != 3 or channels.shape[2] not in (1, 3, 4) or not frame.size:
        raise UsageError(f"a frame must be uint8, height x width x 1, 3 or 4; this is {frame.dtype}, {frame.shape}")
    return np.ascontiguousarray(channels[..., [0, 0, 0] if channels.shape[2] == 1 else [0, 1, 2] if bgr else [2, 1, 0]])
