"""How fast originals travel beside rclone, what a long clip takes in memory, and whether it holds up the page."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

from edge import Engine, Settings
from edge.sync.household import Household
from tools.browser import chromium
from tools.datasets import parser_with_data
from tools.measure.memory import peak_megabytes
from tools.measure.original_faults import write_long_clip
from tools.measure.speed import seconds_of
from tools.rig import HubProcess, Process, edgetag, free_port, rclone_remote, until
from tools.sample_day import exif_for, sample_picture

PHOTOS, ROUNDS, LIVE_PHOTOS = 400, 3, 15


def _write_photos(data: Path, folder: Path) -> float:
    """Copy the full-size JPEGs over and over, each with a byte of its picture changed. Returns their megabytes."""
    folder.mkdir()
    originals = sorted((data / "formats/fullsize").glob("*.jpg"))
    for number in range(PHOTOS):
        content = bytearray(originals[number % len(originals)].read_bytes())
        plain = (
            at for at in range(len(content) * 2 // 3 + number * 50, len(content)) if max(content[at - 1 : at + 1]) < 254
        )
        content[next(plain)] ^= 1
        (folder / f"{number}.jpg").write_bytes(content)
    return sum(path.stat().st_size for path in folder.iterdir()) / 1e6


def _timed(*command: object) -> float:
    os.sync()
    return seconds_of(lambda: subprocess.run(list(map(str, command)), check=True, capture_output=True))


def _one_round(scratch: Path, photos: Path) -> dict[str, float]:
    port, times, rclone = free_port(), {}, ("rclone", "--config=")
    (scratch / "plain").mkdir(parents=True)
    serving = [*rclone, "serve", "webdav", scratch / "plain", "--addr", f"127.0.0.1:{port}"]
    with Process(serving, scratch / "plain.log") as server:
        until(lambda: b"started" in server.log.read_bytes())
        times["rclone to rclone's server"] = _timed(*rclone, "copy", photos, rclone_remote(f"http://127.0.0.1:{port}/"))
        # By default, rclone waits 10 ms between requests. From 1.63 on, it can be told not to.
        unpaced = "--webdav-pacer-min-sleep=1us", "copy", photos, rclone_remote(f"http://127.0.0.1:{port}/") + "again"
        times["the same, without rclone's pauses"] = _timed(*rclone, *unpaced)
    with HubProcess(scratch / "hub") as hub, Engine(scratch / "phone") as phone:
        hub.pair(phone.settings, "phone", None)
        phone.scan(photos)
        times["edgetag sync"] = _timed(*edgetag(phone.settings.home, "sync").command)
        assert len(list(hub.home.glob("library/phone/**/*.jpg"))) == PHOTOS
    with HubProcess(scratch / "other") as hub, Engine(hub.home) as engine:
        remote = rclone_remote(Household(hub.home).add_webdav("iphone"))
        times["rclone to the hub"] = _timed(*rclone, "copy", photos, remote)
        tagging_s = seconds_of(until, lambda: len(list(engine.photos())) == PHOTOS, 300, 0.2)
        times["the same, until all are tagged"] = times["rclone to the hub"] + tagging_s
    shutil.rmtree(scratch)
    return times


def rates(scratch: Path, data: Path) -> None:
    megabytes = _write_photos(data, scratch / "photos")
    rounds = [_one_round(scratch / "round", scratch / "photos") for _ in range(ROUNDS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    for name, seconds in medians.items():
        print(f"{name}: {megabytes / seconds:.0f} MB/s, {next(iter(medians.values())) / seconds:.2f} of the first")


def memory(scratch: Path, _data: Path) -> None:
    for megabytes in (100, 1000):
        folder = scratch / str(megabytes)
        folder.mkdir()
        clip = write_long_clip(folder / "clip.mp4", megabytes)
        with HubProcess(folder / "hub") as hub, Engine(folder / "phone") as phone:
            hub.pair(phone.settings, "phone", None)
            phone.scan(clip)
            device_mb = peak_megabytes("edge", "--home", phone.settings.home, "sync")
            print(f"{megabytes} MB: the device peaks at {device_mb:.0f} MB, the hub at {hub.megabytes('VmHWM'):.0f}")
            _timed("rclone", "--config=", "copy", clip, rclone_remote(Household(hub.home).add_webdav("iphone")))
            print(f"  after the same by WebDAV, the hub at {hub.megabytes('VmHWM'):.0f}")
        shutil.rmtree(folder)


def live(scratch: Path, _data: Path) -> None:
    (photos := scratch / "photos").mkdir()
    write_long_clip(photos / "clip.mp4", 2000)
    picture, delays = sample_picture("chelsea.png").resize((4000, 3000)), []
    (scratch / "hub").mkdir(mode=0o700)
    (scratch / "hub/config.toml").write_text("upload_mb_s = 100")  # as on gigabit Ethernet
    with HubProcess(scratch / "hub") as hub, chromium() as browser:
        hub.pair(Settings(scratch / "phone"), "phone", None)
        page = browser.new_page()
        page.goto(hub.link)
        with edgetag(scratch / "phone", "watch", photos):
            until(lambda: list(hub.home.glob("library/.incoming/*.part")))
            for shot in range(1, LIVE_PHOTOS + 1):
                picture.save(scratch / "next.jpg", exif=exif_for(datetime(2025, 6, 14) + timedelta(seconds=shot), None))
                shutil.copy(scratch / "next.jpg", photos / f"{shot}.jpg")
                started = time.perf_counter()
                page.wait_for_function("n => parseInt(document.querySelector('.count')?.textContent) === n", arg=shot)
                delays.append(time.perf_counter() - started)
            assert not list(hub.home.glob("library/phone/**/*.mp4")), "the clip has arrived too soon"
    print(f"A photo on the page during a transfer: median {statistics.median(delays):.2f} s, worst {max(delays):.2f} s")


def main() -> None:
    parts = {each.__name__: each for each in (rates, memory, live)}
    parser = parser_with_data(__doc__)
    parser.add_argument("--only", choices=parts)
    args = parser.parse_args()
    for name in [args.only] if args.only else parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch), args.data)


if __name__ == "__main__":
    main()
