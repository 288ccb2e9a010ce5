"""Peak memory of `edgetag scan --jobs 1`, together with any process that it starts. Linux only."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path


def _kilobytes(pid: int, field: str) -> int:
    with suppress(OSError):
        if found := re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1])
    return 0


def peak_megabytes(arguments: list[str | Path], environment: dict[str, str]) -> float:
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, "-m", "edge", *arguments], env=environment, stdout=quiet, stderr=quiet)
    peak = 0
    while True:
        pid, status, usage = os.wait4(process.pid, os.WNOHANG)
        if pid:
            assert status == 0, arguments
            return max(peak, usage.ru_maxrss) * 1024 / 1e6
        with suppress(OSError):
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            peak = max(
                peak, _kilobytes(process.pid, "VmRSS") + sum(_kilobytes(int(each), "VmHWM") for each in children)
            )
        time.sleep(0.005)


def main() -> None:
    # Not the shared parser: that module loads the decoders, and a child's peak starts from its parent's size.
    parser = argparse.ArgumentParser(description=__doc__)
    folder = os.environ.get("EDGETAG_DATA")
    parser.add_argument("--data", type=Path, default=folder, required=not folder)
    data = parser.parse_args().data
    other = data / "formats/other"
    cases: dict[str, list[Path]] = {
        "First run, full-size JPEGs": [data / "formats/fullsize"],
        "Full-size JPEGs": [data / "formats/fullsize"],
        "The albums": [data / "albums"],
        "HEIC": sorted(path for path in other.iterdir() if path.suffix.lower() in (".heic", ".heif")),
        "AVIF": sorted(other.glob("*.avif")),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, paths in cases.items():
            environment = os.environ | {"EDGETAG_MODELS": f"{scratch}/models", "EDGETAG_HOME": f"{scratch}/{name}"}
            print(f"{name}: {peak_megabytes(['scan', '--jobs', '1', *paths], environment):.0f} MB")


if __name__ == "__main__":
    main()
