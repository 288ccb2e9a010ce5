"""The public Python API: one method for each thing that a person can ask for."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from edge import library, lookup
from edge.catalog import edits, observations
from edge.catalog import files as file_store
from edge.catalog.database import Database
from edge.clocks import edits as clock_edits
from edge.clocks import store as clock_store
from edge.clocks import timing
from edge.clocks.system_clock import DeviceClock
from edge.clocks.zones import Zones
from edge.derivation import Derivation
from edge.errors import UnreadableError, UsageError
from edge.events import edits as event_edits
from edge.events import timeline
from edge.events.labels import learning
from edge.ingest import removal
from edge.maintenance import backups
from edge.people import matches as face_matches
from edge.people.api import People
from edge.places import edits as place_edits
from edge.places import store as place_store
from edge.records import (
    TAG_SKILL,
    Analysis,
    CameraClock,
    Edit,
    Event,
    NamedPlace,
    OnProgress,
    Photo,
    PhotoFile,
    Pixels,
    Problem,
    Status,
    Tag,
    Trip,
    Update,
)
from edge.search import duplicates
from edge.search.duplicates import Duplicates
from edge.search.searcher import Found, Query, Searcher
from edge.settings import Settings, default_home
from edge.sidecars.export import ExportReport, export_photos
from edge.tags import custom as custom_tags
from edge.tags import custom_store
from edge.tags import edits as tag_edits
from edge.tags import store as tag_store
from edge.tags import suggestions as tag_suggestions
from edge.tags.topics import Theme
from edge.training import review, side_effects
from edge.training.review import Outcome, Question
from edge.training.side_effects import SideEffects
from edge.util.extras import need
from edge.util.geography import valid_position
from edge.util.storage import expanded
from edge.util.text import key_of_name, tag_key
from edge.vision.vocabulary import find_word, spellings_under

# The decoders and the model are imported on first use, so that listing and editing start quickly.
if TYPE_CHECKING:
    from edge.capture.cameras import Camera
    from edge.clocks.suggestions import Suggestion
    from edge.ingest.analysis import PhotoAnalyzer
    from edge.ingest.scan import OnProblem, ScanReport
    from edge.media.gpx import Track
    from edge.sidecars.writer import SidecarReport
    from edge.training.evaluation import Evaluation
    from edge.training.train import Training

PathLike = str | os.PathLike[str]
Name = PathLike  # an id, a unique prefix of one, or the path of a photo


class Engine:
    """One catalog and one model. Use it from one thread at a time; other processes may share the catalog."""

    def __init__(self, home: Settings | PathLike | None = None, *, create: bool = True) -> None:
        """Open the catalog of a home folder.

        Without `create`, a catalog that does not exist reads as an empty one, and is made by the first change.
        """
        self.settings = home if isinstance(home, Settings) else Settings.load(home)
        self._db = Database(self.settings.home, self.settings.device, create=create)
        self._clock = DeviceClock(self.settings.trust_clock)
        self._zones = Zones(self.settings)
        self._derivation = Derivation(self._db, self.settings)
        self._searcher = Searcher(self._db)
        self.people = People(self._db, self.settings, self._editing, self._refresh)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._derivation.venues.close()
        self._db.close()

    @cached_property
    def _analyzer(self) -> "PhotoAnalyzer":
        from edge.ingest.analysis import PhotoAnalyzer

        analyzer = PhotoAnalyzer(self.settings)
        self._derivation.towns.prepare()  # the model itself is not loaded until its first photo
        self._zones.prepare()
        return analyzer

    # Tagging

    def tag(self, picture: PathLike | Pixels, *, bgr: bool = False) -> list[Tag]:
        """Return the model's tags for a file or a frame, likeliest first. Nothing is stored.

        A frame is uint8, grey or RGB; pass `bgr=True` for one from OpenCV.
        """
        if isinstance(picture, np.ndarray):
            concepts = tuple(self._analyzer.concepts(_as_bgr(picture, bgr)))
        else:
            concepts = self._analysis(picture).concepts
        return [Tag(concept.name, concept.score, "model") for concept in concepts if concept.shown]

    def scan(
        self,
        *paths: PathLike,
        jobs: int | None = None,
        gpx: PathLike | Iterable[PathLike] = (),
        fixed: bool | None = None,
        xmp: bool | None = None,
        dry_run: bool = False,
        on_progress: OnProgress = lambda done, total: None,
        on_problem: "OnProblem" = lambda problem: None,
    ) -> "ScanReport":
        """Catalog the photos in these files and folders. A bad file is reported, and the rest go on.

        With `xmp`, their sidecars are brought up to date, or with `dry_run` only listed. `None` leaves `jobs`, `fixed`
        and `xmp` to the settings.
        """
        from edge.ingest.scan import scan

        self._db.open_for_writing()
        return scan(
            self._db,
            self._analyzer,
            self.settings.overridden(jobs=jobs, fixed=fixed, xmp=xmp),
            self._store_derived,
            _roots(paths),
            gpx=_roots(gpx),
            dry_run=dry_run,
            on_progress=on_progress,
            on_problem=on_problem,
        )

    def watch(
        self,
        source: "PathLike | Callable[[], Camera] | None" = None,
        *,
        gpx: PathLike | Iterable[PathLike] = (),
        stop: threading.Event | None = None,
        shutter: threading.Event | None = None,
        on_alive: Callable[[], None] = lambda: None,
    ) -> Iterator[Update]:
        """Tag live from a folder or a camera, for as long as the result is iterated, or until `stop` is set.

        Setting `shutter` takes a photo. `on_alive` is called several times a second while all is well.
        """
        from edge.ingest.watch import Controls, Watcher

        source = source or self.settings.source
        if not source:
            raise UsageError("name a folder or a camera to watch, or set `source` in config.toml")
        controls = Controls(stop or threading.Event(), shutter or threading.Event(), on_alive)
        watcher = Watcher(self._db, self.settings, lambda: self._analyzer, self._store_derived, self._clock, controls)
        return watcher.run(source if callable(source) else os.fspath(source), _roots(gpx))

    # Looking

    def photos(
        self, *tagged: str, event: Name | None = None, missing: bool = False, people: Iterable[str] = ()
    ) -> Iterator[Photo]:
        """List photos, earliest first.

        Each tag given must match: itself, a synonym, or a word below it ("animal" finds a fox).
        """
        self._refresh()
        with self._db.reading():
            keys = library.photo_keys(self._db, only_missing=missing)
            if event is not None:
                wanted = set(keys)
                keys = [key for key in timeline.member_keys(self._db, self._event(event)) if key in wanted]
            for name in people:
                wanted = face_matches.photos_of(self._db, key_of_name(name))
                keys = [key for key in keys if key in wanted]
            for name in tagged:
                word = find_word(name)
                wanted = tag_store.photos_tagged(
                    self._db, spellings_under(name), {tag_key(name), word.name if word else ""}
                )
                keys = [key for key in keys if key in wanted]
        return library.photos(self._db, keys)

    def photo(self, photo: Name) -> Photo:
        self._refresh()
        return next(library.photos(self._db, [self._photo(photo)]))

    def thumbnail(self, photo: Name) -> bytes | None:
        """Return a photo's thumbnail, an upright JPEG. It stays when the original goes."""
        return observations.thumbnail(self._db, self._photo(photo))

    def events(self, *under: PathLike) -> list[Event]:
        """List events, earliest first: all of them, or those with a photo in the files and folders given."""
        self._refresh()
        return library.events(self._db, library.events_under(self._db, _roots(under)) if under else None)

    def event(self, event: Name) -> Event:
        """Return an event by its id, or by any of its photos."""
        self._refresh()
        with self._db.reading():
            return library.events(self._db, [self._event(event)])[0]

    def search(
        self,
        text: str = "",
        filters: Mapping[str, Sequence[str]] | None = None,
        first: date | None = None,
        last: date | None = None,
        *,
        like: Name | None = None,
        events: bool = False,
        skip: int = 0,
        limit: int = 50,
    ) -> Found:
        """Find photos or their events by words, filters and similarity.

        `filters` has lists by "year", "place", "person", "label", "tag" or "device". `like` may be any picture.
        """
        self._refresh()
        example: int | Analysis | None = None
        if like is not None:
            is_foreign = expanded(like).is_file() and not file_store.holds(self._db, expanded(like).resolve())
            example = self._analysis(like) if is_foreign else self._photo(like)
        return self._searcher.search(Query(text, filters or {}, first, last, example), skip, limit, as_events=events)

    def duplicates(
        self,
        *,
        on_progress: OnProgress = lambda done, total: None,
        within_s: float = np.inf,
        skip: int = 0,
        limit: int | None = None,
    ) -> Duplicates:
        """Group copies and bursts. Comparisons are kept, so a call that runs out of time is taken up by the next."""

        def compare() -> bool:
            self._store_derived()
            deadline = time.monotonic() + within_s
            return duplicates.propose(self._db, deadline) and duplicates.verify(self._db, on_progress, deadline)

        is_complete = self._db.derive(compare)
        groups = duplicates.stacks(self._db)[skip:][:limit]
        return Duplicates([list(library.photos(self._db, group)) for group in groups], is_complete)

    def trips(self) -> list[Trip]:
        self._refresh()
        return library.trips(self._db)

    def places(self) -> tuple[list[NamedPlace], dict[str, int]]:
        """Return the household's own places, and how many venues each imported extract has."""
        return place_store.standing(self._db), self._derivation.venues.extracts()

    def cameras(self) -> list[CameraClock]:
        return clock_store.cameras(self._db)

    def status(self) -> Status:
        self._refresh()
        return library.status(
            self._db, self.settings.model, self._derivation.clustering, learning.method_in_use(self._db)
        )

    # Editing

    def label_event(self, event: Name, label: str | None) -> Event:
        with self._editing():
            event_edits.label(self._db, self._event(event), label)
        return self.event(event)

    def rename_event(self, event: Name, title: str) -> Event:
        with self._editing():
            event_edits.rename(self._db, self._event(event), title)
        return self.event(event)

    def split_event(self, event: Name, at: Name) -> list[Event]:
        """Split an event in two, of which the photo `at` starts the second."""
        with self._editing():
            before = event_edits.split(self._db, self._event(event), self._photo(at))
        return [self.event(observations.id_of(self._db, before)), self.event(at)]

    def merge_events(self, event: Name, *others: Name) -> Event:
        with self._editing():
            keys = [self._event(name) for name in (event, *others)]
            event_edits.merge(self._db, keys)
        return self.event(observations.id_of(self._db, keys[0]))

    def add_tag(self, tag: str, photo: Name, *others: Name) -> None:
        with self._editing():
            tag_edits.add_tag(self._db, tag, [self._photo(name) for name in (photo, *others)])

    def remove_tag(self, tag: str, photo: Name, *others: Name) -> None:
        """Remove a tag from photos. It stays away, whatever the model or the file says later."""
        with self._editing():
            tag_edits.remove_tag(self._db, tag, [self._photo(name) for name in (photo, *others)])

    def undo(self) -> list[Edit]:
        """Take back the latest action, and return its edits: none if there is nothing to undo."""
        with self._editing():
            undone = edits.undo(self._db)
            for camera in {edit.anchor for edit in undone if edit.kind == "clock"}:
                timing.retime_camera(self._db, camera, self._zones)
        return undone

    def set_clock_offset(
        self, camera: str, offset: timedelta, first: date | None = None, last: date | None = None
    ) -> int:
        """Add `offset` to a camera's times, from `first` to `last` by its own clock. Returns how many photos moved."""
        with self._editing():
            return timing.shift_clocks(
                self._db, [clock_edits.clock_edit(self._db, camera, offset, first, last)], self._zones
            )

    def suggest_clock_offsets(
        self, gpx: PathLike | Iterable[PathLike] = (), camera: str | None = None
    ) -> "list[Suggestion]":
        """Suggest offsets for cameras that disagree with these tracks, or with a phone that saw the same scenes."""
        from edge.clocks.suggestions import suggest_offsets

        self._refresh()
        wanted = camera and clock_edits.camera_named(self._db, camera)
        found = suggest_offsets(self._db, self._track(gpx), self._zones)
        return [each for each in found if not wanted or each.camera == wanted]

    def apply_clock_offsets(self, suggestions: "Iterable[Suggestion]", gpx: PathLike | Iterable[PathLike] = ()) -> int:
        """Set these offsets as one edit, and return how many photos moved.

        With `gpx`, their photos are then placed from it.
        """
        from edge.places.geotagging import geotag

        db, track = self._db, self._track(gpx)
        with self._editing():
            shifts = [
                clock_edits.clock_edit(db, name, timedelta(seconds=s), first, last)
                for name, s, first, last, *_ in suggestions
            ]
            moved = timing.shift_clocks(db, shifts, self._zones)
            if track:
                geotag(
                    db,
                    {key for each in shifts for key in clock_store.photos_of_camera(db, each.anchor)},
                    track,
                    self._zones,
                )
        return moved

    def name_place(self, name: str, where: Name | tuple[float, float], radius_m: float = 100) -> NamedPlace:
        """Name a place of the household's own.

        `where` is a latitude and a longitude, an event, or the path or id of a photo that starts none.
        """
        with self._editing():
            position = valid_position(*(where if isinstance(where, tuple) else self._position_of(where)))
            if not position:
                raise UsageError(f"{where} has no position on the map; give one like 43.7325,7.419")
            return place_edits.name_place(self._db, name, position, radius_m)

    def remove_place(self, name: str) -> None:
        """Remove a place of the household's own, or an imported extract."""
        place_edits.remove_place(self._db, self._derivation.venues, name)
        self._refresh()

    def remove_photos(self, *photos: Name, missing: bool = False) -> int:
        """Drop records, and return how many. This cannot be undone. Files are left alone."""
        with self._editing():
            keys = {self._photo(name) for name in photos}
            keys.update(library.photo_keys(self._db, only_missing=True) if missing else ())
            removal.remove_photos(self._db, list(keys))
        return len(keys)

    def unmark_fixed(self, *paths: PathLike) -> int:
        """Take back `fixed` in these files and folders, and return for how many photos. Scan them afterwards."""
        from edge.ingest.annotation import unmark_fixed

        return unmark_fixed(self._db, _roots(paths))

    # Improving

    def import_places(self, *files: PathLike) -> dict[str, int]:
        """Import venues from OpenStreetMap extracts or an exported index, and return how many each extract has."""
        self._db.open_for_writing()
        counts = place_edits.import_venues(self._derivation.venues, [expanded(file) for file in files])
        self._refresh()
        return counts

    def recluster(self, method: str, exif: Sequence[str] = ()) -> None:
        """Group all photos by "streaming", "agglomerative" or "louvain" clustering from now on. Edits stay."""
        self._derivation.choose_clustering(method, exif)
        self._refresh()

    def train(self, *, only_tags: bool = False) -> "Training":
        """Learn people's own tags and habits, and choose the best classifier for the events that they have labelled."""
        from edge.training.train import train
        from edge.vision.packs import find_pack

        self._refresh()
        training = train(self._db, find_pack(self.settings.models, self.settings.model).model_id, only_tags=only_tags)
        self._refresh()
        return training

    def suggest_tags(self, photo: Name, member: str | None = None, limit: int = 8) -> list[Tag]:
        """Suggest tags for a photo, likeliest first, for `member` or else for whoever took it."""
        self._refresh()
        return tag_suggestions.suggest(self._db, self._photo(photo), member, limit)

    def themes(self) -> list[Theme]:
        """Return the components and perspectives that `train` found in the household's tags."""
        return tag_suggestions.themes(self._db)

    def trust(self) -> dict[str, tuple[float | None, bool]]:
        """Return the mastery of each taught "tag NAME" and answered-for "label NAME", and whether it is trusted."""
        self._refresh()
        fresh = {f"{TAG_SKILL}{tag_key(name)}": (None, True) for name in custom_tags.taught_names(self._db)}
        return {**fresh, **custom_store.trust(self._db)}

    def questions(self, limit: int = 10) -> list[Question]:
        """List the questions for `review`, the most useful first."""
        self._refresh()
        return review.questions(self._db, limit)

    def answer(self, question: Question, yes: bool) -> Outcome:
        """Record an answer. It changes nothing if someone has settled the question meanwhile."""
        with self._editing():
            return review.answer(self._db, question, yes)

    @contextmanager
    def side_effects(self) -> Iterator[SideEffects]:
        """Count what the block's edits change besides what they are about. The counts are there once it has ended."""
        self._refresh()
        before, found = side_effects.snapshot(self._db), SideEffects()
        yield found
        found.count(before, side_effects.snapshot(self._db))

    def evaluate(self, *truth: PathLike, on_progress: OnProgress = lambda done, total: None) -> "Evaluation":
        """Score each clusterer and classifier against folders of albums, or CSV files."""
        need("evaluating", "sklearn", "networkx", "pycrfsuite", "dateutil")
        from edge.training.evaluation import evaluate

        self._refresh()
        venues = self._derivation.venues
        return evaluate(self._db, lambda: self._analyzer, self.settings, venues, _roots(truth), on_progress)

    # Taking out

    def export_places(self, file: PathLike) -> None:
        self._derivation.venues.copy_to(expanded(file))

    def export(self, event: Name, folder: PathLike) -> ExportReport:
        return export_photos(self._db, self.photos(event=event), expanded(folder))

    def backup(self, file: PathLike) -> None:
        """Write the catalog, the keys and the settings to one file, even while another process is at work."""
        backups.back_up(self.settings.home, expanded(file).resolve())

    @classmethod
    def restore(cls, file: PathLike, home: PathLike | None = None, *, replace: bool = False) -> backups.Restored:
        """Put a backup in the place of a home folder's catalog, which nothing may have open.

        It takes `replace` to do so where the home folder has the photos of another catalog.
        """
        folder = expanded(home) if home else default_home()
        restored = backups.restore(expanded(file), folder.absolute(), replace=replace)
        with cls(folder) as engine:
            engine._store_derived()  # which erases whoever has been forgotten since
        return restored

    def remove_xmp(self, *paths: PathLike, dry_run: bool = False) -> "SidecarReport":
        """Take all that edgetag wrote out of the sidecars here, and delete those that then hold nothing of anyone's."""
        from edge.ingest.scanner import Scanner, core_count
        from edge.sidecars.writer import take_out

        roots = _roots(paths)
        # A tag that a person deleted in a sidecar must be noted before the evidence goes.
        known = [copy.path for root in roots for copy in file_store.present_under(self._db, root) if copy.path.exists()]
        if known and not dry_run:
            for _ in Scanner(self._db, self._analyzer, self.settings).run(known, core_count()):
                pass
        return take_out(roots, dry_run=dry_run)

    def _refresh(self) -> None:
        """Bring the events and all else that is derived up to date: in memory, if the disk can't take it."""
        self._db.derive(self._store_derived)

    def _store_derived(self) -> None:
        timing.learn_boot_start(self._db, self._clock, self._zones)
        self._derivation.refresh()

    @contextmanager
    def _editing(self) -> Iterator[None]:
        with self._db.writing():
            self._refresh()  # the edit must apply to the events as the person saw them
            yield
            self._refresh()

    def _track(self, gpx: PathLike | Iterable[PathLike]) -> "Track | None":
        from edge.ingest.annotation import Annotator

        annotator = Annotator(self._db, self.settings, _roots(gpx))
        for problem in annotator.problems:
            raise UnreadableError(f"{problem.path}: {problem.cause}")
        return annotator.track

    def _position_of(self, name: Name) -> tuple[float | None, float | None]:
        try:
            photo = self.photo(name)
        except UsageError as error:
            raise UsageError(f"{error}. A position is written like 43.7325,7.419") from None
        means_event = photo.lat is None or (photo.event == photo.id and photo.id.startswith(os.fspath(name).lower()))
        located = self.event(name) if means_event and photo.event else photo
        return located.lat, located.lon

    def _analysis(self, path: PathLike) -> Analysis:
        result = self._analyzer.observe(PhotoFile(expanded(path), ""), lambda _: False)
        if isinstance(result, Problem):
            raise UnreadableError(f"{result.path}: {result.cause}")
        assert result.analysis
        return result.analysis

    def _photo(self, name: Name) -> int:
        return lookup.find_photo(self._db, name)

    def _event(self, name: Name) -> int:
        return lookup.find_event(self._db, name)


def _roots(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    return list(dict.fromkeys(Path(os.path.realpath(expanded(path))) for path in paths))


def _as_bgr(frame: Pixels, bgr: bool) -> Pixels:
    channels = frame[..., None] if frame.ndim == 2 else frame
    if frame.dtype != np.uint8 or channels.ndim != 3 or channels.shape[2] not in (1, 3, 4) or not frame.size:
        raise UsageError(f"a frame must be uint8, height x width x 1, 3 or 4; this is {frame.dtype}, {frame.shape}")
    return np.ascontiguousarray(channels[..., [0, 0, 0] if channels.shape[2] == 1 else [0, 1, 2] if bgr else [2, 1, 0]])
