"""`edgetag places`: importing venues, and naming places of one's own."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.options import Home, Json, engine_of, wants_json
from edge.cli.output import note, print_json, print_table, printable
from edge.util.wording import counted

places_app = typer.Typer(help="Add venues from OpenStreetMap, and name your own places.", no_args_is_help=True)

PlaceName = Annotated[str, typer.Argument(metavar="NAME")]


@places_app.command("import")
def import_venues(
    context: typer.Context,
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Extracts such as monaco.osm.pbf, or an exported index.")
    ],
    home: Home = None,
) -> None:
    """Add the named places of a region, for labels and titles."""
    from edge.places.venue_index import CREDIT

    for extract, count in engine_of(context).import_places(*files).items():
        note(f"Imported {counted(count, 'venue')} of {printable(extract)}.")
    note(f"Map data {CREDIT}")


@places_app.command()
def export(context: typer.Context, file: Annotated[Path, typer.Argument(metavar="FILE")], home: Home = None) -> None:
    """Copy the venue index, for `places import` on a device."""
    engine_of(context).export_places(file)
    note(f"Saved the venues as {printable(file)}.")


# Unknown options are let through so that "-33.86,151.21" is taken for the position.
@places_app.command(context_settings={"ignore_unknown_options": True})
def name(
    context: typer.Context,
    name: PlaceName,
    where: Annotated[list[str], typer.Argument(metavar="WHERE", help="LAT,LON, or a photo or an event there.")],
    radius: Annotated[float, typer.Option(metavar="METRES", help="How far it reaches.")] = 100,
    home: Home = None,
) -> None:
    """Name a place of your own. Trips are reckoned from the one called Home."""
    from edge.util.geography import position_in

    text = " ".join(where)
    place = engine_of(context).name_place(name, position_in(text) or text, radius)
    note(f"{printable(place.name)} is within {place.radius_m:g} m of {place.position.lat}, {place.position.lon}.")


@places_app.command()
def remove(context: typer.Context, name: PlaceName, home: Home = None) -> None:
    """Take away a place of your own, or an imported extract."""
    engine_of(context).remove_place(name)
    note(f"Removed {printable(name)}.")


@places_app.command("list")
def list_places(context: typer.Context, json: Json = False, home: Home = None) -> None:
    """Show your own places, and the extracts."""
    own, extracts = engine_of(context).places()
    if wants_json(context):
        print_json({"type": "place", "name": name, **spot._asdict(), "radius_m": radius} for name, spot, radius in own)
        print_json({"type": "extract", "name": name, "venues": count} for name, count in extracts.items())
        return
    rows = [(name, f"within {radius_m:g} m of {lat}, {lon}") for name, (lat, lon), radius_m in own]
    rows += [(name, f"{counted(count, 'venue')} from OpenStreetMap") for name, count in extracts.items()]
    print_table(("Name", "What"), rows)
    if not rows:
        note("No places yet. Run `edgetag places name Home LAT,LON` or `edgetag places import FILE.osm.pbf`.")
