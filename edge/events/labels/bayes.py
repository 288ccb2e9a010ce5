"""Naive Bayes event labels from concepts, time of day and venues, after S. Balakrishna (UC Irvine, 2016).

P(look | event) is proportional to P(hour | look) P(venues | look) times the product over photos of P(photo | look).
Two changes keep the result honest:

- Any photo may be beside the point (a selfie on a hike), so its likelihood is mixed with an even one.
- Photos of one event are far from independent, so n of them count as fewer, and never as more than four.

For the shipped looks, a logistic regression on the tagger's scores gives P(photo | look) / P(photo), which measures
better than counting does. Each label that a person has given gets a second look: a multinomial, counted from their
events. It is narrower than the shipped one, so it wins on events like theirs. One or two events may be exceptions,
though (a birthday on a hike), so until there are three the look is tried only on events that are nearly the same.
A built-in label has its shipped look already, so its second one gains weight only by degrees after that.

>>> from edge.events.labels.features import training_example_of, predict_label
>>> walk = EventFeatures([{"dog": 0.9, "forest": 0.9, "trail": 0.7}] * 3, hour=9)
>>> predict_label(NaiveBayes([training_example_of("Dog walk", walk)]), walk).label
'Dog walk'
"""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.events.labels.built_in import MEAL, MEAL_HOURS, PERIOD_ODDS, PERIODS, VENUE_ODDS, look_of, span_of
from edge.events.labels.evidence import log_mean, photo_evidence
from edge.events.labels.features import Concepts, EventFeatures, TrainingExample
from edge.events.labels.large_looks import LargeSummary
from edge.records import VENUE_CATEGORIES
from edge.util.vectors import unit

MODEL_FILE = resources.files("edge.models") / "event-labels.json"

Floats = NDArray[np.float64]

INDEPENDENCE = 0.75  # n photos count as n to this power
MAX_PHOTOS = 4
LARGE_WEIGHT = 0.7  # of the large model's own verdict on a photo's look, beside that of the photo's concepts
SHARPNESS = 0.9  # of a multinomial; below 1, because a photo's concepts repeat each other (tree, plant, forest)
# A taught look starts from this much of the shipped looks that it resembles, in scores: about three photos' worth.
BORROWED_SCORES = 15
# Its hours and venues start from this many events that say nothing.
NEUTRAL_EVENTS = 2
MAX_TAUGHT_RATIO = 30  # or one photo that happens to be like a taught one would outvote the rest
LIKENESS_NEEDED = {1: 0.98, 2: 0.94}  # a cosine to the nearest training example, by how many the look has
NEARLY_THE_SAME = 0.94
BUILT_IN_HANDICAP = 12  # elsewhere: in log odds, divided by the number of training examples
SAME_MEAL_HOURS = 0.75
_UNSEEN_SHARE = 1e-5  # of a concept that only a person's events have shown
_CLEAR_SCORE = 0.5
_MAX_CLUES = 5


class Looks(NamedTuple):
    """The shipped weights: for each look, which is what one label's photos show, the concepts that speak for it."""

    names: list[str]
    concepts: list[str]
    # By concept, then by look:
    weights: Floats  # of the regression
    shares: Floats  # of the training photos' scores


@cache
def shipped_looks() -> Looks:
    stored = json.loads(MODEL_FILE.read_bytes())
    weights, shares = np.array(list(stored["concepts"].values()), float).transpose(1, 0, 2)
    return Looks(stored["looks"], list(stored["concepts"]), weights, shares / shares.sum(axis=0))


def _venue_vector(venues: Concepts) -> Floats:
    """Turn the nearby venues into shares that sum to at most 1.

    A town centre has a little of everything, and must not count as many venues at once.
    """
    total = max(1, sum(venues.values()))
    return np.array([venues.get(name, 0) / total for name in VENUE_CATEGORIES])


def _period(hour: float) -> int:
    return list(PERIODS).index(span_of(hour, PERIODS))


def _taught_period_odds(examples: Sequence[TrainingExample]) -> Floats:
    counts = np.bincount([_period(each.hour) for each in examples if each.hour is not None], minlength=len(PERIODS))
    return np.asarray((counts * len(PERIODS) + NEUTRAL_EVENTS) / (counts.sum() + NEUTRAL_EVENTS))


def _taught_venue_odds(examples: Sequence[TrainingExample]) -> Floats:
    near = np.sum([_venue_vector(each.venues) for each in examples], axis=0)
    return np.asarray((near * len(VENUE_CATEGORIES) + NEUTRAL_EVENTS) / (near.sum() + NEUTRAL_EVENTS))


class NaiveBayes:
    def __init__(self, examples: Sequence[TrainingExample] = ()) -> None:
        names, concepts, weights, shares = shipped_looks()
        taught: dict[str, list[TrainingExample]] = defaultdict(list)
        for example in (example for example in examples if example.concepts):
            taught[look_of(example.label)].append(example)
        unseen = sorted({name for example in examples for name in example.concepts}.difference(concepts))
        self._row_of = {name: row for row, name in enumerate([*concepts, *unseen])}
        self._looks, self._shipped_count = [*names, *taught], len(names)
        self._meals = [
            (each.hour, each.label)
            for each in taught.get(MEAL, ())
            if each.hour is not None and each.label in MEAL_HOURS
        ]
        self._tentative = {
            look: unit(self._scores([each.concepts for each in group]))
            for look, group in enumerate(taught.values(), len(names))
            if len(group) in LIKENESS_NEEDED or self._looks[look] in names
        }

        shares = np.vstack([shares, np.full((len(unseen), len(names)), _UNSEEN_SHARE)])
        self._weights = np.vstack([weights, np.zeros((len(unseen), len(names)))])
        learned = [self._learned_shares(group, shares) for group in taught.values()]
        self._log_shares = np.log(np.column_stack([shares, *learned])) * SHARPNESS
        even = (1,) * len(PERIODS)
        periods = [np.array(PERIOD_ODDS.get(name, even)) for name in names]
        self._log_periods = np.log([*periods, *map(_taught_period_odds, taught.values())])
        venues = [np.array([VENUE_ODDS.get(name, {}).get(kind, 1) for kind in VENUE_CATEGORIES]) for name in names]
        self._log_venues = np.log([*venues, *map(_taught_venue_odds, taught.values())])

    def _learned_shares(self, examples: Sequence[TrainingExample], shipped: Floats) -> Floats:
        resemblance = self.resemblance([each.event_features.photos[0] for each in examples]).mean(axis=0)
        counts = (
            self._scores([each.concepts for each in examples]).sum(axis=0) + BORROWED_SCORES * shipped @ resemblance
        )
        return np.asarray(counts / counts.sum())

    def _scores(self, photos: Sequence[Concepts]) -> Floats:
        scores = np.zeros((len(photos), len(self._row_of)))
        for at, photo in enumerate(photos):
            for name in photo.keys() & self._row_of.keys():
                scores[at, self._row_of[name]] = photo[name]
        return scores

    def _log_ratios(self, scores: Floats) -> Floats:
        """Return, by photo and then by look, how much likelier it is there than under an average shipped look."""
        logits, totals = scores @ self._weights, scores @ self._log_shares
        shipped, taught = totals[:, : self._shipped_count], totals[:, self._shipped_count :]
        return np.hstack([logits - log_mean(logits), np.minimum(taught - log_mean(shipped), np.log(MAX_TAUGHT_RATIO))])

    def resemblance(self, photos: Sequence[Concepts]) -> Floats:
        """Return each photo's probability of each shipped look."""
        logits = self._scores(photos) @ self._weights
        return np.asarray(np.exp(logits - log_mean(logits)) / self._shipped_count)

    def _meal_at(self, hour: float) -> str:
        """Name the meal at this hour. A household's own mealtimes come before the usual ones."""
        apart = [(abs((hour - taught + 12) % 24 - 12), label) for taught, label in self._meals if label]
        hours, label = min(apart, default=(24, ""))
        return label if hours <= SAME_MEAL_HOURS else span_of(hour, MEAL_HOURS)

    def probabilities(self, event_features: EventFeatures) -> dict[str, float]:
        scores = self._scores(event_features.photos)
        if not scores.any() and not event_features.large:
            return {}
        evidence = photo_evidence(self._log_ratios(scores))
        if event_features.large:
            large, shipped = LargeSummary(*event_features.large), evidence[: self._shipped_count]
            mixed = shipped + LARGE_WEIGHT * large.share * (np.array(large.evidence) - shipped)
            # The large model chooses among the shipped looks. How a taught look compares with the best of them stays.
            evidence = np.concatenate([mixed, evidence[self._shipped_count :] + mixed.max() - shipped.max()])
        evidence *= min(len(event_features.photos) ** INDEPENDENCE, MAX_PHOTOS)
        evidence += self._log_venues @ _venue_vector(event_features.venues)
        evidence += 0 if event_features.hour is None else self._log_periods[:, _period(event_features.hour)]
        for at, examples in self._tentative.items():
            likeness = (examples @ unit(scores.sum(axis=0))).max()
            if likeness < LIKENESS_NEEDED.get(len(examples), 0):
                evidence[at] = -np.inf
            elif likeness < NEARLY_THE_SAME:
                evidence[at] -= BUILT_IN_HANDICAP / len(examples)
        chances: dict[str, float] = defaultdict(float)
        for look, chance in zip(self._looks, np.exp(evidence - np.logaddexp.reduce(evidence)).tolist(), strict=True):
            chances[look] += chance
        meals = list(MEAL_HOURS) if event_features.hour is None else [self._meal_at(event_features.hour)]
        meal = chances.pop(MEAL)
        return chances | dict.fromkeys(meals, meal / len(meals))

    def clues(self, photos: Sequence[Concepts], label: str) -> list[tuple[str, int]]:
        """Return what speaks most for a label, and in how many photos it is clear."""
        columns = [at for at, look in enumerate(self._looks) if look == look_of(label)]
        seen = Counter(name for photo in photos for name, score in photo.items() if score >= _CLEAR_SCORE)
        lift = self._log_shares[:, columns].max(axis=1, initial=-np.inf) - self._log_shares.mean(axis=1)
        weights = {name: seen[name] * lift[self._row_of[name]] for name in sorted(seen.keys() & self._row_of.keys())}
        ranked = sorted(weights, key=lambda name: -weights[name])
        return [(name, seen[name]) for name in ranked if weights[name] > 0][:_MAX_CLUES]
