"""The part of the API that records a person's decisions."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from functools import partial
from typing import TYPE_CHECKING

from edge import library
from edge.catalog import history, jobs, observations
from edge.catalog.edits import ActionName
from edge.clocks import edits as clock_edits
from edge.clocks import store as clock_store
from edge.clocks import timing, typed_dates
from edge.engine.browsing import Browsing
from edge.errors import UnreadableError, UsageError
from edge.events import edits as event_edits
from edge.events import timeline
from edge.ingest import removal
from edge.lookup import Name, text_of
from edge.objects import store as object_store
from edge.objects.edits import ASIDE
from edge.originals import sending
from edge.places import edits as place_edits
from edge.places import typed_positions
from edge.records import (
    Edit,
    Event,
    NamedPlace,
    Position,
)
from edge.stars.edits import STAR
from edge.tags import edits as tag_edits
from edge.util.geography import valid_position
from edge.util.storage import PathLike, real_paths

# The decoders and the model are imported on first use, so that listing and editing start quickly.
if TYPE_CHECKING:
    from edge.clocks.suggestions import Suggestion
    from edge.media.gpx import Track


class Editing(Browsing):
    """The methods of `Engine` that make edits, or take them back."""

    def label_event(self, event: Name, label: str | None) -> Event:
        with jobs.editing(self._db):
            event_edits.label(self._db, self._event(event), label)
        return self.event(event)

    def rename_event(self, event: Name, title: str | None) -> Event:
        """Give an event a title of your own, or with `None` its automatic one again."""
        with jobs.editing(self._db):
            event_edits.rename(self._db, self._event(event), title)
        return self.event(event)

    def split_event(self, event: Name, at: Name) -> list[Event]:
        """Split an event in two, of which the photo `at` starts the second."""
        with jobs.editing(self._db):
            before = event_edits.split(self._db, self._event(event), self._photo(at))
        return [self.event(observations.id_of(self._db, before)), self.event(at)]

    def merge_events(self, event: Name, *others: Name, keep: Name | None = None) -> Event:
        """Make events one. Of the titles and labels that people gave, those of `keep` win, or else the latest."""
        with jobs.editing(self._db):
            keys = [self._event(name) for name in (event, *others)]
            event_edits.merge(self._db, keys, None if keep is None else self._event(keep))
        return self.event(observations.id_of(self._db, keys[0]))

    def add_tag(self, tag: str, photo: Name, *others: Name) -> int:
        """Add a tag to photos, and return how many that changes."""
        with jobs.editing(self._db):
            return tag_edits.add_tag(self._db, tag, [self._photo(name) for name in (photo, *others)])

    def remove_tag(self, tag: str, photo: Name, *others: Name) -> int:
        """Remove a tag from photos, and return how many. It stays away, whatever the model or the file says later."""
        with jobs.editing(self._db):
            return tag_edits.remove_tag(self._db, tag, [self._photo(name) for name in (photo, *others)])

    def star(self, photo: Name, *others: Name) -> int:
        """Star photos, and return how many that changes. Retention never deletes a starred capture."""
        with jobs.editing(self._db):
            return STAR.record(self._db, [self._photo(name) for name in (photo, *others)], is_on=True)

    def unstar(self, photo: Name, *others: Name) -> int:
        with jobs.editing(self._db):
            return STAR.record(self._db, [self._photo(name) for name in (photo, *others)], is_on=False)

    def set_aside(self, *photos: Name, empty: bool = False) -> int:
        """Take photos out of events, listings and search, and return how many. Their files stay where they are.

        With `empty`, a fixed camera's frames without objects are taken too, unless a person has starred or tagged them.
        """
        with jobs.editing(self._db):
            keys = [self._photo(name) for name in photos]
            if empty:
                keys += sorted(object_store.empty_photos(self._db) - self._db.features.kept_photos(self._db))
            return ASIDE.record(self._db, keys, is_on=True)

    def bring_back(self, *photos: Name, everything: bool = False) -> int:
        """Bring back these photos, or all that were set aside, and return how many."""
        with jobs.editing(self._db):
            keys = sorted(ASIDE.photos(self._db)) if everything else [self._photo(name) for name in photos]
            return ASIDE.record(self._db, keys, is_on=False)

    def undo(self, action: ActionName | None = None) -> list[Edit]:
        """Take back an action of `history`, or this device's latest. Returns its edits: none if it was undone."""
        with jobs.editing(self._db):
            return history.undo(self._db, action) if action else history.undo_latest(self._db)

    def describe_edits(self, action: Sequence[Edit]) -> str:
        """Say in a phrase what the edits that `undo` has returned did."""
        kind = action[0].kind
        return self._db.features.edit_kinds[kind].describe([edit for edit in action if edit.kind == kind])

    def set_clock_offset(
        self, camera: str, offset: timedelta, first: date | None = None, last: date | None = None
    ) -> int:
        """Add `offset` to a camera's times, from `first` to `last` by its own clock. Returns how many photos moved."""
        with jobs.editing(self._db):
            return timing.shift_clocks(self._db, clock_edits.clock_edits(self._db, camera, offset, first, last))

    def set_date(self, when: str | date, photo: Name, *others: Name) -> int:
        """Give photos a date, and return how many that changes. Their files stay as they are.

        `when` is a date, or text such as "1978-06-12 15:00", "1978-06" or "1978". "auto" goes back to the file's.
        """
        with jobs.editing(self._db):
            keys = list(dict.fromkeys(self._photo(name) for name in (photo, *others)))
            return typed_dates.date_photos(self._db, keys, str(when))

    def set_event_date(self, event: Name, when: str | date) -> int:
        """Move an event so that it starts at `when`, and return how many photos that changes."""
        with jobs.editing(self._db):
            key = self._event(event)
            others = partial(timeline.ends_of_others, self._db, key)
            return typed_dates.date_event(self._db, timeline.moments_of(self._db, key), str(when), others)

    def set_place(self, where: Name | tuple[float, float], photo: Name, *others: Name) -> int:
        """Give photos a position, and return how many that changes. Their files stay as they are.

        `where` is a latitude and a longitude, a place of your own, a town, or a photo or an event there. "auto" goes
        back to the file's.
        """
        position = self._place_meant(where)
        with jobs.editing(self._db):
            return typed_positions.place_photos(self._db, [self._photo(name) for name in (photo, *others)], position)

    def set_event_place(self, event: Name, where: Name | tuple[float, float]) -> int:
        """Give all of an event's photos a position, as `set_place` does."""
        position = self._place_meant(where)
        with jobs.editing(self._db):
            keys = timeline.photo_keys_of(self._db, self._event(event))
            return typed_positions.place_photos(self._db, keys, position)

    def _place_meant(self, where: Name | tuple[float, float]) -> Position | None:
        text = "{:f},{:f}".format(*where) if isinstance(where, tuple) else text_of(where).strip()
        if text.lower() == typed_dates.AUTOMATIC:
            return None
        if position := self.find_place(text):
            return position
        try:
            spot = self._position_of(text)
        except UsageError:
            raise typed_positions.unknown_place(text) from None
        if not (position := valid_position(*spot)):
            raise UsageError(f"{text} has no position itself")
        return position

    def suggest_clock_offsets(
        self, gpx: PathLike | Iterable[PathLike] = (), camera: str | None = None
    ) -> "list[Suggestion]":
        """Suggest offsets for cameras that disagree with these tracks, or with a phone that saw the same scenes."""
        from edge.clocks.suggestions import suggest_offsets

        jobs.refresh(self._db)
        wanted = [each.name for each in clock_edits.cameras_named(self._db, camera)] if camera else None
        found = suggest_offsets(self._db, self._track(gpx))
        return [each for each in found if not wanted or each.camera in wanted]

    def apply_clock_offsets(self, suggestions: "Iterable[Suggestion]", gpx: PathLike | Iterable[PathLike] = ()) -> int:
        """Set these offsets as one edit, and return how many photos moved.

        With `gpx`, their photos are then placed from it.
        """
        from edge.places.geotagging import geotag

        db, track = self._db, self._track(gpx)
        with jobs.editing(self._db):
            shifts = [
                shift
                for name, shift_s, first, last, *_ in suggestions
                for shift in clock_edits.clock_edits(db, name, timedelta(seconds=shift_s), first, last)
            ]
            moved = timing.shift_clocks(db, shifts)
            if track:
                geotag(db, {key for each, _ in shifts for key in clock_store.times_of_camera(db, each.anchor)}, track)
        return moved

    def name_place(self, name: str, where: Name | tuple[float, float], radius_m: float = 100) -> NamedPlace:
        """Name a place of the household's own.

        `where` is a latitude and a longitude, an event, or the path or id of a photo that starts none.
        """
        with jobs.editing(self._db):
            position = valid_position(*(where if isinstance(where, tuple) else self._position_of(where)))
            if not position:
                raise UsageError(f"{where} has no position on the map; give one like 43.7325,7.419")
            return place_edits.name_place(self._db, name, position, radius_m)

    def remove_place(self, name: str) -> None:
        """Remove a place of the household's own, or an imported extract."""
        place_edits.remove_place(self._db, name)
        jobs.refresh(self._db)

    def remove_photos(self, *photos: Name, missing: bool = False) -> int:
        """Drop records, and return how many. Scanned files are left alone, and the hub's copies go to its trash.

        `missing` leaves out the photos that have only made room on this device, and are safe on its hub.
        """
        with jobs.editing(self._db):
            keys = {self._photo(name) for name in photos}
            gone = library.photo_keys(self._db, only_missing=True) if missing else []
            keys |= set(gone) - sending.on_hub(self._db, gone)
            removal.remove_photos(self._db, list(keys))
        return len(keys)

    def unmark_fixed(self, *paths: PathLike) -> int:
        """Take back `fixed` in these files and folders, and return for how many photos. Scan them afterwards."""
        from edge.ingest.annotation import unmark_fixed

        return unmark_fixed(self._db, real_paths(paths))

    def _track(self, gpx: PathLike | Iterable[PathLike]) -> "Track | None":
        from edge.ingest.annotation import Annotator

        annotator = Annotator(self._db, self.settings, real_paths(gpx))
        for problem in annotator.problems:
            raise UnreadableError(f"{problem.path}: {problem.cause}")
        return annotator.track

    def _position_of(self, name: Name) -> tuple[float | None, float | None]:
        try:
            photo = self.photo(name)
        except UsageError as error:
            raise UsageError(f"{error}. A position is written like 43.7325,7.419") from None
        means_event = photo.lat is None or (photo.event == photo.id and photo.id.startswith(text_of(name).lower()))
        located = self.event(name) if means_event and photo.event else photo
        return located.lat, located.lon
