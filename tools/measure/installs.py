"""Install the last commit outside the checkout, from a wheel and from a git URL, and use each install.

Each gets a new environment, and then scans an album, watches a fixed camera's video, and syncs both to a hub of its
own. It prints the size of a device's install, and what each extra adds.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from tools.datasets import parser_with_data
from tools.rig import Process, free_port, until

Command = tuple[object, ...]

ROOT = Path(__file__).parents[2]
EXTRAS = "onnx", "maps", "server", "learn", "hub"  # each is installed on top of those before it


def _run(*command: object) -> str:
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def _listed(*command: object) -> list[dict[str, str]]:
    return [json.loads(line) for line in _run(*command, "--json").splitlines()]


def _megabytes(folder: Path) -> int:
    return int(_run("du", "--summarize", "--block-size=MB", folder).partition("MB")[0])


def _scan_and_watch(device: Command, data: Path) -> None:
    _run(*device, "scan", data / "albums/city-trip")
    _run(*device, "watch", data / "cameras/fixed-video/canoe.mp4", "--on-change")
    events = _listed(*device, "events")
    print(f"    {len(events)} events, from {events[0]['title']!r} to {events[-1]['title']!r}")


def _sync(device: Command, hub: Command, log: Path) -> None:
    with Process([*hub, "hub", "--json", "--port", free_port(), "--mqtt-port", free_port()], log):
        until(lambda: '"link"' in log.read_text())
        _run(*device, "join", _run(*hub, "pair", "garden").strip())
        _run(*device, "sync")
        on_device, on_hub = (len(_listed(*each, "photos")) for each in (device, hub))
    print(f"    Its hub has {on_hub} of its {on_device} photos")


def _try(python: str, location: str, data: Path, scratch: Path) -> None:
    environment = scratch / "environment"
    os.environ["EDGETAG_MODELS"] = str(scratch / "models")
    _run(python, "-m", "venv", environment)
    install, empty_mb = (environment / "bin/pip", "install"), _megabytes(environment)
    _run(*install, f"edgetag @ {location}")
    print(f"    {_megabytes(environment)} MB, of which the empty environment has {empty_mb}")
    device, hub = ((environment / "bin/edgetag", "--home", scratch / name) for name in ("device", "hub"))
    _scan_and_watch(device, data)
    for extra in EXTRAS:
        before_mb = _megabytes(environment)
        _run(*install, f"edgetag[{extra}] @ {location}")
        print(f"    `{extra}` adds {_megabytes(environment) - before_mb} MB")
    _sync(device, hub, scratch / "hub.log")


def run(python: str, data: Path, scratch: Path) -> None:
    url = f"git+file://localhost{ROOT}"
    _run(python, "-m", "venv", scratch / "builder")
    _run(scratch / "builder/bin/pip", "wheel", "--no-deps", "--wheel-dir", scratch, url)
    for kind, location in {"a wheel": next(scratch.glob("*.whl")).as_uri(), "a git URL": url}.items():
        print(f"{_run(python, '--version').strip()}, from {kind}")
        with tempfile.TemporaryDirectory() as folder:
            _try(python, location, data, Path(folder))


if __name__ == "__main__":
    parser = parser_with_data(__doc__)
    parser.add_argument("pythons", nargs="*", default=["python3.11", "python3.13"])
    args = parser.parse_args()
    data = args.data.resolve()
    # So that the checkout cannot stand in for what an install lacks, and the size includes compiled modules.
    for variable in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(variable, None)
    for python in args.pythons:
        with tempfile.TemporaryDirectory() as folder:
            run(python, data, Path(folder))
