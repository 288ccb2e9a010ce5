"""One whole scan, from the files to their sidecars, and its report."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edge.catalog import jobs
from edge.catalog.database import Database
from edge.errors import EdgetagError
from edge.ingest.annotation import Annotator, photos_under
from edge.ingest.blank_gps import BlankGps
from edge.ingest.scanner import Committed, Progress, Scanner, core_count
from edge.ingest.second_looks import finish_second_looks
from edge.ingest.still_objects import StillObjects
from edge.media.folders import Finder, is_sidecar, photos_beside
from edge.media.formats import is_photo, starts_like_photo
from edge.media.reading import NOT_A_PHOTO
from edge.objects import frames
from edge.objects import store as object_store
from edge.records import OnProgress, PhotoFile, Problem
from edge.settings import LARGE_MODEL, Settings
from edge.sidecars.writer import SidecarWriter

OnProblem = Callable[[Problem], None]


@dataclass
class ScanReport:
    new: int = 0  # photos
    undated: int = 0  # new photos that join no event, since only their file's date is known
    updated: int = 0  # files that changed, moved, or are another copy of a known photo
    unchanged: int = 0  # files
    missing: int = 0  # photos that have just lost their last file
    deleted_tags: int = 0  # ours, found deleted in sidecars and now removed here too
    recovered: int = 0  # typed tags and titles that only sidecars knew
    marked_fixed: int = 0  # photos that `fixed` has just made a fixed camera's
    looked_at: int = 0  # a fixed camera's photos in which objects were looked for
    empty: int = 0  # those that had none
    fixed_clips: int = 0  # a fixed camera's videos here, in which none are looked for
    second_looks: int = 0  # photos that the large model has looked at
    placed: int = 0  # photos given a position from a track
    passed_over: dict[str, int] = field(default_factory=dict)  # files that are no photos, by ending, commonest first
    deleted_in_export: int = 0  # files passed over because an export has them in its bin
    blank_gps: int = 0  # files from cameras whose positions have all been erased
    sidecars: list[Path] = field(default_factory=list)  # written or, in a dry run, not
    problems: list[Problem] = field(default_factory=list)

    def count(self, committed: Committed) -> None:
        changes = [photo.change for photo in committed.photos]
        self.new += changes.count("new")
        self.updated += changes.count("update")
        self.missing += changes.count("missing")
        self.deleted_tags += sum(photo.deleted_tags for photo in committed.photos)
        self.recovered += sum(photo.recovered for photo in committed.photos)
        self.undated += sum(photo.change == "new" and photo.undated for photo in committed.photos)


def _photos_meant(roots: Sequence[Path]) -> tuple[list[Path], list[Problem]]:
    """Put its photos in the place of each sidecar that is named, and say why any other file cannot be scanned."""
    files = [root for root in roots if os.path.exists(root) and not os.path.isdir(root)]  # noqa: PTH110, PTH112
    others = {path for path in files if not (path.is_file() and (is_photo(path) or starts_like_photo(path)))}
    sidecars = {path for path in files if is_sidecar(path.name)}
    others |= sidecars
    owners, finder = sorted(filter(is_photo, photos_beside(sidecars))), Finder(is_photo)
    described = (found for owner in owners for found in finder.find(owner) if isinstance(found, PhotoFile))
    used = {sidecar for file in described for sidecar in (*file.sidecars, *file.icloud_sheets)}
    causes = {
        path: "a sidecar of no photo in its folder" if path in sidecars else NOT_A_PHOTO for path in others - used
    }
    kept = [root for root in roots if root not in others]
    return list(dict.fromkeys([*kept, *owners])), [Problem(*each) for each in sorted(causes.items())]


def scan(
    db: Database,
    settings: Settings,
    roots: Sequence[Path],
    *,
    gpx: Sequence[Path],
    dry_run: bool,
    on_progress: OnProgress,
    on_problem: OnProblem,
    on_second_look: OnProgress,
) -> ScanReport:
    report, annotator = ScanReport(), Annotator(db, settings, gpx)
    told: set[Problem] = set()

    def note(problems: list[Problem]) -> None:
        for problem in problems:
            if problem not in told:  # one sidecar may serve many photos
                told.add(problem)
                report.problems.append(problem)
                on_problem(problem)

    note(annotator.problems)
    threads = settings.jobs or core_count()
    named = set(roots)
    roots, unanswered = _photos_meant(roots)
    note(unanswered)
    scanner, blank_gps = Scanner(db, named=named), BlankGps()
    for step in scanner.run(roots, threads):
        if isinstance(step, Progress):
            report.unchanged = step.unchanged
            on_progress(step.done, step.total)
        else:
            report.count(step)
            blank_gps.count(photo.gps for photo in step.photos)
            note(step.problems)
    report.passed_over = dict(scanner.passed_over.most_common())
    report.deleted_in_export, report.blank_gps = len(scanner.deleted), blank_gps.photos
    report.placed = annotator.annotate(photos_under(db, roots))
    report.marked_fixed = annotator.marked_fixed
    report.fixed_clips = frames.count_clips_under(db, roots) if report.new else 0
    still_objects = StillObjects(db, settings, is_live=False)
    stills = still_objects.due_under(roots)
    for keys in still_objects.look_at(stills, threads):
        report.looked_at += len(keys)
        report.empty += len(object_store.empty_photos(db, keys))
        on_progress(report.looked_at, len(stills))
    jobs.run_all(db)
    try:
        report.second_looks = finish_second_looks(db, threads, on_second_look)
    except EdgetagError as error:  # the photos are in the catalog all the same, and wait for the next scan
        note([Problem(settings.models / LARGE_MODEL, f"no second look: {error}")])
    if settings.xmp:
        reported = {problem.path for problem in report.problems}
        for written in SidecarWriter(db, settings, dry_run=dry_run).write(roots):
            report.sidecars += written.changed
            note([problem for problem in written.problems if problem.path not in reported])
    return report
