"""Agglomerative and Louvain clustering, after S. Balakrishna (UC Irvine, 2016).

Both work on a sparse graph that joins each photo to a few later ones. No edge crosses a long pause, so each stretch
between two pauses is clustered on its own, and a new photo disturbs nothing beyond it.

>>> hours = np.array([12.0, 12.2, 12.5, 19.0, 19.1])
>>> unknown = np.full(5, np.nan)
>>> points = Points(hours * 3600, unknown, unknown, unknown, np.zeros(5, np.uint8))
>>> Louvain().cluster(points).labels.tolist(), Agglomerative().cluster(points).labels.tolist()
([0, 0, 0, 3, 3], [0, 0, 0, 3, 3])
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from edge.events.clustering.stream import Clustering, Points
from edge.records import Exposure
from edge.util.geography import EARTH_RADIUS_KM
from edge.util.times import HOUR_S

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

# A photo is joined to those this many places later. The long steps keep a crowded event from being a mere chain.
_STEPS = (1, 2, 3, 4, 8, 16, 32, 64, 128)
# How far apart each EXIF attribute may put two photos, as a share of the distance at which events part.
_FLASH_DISTANCE = 0.3
_DISTANCE_A_STOP = 0.1


def _filled(moment: Floats, values: Floats) -> Floats:
    """Fill each unknown value from the photo nearest in time, so that a photo never bridges two places."""
    known = np.flatnonzero(~np.isnan(values))
    if not len(known):
        return np.zeros(len(values))
    halfway = (moment[known[1:]] + moment[known[:-1]]) / 2
    return np.asarray(values[known[np.searchsorted(halfway, moment)]])


def _positions_km(points: Points) -> Floats:
    lat, lon = (np.radians(_filled(points.moment, axis)) for axis in (points.lat, points.lon))
    directions = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    return np.asarray(EARTH_RADIUS_KM * directions)


def _edges(count: int) -> tuple[Indices, Indices]:
    earlier = np.concatenate([np.arange(max(0, count - step)) for step in _STEPS])
    return earlier, np.concatenate([np.arange(step, count) for step in _STEPS])


def _by_stretch(
    points: Points, pause_s: float, forced: NDArray[np.bool_] | None, group: Callable[[list[Points]], Indices]
) -> Clustering:
    """Cut the photos into stretches at long pauses, and cluster within each.

    `group` gives each photo of all the stretches a number.
    """
    breaks = np.diff(points.moment, prepend=points.moment[:1]) > pause_s
    breaks = breaks if forced is None else breaks | forced
    bounds = pairwise([0, *(np.flatnonzero(breaks[1:]) + 1).tolist(), len(breaks)])
    groups = group([points.part(*each) for each in bounds]) if len(breaks) > 1 else np.arange(len(breaks))
    _, openers, inverse = np.unique(groups, return_index=True, return_inverse=True)
    return Clustering(openers[inverse], breaks.astype(np.uint8))


@dataclass(frozen=True)
class Agglomerative:
    """Single linkage, cut where photos are `pause_s` or `km` apart, or a mix of the two."""

    attributes: tuple[str, ...] = ()  # fields of `Exposure`
    pause_s: float = 4 * HOUR_S
    km: float = 13

    def _features(self, points: Points, number: int) -> Floats:
        columns = [(points.moment - points.moment[0]) / self.pause_s, _positions_km(points) / self.km]
        for name, values in zip(Exposure._fields, () if points.exposure is None else points.exposure.T, strict=False):
            if name in self.attributes:
                apart = values * _FLASH_DISTANCE if name == "flash" else np.log2(values) * _DISTANCE_A_STOP
                columns.append(_filled(points.moment, apart))
        # The last column keeps the stretches apart, so that one call can cluster them all.
        return np.column_stack([*columns, np.full(len(points.moment), 2 * number)])

    def _group(self, stretches: list[Points]) -> Indices:
        from scipy.sparse import coo_array
        from sklearn.cluster import AgglomerativeClustering

        features = np.vstack([self._features(points, number) for number, points in enumerate(stretches)])
        earlier, later = _edges(len(features))
        graph = coo_array((np.ones(len(earlier)), (earlier, later)), (len(features), len(features)))
        linkage = AgglomerativeClustering(None, linkage="single", distance_threshold=1, connectivity=graph)
        return np.asarray(linkage.fit_predict(features))

    def cluster(self, points: Points, forced_breaks: NDArray[np.bool_] | None = None) -> Clustering:
        return _by_stretch(points, self.pause_s, forced_breaks, self._group)


@dataclass(frozen=True)
class Louvain:
    """Photos within `pause_s` and `km` are joined, with weight 1 / (1 + d) for their distance in space and time."""

    pause_s: float = 2 * HOUR_S
    km: float = 13
    resolution: float = 0.04
    unit_s: float = 600
    unit_km: float = 0.5

    def _communities(self, points: Points) -> Indices:
        import networkx

        (earlier, later), places = _edges(len(points.moment)), _positions_km(points)
        seconds = points.moment[later] - points.moment[earlier]
        km = np.linalg.norm(places[later] - places[earlier], axis=1)
        weights, near = 1 / (1 + seconds / self.unit_s + km / self.unit_km), (seconds <= self.pause_s) & (km <= self.km)
        graph = networkx.empty_graph(len(places))
        graph.add_weighted_edges_from(zip(*(each[near].tolist() for each in (earlier, later, weights)), strict=True))
        groups = np.empty(len(places), np.int64)
        for number, members in enumerate(
            networkx.community.louvain_communities(graph, resolution=self.resolution, seed=0)
        ):
            groups[list(members)] = number
        return groups

    def _group(self, stretches: list[Points]) -> Indices:
        """Cluster the stretches one by one, or modularity would depend on the size of the whole archive."""
        starts = accumulate((len(points.moment) for points in stretches), initial=0)
        return np.concatenate([start + self._communities(each) for each, start in zip(stretches, starts, strict=False)])

    def cluster(self, points: Points, forced_breaks: NDArray[np.bool_] | None = None) -> Clustering:
        return _by_stretch(points, self.pause_s, forced_breaks, self._group)
