"""Finding the photos that a phrase names: by their tags, people, events, dates, devices and files."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.search.contents import Contents, Ints, Posting, Scores
from edge.search.dates import Dates, dates_in
from edge.search.store import DAY_KNOWN, MONTH_KNOWN, YEAR_KNOWN
from edge.search.words import phrase_of
from edge.util.text import plain, tag_key
from edge.util.times import DAY_S
from edge.vision import vocabulary

FACETS = ("year", "place", "person", "label", "tag", "device")
WEAK = 0.3  # the score of a photo that does not show a thing, but whose event, folder or file is named for it
NAME_FACETS = ("person", "place", "region", "device")
_NEAR_WORDS, _NEAR_RATIO = 3, 0.8


class Hit(NamedTuple):
    facet: str
    posting: Posting
    is_whole: bool  # or else the phrase is one word of its name


def _is_spelled_otherwise(name: str, phrase: str) -> bool:
    """Whether two texts have the same words, but other punctuation."""
    return phrase_of(name) == phrase_of(phrase) and plain(name) != plain(phrase)


class Names:
    """Finds postings by their names, and by the words in those."""

    def __init__(self, postings: Mapping[str, Sequence[Posting]], *, has_large_model: bool) -> None:
        self._has_large_model = has_large_model
        self._whole: dict[str, list[tuple[str, Posting]]] = defaultdict(list)
        self._parts: dict[str, list[tuple[str, Posting]]] = defaultdict(list)
        for facet, posting in ((facet, each) for facet, found in postings.items() for each in found):
            for name in (posting.name, *posting.other_names):
                self._whole[phrase_of(name)].append((facet, posting))
            # "anna" finds Anna Smith, but not all that anna-phone took; and "dog" must not find a hot dog.
            if facet not in ("device", "region") and not (facet == "tag" and posting.name in vocabulary.words()):
                for word in set(phrase_of(posting.name).split()):
                    self._parts[word].append((facet, posting))

    def hits(self, phrase: str, *, in_part: bool) -> list[Hit]:
        """Return the postings that a phrase of plain words names: whole, or with `in_part` by one of their words."""

        def spelled(spelling: str) -> list[Hit]:
            parts = self._parts.get(spelling, ()) if in_part else ()
            return [Hit(*each, True) for each in self._whole.get(spelling, ())] + [Hit(*each, False) for each in parts]

        found = spelled(phrase)
        # Names have no plurals: Andrea is not Andreas, nor is James jam.
        if all(hit.facet != "person" for hit in found):
            others = {phrase.removesuffix("s"), phrase.removesuffix("es"), re.sub("ies$", "y", phrase)}
            others |= {f"{phrase}s", re.sub("y$", "ies", phrase), re.sub("(s|x|z|ch|sh)$", r"\1es", phrase)}
            found += [hit for other in others - {phrase} for hit in spelled(other) if hit.facet not in NAME_FACETS]
        # As a filter, "ramen" means just that once the large model can tell it from other noodles.
        tags = vocabulary.spellings_under(phrase, finest=self._has_large_model and not in_part)
        below = (each for tag in tags for each in self._whole.get(phrase_of(tag), ()))
        return found + [Hit(facet, posting, True) for facet, posting in below if facet == "tag"]

    def filter_hits(self, value: str, facet: str) -> list[Hit]:
        """Return the postings of one facet that a filter's value names."""
        facets = (facet, "region") if facet == "place" else (facet,)
        found = [hit for hit in self.hits(phrase_of(value), in_part=False) if hit.facet in facets]
        if facet == "tag" and any(plain(hit.posting.name) == plain(value) for hit in found):
            # "C++" is not "C", although their words are the same.
            found = [hit for hit in found if not _is_spelled_otherwise(hit.posting.name, value)]
        return found

    def near_words(self, term: str) -> list[str]:
        """List the names that a term may be a slip for. A word of the vocabulary is none."""
        if vocabulary.find_word(term):
            return []
        return [word for word in difflib.get_close_matches(term, self._words, _NEAR_WORDS, _NEAR_RATIO) if word != term]

    @cached_property
    def _words(self) -> list[str]:
        return sorted({*self._parts, *(name for name, found in self._whole.items() if "title" not in found[0][0])})


def removed_from(phrase: str, removed: Mapping[str, Ints]) -> list[int]:
    """List the photos that a person has taken this tag off."""
    word = vocabulary.find_word(phrase)
    return [photo for tag in {tag_key(phrase), word.name if word else ""} for photo in removed.get(tag, ())]


def tag_scores(hits: Iterable[Hit], phrase: str, removed: Mapping[str, Ints], scores: Scores) -> Scores:
    """Raise `scores` to those of the tags among the hits, and then let people's edits have the last word."""
    postings = [hit.posting for hit in hits if hit.facet == "tag"]
    for posting in postings:
        scores[posting.keys] = np.maximum(scores[posting.keys], posting.scores)
    # Taking "dog" off a photo overrules the model's "puppy", but not a person's own.
    scores[removed_from(phrase, removed)] = 0
    for posting in postings:
        scores[posting.added] = 1
    return scores


class Index:
    """Scores the photos of one state of a catalog."""

    def __init__(self, contents: Contents, *, has_large_model: bool) -> None:
        self.contents, self.columns = contents, contents.columns
        self.names = Names(contents.postings | contents.event_postings, has_large_model=has_large_model)
        self.removed = {tag: each.removed for tag, each in contents.tags.items() if len(each.removed)}
        self._narrowed = lru_cache(128)(lambda name, facet: self.filtered(name, facet) > 0)
        self._days = self.columns.seconds // DAY_S

    @cached_property
    def _months(self) -> Ints:
        """Each photo's month, counted from 1970."""
        # Through a table by day, which is many times as quick as converting each photo's.
        first = self._days.min()
        table = np.arange(first, self._days.max() + 1).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
        return np.asarray(table[self._days - first])

    def between(self, first: date | None, last: date | None) -> NDArray[np.bool_]:
        low, high = (np.datetime64(day, "D").astype(int) for day in (first or date.min, last or date.max))
        found = np.asarray(self.columns.dated & (low <= self._days) & (self._days <= high))
        # A photo of some month or year counts only if all of that is asked for.
        for exactness, unit in ((MONTH_KNOWN, "M"), (YEAR_KNOWN, "Y")):
            keys = np.flatnonzero(found & (self.columns.exactness == exactness))
            period = self._days[keys].astype("datetime64[D]").astype(f"datetime64[{unit}]")
            next_period = period + np.array(1, f"timedelta64[{unit}]")
            found[keys] = next_period.astype("datetime64[D]").astype(int) <= high + 1
        return found

    def on(self, dates: Dates) -> NDArray[np.bool_]:
        """Return which photos were taken on these dates."""
        is_about_days = dates.day or dates.weekday is not None
        found = self.columns.exactness >= (DAY_KNOWN if is_about_days else MONTH_KNOWN if dates.months else YEAR_KNOWN)
        if dates.spans:
            found &= np.any([self.between(*span) for span in dates.spans], axis=0)
        if dates.southern_span:
            found = np.where(self.contents.is_southern[self.columns.event], self.between(*dates.southern_span), found)
        if dates.months:
            found &= np.isin(self._months % 12 + 1, dates.months)
        if dates.day:
            found &= (
                self._days - self._months.astype("datetime64[M]").astype("datetime64[D]").astype(int) + 1 == dates.day
            )
        if dates.weekday is not None:
            found &= (self._days + 3) % 7 == dates.weekday  # 1970 began on a Thursday
        return found

    def scores_of(self, hits: Sequence[Hit]) -> Scores:
        """Score every photo for the hits that are no tags."""
        scores, events = np.zeros(self.contents.size, np.float32), np.zeros(self.contents.size, bool)
        for hit in hits:
            if hit.facet in self.contents.event_postings:
                events[hit.posting.keys] = True
        scores[events[self.columns.event]] = WEAK
        for facet, posting, _ in (hit for hit in hits if hit.facet in ("device", "kind", "person")):
            scores[posting.keys] = np.maximum(scores[posting.keys], 1 if facet == "person" else WEAK)
        return scores

    def filtered(self, value: str, facet: str) -> Scores:
        """Score every photo for a filter, which takes a whole value of one facet."""
        if facet == "year":
            dates = dates_in(phrase_of(value), date.today())
            return (self.on(dates) if dates else np.zeros(self.contents.size)).astype(np.float32)
        hits = self.names.filter_hits(value, facet)
        scores = self.scores_of(hits)
        return tag_scores(hits, value, self.removed, scores) if facet == "tag" else scores

    def facets(
        self, chosen: NDArray[np.bool_], top: Mapping[str, int], *, counts_events: bool
    ) -> dict[str, list[tuple[str, int]]]:
        """Count the chosen photos, or their events, by year and by the `top` commonest values of the other facets."""
        event_of = self.columns.event

        def count(photos: NDArray[np.bool_]) -> int:
            return int(np.count_nonzero(np.bincount(event_of[photos])[1:] if counts_events else photos))

        dated = chosen & self.columns.dated
        years = np.where(dated, self._months // 12 + 1970, 0)
        by_year = ((str(year), count(years == year)) for year in np.flatnonzero(np.bincount(years[dated]))[::-1])
        found = {"year": [(year, number) for year, number in by_year if number]}
        by_event = np.bincount(event_of[chosen], minlength=self.contents.size)
        by_event = np.minimum(by_event, 1) if counts_events else by_event

        def narrowed(name: str, facet: str) -> int:
            """Count what narrowing finds: "food" also finds what a person tagged "pizza"."""
            if facet not in self.contents.event_postings:
                return count(chosen & self._narrowed(name, facet))
            hits = self.names.filter_hits(name, facet)
            return int(by_event[list({key for hit in hits for key in hit.posting.keys.tolist()})].sum())

        for facet in FACETS[1:]:
            counts = [
                (each.name, int(np.count_nonzero(chosen[each.keys]))) for each in self.contents.postings.get(facet, ())
            ]
            counts += [
                (each.name, int(by_event[each.keys].sum())) for each in self.contents.event_postings.get(facet, ())
            ]
            found[facet] = _commonest((name, narrowed(name, facet)) for name, _ in _commonest(counts)[: top[facet]])
        return found


def _commonest(counts: Iterable[tuple[str, int]]) -> list[tuple[str, int]]:
    return [(name, -negated) for negated, name in sorted((-count, name) for name, count in counts if count)]
