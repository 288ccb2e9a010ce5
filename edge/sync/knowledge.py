"""Checking what the hub says that it has learned. It is only ever numbers and names."""

import re
from typing import Any

from edge.catalog.learned import EVENT_CLASSIFIER, FACE_ENGINE, LESSON
from edge.errors import RejectedError
from edge.events.classifiers import BAGGED, CRF, MAX_GROUPS, METHODS
from edge.events.crf import MAX_STATE_WEIGHTS
from edge.events.scenes import LESSON_PHOTOS, MAX_LESSON_CONCEPTS
from edge.people.engines import MAX_SHARED_PEOPLE, MAX_TEMPLATE_BYTES, from_data
from edge.people.extractors import MAX_AXES
from edge.pipeline.editing import MAX_TAG_CHARS
from edge.records import VENUE_CATEGORIES
from edge.sync.payloads import person_id
from edge.sync.shapes import Shape, fields, list_of, mapping, number, one_of, optional, row, text, whole

_MAX_LABELS = 1000
_label = text(MAX_TAG_CHARS)
_weight = number(-1e4, 1e4)

_LESSON = fields(
    label=optional(_label),
    concepts=mapping(text(1000), number(0, LESSON_PHOTOS), MAX_LESSON_CONCEPTS),
    photos=whole(1, LESSON_PHOTOS),
    hour=optional(number(0, 24)),
    venues=mapping(one_of(*VENUE_CATEGORIES), number(0, 1), len(VENUE_CATEGORIES)),
)


def _classifier(value: Any) -> dict[str, Any]:
    method = fields(method=one_of(*METHODS))(value)["method"]
    parts: dict[str, Shape] = {}
    if method in BAGGED:
        parts["centres"] = list_of(list_of(list_of(_weight, 1, 1000), 1, MAX_GROUPS), 1, MAX_GROUPS)
        if len({len(centre) for level in parts["centres"](value.get("centres")) for centre in level}) > 1:
            raise ValueError("`centres` must be of one length")
    elif method == CRF:
        count = len(fields(weights=fields(labels=list_of(_label, 1, _MAX_LABELS)))(value)["weights"]["labels"])
        parts["digests"] = mapping(_label, text(64), _MAX_LABELS)
        parts["weights"] = fields(
            labels=list_of(_label, count, count),
            transitions=list_of(list_of(_weight, count, count), count, count),
            states=list_of(row(text(1000), whole(0, count - 1), _weight), 0, MAX_STATE_WEIGHTS),
        )
    return {"method": method, **fields(**parts)(value)}


_FACE_ENGINE = fields(
    model=text(64),
    member=text(64),
    photos=whole(0, 2**31),
    together=mapping(text(129), whole(0, 2**31), 50_000),
    mean=list_of(number(-1, 1), 32, 1024),
    axes=text(2 * MAX_AXES * 1024),
    people=mapping(person_id, row(_label, text(2 * MAX_TEMPLATE_BYTES)), MAX_SHARED_PEOPLE),
)


def _face_engine(value: Any) -> Any:
    from_data(checked := _FACE_ENGINE(value))
    return checked


_SHAPES = {
    rf"{FACE_ENGINE}\w+ \w+": _face_engine,
    rf"{LESSON}\d{{1,16}} [A-Za-z0-9.]+ \d{{1,16}}": _LESSON,
    EVENT_CLASSIFIER: _classifier,
}


def checked_knowledge(name: str, content: object) -> object:
    """`None` also for a name that only a later release knows."""
    for pattern, shape in _SHAPES.items():
        if re.fullmatch(pattern, name, re.ASCII):
            try:
                return optional(shape)(content)
            except ValueError as error:
                raise RejectedError(f"malformed: in `{name}`, {error}") from None
    return None
