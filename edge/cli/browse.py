"""The commands that look at the catalog, or take things out of it."""

import sys
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge.cli.event_files import write_csv, write_geojson
from edge.cli.options import EventName, Home, Json, engine_of, wants_json
from edge.cli.output import (
    note,
    print_events,
    print_json,
    print_photos,
    print_table,
    printable,
    report,
)
from edge.errors import UsageError
from edge.util.wording import counted, short_id

if TYPE_CHECKING:
    from edge.records import Status
    from edge.sync.status import LibraryStatus

photos_app = typer.Typer()

SomePhotos = Annotated[list[str] | None, typer.Argument(metavar="[PHOTO]...", help="Ids or paths.")]


@photos_app.callback(invoke_without_command=True)
def photos(
    context: typer.Context,
    tag: Annotated[list[str] | None, typer.Option(metavar="T", help="Only with this tag. May be repeated.")] = None,
    person: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only with them. May be repeated.")] = None,
    event: Annotated[str | None, typer.Option("--event", metavar="EVENT", help="Only in this event.")] = None,
    missing: Annotated[bool, typer.Option("--missing", help="Only those whose files are gone.")] = False,
    starred: Annotated[bool, typer.Option("--starred", help="Only those with a star.")] = False,
    empty: Annotated[bool, typer.Option("--empty", help="Only a fixed camera's frames without objects.")] = False,
    aside: Annotated[bool, typer.Option("--aside", help="Only those that were set aside.")] = False,
    json: Json = False,
    home: Home = None,
) -> None:
    """List photos, earliest first."""
    is_filtered = tag or person or event or missing or starred or empty or aside
    if command := context.invoked_subcommand:
        if is_filtered:
            raise UsageError(
                f"`photos {command}` takes no filters; name the photos, or put its own option after `{command}`"
            )
        return
    found = engine_of(context).photos(
        *(tag or ()), event=event, missing=missing, people=person or (), starred=starred, empty=empty, aside=aside
    )
    if first := next(found, None):
        print_photos(chain([first], found), wants_json(context))
    elif empty:
        note("No photo matches. Only a fixed camera's frames can be empty; `scan --fixed` marks them as such.")
    else:
        note("No photo matches." if is_filtered else "No photos yet. Run `edgetag scan FOLDER`.")


@photos_app.command()
def remove(
    context: typer.Context,
    photos: SomePhotos = None,
    missing: Annotated[bool, typer.Option("--missing", help="Every photo whose files are gone.")] = False,
    home: Home = None,
) -> None:
    """Drop photos from the catalog. Scanned files are left alone, and the hub's copies go to its trash."""
    if not photos and not missing:
        raise UsageError("name the photos to remove, or give --missing")
    engine = engine_of(context)
    trashed = len(engine.trash())
    note(f"Removed {counted(engine.remove_photos(*(photos or ()), missing=missing), 'photo')}.")
    if len(engine.trash()) > trashed:
        note("Their originals stay in the trash for 30 days; `edgetag trash list` shows them.")
    if missing and (kept := engine.status().missing):
        note(f"Kept {counted(kept, 'missing photo')} that the hub has. To remove one there too, name it.")


@photos_app.command()
def set_aside(
    context: typer.Context,
    photos: SomePhotos = None,
    empty: Annotated[bool, typer.Option("--empty", help="Every frame of a fixed camera without objects.")] = False,
    home: Home = None,
) -> None:
    """Take photos out of events, listings and search. Their files stay where they are."""
    if not photos and not empty:
        raise UsageError("name the photos to set aside, or give --empty")
    count = engine_of(context).set_aside(*(photos or ()), empty=empty)
    note(f"Set {counted(count, 'photo')} aside. `photos --aside` lists them, and `photos bring-back` brings them back.")


@photos_app.command()
def bring_back(
    context: typer.Context,
    photos: SomePhotos = None,
    everything: Annotated[bool, typer.Option("--all", help="Every photo that was set aside.")] = False,
    home: Home = None,
) -> None:
    """Bring back photos that were set aside."""
    if not photos and not everything:
        raise UsageError("name the photos to bring back, or give --all")
    count = engine_of(context).bring_back(*(photos or ()), everything=everything)
    note(f"Brought back {counted(count, 'photo')}.")


def events(
    context: typer.Context,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
    as_geojson: Annotated[bool, typer.Option("--geojson", help="Print GeoJSON, for a map.")] = False,
    json: Json = False,
    home: Home = None,
) -> None:
    """List events, earliest first."""
    if as_csv + as_geojson + wants_json(context) > 1:
        raise UsageError("give only one of --csv, --geojson and --json")
    found = engine_of(context).events()
    if as_csv or as_geojson:
        # Without the byte order mark, Excel would not read the CSV as UTF-8.
        with open(
            sys.stdout.fileno(), "w", encoding="utf-8-sig" if as_csv else "utf-8", newline="", closefd=False
        ) as file:
            (write_csv if as_csv else write_geojson)(found, file)
    else:
        print_events(found, wants_json(context))
    if not found:
        note("No events yet. Run `edgetag scan FOLDER` on photos that have dates.")


def trips(context: typer.Context, json: Json = False, home: Home = None) -> None:
    """List trips: runs of events away from home."""
    found = engine_of(context).trips()
    if wants_json(context):
        print_json(trip.as_json() for trip in found)
    else:
        rows = (
            (
                short_id(trip.id),
                trip.start.date(),
                trip.end.date(),
                len(trip.events),
                trip.photo_count,
                trip.title,
            )
            for trip in found
        )
        print_table(("Trip", "From", "To", "Events", "Photos", "Title"), rows)
    if not found:
        note("No trips: two events in a row, located far from home. `edgetag places name Home LAT,LON` sets that.")


def _safety_lines(state: "Status", captures: Path, library: "LibraryStatus | None") -> dict[str, str]:
    lines, only_on_device = {}, state.only_on_device
    if state.untagged:
        waiting = counted(state.untagged, "capture")
        lines["Untagged"] = f"{waiting}, which the next camera watch tags, or a scan of {captures}"
    if only_on_device is not None:
        where = "a device" if library else "this device"
        is_sure = not library or not (library.damaged or library.trouble)
        safe = "all on the hub" if is_sure else "see Library"
        safe = "see Untagged" if state.untagged else safe
        lines["Originals"] = f"{counted(only_on_device, 'photo')} only on {where}" if only_on_device else safe
        if state.failures and not library:
            lines["Originals"] += "; a photo that could not be read is not sent"
    if library:
        parts = [f"{counted(library.files, 'file')}, {library.bytes / 1e9:,.1f} GB, in {library.folder}"]
        parts += [
            f"{count:,} {what}"
            for count, what in ((library.damaged, "damaged"), (library.trashed, "in the trash"))
            if count
        ]
        lines["Library"] = "; ".join([", ".join(parts), *([f"STOPPED: {library.trouble}"] if library.trouble else [])])
    return lines


def status(context: typer.Context, json: Json = False, home: Home = None) -> None:
    """Show what the catalog holds, which files could not be read, and how far sync has come."""
    from edge.sync.status import library_status, peer_statuses

    engine = engine_of(context)
    state, peers = engine.status(), peer_statuses(engine.settings)
    library = library_status(engine.settings)
    if wants_json(context):
        lists: dict[str, list[Any]] = {"failures": state.failures, "peers": peers}
        print_json(
            [
                vars(state)
                | {"library": library and library._asdict()}
                | {name: [item._asdict() for item in items] for name, items in lists.items()}
            ]
        )
        return
    waiting = f", which has yet to look at {counted(state.waiting, 'photo')}" if state.waiting else ""
    lines = {
        "Home": state.home,
        "Device": state.device,
        "Model": state.model + (f" and {state.large_model}" if state.large_model else "") + waiting,
        "Photos": f"{state.photos:,} ({state.missing:,} missing, {state.undated:,} without a date)",
        "Events": f"{state.events:,} ({state.clustering}; labels by {state.classifier})",
        "Edits": f"{state.edits:,}",
        **_safety_lines(state, engine.settings.captures_folder, library),
        "Failures": f"{len(state.failures):,}",
    }
    for name, value in lines.items():
        print(f"{name:<10}{printable(value)}")
    for failure in state.failures:
        print(printable(f"  {failure.path}: {failure.cause}"))
    for peer in peers:
        last = f"{datetime.fromtimestamp(peer.synced_s):%Y-%m-%d %H:%M}" if peer.synced_s else "never"
        parts = [f"last {last}", f"backlog {peer.backlog:,}"]
        if peer.webdav:
            parts = ["uploads by WebDAV"]
        elif peer.synced_s and not peer.sends_originals:
            parts.append("originals are off")
        if peer.only_on_device and library:
            parts.append(f"{counted(peer.only_on_device, 'photo')} only there")
        if peer.rejected:
            parts.append(f"{peer.rejected:,} rejected")
        if peer.held:
            parts.append(f"{peer.held:,} waiting for its upgrade")
        if peer.cloned:
            parts.append("a clone was refused")
        print(printable(f"{'Sync':<10}{peer.name}: {', '.join(parts)}"))


def export(
    context: typer.Context, event: EventName, folder: Annotated[Path, typer.Argument(metavar="DIR")], home: Home = None
) -> None:
    """Copy an event's originals and their sidecars to a folder. Nothing is overwritten."""
    result = engine_of(context).export(event, folder)
    for problem in result.problems:
        report(problem)
    note(f"Exported {counted(len(result.files), 'file')} to {printable(folder)}.")
    raise typer.Exit(1 if result.problems else 0)
