"""The country and the region, such as a state or a province, that a town lies in."""

import json
import re
import zlib
from functools import cache
from typing import NamedTuple

from edge.vision.manifest import SHIPPED

REGIONS_FILE = SHIPPED / "towns" / "regions.json"
_KIND_OF_REGION = re.compile(r"^(State|Province|Canton|Region) of | (State|Province|Prefecture|Region|County|Oblast)$")


class Region(NamedTuple):
    name: str  # empty where a country has no regions
    country_names: list[str]  # in English, then in other languages


def region_number(code: str) -> int:
    """Return the number that the town index and the catalog know a region by. Its code is like "IT.16"."""
    return zlib.crc32(code.encode())


@cache
def regions() -> dict[int, Region]:
    stored = json.loads(REGIONS_FILE.read_bytes())
    return {
        region_number(code): Region(_KIND_OF_REGION.sub("", name), stored["countries"].get(code[:2], []))
        for code, name in stored["regions"].items()
    }
