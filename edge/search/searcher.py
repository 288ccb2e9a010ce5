"""Answering searches from an index that is kept in memory."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import date
from typing import NamedTuple

import numpy as np

from edge import library
from edge.catalog import large_model, observations
from edge.catalog.database import Database
from edge.errors import EdgetagError, UsageError
from edge.search.contents import Contents, Ints, Posting, Scores, tag_postings
from edge.search.found import Found
from edge.search.index import FACETS, Index, Names, tag_scores
from edge.search.matching import TextComparer, match
from edge.search.similarity import Example, example_in_catalog, photos_like
from edge.search.small_words import VAGUE
from edge.search.understanding import Reader, Understanding
from edge.search.words import WORD, phrase_of
from edge.second_look import store as second_look_store
from edge.tags import store as tag_store
from edge.util.text import clean_text
from edge.vision.siglip.towers import TextTower, towers_in

FACET_VALUES = 12
MAX_QUERY_CHARS, MAX_QUERY_WORDS = 500, 64
MAX_UNKNOWN_WORDS = 4  # for which near ones are looked up
_ONE_TO_A_PHOTO = ("year", "label")  # so several values mean any of them


class Query(NamedTuple):
    text: str = ""
    filters: Mapping[str, Sequence[str]] = {}  # by facet
    first: date | None = None
    last: date | None = None
    like: int | Example | None = None  # a photo's key, or a file from elsewhere
    facet_values: Mapping[str, int] = {}  # how many values to count of a facet, if not `FACET_VALUES`
    facets_count_events: bool = False


def photos_tagged(db: Database, tags: Sequence[str]) -> set[int]:
    """Return the photos that have all of these tags, just as a search with them as filters does."""

    def names_of(postings: list[Posting]) -> Names:
        return Names({"tag": postings}, has_large_model=large_model.is_on(db))

    # Reading only the tags that can match saves most of the time.
    every = names_of([Posting(name, np.zeros(0, np.int64)) for name in tag_store.all_names(db)])
    wanted = {hit.posting.name for tag in tags for hit in every.hits(phrase_of(tag), in_part=False)}
    tagged = tag_store.photos_by_tag(db, wanted)
    names, removed = names_of(tag_postings(tagged)), {tag: each.removed for tag, each in tagged.items()}
    size = observations.last_key(db) + 1
    scores = [tag_scores(names.filter_hits(tag, "tag"), tag, removed, np.zeros(size, np.float32)) for tag in tags]
    return set(np.flatnonzero(np.all(scores, axis=0)).tolist())


def _in_words(understood: Understanding, left_out: Collection[str], *, is_described: bool) -> list[tuple[str, str]]:
    parts = [term.exact for term in understood.terms if term.exact and not term.is_excluded]
    if is_described and understood.description:
        parts.append(("description", understood.description))
    else:
        words = (term.phrase for term in understood.terms if not term.exact and not term.is_excluded)
        parts += [("word", word) for word in words if word not in left_out and not (parts and word in VAGUE)]
    return parts + [
        ("not", term.exact[1] if term.exact else term.phrase) for term in understood.terms if term.is_excluded
    ]


def read_index(db: Database, older: Index | None) -> Index:
    """Read a catalog's index, building on an older one if few photos have changed."""
    with db.reading():
        contents = older and older.contents.caught_up(db)
        return Index(contents or Contents(db), has_large_model=large_model.is_on(db))


class Searcher:
    """Answers queries on one catalog."""

    def __init__(self, db: Database, index_from: Callable[[], Index] | None = None) -> None:
        """`index_from` gives the index, if someone else keeps it up to date."""
        self._db, self._current = db, index_from or self._own_index
        self._index: Index | None = None
        self._version = db.version()  # it starts with which connection is meant

    def _own_index(self) -> Index:
        version = self._db.version()
        if not self._index or version != self._version:
            older, self._index = self._index if version[0] == self._version[0] else None, None
            self._index, self._version = read_index(self._db, older), version
        return self._index

    def _index_and_tower(self, text: str, found: Found) -> tuple[Index, TextTower | None]:
        if not found.has_large_model or not re.search(r"[^\s\d!-@]", text):
            return self._current(), None
        with ThreadPoolExecutor(1) as pool:  # in a new process, each takes some tenths of a second
            loading: Future[TextTower] = pool.submit(towers_in(self._db.settings.models).text.get)
            index = self._current()
            if not loading.done():
                _ = index.contents.large
        try:
            return index, loading.result()
        except EdgetagError as error:
            found.trouble = str(error).rstrip(".")
            return index, None

    def _ranks(self, text: str, found: Found) -> tuple[Index, Scores]:
        """Rank every photo for a query's text, and note in `found` how that was read."""
        word_ends = [word.end() for word in WORD.finditer(text, 0, MAX_QUERY_CHARS)]
        if len(text) > (end := word_ends[MAX_QUERY_WORDS - 1] if len(word_ends) > MAX_QUERY_WORDS else MAX_QUERY_CHARS):
            text = found.cut_to = text[:end]
        text = clean_text(text)
        index, tower = self._index_and_tower(text, found)
        comparer = TextComparer(index, tower) if tower else None
        understood = Reader(index, date.today(), comparer).read(text)
        if text.strip() and not understood.terms:  # such as "%"
            found.unknown[text.strip()] = []
            return index, np.zeros(index.contents.size, np.float32)
        ranks, found.left_out, cut_to, nearest = match(index, comparer, understood, text)
        found.nearest = list(library.photos(self._db, list(nearest)))
        found.cut_to = cut_to or found.cut_to
        found.understood = _in_words(understood, found.left_out, is_described=bool(tower))
        unmatched = [term.phrase for term in understood.terms if not term.is_excluded and not term.scores.any()]
        if not tower:
            found.unknown = {
                word: index.names.near_words(word) if at < MAX_UNKNOWN_WORDS else []
                for at, word in enumerate(unmatched)
            }
        elif not ranks.any():  # a word that no tag has is nothing unusual now, unless it looks like a slip
            slips = (word for word in unmatched[:MAX_UNKNOWN_WORDS] if not tower.is_common_word(word))
            found.unknown = {word: near for word in slips if (near := index.names.near_words(word))}
        return index, ranks

    def _narrow(self, index: Index, query: Query, found: Found) -> Scores:
        """Score every photo for a query's filters, all of which must hold."""
        if unknown_facets := query.filters.keys() - set(FACETS):
            raise UsageError(f"there is no filter {min(unknown_facets)!r}; they are {', '.join(FACETS)}")
        product = np.ones(index.contents.size, np.float32)
        for facet, values in query.filters.items():
            scores = {value: index.filtered(value, facet) for value in values}
            found.unknown |= {
                value: index.names.near_words(phrase_of(value)) for value in scores if not scores[value].any()
            }
            if scores:
                product *= (np.max if facet in _ONE_TO_A_PHOTO else np.prod)(list(scores.values()), axis=0)
        return product * index.between(query.first, query.last) if query.first or query.last else product

    def _ranked(self, query: Query, found: Found) -> tuple[Index, Ints]:
        """Find a query's photos: the best first, and among equals the latest; those without a date come last."""
        index, ranks = self._ranks(query.text, found)
        narrowed, columns = self._narrow(index, query, found), index.columns
        chosen = (ranks > 0) & (narrowed > 0)
        if query.like is not None or not narrowed.all():
            found.nearest = []
        if query.like is not None:
            example = example_in_catalog(self._db, query.like) if isinstance(query.like, int) else query.like
            return index, np.asarray(photos_like(self._db, index.contents, example, chosen), np.int64)
        keys = np.flatnonzero(chosen)
        recency = np.where(columns.dated[keys], columns.seconds[keys], -(1 << 38))
        sureness = np.rint(np.sqrt(narrowed[keys]) * 20)
        return index, keys[np.lexsort((-recency, -sureness, -ranks[keys]))]

    def _nothing_found(self) -> Found:
        db = self._db
        return Found(0, [], [], {}, {}, has_large_model=large_model.is_on(db), waiting=second_look_store.waiting(db))

    def photo_keys(self, query: Query) -> list[int]:
        """List the keys of all photos that `search` finds, in its order."""
        with self._db.reading():
            keys: list[int] = self._ranked(query, self._nothing_found())[1].tolist()
            return keys

    def search(self, query: Query, skip: int, limit: int | None, *, as_events: bool) -> Found:
        """Answer a query with a page of photos or events.

        Filters only ever take photos away, so a facet's count is what narrowing by it finds.
        """
        db = self._db
        with db.reading():
            found = self._nothing_found()
            index, ranked = self._ranked(query, found)
            chosen = np.zeros(index.contents.size, bool)
            chosen[ranked] = True
            top = {facet: query.facet_values.get(facet, FACET_VALUES) for facet in FACETS}
            found.facets = index.facets(chosen, top, counts_events=query.facets_count_events)
            if as_events:
                events = [key for key in dict.fromkeys(index.columns.event[ranked].tolist()) if key]
                found.events = [event for key in events[skip:][:limit] for event in library.events(db, [key])]
            else:
                found.photos = list(library.photos(db, ranked[skip:][:limit].tolist()))
            found.total = len(events) if as_events else len(ranked)
            return found
