"""The commands that set the date or the place of photos and events."""

from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.browse import photos_app
from edge.cli.edit import event_app
from edge.cli.options import EventName, Home, Json, PhotoNames, engine_of, wants_json
from edge.cli.output import note, print_events, print_photos
from edge.util.wording import counted

if TYPE_CHECKING:
    from edge.engine import Engine

When = Annotated[
    str,
    typer.Argument(metavar="WHEN", help='"1978-06-12 15:00", 1978-06-12, 1978-06 or 1978; or auto, for the file\'s.'),
]
Where = Annotated[
    str, typer.Argument(metavar="WHERE", help="LAT,LON, a town, a place of yours or a photo; or auto, for the file's.")
]
# So that "-33.86,151.21" is taken for the position.
_WITH_MINUS = {"ignore_unknown_options": True}


def _show_photos(context: typer.Context, engine: "Engine", photos: list[str], verb: str, changed: int) -> None:
    print_photos(map(engine.photo, photos), wants_json(context))
    note(f"{verb} {counted(changed, 'photo')}.")


def _show_event(context: typer.Context, engine: "Engine", event_id: str, verb: str, changed: int) -> None:
    if engine.photo(event_id).event:  # it has none once its only date has been taken back
        print_events([engine.event(event_id)], wants_json(context))
    note(f"{verb} {counted(changed, 'photo')}.")


def _say_where(engine: "Engine", name: str) -> None:
    photo = engine.photo(name)
    if photo.lat is not None:
        town = engine.event(photo.event).place if photo.event else None
        note(f"The position is {photo.lat},{photo.lon}" + (f", in {town}." if town else "."))


def set_date(context: typer.Context, when: When, photos: PhotoNames, json: Json = False, home: Home = None) -> None:
    """Give photos a date. Their files are not changed."""
    engine = engine_of(context)
    _show_photos(context, engine, photos, "Dated", engine.set_date(when, *photos))


def set_place(context: typer.Context, where: Where, photos: PhotoNames, json: Json = False, home: Home = None) -> None:
    """Give photos a position. Their files are not changed."""
    engine = engine_of(context)
    _show_photos(context, engine, photos, "Placed", engine.set_place(where, *photos))
    _say_where(engine, photos[0])


def set_event_date(context: typer.Context, event: EventName, when: When, json: Json = False, home: Home = None) -> None:
    """Move an event to start at another time. Without an hour, its photos have only that day, month or year."""
    engine = engine_of(context)
    event_id = engine.event(event).id
    _show_event(context, engine, event_id, "Dated", engine.set_event_date(event_id, when))


def set_event_place(
    context: typer.Context, event: EventName, where: Where, json: Json = False, home: Home = None
) -> None:
    """Give all of an event's photos a position."""
    engine = engine_of(context)
    event_id = engine.event(event).id
    _show_event(context, engine, event_id, "Placed", engine.set_event_place(event_id, where))
    _say_where(engine, event_id)


def add_commands() -> None:
    photos_app.command()(set_date)
    photos_app.command(context_settings=_WITH_MINUS)(set_place)
    event_app.command("set-date")(set_event_date)
    event_app.command("set-place", context_settings=_WITH_MINUS)(set_event_place)
