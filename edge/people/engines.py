"""A member's face engine, and the JSON in which it is shared: numbers and names, never a picture or code."""

from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from edge.people.extractors import Extractor, fit_extractor
from edge.people.fusion import Ensemble
from edge.people.gallery import MAX_TEMPLATES, Floats, Gallery, templates_of
from edge.people.social import Circle, circle_of, weights_for
from edge.util.vectors import unit

FACE_ENGINE = "face-engine "  # in the table `learned`; then its member and its model
MAX_SHARED_PEOPLE = 300
MAX_TEMPLATE_BYTES = 80_000  # with the axes and the names, an engine then fits in one message


def key_of_person(person: str) -> str:
    """Return the name's key in a person's id.

    A person is their name's key, a dot, and how often that name had been forgotten before.
    """
    return person.partition(".")[0]


class NamedFace(NamedTuple):
    """A face that a person has named."""

    photo: int
    person: str
    name: str
    vector: Floats | None


class FaceEngine(NamedTuple):
    """What one member's named faces have taught: an extractor, each person's templates, and who is with whom."""

    extractor: Extractor
    names: dict[str, str]
    templates: dict[str, Floats]
    circle: Circle


def build_engine(
    member: str, kind: str, known: Sequence[NamedFace], members: Collection[str] | None = None, *, shared: bool = False
) -> FaceEngine | None:
    seen, photos = defaultdict(list), defaultdict(set)
    for each in known:
        photos[each.photo].add(key_of_person(each.person))
        if each.vector is not None:
            seen[each.person].append(each.vector)
    if not seen:
        return None
    size = len(next(iter(seen.values()))[0])
    room = MAX_TEMPLATE_BYTES // size if shared else len(seen) * (MAX_TEMPLATES + 1)
    frequent = sorted(seen, key=lambda person: (-len(seen[person]), person))[
        : min(room, MAX_SHARED_PEOPLE) if shared else None
    ]
    faces = {person: np.array(seen[person]) for person in frequent}
    limit = min(MAX_TEMPLATES, room // len(faces) - 1)
    return FaceEngine(
        fit_extractor(kind, faces, size),
        {each.person: each.name for each in known if each.person in faces},
        {person: templates_of(vectors, limit) for person, vectors in faces.items()},
        circle_of(member, photos.values(), members),
    )


def ensemble_of(own: FaceEngine | None, member: str, shared: Sequence[FaceEngine], rule: str) -> Ensemble | None:
    """Combine this member's engine with the shared ones.

    Everyone's known people are in the gallery. The social graph chooses only whose extractors judge.
    """
    engines = [own, *shared] if own else list(shared)
    if not engines:
        return None
    templates = defaultdict(list)
    for person, rows in (item for engine in engines for item in engine.templates.items()):
        templates[person].append(rows)
    gallery = Gallery.of({person: np.concatenate(parts) for person, parts in templates.items()})
    mine = own.extractor if own else fit_extractor("cosine", {}, gallery.templates.shape[1])
    weights = weights_for(own.circle if own else Circle(member, 0, {}), [each.circle for each in shared])
    return Ensemble(gallery, [mine, *(each.extractor for each in shared)], weights, rule)


def _text(rows: Floats) -> str:
    """Encode vectors as int8 in base64. Only their directions are kept."""
    scaled = rows * 127 / np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-9)
    return b64encode(np.rint(scaled).astype(np.int8).tobytes()).decode()


def _rows(text: str, size: int) -> Floats:
    return unit(np.frombuffer(b64decode(text, validate=True), np.int8).reshape(-1, size).astype(np.float32))


def to_data(engine: FaceEngine) -> dict[str, Any]:
    return {
        "mean": [round(value, 4) for value in engine.extractor.mean.tolist()],
        "axes": _text(engine.extractor.axes),
        "people": {person: [engine.names[person], _text(rows)] for person, rows in sorted(engine.templates.items())},
        **engine.circle._asdict(),
    }


def from_data(data: Mapping[str, Any]) -> FaceEngine:
    """Rebuild an engine from its JSON. Raises `ValueError` if its parts do not fit together."""
    size = len(data["mean"])
    templates = {person: _rows(rows, size) for person, (_, rows) in data["people"].items()}
    if not templates or not all(map(len, templates.values())):
        raise ValueError("every person must have a vector")
    return FaceEngine(
        Extractor(np.array(data["mean"], np.float32), _rows(data["axes"], size)),
        {person: name for person, (name, _) in data["people"].items()},
        templates,
        Circle(data["member"], data["photos"], data["together"]),
    )
