import json
import tracemalloc
from math import exp

import numpy as np
import pytest

from edge.errors import RejectedError
from edge.people.engines import NamedFace, build_engine, ensemble_of, from_data, to_data
from edge.people.extractors import KINDS, fit_extractor
from edge.people.fusion import RULES
from edge.people.gallery import unpacked
from edge.people.grouping import NEW, grouped
from edge.people.social import Circle, circle_of, weights_for
from edge.sync.wire import MAX_MESSAGE_BYTES
from edge.util.vectors import unit
from tests.people_support import vector_of
from tests.support import received


def face(person, shot):
    return unpacked([vector_of(person, shot)])[0]


def engine_of(kind, people, **options):
    known = [
        NamedFace(shot, f"{person:016x}.0", f"P{person}", face(person, shot)) for person in people for shot in range(3)
    ]
    return build_engine("m", kind, known, **options)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("people", [1, 2, 12])
def test_mixed_engines_know_everyone_that_any_knows_and_no_stranger(rule, people):
    own, *others = (engine_of(kind, range(people)[at::3]) for at, kind in enumerate(KINDS))
    shared = [from_data(json.loads(json.dumps(to_data(each)))) for each in others if each]
    queries = np.array([face(person, 9) for person in (*range(people), 99)])
    barred = np.full((people + 1, people), -1)
    *found, stranger = ensemble_of(own, "m", shared, rule).identify(queries, np.ones(people + 1), 0.58, barred)
    assert [int(each.person[:16], 16) for each in found] == list(range(people)) and stranger is None


def test_the_two_rules_are_the_papers():
    z_scores, weights = np.array([[[-1.0, 0, 1]], [[0.2, -1.3, 1.1]], [[0.1, -1.2, 1.1]]]), np.array([1.4, 1, 1])
    sigmoids = 1 / (1 + np.exp(z_scores[:, 0]))
    assert RULES["bayes"](z_scores, weights)[0] == pytest.approx(weights @ (sigmoids / sigmoids.sum(axis=1)[:, None]))
    sure = [exp(-min(row)) / sum(np.exp(-row)) for row in z_scores[:, 0]]
    assert RULES["vote"](z_scores, weights)[0] == pytest.approx([1.4 * sure[0], 2 * (sure[1] + sure[2]), 0], abs=1e-3)


def test_close_contacts_are_selected_and_weigh_more_but_a_family_is_asked_alike():
    owner = circle_of("me", [{"me", "a"}, {"me", "a"}, {"a"}, {"b"}, {"me", "b"}, {"x"}])
    contacts = [Circle(name, 0, {}) for name in "abcde"]
    a, b = exp(3 / 6 + 2 / 6), exp(2 / 6 + 1 / 6)
    assert weights_for(owner, contacts) == pytest.approx([1.4, 1.4, 1 + 0.4 * (b - 1) / (a - 1), 0, 0, 0])
    assert weights_for(owner, contacts[:4]) == [1] * 5


def test_lda_leans_on_what_tells_people_apart_and_pca_on_what_varies():
    rng, spread = np.random.default_rng(0), np.array([0.01, 3, 0.01, 0.01])
    faces = {str(n): (rng.normal(size=(30, 4)) * spread + [n, 0, 0, 0]).astype("f4") for n in range(3)}
    assert [np.abs(fit_extractor(kind, faces, 4).axes[0]).argmax() for kind in ("lda", "pca")] == [0, 1]


def test_a_poor_face_and_a_lookalike_get_no_name():
    ensemble, barred = ensemble_of(engine_of("cosine", [1]), "m", [], "bayes"), np.full((2, 1), -1)
    queries = np.array([face(1, 9)] * 2)
    found = ensemble.identify(queries, np.array([1, 0]), float(ensemble.cosines(queries)[0, 0]) - 0.04, barred)
    assert [each is not None for each in found] == [True, False]
    twins = build_engine("m", "cosine", [NamedFace(n, name, name, face(1, 0)) for n, name in enumerate("ab")])
    assert ensemble_of(twins, "m", [], "bayes").identify(queries[:1], np.ones(1), 0.5, np.full((1, 2), -1)) == [None]


def test_the_largest_engine_fits_in_a_message():
    rng = np.random.default_rng(0)
    known = [NamedFace(n, f"{n % 400:016x}.0", "名" * 30, unit(rng.normal(size=512))) for n in range(4000)]
    assert len(json.dumps(to_data(build_engine("m", "pca", known, [], shared=True)))) < MAX_MESSAGE_BYTES - 2000


@pytest.mark.parametrize(
    "change",
    [
        {"mean": [0.0] * 63},
        {"mean": [float("nan")] * 64},
        {"axes": "gASVKQAAAAAAAACMBXBvc2l4"},
        {"axes": "not base64!"},
        {"people": {}},
        {"people": {"__import__('os')": ["A", ""]}},
        {"people": {f"{1:016x}.0": ["A", ""]}},
        {"together": {"a b": -1}},
    ],
)
def test_a_malformed_engine_is_rejected(change):
    sound = to_data(engine_of("lda", range(4))) | {"model": "m"}
    assert received("face-engine a b", sound)["axes"] == sound["axes"]
    with pytest.raises(RejectedError):
        received("face-engine a b", sound | change)


@pytest.mark.parametrize("seed", range(3))
def test_groups_are_the_people_at_once_or_bit_by_bit_in_little_memory(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(150, size=3000)
    faces = unit(rng.normal(size=(150, 96))[truth] + 0.6 * rng.normal(size=(3000, 96)))
    tracemalloc.start()
    at_once = grouped(faces, np.full(3000, NEW), 0.62)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    later = grouped(faces, np.concatenate([grouped(faces[:500], np.full(500, NEW), 0.62), np.full(2500, NEW)]), 0.62)
    for labels in (at_once, later):
        assert (truth[labels] == truth).all() and len(set(labels)) == 150
    assert peak < 3000**2
