"""A person's own grouping of their photos, from album folders or a CSV file."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from edge import lookup
from edge.catalog.database import Database
from edge.errors import UnreadableError, UsageError
from edge.events.labels.built_in import LABELS, label_key, spelled_as_known
from edge.media.folders import Finder
from edge.media.formats import is_photo
from edge.media.sheets import Row, number_in, read_sheet, times_in
from edge.records import PhotoFile, Position, Problem
from edge.util.geography import valid_position
from edge.util.text import clean_text, tag_key
from edge.util.times import to_seconds

COLUMNS = {
    "event": ("event", "album", "event id", "folder"),
    "photo": ("photo", "path", "file", "filename", "file name", "image"),
    "label": ("label", "event type", "type", "category"),
    "taken": ("taken", "datetime", "date time", "date taken", "timestamp", "date", "time"),
    "time": ("time",),
    "lat": ("lat", "latitude"),
    "lon": ("lon", "lng", "long", "longitude"),
    "camera": ("camera",),
}
_ENDING = re.compile(r"(?<=...)(ies|ings?|es|[esy])$")
_WORD = re.compile(r"\w+")


class Stated(NamedTuple):
    """All that is known of a photo that is only a row."""

    moment: int
    position: Position | None
    camera: str


class Truth(NamedTuple):
    photo: Path | int | Stated  # a file, a key in the catalog, or a row
    event: str
    label: str | None


def _stems(text: str) -> str:
    """Cut words to their stems, so that Hikes and Hiking are Hike, and Parties is Party."""
    return f" {' '.join(_ENDING.sub('', word) for word in _WORD.findall(label_key(text)))} "


def _label_in(folders: Iterable[str], own_labels: Sequence[str]) -> str | None:
    """Return the first label among the words of these names, as in "2024-05 Hike with Sam"."""
    for words in map(_stems, folders):
        found = [label for label in (*LABELS, *own_labels) if _stems(label).strip() and _stems(label) in words]
        if found:
            return min(found, key=lambda label: (words.index(_stems(label)), -len(label)))
    return None


def from_folders(root: Path, own_labels: Sequence[str]) -> Iterator[Truth | Problem]:
    for found in Finder(is_photo).find(root):
        if isinstance(found, PhotoFile):
            folders = reversed(found.path.parent.relative_to(root.parent).parts)
            yield Truth(found.path, str(found.path.parent), _label_in(folders, own_labels))
        else:
            yield found


def _photo_named(db: Database, name: str, folder: Path) -> Path | int | None:
    for path in (folder / name, folder / name.replace("\\", "/"), Path(name)) if name else ():
        if os.path.isfile(path):  # noqa: PTH113
            return path.parent.resolve() / path.name
    try:
        return lookup.find_photo(db, name) if len(name) >= 8 and "\0" not in name else None
    except (UsageError, OSError):
        return None


def _stated(rows: list[Row]) -> dict[int, Stated]:
    """Parse the time, position and camera that each row states, by line."""
    for cells in (row.cells for row in rows if row.cells["time"] != row.cells["taken"]):
        cells["taken"] = f"{cells['taken']} {cells['time']}".strip()
    found = {}
    for row, time in zip(rows, times_in(rows, "taken"), strict=True):
        lat, lon = number_in(row, "lat"), number_in(row, "lon")
        if abs(lat or 0) > 90 or abs(lon or 0) > 180:
            raise UnreadableError(f"line {row.line}: {lat}, {lon} is no position; has a decimal point been lost?")
        found[row.line] = Stated(to_seconds(time), valid_position(lat, lon), row.cells["camera"])
    return found


def from_sheet(db: Database, path: Path, own_labels: Sequence[str]) -> Iterator[Truth | Problem]:
    """Yield each photo of a CSV file with its event and label.

    A row's `taken` and position count only where its photo is not at hand.
    """
    rows = [row for row in read_sheet(path, COLUMNS, "event") if row.cells["event"]]
    photos = {row.line: _photo_named(db, row.cells["photo"], path.parent) for row in rows}
    stated = _stated([row for row in rows if not photos[row.line] and row.cells["taken"].strip("0:-/. ")])
    spellings, labels = list(own_labels), dict[str, str]()
    for row in (row for row in rows if clean_text(row.cells["label"])):
        label = spelled_as_known(clean_text(row.cells["label"]), spellings)
        spellings += [label] * (label not in spellings)
        if (earlier := labels.setdefault(tag_key(row.cells["event"]), label)) != label:
            raise UnreadableError(f"line {row.line}: the event {row.cells['event']!r} is both {earlier} and {label}")
    for row in rows:
        event = tag_key(row.cells["event"])
        if photo := photos[row.line] or stated.get(row.line):
            yield Truth(photo, f"{path} {event}", labels.get(event))
        else:
            yield Problem(path, f"line {row.line}: there is no photo {row.cells['photo']!r}, and no `taken` to go by")
