"""Which kind of event each class of tags/ stands for, and events composed of such photos.

People sorted the photos into the classes. The step from a class to an event label is model-labelled.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from tools.datasets import rows_of

Item = TypeVar("Item")

CLASSES = {
    "Meal": ("food25", "food3"),  # whole sets
    "Meeting": ("Meeting", "office", "computer_room"),
    "Sightseeing": ("art_gallery", "windmill", "tower"),
    "Urban Walk": ("street", "tallbuilding", "alley", "inside_city"),
    "Entertainment": ("Concerts", "Festival", "Parade", "auditorium"),
    "Hike": ("mountain", "forest", "rainforest", "waterfall", "landscape"),
    "Beach": ("beach", "coast", "ocean"),
    "Party": ("Celebration_Or_Party",),
    "Sports": (
        *("Soccer", "basketball", "football", "tennis", "running", "stadium"),
        *("baseball_field", "football_stadium", "ice_skating", "tennis_court"),
    ),
    "Shopping": ("store",),
    "At Home": ("bedroom", "kitchen", "livingroom", "livingRoom"),
    "Wildlife": ("antlers", "bear", "birds", "tiger", "whales", "zebra"),
}
_LOOK_OF = {name: look for look, names in CLASSES.items() for name in names}


def classes_of_photos(data: Path) -> dict[Path, tuple[str, str | None]]:
    """Each photo that people gave one class: that class, and the look that it stands for, if any."""
    found = {}
    for listing in sorted((data / "tags").resolve().glob("*/labels.csv")):
        for row in rows_of(listing) if not listing.parent.name.startswith("coco") else ():
            if row.get("label") and ";" not in row["label"]:
                look = _LOOK_OF.get(listing.parent.name, _LOOK_OF.get(row["label"]))
                found[listing.parent / row.get("file", row.get("photo", ""))] = row["label"], look
    return found


def compose(
    pools: Mapping[str, Sequence[Item]], look: str, size: int, strays: int, random: np.random.Generator
) -> list[Item]:
    """Different photos of one look, but for `strays` that are each of some other."""
    others = [pool for name, pool in pools.items() if name != look]
    photos = [pools[look][at] for at in random.choice(len(pools[look]), size - strays, replace=False)]
    photos += [others[at][random.integers(len(others[at]))] for at in random.integers(len(others), size=strays)]
    return [photos[at] for at in random.permutation(size)]
