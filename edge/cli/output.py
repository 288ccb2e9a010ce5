"""How results look: tables or JSON Lines on stdout, and everything else on stderr."""

import json
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge.errors import without_secrets
from edge.util.times import period_text
from edge.util.wording import counted, short_id

if TYPE_CHECKING:
    from edge.engine import Engine
    from edge.records import Event, Photo, Problem

_ROWS_MEASURED = 2000  # column widths come from the first rows, so that a long list starts printing at once
_MIN_LAST_COLUMN = 12


def printable(text: object) -> str:
    """Spell out line breaks and terminal escapes, which a file's name can hold."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def note(message: str) -> None:
    print(without_secrets(message), file=sys.stderr)


def report(problem: "Problem") -> None:
    note(printable(f"{problem.path}: {problem.cause}"))


def report_sidecars(paths: Sequence[Path], dry_run: bool, verb: str, done: str) -> None:
    if dry_run:
        for path in paths:
            note(f"would {verb} {printable(path)}")
    note(f"{f'Would {verb}' if dry_run else done} {counted(len(paths), 'sidecar')}.")


@contextmanager
def progress_bar(verb: str) -> Iterator[Callable[..., None]]:
    """Yield a function that shows how many things are done, and of how many. Another `verb` starts a new stage."""
    if not sys.stderr.isatty():
        yield lambda done, total, verb=verb: None
        return
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, soft_wrap=True, highlight=False, markup=False, emoji=False)
    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    bar = progress.Progress(
        "{task.description}", *columns, "left", console=console, transient=True, redirect_stdout=False
    )
    task = bar.add_task(verb)

    def show(done: int, total: int, verb: str = verb) -> None:
        if verb != bar.tasks[0].description:
            bar.reset(task, description=verb)
        bar.update(task, completed=done, total=total)
        # Not before there is work: a first run shows the download's bar until then.
        if total:
            bar.start()

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()


def print_json(records: Iterable[dict[str, Any]]) -> None:
    for record in records:
        print(json.dumps(record, default=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows in aligned columns. On a terminal the last column is cut to fit; in a pipe nothing is."""
    from rich.cells import cell_len, set_cell_size

    texts = ([printable(cell) for cell in row] for row in rows)
    first = list(islice(texts, _ROWS_MEASURED))
    if not first:
        return
    widths = [max(map(cell_len, column)) for column in zip(header, *first, strict=True)][:-1]
    on_terminal = sys.stdout.isatty()
    for number, (*cells, last) in enumerate(chain([header], first, texts)):
        lead = "".join(cell + " " * (width - cell_len(cell)) + "  " for cell, width in zip(cells, widths, strict=True))
        room = max(shutil.get_terminal_size().columns - cell_len(lead), _MIN_LAST_COLUMN)
        if on_terminal and cell_len(last) > room:
            last = set_cell_size(last, room - 1) + "…"
        line = (lead + last).rstrip()
        print(f"\033[1m{line}\033[0m" if on_terminal and number == 0 else line)


def _when(event: "Event") -> str:
    start, end = event.start, event.end
    if event.clock not in ("set", "reset"):
        return " to ".join(dict.fromkeys(period_text(each, event.clock) for each in (start, end)))
    if (end - start).days:
        return f"{start:%Y-%m-%d} to {end:%Y-%m-%d}"
    return f"{start:%Y-%m-%d %H:%M}" + (f"-{end:%H:%M}" if f"{end:%H:%M}" != f"{start:%H:%M}" else "")


def print_events(events: Iterable["Event"], as_json: bool) -> None:
    if as_json:
        print_json(event.as_json() for event in events)
        return
    rows: list[list[str]] = []
    trip = None
    for event in events:
        # A trip is named at its first event, and ruled down the rest.
        mark = "" if not event.trip else "  |" if event.trip == trip else event.trip_title or ""
        trip = event.trip or trip
        title = f"{event.title}?" if event.suggested else event.title
        rows.append([short_id(event.id), _when(event), f"{len(event.photos):>6}", title, mark, ", ".join(event.tags)])
    header = ["Event", "When", "Photos", "Title", "Trip", "Tags"]
    if not trip:  # the column would be empty
        for row in (header, *rows):
            del row[-2]
    print_table(header, rows)


@contextmanager
def noting_side_effects(engine: "Engine") -> Iterator[None]:
    """Say afterwards what else the block's edits have changed."""
    with engine.side_effects() as effects:
        yield
    if str(effects):
        note(str(effects))


def _short_path(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def print_photos(photos: Iterable["Photo"], as_json: bool) -> None:
    if as_json:
        print_json(photo.as_json() for photo in photos)
        return
    rows = (
        (
            short_id(photo.id),
            "unknown" if photo.time_source == "mtime" else period_text(photo.taken, photo.clock),
            f"{_short_path(photo.path)}{' (missing)' if photo.missing else ''}{' (starred)' if photo.starred else ''}",
            ", ".join(
                [*photo.people, *(tag.name for tag in photo.tags), *(f"{tag.name}?" for tag in photo.suggestions)]
            ),
        )
        for photo in photos
    )
    print_table(("Photo", "Taken", "File", "People and tags"), rows)
