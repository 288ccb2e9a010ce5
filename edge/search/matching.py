"""Choosing and ordering the photos that an understood query finds.

Three kinds of match follow each other:

1. Every term matches literally.
2. The exact terms match, and the large model finds the rest in the picture.
3. Only where the large model has not looked: the exact terms and the known words match, and the others are left out.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.search.contents import Scores
from edge.search.index import WEAK, Index, removed_from
from edge.search.small_words import VAGUE
from edge.search.understanding import Term, Understanding
from edge.util.vectors import Floats
from edge.vision.siglip.margins import TEMPERATURE
from edge.vision.siglip.towers import TextTower

Mask = NDArray[np.bool_]

# In margins. Something is taken to be there if its best photo reaches the first; a long text, which looks for one photo
# and fits none in every detail, need only reach the second.
PRESENT_MARGIN, PRESENT_MARGIN_OF_LONG_TEXT = 0.5, -1.0
LONG_TEXT_WORDS = 5
# The list then goes on down to this margin, or until it has fallen this far below the best photo.
LEAST_MARGIN, GREATEST_FALL = -1.5, 7.0
EXCLUDING_MARGIN = -1.0
MAX_PICTURED_EXCLUSIONS = 5  # each costs a run of the model. Further ones go by tags alone
NEAREST_MARGIN, NEAREST_PHOTOS = -3.0, 6  # of those that are offered when nothing matches
_WORD_OR_CHARACTER = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+")  # Chinese and Japanese have no spaces
_TIER = 1000  # more than any similarity or score within one


class Matches(NamedTuple):
    ranks: Floats  # by photo key: the higher the better, and 0 for no match. Equal ones go by date
    left_out: list[str]  # the words that some of the photos were not tested for
    cut_to: str | None  # as much of the description as the large model has read, if that is not all
    nearest: Sequence[int] = ()  # photos that just miss the description, if none matches


def _all_hold(terms: Iterable[Term], size: int) -> Scores:
    """Multiply the terms' scores, so that each must match. Of several dates of one kind, any will do."""
    either = defaultdict[object, list[Scores]](list)
    for at, term in enumerate(terms):
        either[term.dates.grain if term.dates and term.exact else at, bool(term.dates)].append(term.scores)
    product = np.ones(size, np.float32)
    for alternatives in either.values():
        product *= np.sqrt(np.max(alternatives, axis=0))
    return product


def _in_steps(scores: Scores) -> Floats:
    """Round scores coarsely, so that among nearly equal photos the latest comes first."""
    return np.asarray(np.rint(scores * 20) + 1, np.float32)


class _Compared(NamedTuple):
    """A text against each photo, by key. The values are -inf before a photo's second look."""

    similarities: Floats
    margins: Floats
    cut_to: str | None


class TextComparer:
    """Compares the texts of one query with the photos."""

    def __init__(self, index: Index, tower: TextTower) -> None:
        self._contents, self._tower = index.contents, tower
        self.compare = cache(self._compare)

    def _compare(self, text: str) -> _Compared:
        embedded, table, size = self._tower.embed(text), self._contents.large, self._contents.size
        similarities = TEMPERATURE * table.cosines(embedded.vector, size)
        return _Compared(similarities, similarities - table.levels(size), embedded.cut_to)

    def is_common(self, word: str) -> bool:
        return self._tower.is_common_word(word)

    def describes(self, text: str, photos: Scores) -> bool:
        """Whether a text fits a good share of these photos. "White cliffs" fits its event's, and "Rex" fits no dog."""
        margins = self.compare(text).margins[photos > 0]
        return bool(3 * np.count_nonzero(margins >= PRESENT_MARGIN) >= max(np.isfinite(margins).sum(), 1))


def _allowed(index: Index, comparer: TextComparer | None, excluded: Iterable[Term], query: str) -> Mask:
    allowed = index.columns.exists.copy()
    for at, term in enumerate(excluded):
        allowed &= term.scores == 0
        if comparer and not term.exact and at < MAX_PICTURED_EXCLUSIONS:
            typed = query[term.start : term.end].lstrip('-\u2212\u2013"\u201c')
            allowed &= comparer.compare(typed).margins < EXCLUDING_MARGIN
    return allowed


def _fitting(description: str, margins: Floats, allowed: Mask, scope: Mask, *, is_tagged: bool) -> Mask:
    """Return the photos within `scope` that fit a description, if anything that is allowed surely does."""
    is_long = len(_WORD_OR_CHARACTER.findall(description)) >= LONG_TEXT_WORDS
    needed = PRESENT_MARGIN_OF_LONG_TEXT if is_long else PRESENT_MARGIN
    is_present = is_tagged or margins[allowed].max(initial=-np.inf) >= needed
    least = max(LEAST_MARGIN, margins[scope].max(initial=-np.inf) - GREATEST_FALL)
    return np.asarray(scope & (margins >= least) & is_present)


def _nearest(margins: Floats, scope: Mask) -> list[int]:
    keys = np.flatnonzero(scope & (margins >= NEAREST_MARGIN))
    return list(keys[np.argsort(-margins[keys])[:NEAREST_PHOTOS]].tolist())


def match(index: Index, comparer: TextComparer | None, understood: Understanding, query: str) -> Matches:
    size, terms = index.contents.size, [term for term in understood.terms if not term.is_excluded]
    allowed = _allowed(index, comparer, (term for term in understood.terms if term.is_excluded), query)
    literal, exact = _all_hold(terms, size) * allowed, [term for term in terms if term.exact]
    ranks = np.where(literal > 0, 3 * _TIER + _in_steps(literal), 0).astype(np.float32)
    scope = allowed & (_all_hold(exact, size) > 0)
    if not understood.description:  # "trip to Dover" finds all of Dover, if no trip has that title
        return Matches(scope.astype(np.float32) if exact and not ranks.any() else ranks, [], None)
    describing = [term for term in terms if not term.exact and term.phrase not in VAGUE]
    for term in describing:  # a person's edits overrule the large model too
        scope[removed_from(term.phrase, index.removed)] = False
    unseen, cut_to, nearest = np.full(size, not literal.any()), None, []
    if comparer:
        similarities, margins, cut_to = comparer.compare(understood.description)
        shows_it = (literal > 0) & np.all([term.scores > WEAK for term in describing], axis=0)
        fits = _fitting(understood.description, margins, allowed, scope, is_tagged=bool(shows_it.any()))
        has_own_name = np.any([term.scores > 0 for term in describing if term.is_own_name], axis=0)
        tiers = np.select([shows_it | (fits & ((literal > 0) | has_own_name)), literal > 0, fits], [4, 3, 2])
        unseen = np.isneginf(similarities)
        by_picture = (tiers > 0) * (tiers * _TIER + np.where(unseen, 0, similarities))
        ranks = np.where(unseen, ranks + _TIER * shows_it, by_picture)
        nearest = [] if ranks.any() else _nearest(margins, scope)
    known = [term for term in describing if term.is_known]
    partly = _all_hold(known, size) * (scope & unseen & (ranks == 0))
    # Without the large model, what is exact is better than nothing. With it, that would bury the real matches.
    if not partly.any() or not (known or (exact and not comparer)):
        return Matches(ranks, [], cut_to, nearest)
    left_out = [term.phrase for term in describing if not term.is_known]
    return Matches(np.where(partly > 0, _in_steps(partly), ranks), left_out, cut_to)
