"""What a classifier is shown of an event, what it learns from, and what it answers."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from edge.events.labels.built_in import OTHER, OUTINGS
from edge.events.labels.large_looks import LargeSummary
from edge.records import MIN_LABEL_CONFIDENCE
from edge.util.wording import counted, joined

Concepts = Mapping[str, float]

MAX_FEATURE_PHOTOS = 32
MIN_RUNNER_UP_CHANCE = 0.1  # below it, the best of the rest is no more than the least unlikely
# An event of a hundred photos teaches no more than one of five.
EXAMPLE_PHOTOS = 5
MAX_EXAMPLE_CONCEPTS = 60
MIN_LABELS, MIN_EVENTS_A_LABEL = 2, 3  # to cross-validate on
NO_LABEL = "none"


class EventFeatures(NamedTuple):
    """What a classifier is shown of an event: its photos' concepts, its hour and the venues near it."""

    photos: Sequence[Concepts]  # in order of time
    hour: float | None = None  # local, at the middle of the event; `None` if the clock cannot be trusted
    venues: Mapping[str, float] = {}  # how near each category is, from 0 to 1
    is_stationary: bool = False  # only fixed cameras took it, and they did not travel
    large: Sequence[Any] | None = None  # a `LargeSummary`, if the large model has seen any of its photos


class TrainingExample(NamedTuple):
    """A labelled event's features, summed up so that they are small enough to store and to sync."""

    label: str | None
    concepts: Concepts
    photos: int
    hour: float | None
    venues: Mapping[str, float]

    @property
    def event_features(self) -> EventFeatures:
        return EventFeatures(
            [{name: total / self.photos for name, total in self.concepts.items()}], self.hour, self.venues
        )


class LabelledEvent(NamedTuple):
    """An event that a person has labelled, with its features in full."""

    name: str  # of the edit that labelled it
    label: str | None
    event_features: EventFeatures


class LabelPrediction(NamedTuple):
    label: str | None
    confidence: float | None


class Classifier(Protocol):
    def probabilities(self, event_features: EventFeatures) -> dict[str, float]:
        """Return each label's probability, `OTHER` included. It is empty if nothing that the photos show is known."""


def training_example_of(label: str | None, event_features: EventFeatures) -> TrainingExample:
    totals: dict[str, float] = defaultdict(float)
    photos = min(len(event_features.photos), EXAMPLE_PHOTOS)
    for name, score in (item for photo in event_features.photos for item in photo.items()):
        totals[name] += score * photos / len(event_features.photos)
    strongest = sorted(totals, key=lambda name: (-round(totals[name], 2), name))[:MAX_EXAMPLE_CONCEPTS]
    return TrainingExample(
        label, {name: round(totals[name], 2) for name in strongest}, photos, event_features.hour, event_features.venues
    )


def chances_of(classifier: Classifier, event_features: EventFeatures) -> dict[str, float]:
    """Return each label's probability. A camera that stays put is on no outing, however like one its view looks."""
    chances = classifier.probabilities(event_features)
    if named := event_features.large and LargeSummary(*event_features.large).named:
        # A name is more exact than any look, so the best one takes its chance from all others.
        label, chance = max(named.items(), key=lambda pair: (pair[1], pair[0]))
        chances = {each: (1 - chance) * other for each, other in chances.items()}
        chances[label] = chances.get(label, 0) + chance
    if event_features.is_stationary and chances:
        outing_chance = sum(chances.pop(label, 0) for label in OUTINGS)
        chances[OTHER] = chances.get(OTHER, 0) + outing_chance
    return chances


def predict_label(
    classifier: Classifier, event_features: EventFeatures, denied: Collection[str] = ()
) -> LabelPrediction:
    """Return the likeliest label, if it is likely enough.

    The others share the chances of those that a person has denied.
    """
    chances = {label: chance for label, chance in chances_of(classifier, event_features).items() if label not in denied}
    label, confidence = max(chances.items(), key=lambda pair: pair[1], default=(OTHER, 0))
    if denied and confidence >= MIN_RUNNER_UP_CHANCE:
        confidence /= sum(chances.values())
    if label == OTHER or confidence < MIN_LABEL_CONFIDENCE:
        return LabelPrediction(None, None)
    return LabelPrediction(label, min(round(confidence, 2), 0.99))


def true_label(labelled_event: LabelledEvent) -> str:
    return NO_LABEL if labelled_event.label in (None, OTHER) else str(labelled_event.label)


def what_is_lacking(labelled_events: Sequence[LabelledEvent]) -> str | None:
    """Say why these examples are too few to cross-validate, if they are."""
    counts = Counter(map(true_label, labelled_events)).most_common()
    leading = [count for _, count in counts[:MIN_LABELS]] + [0] * MIN_LABELS
    needed = sum(max(0, MIN_EVENTS_A_LABEL - count) for count in leading[:MIN_LABELS])
    had = joined([f"{count} of {label}" for label, count in counts[:5]]) or "none"
    rule = f"at least {MIN_LABELS} labels with {MIN_EVENTS_A_LABEL} events each are needed"
    return f"{rule}, and there are {had}: label {counted(needed, 'more event')}" if needed else None
