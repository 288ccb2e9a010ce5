"""Visits: grouping a fixed camera's photos of objects, and summing up who came."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.objects.kinds import exactness, kind_of
from edge.objects.records import FoundObject, VisitPart
from edge.records import KINDS, Kind, Tag
from edge.util.text import tag_key
from edge.util.times import from_seconds
from edge.util.wording import joined

CLIP_JOINS_S = 60  # a trail camera films just after its stills
MAX_NAMES_IN_TITLE = 3
_PLURALS = {"person": "people", "goose": "geese", "deer": "deer", "sheep": "sheep", "wild boar": "wild boar"}
_PREPOSITIONS = {
    **dict.fromkeys(("garden", "yard", "backyard", "driveway", "garage", "shed", "barn", "coop", "field"), "in"),
    **dict.fromkeys(("orchard", "meadow", "forest", "woods", "hall", "room", "kitchen", "attic", "bed"), "in"),
    **dict.fromkeys(("lawn", "path", "porch", "patio", "terrace", "deck", "balcony", "roof", "steps"), "on"),
    **dict.fromkeys(("drive", "street", "road", "pavement", "sidewalk", "trail", "doorstep", "fence", "wall"), "on"),
}


class Visit(NamedTuple):
    """What a visit's photos say together."""

    visitors: Sequence[tuple[str, Kind, int]]  # each name with its kind and how many, the surest first
    most_in_view: int  # at once
    zones: Sequence[str]
    open_for_s: int  # it is over unless another photo follows within this time

    @classmethod
    def from_json(cls, text: str) -> "Visit":
        """Read a visit as the catalog stores it."""
        return cls(*json.loads(text))

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(dict.fromkeys(kind for _, kind, _ in self.visitors))


def cluster_visits(moments: NDArray[np.float64], joins_s: Sequence[int]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Return for each photo the index of its visit's first photo, and whether it is that."""
    starts = np.diff(moments, prepend=-np.inf) > np.array(joins_s)
    return np.maximum.accumulate(np.where(starts, np.arange(len(starts)), 0)), starts


def _as_last_known(photos: Sequence[Sequence[FoundObject]]) -> list[list[FoundObject]]:
    """Give each tracked object what it was taken for in the end: its first glimpse may have been of something else."""
    latest = {each.track: each for objects in photos for each in objects}
    return [[each if each.track is None else latest[each.track] for each in objects] for objects in photos]


def _visitors_of_kind(kind: Kind, photos: Sequence[Sequence[FoundObject]]) -> list[tuple[float, str, int]]:
    """Return the names that a kind's objects have, each with its weight and how many there are."""
    weights, most = defaultdict[str, float](float), Counter[str]()
    for objects in photos:
        most |= Counter(each.name for each in objects if each.kind == kind)
        for each in (each for each in objects if each.kind == kind):
            weights[each.name] += 0.01 + each.score
    # One animal that is a fox in three photos, a cat in one and unsure in two is a fox.
    in_view = max(sum(each.kind == kind for each in objects) for objects in photos)
    visitors = []
    for name in sorted(weights, key=lambda name: (name == kind, -weights[name], name)):
        if in_view > 0:
            visitors.append((weights[name], name, min(most[name], in_view)))
            in_view -= most[name]
    return visitors


def sum_up(photos: Sequence[Sequence[FoundObject]], parts: Sequence[VisitPart]) -> Visit:
    """Sum up a visit from the objects of its photos, and what those say of it. Both are in order of time."""
    photos = _as_last_known(photos)
    found = [(*each, kind) for kind in KINDS for each in _visitors_of_kind(kind, photos)]
    if any(name != "unknown" for _, name, _, _ in found):
        found = [each for each in found if each[1] != "unknown"]
        photos = [[each for each in objects if each.name != "unknown"] for objects in photos]
    return Visit(
        visitors=[(name, kind, count) for _, name, count, kind in sorted(found, key=lambda each: -each[0])],
        most_in_view=max(map(len, photos)),
        zones=list(dict.fromkeys(zone for part in parts for zone in part.zones)),
        open_for_s=parts[-1].open_for_s if all(part.open_for_s for part in parts) else 0,
    )


def _counted(name: str, count: int) -> str:
    if name == "unknown":
        return "something"
    if count == 1:
        return name
    return f"{count} {_PLURALS.get(name) or name + ('es' if name.endswith(('s', 'x', 'ch', 'sh')) else 's')}"


def _where(place: str) -> str:
    """Word a zone or a camera's name as a place: "in the garden", "at the front door", "at Hide 2"."""
    preposition = _PREPOSITIONS.get(place.lower().split()[-1], "at")
    article = "the " if place.islower() and not place.startswith("the ") and not place[-1].isdigit() else ""
    return f"{preposition} {article}{place}"


def title_of(visit: Visit, camera_name: str | None, start_s: int | None) -> str:
    """Return a title such as "Fox in the garden, 23:14". It has no time if the camera's clock was not set."""
    who = joined([_counted(name, count) for name, _, count in visit.visitors[:MAX_NAMES_IN_TITLE]])
    place = next(iter(visit.zones), camera_name or "").replace("_", " ").strip()
    when = "" if start_s is None else f", {from_seconds(start_s):%H:%M}"
    return f"{who[0].upper()}{who[1:]}{f' {_where(place)}' if place else ''}{when}"


def corrected(objects: Sequence[FoundObject], tags: Mapping[str, Tag]) -> list[FoundObject]:
    """Rename a photo's objects whose tag a person has removed: by a word that they added, else by what is left."""
    added = [key for key, tag in tags.items() if tag.source == "user" and kind_of(key) != "unknown"]

    def renamed(each: FoundObject) -> FoundObject:
        name = max(added, key=exactness, default=each.kind if each.kind in tags else "unknown")
        return FoundObject(name, kind_of(name), each.score, each.box, each.track)

    is_generic = {each: each.name == each.kind and any(kind_of(key) == each.kind for key in added) for each in objects}
    return [each if tag_key(each.name) in tags and not is_generic[each] else renamed(each) for each in objects]
