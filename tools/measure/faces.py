"""Faces through the whole engine: naming on LFW at the default thresholds, the cost, and grouping at scale."""

import hashlib
import shutil
import tempfile
import time
import tracemalloc
from collections import defaultdict
from pathlib import Path

import numpy as np

from edge import Engine
from edge.people import matches as face_matches
from edge.people import store as face_store
from edge.people.grouping import NEW, grouped
from edge.util.vectors import unit
from tools.datasets import face_models, parser_with_data, rows_of
from tools.measure.memory import peak_megabytes
from tools.measure.speed import seconds_of

DRAWS = 5
NAMED_PHOTOS = 3
ROUNDS = 7
MANY_FACES = 50_000


def _is_held_out(identity: str) -> bool:
    """The thresholds were chosen on the other half."""
    return hashlib.sha1(identity.encode()).digest()[0] % 2 == 1


def naming(engine: Engine, folder: Path) -> None:
    rows, random = rows_of(folder / "labels.csv"), np.random.default_rng(0)
    engine.scan(folder)
    key_of = {row["file"]: engine._photo(folder / row["file"]) for row in rows}
    files_of, outcomes = defaultdict(list), defaultdict(list)
    for row in (row for row in rows if row["role"] == "known"):
        files_of[row["identity"]].append(row["file"])
    identity_of = {engine.photo(folder / row["file"]).id: row["identity"] for row in rows}
    engine.people.groups()
    groups = [
        [identity_of[engine.people._id_of(face)] for face in face_store.in_group(engine._db, group) if not face.number]
        for group, _ in face_store.largest_groups(engine._db, 0, -1)
    ]
    largest = [max(group.count(identity) for group in groups) for identity in files_of]
    mixed = sum(len(set(group)) > 1 for group in groups)
    print(f"Unnamed, a person's largest group has {np.mean(largest):.1f} of their 15 faces; {mixed} groups are mixed")
    for _ in range(DRAWS):
        named = {identity: random.choice(files, NAMED_PHOTOS, replace=False) for identity, files in files_of.items()}
        for identity, files in named.items():
            engine.people.name(identity, *(folder / file for file in files))
        seen = face_matches.of_photos(engine._db, key_of.values())
        for row in (row for row in rows if row["file"] not in named.get(row["identity"], ())):
            name = next((each.name for each in seen[key_of[row["file"]]] if each.number == 0), None)
            found = {"right": name == row["identity"], "wrong": name not in (None, row["identity"])}
            for part in ("All", *["Held out"] * _is_held_out(row["identity"])):
                for outcome, value in found.items() if row["role"] == "known" else [("strangers named", bool(name))]:
                    outcomes[part, outcome].append(value)
        for _ in named:
            engine.undo()
    for (part, outcome), values in sorted(outcomes.items()):
        print(f"{part}, {outcome}: {np.mean(values):.2%} of {len(values) // DRAWS}")


def cost(data: Path, scratch: Path) -> None:
    with Engine(scratch / "off") as off, Engine(scratch / "on") as on:
        on.people.enable(*face_models(data))
        for name in ("formats/fullsize", "albums/park-walk"):
            on.scan(data / name)
            paths = [photo.path for photo in on.photos() if not face_store.of_photos(on._db, [on._photo(photo.id)])]
            rounds = []
            for _ in range(1 + ROUNDS):
                for engine in (off, on):
                    engine.remove_photos(*(photo.id for photo in engine.photos()))
                rounds.append([seconds_of(lambda e, p: e.scan(*p, jobs=1), engine, paths) for engine in (off, on)])
            print(
                f"{len(paths)} of {name} without faces: {np.median([b / a for a, b in rounds[1:]]):.2f} times the cost"
            )
            on.remove_photos(*paths)
        on.remove_photos(*(photo.id for photo in on.photos()))
    for name in ("formats/fullsize", "faces/boxes", "formats/other/IMG_5195.HEIC", "formats/other/Issue_649.avif"):
        peaks = []
        for jobs in ("1", "2"):
            shutil.copytree(scratch / "on", home := scratch / "memory")
            peaks.append(peak_megabytes("edge", "--home", home, "scan", "--jobs", jobs, data / name))
            shutil.rmtree(home)
        print("Peak memory on {}: {:.0f} MB with one job, {:.0f} with two".format(name, *peaks))


def grouping() -> None:
    """Simulated: half of the faces are of 200 people, and each of the rest is a passer-by."""
    random = np.random.default_rng(0)
    person = np.where(random.random(MANY_FACES) < 0.5, random.integers(200, size=MANY_FACES), np.arange(MANY_FACES))
    vectors = unit(
        random.standard_normal((MANY_FACES, 192), np.float32)[person]
        + 0.6 * random.standard_normal((MANY_FACES, 192), np.float32)
    )
    tracemalloc.start()
    start, labels = time.perf_counter(), grouped(vectors, np.full(MANY_FACES, NEW), 0.62)
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    print(
        f"Grouping {MANY_FACES:,} faces of {len(set(person)):,} people:"
        f" {len(set(labels)):,} groups, {seconds:.0f} s, {peak / 1e6:.0f} MB"
    )


def main() -> None:
    data = parser_with_data(__doc__).parse_args().data.resolve()
    with tempfile.TemporaryDirectory() as scratch, Engine(Path(scratch, "lfw")) as engine:
        engine.people.enable(*face_models(data))
        naming(engine, data / "faces/lfw")
        cost(data, Path(scratch))
    grouping()


if __name__ == "__main__":
    main()
