"""What a feature declares: its analyzers, jobs and kinds of edit. `edge/features.py` lists the features."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    from edge.catalog.database import Database
    from edge.catalog.edits import StoredEdit
    from edge.records import Edit, Picture


class Analysis(Protocol):
    """What an analyzer has found in one photo."""

    @property
    def version(self) -> str: ...


class Model(Protocol):
    """A loaded analyzer. It touches no catalog, and several threads may use it at once."""

    @property
    def version(self) -> str:
        """What a photo's stored analysis must have come from. If it has not, the photo is analyzed again."""

    def analyze(self, picture: Picture | None) -> Analysis | None:
        """Analyze a photo, asking for the size of picture that is needed. A RAW file may have none.

        Only an analyzer that is not for every photo may return `None`.
        """


@dataclass(frozen=True)
class Analyzer:
    """Finds something in a photo's pixels. Unless it is deferred, it runs as a file is read, and is synced."""

    name: str  # stored in the table `analyses` and in the change log
    load: Callable[[Database], Model]
    store: Callable[[Database, int, Any], bool]  # stores a photo's `Analysis`, and says whether the hub lacks it
    # A photo's stored analysis as fields of its sync record. The flag asks for all of it, since it is new.
    to_fields: Callable[[Database, int, bool], Mapping[str, object]] = lambda db, photo, in_full: {}
    # The reverse, or `None` if the record has none. Raises `ValueError` if the fields are malformed.
    from_fields: Callable[[Database, object], Analysis | None] = lambda db, record: None
    is_on: Callable[[Database], bool] = lambda db: True
    # If not, it runs whenever another analyzer does, and no file is read again for its sake.
    is_for_every_photo: bool = True
    # If so, it runs after the import in each catalog that has it on, also on other devices' photos, and is not synced.
    is_deferred: bool = False
    before_scan: Callable[[Database], object] | None = None  # updates stored results where that needs no pixels


@dataclass(frozen=True)
class Job:
    """Computes derived data again when something that it depends on has changed.

    `run` is due when one of its `inputs` changes, when its `version` is new, or while `has_work` is true. A new
    version also has `run_on_photos` see every photo again.
    """

    name: str  # stored in the table `due`
    # Does one batch of the work. It gets 0 at first, and returns where to go on, or `None` once it is done.
    run: Callable[[Database, int], int | None] | None = None
    # Does the work for a batch of photos that are new, have changed, or have been edited.
    run_on_photos: Callable[[Database, list[int]], object] | None = None
    # "edit KIND", "learned NAME", "received NAME" (from the hub), or whatever a writer gives `Database.mark_jobs_due`.
    inputs: Sequence[str] = ()
    # Sums up what it depends on outside the catalog: code, settings and files.
    version: Callable[[Database], str] | None = None
    has_work: Callable[[Database], bool] | None = None
    # When `run` is called. After the commit it does all the work at once, in transactions of its own, and calls
    # `jobs.mark_done`. It is then never called for a copy of the catalog in memory.
    stage: Literal["before photos", "after photos", "after commit"] = "after photos"


@dataclass(frozen=True)
class EditKind:
    """One kind of decision that a person can record, and take back."""

    name: str  # stored in `edits.kind`, and sent to peers
    describe: Callable[[Sequence[Edit]], str]  # words one action's edits, to follow "Undid"
    target: Literal["photo", "two photos", "name"] = "photo"
    name_type: Any = str  # of the anchor, if the target is a name
    value_type: Any = None  # peers reject a value that is not of this type. A value is always text, or `None`
    is_json: bool = False  # the value is JSON text, and `value_type` is the type of what that holds
    # What an edit is about, such as a tag, if it belongs to its photo alone. Otherwise it belongs to the photo's event.
    subject: Callable[[Edit], str | None] = lambda edit: None
    # Which devices the hub sends it to: those with its photo, all, the one that made it, or none.
    audience: Literal["photo", "household", "sender", "hub"] = "photo"
    is_for_device: Callable[[Database, StoredEdit, str], bool] | None = None  # narrows the audience
    # Runs in the same transaction whenever such an edit is made, taken back or received.
    effect: Callable[[Database, Edit], object] | None = None
    undo: Literal["allowed", "skipped", "refused"] = "allowed"


@dataclass(frozen=True)
class LearnedKind:
    """One kind of thing that the hub learns from people's edits, and sends to its devices."""

    name: str  # the first word of its names in the table `learned`
    check: Callable[[object], object]  # returns received JSON as it is to be stored, or raises `ValueError`
    rest_of_name: str = ""  # a pattern
    for_device: Callable[[Database, str, str], object] | None = None  # by name and device, if not all get the same


@dataclass(frozen=True)
class Feature:
    """All that the rest of edgetag needs to know of one feature."""

    analyzers: Sequence[Analyzer] = ()
    jobs: Sequence[Job] = ()
    edit_kinds: Sequence[EditKind] = ()
    learned_kinds: Sequence[LearnedKind] = ()
    before_removal: Callable[[Database, int], object] | None = None  # is told of each photo that is about to go
    kept_photos: Callable[[Database], Iterable[int]] = lambda db: ()  # retention never deletes these


@dataclass(frozen=True)
class Features:
    """The declarations of several features, gathered in order."""

    features: Sequence[Feature] = ()

    @cached_property
    def analyzers(self) -> dict[str, Analyzer]:
        """Those that run as a file is read, and are synced."""
        return {each.name: each for feature in self.features for each in feature.analyzers if not each.is_deferred}

    @cached_property
    def learned_kinds(self) -> dict[str, LearnedKind]:
        return {kind.name: kind for feature in self.features for kind in feature.learned_kinds}

    @cached_property
    def jobs(self) -> list[Job]:
        return [job for feature in self.features for job in feature.jobs]

    @cached_property
    def edit_kinds(self) -> dict[str, EditKind]:
        return {kind.name: kind for feature in self.features for kind in feature.edit_kinds}

    def kept_photos(self, db: Database) -> set[int]:
        """Return the photos that any feature wants kept, such as the starred ones."""
        return {photo for feature in self.features for photo in feature.kept_photos(db)}
