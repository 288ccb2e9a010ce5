"""Checking that this device can do its job, and timing it."""

import io
import os
import queue
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np
from PIL import Image

from edge.capture.cameras import is_camera, name_of, open_camera
from edge.capture.position import Locator
from edge.capture.shots import free_bytes
from edge.catalog.analyses import IMAGE
from edge.catalog.connection import CATALOG_FILE
from edge.catalog.integrity import verify
from edge.catalog.large_model import large_model_in_use
from edge.clocks.system_clock import DeviceClock
from edge.errors import EdgetagError, shown_source
from edge.ingest.analysis import analyze_file
from edge.ingest.folder_changes import must_poll
from edge.records import Notice, PhotoFile
from edge.settings import DEFAULT_MODEL, LARGE_MODEL, Settings
from edge.tags.image_model import ImageModel
from edge.util.extras import LOSS_WITHOUT, is_installed
from edge.util.storage import expanded
from edge.vision.encoder import ImageEncoder
from edge.vision.manifest import MANIFEST
from edge.vision.packs import Pack, find_pack, read_pack
from edge.vision.siglip.pack import find_large_pack
from edge.vision.trial import try_pack

POSITION_WAIT_S = 10
TIMED_RUNS = 7
UNITS, CGROUPS = Path("/etc/systemd/system"), Path("/sys/fs/cgroup")


Verdict = Literal["ok", "warn", "fail"]
Finding = tuple[Verdict, str]


class Check(NamedTuple):
    name: str
    verdict: Verdict
    detail: str


def _checked(name: str, check: Callable[..., Finding], *arguments: object) -> Check:
    try:
        return Check(name, *check(*arguments))
    except (EdgetagError, OSError) as error:
        return Check(name, "fail", str(error))


def _median_ms(action: Callable[[], object]) -> float:
    times = []
    for _ in range(1 + TIMED_RUNS):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) * 1000


def _model(settings: Settings) -> Finding:
    folder = settings.models / settings.model
    if not (folder / MANIFEST).is_file():
        return "fail", f"{settings.model} is not in {settings.models}; run `edgetag models fetch` or `models add`"
    pack = read_pack(folder)
    pack.verify()
    try_pack(pack)
    if settings.model == DEFAULT_MODEL and not find_pack(settings.models, DEFAULT_MODEL).has_branch:
        advice = "run `edgetag models export DIR` on a computer with this release, and `edgetag models add DIR` here"
        return "warn", f"{settings.model} is from another release, and finds fewer things; {advice}"
    return "ok", f"{settings.model}, every hash matches"


def _large_model(settings: Settings) -> Finding:
    pack = find_large_pack(settings.models)
    pack.verify()
    try_pack(pack)
    return "ok", f"{LARGE_MODEL}, every hash matches"


def _runtime(pack: Pack, runtime: str, settings: Settings) -> Finding:
    if runtime not in pack.runnable:
        if runtime == settings.runtime or not pack.runnable:
            ImageEncoder(pack, runtime)  # which says what to install
        return "ok", "not installed, and not in use"
    encoder, frame = ImageEncoder(pack, runtime), np.zeros((240, 320, 3), np.uint8)
    in_use = " (in use)" if runtime == (settings.runtime or pack.runnable[0]) else ""
    return "ok", f"{_median_ms(lambda: encoder.embed_with_branch(frame)):.1f} ms a frame{in_use}"


def _speed(settings: Settings) -> Finding:
    # Smooth noise that compresses to about the size of a phone's photo.
    noise = np.random.default_rng(0).integers(64, 192, (375, 500, 3), np.uint8)
    jpeg = cv2.imencode(".jpg", cv2.resize(noise, (4000, 3000)), [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
    models = {IMAGE: ImageModel(settings)}
    with tempfile.TemporaryDirectory() as scratch:
        file = PhotoFile(Path(scratch, "timing.jpg"), "")
        file.path.write_bytes(jpeg)
        milliseconds = _median_ms(lambda: analyze_file(file, models))
    return "ok", f"{milliseconds:.0f} ms on one core for a generated 12 MP JPEG of {len(jpeg) / 1e6:.1f} MB"


def _source(source: str | None) -> Finding:
    if not source:
        devices = ", ".join(sorted(map(str, Path("/dev").glob("video*")))[:4])
        return "ok", f"none named{f' (found {devices})' if devices else ''}; try one with `edgetag doctor SOURCE`"
    if not is_camera(source):
        folder = expanded(source)
        if not folder.is_dir():
            return "fail", f"{shown_source(source)} is neither a folder nor a camera"
        next(folder.iterdir(), None)
        return "ok", f"the folder {folder}, {'polled' if must_poll(folder.resolve()) else 'with change events'}"
    try:
        with closing(open_camera(source)) as camera, camera.frame() as frame:
            width, height = Image.open(io.BytesIO(frame.jpeg())).size
    except EdgetagError as error:
        return "fail", f"{name_of(source)}: {error}"
    return "ok", f"{name_of(source)} gives {width} x {height} photos"


def _position(settings: Settings, clock: DeviceClock) -> Finding:
    notices: queue.SimpleQueue[Notice] = queue.SimpleQueue()
    with closing(Locator(settings, clock, notices.put)) as locator:
        until = time.monotonic() + POSITION_WAIT_S
        while not locator.position() and notices.empty() and time.monotonic() < until:
            time.sleep(0.05)
        if position := locator.position():
            return "ok", f"{position.lat:.4f}, {position.lon:.4f} ({locator.source})"
    return ("warn", f"no fix within {POSITION_WAIT_S} s") if notices.empty() else ("fail", notices.get().text)


def _clock(clock: DeviceClock) -> Finding:
    utc_s, boot = clock.read()
    shown = time.strftime("%Y-%m-%d %H:%M %z", time.localtime(utc_s))
    if boot.trusted:
        return "ok", f"{shown}, trusted"
    return "warn", f"{shown}, not set by NTP, GPS or a battery; photos are re-dated if true time comes before a reboot"


def _catalog(settings: Settings) -> Finding:
    path = settings.home / CATALOG_FILE
    if not path.exists():
        return "ok", f"{path} will be made by the first scan"
    verify(path)
    return "ok", f"{path}, intact"


def _disk(folder: Path, settings: Settings) -> Finding:
    existing = next(place for place in (folder, *folder.parents) if place.exists())
    free_mb = free_bytes(existing) / 1e6
    if not os.access(existing, os.W_OK):
        return "fail", f"{existing} cannot be written"
    return "fail" if free_mb < settings.min_free_mb else "ok", f"{free_mb:,.0f} MB free in {folder}"


def _has_memory_controller() -> bool:
    unified = CGROUPS / "cgroup.controllers"
    return "memory" in unified.read_text().split() if unified.exists() else (CGROUPS / "memory").is_dir()


def _memory_cap() -> Finding:
    if _has_memory_controller():
        return "ok", "the kernel enforces the service's MemoryMax"
    return "warn", (
        "the service's MemoryMax has no effect, since the kernel's memory cgroup is off."
        " On a Pi, add cgroup_enable=memory to the line in /boot/firmware/cmdline.txt, and reboot"
    )


def check_device(settings: Settings, source: str | None) -> Iterator[Check]:
    """Check the model, runtimes, camera, clock, catalog, disk and memory cap. Nothing is downloaded."""
    yield (model := _checked("model", _model, settings))
    if model.verdict == "ok":
        pack = read_pack(settings.models / settings.model)
        yield from (_checked(f"runtime {runtime}", _runtime, pack, runtime, settings) for runtime in pack.networks)
        yield _checked("speed", _speed, settings)
    for name, loss in LOSS_WITHOUT.items():
        if not is_installed(name):
            yield Check(name, "warn", f"not installed: {loss}")
    yield _checked("camera", _source, source or settings.source)
    clock = DeviceClock(settings.trust_clock)
    if settings.position:
        yield _checked("position", _position, settings, clock)
    yield _checked("clock", _clock, clock)
    yield (catalog := _checked("catalog", _catalog, settings))
    if catalog.verdict == "ok" and large_model_in_use(settings):
        yield _checked("large model", _large_model, settings)
    for folder in (settings.home, *([settings.captures_folder] if settings.captures else [])):
        yield _checked("disk", _disk, folder, settings)
    if any(UNITS.glob("edgetag*.service")):
        yield _checked("memory cap", _memory_cap)
