"""The three ways of grouping photos, by the names that a person chooses them by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from edge.errors import UsageError
from edge.events.clustering.offline import Agglomerative, Louvain
from edge.events.clustering.stream import RULES, Clustering, Points, Rules, cluster
from edge.records import Exposure
from edge.util.extras import need
from edge.util.wording import joined

STREAMING, AGGLOMERATIVE, LOUVAIN = METHODS = ("streaming", "agglomerative", "louvain")


class Clusterer(Protocol):
    def cluster(self, points: Points, forced_breaks: NDArray[np.bool_] | None = None) -> Clustering: ...


@dataclass(frozen=True)
class Streaming:
    rules: Rules = RULES

    def cluster(self, points: Points, forced_breaks: NDArray[np.bool_] | None = None) -> Clustering:
        return cluster(points, self.rules, forced_breaks)


def clusterer_named(method: str, attributes: Sequence[str] = ()) -> Clusterer:
    if method not in METHODS:
        raise UsageError(f"there is no method {method!r}; the methods are {joined(METHODS)}")
    if unknown := [name for name in attributes if name not in Exposure._fields]:
        raise UsageError(f"there is no EXIF attribute {unknown[0]!r}; they are {joined(Exposure._fields)}")
    if attributes and method != AGGLOMERATIVE:
        raise UsageError(f"only {AGGLOMERATIVE} clustering takes EXIF attributes")
    if method == STREAMING:
        return Streaming()
    need(f"{method} clustering (`edgetag recluster {STREAMING}` does not)", "learn")
    return Louvain() if method == LOUVAIN else Agglomerative(tuple(attributes))
