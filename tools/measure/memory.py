"""Peak memory of `edgetag scan --jobs 1`, together with any process that it starts. Linux only."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tools.datasets import parser_with_data


def megabytes_of(pid: int | str, field: str) -> float:
    """`VmRSS` is a process's memory now, and `VmHWM` the most that it has had. 0 once it has ended."""
    with suppress(OSError):
        if found := re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024 / 1e6
    return 0


def peak_megabytes(module: str, *arguments: str | Path) -> float:
    """Sampled, because the peak that `wait4` reports starts from the parent's size."""
    quiet, peak = subprocess.DEVNULL, 0.0
    process = subprocess.Popen([sys.executable, "-m", module, *arguments], stdout=quiet, stderr=quiet)
    while process.poll() is None:
        with suppress(OSError):
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            together = megabytes_of(process.pid, "VmRSS") + sum(megabytes_of(each, "VmHWM") for each in children)
            peak = max(peak, together, megabytes_of(process.pid, "VmHWM"))
        time.sleep(0.005)
    assert process.returncode == 0, arguments
    return peak


def main() -> None:
    data = parser_with_data(__doc__).parse_args().data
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
            os.environ.update(EDGETAG_MODELS=f"{scratch}/models", EDGETAG_HOME=f"{scratch}/{name}")
            print(f"{name}: {peak_megabytes('edge', 'scan', '--jobs', '1', *paths):.0f} MB")


if __name__ == "__main__":
    main()
