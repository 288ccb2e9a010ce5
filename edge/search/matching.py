"""Choosing and ordering the photos that an understood query finds.

Three kinds of match follow each other:

1. Every term matches literally.
2. The exact terms match, and the large model finds the rest in the picture.
3. Only where the large model has not looked: the exact terms and the known words match, and the others are left out.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.search.contents import Scores
from edge.search.index import WEAK, Index, removed_from
from edge.search.understanding import Term, Understanding
from edge.util.vectors import Floats
from edge.vision.siglip.margins import TEMPERATURE
from edge.vision.siglip.towers import EmbeddedText, TextTower

Mask = NDArray[np.bool_]

# In margins. Something is taken to be there if its best photo reaches the first; a longer text, which looks for one
# photo and fits none in every detail, need only reach the second.
PRESENT_MARGIN, PRESENT_MARGIN_OF_LONG_TEXT = 1.0, -1.0
SHORT_TEXT_TOKENS = 6
# The list then goes on down to this margin, or until it has fallen this far below the best photo.
LEAST_MARGIN, GREATEST_FALL = -1.5, 7.0
EXCLUDING_MARGIN = -1.0
_TIER = 1000  # more than any similarity or score within one


class Matches(NamedTuple):
    ranks: Floats  # by photo key: the higher the better, and 0 for no match. Equal ones go by date
    left_out: list[str]  # the words that some of the photos were not tested for
    cut_to: str | None  # as much of the description as the large model has read, if that is not all


def _all_hold(terms: Iterable[Term], size: int) -> Scores:
    """Multiply the terms' scores, so that each must match. Of several dates of one kind, any will do."""
    either = defaultdict[object, list[Scores]](list)
    for term in terms:
        either[term.dates.grain if term.dates and term.exact else term.start, bool(term.dates)].append(term.scores)
    product = np.ones(size, np.float32)
    for alternatives in either.values():
        product *= np.sqrt(np.max(alternatives, axis=0))
    return product


def _in_steps(scores: Scores) -> Floats:
    """Round scores coarsely, so that among nearly equal photos the latest comes first."""
    return np.asarray(np.rint(scores * 20) + 1, np.float32)


class Matcher:
    def __init__(self, index: Index, tower: TextTower | None) -> None:
        self._index, self._tower, self._size = index, tower, index.contents.size

    def _compare(self, text: EmbeddedText) -> tuple[Floats, Floats]:
        """Return each photo's similarity to a text, and its margin. They are -inf before its second look."""
        table = self._index.contents.large
        similarities = TEMPERATURE * table.cosines(text.vector, self._size)
        return similarities, similarities - table.levels(self._size)

    def _allowed(self, excluded: Sequence[Term], query: str) -> Mask:
        allowed = self._index.columns.exists.copy()
        for term in excluded:
            allowed &= term.scores == 0
            if self._tower and not term.exact:
                _, margins = self._compare(
                    self._tower.embed(query[term.start : term.end].lstrip('-\u2212\u2013"\u201c'))
                )
                allowed &= margins < EXCLUDING_MARGIN
        return allowed

    def _described(self, text: EmbeddedText, margins: Floats, scope: Mask, *, is_present: bool) -> Mask:
        best = margins[scope].max(initial=-np.inf)
        needed = PRESENT_MARGIN if text.tokens <= SHORT_TEXT_TOKENS else PRESENT_MARGIN_OF_LONG_TEXT
        least = max(LEAST_MARGIN, best - GREATEST_FALL) if is_present or best >= needed else np.inf
        return np.asarray(scope & (margins >= least))

    def match(self, understood: Understanding, query: str) -> Matches:
        size, terms = self._size, [term for term in understood.terms if not term.is_excluded]
        allowed = self._allowed([term for term in understood.terms if term.is_excluded], query)
        literal = _all_hold(terms, size) * allowed
        ranks = np.where(literal > 0, 3 * _TIER + _in_steps(literal), 0).astype(np.float32)
        if not understood.description:
            return Matches(ranks, [], None)
        describing = [term for term in terms if not term.exact]
        scope = allowed & (_all_hold((term for term in terms if term.exact), size) > 0)
        for term in describing:  # a person's edits overrule the large model too
            scope[removed_from(term.phrase, self._index.removed)] = False
        unseen, cut_to = np.full(size, not literal.any()), None
        if self._tower:
            text = self._tower.embed(understood.description)
            similarities, margins = self._compare(text)
            shows_it = (literal > 0) & np.all([term.scores > WEAK for term in describing], axis=0)
            described = self._described(text, margins, scope, is_present=bool(shows_it.any()))
            unseen, cut_to = np.isneginf(similarities), text.cut_to
            tiers = np.select([shows_it | ((literal > 0) & described), literal > 0, described], [4, 3, 2])
            ranks = np.where(
                unseen, ranks + _TIER * shows_it, (tiers > 0) * (tiers * _TIER + np.nan_to_num(similarities, neginf=0))
            )
        known = [term for term in describing if term.is_known]
        partly = _all_hold(known, size) * (scope & unseen & (ranks == 0))
        left_out = [term.phrase for term in describing if not term.is_known]
        if len(left_out) == len(terms) or (self._tower and not known):
            return Matches(ranks, [], cut_to)
        return Matches(np.where(partly > 0, _in_steps(partly), ranks), left_out if partly.any() else [], cut_to)
