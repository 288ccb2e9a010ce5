"""Kill `scan --xmp`, a folder watch and a camera watch at random moments, and check what is left each time.

Before every seventh start the disk is filled. It is a file system in memory, so this needs root.
"""

import argparse
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge import Engine
from edge.errors import UnreadableError
from edge.media import xmp
from edge.media.keywords import their_keywords
from tools.rig import disk_in_memory
from tools.sample_day import exif_for, sample_picture, xmp_packet

PHOTOS_A_ROUND = 25
FULL_DISK_EVERY = 7  # kills
DISK_MB = 600


class Outcome(NamedTuple):
    photos: int
    mid_work: int  # kills that found some of that round's work done and some not
    faults: list[str]


def _add_photos(folder: Path, round_number: int) -> None:
    picture = sample_picture("chelsea.png")
    for shot in range(PHOTOS_A_ROUND):
        path = folder / f"{round_number}-{shot}.jpg"
        picture.save(path, exif=exif_for(datetime(2025, 1, 1, 12) + timedelta(round_number, 70 * shot + shot**2), None))
        if shot % 2:
            path.with_suffix(".xmp").write_text(xmp_packet(["Chelsea"]))


def _write_video(path: Path) -> None:
    frame = np.asarray(sample_picture("coffee.png").resize((320, 240)))
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, (320, 240))
    for shift in range(300):
        video.write(np.roll(frame, shift, axis=1))
    video.release()


def _counts(home: Path) -> tuple[int, int]:
    """Photos, and sidecars still to write."""
    with closing(sqlite3.connect(home / "catalog.db", timeout=60)) as db:
        [(photos, due)] = db.execute("SELECT count(*), total(sidecar_due) FROM copies")
    return int(photos), int(due)


def _damage(scratch: Path) -> list[str]:
    with closing(sqlite3.connect(scratch / "home/catalog.db")) as db:
        faults = [row[0] for row in db.execute("PRAGMA integrity_check") if row[0] != "ok"]
    for path in scratch.rglob("*.xmp"):
        try:
            keywords = set(their_keywords(xmp.properties_of(xmp.parse_xmp(path.read_bytes()))))
        except UnreadableError as error:
            keywords = {str(error)}
        if keywords != (set() if path.name.endswith(".jpg.xmp") else {"Chelsea"}):
            faults.append(f"{path.name} holds {keywords}")
    return faults


def _fill(disk: Path, leave_bytes: int) -> None:
    with (disk / "filler").open("wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(disk).free - leave_bytes)


def survive_kills(scratch: Path, kills: int, rng: random.Random, *, fills_disk: bool = False) -> Outcome:
    home, folder, video = scratch / "home", scratch / "photos", scratch / "clip.avi"
    folder.mkdir()
    Engine(home).close()
    _write_video(video)
    commands: list[list[str | Path]] = [["scan", folder], ["watch", folder], ["watch", video, "--interval", "0.03"]]
    faults, mid_work = [], 0
    for number in range(kills):
        command = commands[number % len(commands)]
        if video not in command:
            _add_photos(folder, number)
        before = _counts(home)
        is_full = fills_disk and number % FULL_DISK_EVERY == FULL_DISK_EVERY - 1
        if is_full:
            _fill(scratch, rng.randrange(1_000_000))
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            [sys.executable, "-m", "edge", "--home", home, *command, "--xmp"], stdout=quiet, stderr=quiet
        ) as process:
            # Start-up is most of a short run, so the moment is counted from the first commit.
            while not is_full and _counts(home) == before and process.poll() is None:
                time.sleep(0.002)
            time.sleep(rng.uniform(1, 3) if is_full else rng.uniform(0, 0.4 if video in command else 0.06))
            process.kill()
        (scratch / "filler").unlink(missing_ok=True)
        photos, due = _counts(home)
        mid_work += bool(due or photos < len(list(scratch.rglob("*.jpg"))))
        faults += _damage(scratch)

    roots, files = [folder, home / "captures"], sorted(scratch.rglob("*.jpg"))
    with Engine(home) as engine, Engine(scratch / "undisturbed") as undisturbed:
        faults += [f"{problem}" for problem in engine.scan(*roots, xmp=True).problems]
        # From a new catalog, a second run must find nothing left to write.
        faults += [f"{path.name} was out of date" for path in undisturbed.scan(folder, xmp=True).sidecars]
        if sorted(path for photo in engine.photos() for path in photo.copies) != files or engine.status().missing:
            faults.append("the catalog does not hold each file once")
        if engine.events(folder) != undisturbed.events():
            faults.append("the events differ from those of an undisturbed scan")
    return Outcome(len(files), mid_work, faults + _damage(scratch))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    count = args.kills
    with tempfile.TemporaryDirectory() as directory, disk_in_memory(Path(directory), DISK_MB + 2 * count) as disk:
        outcome = survive_kills(disk, count, random.Random(args.seed), fills_disk=True)
    print(f"{count} kills, {outcome.mid_work} of them with work half done, over {outcome.photos:,} photos:", end=" ")
    print(*outcome.faults or ["no fault"], sep="\n")
    sys.exit(bool(outcome.faults))
