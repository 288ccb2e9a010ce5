"""One whole scan, from the files to their sidecars, and its report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edge.catalog import jobs
from edge.catalog.database import Database
from edge.errors import EdgetagError
from edge.ingest.annotation import Annotator, photos_under
from edge.ingest.scanner import Committed, Progress, Scanner, core_count
from edge.ingest.second_looks import finish_second_looks
from edge.ingest.still_objects import StillObjects
from edge.objects import frames
from edge.objects import store as object_store
from edge.records import OnProgress, Problem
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

    def note(problems: list[Problem]) -> None:
        report.problems += problems
        for problem in problems:
            on_problem(problem)

    note(annotator.problems)
    threads = settings.jobs or core_count()
    for step in Scanner(db, named=set(roots)).run(roots, threads):
        if isinstance(step, Progress):
            report.unchanged = step.unchanged
            on_progress(step.done, step.total)
        else:
            report.count(step)
            note(step.problems)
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
