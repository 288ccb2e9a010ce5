"""The topic model of people's tags, cut down to travel as JSON, and the tags that it suggests for a new photo."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.tags.sampler import Corpus, Priors, sample

Floats = NDArray[np.float64]
Sparse = list[list[int]]  # pairs of an index and a count

PERSPECTIVES = 12
SWEEPS = 150
MAX_TAGS = 1000
MAX_TAG_BYTES = 60_000  # of them all, in JSON
MAX_WORDS = 1000
MAX_COMPONENTS = 150
MAX_ENTRIES = 3500  # of each of the four tables, so that the model fits in one message
# A member's own most frequent tags are hard to beat, so they make up this share of every suggestion.
HABIT_SHARE = 0.5
_FOLDING_STEPS = 15


class TaggedPhoto(NamedTuple):
    member: str
    words: Sequence[str]  # what the photo shows
    tags: Sequence[str]


def _sparse(table: NDArray[Any]) -> list[Sparse]:
    """Turn a table into a sparse list for each column, keeping the largest counts of the whole table."""
    rows, columns = np.unravel_index(np.argsort(-table, axis=None, kind="stable")[:MAX_ENTRIES], table.shape)
    found: list[Sparse] = [[] for _ in range(table.shape[1])]
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        if table[row, column]:
            found[column].append([row, int(table[row, column])])
    return found


def fit_topics(photos: Sequence[TaggedPhoto], perspectives: int = PERSPECTIVES, **options: Any) -> dict[str, Any]:
    """Fit the topic model, and return it as JSON values. `options` go to `sample`."""
    words = [word for word, _ in Counter(word for each in photos for word in each.words).most_common(MAX_WORDS)]
    tags = [tag for tag, _ in Counter(tag for each in photos for tag in each.tags).most_common(MAX_TAGS)]
    sizes = accumulate(len(json.dumps(tag)) for tag in tags)
    tags = [tag for tag, size in zip(tags, sizes, strict=True) if size <= MAX_TAG_BYTES]
    members = sorted({each.member for each in photos})
    word_at, tag_at, member_at = ({name: at for at, name in enumerate(names)} for names in (words, tags, members))
    rows = [
        (
            member_at[member],
            [word_at[w] for w in shown if w in word_at],
            [tag_at[tag] for tag in given if tag in tag_at],
        )
        for member, shown, given in photos
    ]
    corpus = Corpus.of([(member, words, tags) for member, words, tags in rows if words])
    state = sample(corpus, perspectives, SWEEPS, **options)
    kept = [at for at in np.argsort(-state.word_totals, kind="stable")[:MAX_COMPONENTS] if state.word_totals[at]]
    habits = np.zeros((len(tags), len(members)), int)
    np.add.at(habits, (corpus.tags, np.repeat(corpus.users, np.diff(corpus.tag_starts))), 1)
    return {
        "words": words,
        "tags": tags,
        "members": members,
        "shares": [round(max(float(state.sticks[at]), 1e-6), 6) for at in kept],
        "component_words": _sparse(state.word_counts[:, kept]),
        "component_tags": _sparse(state.tag_counts[:, perspectives:][:, kept]),
        "perspective_tags": _sparse(state.tag_counts[:, :perspectives]),
        "habits": _sparse(habits),
        "member_perspectives": np.pad(state.user_counts, ((0, len(members) - len(state.user_counts)), (0, 0))).tolist(),
    }


def _dense(columns: Sequence[Sparse], rows: int) -> Floats:
    table = np.zeros((len(columns), rows))
    for column, entries in zip(table, columns, strict=True):
        for at, count in entries:
            column[at] = count
    return table


def _smoothed(counts: Floats, prior: float | Floats) -> Floats:
    return np.asarray((counts + prior) / (counts + prior).sum(axis=-1, keepdims=True))


class Theme(NamedTuple):
    """A component or a perspective, by its commonest entries."""

    kind: str
    tags: list[str]
    words: list[str]  # of a component
    members: list[str]  # who hold a perspective


class Topics:
    def __init__(self, stored: Mapping[str, Any]) -> None:
        self._stored, priors, self.tags = stored, Priors(), list(stored["tags"])
        self._word_at, self._member_at = (
            {name: at for at, name in enumerate(stored[key])} for key in ("words", "members")
        )
        self._shares = priors.alpha * np.array(stored["shares"])
        self._words = _smoothed(_dense(stored["component_words"], len(self._word_at)), priors.word)
        by_content, by_view, habits = (
            _dense(stored[key], len(self.tags)) for key in ("component_tags", "perspective_tags", "habits")
        )
        # A component with few tags leans on the household's, not on all tags alike.
        usual = _smoothed(habits.sum(axis=0), 0.5)
        self._by_content, self._by_view, self._habits = (
            _smoothed(table, 2 * usual) for table in (by_content, by_view, habits)
        )
        views = np.reshape(stored["member_perspectives"], (len(habits), len(by_view)))
        views, totals = np.vstack([views, views.sum(axis=0)]), [*habits.sum(axis=1), habits.sum()]  # the last is anyone
        self._habits, self._views = np.vstack([self._habits, usual]), _smoothed(views, priors.user)
        self._view_shares = (views.sum(axis=1) / (np.array(totals) + 1)).clip(max=0.99)

    def _mixture(self, words: Sequence[str]) -> Floats:
        """Return the mean of what the sampler would draw for these words, with the components held fixed."""
        likelihood = self._words[:, [self._word_at[word] for word in words if word in self._word_at]].T
        homes = _smoothed(likelihood * self._shares, 0)
        for _ in range(_FOLDING_STEPS):
            homes = (homes + _smoothed(likelihood * (homes.sum(axis=0) - homes + self._shares), 0)) / 2
        return np.asarray(homes.mean(axis=0)) if len(homes) else _smoothed(self._shares, 0)

    def chances(self, member: str, words: Sequence[str], habit_share: float = HABIT_SHARE) -> Floats:
        """Return the chance of each of `tags`, for this member and these words."""
        at = self._member_at.get(member, -1)
        by_content, by_view = self._mixture(words) @ self._by_content, self._views[at] @ self._by_view
        modelled = (1 - self._view_shares[at]) * by_content + self._view_shares[at] * by_view
        return np.asarray((1 - habit_share) * modelled + habit_share * self._habits[at])

    def themes(self, top: int = 6) -> list[Theme]:
        stored, holders = self._stored, defaultdict(list)
        for member, counts in zip(stored["members"], stored["member_perspectives"], strict=True):
            for view in (view for view, count in enumerate(counts) if count > sum(counts) / 10):
                holders[view].append(member)

        def leading(entries: Sparse, key: str) -> list[str]:
            return [stored[key][at] for at, _ in entries[:top]]

        pairs = zip(stored["component_tags"], stored["component_words"], strict=True)
        found = [Theme("component", leading(tags, "tags"), leading(words, "words"), []) for tags, words in pairs]
        views = enumerate(stored["perspective_tags"])
        return found + [
            Theme("perspective", leading(tags, "tags"), [], holders[view]) for view, tags in views if holders[view]
        ]
