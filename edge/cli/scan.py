"""`edgetag scan`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.options import DryRun, Fixed, Gpx, Home, Json, Xmp, engine_of, wants_json
from edge.cli.output import counted, note, print_events, report, report_sidecars
from edge.errors import UsageError

MAX_EVENTS_SHOWN = 200


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, soft_wrap=True, highlight=False, markup=False, emoji=False)
    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    bar = progress.Progress("Tagging", *columns, "left", console=console, transient=True, redirect_stdout=False)
    task = bar.add_task("")

    def show(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        # Not before there is work: a first run shows the download's bar until then.
        if total and console.is_terminal:
            bar.start()

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()


def scan(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders of them.", readable=False)],
    jobs: Annotated[int | None, typer.Option(min=1, max=256, metavar="N", help="Cores to use. Else all.")] = None,
    gpx: Gpx = None,
    fixed: Fixed = False,
    xmp: Xmp = False,
    dry_run: DryRun = False,
    json: Json = False,
    home: Home = None,
) -> None:
    """Tag the photos in files and folders, then show their events."""
    engine = engine_of(context, jobs=jobs, fixed=fixed, xmp=xmp)
    if dry_run and not engine.settings.xmp:
        raise UsageError("--dry-run is about sidecars, so it needs --xmp")
    with _progress_bar() as show:
        result = engine.scan(*paths, gpx=gpx or (), dry_run=dry_run, on_progress=show, on_problem=report)
    events = engine.events(*paths)
    print_events(events if wants_json(context) else events[-MAX_EVENTS_SHOWN:], wants_json(context))

    parts = [counted(result.new, "new photo")]
    others = {"updated": result.updated, "unchanged": result.unchanged, "now missing": result.missing}
    others["placed from the track"] = result.placed
    parts += [f"{count:,} {what}" for what, count in others.items() if count]
    parts += [counted(len(result.problems), "problem")] if result.problems else []
    note(f"{', '.join(parts)}; {counted(len(events), 'event')}.")
    if len(events) > MAX_EVENTS_SHOWN and not wants_json(context):
        note(f"These are the latest {MAX_EVENTS_SHOWN}; `edgetag events` lists all.")
    if engine.settings.xmp:
        report_sidecars(result.sidecars, dry_run, "write", "Wrote")
    if result.undated:
        note(f"{counted(result.undated, 'photo')} had no date but the file's own, and joined no event.")
    raise typer.Exit(1 if result.problems else 0)
