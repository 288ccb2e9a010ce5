"""Compare what a scan reads from real cameras' files with what exiftool read (formats/expected.csv)."""

import json
import tempfile
from pathlib import Path

from edge import Engine, Photo
from tools.datasets import parser_with_data, rows_of

NOT_STILLS = ("MOV", "MP4", "XMP", "JSON")


def _read_by_us(photo: Photo) -> dict[str, object]:
    return {
        "local_time": "" if photo.time_source == "mtime" else photo.taken.isoformat(),
        "offset": photo.utc_offset if photo.offset_source == "file" else "",
        "position": None if photo.lat is None or photo.lon is None else f"{photo.lat:.3f} {photo.lon:.3f}",
        "size": f"{photo.width} x {photo.height}",
        "keywords": sorted(tag.name for tag in photo.tags if tag.source == "file"),
    }


def _read_by_exiftool(row: dict[str, str]) -> dict[str, object]:
    return {
        "local_time": row["local_time"],
        "offset": row["offset"],
        "position": f"{float(row['lat']):.3f} {float(row['lon']):.3f}" if row["gps_status"] == "ok" else None,
        "size": f"{row['upright_width']} x {row['upright_height']}",
        "keywords": sorted(json.loads(row["keywords"])),
    }


def disagreements(folder: Path) -> tuple[int, list[tuple[str, str, object, object]]]:
    """How many files were checked, and each (file, field, ours, exiftool's) that differs."""
    rows = [row for row in rows_of(folder / "expected.csv") if row["file_type"] not in NOT_STILLS]
    differing = []
    with tempfile.TemporaryDirectory() as home, Engine(home) as engine:
        for row in rows:
            # One at a time, since some files are edited copies of another and would be catalogued as one photo.
            problems = engine.scan(folder / row["file"]).problems
            assert not problems, problems
            [photo] = engine.photos()
            ours, theirs = _read_by_us(photo), _read_by_exiftool(row)
            differing += [
                (row["file"], field, ours[field], theirs[field]) for field in ours if ours[field] != theirs[field]
            ]
            engine.remove_photos(photo.id)
    return len(rows), differing


if __name__ == "__main__":
    checked, found = disagreements(parser_with_data(__doc__).parse_args().data / "formats")
    print(f"{checked - len({name for name, *_ in found})} of {checked} still images agree in every field")
    for name, field, our_value, their_value in found:
        print(f"{name}: {field} is {our_value!r}; exiftool has {their_value!r}")
