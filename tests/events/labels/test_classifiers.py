"""What holds for every classifier that `train` can keep, and the parts that are particular to two of them."""

import doctest
import itertools
import json
import random

import numpy as np
import pytest

from edge.events.clustering import offline, stream
from edge.events.labels import bayes, crf
from edge.events.labels.classifiers import METHODS, classifier_from, fit, training_examples_of
from edge.events.labels.features import EventFeatures, LabelledEvent, predict_label, what_is_lacking
from edge.events.scoring import cross_validate, score_clusters, score_labels
from edge.tags import tracing
from edge.util import bagging
from tests.events.labels.typical import FOOD, TYPICAL
from tests.support import received

OWN = {"Dog walk --> 1": {"dog": 0.9, "grass": 0.8, "park": 0.6}, "Spotting": {"airplane": 0.9, "sky": 0.9}}


def examples(each=5):
    rng = random.Random(0)
    return [
        LabelledEvent(
            f"{n} a {len(label)}",
            label,
            EventFeatures([{k: v * rng.uniform(0.5, 1) for k, v in photo.items()}] * 4, 9 + n),
        )
        for label, photo in (OWN | {"Hike": TYPICAL["Hike"]}).items()
        for n in range(each)
    ]


def label_for(classifier, photo):
    return predict_label(classifier, EventFeatures([photo] * 4, 12)).label


@pytest.mark.parametrize("method", METHODS)
def test_it_travels_as_json_knows_what_it_was_taught_and_forgets_nothing(method):
    fitted = received("event-classifier", json.loads(json.dumps(fit(method, examples()))))
    classifier = classifier_from(fitted, training_examples_of(examples()))
    assert [label_for(classifier, photo) for photo in (*OWN.values(), FOOD, TYPICAL["Beach"], {})] == [
        *OWN,
        "Lunch",
        "Beach",
        None,
    ]
    assert sum(classifier.probabilities(EventFeatures([FOOD, *OWN.values()], 12)).values()) == pytest.approx(1)


@pytest.mark.parametrize("method", METHODS)
def test_corrections_since_the_fit_count_at_once(method):
    now = [each._replace(label="Flying") if each.label == "Spotting" else each for each in examples()]
    now.append(LabelledEvent("99 a 0", "Sea swim", EventFeatures([TYPICAL["Beach"]] * 4, 12)))
    classifier = classifier_from(fit(method, examples()), training_examples_of(now))
    assert [label_for(classifier, photo) for photo in (OWN["Spotting"], TYPICAL["Beach"])] == ["Flying", "Sea swim"]


def test_the_crfs_marginals_are_those_of_summing_over_every_path():
    rng = np.random.default_rng(0)
    transitions, states = rng.normal(size=(3, 3)), rng.normal(size=(4, 3))
    weights = [(f"shows {at}", label, states[at, label]) for at in range(4) for label in range(3)]
    expected = np.zeros((4, 3))
    for path in itertools.product(range(3), repeat=4):
        expected[range(4), path] += np.exp(states[range(4), path].sum() + transitions[path[:-1], path[1:]].sum())
    model = crf.Crf(crf.Weights(list("abc"), transitions.tolist(), weights))
    found = np.exp(model.log_marginals(EventFeatures([{str(at): 1} for at in range(4)])))
    assert found == pytest.approx(expected / expected.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("grouping", ["k-means", "spectral"])
def test_bagging_finds_planted_groups_for_any_estimator(grouping):
    vectors = np.repeat([[0, 0], [9, 0], [0, 9]], 20, axis=0) + np.random.default_rng(0).normal(size=(60, 2))
    bag = bagging.Bagged(bagging.find_centres(vectors, grouping, 3), "a" * 20 + "b" * 20 + "c" * 20, vectors, set)
    assert bag.nearest(np.array([9, 0]))[::2] == [{"a", "b", "c"}, {"b"}]
    assert len(bagging.find_centres(np.ones((9, 2)), grouping, 5)) == 1


def test_cross_validation_never_asks_for_what_it_has_shown():
    """Each event has a word of its own and nothing else, so only a leak could get one right."""
    unique = [LabelledEvent(f"{n} a 0", "AB"[n % 2], EventFeatures([{f"word {n}": 1}] * 3)) for n in range(10)]
    assert {score.accuracy for score in cross_validate(unique)} == {0}
    assert [score.f1 > 0.9 for score in cross_validate(examples())] == [False, True, True, True, True]


def test_too_few_labels_are_counted():
    assert what_is_lacking([]).endswith("there are none: label 6 more events")
    assert what_is_lacking(examples()[:6]).endswith("label 2 more events")
    assert what_is_lacking(examples(3)) is None


def test_the_scores_are_the_textbooks():
    assert score_clusters("", list("aabbbb"), [0, 0, 0, 1, 1, 1])[1:4] == (2, 0.8333, 0.3243)
    score = score_labels("", list("aabb"), ["a", "none", "a", "b"])
    assert score[2:] == (0.5, 0.75, 0.5, 0.5833, {"a": {"a": 1, "none": 1}, "b": {"a": 1, "b": 1}})


@pytest.mark.parametrize("module", [bagging, bayes, offline, stream, tracing])
def test_the_examples_in_docstrings_run(module):
    failed, tried = doctest.testmod(module)
    assert tried and not failed
