"""Time a scan against a plain pipeline, and adding a photo to a large catalog against a small one. Linux only."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
from PIL import Image

from edge import Engine
from edge.pipeline.intake import take_in
from edge.pipeline.observer import Observation
from edge.records import HOUR_S, PhotoFile, Position, Stamp, from_seconds, to_seconds
from edge.vision.runtimes import open_runtime
from tools.datasets import parser_with_data
from tools.measure.quantization import float_pack
from tools.sample_day import exif_for, sample_picture

ROUNDS = 7
CATALOG_SIZES = (1000, 100_000)
PHOTOS_AN_EVENT = 20
START_S = to_seconds(datetime(2015, 1, 1))


def seconds_of(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def against_plain(folder: Path, scratch: Path) -> None:
    pack = float_pack(scratch)
    runtime, paths = open_runtime(pack.network("onnx")), sorted(folder.iterdir())
    mean, std = np.array(pack.manifest.mean, np.float32), np.array(pack.manifest.std, np.float32)

    def plain() -> None:
        for path in paths:
            small = Image.open(path).convert("RGB").resize((224, 224))
            runtime.run(((np.asarray(small) - mean) / std).transpose(2, 0, 1)[None])

    times = []
    with Engine(scratch / "speed") as engine:
        for _ in range(1 + ROUNDS):  # the first loads the models
            times.append((seconds_of(plain), seconds_of(lambda: engine.scan(folder, jobs=1))))
            assert engine.remove_photos(*paths) == len(paths)
    plain_ms, scan_ms = np.median(times[1:], axis=0) / len(paths) * 1000
    print(f"One core: plain {plain_ms:.1f} ms a photo, scan {scan_ms:.1f} ms; {plain_ms / scan_ms:.2f} times as fast")


def _fill(engine: Engine, template: Path, count: int) -> None:
    """Simulated photos: one real observation, repeated under other ids, times and paths."""
    real = engine._observer.observe(PhotoFile(template, ""), lambda _: False)
    assert isinstance(real, Observation)
    with engine._db.writing():
        for number in range(count):
            event, shot = divmod(number, PHOTOS_AN_EVENT)
            stamp = Stamp("exif", START_S + event * 12 * HOUR_S + shot * 120)
            facts = replace(real.facts, id=os.urandom(16).hex(), stamp=stamp, position=Position(48.86, 2.29))
            take_in(engine._db, Observation(PhotoFile(Path(f"/simulated/{number}.jpg"), ""), facts, real.sight), None)
    engine.status()


def adding_one(scratch: Path) -> None:
    picture, template = sample_picture("coffee.png"), scratch / "template.jpg"
    picture.save(template)
    engines = [Engine(scratch / f"catalog-{size}") for size in CATALOG_SIZES]
    for engine, size in zip(engines, CATALOG_SIZES, strict=True):
        _fill(engine, template, size)
    times: list[list[float]] = [[] for _ in engines]
    for number in range(40):
        for engine, size, taken in zip(engines, CATALOG_SIZES, times, strict=True):
            # Late photos, each into another event in the middle of the catalog.
            event = size // PHOTOS_AN_EVENT * (5 + number) // 50
            path = scratch / f"late-{size}-{number}" / "a.jpg"
            path.parent.mkdir()
            picture.save(path, exif=exif_for(from_seconds(START_S + event * 12 * HOUR_S + 30), (48.86, 2.29)))
            taken.append(seconds_of(engine.scan, path) + seconds_of(engine.events, path))
    for engine in engines:
        engine.close()
    small, large = (statistics.median(taken) * 1000 for taken in times)
    print(f"Adding one photo: {small:.1f} ms at 1,000 photos, {large:.1f} ms at 100,000; ratio {large / small:.2f}")
    print(f"The catalog takes {engines[1]._db.path.stat().st_size / CATALOG_SIZES[1] / 1000:.0f} kB a photo")


def starting() -> None:
    command = [shutil.which("edgetag", path=Path(sys.executable).parent) or "edgetag", "--help"]
    times = [seconds_of(subprocess.check_output, command) for _ in range(ROUNDS)]
    print(f"--help: {statistics.median(times):.2f} s")


def main() -> None:
    data = parser_with_data(__doc__).parse_args().data
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    starting()
    with tempfile.TemporaryDirectory() as scratch:
        against_plain(data / "formats/fullsize", Path(scratch))
        adding_one(Path(scratch))


if __name__ == "__main__":
    main()
