"""Naming the species of an animal that a fixed camera saw.

Three witnesses are heard: the large model on the animal's crop, the large model on the whole frame, and the camera's
head for crops. Their weights are fitted on photos that the head was not fitted on. Each name also has a bias, for how
often cameras meet that species, and for how well the name fits any dim, grainy picture.

The model cannot tell a fox from a coyote at night, so species that do not live in the camera's part of the world are
ruled out.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.objects.kinds import exactness, kind_of
from edge.records import Kind
from edge.settings import LARGE_MODEL
from edge.util.vectors import Floats
from edge.vision.manifest import SHIPPED
from edge.vision.siglip.margins import TEMPERATURE
from edge.vision.tagger import softmax, times
from edge.vision.vocabulary import words

SPECIES_FILE = SHIPPED / LARGE_MODEL / "species.npz"
CROP_MARGIN = 1.8  # wider than the small model's: what moved is often only part of the animal
MIN_CHANCE = 0.5  # below it, the word above is tried: "roe deer", or else "deer"
MIN_CHANCE_IF_UNKNOWN = 0.9  # for something that the camera did not take for an animal
_TOO_GENERAL = ("animal", "wildlife")


# Parts of the world, each by the latest solar time there, in hours from Greenwich.
WORLD_PARTS = {"the Americas": -2, "Europe and Africa": 3.2, "Asia and Oceania": inf}


def world_part(hours_east: float) -> int:
    """Return the place in `WORLD_PARTS` of a longitude or a time zone."""
    return next(at for at, latest in enumerate(WORLD_PARTS.values()) if hours_east <= latest)


class Species(NamedTuple):
    name: str
    chance: float


class SpeciesJudger:
    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.names: list[str] = arrays["names"].tolist()  # some are of no animal, such as "person"
        self._texts = (arrays["texts"].astype(np.float32) * TEMPERATURE).T
        self._weights, self._biases = arrays["weights"], arrays["biases"]
        self._lives_in = arrays["lives_in"]  # by part of the world, then by name
        self._lineages = [(name, *words()[name].ancestors) if name in words() else () for name in self.names]

    def testimony(self, crop: Floats, frame: Floats, cameras_name: str) -> Floats:
        """Return what each of the three witnesses says for each name."""
        is_named = [cameras_name in lineage and cameras_name not in _TOO_GENERAL for lineage in self._lineages]
        return np.array([times(crop, self._texts), times(frame, self._texts), is_named], np.float32)

    def species_of(
        self, cameras_name: str, kind: Kind, crop: Floats, frame: Floats, part: int | None
    ) -> Species | None:
        """Return the most exact name that is likely enough, or `None` to leave the camera's.

        `part` is the camera's part of the world, if that is known.
        """
        if kind not in ("animal", "unknown") or (cameras_name not in words() and cameras_name != "unknown"):
            return None  # a name from the owner's own classifier stays
        shares = defaultdict[str, float](float)
        log_odds = times(self._weights, self.testimony(crop, frame, cameras_name)) + self._biases
        chances = softmax(log_odds if part is None else np.where(self._lives_in[part], log_odds, -inf))
        for lineage, chance in zip(self._lineages, chances.tolist(), strict=True):
            for name in lineage:
                shares[name] += chance
        needed = MIN_CHANCE if kind == "animal" else MIN_CHANCE_IF_UNKNOWN
        likely = [name for name, share in shares.items() if share > needed and kind_of(name) == "animal"]
        name = max(likely, key=exactness, default=None)
        return None if name is None or name in _TOO_GENERAL else Species(name, round(min(shares[name], 1), 2))


@cache
def shipped_species_judger() -> SpeciesJudger:
    with np.load(SPECIES_FILE) as arrays:
        return SpeciesJudger(arrays)
