"""Scan small folders that each rebuild a situation from a public bug report, and check them against expected.json."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from edge import Engine, Photo, Settings
from tools.datasets import parser_with_data

_POSITION_TOLERANCE = 1e-3


def _found(engine: Engine, folder: Path, case: dict[str, Any]) -> dict[str, Any]:
    """Return all that a case may ask about."""
    photos = list(engine.photos())
    holding: dict[Path, Photo] = {path: photo for photo in photos for path in photo.copies}
    found: dict[str, Any] = {}
    if photo := holding.get(folder / case["file"]):
        found = photo.as_json() | {"tags": sorted(tag.name for tag in photo.tags if tag.source == "file")}
        other = holding.get(folder / case["expect"].get("event_with", ""))
        found["event_with"] = case["expect"]["event_with"] if other and other.event == (photo.event or "") else None
    return found | {"photos": len(photos), "events": len(engine.events()), "order": [each.path.name for each in photos]}


def _what_a_scan_says(folder: Path, home: Path) -> str:
    command = [sys.executable, "-m", "edge", "--home", str(home), "scan", str(folder)]
    return subprocess.run(command, capture_output=True, text=True).stderr


def differences(cases: Path, case: dict[str, Any]) -> dict[str, Any]:
    """Run one case, and return what was found in place of each value that is not as expected."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(cases / case["case"], Path(scratch).resolve() / "photos")
        for path in (folder, *folder.rglob("*")):
            path.chmod(0o700)
        with Engine(Settings(home=Path(scratch) / "home", timezone=case["timezone"])) as engine:
            problems = engine.scan(folder).problems
            if case.get("then") == "grow":
                for later in folder.glob("*.later"):
                    later.replace(later.with_suffix(""))
                problems += engine.scan(folder).problems
            found = _found(engine, folder, case)
        if word := case["expect"].get("says"):
            found["says"] = word if word in _what_a_scan_says(folder, Path(scratch) / "another") else None

    def agrees(key: str, value: object) -> bool:
        if isinstance(value, float) and found.get(key) is not None:
            return bool(abs(found[key] - value) <= _POSITION_TOLERANCE)
        return key in found and bool(found[key] == value)

    wrong = {key: found.get(key) for key, value in case["expect"].items() if not agrees(key, value)}
    return wrong | ({"problems": [problem.cause for problem in problems]} if problems else {})


def failures(cases: Path) -> tuple[int, dict[str, dict[str, Any]]]:
    """How many cases there are, and the differences of each that does not hold."""
    listed = json.loads((cases / "expected.json").read_bytes())
    return len(listed), {case["case"]: wrong for case in listed if (wrong := differences(cases, case))}


if __name__ == "__main__":
    count, failed = failures(parser_with_data(__doc__).parse_args().data / "cases")
    print(f"{count - len(failed)} of {count} cases hold")
    for name, values in failed.items():
        print(f"{name}: {values}")
