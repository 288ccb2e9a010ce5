"""The event classifiers that `train` chooses between. A fitted one is JSON, used with the current examples."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import cos, pi, sin
from typing import Any

import numpy as np

from edge.events.labels.bayes import NaiveBayes, shipped_looks
from edge.events.labels.built_in import OTHER
from edge.events.labels.crf import Crf, Weights, fit_weights
from edge.events.labels.features import Classifier, EventFeatures, LabelledEvent, TrainingExample, training_example_of
from edge.records import VENUE_CATEGORIES
from edge.util.bagging import Bagged, Centres, Grouping, Vectors, find_centres

NAIVE_BAYES, CRF = "naive Bayes", "CRF"
BAGGED: dict[str, Grouping] = {"bagged, k-means": "k-means", "bagged, spectral": "spectral"}
METHODS = (NAIVE_BAYES, *BAGGED, CRF)  # the simplest first, since that wins a tie
MAX_GROUPS = 5
_SETTING_WEIGHT = 0.3  # of the hour and the venues, beside the looks

Fitted = dict[str, Any]


def vector_size() -> int:
    return len(shipped_looks().names) + len(VENUE_CATEGORIES) + 2


def _vector(event_features: EventFeatures, shipped: NaiveBayes) -> Vectors:
    """Turn an event into a vector for bagging.

    It is made from the summary, so that a training example and its event fall in one group.
    """
    looks = shipped.resemblance(training_example_of(None, event_features).event_features.photos)[0]
    clock = (
        (0.0, 0.0)
        if event_features.hour is None
        else (cos(event_features.hour * pi / 12), sin(event_features.hour * pi / 12))
    )
    context = [*(event_features.venues.get(name, 0) for name in VENUE_CATEGORIES), *clock]
    return np.concatenate([looks, _SETTING_WEIGHT * np.array(context)])


def _vectors(examples: Sequence[TrainingExample]) -> Vectors:
    shipped = NaiveBayes()
    return np.array([_vector(example.event_features, shipped) for example in examples])


class _BaggedBayes:
    def __init__(self, centres: Centres, examples: Sequence[TrainingExample]) -> None:
        self._shipped, self._bag = NaiveBayes(), Bagged(centres, examples, _vectors(examples), NaiveBayes)

    def probabilities(self, event_features: EventFeatures) -> dict[str, float]:
        models, chances = self._bag.nearest(_vector(event_features, self._shipped)), defaultdict[str, float](float)
        for label, chance in (item for model in models for item in model.probabilities(event_features).items()):
            chances[label] += chance / len(models)
        return chances


class _CrfOverBayes:
    """Shares out, by a CRF, the probability that naive Bayes gives to the labels that the CRF knows.

    A label that has been corrected since the CRF was fitted is left to naive Bayes until the next fit.
    """

    def __init__(self, fitted: Fitted, examples: Mapping[str, TrainingExample]) -> None:
        self._bayes, self._crf = NaiveBayes(list(examples.values())), Crf(Weights(**fitted["weights"]))
        now = _digests(examples)
        self._known = [label for label in fitted["weights"]["labels"] if now.get(label) == fitted["digests"].get(label)]

    def probabilities(self, event_features: EventFeatures) -> dict[str, float]:
        chances = self._bayes.probabilities(event_features)
        if not chances:
            return chances
        shares = self._crf.probabilities(event_features)
        together, total = (sum(each.get(label, 0) for label in self._known) for each in (chances, shares))
        return chances | {label: together * shares[label] / total for label in self._known if total}


def _digests(examples: Mapping[str, TrainingExample]) -> dict[str, str]:
    names: dict[str, list[str]] = defaultdict(list)
    for name in sorted(examples):
        names[examples[name].label or OTHER].append(name)
    return {label: hashlib.sha256(repr(found).encode()).hexdigest()[:8] for label, found in names.items()}


def training_examples_of(labelled_events: Sequence[LabelledEvent]) -> dict[str, TrainingExample]:
    return {name: training_example_of(label, event_features) for name, label, event_features in labelled_events}


def fit(method: str, labelled_events: Sequence[LabelledEvent]) -> Fitted:
    examples = training_examples_of(labelled_events)
    if method == CRF:
        return {"method": method, "weights": fit_weights(labelled_events)._asdict(), "digests": _digests(examples)}
    if method in BAGGED:
        return {"method": method, "centres": find_centres(_vectors([*examples.values()]), BAGGED[method], MAX_GROUPS)}
    return {"method": method}


def classifier_from(fitted: Fitted | None, examples: Mapping[str, TrainingExample]) -> Classifier:
    ordered = [examples[name] for name in sorted(examples)]
    if fitted and examples and fitted["method"] == CRF:
        return _CrfOverBayes(fitted, examples)
    if fitted and examples and fitted["method"] in BAGGED and len(fitted["centres"][0][0]) == vector_size():
        return _BaggedBayes(fitted["centres"], ordered)
    return NaiveBayes(ordered)
