"""Naive Bayes event labels from concepts and time of day, after S. Balakrishna (UC Irvine, 2016).

P(label | photos) is proportional to P(label) P(hour | label) times the product over photos of P(concepts | label), a
multinomial whose counts are the tagger's scores. Two changes keep the result honest:

- Any photo may be beside the point (a selfie on a hike), so its likelihood is mixed with an even one.
- Photos of one event are far from independent, so n of them count as the square root of n, up to a limit.

The three meals look alike and differ only by the hour: without a trusted clock, none can be sure enough to be named.
"""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MODEL_FILE = resources.files("edge.models") / "event-labels.json"

OTHER = "Other"  # what the model has seen and has no label for: a portrait, a receipt, a parked car
MEAL = "Meal"
MEAL_HOURS = {"Breakfast": (4, 11), "Lunch": (11, 16.5), "Dinner": (16.5, 28)}
PERIODS = {"morning": (5, 12), "afternoon": (12, 17), "evening": (17, 22), "night": (22, 29)}

# How much likelier than average each label is in each period. These are judgements; no data set has them.
PERIOD_ODDS = {
    "Meeting": (1.4, 1.4, 0.6, 0.2),
    "Sightseeing": (1.1, 1.2, 0.9, 0.5),
    "Urban Walk": (1, 1, 1.1, 0.9),
    "Entertainment": (0.4, 0.9, 1.8, 2),
    "Hike": (1.3, 1.3, 0.7, 0.3),
    "Beach": (1.1, 1.3, 0.9, 0.3),
    "Party": (0.3, 0.9, 1.8, 2.5),
    "Sports": (1.1, 1.2, 1, 0.3),
    "Shopping": (1, 1.3, 1, 0.3),
    "At Home": (1, 0.8, 1.2, 1.5),
    "Wildlife": (1.2, 1, 1, 0.8),
}
LABELS = (*MEAL_HOURS, *PERIOD_ODDS)

_CLEAR_SCORE = 0.5
_MAX_CLUES = 5

Concepts = Mapping[str, float]


class Verdict(NamedTuple):
    label: str | None
    confidence: float | None


class Reasons(NamedTuple):
    probabilities: dict[str, float]  # by label, likeliest first
    clues: list[tuple[str, int]]  # what speaks most for the likeliest, and in how many photos it is clear
    photos: int
    period: str | None


def span_of(hour: float, spans: Mapping[str, tuple[float, float]]) -> str:
    return next(name for name, (start, end) in spans.items() if start <= hour < end or start <= hour + 24 < end)


@dataclass(frozen=True)
class Tuning:
    smoothing: float = 0.02  # the share of each label's distribution that is the average one
    sharpness: float = 0.6  # below 1, because a photo's concepts repeat each other (tree, plant, forest)
    stray_share: float = 0.25
    max_photos: float = 4
    min_confidence: float = 0.5


class NaiveBayes:
    def __init__(self, counts: Mapping[str, Concepts], tuning: Tuning) -> None:
        """`counts` holds, for each look, the summed scores of each concept over its training photos."""
        self._tuning = tuning
        self._looks = list(counts)
        concepts = sorted({name for look in counts.values() for name in look})
        table = np.array([[counts[look].get(name, 0) for look in self._looks] for name in concepts], np.float64)
        table /= table.sum(axis=0)
        table = (1 - tuning.smoothing) * table + tuning.smoothing * table.mean(axis=1, keepdims=True)
        self._log_likelihood = np.log(table) * tuning.sharpness
        self._row_of = {name: row for row, name in enumerate(concepts)}

    def _evidence(self, photos: Sequence[Concepts]) -> NDArray[np.float64]:
        """By photo, then by look."""
        scores = np.zeros((len(photos), len(self._row_of)))
        for at, photo in enumerate(photos):
            for name in photo.keys() & self._row_of.keys():
                scores[at, self._row_of[name]] = photo[name]
        totals = scores @ self._log_likelihood
        likelihood = np.exp(totals - totals.max(axis=1, keepdims=True))
        stray = self._tuning.stray_share
        return np.asarray(np.log((1 - stray) * likelihood / likelihood.mean(axis=1, keepdims=True) + stray))

    def probabilities(self, photos: Sequence[Concepts], hour: float | None) -> dict[str, float]:
        weight = min(len(photos) ** 0.5, self._tuning.max_photos)
        evidence = self._evidence(photos).mean(axis=0) * weight
        odds = dict(zip(self._looks, np.exp(evidence - evidence.max()).tolist(), strict=True))
        meal = odds.pop(MEAL)
        if hour is None:
            odds |= dict.fromkeys(MEAL_HOURS, meal / len(MEAL_HOURS))
        else:
            odds[span_of(hour, MEAL_HOURS)] = meal
            period = list(PERIODS).index(span_of(hour, PERIODS))
            odds |= {label: odds[label] * factors[period] for label, factors in PERIOD_ODDS.items()}
        total = sum(odds.values())
        return {label: value / total for label, value in odds.items()}

    def label(self, photos: Sequence[Concepts], hour: float | None) -> Verdict:
        """`hour` is the local one at the middle of the event, or `None` if the clock cannot be trusted."""
        if not any(name in self._row_of for photo in photos for name in photo):
            return Verdict(None, None)
        label, confidence = max(self.probabilities(photos, hour).items(), key=lambda pair: pair[1])
        if label == OTHER or confidence < self._tuning.min_confidence:
            return Verdict(None, None)
        return Verdict(label, min(round(confidence, 2), 0.99))

    def reasons(self, photos: Sequence[Concepts], hour: float | None) -> Reasons:
        chances = self.probabilities(photos, hour)
        ranked = sorted(LABELS, key=lambda label: -chances.get(label, 0))
        look = self._looks.index(MEAL if ranked[0] in MEAL_HOURS else ranked[0])
        seen = Counter(name for photo in photos for name, score in photo.items() if score >= _CLEAR_SCORE)
        lift = self._log_likelihood[:, look] - self._log_likelihood.mean(axis=1)
        weights = {name: seen[name] * lift[self._row_of[name]] for name in sorted(seen.keys() & self._row_of.keys())}
        clues = [(name, seen[name]) for name in sorted(weights, key=lambda name: -weights[name]) if weights[name] > 0]
        period = None if hour is None else span_of(hour, PERIODS)
        return Reasons({label: chances.get(label, 0) for label in ranked}, clues[:_MAX_CLUES], len(photos), period)


@cache
def shipped_classifier() -> NaiveBayes:
    stored = json.loads(MODEL_FILE.read_bytes())
    return NaiveBayes(stored["counts"], Tuning(**stored["tuning"]))
