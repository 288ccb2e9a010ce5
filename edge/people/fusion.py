"""Putting several engines' opinions of a face together, after Choi, De Neve, Plataniotis and Ro (2011).

Engines may be of different kinds, so only their scores are combined. Those are relative, and say who is likeliest but
never that it is nobody. Whether a face is a stranger is therefore decided by the embedder's own calibrated cosine.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from edge.people.extractors import Extractor
from edge.people.gallery import Floats, Gallery

MIN_PEOPLE = 3  # z-scores of fewer say nothing
POOR_FACE_MARGIN = 0.08  # added to the threshold for the poorest face that is kept
LOOKALIKE_MARGIN = 0.03  # two people this close are not told apart


def _bayesian(z_scores: Floats, weights: Floats) -> Floats:
    chances = 1 / (1 + np.exp(z_scores))
    return np.asarray(np.tensordot(weights, chances / chances.sum(axis=-1, keepdims=True), 1))


def _vote(z_scores: Floats, weights: Floats) -> Floats:
    """Score people by votes times their weighted confidence. Those without a vote follow, in order of confidence."""
    confidence = np.exp(-z_scores) / np.exp(-z_scores).sum(axis=-1, keepdims=True)
    votes = z_scores == z_scores.min(axis=-1, keepdims=True)
    tally = votes.sum(axis=0) * np.tensordot(weights, confidence * votes, 1)
    return np.asarray(tally + 1e-4 * np.tensordot(weights, confidence, 1))


RULES: dict[str, Callable[[Floats, Floats], Floats]] = {"bayes": _bayesian, "vote": _vote}


class Match(NamedTuple):
    person: str
    cosine: float


class Ensemble:
    """Recognises faces by several members' extractors at once."""

    def __init__(self, gallery: Gallery, extractors: Sequence[Extractor], weights: Sequence[float], rule: str) -> None:
        self.gallery, self._rule = gallery, RULES[rule]
        asked = [each for each, weight in zip(extractors, weights, strict=True) if weight]
        self._engines = [(each, each.features(gallery.templates)) for each in asked]
        self._weights = np.array([weight for weight in weights if weight], np.float32)

    def cosines(self, faces: Floats) -> Floats:
        return self.gallery.best(faces @ self.gallery.templates.T)

    def scores(self, faces: Floats) -> Floats:
        """Score each face against each person; the higher the likelier."""
        if len(self.gallery.people) < MIN_PEOPLE:
            return self.cosines(faces)
        likeness = np.array([self.gallery.best(each.features(faces) @ known.T) for each, known in self._engines])
        distance = np.sqrt(np.maximum(2 - 2 * likeness, 0))
        z_scores = (distance - distance.mean(axis=-1, keepdims=True)) / (distance.std(axis=-1, keepdims=True) + 1e-9)
        return self._rule(z_scores, self._weights)

    def identify(self, faces: Floats, qualities: Floats, threshold: float, barred: Floats) -> list[Match | None]:
        """Match each face to a person, or to `None` for a stranger.

        `barred` is each face's cosine to the nearest that was said not to be each person.
        """
        cosines = self.cosines(faces)
        cosines[barred >= cosines] = -1
        chosen = np.where(cosines > -1, self.scores(faces), -np.inf).argmax(axis=1)
        own = cosines[np.arange(len(faces)), chosen]
        cosines[np.arange(len(faces)), chosen] = -1
        sure = (own >= threshold + POOR_FACE_MARGIN * (1 - qualities)) & (own - cosines.max(axis=1) >= LOOKALIKE_MARGIN)
        found = zip(chosen.tolist(), own.tolist(), sure.tolist(), strict=True)
        return [Match(self.gallery.people[at], round(cosine, 2)) if is_sure else None for at, cosine, is_sure in found]
