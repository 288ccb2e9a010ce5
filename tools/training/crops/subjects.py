"""The subjects that the detector found in the training photos, with the most exact name that is known for each."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from edge.objects.crop_head import NOTHING
from edge.objects.kinds import kind_of
from edge.objects.rects import Rect
from tools.datasets import rows_of

SURE_SCORE = 0.85
# The head's names. "animal", "bird" and "vehicle" stand for all that has no name of its own here.
NAMES = (
    *(NOTHING, "person", "parcel", "vehicle", "car", "truck", "bus", "bicycle", "motorcycle", "boat"),
    *("animal", "cat", "dog", "horse", "cow", "sheep", "rabbit", "fox", "deer", "squirrel", "bear", "lynx"),
    *("hedgehog", "badger", "raccoon", "wild boar", "rat", "marten"),
    *("bird", "chicken", "duck", "heron", "pigeon", "crow", "magpie", "robin", "tit", "woodpecker"),
)
_OF_COMMON_ANIMALS = ("coco", "flickr8k")  # elsewhere the detector would call a deer a cow


class Subject(NamedTuple):
    name: str
    box: Rect
    is_sure: bool


@cache
def _labels_beside(folder: Path) -> dict[str, str]:
    listing = folder / "labels.csv"
    return {row["file"]: row["label"] for row in rows_of(listing)} if listing.exists() else {}


def filed_under(path: Path) -> str:
    """Return a photo's label, from a labels.csv beside it or else its folder."""
    return _labels_beside(path.parent).get(path.name, path.parent.name)


def species_of(path: Path) -> str | None:
    """Return the animal that a photo is filed under, if the head has a name for it."""
    label = filed_under(path)
    return label if label in NAMES and kind_of(label) == "animal" else None


def _name_of(detected: str, folder: str, path: Path) -> str:
    kind = kind_of(detected)
    if kind == "animal" and folder not in _OF_COMMON_ANIMALS:
        return species_of(path) or ("bird" if detected == "bird" else "animal")
    return detected if detected in NAMES else kind


def labelled_photos(cache: Path) -> Iterator[tuple[str, Path, list[Subject]]]:
    """Yield each photo that `label_boxes` has seen: its folder's name, its path and its subjects."""
    for file in sorted(cache.glob("*.boxes.json")):
        folder = file.name.removesuffix(".boxes.json")
        for text, boxes in json.loads(file.read_text()).items():
            path = Path(text)
            yield (
                folder,
                path,
                [Subject(_name_of(name, folder, path), Rect(*box), score >= SURE_SCORE) for name, score, box in boxes],
            )
