"""A collapsed Gibbs sampler for the perspective hierarchical Dirichlet process.

After Chen, Hu, An, Xiong, He and Park, "Perspective Hierarchical Dirichlet Process for User-Tagged Image
Modeling", 2011.

A photo's visual words come from a mixture of components, whose number is not fixed. Each of its tags has a switch: it
either takes the component of one of those words, or comes from one of its user's perspectives. With no perspectives
this is the extended HDP, and with a fixed number of components as well it is correspondence LDA.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.tags import _gibbs

Ints = NDArray[np.int32]

_FIRST_COMPONENTS = 30
_SPARE_SLOTS = 16


class Priors(NamedTuple):
    alpha: float = 1  # how readily a photo takes another component,
    gamma: float = 3  # and the corpus. 0 fixes their number
    word: float = 0.05
    tag: float = 0.02
    switch: float = 1
    user: float = 0.1


class Corpus(NamedTuple):
    words: Ints
    word_starts: Ints  # of each photo's, and one more
    tags: Ints
    tag_starts: Ints
    users: Ints

    @classmethod
    def of(cls, photos: Sequence[tuple[int, Sequence[int], Sequence[int]]]) -> "Corpus":
        """Build a corpus from photos, each given as its user, its words and its tags. Each needs a word."""
        users, words, tags = zip(*photos, strict=True)
        if not all(map(len, words)):
            raise ValueError("a photo without a word")
        flat = [(np.concatenate(lists), np.cumsum([0, *map(len, lists)])) for lists in (words, tags)]
        return cls(*(np.asarray(each, np.int32) for each in (*flat[0], *flat[1], users)))


@dataclass
class State:
    word_homes: Ints  # -1 before the first sweep
    tag_homes: Ints
    word_counts: Ints  # by word, then by component
    tag_counts: Ints  # by tag, then by perspective and component
    user_counts: Ints  # by user, then by perspective
    sticks: NDArray[np.float64]  # each component's share of the corpus, and last that of all the unused ones

    def prepare(self) -> None:
        self.word_totals, self.tag_totals = (
            each.sum(axis=0, dtype=np.int32) for each in (self.word_counts, self.tag_counts)
        )
        self.tables, self.words_here, self.tags_here = np.zeros((3, len(self.word_totals)), np.int32)
        self.cumulative = np.zeros(len(self.tag_totals) + 1)

    def widen(self) -> None:
        more = ((0, 0), (0, _SPARE_SLOTS))
        self.word_counts, self.tag_counts = np.pad(self.word_counts, more), np.pad(self.tag_counts, more)
        self.sticks = np.insert(self.sticks, -1, np.zeros(_SPARE_SLOTS))


def first_state(corpus: Corpus, perspectives: int, components: int, random: np.random.Generator) -> State:
    """Make the sampler's first state.

    Each photo starts in one component: a sampler merges components far more readily than it splits them.
    """
    homes = np.repeat(random.integers(components, size=len(corpus.users)), np.diff(corpus.word_starts)).astype(np.int32)
    word_counts = np.zeros((corpus.words.max() + 1, components), np.int32)
    np.add.at(word_counts, (corpus.words, homes), 1)
    return State(
        homes,
        np.full(len(corpus.tags), -1, np.int32),
        word_counts,
        np.zeros((corpus.tags.max(initial=0) + 1, perspectives + components), np.int32),
        np.zeros((corpus.users.max() + 1, perspectives), np.int32),
        np.append(np.full(components, 1 / components), 0),
    )


def sample(
    corpus: Corpus,
    perspectives: int,
    sweeps: int,
    seed: int = 0,
    priors: Priors | None = None,
    components: int = _FIRST_COMPONENTS,
) -> State:
    random, priors = np.random.default_rng(seed), priors or Priors()
    state = first_state(corpus, perspectives, components, random)
    for _ in range(sweeps):
        if priors.gamma and np.count_nonzero(state.word_counts.sum(axis=0) == 0) < _SPARE_SLOTS // 2:
            state.widen()
        state.prepare()
        _gibbs.sweep(corpus, state, priors, int(random.integers(2**63)))
        if priors.gamma:
            draws = random.gamma(np.append(state.tables, [priors.gamma]))
            state.sticks = draws / draws.sum()
    return state
