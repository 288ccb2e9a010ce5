"""Scoring clusterers and classifiers against a person's own answers. Needs scikit-learn."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn import metrics

from edge.events.labels.bayes import NaiveBayes
from edge.events.labels.classifiers import METHODS, classifier_from, fit, training_examples_of
from edge.events.labels.features import (
    MIN_EVENTS_A_LABEL,
    NO_LABEL,
    Classifier,
    LabelledEvent,
    predict_label,
    true_label,
)

FOLDS = 5
UNTAUGHT = "as shipped"


class ClusterScore(NamedTuple):
    clusterer: str
    events: int
    purity: float
    ari: float
    ami: float


class LabelScore(NamedTuple):
    """Precision, recall and F1 are means over the true labels."""

    classifier: str
    events: int
    accuracy: float
    precision: float
    recall: float
    f1: float
    confusion: dict[str, dict[str, int]]  # by true label, then by the one given


def score_clusters(name: str, truth: Sequence[Hashable], found: Sequence[int]) -> ClusterScore:
    purity = metrics.cluster.contingency_matrix(truth, found, sparse=True).max(axis=0).sum() / len(truth)
    agreement = metrics.adjusted_rand_score(truth, found), metrics.adjusted_mutual_info_score(truth, found)
    return ClusterScore(name, len(set(found)), *(round(float(score), 4) for score in (purity, *agreement)))


def score_labels(name: str, truth: Sequence[str], given: Sequence[str]) -> LabelScore:
    labels, pairs = sorted(set(truth)), Counter(zip(truth, given, strict=True))
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, given, labels=labels, average="macro", zero_division=0
    )
    confusion = {label: {said: n for (true, said), n in sorted(pairs.items()) if true == label} for label in labels}
    accuracy, precision, recall, f1 = (
        round(float(each), 4) for each in (metrics.accuracy_score(truth, given), precision, recall, f1)
    )
    return LabelScore(name, len(truth), accuracy, precision, recall, f1, confusion)


def _answer(classifier: Classifier, labelled_event: LabelledEvent) -> str:
    return predict_label(classifier, labelled_event.event_features).label or NO_LABEL


def score_shipped(labelled_events: Sequence[LabelledEvent]) -> LabelScore:
    shipped = NaiveBayes()
    return score_labels(
        UNTAUGHT,
        [*map(true_label, labelled_events)],
        [_answer(shipped, labelled_event) for labelled_event in labelled_events],
    )


def cross_validate(labelled_events: Sequence[LabelledEvent]) -> list[LabelScore]:
    """Score the untaught model, then each method. A label with too few events is always taught, and never asked for."""
    counts, dealt = Counter(map(true_label, labelled_events)), Counter[str]()
    fold_of: dict[int, int] = {}
    for at in np.random.default_rng(0).permutation(len(labelled_events)).tolist():
        if counts[label := true_label(labelled_events[at])] >= MIN_EVENTS_A_LABEL:
            fold_of[at] = dealt[label] % FOLDS
            dealt[label] += 1
    asked = sorted(fold_of, key=fold_of.__getitem__)
    scores = [score_shipped([labelled_events[at] for at in asked])]
    for method in METHODS:
        given = []
        for fold in sorted(set(fold_of.values())):
            taught = [labelled_event for at, labelled_event in enumerate(labelled_events) if fold_of.get(at) != fold]
            classifier = classifier_from(fit(method, taught), training_examples_of(taught))
            given += [_answer(classifier, labelled_events[at]) for at in asked if fold_of[at] == fold]
        scores.append(score_labels(method, [true_label(labelled_events[at]) for at in asked], given))
    return scores
