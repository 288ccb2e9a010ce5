"""`edgetag clock`: listing cameras, and correcting their clocks."""

import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import Home, Json, engine_of, wants_json
from edge.cli.output import note, print_json, print_table
from edge.errors import UsageError
from edge.util.wording import counted

if TYPE_CHECKING:
    from edge.clocks.store import ClockOffset

clock_app = typer.Typer(help="Correct a camera whose clock is off.", no_args_is_help=True)

_OFFSET = re.compile(r"([+-]?)(?:(\d{1,5})d)?(?:(\d{1,5})h)?(?:(\d{1,5})m)?(?:(\d{1,7})s)?")
_AS_A_TIME = re.compile(r"(\d+):(\d\d)(?::(\d\d))?$")


def parse_offset(text: str) -> timedelta:
    spelled = _AS_A_TIME.sub(lambda time: f"{time[1]}h{time[2]}m{time[3] or 0}s", "".join(text.lower().split()))
    found = _OFFSET.fullmatch("0s" if spelled == "0" else spelled)
    if not found or not any(found.groups()[1:]):
        raise UsageError(f"{text!r} is no offset; write it like +1h, -1:30, +2d3h or 0")
    days, hours, minutes, seconds = (int(part or 0) for part in found.groups()[1:])
    return timedelta(days, seconds, minutes=minutes, hours=hours) * (-1 if found[1] == "-" else 1)


def _signed(shift_s: int) -> str:
    return f"{'-' if shift_s < 0 else '+'}{timedelta(seconds=abs(shift_s))}"


def _described(offset: "ClockOffset") -> str:
    from edge.util.times import from_seconds

    first = "" if offset.first_s is None else f" from {from_seconds(offset.first_s):%Y-%m-%d}"
    last = "" if offset.stop_s is None else f" to {from_seconds(offset.stop_s - 1):%Y-%m-%d}"
    return f"{_signed(offset.shift_s)}{first}{last}"


@clock_app.command("list")
def list_cameras(context: typer.Context, json: Json = False, home: Home = None) -> None:
    """Show each camera's name and offsets."""
    cameras = engine_of(context).cameras()
    if wants_json(context):
        print_json(each._asdict() | {"offsets": [offset._asdict() for offset in each.offsets]} for each in cameras)
    else:
        rows = ((each.name, each.photos, "; ".join(map(_described, each.offsets))) for each in cameras)
        print_table(("Camera", "Photos", "Offsets"), rows)


@clock_app.command()
def suggest(
    context: typer.Context,
    camera: Annotated[str | None, typer.Argument(metavar="[CAMERA]", help="Only this one.")] = None,
    gpx: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Compare with this track too. May be repeated.")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Correct them all, as one edit.")] = False,
    json: Json = False,
    home: Home = None,
) -> None:
    """Find cameras that disagree with a track, or with a phone at the same events."""
    engine = engine_of(context)
    found = engine.suggest_clock_offsets(gpx or (), camera)
    sure = [each for each in found if camera or each.evidence != "pauses"]
    if wants_json(context):
        print_json(each._asdict() for each in found)
    else:
        rows = ((camera, _signed(shift_s), *rest) for camera, shift_s, *rest in found)
        print_table(("Camera", "Offset", "From", "To", "Photos", "Judged by"), rows)
    if not found:
        note(f"No camera clearly disagrees with {'the track or ' if gpx else ''}a phone that saw the same scenes.")
    elif apply and sure:
        note(f"Re-dated {counted(engine.apply_clock_offsets(sure, gpx or ()), 'photo')}.")
    elif sure:
        note("Add --apply to correct them.")
    if len(sure) < len(found):
        note("Pauses prove little unless the track is of that outing. If it is, name the camera and add --apply.")


# Unknown options are let through so that "-1h" is taken for the offset.
@clock_app.command(context_settings={"ignore_unknown_options": True})
def offset(
    context: typer.Context,
    camera: Annotated[str, typer.Argument(metavar="CAMERA", help="As `clock list` names it.")],
    offset: Annotated[str, typer.Argument(metavar="OFFSET", help="What to add to its times: +1h, -1:30, +2d3h or 0.")],
    first: Annotated[datetime | None, typer.Option("--from", formats=["%Y-%m-%d"], help="The first day.")] = None,
    last: Annotated[datetime | None, typer.Option("--to", formats=["%Y-%m-%d"], help="The last day.")] = None,
    home: Home = None,
) -> None:
    """Shift a camera's times in the catalog, now and for photos to come. Its files are not changed."""
    days = (day and day.date() for day in (first, last))
    note(f"Re-dated {counted(engine_of(context).set_clock_offset(camera, parse_offset(offset), *days), 'photo')}.")
