"""`edgetag scan`: tagging the photos in files and folders."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.options import DryRun, Gpx, Home, Json, Verbose, Xmp, engine_of, wants_json
from edge.cli.output import note, print_events, printable, progress_bar, report, report_sidecars
from edge.errors import UsageError
from edge.util.wording import counted

MAX_EVENTS_SHOWN = 200
MAX_ENDINGS_SHOWN = 12


def _passed_over(counts: dict[str, int]) -> str:
    listed = [f"{count:,} {printable(ending) or 'without an ending'}" for ending, count in counts.items()]
    if rest := sum(list(counts.values())[MAX_ENDINGS_SHOWN:]):
        listed[MAX_ENDINGS_SHOWN:] = [f"{rest:,} others"]
    return f"Passed over {counted(sum(counts.values()), 'file')} of other kinds: {', '.join(listed)}."


def scan(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders of them.", readable=False)],
    jobs: Annotated[int | None, typer.Option(min=1, max=256, metavar="N", help="Cores to use. Else all.")] = None,
    gpx: Gpx = None,
    fixed: Annotated[
        bool | None,
        typer.Option(
            "--fixed/--no-fixed", help="These are from a fixed camera, with events of their own; or take that back."
        ),
    ] = None,
    xmp: Xmp = None,
    dry_run: DryRun = False,
    json: Json = False,
    verbose: Verbose = False,
    home: Home = None,
) -> None:
    """Tag the photos in files and folders, then show their events."""
    engine = engine_of(context, jobs=jobs, fixed=fixed, xmp=xmp)
    if dry_run and not engine.settings.xmp:
        raise UsageError("--dry-run is about sidecars, so it needs --xmp")
    if fixed is False:
        note(f"Took the mark of a fixed camera off {counted(engine.unmark_fixed(*paths), 'photo')}.")
    with progress_bar("Tagging") as show:
        result = engine.scan(
            *paths,
            gpx=gpx or (),
            dry_run=dry_run,
            on_progress=show,
            on_problem=report,
            on_second_look=partial(show, verb="Second look"),
        )
    events = engine.events(*paths)
    print_events(events if wants_json(context) else events[-MAX_EVENTS_SHOWN:], wants_json(context))

    if result.passed_over:
        note(_passed_over(result.passed_over))
    if result.deleted_in_export:
        files = counted(result.deleted_in_export, "file")
        note(f"Passed over {files} from an export's Trash or Recently Deleted. Name that folder or a file to read it.")
    parts = [counted(result.new, "new photo")]
    others = {"updated": result.updated, "unchanged": result.unchanged, "now missing": result.missing}
    others["seen by the large model"] = result.second_looks
    others["placed from the track"] = result.placed
    parts += [f"{count:,} {what}" for what, count in others.items() if count]
    if result.problems:
        parts.append(counted(len(result.problems), "problem"))
    note(f"{', '.join(parts)}; {counted(len(events), 'event')}.")
    if result.blank_gps:
        from edge.ingest import blank_gps

        note(blank_gps.advice(result.blank_gps))
    if len(events) > MAX_EVENTS_SHOWN and not wants_json(context):
        note(f"These are the latest {MAX_EVENTS_SHOWN}; `edgetag events` lists all.")
    if engine.settings.xmp:
        report_sidecars(result.sidecars, dry_run, "write", "Wrote")
    if fixed and result.marked_fixed:
        note(f"Marked {counted(result.marked_fixed, 'photo')} as a fixed camera's; `scan --no-fixed` takes that back.")
    if result.looked_at:
        advice = " `photos --empty` lists the rest, and `photos set-aside --empty` puts them aside."
        found = f"Found objects in {result.looked_at - result.empty:,} of {counted(result.looked_at, 'frame')}."
        note(found + (advice if result.empty else ""))
    if result.fixed_clips:
        videos = counted(result.fixed_clips, "video")
        note(f"No objects were looked for in {videos}. `watch VIDEO --on-change` finds one's visitors.")
    if result.deleted_tags:
        note(f"Removed {counted(result.deleted_tags, 'tag')} that had been deleted in sidecars.")
    if result.recovered:
        note(f"Recovered from sidecars {counted(result.recovered, 'keyword')} that had been typed into edgetag before.")
    if result.undated:
        note(f"{counted(result.undated, 'photo')} had no date but the file's own, and joined no event.")
    raise typer.Exit(1 if result.problems else 0)
