"""Answering a search from an index that is kept in memory until the catalog changes."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge import library
from edge.catalog import observations
from edge.catalog.database import Database
from edge.errors import UsageError
from edge.objects.edits import ASIDE
from edge.records import Event, ImageAnalysis, Photo
from edge.search import similarity
from edge.search import store as search_store
from edge.search.index import FACETS, Contents, Index, Ints, Posting, Scores
from edge.tags import store as tag_store
from edge.util import vectors
from edge.util.text import tag_key

FACET_VALUES = 12


class Query(NamedTuple):
    text: str = ""
    filters: Mapping[str, Sequence[str]] = {}  # by facet
    first: date | None = None
    last: date | None = None
    like: int | ImageAnalysis | None = None  # a photo's key, or what was seen in a file from elsewhere


@dataclass
class Found:
    total: int  # photos, or events if those were asked for
    photos: list[Photo]
    events: list[Event]
    facets: dict[str, list[tuple[str, int]]]  # values, each with how many of the photos have it
    unknown: dict[str, list[str]]  # each word that matches nothing, with near ones


def _event_postings(db: Database, event_of: Ints) -> dict[str, list[Posting]]:
    order, rows = np.argsort(event_of, kind="stable"), search_store.event_words(db)
    bounds = np.searchsorted(event_of[order], np.array([key for key, *_ in rows], int)[:, None] + [0, 1]).tolist()
    found: dict[str, dict[str, list[Ints]]] = {facet: defaultdict(list) for facet in ("label", "place", "title")}
    for (_, label, place, venue, title, trip), (start, stop) in zip(rows, bounds, strict=True):
        for facet, name in {("label", label), ("place", place), ("place", venue), ("title", title), ("title", trip)}:
            if name:
                found[facet][name].append(order[start:stop])
    return {
        facet: [Posting(name, np.concatenate(each)) for name, each in values.items()] for facet, values in found.items()
    }


def _tag_contents(db: Database, only: Collection[str] | None = None) -> tuple[list[Posting], dict[str, Ints]]:
    """Return each tag's posting, and the photos that it was removed from."""
    tagged = tag_store.photos_by_tag(db, only)
    postings = [Posting(each.name, each.photos, each.scores, each.added) for each in tagged.values()]
    return postings, {tag: each.removed for tag, each in tagged.items()}


def _read_index(db: Database) -> Index:
    keys, *columns = search_store.columns(db)
    exists, seconds, dated, event = table = np.zeros((4, keys.max(initial=0) + 1), np.int64)
    table[:, keys] = np.ones_like(keys), *columns
    postings = _event_postings(db, event)
    postings["tag"], removed = _tag_contents(db)
    postings["person"] = [Posting(*each) for each in search_store.people_postings(db)]
    exists[list(ASIDE.photos(db))] = 0
    postings["kind"] = [Posting(name, search_store.clips(db)) for name in ("video", "clip")]
    postings["device"] = [Posting(*each) for each in search_store.device_postings(db)]
    return Index(Contents(exists == 1, seconds, dated == 1, event, postings, removed))


def photos_tagged(db: Database, tags: Sequence[str]) -> set[int]:
    """Return the photos that have all of these tags, just as a search with them as filters does."""
    names = tag_store.all_names(db)
    nothing, no_photos = np.zeros(observations.last_key(db) + 1, np.int64), np.zeros(0, np.int64)

    def index_of(postings: list[Posting], removed: Mapping[str, Ints]) -> Index:
        return Index(Contents(nothing == 0, nothing, nothing == 1, nothing, {"tag": postings}, removed))

    # Reading only the tags that can match saves most of the time.
    by_name = index_of([Posting(name, no_photos) for name in names], {})
    wanted = {name for tag in tags for name in by_name.names_matching(tag)}
    index = index_of(*_tag_contents(db, wanted))
    return set(np.flatnonzero(np.all([index.matching(tag, "tag") for tag in tags], axis=0)).tolist())


class Searcher:
    """Answers queries on one catalog."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._version: object = None
        self._sketches: dict[str, tuple[Ints, Ints, NDArray[np.int8]]] = {}

    def _current(self) -> Index:
        if (version := self._db.version()) != self._version:
            self._index, self._sketches, self._version = _read_index(self._db), {}, version
        return self._index

    def _scores(self, index: Index, query: Query) -> tuple[Scores, dict[str, list[str]]]:
        """Score every photo as the product of each condition's scores, so that all must hold."""
        if unknown_facets := query.filters.keys() - set(FACETS):
            raise UsageError(f"there is no filter {min(unknown_facets)!r}; they are {', '.join(FACETS)}")
        scores, unknown = index.contents.exists.astype(np.float32), {}
        terms: list[tuple[str, str | None]] = [
            (term, None) for term in index.terms(query.text) or [query.text.strip()] if term
        ]
        for term, facet in terms + [(value, facet) for facet, values in query.filters.items() for value in values]:
            matches = index.matching(term, facet)
            scores *= np.sqrt(matches)
            if not matches.any():
                unknown[term] = [word for word in index.near_words(tag_key(term)) if word != tag_key(term)]
        return scores * index.between(query.first, query.last) if query.first or query.last else scores, unknown

    def features_like(
        self, like: int | ImageAnalysis, allowed: NDArray[np.bool_], count: int
    ) -> tuple[Ints, dict[str, vectors.Floats]]:
        db = self._db
        if isinstance(like, int):
            seen, concepts = (
                search_store.features(db, [like]).get(like),
                tag_store.concepts_of(db, tag_store.tags_of(db, [like]))[0],
            )
        else:
            concepts = {tag_key(each.name): each.score for each in like.concepts}
            seen = (
                search_store.PhotoFeatures(like.embedding.model, like.embedding.values, like.appearance.colours)
                if like.embedding and like.appearance
                else None
            )
        if not seen:
            raise UsageError("that photo has no picture to compare")
        model, embedding, colours = seen
        if model not in self._sketches:
            self._sketches[model] = search_store.sketches(db, model)
        _, photos, sketches = self._sketches[model]
        wanted = allowed[photos] & (photos != (like if isinstance(like, int) else 0))
        near = search_store.features(
            db, photos[similarity.short_list(sketches, vectors.sketch_of(embedding), wanted, count)].tolist()
        )
        near = {key: each for key, each in near.items() if len(each.embedding) == len(embedding)}
        if not near:
            return np.zeros(0, int), {}
        _, embeddings, palettes = zip(*near.values(), strict=True)
        return np.array(list(near)), {
            "embedding": similarity.cosines(embedding, embeddings, np.int8),
            "tags": similarity.tag_cosines(concepts, tag_store.concepts_of(db, tag_store.tags_of(db, near))),
            "colour": similarity.cosines(colours, palettes, np.uint8),
        }

    def search(self, query: Query, skip: int, limit: int, *, as_events: bool) -> Found:
        """Answer a query with a page of photos or events.

        The best first, and among equals the latest; those without a date come last.
        """
        db = self._db
        with db.reading():
            index = self._current()
            scores, unknown = self._scores(index, query)
            if query.like is None:
                keys = np.flatnonzero(scores)
                recency = np.where(index.contents.dated[keys], index.contents.seconds[keys], -(1 << 38))
                ranked = keys[np.argsort(-(np.rint(scores[keys] * 20).astype(np.int64) << 40) - recency)]
            else:
                keys, features = self.features_like(
                    query.like, scores > 0, max(similarity.SHORT_LIST, min(skip + limit, 2000))
                )
                ranked = keys[np.argsort(-similarity.fused(features), kind="stable")] if features else keys
            chosen = np.zeros(len(scores), bool)
            chosen[keys] = True
            facets = index.facets(chosen, FACET_VALUES)
            if not as_events:
                return Found(
                    len(ranked), list(library.photos(db, ranked[skip : skip + limit].tolist())), [], facets, unknown
                )
            events = [key for key in dict.fromkeys(index.contents.event[ranked].tolist()) if key]
            page = [event for key in events[skip : skip + limit] for event in library.events(db, [key])]
            return Found(len(events), [], page, facets, unknown)
