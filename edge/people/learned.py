"""The check of a face engine that the hub sends. It is only ever numbers and names."""

from typing import Annotated

from msgspec import Struct

from edge.catalog.feature import LearnedKind
from edge.people import sharing
from edge.people.engines import MAX_SHARED_PEOPLE, MAX_TEMPLATE_BYTES, from_data
from edge.people.extractors import MAX_AXES
from edge.people.records import PersonId
from edge.util.checked import Count, Line, Name, between, checked_json, length

_Templates = Annotated[str, length(0, 2 * MAX_TEMPLATE_BYTES)]


class _Engine(Struct):
    model: Line
    member: Line
    photos: Count
    together: Annotated[dict[Line, Count], length(0, 50_000)]
    mean: Annotated[list[Annotated[float, between(-1, 1)]], length(32, 1024)]
    axes: Annotated[str, length(0, 2 * MAX_AXES * 1024)]
    people: Annotated[dict[PersonId, tuple[Name, _Templates]], length(0, MAX_SHARED_PEOPLE)]


def _check(value: object) -> object:
    engine = checked_json(value, _Engine)
    from_data(engine)  # which raises if its parts do not fit together
    return engine


SHARED_ENGINE = LearnedKind("face-engine", _check, r" \w+ \w+", sharing.engine_for)
