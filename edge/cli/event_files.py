"""Events as CSV and GeoJSON."""

import csv
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from edge.records import Event

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")
_COLUMNS = (
    *("id", "title", "label", "confidence", "start", "end", "place", "venue", "lat", "lon"),
    *("photos", "tags", "people", "trip", "trip_title", "kinds", "count", "zones"),
)


def _summary(event: "Event") -> dict[str, Any]:
    record = event.as_json() | {
        "photos": len(event.photos),
        "tags": ", ".join(event.tags),
        "people": ", ".join(event.people),
        "kinds": ", ".join(event.kinds),
        "zones": ", ".join(event.zones),
    }
    return {name: record[name] for name in _COLUMNS}


def _as_text(value: object) -> object:
    """Keep a spreadsheet from taking a cell for a formula.

    A spreadsheet that expects semicolons starts a new cell at each, whatever the quotes say.
    """
    if not isinstance(value, str):
        return value
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_FORMULA_STARTS) else part for part in value.split(";"))


def write_csv(events: Sequence["Event"], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(_COLUMNS)
    writer.writerows(map(_as_text, _summary(event).values()) for event in events)


def write_geojson(events: Sequence["Event"], file: TextIO) -> None:
    features = [
        {
            "type": "Feature",
            "id": event.id,
            "geometry": None if event.lat is None else {"type": "Point", "coordinates": [event.lon, event.lat]},
            "properties": _summary(event),
        }
        for event in events
    ]
    credit = "Towns: GeoNames (CC BY 4.0). Venues: © OpenStreetMap contributors (ODbL)."
    print(json.dumps({"type": "FeatureCollection", "attribution": credit, "features": features}), file=file)
