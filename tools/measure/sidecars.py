"""Write to real programs' sidecars and take it out again, with exiftool comparing before and after."""

import json
import shutil
import subprocess
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

from edge import Engine
from tools.datasets import parser_with_data
from tools.sample_day import exif_for, sample_picture

FLAT = "XMP-dc:Subject"
PATHS = ("XMP-lr:HierarchicalSubject", "XMP-digiKam:TagsList")


def _fields(path: Path) -> dict[str, Any]:
    stored = path.read_bytes()
    # exiftool cannot read UTF-16, so it is given the same text as UTF-8.
    text = stored.decode("utf-16").encode() if stored.startswith(b"\xff\xfe") else stored
    command = ["exiftool", "-j", "-G1", "-a", "-n", "-struct", "-XMP:all", "-Warning", "-"]
    fields: dict[str, Any] = json.loads(subprocess.run(command, input=text, capture_output=True, check=True).stdout)[0]
    assert len(fields) > 1, path
    return fields


def _not_ours(before: dict[str, Any], after: dict[str, Any], ours: set[str]) -> list[str]:
    """A list of paths that we had to add also repeats their keywords, or it would hide them; that is allowed."""
    theirs = {str(keyword).replace("/", "|") for name in (FLAT, *PATHS) for keyword in before.get(name, [])}
    changes = []
    for name in sorted(before.keys() | after.keys()):
        if name in (FLAT, *PATHS):
            kept, now = before.get(name, []), after.get(name, [])
            added = {str(keyword).replace("/", "|") for keyword in now[len(kept) :]}
            allowed = ours if name == FLAT else {path for path in added if path.startswith("edgetag|")}
            if now[: len(kept)] != kept or not added & allowed or added - allowed - (set() if kept else theirs):
                changes.append(f"{name} after writing")
        elif before.get(name) != after.get(name) and not name.startswith("XMP-edgetag:"):
            changes.append(f"{name} after writing")
    return changes


def foreign_changes(data: Path) -> dict[str, list[str]]:
    """For each sidecar, what changed that should not have."""
    results = {}
    for original in sorted(data.glob("formats/sidecars/*.xmp")):
        with tempfile.TemporaryDirectory() as scratch, Engine(Path(scratch, "home")) as engine:
            photo, sidecar = Path(scratch, "a.jpg"), Path(shutil.copyfile(original, Path(scratch, "a.jpg.xmp")))
            sample_picture("chelsea.png").save(photo, exif=exif_for(datetime(2025, 6, 14, 12), None))
            assert engine.scan(photo, xmp=True).sidecars == [sidecar]
            before, written = _fields(original), sidecar.read_bytes()
            ours = {tag.name for tag in engine.photo(photo).tags} | {engine.event(photo).title}
            changes = _not_ours(before, _fields(sidecar), ours)
            engine.remove_photos(photo)
            engine.scan(photo, xmp=True)
            changes += ["a second run"] if sidecar.read_bytes() != written else []
            engine.remove_xmp(photo)
            after = _fields(sidecar)
            changes += [
                f"{name} after removal" for name in before.keys() | after.keys() if before.get(name) != after.get(name)
            ]
            results[original.name] = changes
    return results


if __name__ == "__main__":
    for file, changed in foreign_changes(parser_with_data(__doc__).parse_args().data).items():
        print(f"{file}: {', '.join(changed) or 'only our keywords differ, and nothing after removal'}")
