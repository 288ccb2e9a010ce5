"""Similar photos, duplicates, receipts and screenshots; and search's speed in a simulated catalog of 100,000."""

import os
import statistics
import tempfile
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image

from edge import Engine
from edge.events.exclusions import EXCLUDED_TAGS
from edge.ingest.analysis import Observation
from edge.media.formats import is_photo
from edge.records import Embedding, Position, Stamp
from edge.search import duplicates
from edge.search.similarity import example_in_catalog, features_of
from edge.util.times import HOUR_S
from tools.datasets import is_test_photo, parser_with_data
from tools.measure.latency import START_S
from tools.measure.memory import peak_megabytes
from tools.measure.speed import seconds_of
from tools.simulated import as_another, image_of, import_all, observe_files, with_image

LARGE_PHOTOS = 100_000
QUERIES = ("dog beach 2023", "lunch in osaka", "animals", "outdoors", "person june", "zebrra", "")


def similar(engine: Engine, folder: Path) -> None:
    """Each feature alone ranks the whole set. The tag head was fitted on its training photos; the weights on none."""
    engine.scan(folder)
    path_of = {engine._photo(photo.id): photo.path for photo in engine.photos()}
    precision = defaultdict[tuple[str, str], list[float]](list)
    for key, path in path_of.items():
        others = np.array([each for each in path_of if each != key])
        features = features_of(engine._db, example_in_catalog(engine._db, key), others.tolist())
        rankings = {name: others[np.argsort(-scores)] for name, scores in features.items()}
        found = np.array([engine._photo(each.id) for each in engine.search(like=path, limit=10).photos], int)
        for name, keys in (rankings | {"fused": found}).items():
            hits = [path_of[each].parent == path.parent for each in keys[:10]]
            precision["test" if is_test_photo(path) else "training", name].append(sum(hits) / 10)
    print(
        "Precision at 10:",
        ", ".join(f"{' '.join(name)} {np.mean(found):.3f}" for name, found in sorted(precision.items())),
    )


def copies(engine: Engine, originals: Path, folder: Path) -> None:
    """Every other photo gets one copy: resized, recompressed, cropped by up to a tenth on each side, or all three."""
    folder.mkdir()
    random, wanted = np.random.default_rng(0), set()
    for number, path in enumerate(sorted(originals.iterdir())[::2]):
        picture, kind = Image.open(path).convert("RGB"), number % 4
        if kind >= 2:
            left, top, right, bottom = (random.uniform(0.01, 0.1, 4) * (2 * picture.size)).tolist()
            picture = picture.crop((left, top, picture.width - right, picture.height - bottom))
        if kind in (0, 3):
            picture = picture.resize((picture.width * 3 // 5, picture.height * 3 // 5))
        picture.save(folder / f"{path.stem}.jpg", quality=35 if kind in (1, 3) else 85)
        wanted.add(path.stem)
    engine.scan(originals, folder)
    pairs = [pair for group in engine.duplicates().groups for pair in combinations(group, 2)]
    right = sum(one.path.stem == other.path.stem for one, other in pairs)
    print(f"Copies: recall {right / len(wanted):.3f}, precision {right / len(pairs):.3f}")


def hikes(engine: Engine, folder: Path) -> None:
    engine.scan(folder)
    for group in engine.duplicates().groups:
        print("Grouped among the hikes:", ", ".join(f"{each.path.name} ({each.taken})" for each in group))


def exclusions(engine: Engine, data: Path) -> None:
    """By the picture alone, though a screenshot's name usually gives it away too."""
    for name in ("tags/receipts", "tags/screenshots", "tags/coco", "tags/food25", "albums"):
        paths = [path for path in (data / name).rglob("*.*") if is_photo(path)]
        paths = [path for path in paths if name == "albums" or is_test_photo(path)]
        found = sum(any(tag.name in EXCLUDED_TAGS for tag in engine.tag(path)) for path in paths)
        print(f"Kept out of events in {name}: {found} of {len(paths)}")


def fill_with_simulated(engine: Engine, folder: Path) -> None:
    """Real tags and thumbnails, repeated. Each embedding is a blend of three real ones, so that few are alike."""
    real = observe_files(sorted(folder.iterdir()))
    embeddings = filter(None, (image_of(each).embedding for each in real))
    vectors = np.array([np.frombuffer(each.values, np.int8) for each in embeddings], np.float64)
    random, spots = np.random.default_rng(0), (Position(34.69, 135.5), Position(48.86, 2.29), Position(43.73, 7.42))

    def simulated(number: int) -> Observation:
        template, event = real[number % len(real)], number // 20
        blend = vectors[random.integers(len(vectors), size=3)].mean(axis=0).astype(np.int8).tobytes()
        template = with_image(template, embedding=Embedding(image_of(template).version, 1, blend))
        stamp = Stamp("exif", START_S + event * 17 * HOUR_S + number % 20 * 120)
        path = f"/simulated/{2000 + number // 5000}/day {number // 100}/IMG_{number}.jpg"
        return as_another(template, path, id=os.urandom(16).hex(), stamp=stamp, position=spots[event % 3])

    import_all(engine.settings, map(simulated, range(LARGE_PHOTOS)))
    engine.status()


def at_scale(engine: Engine, folder: Path) -> None:
    fill_with_simulated(engine, folder)
    print(f"The first search: {seconds_of(engine.search, 'cat') * 1000:.0f} ms")
    print(
        "Then, with facets:", ", ".join(f'"{text}" {seconds_of(engine.search, text) * 1000:.0f} ms' for text in QUERIES)
    )
    print(f"Two filters: {seconds_of(engine.search, '', {'place': ['Osaka'], 'tag': ['person']}) * 1000:.0f} ms")
    first, *later = (
        seconds_of(lambda name: engine.search(like=name), photo.id) * 1000 for photo in engine.search().photos[:11]
    )
    print(f"Similar photos: {first:.0f} ms at first, then {statistics.median(later):.0f} ms")
    seconds = seconds_of(duplicates.propose, engine._db)
    print(f"Duplicate candidates: {seconds:.0f} s for {engine._db.value('SELECT count(*) FROM twins'):,} pairs")
    megabytes = peak_megabytes("edge", "--home", engine.settings.home, "search", "--like", engine.search().photos[0].id)
    print(f"`search --like`: {megabytes:.0f} MB")


def main() -> None:
    data = parser_with_data(__doc__).parse_args().data.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        engines = [Engine(Path(scratch, name)) for name in "abcd"]
        similar(engines[0], data / "tags/sun10")
        copies(engines[1], data / "tags/flickr8k/images", Path(scratch, "copies"))
        hikes(engines[2], data / "albums/hikes")
        exclusions(engines[2], data)
        at_scale(engines[3], data / "tags/coco/images")


if __name__ == "__main__":
    main()
