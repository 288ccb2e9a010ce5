"""The part of the API that opens a catalog and reads it."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from edge import library, lookup
from edge.catalog import files as file_store
from edge.catalog import history, jobs, large_model, observations
from edge.catalog.analyses import IMAGE
from edge.catalog.feature import Analysis, Model
from edge.catalog.history import Action
from edge.clocks import store as clock_store
from edge.clocks.store import CameraClock
from edge.errors import UnreadableError
from edge.events import deriving, timeline
from edge.events.labels import learning
from edge.features import open_catalog
from edge.lookup import Name
from edge.objects import store as object_store
from edge.objects.edits import ASIDE
from edge.people import matches as face_matches
from edge.people.api import People
from edge.places import store as place_store
from edge.places import typed_positions
from edge.places.venue_index import venues_of
from edge.records import Event, ImageAnalysis, NamedPlace, OnProgress, Photo, PhotoFile, Position, Problem, Status, Trip
from edge.search import decisions, duplicates
from edge.search.duplicates import Duplicates
from edge.second_look.analyzer import LargeAnalysis, LargeModel
from edge.settings import LARGE_MODEL, Settings
from edge.stars.edits import STAR
from edge.tags.analyzer import image_model
from edge.util.storage import PathLike, expanded, real_paths
from edge.util.text import key_of_name
from edge.vision.tagger import vector_of

# Search is imported on first use, so that the other commands start quickly.
if TYPE_CHECKING:
    from edge.search.found import Found
    from edge.search.searcher import Searcher
    from edge.search.similarity import Example


def _texts(values: str | int | Iterable[str | int]) -> list[str]:
    """List one value or several as texts. A single text would otherwise be taken letter by letter."""
    return [str(value) for value in ([values] if isinstance(values, str | int) else values)]


class Browsing:
    """The methods of `Engine` that change nothing."""

    def __init__(self, home: Settings | PathLike | None = None, *, create: bool = True) -> None:
        """Open the catalog of a home folder.

        Without `create`, a catalog that does not exist reads as an empty one, and is made by the first change.
        """
        self.settings = home if isinstance(home, Settings) else Settings.load(home)
        self._db = open_catalog(self.settings, create=create)
        self.people = People(self._db)

    @cached_property
    def _searcher(self) -> "Searcher":
        from edge.search.searcher import Searcher

        return Searcher(self._db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def photos(
        self,
        *tagged: str,
        event: Name | None = None,
        missing: bool = False,
        people: Iterable[str] = (),
        starred: bool = False,
        empty: bool = False,
        aside: bool = False,
    ) -> Iterator[Photo]:
        """List photos, earliest first.

        Each tag given must match: itself, a synonym, or a word below it ("animal" finds a fox). `empty` asks for a
        fixed camera's frames without objects. Photos that were set aside are listed only with `aside`.
        """
        jobs.refresh(self._db)
        with self._db.reading():
            keys = library.photo_keys(self._db, only_missing=missing)
            set_aside = ASIDE.photos(self._db)
            if aside or set_aside:
                keys = [key for key in keys if (key in set_aside) == aside]
            if empty:
                wanted = object_store.empty_photos(self._db)
                keys = [key for key in keys if key in wanted]
            if event is not None:
                wanted = set(keys)
                keys = [key for key in timeline.photo_keys_of(self._db, self._event(event)) if key in wanted]
            for name in _texts(people):
                wanted = face_matches.photos_of(self._db, key_of_name(name))
                keys = [key for key in keys if key in wanted]
            if starred:
                wanted = STAR.photos(self._db)
                keys = [key for key in keys if key in wanted]
            if tagged:
                from edge.search.searcher import photos_tagged

                wanted = photos_tagged(self._db, tagged)
                keys = [key for key in keys if key in wanted]
        return library.photos(self._db, keys)

    def photo(self, photo: Name) -> Photo:
        jobs.refresh(self._db)
        return next(library.photos(self._db, [self._photo(photo)]))

    def thumbnail(self, photo: Name) -> bytes | None:
        """Return a photo's thumbnail, an upright JPEG. It stays when the original goes."""
        return observations.thumbnail(self._db, self._photo(photo))

    def events(self, *under: PathLike) -> list[Event]:
        """List events, earliest first: all of them, or those with a photo in the files and folders given."""
        jobs.refresh(self._db)
        return library.events(self._db, library.events_under(self._db, real_paths(under)) if under else None)

    def event(self, event: Name) -> Event:
        """Return an event by its id, or by any of its photos."""
        jobs.refresh(self._db)
        with self._db.reading():
            return library.events(self._db, [self._event(event)])[0]

    def search(
        self,
        text: str = "",
        filters: Mapping[str, str | int | Iterable[str | int]] | None = None,
        first: date | None = None,
        last: date | None = None,
        *,
        like: Name | None = None,
        events: bool = False,
        skip: int = 0,
        limit: int | None = 50,
    ) -> "Found":
        """Find photos or their events by words or a description, by filters, and by similarity.

        `filters` has values by "year", "place", "person", "label", "tag" or "device". `like` may be any picture.
        """
        from edge.search.searcher import Query

        jobs.refresh(self._db)
        example: int | Example | None = None
        if like is not None:
            like = lookup.text_of(like)
            is_foreign = expanded(like).is_file() and not file_store.holds(self._db, expanded(like).resolve())
            example = self._example(like) if is_foreign else self._photo(like)
        by_facet = {facet: _texts(values) for facet, values in (filters or {}).items()}
        return self._searcher.search(Query(text, by_facet, first, last, example), skip, limit, as_events=events)

    def duplicates(
        self,
        *,
        on_progress: OnProgress = lambda done, total: None,
        within_s: float = np.inf,
        skip: int = 0,
        limit: int | None = None,
    ) -> Duplicates:
        """Group copies and bursts, but for those that people have decided on.

        Comparisons are kept, so a call that runs out of time is taken up by the next.
        """
        is_complete = self._db.derive(lambda: duplicates.compare(self._db, on_progress, within_s))
        groups = list(decisions.undecided(self._db, duplicates.stacks(self._db)))[skip:][:limit]
        return Duplicates([list(library.photos(self._db, group)) for group in groups], is_complete)

    def history(self, limit: int = 50) -> list[Action]:
        """List people's latest actions, the latest first. `undo` takes the name of one."""
        with self._db.reading():
            return history.recent(self._db, limit)

    def trips(self) -> list[Trip]:
        jobs.refresh(self._db)
        return library.trips(self._db)

    def places(self) -> tuple[list[NamedPlace], dict[str, int]]:
        """Return the household's own places, and how many venues each imported extract has."""
        return place_store.named_places(self._db), venues_of(self._db).extracts()

    def find_place(self, text: str) -> Position | None:
        """Return the position that is meant by LAT,LON, by a place of your own, or by a town."""
        return typed_positions.find_place(self._db, text)

    def cameras(self) -> list[CameraClock]:
        return clock_store.cameras(self._db)

    def status(self) -> Status:
        jobs.refresh(self._db)
        return library.status(
            self._db, self.settings.model, deriving.clustering(self._db), learning.method_in_use(self._db)
        )

    def _analyses(self, path: PathLike, models: Mapping[str, Model]) -> Mapping[str, Analysis]:
        from edge.ingest.analysis import analyze_file

        result = analyze_file(PhotoFile(expanded(path), ""), models)
        if isinstance(result, Problem):
            raise UnreadableError(f"{result.path}: {result.cause}")
        return result.analyses

    def _analysis(self, path: PathLike) -> ImageAnalysis:
        return cast(ImageAnalysis, self._analyses(path, {IMAGE: image_model(self._db)})[IMAGE])

    def _example(self, path: PathLike) -> "Example":
        from edge.search.similarity import example_from_elsewhere

        models: dict[str, Model] = {IMAGE: image_model(self._db)}
        if large_model.is_on(self._db):
            models[LARGE_MODEL] = LargeModel(self._db)
        seen = self._analyses(path, models)
        large = vector_of(cast(LargeAnalysis, seen[LARGE_MODEL]).whole) if LARGE_MODEL in seen else None
        return example_from_elsewhere(cast(ImageAnalysis, seen[IMAGE]), large)

    def _photo(self, name: Name) -> int:
        return lookup.find_photo(self._db, name)

    def _event(self, name: Name) -> int:
        return lookup.find_event(self._db, name)
