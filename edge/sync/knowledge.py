"""Checking what the hub says that it has learned. It is only ever numbers and names."""

import re
from base64 import b64decode
from typing import Any

from edge.catalog.learned import EVENT_CLASSIFIER, FACE_ENGINE, LESSON, TAUGHT_TAG, TOPICS, TRACING
from edge.errors import RejectedError
from edge.events.labels.classifiers import BAGGED, CRF, MAX_GROUPS, METHODS
from edge.events.labels.crf import MAX_STATE_WEIGHTS
from edge.events.labels.features import LESSON_PHOTOS, MAX_LESSON_CONCEPTS
from edge.people.engines import MAX_SHARED_PEOPLE, MAX_TEMPLATE_BYTES, from_data
from edge.people.extractors import MAX_AXES
from edge.records import VENUE_CATEGORIES
from edge.sync.payloads import person_id
from edge.sync.shapes import Shape, fields, list_of, mapping, number, one_of, optional, row, text, whole
from edge.tags import topics, trust
from edge.tags.custom import MAX_EMBEDDING_VALUES
from edge.tags.few_shot import MAX_LIFTS
from edge.util.text import MAX_TAG_CHARS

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


def _weights(value: Any) -> Any:
    if not b64decode(text(4 * MAX_EMBEDDING_VALUES)(value), validate=True):
        raise ValueError("must not be empty")
    return value


_TAUGHT_TAG = fields(
    name=_label,
    model=text(200),
    weights=_weights,
    scale=number(0, 1e9),
    bias=number(-1e9, 1e9),
    lifts=mapping(text(1000), number(0, 1), MAX_LIFTS),
)
_four = list_of(number(1e-4, 1 - 1e-4), 4, 4)


def _tracing(value: Any) -> Any:
    levels = list_of(row(*[list_of(_four, 1, trust.MAX_GROUPS)] * 2), 1, trust.MAX_GROUPS)(value)
    if any(len(centres) != len(parameters) for centres, parameters in levels):
        raise ValueError("each centre must have its parameters")
    return levels


def _topics(value: Any) -> Any:
    names = fields(
        words=list_of(text(1000), 1, topics.MAX_WORDS),
        tags=list_of(_label, 1, topics.MAX_TAGS),
        members=list_of(text(64), 1, _MAX_LABELS),
        shares=list_of(number(1e-9, 1), 1, topics.MAX_COMPONENTS),
    )(value)

    def table(key: str, columns: int) -> Shape:
        return list_of(
            list_of(row(whole(0, len(names[key]) - 1), whole(0, 2**31)), 0, topics.MAX_ENTRIES), columns, columns
        )

    components, members, views = len(names["shares"]), len(names["members"]), topics.PERSPECTIVES
    return names | fields(
        component_words=table("words", components),
        component_tags=table("tags", components),
        perspective_tags=table("tags", views),
        habits=table("tags", members),
        member_perspectives=list_of(list_of(whole(0, 2**31), views, views), members, members),
    )(value)


_SHAPES = {
    f"{TAUGHT_TAG}.+": _TAUGHT_TAG,
    TOPICS: _topics,
    TRACING: _tracing,
    rf"{FACE_ENGINE}\w+ \w+": _face_engine,
    rf"{LESSON}\d{{1,16}} [A-Za-z0-9.]+ \d{{1,16}}": _LESSON,
    EVENT_CLASSIFIER: _classifier,
}


def checked_knowledge(name: str, content: object) -> object:
    """Check something that the hub has learned. Returns `None` also for a name that only a later release knows."""
    for pattern, shape in _SHAPES.items():
        if re.fullmatch(pattern, name, re.ASCII):
            try:
                return optional(shape)(content)
            except ValueError as error:
                raise RejectedError(f"malformed: in `{name}`, {error}") from None
    return None
