"""Peak memory of `edgetag scan --jobs 1`, together with any process that it starts. Linux only.

With `--large FOLDER`, it is measured on files that are costly to decode. They are made there unless they exist, which
takes a few minutes and 3 GB of disk.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tools.datasets import face_models, parser_with_data


def megabytes_of(pid: int | str, field: str) -> float:
    """`VmRSS` is a process's memory now, and `VmHWM` the most that it has had. 0 once it has ended."""
    with suppress(OSError):
        if found := re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024 / 1e6
    return 0


class Run(NamedTuple):
    megabytes: float
    status: int
    said: str  # on stderr


def measured_run(module: str, *arguments: str | Path) -> Run:
    """Sampled, because the peak that `wait4` reports starts from the parent's size."""
    peak = 0.0
    with tempfile.TemporaryFile("w+") as said:
        process = subprocess.Popen([sys.executable, "-m", module, *arguments], stdout=subprocess.DEVNULL, stderr=said)
        while process.poll() is None:
            with suppress(OSError):
                children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
                together = megabytes_of(process.pid, "VmRSS") + sum(megabytes_of(each, "VmHWM") for each in children)
                peak = max(peak, together, megabytes_of(process.pid, "VmHWM"))
            time.sleep(0.005)
        said.seek(0)
        return Run(peak, process.returncode, said.read())


def peak_megabytes(module: str, *arguments: str | Path) -> float:
    run = measured_run(module, *arguments)
    assert run.status == 0, (arguments, run.said)
    return run.megabytes


def measure_large_files(folder: Path, names: list[str], faces: tuple[Path, Path] | None) -> None:
    from tools.measure.large_files import LARGE_FILES  # not at the top: it loads every encoder

    def scan(label: str, jobs: int, paths: list[Path]) -> None:
        with tempfile.TemporaryDirectory() as home:
            os.environ["EDGETAG_HOME"] = home
            if faces:
                peak_megabytes("edge", "people", "enable", "--detector", faces[0], "--embedder", faces[1])
            start = time.monotonic()
            run = measured_run("edge", "scan", "--jobs", str(jobs), *paths)
        outcome = " ".join(run.said.split()).partition(paths[0].name)[2] if run.status and len(paths) == 1 else ""
        print(f"{label}: {run.megabytes:.0f} MB, {time.monotonic() - start:.1f} s{outcome}", flush=True)

    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / name for name in names or LARGE_FILES]
    for path in paths:
        if not path.exists():
            LARGE_FILES[path.name](path)
        scan(f"{path.name} ({path.stat().st_size / 1e6:.1f} MB)", 1, [path])
    if not names:
        scan("All, 1 job", 1, paths)
        scan("All, 4 jobs", 4, paths)


def measure_ordinary_files(data: Path) -> None:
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


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--large", type=Path, metavar="FOLDER")
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME", help="of the large files")
    parser.add_argument("--faces", action="store_true", help="scan the large files with faces on")
    arguments = parser.parse_args()
    if arguments.large:
        measure_large_files(arguments.large, arguments.only, face_models(arguments.data) if arguments.faces else None)
    else:
        measure_ordinary_files(arguments.data)


if __name__ == "__main__":
    main()
