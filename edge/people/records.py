"""The plain records of faces."""

from typing import Annotated, NamedTuple

from edge.records import Box
from edge.util.checked import Name, Share, matching

PERSON_PATTERN = r"[0-9a-f]{16}\.[0-9]{1,6}"

MAX_FACES = 30  # in a photo

# What a peer's records are checked against.
PersonId = Annotated[str, matching(PERSON_PATTERN)]
ModelId = Annotated[str, matching("[0-9a-f]{12}")]
NamedBox = tuple[PersonId, Name, Share, Share, Share, Share]


class FaceModel(NamedTuple):
    id: str
    match: float  # the cosine from which a face is given a person's name,
    group: float  # and from which it joins a group of unnamed faces


class Face(NamedTuple):
    box: Box
    quality: float  # from 0 to 1, by size and sharpness
    vector: bytes  # int8
    portrait: bytes  # a small JPEG


class FaceAnalysis(NamedTuple):
    """The faces that a model has found in one photo, the most prominent first."""

    model: FaceModel
    faces: tuple[Face, ...] = ()

    @property
    def version(self) -> str:
        return self.model.id
