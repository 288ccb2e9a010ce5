"""Combining the small model's head and the large model into one set of tags.

A word's margin (see `margins`) becomes the large model's log odds, refined by a linear probe where people have labelled
enough photos.

Each word then has a judger, fitted on labelled photos that neither model was fitted on. It says how much each model's
log odds count for that word, and what chance is needed to show it, or to keep it if the head showed it.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.records import Prediction
from edge.settings import LARGE_MODEL
from edge.util.vectors import Floats, sigmoid
from edge.vision.manifest import SHIPPED
from edge.vision.siglip.margins import TEMPERATURE, levels_of
from edge.vision.tagger import MIN_CONCEPT_SCORE, merged_concepts, times
from edge.vision.vocabulary import small_model_words, words

JUDGERS_FILE = SHIPPED / LARGE_MODEL / "judgers.npz"
UNSTORED_SCORE = 0.04  # stands for any score of the head's that was too low to be stored
MIN_REQUIRED_CHANCE = 0.3  # of the word that another requires: a labrador is a dog, and skiing takes a person
RIVAL_LOG_ODDS = 1.0  # a word this far behind another with the same parent is not shown


def head_log_odds(scores: Floats) -> Floats:
    clipped = np.clip(scores, UNSTORED_SCORE, 0.995)
    return np.asarray(np.log(clipped / (1 - clipped)))


class Judgers:
    """The words' vectors and judgers. The last axis of any array here is by word."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._arrays = arrays = dict(arrays)
        self.names: list[str] = arrays["names"].tolist()
        self._column = {name: column for column, name in enumerate(self.names)}
        self._texts = (arrays.pop("texts") * (TEMPERATURE * arrays["text_scales"])[:, None]).T
        self._probes = arrays.pop("probes").astype(np.float32).T
        self._is_small_models = np.isin(self.names, list(small_model_words()))
        parents = [next(iter(words()[name].ancestors), name) for name in self.names]
        self._families = np.unique(parents, return_inverse=True)[1]
        self._has_parent = np.array(parents) != arrays["names"]

    def similarities(self, vectors: Floats) -> Floats:
        return times(vectors, self._texts)

    def large_log_odds(self, vectors: Floats, similarities: Floats) -> Floats:
        """Return what the large model says by itself."""
        arrays = self._arrays
        log_odds = (similarities - levels_of(similarities)[..., None]) * arrays["gains"] + arrays["biases"]
        log_odds[..., arrays["probed"]] += times(vectors, self._probes)
        return np.asarray(log_odds)

    def head_scores(self, concepts: Sequence[Prediction]) -> Floats:
        scores = np.zeros(len(self.names), np.float32)
        for concept in (each for each in concepts if each.name in self._column):
            scores[self._column[concept.name]] = concept.score
        return scores

    def judged(self, large_log_odds: Floats, head_scores: Floats) -> Floats:
        """Return the log odds of both models together."""
        large_weights, head_weights, biases = self._arrays["judgers"]
        return np.asarray(large_weights * large_log_odds + head_weights * head_log_odds(head_scores) + biases)

    def predictions(self, log_odds: Floats, head_shows: Collection[str] = ()) -> list[Prediction]:
        """List what one photo may show, likeliest first. A shown word brings its parents with it."""
        chances, required = sigmoid(log_odds), self._arrays["required"]
        chances = np.where(
            (required < 0) | (chances[required] >= MIN_REQUIRED_CHANCE), chances, chances * chances[required]
        )
        best = np.full(len(self.names), -np.inf)
        np.maximum.at(best, self._families[self._has_parent], log_odds[self._has_parent])
        is_outdone = self._has_parent & ~self._is_small_models & (log_odds < best[self._families] - RIVAL_LOG_ODDS)
        is_shown = (chances >= self._arrays["thresholds"]) & ~is_outdone
        kept = [self._column[name] for name in head_shows if name in self._column]
        is_shown[kept] |= chances[kept] >= self._arrays["thresholds_if_head_shows"][kept]
        found: list[Prediction] = []
        for column in np.flatnonzero(is_shown | (self._is_small_models & (chances >= MIN_CONCEPT_SCORE))):
            name, score, shown = self.names[column], round(float(chances[column]), 2), bool(is_shown[column])
            names = (name, *words()[name].ancestors) if shown else (name,)
            found += [Prediction(implied, score, shown) for implied in names]
        return merged_concepts(found)


@cache
def shipped_judgers() -> Judgers:
    with np.load(JUDGERS_FILE) as arrays:
        return Judgers(arrays)
