"""The checks of what the hub sends about tags. It is only ever numbers and names."""

from functools import partial
from typing import Annotated

from msgspec import Struct

from edge.catalog.feature import LearnedKind
from edge.tags import topics, trust
from edge.tags.custom import MAX_EMBEDDING_VALUES
from edge.tags.few_shot import MAX_LIFTS
from edge.util.checked import Line, Name, Share, between, checked_json, length

_Tally = Annotated[int, between(0, 2**31)]
_SparseTable = list[Annotated[list[tuple[_Tally, _Tally]], length(0, topics.MAX_ENTRIES)]]  # rows and counts, by column
_Parameters = Annotated[list[Annotated[float, between(1e-4, 1 - 1e-4)]], length(4, 4)]
_Groups = Annotated[list[_Parameters], length(1, trust.MAX_GROUPS)]


class _CustomTag(Struct):
    name: Name
    model: Line
    weights: Annotated[bytes, length(1, MAX_EMBEDDING_VALUES)]
    scale: Annotated[float, between(0, 1e9)]
    bias: Annotated[float, between(-1e9, 1e9)]
    lifts: Annotated[dict[Line, Share], length(0, MAX_LIFTS)]


class _Topics(Struct):
    words: Annotated[list[Line], length(1, topics.MAX_WORDS)]
    tags: Annotated[list[Name], length(1, topics.MAX_TAGS)]
    members: Annotated[list[Line], length(1, 1000)]
    shares: Annotated[list[Annotated[float, between(1e-9, 1)]], length(1, topics.MAX_COMPONENTS)]
    component_words: _SparseTable
    component_tags: _SparseTable
    perspective_tags: _SparseTable
    habits: _SparseTable
    member_perspectives: list[Annotated[list[_Tally], length(topics.PERSPECTIVES, topics.PERSPECTIVES)]]

    def __post_init__(self) -> None:
        for table, rows, columns in (
            (self.component_words, len(self.words), len(self.shares)),
            (self.component_tags, len(self.tags), len(self.shares)),
            (self.perspective_tags, len(self.tags), topics.PERSPECTIVES),
            (self.habits, len(self.tags), len(self.members)),
        ):
            if len(table) != columns or any(row >= rows for column in table for row, _ in column):
                raise ValueError("a table does not fit its names")
        if len(self.member_perspectives) != len(self.members):
            raise ValueError("each member must have their perspectives")


def _check_tracing(value: object) -> object:
    levels = checked_json(value, Annotated[list[tuple[_Groups, _Groups]], length(1, trust.MAX_GROUPS)])
    if any(len(centres) != len(parameters) for centres, parameters in levels):
        raise ValueError("each centre must have its parameters")
    return levels


LEARNED_KINDS = [
    LearnedKind("tag", partial(checked_json, wanted=_CustomTag), " .+"),
    LearnedKind("topics", partial(checked_json, wanted=_Topics)),
    LearnedKind("tracing", _check_tracing),
]
