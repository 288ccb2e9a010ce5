"""On the hub: tagging the uploads that have landed in the library, and photos that come back from its trash."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from edge.catalog import edits, failures, files, jobs, observations, sidecar_sites
from edge.catalog.database import LIST, Database, listed, to_path
from edge.errors import UsageError
from edge.ingest import uploads
from edge.ingest.analysis import AbandonedError, Models, Observation, analyze_file, load_models
from edge.ingest.importer import Match, import_photo
from edge.ingest.scanned_photos import partner_of, record_of, stale_analyzers
from edge.media.formats import VIDEO_SUFFIXES
from edge.media.sidecar_names import Sidecars
from edge.originals import names, store, trash
from edge.originals.filing import Filing
from edge.originals.folder import LibraryFolder
from edge.originals.store import LibraryFile, Origin
from edge.people.importing import import_regions
from edge.records import Edit, PhotoFile, Problem
from edge.tags.custom import tag_photos
from edge.util.storage import locked, os_errors_as_storage_errors

BATCH_FILES = 16
MAX_TRIES = 5  # a file that crashes a decoder must not stop the hub each time that it starts
_IS_CLIP = " OR ".join(f"CAST(source AS TEXT) LIKE '%{suffix}'" for suffix in sorted(VIDEO_SUFFIXES))

_log = logging.getLogger(__name__)

UploadKind = Literal["still", "clip"]


class _Task(NamedTuple):
    key: int
    file: LibraryFile
    origin: Origin
    tries: int


def next_kind(db: Database) -> UploadKind | None:
    """Return the kind of upload to tag next. Stills go first: a Live Photo's clip then needs no analysis."""
    select = "SELECT 1 FROM originals WHERE tries IS NOT NULL"
    if db.rows(f"{select} AND NOT ({_IS_CLIP}) LIMIT 1"):
        return "still"
    return "clip" if db.rows(f"{select} LIMIT 1") else None


def _take_tasks(db: Database, kind: UploadKind) -> list[_Task]:
    """Choose the next uploads, and count the try. A clip, or a still that was tried before, goes alone."""
    select = f"SELECT key, file, device, source, tries FROM originals WHERE tries IS NOT NULL AND ({_IS_CLIP}) = ?"
    with db.writing():
        rows = db.rows(f"{select} ORDER BY key LIMIT ?", kind == "clip", 1 if kind == "clip" else BATCH_FILES)
        rows = rows[:1] if rows and rows[0][-1] else [row for row in rows if not row[-1]]
        db.run(f"UPDATE originals SET tries = tries + 1 WHERE key IN {LIST}", listed(row[0] for row in rows))
        found = (
            (key, store.by_key(db, file), Origin(device, to_path(source)), tries)
            for key, file, device, source, tries in rows
        )
        return [_Task(key, file, origin, tries + 1) for key, file, origin, tries in found if file]


def _sidecars_of(db: Database, origin: Origin) -> dict[str, LibraryFile]:
    """Find the latest of each sidecar that came from beside a file, by its name there."""
    related = store.starting_with(db, origin.device, uploads.related_start(origin.source))
    beside = {source.name: file for source, file in related if source.parent == origin.source.parent}
    sidecars, name = Sidecars(filter(names.is_sidecar_name, beside)), origin.source.name
    return {
        each: beside[each]
        for each in (*sidecars.xmp_of(name), sidecars.takeout_of(name), sidecars.thm_of(name))
        if each
    }


def _described(root: Path, task: _Task, sidecars: dict[str, LibraryFile]) -> PhotoFile:
    def ending_in(suffix: str) -> list[Path]:
        return [root / each.path for name, each in sidecars.items() if name.lower().endswith(suffix)]

    takeout, thm = (next(iter(ending_in(suffix)), None) for suffix in (".json", ".thm"))
    return PhotoFile(root / task.file.path, "", tuple(ending_in(".xmp")), takeout, thm=thm, known_as=task.origin.source)


def _import(db: Database, origin: Origin, found: Observation) -> int:
    """Store an upload as its device's photo. Nothing says whether the device still has it, so its copy is missing."""
    file, metadata = PhotoFile(origin.source, ""), found.metadata
    if reported := store.reported_copy(db, origin, metadata.id):
        return reported[0]  # what the device itself has said of the file stands
    key = observations.key_of(db, metadata.id) or partner_of(db, origin.device, file, metadata)
    match, kept = None, dict(found.analyses)
    if key:
        is_leading = bool(kept) and not (metadata.is_companion and files.has_still(db, key))
        takes_over = is_leading and not metadata.is_companion and observations.is_clip(db, key)
        match = Match(key, files.by_device(db, key).get(origin.device), is_leading, takes_over)
        kept = kept if is_leading else {}
    record = record_of(db, file, metadata, kept)
    copy = record.files[0]._replace(missing=True, signature="")
    key, [copy_key] = import_photo(db, record._replace(device=origin.device, files=[copy]), match)
    if kept:
        observations.set_turn(db, key, metadata.turn)
    import_regions(db, key, copy_key, metadata)
    return key


class UploadTagger:
    """Works off the uploads that wait to be tagged."""

    def __init__(self, db: Database, folder: LibraryFolder, heartbeat: Callable[[], None] = lambda: None) -> None:
        """`heartbeat` is called all through a clip, and may raise `AbandonedError` to leave it for another time."""
        self._db, self._folder, self._heartbeat = db, folder, heartbeat

    def _analyze(self, task: _Task, sidecars: dict[str, LibraryFile], models: Models) -> Observation | Problem:
        file = _described(self._folder.root, task, sidecars)
        if task.tries > MAX_TRIES:
            return Problem(file.path, "the hub has stopped each time that it read this file")
        at_origin = PhotoFile(task.origin.source, "")
        stale = partial(stale_analyzers, self._db, models, task.origin.device, at_origin)
        try:
            return analyze_file(file, models, stale, heartbeat=self._heartbeat)
        except AbandonedError:
            with self._db.writing():  # which is no fault of the file's
                self._db.run("UPDATE originals SET tries = tries - 1 WHERE key = ? AND tries > 0", task.key)
            raise

    def _store(
        self, task: _Task, sidecars: dict[str, LibraryFile], found: Observation | Problem, filing: Filing
    ) -> int | None:
        db = self._db
        # It may have been removed or uploaded again meanwhile.
        if db.value("SELECT tries FROM originals WHERE key = ?", task.key) != task.tries:
            return None
        if isinstance(found, Problem):
            _log.warning("%s is kept, but not tagged: %s", found.path, found.cause)
            failures.set_failures(db, found.path, [found])
            store.link(db, task.file.key, task.origin, None, None)
            return None
        key = _import(db, task.origin, found)
        failures.set_failures(db, found.file.path, found.metadata.problems)
        store.link(db, task.file.key, task.origin, key, found.metadata.image_hash)
        for name, known in sidecars.items():
            if sidecar := store.by_key(db, known.key):
                self._put_beside(sidecar, name, task, filing)
                store.link(db, sidecar.key, Origin(task.origin.device, task.origin.source.with_name(name)), key, None)
        return key

    def _put_beside(self, sidecar: LibraryFile, name: str, task: _Task, filing: Filing) -> None:
        wanted = names.beside(task.file.path, task.origin.source.name, name)
        if sidecar.path.parent != wanted.parent:
            origin = Origin(task.origin.device, task.origin.source.with_name(name))
            for earlier in store.from_origin(self._db, origin):
                if earlier.path == wanted:  # an earlier version makes way, and is kept under another name
                    filing.move(earlier, wanted.with_name(f"{wanted.stem}-earlier{wanted.suffix}"))
            filing.move(sidecar, wanted)
            sidecar_sites.add(self._db, self._folder.root / task.file.path)

    def run_batch(self, kind: UploadKind) -> int:
        """Tag some of the waiting uploads, and return how many there were."""
        # A restore and the running hub take turns. Each would otherwise count the other's try as a crash.
        lock = self._db.settings.home / f"{kind}-uploads.lock"
        with os_errors_as_storage_errors(lock), locked(lock):
            return self._tag_batch(kind)

    def _tag_batch(self, kind: UploadKind) -> int:
        db = self._db
        self._folder.check(db)
        self._folder.catch_up(db)
        models, tasks = load_models(db), _take_tasks(db, kind)
        sidecars = [_sidecars_of(db, task.origin) for task in tasks]
        results = [self._analyze(task, beside, models) for task, beside in zip(tasks, sidecars, strict=True)]
        with self._folder.changing(db):
            filing = Filing(db, self._folder)
            keys = [self._store(*each, filing) for each in zip(tasks, sidecars, results, strict=True)]
            tag_photos(db, [key for key in keys if key])
        jobs.run_all(db)
        return len(tasks)


def restore(db: Database, numbers: Sequence[int], *, all_photos: bool) -> list[Path]:
    """Bring entries back from the trash with their edits, and with `all_photos` every removed photo too.

    Returns their files' paths.
    """
    folder, restored = LibraryFolder(db.settings), []
    with folder.changing(db):
        known, filing = {each.number: each for each in trash.contents(db)}, Filing(db, folder)
        photos = [each.number for each in known.values() if each.photo_id] if all_photos else []
        for number in dict.fromkeys([*numbers, *photos]):
            if number not in known:
                raise UsageError(f"nothing in the trash has the number {number}; `edgetag trash list` shows them")
            if not all(map(os.path.lexists, known[number].paths)):
                raise UsageError(f"the files of number {number} are no longer in the trash's folder")
            trashed, kept_edits = trash.take_out(db, number)
            for file, former_path in trashed:
                if not known[number].photo_id:  # an earlier version is only a file: its photo has moved on
                    store.unlink_all(db, file.key)
                origins = trash.origins_of(db, file.key)
                # The photo may have come back by itself, with the same bytes.
                twins = [
                    each for each in store.with_hash(db, file.sha256) if each.key != file.key and not each.is_damaged
                ]
                if twins and not file.is_damaged and not names.is_sidecar_name(file.path.name):
                    filing.drop(file)
                    file = twins[0]
                else:
                    file = filing.move(file, former_path)
                restored.append(folder.root / file.path)
                for origin in origins:
                    uploads.queue(db, file, origin)
            if photo_id := known[number].photo_id:
                edits.record(db, [Edit(kind, photo_id, value=value) for kind, value in kept_edits])
    while kind := next_kind(db):
        UploadTagger(db, folder).run_batch(kind)
    return restored
