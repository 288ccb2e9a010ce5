"""Which kind of object a name is, and how exact a name it is."""

import math

from edge.records import KINDS, Kind
from edge.vision.vocabulary import words


def kind_of(name: str) -> Kind:
    """Return the kind that one of the vocabulary's words belongs to. Any other name's is unknown."""
    word = words().get(name)
    return next((kind for kind in KINDS if word and kind in (word.name, *word.ancestors)), "unknown")


def exactness(name: str) -> float:
    """Rank a name: "robin" is above "bird", and a user's own word is above all."""
    return len(words()[name].ancestors) if name in words() else math.inf
