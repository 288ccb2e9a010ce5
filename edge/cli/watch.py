"""`edgetag watch`: tagging live from a folder or a camera."""

import signal
import sys
import threading
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import Fixed, Gpx, Home, Json, Verbose, Xmp, engine_of, tune_allocator, wants_json
from edge.cli.output import note, print_json, printable, report
from edge.cli.service import Watchdog, stop_on_signal
from edge.errors import UsageError
from edge.util.wording import counted, short_id

if TYPE_CHECKING:
    from edge.records import EventUpdate, PhotoUpdate

Source = Annotated[
    str | None,
    typer.Argument(
        metavar="[SOURCE]",
        help="A folder, picamera, /dev/videoN, rtsp://..., termux or a video. Else `source` in config.toml.",
    ),
]


def _photo_line(update: "PhotoUpdate") -> str:
    photo = update.photo
    tags = ", ".join(tag.name for tag in photo.tags) or "(no tags)"
    what = {"new": tags, "update": f"updated: {tags}", "missing": "missing"}[update.change]
    return f"photo {short_id(photo.id)}  {photo.path.name}  {what}"


def _event_line(update: "EventUpdate") -> str:
    event = update.event
    what = {"new": "opened", "update": "now", "end": "closed"}[update.change]
    replaces = f", replaces {' '.join(short_id(old) for old in update.replaces)}" if update.replaces else ""
    return f"event {short_id(event.id)}  {what}: {event.title} ({counted(len(event.photos), 'photo')}{replaces})"


def _shares(text: str | None) -> list[float] | None:
    try:
        return [float(part) for part in text.split(",")] if text else None
    except ValueError:
        raise UsageError("--region takes four shares of the frame, such as 0.5,0,0.5,1 for its right half") from None


def watch(
    context: typer.Context,
    source: Source = None,
    interval: Annotated[
        float | None, typer.Option(min=0, metavar="S", help="Take a photo every S seconds; 0 for never. Else 60.")
    ] = None,
    on_change: Annotated[
        bool, typer.Option("--on-change", help="Take photos of animals, people and vehicles.")
    ] = False,
    region: Annotated[
        str | None, typer.Option(metavar="L,T,W,H", help="Look for change only here, in shares of the frame.")
    ] = None,
    poll: Annotated[bool, typer.Option("--poll", help="Look at the folder instead of waiting for events.")] = False,
    ha_broker: Annotated[
        str | None, typer.Option(metavar="URL", help="Tell Home Assistant of each visit, through this broker.")
    ] = None,
    gpx: Gpx = None,
    fixed: Fixed = False,
    xmp: Xmp = None,
    json: Json = False,
    verbose: Verbose = False,
    home: Home = None,
) -> None:
    """Tag photos as they land in a folder, or take them with a camera. SIGUSR1 takes a photo; Ctrl-C stops."""
    tune_allocator(one_heap=True)
    stop, shutter = stop_on_signal(), threading.Event()
    signal.signal(signal.SIGUSR1, lambda *_: shutter.set())

    from edge.records import Notice, PhotoUpdate, Problem

    triggers = {"interval_s": interval, "on_change": on_change or bool(region) or None, "region": _shares(region)}
    engine = engine_of(context, **triggers, poll=poll or None, fixed=fixed or None, xmp=xmp, ha_broker=ha_broker)
    for update in engine.watch(source, gpx=gpx or (), stop=stop, shutter=shutter, on_alive=Watchdog().ping):
        if isinstance(update, Problem):
            report(update)
        elif isinstance(update, Notice):
            note(printable(update.text))
        elif wants_json(context):
            print_json([update.as_json()])
        else:
            print(printable(_photo_line(update) if isinstance(update, PhotoUpdate) else _event_line(update)))
        sys.stdout.flush()
