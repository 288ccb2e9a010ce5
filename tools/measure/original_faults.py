"""Three devices send originals while they and the hub are killed, the network partitioned and the hub's disk full.

The photos are generated, and the clip is a short one that is padded to its size. The library is on a file system of
its own in memory, so this needs root. A kill is no power cut: what was written but not flushed survives it.
"""

import argparse
import os
import random
import sqlite3
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from edge import Engine, Settings
from edge.originals.folder import INCOMING, MARKER
from edge.sync.device import Syncer
from edge.util.storage import sha256_of
from tools.clips import write_clip
from tools.measure.sync_faults import DEVICES, PARTITION_EVERY, write_photos
from tools.relay import HOST, Relay
from tools.rig import HubProcess, Process, disk_in_memory, edgetag, free_port, until
from tools.sample_day import xmp_packet

FLOOR_MB = 20
SIDECAR_SHARE = 0.1
RATE_MB_S = 12  # for each device, so that the kills find transfers under way


def hash_of(path: Path) -> str:
    with path.open("rb") as file:
        return sha256_of(file).hexdigest()


def write_long_clip(path: Path, megabytes: int) -> Path:
    write_clip(path, [np.full((120, 160, 3), shade, np.uint8) for shade in range(200)])
    with path.open("ab") as file:
        file.write((8 + megabytes * 10**6).to_bytes(4) + b"free")
        for _ in range(megabytes):
            file.write(os.urandom(10**6))
    return path


def _acknowledged(home: Path) -> set[str]:
    with closing(sqlite3.connect(home / "catalog.db", timeout=60)) as db:
        return {sha256 for (sha256,) in db.execute("SELECT sent_sha256 FROM copies WHERE sent_sha256 NOT NULL")}


class _Auditor:
    """Compares the library with the files that the devices have, without asking the hub."""

    def __init__(self, library: Path, homes: list[Path]) -> None:
        self._library, self._homes = library, homes
        self._hashes: dict[tuple[int, int, int], str] = {}
        self.faults: set[str] = set()

    def hash_of(self, path: Path) -> str:
        status = path.stat()
        key = status.st_ino, status.st_size, status.st_ctime_ns
        self._hashes[key] = self._hashes.get(key) or hash_of(path)
        return self._hashes[key]

    def check(self, sources: set[str]) -> dict[Path, str]:
        """Note what is wrong now, and return the library's files with their hashes."""
        acknowledged = set().union(*map(_acknowledged, self._homes))
        found = {path: self.hash_of(path) for path in self._library.glob("[!.]*/**/*.*")}
        photos = Counter(sha256 for path, sha256 in found.items() if path.suffix != ".xmp")
        self.faults |= {f"acknowledged, but not there: {each}" for each in acknowledged - photos.keys()}
        self.faults |= {f"partial or changed: {path}" for path, sha256 in found.items() if sha256 not in sources}
        self.faults |= {f"doubled: {sha256}" for sha256, count in photos.items() if count > 1}
        return found


def run(scratch: Path, count: int, clip_mb: int, kills: int, seed: int) -> tuple[list[str], dict[str, int]]:
    """Return what is wrong, and counts of what was done. A small file system must be mounted at `scratch`/drive."""
    rng, counts, library = random.Random(seed), Counter[str](), scratch / "drive"
    waiting = write_photos(scratch / "all", count, rng)
    for path, _ in waiting:
        with path.open("ab") as file:
            file.write(rng.randbytes(rng.randrange(100_000, 900_000)))
        if rng.random() < SIDECAR_SHARE:
            path.with_suffix(".xmp").write_text(xmp_packet([rng.choice(["kite", "sea"])]))
    waiting.append((write_long_clip(scratch / "all/clip.mp4", clip_mb), {DEVICES[0]}))
    sources = {path.name: hash_of(path) for path in (scratch / "all").iterdir()}
    auditor = _Auditor(library, [scratch / name for name in DEVICES])

    with ExitStack() as stack:
        (scratch / "hub").mkdir(mode=0o700)
        config = f'library = "{library}"\nlibrary_free_mb = {FLOOR_MB}\nupload_mb_s = {RATE_MB_S}\n'
        (scratch / "hub/config.toml").write_text(f"{config}originals_port = {(originals_port := free_port())}")
        hub, watches = stack.enter_context(HubProcess(scratch / "hub")), list[Process]()
        relay = stack.enter_context(closing(Relay([hub.mqtt_port, originals_port])))
        for name in DEVICES:
            (scratch / f"{name}-photos").mkdir()
            hub.pair(Settings(scratch / name), name, None)
            (scratch / name / "config.toml").write_text(f'broker = "mqtts://{HOST}:{hub.mqtt_port}"')
            with Engine(scratch / name) as engine:
                engine.scan(scratch / f"{name}-photos")  # so that it has a catalog to audit
            watches.append(stack.enter_context(edgetag(scratch / name, "watch", scratch / f"{name}-photos")))

        for at in range(kills):
            # To the last byte, below the hub's floor. It comes before the new photos, so that some are left to refuse.
            if at == kills // 2:
                subprocess.run(
                    ["dd", "if=/dev/zero", f"of={library}/.filler", "bs=64k"], capture_output=True, check=False
                )
            for path, owners in (waiting.pop() for _ in range(-(-len(waiting) // (kills - at)))):
                for part in filter(Path.exists, (path.with_suffix(".xmp"), path)):
                    for name in owners:
                        os.link(part, scratch / f"{name}-photos" / part.name)
            if at == kills // 2:
                until(lambda: b"disk is full" in hub.log.read_bytes())
            elif at == kills // 2 + max(1, kills // 10):
                (library / ".filler").unlink()
            time.sleep(rng.uniform(0.3, 2.5))
            if at % PARTITION_EVERY == 1:
                relay.partition_for(rng.uniform(0.5, 2.5))
                counts["partitions"] += 1
            counts["kills with a file on its way"] += any((library / INCOMING).glob("@*"))
            victim = hub if at % 2 else rng.choice(watches)
            victim.kill()
            auditor.check(set(sources.values()))
            victim.start()
            counts["hub kills" if victim is hub else "device kills"] += 1

        for name, watch in zip(DEVICES, watches, strict=True):
            watch.kill()
            with Engine(scratch / name) as engine, closing(Syncer(engine.settings)) as syncer:
                engine.scan(scratch / f"{name}-photos")
                auditor.faults.update(syncer.sync(60).problems)
        found = {path.name: sha256 for path, sha256 in auditor.check(set(sources.values())).items()}
        auditor.faults |= {f"not in the library: {name}" for name, _ in sources.items() - found.items()}
        with Engine(hub.home) as engine:
            auditor.faults |= {f"verify: {each}" for each in engine.verify().problems}
        counts["files in the library"] = len(found)
        counts["parts left over"] = sum(each.is_file() and each.name != MARKER for each in library.glob(".*/**/*"))
    crashed = [f"a traceback in {log.name}" for log in scratch.glob("*.log") if b"Traceback" in log.read_bytes()]
    return [*sorted(auditor.faults), *crashed], dict(counts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"--photos": 2000, "--clip-mb": 1000, "--kills": 100, "--seed": 0}.items():
        parser.add_argument(option, type=int, default=default)
    args = parser.parse_args()
    megabytes = args.clip_mb + args.photos + 200
    with tempfile.TemporaryDirectory() as scratch, disk_in_memory(Path(scratch, "drive"), megabytes):
        faults, counts = run(Path(scratch), args.photos, args.clip_mb, args.kills, args.seed)
    print(counts, *(faults[:20] or ["Nothing is wrong."]), sep="\n")


if __name__ == "__main__":
    main()
