"""What the large model costs: its build, its speed against float, a hub's memory and delays, and search at 100,000."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import httpx
import numpy as np

from edge import Engine, Settings
from edge.catalog import analyses, jobs, large_model
from edge.records import Embedding
from edge.second_look import store
from edge.settings import LARGE_MODEL, default_models
from edge.sync.device import Syncer
from edge.util.vectors import unit
from edge.vision.download import download
from edge.vision.graph import quantize_rows
from edge.vision.packs import read_pack
from edge.vision.siglip.build import build_pack
from edge.vision.siglip.pack import fetch_large_pack
from edge.vision.siglip.towers import ImageTower, TextTower
from tools.datasets import photos_in, pixels_of, rows_of
from tools.measure.descriptions import parser_with_homes, scanned
from tools.measure.memory import peak_megabytes
from tools.measure.search import fill_with_simulated
from tools.measure.speed import seconds_of
from tools.rig import HubProcess, until

DESCRIPTIONS = (
    "the kids on the beach with a red kite",
    "Hund im Schnee",
    "sunset over the mountains in Osaka, winter 2025",
    "dog -person",
    "a plate of food on a table",
)


def against_float(data: Path, scratch: Path) -> None:
    """The two builds take turns on each picture and each text, so that a busy moment slows both."""
    pack = fetch_large_pack(default_models())
    weights, tokenizer = (download(pack.manifest.source[part], scratch, part, "") for part in ("weights", "tokenizer"))
    build_pack(weights, tokenizer, pack.manifest, scratch / "float", quantized=False)
    packs = pack, read_pack(scratch / "float")
    pictures = [pixels_of(path) for path in photos_in(data / "albums")[::8] + photos_in(data / "tags/coco-val")[::2]]
    captions = [row["caption"] for row in rows_of(data / "tags/coco-val/captions.csv")[::10]]
    images, texts = [ImageTower(each) for each in packs], [TextTower(each) for each in packs]
    runs: dict[str, tuple[int, Callable[[int, int], np.ndarray[tuple[int, ...], np.dtype[np.float32]]]]] = {
        "Pictures": (len(pictures), lambda build, at: images[build].embed(pictures[at])),
        "Texts": (len(captions), lambda build, at: texts[build].embed(captions[at]).vector),
    }
    for name, (count, embed) in runs.items():
        seconds, cosines = np.zeros((count, 2)), []
        for at in range(count):
            vectors = []
            for build in range(2):
                start = time.process_time()
                vectors.append(embed(build, at))
                seconds[at, build] = time.process_time() - start
            cosines.append(float(np.dot(*vectors)))
        ours, theirs = np.median(seconds, axis=0) * 1000
        print(f"{name}: {ours:.1f} ms against {theirs:.1f} in float, {theirs / ours:.2f} times as fast;", end=" ")
        print(f"cosine {np.mean(cosines):.4f}, at least {min(cosines):.3f}")


def build(scratch: Path) -> None:
    start = time.perf_counter()
    (scratch / "models/draft").mkdir(parents=True)
    megabytes = peak_megabytes("edge.vision.siglip.build", scratch / "models/draft" / LARGE_MODEL)
    print(f"Download and build: {time.perf_counter() - start:.0f} s, {megabytes:.0f} MB")


def _add_large_embeddings(engine: Engine, real: Engine) -> None:
    """Give each simulated photo a blend of two real embeddings, nearer to one of them."""
    vectors, random = next(large_model.all_embeddings(real._db)).vectors, np.random.default_rng(0)
    engine.enable_large_model()
    db = engine._db
    while queued := store.most_urgent(db, 5000, []):
        blends = unit(
            vectors[random.integers(len(vectors), size=(len(queued), 2))].transpose(0, 2, 1) @ np.array([3, 1], "f4")
        )
        with db.writing():
            for photo, values, scale in zip(queued, *quantize_rows(blends), strict=True):
                store.dequeue(db, photo.key)
                analyses.set_version(db, photo.key, store.ANALYZER, photo.seen + store.FROM_ORIGINAL)
                store.set_embeddings(db, photo.key, Embedding(LARGE_MODEL, float(scale), values.tobytes()), [])
            db.mark_pending(photo.key for photo in queued)
    print(f"Judging 100,000 photos, and deriving their events again: {seconds_of(jobs.run_all, db):.0f} s")


def _milliseconds(engine: Engine, before: Callable[[int], object]) -> str:
    times = []
    for at, text in enumerate(DESCRIPTIONS * 2):
        before(at)
        times.append(seconds_of(engine.search, text) * 1000)
    return f"median {statistics.median(times):.0f} ms, at most {max(times):.0f}"


def at_scale(home: Path, data: Path, real: Engine) -> None:
    with Engine(home) as engine:
        if not engine.status().photos:
            fill_with_simulated(engine, data / "tags/coco/images")
            _add_large_embeddings(engine, real)
        photos = [photo.id for photo in engine.search("a dog").photos]
        print("A description:", _milliseconds(engine, lambda at: None))
        with Engine(home) as other:
            print("  after an edit:", _milliseconds(engine, lambda at: other.add_tag(f"tag {at}", photos[at])))
            new = iter(photos_in(data / "albums")[engine.status().photos % 700 :])
            print("  after a new photo:", _milliseconds(engine, lambda at: other.scan(next(new))))
        like = [seconds_of(lambda photo: engine.search(like=photo), photo) for photo in photos[:5]]
        print(f"More like this: {statistics.median(like) * 1000:.0f} ms")
    command = [sys.executable, "-m", "edge", "--home", home, "search", DESCRIPTIONS[0]]
    for cores in ({0}, os.sched_getaffinity(0)):
        pinned = ["taskset", "--cpu-list", ",".join(map(str, cores)), *map(str, command)]
        times = [
            seconds_of(lambda line: subprocess.run(line, capture_output=True, check=True), pinned) for _ in range(5)
        ]
        print(f"`edgetag search` on {len(cores)} cores: {statistics.median(times):.2f} s")


def hub(home: Path, data: Path, scratch: Path) -> None:
    """A phone sends one photo at a time, with the hub's large model idle, and then while it works off a backlog."""
    phone, photos = (
        Settings(scratch / f"phone-{home.name}"),
        iter(photos_in(data / "tags/nuswide")[int(time.time()) % 900 :]),
    )
    with Engine(home) as engine:
        engine.enable_large_model()
    with (
        HubProcess(home) as running,
        httpx.Client(follow_redirects=True, trust_env=False) as browser,
        Engine(phone) as device,
    ):
        running.pair(phone, f"phone{int(time.time())}", None)
        page = str(browser.get(running.link).url)
        print(f"A hub of {home.name}, before any tower: {running.megabytes('VmRSS'):.0f} MB")
        browser.get(f"{page}search", params={"q": DESCRIPTIONS[0]}).raise_for_status()
        with closing(Syncer(phone)) as syncer, Engine(home) as watcher:
            for state, backlog in (("idle", 1), ("busy", 300)):
                device.scan(*(next(photos) for _ in range(backlog)))
                syncer.sync()
                acks, pages = [], []
                for _ in range(15):
                    device.scan(next(photos))
                    if state == "idle":
                        until(lambda: not store.has_waiting(watcher._db))
                    acks.append(seconds_of(syncer.sync) * 1000)
                    pages.append(seconds_of(browser.get, page) * 1000)
                    time.sleep(0.5)
                print(f"  {state}: a sync takes {statistics.median(acks):.0f} ms, at most {max(acks):.0f};", end=" ")
                print(f"the timeline {statistics.median(pages):.0f} ms, at most {max(pages):.0f}")
        for text in DESCRIPTIONS:
            browser.get(f"{page}search", params={"q": text}).raise_for_status()
        print(f"  with both towers: {running.megabytes('VmRSS'):.0f} MB, at most {running.megabytes('VmHWM'):.0f}")


def main() -> None:
    parser = parser_with_homes(__doc__)
    parser.add_argument("parts", nargs="*", default=["build", "speed", "scale", "hub"])
    args = parser.parse_args()
    data = args.data.resolve()
    with tempfile.TemporaryDirectory() as folder:
        scratch, homes = Path(folder), args.homes or Path(folder)
        if "build" in args.parts:
            build(scratch)
        if "speed" in args.parts:
            against_float(data, scratch)
        if "scale" in args.parts:
            at_scale(homes / "100000", data, scanned(homes / "flickr8k", data / "tags/flickr8k/images"))
        if "hub" in args.parts:
            for home in (scratch / "none", homes / "100000"):
                hub(home, data, scratch)


if __name__ == "__main__":
    main()
