"""Positions on the globe, and the distances between them."""

import re

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge.records import Position

EARTH_RADIUS_KM = 6371.0
METRES_PER_DEGREE = 111_195

_DEGREES = r"\s*([+-]?\d+(?:\.\d+)?)\s*"


def valid_position(lat: object, lon: object) -> Position | None:
    if not isinstance(lat, int | float) or not isinstance(lon, int | float):
        return None
    # (0, 0) is what a receiver without a fix writes.
    return Position(round(lat, 7), round(lon, 7)) if abs(lat) <= 90 and abs(lon) <= 180 and (lat or lon) else None


def position_in(text: str) -> tuple[float, float] | None:
    """Read a latitude and a longitude as a person types or pastes them: 43.7325,7.419."""
    found = re.fullmatch(rf"{_DEGREES}[,; ]{_DEGREES}", text[:100].replace("\N{MINUS SIGN}", "-"))
    return (float(found[1]), float(found[2])) if found else None


def distance_km(lat: ArrayLike, lon: ArrayLike, other_lat: ArrayLike, other_lon: ArrayLike) -> NDArray[np.float64]:
    a, b, east = np.radians(lat), np.radians(other_lat), np.radians(np.subtract(other_lon, lon))
    haversine = np.sin((b - a) / 2) ** 2 + np.cos(a) * np.cos(b) * np.sin(east / 2) ** 2
    return np.asarray(2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1))))
