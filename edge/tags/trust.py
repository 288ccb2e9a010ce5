"""How far a tag or a label may be applied without asking, by knowledge tracing: each is a skill being learned."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from edge.tags.tracing import Floats, Runs, fit_parameters, masteries, own_parameters
from edge.util.bagging import Bagged, find_centres, nearest_in
from edge.util.extras import is_installed

Record = Mapping[str, Sequence[bool]]  # one learner's answers by skill, oldest first

USUAL = np.array([0.8, 0.15, 0.3, 0.2])  # a judgement, until a household has answers of its own
MASTERED = 0.7
MAX_MASTERY = 0.97  # the model has no forgetting, and would otherwise never doubt again
CORRECTIONS_THAT_END_TRUST = 3

_MIN_SHORTFALL = 0.1  # of mastery, where only a run of corrections has ended the trust
_FULL_SHORTFALL = 5  # summed over some twelve corrections in a row
MIN_ANSWERS = 100
MIN_ANSWERS_A_LEARNER = 20
LEARNERS_A_GROUP = 4
MAX_GROUPS = 20
_FIRMNESS = 10


class Trust(NamedTuple):
    mastery: float
    trusted: bool
    doubt: float  # from 0 to 1: how far the bar is raised. Each correction adds a little, until trust is won back


def _fit(records: Sequence[Record]) -> list[float]:
    runs = Runs.of([(0, answers) for record in records for answers in record.values()])
    return [round(each, 4) for each in fit_parameters(runs, USUAL[None], _FIRMNESS)[0].tolist()]


def _vector(record: Record) -> Floats:
    return own_parameters([(0, answers) for answers in record.values()], USUAL)


def fit_tracing(records: Sequence[Record]) -> list[Any] | None:
    """Fit knowledge tracing for each number of groups, and return their centres and parameters.

    Few learners make one group.
    """
    sizes = [sum(map(len, record.values())) for record in records]
    if sum(sizes) < MIN_ANSWERS:
        return None
    seasoned = [record for record, size in zip(records, sizes, strict=True) if size >= MIN_ANSWERS_A_LEARNER]
    groups = min(MAX_GROUPS, len(seasoned) // LEARNERS_A_GROUP) if is_installed("sklearn") else 1
    if groups < 2:
        return [[[USUAL.tolist()], [_fit(records)]]]
    vectors = np.array([_vector(record) for record in seasoned])
    bag = Bagged(find_centres(vectors, "k-means", groups), seasoned, vectors, _fit)
    return [[centres.tolist(), parameters] for centres, parameters in bag.levels]


def _trust_after(answers: Sequence[bool], models: Sequence[Floats]) -> Trust:
    levels = np.mean([masteries(each, answers, MAX_MASTERY) for each in models], axis=0).tolist()
    trusted, shortfall, corrections_in_a_row = True, 0.0, 0
    for is_right, level in zip(answers, levels[1:], strict=True):
        corrections_in_a_row = 0 if is_right else corrections_in_a_row + 1
        if is_right:  # what has never been corrected keeps the trust that it began with
            trusted = trusted or level >= MASTERED
        else:
            trusted = level >= MASTERED and corrections_in_a_row < CORRECTIONS_THAT_END_TRUST
            shortfall += max(MASTERED - level, _MIN_SHORTFALL)
        shortfall = 0 if trusted else shortfall
    return Trust(round(levels[-1], 2), trusted, min(shortfall / _FULL_SHORTFALL, 1))


def trust_of(record: Record, fitted: Sequence[Any] | None) -> dict[str, Trust]:
    """Trace each skill's mastery through its answers."""
    models = nearest_in([(np.array(centres), each) for centres, each in fitted], _vector(record)) if fitted else [USUAL]
    return {skill: _trust_after(answers, [np.array(each) for each in models]) for skill, answers in record.items()}
