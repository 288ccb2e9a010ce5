"""The checks of what the hub sends about labels. It is only ever numbers and names."""

from functools import partial
from typing import Annotated

from msgspec import Struct

from edge.catalog.feature import LearnedKind
from edge.events.labels.classifiers import BAGGED, CRF, MAX_GROUPS, METHODS
from edge.events.labels.crf import MAX_STATE_WEIGHTS
from edge.events.labels.features import EXAMPLE_PHOTOS, MAX_EXAMPLE_CONCEPTS
from edge.records import VENUE_CATEGORIES
from edge.util.checked import Count, Line, Name, Share, between, checked_json, length

_MAX_LABELS = 1000
_Weight = Annotated[float, between(-1e4, 1e4)]
_Centres = Annotated[list[Annotated[list[_Weight], length(1, 1000)]], length(1, MAX_GROUPS)]


class _TrainingExample(Struct):
    concepts: Annotated[dict[Line, Annotated[float, between(0, EXAMPLE_PHOTOS)]], length(0, MAX_EXAMPLE_CONCEPTS)]
    photos: Annotated[int, between(1, EXAMPLE_PHOTOS)]
    venues: dict[str, Share]
    label: Name | None = None
    hour: Annotated[float, between(0, 24)] | None = None

    def __post_init__(self) -> None:
        if not self.venues.keys() <= set(VENUE_CATEGORIES):
            raise ValueError("an unknown category of venue")


class _CrfWeights(Struct):
    labels: Annotated[list[Name], length(1, _MAX_LABELS)]
    transitions: list[list[_Weight]]
    states: Annotated[list[tuple[Line, Count, _Weight]], length(0, MAX_STATE_WEIGHTS)]

    def __post_init__(self) -> None:
        count = len(self.labels)
        is_square = {len(self.transitions), *map(len, self.transitions)} == {count}
        if not is_square or any(label >= count for _, label, _ in self.states):
            raise ValueError("the weights do not fit the labels")


class _Classifier(Struct, omit_defaults=True):
    method: str
    centres: Annotated[list[_Centres], length(1, MAX_GROUPS)] | None = None
    digests: Annotated[dict[Name, Line], length(0, _MAX_LABELS)] | None = None
    weights: _CrfWeights | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError("an unknown method")
        if self.method in BAGGED and len({len(centre) for level in self.centres or () for centre in level}) != 1:
            raise ValueError("`centres` must be of one length")
        if self.method == CRF and (self.digests is None or self.weights is None):
            raise ValueError("a CRF needs `digests` and `weights`")


LEARNED_KINDS = [
    LearnedKind("lesson", partial(checked_json, wanted=_TrainingExample), r" \d{1,16} [A-Za-z0-9.]+ \d{1,16}"),
    LearnedKind("event-classifier", partial(checked_json, wanted=_Classifier)),
]
