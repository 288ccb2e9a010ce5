"""Compare what a scan reads from real cameras' files with what exiftool read (formats/expected.csv)."""

import json
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from edge import Engine, Photo
from tools.datasets import parser_with_data, rows_of

SIDECARS = ("XMP", "JSON")


def _read_by_us(photo: Photo, *, in_utc: bool) -> dict[str, object]:
    taken = photo.taken
    if in_utc:
        taken = datetime.fromisoformat(f"{taken.isoformat()}{photo.utc_offset}").astimezone(UTC).replace(tzinfo=None)
    return {
        "time": "" if photo.time_source == "mtime" else taken.isoformat(),
        "offset": photo.utc_offset if photo.offset_source == "file" else "",
        "position": None if photo.lat is None or photo.lon is None else f"{photo.lat:.3f} {photo.lon:.3f}",
        "size": f"{photo.width} x {photo.height}",
        "keywords": sorted(tag.name for tag in photo.tags if tag.source == "file"),
    }


def _read_by_exiftool(row: dict[str, str], *, in_utc: bool) -> dict[str, object]:
    return {
        "time": row["time_raw"].replace(":", "-", 2).replace(" ", "T") if in_utc else row["local_time"],
        "offset": row["offset"],
        "position": f"{float(row['lat']):.3f} {float(row['lon']):.3f}" if row["gps_status"] == "ok" else None,
        "size": f"{row['upright_width']} x {row['upright_height']}",
        "keywords": sorted(json.loads(row["keywords"])),
    }


def disagreements(folder: Path) -> tuple[int, list[tuple[str, str, object, object]]]:
    """How many files were checked, and each (file, field, ours, exiftool's) that differs."""
    rows = [row for row in rows_of(folder / "expected.csv") if row["file_type"] not in SIDECARS]
    differing = []
    with tempfile.TemporaryDirectory() as home, Engine(home) as engine:
        for row in rows:
            # One at a time, since some files are edited copies of another and would be catalogued as one photo.
            problems = engine.scan(folder / row["file"]).problems
            assert not problems, problems
            [photo] = engine.photos()
            in_utc = row["time_source"].endswith("(UTC)")
            ours, theirs = _read_by_us(photo, in_utc=in_utc), _read_by_exiftool(row, in_utc=in_utc)
            differing += [
                (row["file"], field, ours[field], theirs[field]) for field in ours if ours[field] != theirs[field]
            ]
            engine.remove_photos(photo.id)
    return len(rows), differing


if __name__ == "__main__":
    checked, found = disagreements(parser_with_data(__doc__).parse_args().data / "formats")
    print(f"{checked - len({name for name, *_ in found})} of {checked} photos and clips agree in every field")
    for name, field, our_value, their_value in found:
        print(f"{name}: {field} is {our_value!r}; exiftool has {their_value!r}")
