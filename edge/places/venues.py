"""How near an event's photos are to named places, and whether they are clearly at one."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from math import cos, radians
from typing import NamedTuple

import numpy as np

from edge.records import HOME, NamedPlace, Position, Venue
from edge.util.geography import METRES_PER_DEGREE, distance_km
from edge.util.text import tag_key

REACH_M = 100
HALF_NEARNESS_M = 25  # about a phone's error among buildings
# A nature park has villages in it, so being inside says less.
VAST_M2, VAST_NEARNESS = 10e6, 0.5
CLEAR_NEARNESS = 0.55
RIVAL_SHARE = 0.5
INSIDE_SHARE = 0.8
MAX_SITES = 12
OWN = "own"  # the category of a place that a person has named, other than Home


class Site(NamedTuple):
    """A venue as one event's photos see it."""

    name: str
    category: str
    nearness: float  # from 0 to 1
    area_m2: float | None  # if the photos are inside it


class Surroundings(NamedTuple):
    categories: dict[str, float]
    sites: list[Site]  # the nearest first


def distances_m(position: Position, venues: Sequence[Venue]) -> list[float]:
    """Measure the distance to each venue's outline, which is 0 from inside.

    All are handled in one pass, since a town centre has dozens.
    """
    if not venues:
        return []
    edges = np.frombuffer(b"".join(venue.edges for venue in venues), "<f4").reshape(-1, 2, 2).astype(float)
    starts = np.cumsum([0, *(len(venue.edges) // 16 for venue in venues[:-1])])
    ends = (edges[..., 1] - position.lon) * cos(radians(position.lat)) + 1j * (edges[..., 0] - position.lat)
    first, along = ends[:, 0], ends[:, 1] - ends[:, 0]
    share = (-(first * along.conj()).real / (np.abs(along) ** 2 + 1e-30)).clip(0, 1)
    distance = np.minimum.reduceat(np.abs(first + share * along), starts) * METRES_PER_DEGREE
    # An outline winds around a point inside it an odd number of times.
    turns = np.add.reduceat(np.angle(ends[:, 1] * first.conj()), starts) / (2 * np.pi)
    return [float(each) for each in np.where(np.rint(turns) % 2, 0, distance)]


def _sites_at(
    position: Position, near: Callable[[Position, float], list[Venue]], own: Sequence[NamedPlace]
) -> list[Site]:
    venues, sites = near(position, REACH_M), []
    for venue, metres in zip(venues, distances_m(position, venues), strict=True):
        if metres <= REACH_M:
            nearness = (VAST_NEARNESS if venue.area_m2 > VAST_M2 else 1) / (1 + (metres / HALF_NEARNESS_M) ** 2)
            sites.append(
                Site(venue.name, venue.category, nearness, None if metres or not venue.area_m2 else venue.area_m2)
            )
    for place in own:
        if 1000 * distance_km(*position, *place.position) <= place.radius_m:
            sites.append(Site(place.name, HOME if tag_key(place.name) == HOME else OWN, 1, np.pi * place.radius_m**2))
    return sites


def surroundings_of(
    positions: Sequence[Position], near: Callable[[Position, float], list[Venue]], own: Sequence[NamedPlace]
) -> Surroundings:
    """Work out how near an event is to each venue and category, as means over its photos.

    A place that is mapped twice, as a point and as a building, counts once.
    """
    categories: dict[str, float] = defaultdict(float)
    seen: dict[tuple[str, str], list[Site]] = defaultdict(list)
    at = {position: _sites_at(position, near, own) for position in set(positions)}
    for position in positions:
        ranked = sorted(at[position], key=lambda site: (site.nearness, site.area_m2 or 0))
        for category, nearness in {site.category: site.nearness for site in ranked if site.category != OWN}.items():
            categories[category] += nearness / len(positions)
        for key, site in {(site.name, site.category): site for site in ranked}.items():
            seen[key].append(site)
    sites = []
    for (name, category), matches in seen.items():
        areas = [site.area_m2 for site in matches if site.area_m2]
        area_m2 = round(max(areas)) if len(areas) >= INSIDE_SHARE * len(positions) else None
        sites.append(Site(name, category, round(sum(site.nearness for site in matches) / len(positions), 2), area_m2))
    sites.sort(key=lambda site: (site.category not in (HOME, OWN), -site.nearness, site.name, site.category))
    return Surroundings({name: round(categories[name], 2) for name in sorted(categories)}, sites[:MAX_SITES])


def clear_site(sites: Sequence[Site], categories: Collection[str], *, only_inside: bool = False) -> Site | None:
    """Return a person's own place, else the smallest area that holds the photos, else a venue with no close rival."""
    fitting = [site for site in sites if site.category in categories]
    for candidates in ([site for site in sites if site.category in (HOME, OWN)], fitting):
        if around := [site for site in candidates if site.area_m2]:
            return min(around, key=lambda site: site.area_m2 or 0)
    if only_inside or not fitting or fitting[0].nearness < CLEAR_NEARNESS:
        return None
    # A rival may have been cut from a full list.
    rivals = [site.nearness for site in fitting[1:]] or [sites[-1].nearness if len(sites) == MAX_SITES else 0]
    return fitting[0] if rivals[0] <= RIVAL_SHARE * fitting[0].nearness else None
