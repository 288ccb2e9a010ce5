"""Latency, bursts, memory and bytes written while watching. Linux only."""

import json
import os
import queue
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edge import Engine, Settings
from edge.capture.cameras import CameraFrame
from edge.media.pixels import reduced
from edge.records import PhotoUpdate, Pixels
from edge.tags.analyzer import image_model
from edge.vision.packs import find_pack
from edge.vision.runtimes import open_runtime
from tools.datasets import parser_with_data
from tools.measure.memory import megabytes_of
from tools.rig import written_by

TWELVE_MEGAPIXELS = "formats/fullsize/Samsung_SM-G935L_Galaxy_S7_Edge.jpg"
LANDINGS = 200
BURST = 500
FRAMES = 10_000
WARM_UP_FRAMES = 200


class Watch:
    """`edgetag watch --json` in a process of its own, and the time at which each new photo was printed."""

    def __init__(self, home: Path, *arguments: str | Path) -> None:
        command = [sys.executable, "-m", "edge", "--home", home, "watch", *arguments, "--json"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.photos: queue.SimpleQueue[tuple[float, dict[str, Any]]] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()
        assert self.process.stderr
        self.process.stderr.readline()

    def _read(self) -> None:
        for line in self.process.stdout or ():
            if line.startswith(b'{"type": "photo", "change": "new"'):
                self.photos.put((time.perf_counter(), json.loads(line)))

    def __enter__(self) -> "Watch":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def megabytes(self, name: str) -> float:
        return megabytes_of(self.process.pid, name)


def _copies(data: Path) -> Iterator[bytes]:
    """The same 12 MP photo under ever later times, so that each is new to the catalog."""
    jpeg = (data / TWELVE_MEGAPIXELS).read_bytes()
    return (jpeg.replace(b"19:51:38", f"20:{n // 60:02}:{n % 60:02}".encode()) for n in count())


def folder(data: Path, scratch: Path) -> None:
    (photos := scratch / "photos").mkdir()
    copies, delays = _copies(data), []
    with Watch(scratch / "folder", photos) as watch:
        written = written_by(watch.process.pid)
        for number in range(LANDINGS):
            (photos / f"{number}.jpg").write_bytes(next(copies))
            closed = time.perf_counter()
            delays.append((watch.photos.get(timeout=30)[0] - closed) * 1000)
            time.sleep(0.1)
        median, worst = np.percentile(delays, [50, 99])
        print(f"File closed to tags out: median {median:.0f} ms, 99th percentile {worst:.0f} ms")
        print(f"Written: {(written_by(watch.process.pid) - written) / LANDINGS / 1000:.0f} kB a photo")
        for number in range(BURST):
            (photos / f"burst-{number}.jpg").write_bytes(next(copies))
        told = {watch.photos.get(timeout=60)[1]["path"] for _ in range(BURST)}
        print(f"Burst: {len(told)} of {BURST} files tagged; peak memory {watch.megabytes('VmHWM'):.0f} MB")


def _video_frames(data: Path) -> list[Pixels]:
    video, frames = cv2.VideoCapture(str(data / "video/ngc.mp4")), list[Pixels]()
    while len(frames) < 300 and (frame := video.read()[1]) is not None:
        frames.append(np.asarray(cv2.resize(frame, (640, 480)), np.uint8))
    return frames


def from_a_frame(data: Path, scratch: Path) -> None:
    frames, settings = _video_frames(data), Settings(home=scratch / "frame", interval_s=0)
    runtime, batch = (
        open_runtime(find_pack(settings.models, settings.model).network(None)),
        np.ones((1, 224, 224, 3), "f4"),
    )
    shutter, saved, numbers = threading.Event(), [0.0], count()

    class Camera:
        look_s = 0.0

        @contextmanager
        def frame(self) -> Iterator[CameraFrame]:
            whole = frames[next(numbers) % len(frames)]
            yield CameraFrame(reduced(whole), lambda: cv2.imencode(".jpg", whole)[1].tobytes())

        def idle(self, seconds: float) -> None:
            shutter.wait(seconds)

        def close(self) -> None: ...

    bare, tagged, catalogued = [], [], []
    with Engine(settings) as engine:
        for frame in frames:
            start = time.perf_counter()
            runtime.run(batch)
            middle = time.perf_counter()
            image_model(engine._db).concepts(reduced(frame))
            bare.append(middle - start)
            tagged.append(time.perf_counter() - middle)
        shutter.set()
        for update in engine.watch(Camera, shutter=shutter):
            if isinstance(update, PhotoUpdate):
                catalogued.append(time.perf_counter() - saved[0])
                if len(catalogued) == len(frames) // 2:
                    break
                time.sleep(0.05)
                saved[0] = time.perf_counter()
                shutter.set()
    bare_ms, tagged_ms, whole_ms = (np.median(times) * 1000 for times in (bare, tagged, catalogued))
    print(
        f"640 x 480 frame to tags: {tagged_ms:.2f} ms, bare inference {bare_ms:.2f} ms; ratio {tagged_ms / bare_ms:.2f}"
    )
    print(f"Shutter to the printed line, with the save and the catalog's commits: {whole_ms:.0f} ms")


def long_run(data: Path, scratch: Path) -> None:
    video = cv2.VideoWriter(str(scratch / "long.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 60, (640, 480))
    frames = _video_frames(data)
    for number in range(int(FRAMES * 2.2)):  # up to every other one passes between two shots
        video.write(frames[number % len(frames)])
    video.release()
    (scratch / "long").mkdir()
    (scratch / "long/config.toml").write_text("position = [43.73, 7.42]")
    with Watch(scratch / "long", scratch / "long.avi", "--interval", "0.001") as watch:
        sizes = []
        for _ in range(WARM_UP_FRAMES + FRAMES):
            watch.photos.get(timeout=60)
            sizes.append(watch.megabytes("RssAnon"))  # the kernel may drop idle code pages, which would hide a leak
        peak = watch.megabytes("VmHWM")
    print(f"Over {FRAMES:,} frames the heap went {sizes[WARM_UP_FRAMES]:.1f} to {sizes[-1]:.1f} MB; peak {peak:.1f} MB")


def written_by_a_scan(data: Path, scratch: Path) -> None:
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock
    subprocess.run(
        [sys.executable, "-m", "edge", "--home", scratch / "scan", "scan", data / "albums"], capture_output=True
    )
    written = (resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock - before) * 512
    print(f"A scan writes {written / len(list(data.glob('albums/**/*.jpg'))) / 1000:.0f} kB a photo")


def main() -> None:
    parts = {part.__name__: part for part in (folder, from_a_frame, long_run, written_by_a_scan)}
    parser = parser_with_data(__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    args = parser.parse_args()
    for name in args.only or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](args.data, Path(scratch))
            os.sync()


if __name__ == "__main__":
    main()
