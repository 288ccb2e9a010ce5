import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.tags.tracing import Runs, expectations, fit_parameters, masteries
from edge.tags.trust import USUAL, fit_tracing, trust_of
from tests.support import received
from tests.tags import reference

chances = st.lists(st.floats(0.01, 0.49), min_size=4, max_size=4)


def simulated(rng, parameters, length=12):
    prior, learn, guess, slip = parameters
    learned_at = 0 if rng.random() < prior else rng.geometric(learn)
    return [bool(rng.random() < (1 - slip if at >= learned_at else guess)) for at in range(length)]


@given(st.lists(st.booleans(), min_size=1, max_size=9), chances)
def test_the_kernel_equals_the_reference(answers, parameters):
    before, counts = expectations(Runs.of([(0, answers)]), np.array([parameters]))
    assert counts[0] == pytest.approx(reference.expected_counts(answers, *parameters))
    assert before == pytest.approx(masteries(parameters, answers)[:-1])


def test_em_recovers_each_skills_parameters():
    rng, truth = np.random.default_rng(0), np.array([[0.3, 0.2, 0.15, 0.1], [0.6, 0.1, 0.35, 0.05]])
    runs = Runs.of([(skill, simulated(rng, truth[skill])) for skill in (0, 1) for _ in range(3000)])
    assert fit_parameters(runs, np.array([USUAL] * 2), 1) == pytest.approx(truth, abs=0.03)


@given(st.lists(st.booleans(), max_size=300), chances)
def test_three_corrections_in_a_row_always_take_the_trust_back(history, parameters):
    for fitted in (None, [[[parameters], [[0.99, 0.9, *parameters[2:]]]]]):
        assert not trust_of({"a": [*history, False, False, False]}, fitted)["a"].trusted


def test_a_long_record_outlasts_a_slip_and_lost_trust_can_be_won_back():
    record = {"steady": [True] * 20 + [False], "new": [False], "mended": [False] * 5 + [True] * 3}
    assert [each.trusted for each in trust_of(record, None).values()] == [True, False, True]


def test_enough_learners_are_bagged_and_a_few_are_not():
    rng = np.random.default_rng(0)
    kinds = [(0.9, 0.2, 0.3, 0.02), (0.1, 0.02, 0.1, 0.3)]
    records = [{str(skill): simulated(rng, kinds[n % 2]) for skill in range(8)} for n in range(12)]
    assert fit_tracing(records[:1]) is None and len(fit_tracing(records[:7])) == 1
    fitted = received("tracing", fit_tracing(records))
    assert len(fitted) == 3 and sorted(prior > 0.5 for prior, *_ in fitted[1][1]) == [False, True]
