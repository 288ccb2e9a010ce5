"""The exports of Google Photos and iCloud: their parts, their bins, and the dates that they keep beside the photos."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from edge.errors import UnreadableError
from edge.media.claims import Claims
from edge.media.dates import YEARS, as_instant, parse_stamp, seconds_of
from edge.media.formats import VIDEO_SUFFIXES
from edge.media.sheets import Row, read_sheet
from edge.media.sidecar import read_sidecar
from edge.records import PhotoFile, Stamp
from edge.util.geography import valid_position
from edge.util.storage import fingerprint
from edge.util.text import tag_key
from edge.util.times import to_seconds

_TAKEOUT_TIMES_S = range(to_seconds(datetime(YEARS.start, 1, 1)), to_seconds(datetime(YEARS.stop, 1, 1)))
_EXPORT_FOLDER = re.compile(r"takeout|icloud|^google\W?(photos|fotos?|фото|フォト)$", re.IGNORECASE)
_MAX_PART_DEPTH = 4  # as in takeout-001/Takeout/Google Photos/Photos from 2019
_NUMBERING = re.compile(r"[\W\d_]+|(?<=\d)[tz]")

_GOOGLE_BINS = {
    *("trash", "bin", "papierkorb", "corbeille", "papelera", "cestino", "prullenbak", "lixeira", "lixo", "kosz", "koš"),
    *("papperskorg", "papirkurv", "roskakori", "корзина", "кошик", "ゴミ箱", "휴지통", "垃圾桶", "回收站"),
}
_APPLE_BINS = {
    *("recently deleted", "zuletzt gelöscht", "supprimés récemment", "eliminado recientemente", "eliminati di recente"),
    *("recent verwijderd", "недавно удаленные", "最近削除した項目", "最近删除"),
}

_ICLOUD_SHEET = re.compile(r"photo[ _]details.*\.csv", re.IGNORECASE)
_ICLOUD_COLUMNS = {"imgName": ("imgname",), "originalCreationDate": ("originalcreationdate",), "deleted": ("deleted",)}
_ICLOUD_DATE = re.compile(r"([a-z]{3})[a-z]* (\d\d?), ?(\d{4}),? (\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)? ?(?:gmt|utc)$")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


class Parts:
    """Finds the other parts of an export that was unpacked into several folders, such as `Takeout` and `Takeout 2`."""

    def __init__(self) -> None:
        self._numbered_like: dict[Path, list[Path]] = {}

    def _siblings(self, part: Path) -> list[Path]:
        """List the folders beside one whose names differ from it only in their numbers."""
        if part not in self._numbered_like:
            self._numbered_like[part], plain = [], _NUMBERING.sub("", part.name.casefold())
            with suppress(OSError):
                names = sorted(name for name in os.listdir(part.parent) if name != part.name)  # noqa: PTH208
                alike = (name for name in names if _NUMBERING.sub("", name.casefold()) == plain)
                self._numbered_like[part] = [part.with_name(name) for name in alike]
        return self._numbered_like[part]

    def same_folder_elsewhere(self, folder: Path) -> list[Path]:
        above = islice(chain([folder], folder.parents), _MAX_PART_DEPTH)
        marked = [each for each in above if _EXPORT_FOLDER.search(each.name)]
        parts = dict.fromkeys(part for each in marked for part in (each, each.parent) if part.name)
        found = (sibling / folder.relative_to(part) for part in parts for sibling in self._siblings(part))
        return [each for each in found if os.path.isdir(each)]  # noqa: PTH112


def _takeout_record(text: bytes) -> dict[str, object]:
    """Parse Takeout's JSON. Other programs keep JSON beside photos too; theirs claims nothing."""
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"not valid JSON: {error}") from None
    return record if isinstance(record, dict) else {}


def takeout_claims(text: bytes) -> Claims:
    """Read the time and position in Google Takeout's JSON."""
    record = _takeout_record(text)

    def value(section: str, key: str) -> object:
        found = record.get(section)
        return found.get(key) if isinstance(found, dict) else None

    timestamp = str(value("photoTakenTime", "timestamp"))
    seconds = int(timestamp) if re.fullmatch(r"-?\d{1,11}", timestamp) else 0
    positions = (
        valid_position(value(name, "latitude"), value(name, "longitude")) for name in ("geoData", "geoDataExif")
    )
    return Claims(
        original=Stamp("sidecar", seconds, "utc") if seconds and seconds in _TAKEOUT_TIMES_S else None,
        position=next(filter(None, positions), None),
    )


def refuse_takeout_time(text: bytes) -> None:
    """Say what is wrong with a JSON file from which no time was read, if it states one. Zero stands for none."""
    taken = _takeout_record(text).get("photoTakenTime")
    stated = taken.get("timestamp") if isinstance(taken, dict) else taken
    if stated not in (None, "", 0, "0"):
        raise UnreadableError(f"`photoTakenTime` has {str(stated)[:40]!r}, which is no time")


def is_icloud_sheet(name: str) -> bool:
    return bool(_ICLOUD_SHEET.fullmatch(name))


@lru_cache(64)
def _rows_by_name(sheet: Path, _fingerprint: str) -> dict[str, list[Row]] | str:
    """Read one of iCloud's CSV files, or say why it cannot be. Either is kept, since it serves a thousand photos."""
    rows = defaultdict(list)
    try:
        for row in read_sheet(sheet, _ICLOUD_COLUMNS, "imgName", is_line_by_line=True):
            rows[tag_key(row.cells["imgName"])].append(row)
    except UnreadableError as error:
        return str(error)
    return dict(rows)


def icloud_rows(sheet: Path, photo: Path) -> Sequence[Row]:
    """Return a CSV file's rows for the photos of this name."""
    rows = _rows_by_name(sheet, fingerprint(sheet.stat()))
    if isinstance(rows, str):
        raise UnreadableError(rows)
    return rows.get(tag_key(photo.name), ())


def _icloud_time(row: Row) -> Stamp | None:
    text = row.cells["originalCreationDate"]
    found = _ICLOUD_DATE.search(tag_key(text[:100]))
    if found and found[1] in _MONTHS:
        digits = [found[3], str(_MONTHS.index(found[1]) + 1), found[2], found[4], found[5], found[6] or "0"]
        if (seconds := seconds_of(digits, is_afternoon=found[7] == "pm" if found[7] else None)) is not None:
            return Stamp("sidecar", seconds, "utc")
    stamp = parse_stamp(text.removesuffix("GMT"), "sidecar")
    if text and not stamp:
        forms = "`Saturday March 13,2021 4:05 PM GMT` or `2021-03-13 16:05`"
        raise UnreadableError(f"line {row.line}: {text[:50]!r} is not a date such as {forms}")
    return as_instant(stamp) or stamp


def icloud_claims(rows: Sequence[Row]) -> Claims:
    """Read a photo's date from its rows. If photos of several dates have its name, there is no telling which it is."""
    stamps = set(map(_icloud_time, rows))
    if len(stamps) > 1:
        raise UnreadableError(f"line {rows[1].line}: {rows[1].cells['imgName']} is listed with more than one date")
    return Claims(original=next(iter(stamps), None))


def is_bin(folder: Path) -> bool:
    """Whether a folder is the one in which an export has the photos that their owner deleted."""
    name = tag_key(folder.name)
    return name in _APPLE_BINS or (name in _GOOGLE_BINS and folder.parent.name.lower().startswith("google"))


def is_deleted(file: PhotoFile) -> bool:
    """Whether an export says that a photo's owner has deleted it. What cannot be read is reported with the photo."""
    if is_bin(file.path.parent):
        return True
    with suppress(UnreadableError, OSError):
        # A Live Photo's clip goes with its still. Any other file that borrows a JSON may be a photo in its own right.
        shares_fate = file.path.suffix.lower() in VIDEO_SUFFIXES or tag_key(file.path.parent.name) in _GOOGLE_BINS
        if file.takeout and (file.takeout not in file.borrowed or shares_fate):
            return _takeout_record(read_sidecar(file.takeout)).get("trashed") is True
    # Another part may have another photo of this name, so only the folder's own lists count.
    rows: list[Row] = []
    for sheet in (each for each in file.icloud_sheets if each.parent == file.path.parent):
        with suppress(UnreadableError, OSError):
            rows += icloud_rows(sheet, file.path)
    return bool(rows) and all(row.cells["deleted"].lower() in ("yes", "true") for row in rows)
