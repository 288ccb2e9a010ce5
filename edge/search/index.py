"""Text and facet search over arrays. A query is only ever split into words, so nothing in it is syntax."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.errors import UsageError
from edge.util.text import tag_key
from edge.util.times import DAY_S
from edge.vision import vocabulary

Ints = NDArray[np.int64]
Scores = NDArray[np.float32]  # by photo key; 0 is no match

FACETS = ("year", "place", "person", "label", "tag", "device")
MAX_QUERY_CHARS = 500
MAX_PHRASE_WORDS = 5
_NAMES = ("person", "place", "device")
_FILLER = {
    *("a", "an", "and", "at", "from", "in", "my", "near", "of", "on", "our", "the", "to", "with"),
    *("photo", "photos", "picture", "pictures"),
}
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_WEEKDAYS = ("thursday", "friday", "saturday", "sunday", "monday", "tuesday", "wednesday")  # as from 1 January 1970
_WORD = re.compile(r"\d{4}-\d\d(?:-\d\d)?(?!\d)|[^\s!-/:-@\[-`{-~\u2010-\u2027]+")


def _plain(text: str) -> str:
    """Fold text and take off its accents, so that "cafe" finds Café."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", tag_key(text)))


def words_in(text: str) -> list[str]:
    """Split text into plain words."""
    return _WORD.findall(re.sub("['\u2019]s\\b", "", _plain(text)))


def _is_spelled_otherwise(name: str, phrase: str) -> bool:
    """Whether two texts have the same words, but other punctuation."""
    return words_in(name) == words_in(phrase) and _plain(name) != _plain(phrase)


class Posting(NamedTuple):
    """The photos that have one value of a facet."""

    name: str
    photos: Ints
    scores: Scores | float = 1.0
    added: Ints | None = None  # of a tag: those to which a person added it


class _Hit(NamedTuple):
    facet: str
    posting: Posting


class Contents(NamedTuple):
    """All that is searched. Arrays are by photo key."""

    exists: NDArray[np.bool_]
    seconds: Ints
    dated: NDArray[np.bool_]
    event: Ints  # 0 for none
    postings: Mapping[str, Sequence[Posting]]  # by facet, "title" and "kind"
    removed: Mapping[str, Ints]  # by folded tag: where a person took it off


class Index:
    """Finds postings by their names, and by the words in those."""

    def __init__(self, contents: Contents) -> None:
        self.contents, self._vocabulary = contents, set(vocabulary.words())
        self._narrowed = lru_cache(128)(lambda name, facet: self.matching(name, facet) > 0)
        self._days = contents.seconds // DAY_S
        self._months = self._days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
        self._whole: dict[str, list[_Hit]] = defaultdict(list)
        self._parts: dict[str, list[_Hit]] = defaultdict(list)
        for facet, posting in ((facet, each) for facet, found in contents.postings.items() for each in found):
            words = words_in(posting.name)
            self._whole[" ".join(words)].append(_Hit(facet, posting))
            # "anna" finds Anna Smith, but not all that anna-phone took; and "dog" must not find a hot dog.
            is_one_word = facet == "device" or (facet == "tag" and tag_key(posting.name) in self._vocabulary)
            for word in () if is_one_word else set(words):
                self._parts[word].append(_Hit(facet, posting))

    def between(self, first: date | None, last: date | None) -> Scores:
        low, high = (np.datetime64(day, "D").astype(int) for day in (first or date.min, last or date.max))
        return np.asarray(self.contents.dated & (low <= self._days) & (self._days <= high), np.float32)

    def _when(self, word: str) -> Scores | None:
        month = next((at for at, name in enumerate(_MONTHS) if word in (name, name[:3])), None)
        found = re.fullmatch(r"((?:18|19|20)\d\d)(?:-(\d\d))?(?:-(\d\d))?", word, re.ASCII)
        if month is not None or word in _WEEKDAYS:
            matches = self._days % 7 == _WEEKDAYS.index(word) if month is None else self._months % 12 == month
        elif found:
            matches = self._months // 12 + 1970 == int(found[1])
            matches &= self._months % 12 + 1 == int(found[2]) if found[2] else True
            firsts = self._months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) if found[3] else 0
            matches &= self._days - firsts + 1 == int(found[3]) if found[3] else True
        else:
            return None
        return np.asarray(matches & self.contents.dated, np.float32)

    def _postings(self, phrase: str, *, in_part: bool) -> list[_Hit]:
        def spelled(spelling: str) -> list[_Hit]:
            return [*self._whole.get(spelling, ()), *(self._parts.get(spelling, ()) if in_part else ())]

        found = spelled(phrase)
        # Names have no plurals: Andrea is not Andreas, nor is James jam.
        if all(facet != "person" for facet, _ in found):
            others = {phrase.removesuffix("s"), phrase.removesuffix("es"), re.sub("ies$", "y", phrase)}
            others |= {f"{phrase}s", re.sub("y$", "ies", phrase), re.sub("(s|x|z|ch|sh)$", r"\1es", phrase)}
            found += [each for other in others - {phrase} for each in spelled(other) if each.facet not in _NAMES]
        below = (self._whole.get(" ".join(words_in(tag)), ()) for tag in vocabulary.spellings_under(phrase))
        return found + [each for postings in below for each in postings if each.facet == "tag"]

    def names_matching(self, phrase: str) -> set[str]:
        """Return the names of the postings that a filter's value may match."""
        return {hit.posting.name for hit in self._postings(" ".join(words_in(phrase)), in_part=False)}

    def matching(self, phrase: str, facet: str | None = None) -> Scores:
        """Score every photo for a phrase: in one facet, by a whole value; else in any, also by a word of one."""
        scores, folded = np.zeros(len(self._days), np.float32), " ".join(words_in(phrase))
        found = [each for each in self._postings(folded, in_part=facet is None) if facet in (None, each.facet)]
        if facet == "tag" and any(_plain(posting.name) == _plain(phrase) for _, posting in found):
            # "C++" is not "C", although their words are the same.
            found = [each for each in found if not _is_spelled_otherwise(each.posting.name, phrase)]
        for kind, (_, photos, weights, _) in found:
            # A photo that shows a beach comes before one that was merely taken on a day at the beach.
            scores[photos] = np.maximum(scores[photos], weights * (1 if kind in ("tag", "person") else 0.3))
        if facet in (None, "tag"):
            # Taking "dog" off a photo overrules the model's "puppy", but not a person's own.
            word = vocabulary.find_word(phrase)
            for tag in (tag_key(phrase), word.name if word else ""):
                scores[self.contents.removed.get(tag, [])] = 0
            for _, posting in found:
                if posting.added is not None:
                    scores[posting.added] = 1
        when = self._when(folded) if facet in (None, "year") else None
        return scores if when is None else np.maximum(scores, when)

    def terms(self, text: str) -> list[str]:
        """Split a query into the longest phrases that name something, and then single words."""
        if len(text) > MAX_QUERY_CHARS:
            raise UsageError(f"a search may have at most {MAX_QUERY_CHARS} characters")
        words, terms = words_in(text), []
        while words:
            phrases = (" ".join(words[:count]) for count in range(min(MAX_PHRASE_WORDS, len(words)), 1, -1))
            term = next(
                (
                    each
                    for each in phrases
                    if each in self._vocabulary
                    or any(kind != "title" for kind, _ in self._postings(each, in_part=False))
                ),
                words[0],
            )
            terms.append(term)
            words = words[term.count(" ") + 1 :]
        return [term for term in terms if term not in _FILLER] or terms

    def near_words(self, term: str) -> list[str]:
        return difflib.get_close_matches(term, self._words, 3, 0.7)

    @cached_property
    def _words(self) -> list[str]:
        return sorted({*self._parts, *(name for name, found in self._whole.items() if found[0].facet != "title")})

    def facets(self, chosen: NDArray[np.bool_], top: int) -> dict[str, list[tuple[str, int]]]:
        years = np.unique(self._months[chosen & self.contents.dated] // 12 + 1970, return_counts=True)
        found = {"year": [(str(year), int(count)) for year, count in zip(*years, strict=True)][::-1]}
        for facet in FACETS[1:]:
            counts = [(each.name, int(np.count_nonzero(chosen[each.photos]))) for each in self.contents.postings[facet]]
            # Narrowing by "food" also finds what a person tagged "pizza", and the count must say so.
            found[facet] = _commonest(
                (name, int(np.count_nonzero(chosen & self._narrowed(name, facet))))
                for name, _ in _commonest(counts)[:top]
            )
        return found


def _commonest(counts: Iterable[tuple[str, int]]) -> list[tuple[str, int]]:
    return [(name, -negated) for negated, name in sorted((-count, name) for name, count in counts if count)]
