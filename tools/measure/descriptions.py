"""Search by description, through `Engine.search`: captions in five languages, things that are absent, and likeness."""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from edge import Engine
from tools.datasets import is_test_photo, parser_with_data, rows_of

# Model-labelled as absent from the albums, and chosen before any search was run on them.
ABSENT = (
    *("giraffe", "elephant", "penguin", "camel", "tiger", "crocodile", "koala", "a shark under water", "flamingo"),
    *("pizza", "hamburger", "birthday cake", "pancakes with syrup", "watermelon", "popcorn", "a plate of oysters"),
    *("wedding", "graduation ceremony", "christmas tree", "halloween pumpkin", "fireworks", "a newborn baby"),
    *("basketball game", "tennis", "surfing", "boxing match", "ballet dancer", "scuba diver", "golf", "ice hockey"),
    *("piano", "saxophone", "chess board", "washing machine", "sewing machine", "toothbrush", "microscope"),
    *(
        "tractor",
        "fire truck",
        "hot air balloon",
        "desert dunes",
        "the pyramids of giza",
        "northern lights",
        "volcano erupting",
    ),
    *(
        "Nashorn",
        "Hochzeitstorte",
        "un chat sur un canapé",
        "trompette",
        "žirafa",
        "the kids on the beach with a red kite",
    ),
)


def parser_with_homes(description: str | None) -> argparse.ArgumentParser:
    parser = parser_with_data(description)
    parser.add_argument("--homes", type=Path, help="keep the catalogs here, for the next run")
    return parser


def scanned(home: Path, folder: Path) -> Engine:
    engine = Engine(home)
    engine.enable_large_model()
    engine.scan(folder)
    return engine


def _report(engine: Engine, what: str, captions: Iterable[tuple[str, str]]) -> None:
    places = []
    for file, caption in captions:
        found = [photo.path.name for photo in engine.search(caption, limit=5).photos]
        places.append(found.index(Path(file).name) if Path(file).name in found else 5)
    first, five = (np.mean(np.array(places) < most) for most in (1, 5))
    print(f"{what}: first {first:.3f}, in the first five {five:.3f}, of {len(places):,} captions", flush=True)


def captions(engine: Engine, folder: Path) -> None:
    _report(engine, folder.name, ((row["file"], row["caption"]) for row in rows_of(folder / "captions.csv")))


def other_languages(engine: Engine, data: Path) -> None:
    by_language = defaultdict[tuple[str, str], dict[str, str]](dict)  # each photo's first caption
    for row in rows_of(data / "tags/flickr8k-languages/labels.csv"):
        by_language[row["language"], row["origin"]].setdefault(row["file"], row["caption"])
    for name, own in sorted(by_language.items()):
        _report(engine, ", ".join(name), own.items())


def absent(engine: Engine) -> None:
    found = {text: total for text in ABSENT if (total := engine.search(text).total)}
    print(f"Of {len(ABSENT)} absent things, {len(found)} find something: {found}")


def likeness(engine: Engine) -> None:
    hits, listed = [], []
    for photo in (each for each in engine.photos() if is_test_photo(each.path)):
        same = [each.path.parent == photo.path.parent for each in engine.search(like=photo.id, limit=1000).photos]
        hits.append(sum(same[:10]) / 10)
        listed += same
    print(
        f"Like: precision at 10 {np.mean(hits):.3f}; of all {len(listed) / len(hits):.0f} listed {np.mean(listed):.3f}"
    )


def main() -> None:
    args = parser_with_homes(__doc__).parse_args()
    data = args.data.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        homes = args.homes or Path(scratch)
        absent(scanned(homes / "albums", data / "albums"))
        likeness(scanned(homes / "sun10", data / "tags/sun10"))
        captions(scanned(homes / "coco-val", data / "tags/coco-val/images"), data / "tags/coco-val")
        flickr = scanned(homes / "flickr8k", data / "tags/flickr8k/images")
        captions(flickr, data / "tags/flickr8k")
        other_languages(flickr, data)


if __name__ == "__main__":
    main()
