"""Keeping XMP sidecars in step with the catalog."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from edge import library
from edge.catalog import files, sidecar_sites
from edge.catalog.database import Database
from edge.catalog.files import PresentFile
from edge.errors import EdgetagError, UnreadableError, unexpected
from edge.media.folders import Finder, with_sidecar
from edge.media.formats import RAW_SUFFIXES
from edge.media.reading import OpenPhoto, open_photo, signature_of
from edge.media.regions import Faces, Frame
from edge.media.sidecar import Sidecar, may_name_people, mentions_us, read_sidecar
from edge.people import matches as face_matches
from edge.records import PhotoFile, Problem, Region
from edge.settings import Settings
from edge.sidecars.forgetting import without_forgotten
from edge.tags import store as tag_store
from edge.util.storage import cause_of, fingerprint, replace_file

_BATCH_FILES = 64


@dataclass
class SidecarReport:
    changed: list[Path] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


class _ChangedMeanwhileError(Exception):
    """Another program has saved the sidecar since the catalog read it. It is merged again after the next reading."""


def _cause(error: UnreadableError | OSError) -> str:
    return f"cannot be written: {cause_of(error)}" if isinstance(error, OSError) else f"left alone: {error}"


def _opened(file: PhotoFile) -> OpenPhoto:
    with open_photo(file) as photo:
        if any(problem.path == file.path for problem in photo.metadata.problems):
            raise UnreadableError("the photo's own keywords cannot be read, and a sidecar would hide them")
        return photo


def _state(path: Path) -> str | None:
    return fingerprint(path.stat()) if path.exists() else None


def _as_written(file: PhotoFile, target: Path, content: bytes) -> PhotoFile:
    written = with_sidecar(file, target)
    if read_sidecar(target) != content:  # another program's save, a moment after ours, must not pass for ours
        raise _ChangedMeanwhileError
    return written


class SidecarWriter:
    """Writes the sidecars that are due."""

    def __init__(self, db: Database, settings: Settings, *, dry_run: bool = False) -> None:
        self._db, self._settings, self._dry_run = db, settings, dry_run
        # So that a watcher reports a file or a read-only folder once, and not at every look.
        self._failed: dict[Path, str] = {}
        self._unwritable: set[tuple[Path, str]] = set()

    def write(self, roots: Sequence[Path]) -> Iterator[SidecarReport]:
        """Write the sidecars that are due, and yield a report for each batch. The events must be up to date."""
        db, finder = self._db, Finder(lambda _: True)
        due = (copy for root in roots for copy in files.present_under(db, root, sidecar_due=True))
        while batch := list(islice(due, _BATCH_FILES)):
            report = SidecarReport()
            # Holding the write lock keeps two of our processes off one sidecar, and keeps edits from slipping between.
            with db.writing():
                for copy in batch:
                    for file in finder.find(copy.path):
                        if isinstance(file, PhotoFile) and self._failed.get(file.path) != file.signature:
                            self._write_for_file(copy, file, report)
            yield report

    def _targets(self, copy: PresentFile, file: PhotoFile) -> list[Path]:
        is_raw = file.path.suffix.lower() in RAW_SUFFIXES
        namesakes = files.namesakes(self._db, file.path, companion=True) if not is_raw else []
        namesakes += files.namesakes(self._db, file.path, companion=is_raw)
        # An `a.xmp` that another photo may own is not written to. Between a RAW file and others, it is the RAW's.
        contested = any(
            key != copy.photo and path.parent == file.path.parent and path.exists() for key, path in namesakes
        )
        existing = [path for path in file.xmp if not contested or path.stem.lower() == file.path.name.lower()]
        short = is_raw and self._settings.lightroom and not contested
        return existing or [file.path.with_suffix(".xmp") if short else file.path.with_name(f"{file.path.name}.xmp")]

    def _write_for_file(self, copy: PresentFile, file: PhotoFile, report: SidecarReport) -> None:
        db = self._db
        if files.signature_at(db, copy.photo, file.path) != signature_of(file):
            return  # a person's deletions in the sidecar must be read before anything is written over them
        all_tags = tag_store.telling_first(tag_store.tags_of(db, [copy.photo])[copy.photo])
        ours = [tag.name for tag in all_tags if tag.source != "file"]
        title, targets = library.title_of(db, copy.photo), self._targets(copy, file)
        typed = [tag.name for tag in all_tags if tag.source == "user"]
        if title and library.has_typed_title(db, copy.photo):
            typed.append(title)
        seen = face_matches.of_photos(db, [copy.photo])[copy.photo]
        named = [Region(each.name, each.box) for each in seen if each.source in ("user", "model")]
        for target in targets:
            try:
                if content := self._merge(target, file, ours, title, named, typed):
                    report.changed.append(target)
                    file = file if self._dry_run else _as_written(file, target, content)
            except _ChangedMeanwhileError:
                return
            except (UnreadableError, OSError) as error:
                self._note_failure(file, target, error, report)
                return
            except EdgetagError:
                raise  # about the catalog, not about this file
            except Exception as error:
                self._note_failure(file, target, UnreadableError(unexpected(error)), report)
                return
        if not self._dry_run:
            files.note_sidecar_written(db, copy.photo, file.path, signature_of(file))

    def _merge(
        self, target: Path, file: PhotoFile, ours: list[str], title: str | None, named: list[Region], typed: list[str]
    ) -> bytes | None:
        state = _state(target)
        if state and state not in file.signature.split():
            raise _ChangedMeanwhileError
        stored = read_sidecar(target) if state else None
        sidecar = Sidecar(stored)
        may_lag = state and (
            file.path.stat().st_ctime >= target.stat().st_ctime or files.is_sidecar_incomplete(self._db, file.path)
        )
        outdated = may_lag and sidecar.only_repeats_the_photo()
        photo = _opened(file) if outdated or named or sidecar.needs_embedded() else None
        faces = (
            Faces(named, Frame(photo.metadata.width or 0, photo.metadata.height or 0, photo.metadata.orientation))
            if photo and named
            else None
        )
        content = sidecar.renewed(ours, title, photo.embedded, faces, typed) if photo and outdated else None
        content = content or sidecar.write(ours, title, photo.embedded if photo else None, faces, typed)
        content = content and without_forgotten(self._db, content)  # the photo's own regions may name them
        if not self._dry_run and may_name_people(content or stored or b""):
            sidecar_sites.add(self._db, file.path)
        if content == stored:
            return None
        if content and not self._dry_run:
            if state and not os.access(target, os.W_OK):
                raise UnreadableError("it is read-only")
            if not replace_file(target, content, unless=lambda: _state(target) != state):
                raise _ChangedMeanwhileError
        return content

    def _note_failure(
        self, file: PhotoFile, target: Path, error: UnreadableError | OSError, report: SidecarReport
    ) -> None:
        if isinstance(error, UnreadableError):
            self._failed[file.path] = file.signature
            report.problems.append(Problem(target, _cause(error)))
        elif (target.parent, _cause(error)) not in self._unwritable:
            self._unwritable.add((target.parent, _cause(error)))
            report.problems.append(Problem(target.parent, f"sidecars {_cause(error)}"))


def take_out_of(path: Path, *, dry_run: bool = False) -> bool:
    """Whether the sidecar held anything of ours."""
    stored = read_sidecar(path)
    # One that we never wrote to is none of our business, whether it parses or not.
    content = Sidecar(stored).take_out() if mentions_us(stored) else None
    if content is not None and not os.access(path, os.W_OK):
        raise UnreadableError("it is read-only")
    if content is not None and not dry_run:
        if content:
            replace_file(path, content)
        else:
            path.unlink()
    return content is not None


def sidecars_under(roots: Sequence[Path]) -> Iterator[Path | Problem]:
    """Yield the sidecars in these folders, whether or not their photo is still there, and those of the photos named."""
    finder = Finder(lambda path: path.suffix.lower() == ".xmp" or path in roots)
    for found in (found for root in roots for found in finder.find(root)):
        if isinstance(found, Problem):
            yield found
        else:
            yield from [found.path] if found.path.suffix.lower() == ".xmp" else found.xmp


def take_out(roots: Sequence[Path], *, dry_run: bool) -> SidecarReport:
    report = SidecarReport()
    for found in dict.fromkeys(sidecars_under(roots)):
        if isinstance(found, Problem):
            report.problems.append(found)
            continue
        try:
            if take_out_of(found, dry_run=dry_run):
                report.changed.append(found)
        except (UnreadableError, OSError) as error:
            report.problems.append(Problem(found, _cause(error)))
    return report
