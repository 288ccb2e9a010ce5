"""The kinds of event classifier that `train` chooses between. A fitted one is JSON, laid over the current lessons."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import cos, pi, sin
from typing import Any

import numpy as np

from edge.events.labels.bayes import NaiveBayes, shipped_looks
from edge.events.labels.built_in import OTHER
from edge.events.labels.crf import Crf, Weights, fit_weights
from edge.events.labels.features import Classifier, Example, Lesson, Scene, lesson_of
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


def _vector(scene: Scene, shipped: NaiveBayes) -> Vectors:
    """Turn an event into a vector for bagging.

    It is made from the summary, so that a lesson and its event fall in one group.
    """
    looks = shipped.resemblance(lesson_of(None, scene).scene.photos)[0]
    clock = (0.0, 0.0) if scene.hour is None else (cos(scene.hour * pi / 12), sin(scene.hour * pi / 12))
    setting = [*(scene.venues.get(name, 0) for name in VENUE_CATEGORIES), *clock]
    return np.concatenate([looks, _SETTING_WEIGHT * np.array(setting)])


def _vectors(lessons: Sequence[Lesson]) -> Vectors:
    shipped = NaiveBayes()
    return np.array([_vector(lesson.scene, shipped) for lesson in lessons])


class _BaggedBayes:
    def __init__(self, centres: Centres, lessons: Sequence[Lesson]) -> None:
        self._shipped, self._bag = NaiveBayes(), Bagged(centres, lessons, _vectors(lessons), NaiveBayes)

    def probabilities(self, scene: Scene) -> dict[str, float]:
        members, chances = self._bag.nearest(_vector(scene, self._shipped)), defaultdict[str, float](float)
        for label, chance in (item for member in members for item in member.probabilities(scene).items()):
            chances[label] += chance / len(members)
        return chances


class _CrfOverBayes:
    """A CRF knows only the labels that it was fitted on, as they were then. So it merely shares out what naive Bayes
    gives to those together, and a label that has been corrected since is left to naive Bayes until the next fit."""

    def __init__(self, fitted: Fitted, lessons: Mapping[str, Lesson]) -> None:
        self._bayes, self._crf = NaiveBayes(list(lessons.values())), Crf(Weights(**fitted["weights"]))
        now = _digests(lessons)
        self._known = [label for label in fitted["weights"]["labels"] if now.get(label) == fitted["digests"].get(label)]

    def probabilities(self, scene: Scene) -> dict[str, float]:
        chances = self._bayes.probabilities(scene)
        if not chances:
            return chances
        shares = self._crf.probabilities(scene)
        together, total = (sum(each.get(label, 0) for label in self._known) for each in (chances, shares))
        return chances | {label: together * shares[label] / total for label in self._known if total}


def _digests(lessons: Mapping[str, Lesson]) -> dict[str, str]:
    names: dict[str, list[str]] = defaultdict(list)
    for name in sorted(lessons):
        names[lessons[name].label or OTHER].append(name)
    return {label: hashlib.sha256(repr(found).encode()).hexdigest()[:8] for label, found in names.items()}


def lessons_of(examples: Sequence[Example]) -> dict[str, Lesson]:
    return {name: lesson_of(label, scene) for name, label, scene in examples}


def fit(method: str, examples: Sequence[Example]) -> Fitted:
    lessons = lessons_of(examples)
    if method == CRF:
        return {"method": method, "weights": fit_weights(examples)._asdict(), "digests": _digests(lessons)}
    if method in BAGGED:
        return {"method": method, "centres": find_centres(_vectors([*lessons.values()]), BAGGED[method], MAX_GROUPS)}
    return {"method": method}


def classifier_from(fitted: Fitted | None, lessons: Mapping[str, Lesson]) -> Classifier:
    ordered = [lessons[name] for name in sorted(lessons)]
    if fitted and lessons and fitted["method"] == CRF:
        return _CrfOverBayes(fitted, lessons)
    if fitted and lessons and fitted["method"] in BAGGED and len(fitted["centres"][0][0]) == vector_size():
        return _BaggedBayes(fitted["centres"], ordered)
    return NaiveBayes(ordered)
