"""The known people, each as a few vectors."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.util.vectors import unit

Floats = NDArray[np.float32]

MAX_TEMPLATES = 8  # of a person, besides their mean


def unpacked(vectors: Sequence[bytes]) -> Floats:
    """Turn stored int8 vectors of one model into unit rows."""
    return unit(np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), -1).astype(np.float32))


def templates_of(faces: Floats, limit: int = MAX_TEMPLATES) -> Floats:
    """Return the mean of a person's faces, and the means of their most different looks: with glasses, as a child."""
    mean = unit(faces.mean(axis=0))
    seeds = [int((faces @ mean).argmax())]
    while len(seeds) < min(limit, len(faces)):
        seeds.append(int((faces @ faces[seeds].T).max(axis=1).argmin()))
    nearest = (faces @ faces[seeds].T).argmax(axis=1)
    looks = [unit(faces[nearest == look].mean(axis=0)) for look in sorted(set(nearest.tolist()))]
    return np.array([mean, *looks] if len(looks) > 1 else [mean])


class Gallery(NamedTuple):
    people: list[str]
    templates: Floats
    starts: NDArray[np.intp]  # of each person's rows

    @classmethod
    def of(cls, templates: Mapping[str, Floats]) -> "Gallery":
        people = sorted(templates)
        sizes = [len(templates[person]) for person in people]
        return cls(people, np.concatenate([templates[person] for person in people]), np.cumsum([0, *sizes[:-1]]))

    def best(self, likeness: Floats) -> Floats:
        """Reduce each face's likeness to each template to its likeness to each person."""
        return np.asarray(np.maximum.reduceat(likeness, self.starts, axis=1))
