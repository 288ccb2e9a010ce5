"""Copying photos' original files, with their sidecars, into one folder."""

import filecmp
import itertools
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from edge.catalog import sidecar_sites
from edge.catalog.database import Database
from edge.errors import StorageError, UnreadableError, UsageError
from edge.lookup import still_holds
from edge.media.folders import Finder
from edge.media.sidecar_names import SIDECAR_SUFFIXES
from edge.originals import store as original_store
from edge.records import Photo, PhotoFile, Problem
from edge.util.storage import cause_of, staged


@dataclass
class ExportReport:
    files: list[Path] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def files_to_export(paths: list[Path], finder: Finder) -> list[Path]:
    """Choose the files to export: one of each kind (the JPEG and the RAW of a pair), then their sidecars."""
    found = {
        file.path.suffix.lower(): file
        for path in reversed(paths)
        for file in finder.find(path)
        if isinstance(file, PhotoFile)
    }
    sidecars = [path for file in found.values() for path in file.sidecars]
    return list(dict.fromkeys([*(file.path for file in found.values()), *sidecars]))


def numbered_names(sources: list[Path], number: int) -> list[str]:
    """Name a photo's files with a number, unless it is 1. All take the same, so that they still find each other."""

    def name_of(source: Path) -> str:
        stem = sources[0].stem
        cut = len(stem) if source.name.lower().startswith(stem.lower()) else len(source.stem)
        return source.name if number == 1 else f"{source.name[:cut]}-{number}{source.name[cut:]}"

    return [name_of(source) for source in sources]


def _free_names(sources: list[Path], folder: Path) -> list[Path]:
    """Choose names that overwrite nothing."""

    def is_free(source: Path, path: Path) -> bool:
        return filecmp.cmp(source, path, shallow=False) if path.exists() else not path.is_symlink()

    choices = ([folder / name for name in numbered_names(sources, number)] for number in itertools.count(1))
    return next(targets for targets in choices if all(map(is_free, sources, targets)))


def _may_name_people(sidecar: Path) -> bool:
    from edge.media.sidecar import may_name_people, read_sidecar

    with suppress(UnreadableError):
        return may_name_people(read_sidecar(sidecar))
    return False


def _remember_sidecars(db: Database, sources: list[Path], targets: list[Path]) -> None:
    """Record exported sidecars, so that `people forget` finds them.

    An export goes on without that while the catalog's disk is full.
    """
    if any(path.suffix.lower() == ".xmp" and _may_name_people(path) for path in sources):
        with suppress(StorageError), db.writing():
            for path in targets:
                if path.suffix.lower() not in SIDECAR_SUFFIXES:
                    sidecar_sites.add(db, path.resolve())


def export_photos(db: Database, photos: Iterable[Photo], folder: Path) -> ExportReport:
    if folder.is_file():
        raise UsageError(f"{folder} is a file; name a folder")
    folder.mkdir(parents=True, exist_ok=True)
    finder, report = Finder(lambda _: True), ExportReport()
    for photo in photos:
        sources = files_to_export([path for path in photo.copies if still_holds(db, path, photo)], finder)
        if not sources:
            where = "missing" if photo.missing or photo.copies else f"on {photo.device}"
            report.problems.append(Problem(photo.path, f"the original is {where}"))
            continue
        damaged = original_store.damaged_paths_of(db, photo.id)
        report.problems += [Problem(path, "the library's copy is damaged or gone") for path in damaged]
        try:
            targets = _free_names(sources, folder)
            _remember_sidecars(db, sources, targets)
            for source, target in zip(sources, targets, strict=True):
                if not target.exists():
                    with staged(target) as draft:
                        shutil.copy2(source, draft)
                report.files.append(target)
        except OSError as error:
            report.problems.append(Problem(photo.path, f"could not be copied: {cause_of(error)}"))
    return report
