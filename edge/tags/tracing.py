"""Knowledge tracing: a two-state hidden Markov model of whether a skill is mastered, fitted by EM.

After Pardos, Trivedi, Heffernan and Sárközy, "Clustered Knowledge Tracing", 2012.

>>> [round(level, 2) for level in masteries(np.array([0.5, 0.1, 0.2, 0.1]), [True, False])]
[0.5, 0.84, 0.45]
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.tags import _tracing

Floats = NDArray[np.float64]  # the last axis of parameters is prior, learn, guess, slip
Run = tuple[int, Sequence[bool]]  # a skill's number, and one learner's answers to it

STEPS = 60
_LOWEST = 1e-3
_HIGHEST = (0.999, 0.999, 0.49, 0.49)  # or "mastered" could come to mean the state with more wrong answers


class Runs(NamedTuple):
    answers: NDArray[np.uint8]
    starts: NDArray[np.int64]
    skills: NDArray[np.int64]

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "Runs":
        answers = np.array([answer for _, run in runs for answer in run], np.uint8)
        starts = np.cumsum([0, *(len(run) for _, run in runs)], dtype=np.int64)
        return cls(answers, starts, np.array([skill for skill, _ in runs], np.int64))


def expectations(runs: Runs, parameters: Floats) -> tuple[Floats, Floats]:
    """Return the mastery before each answer; and by skill and parameter, its expected successes and trials."""
    if len(runs.skills) and not 0 <= runs.skills.min() <= runs.skills.max() < len(parameters):
        raise ValueError("a skill without parameters")
    before, counts = np.empty(len(runs.answers)), np.zeros((*parameters.shape, 2))
    _tracing.expect(*runs, parameters, before, counts)
    return before, counts


def fit_parameters(runs: Runs, start: Floats, firmness: float) -> Floats:
    """Fit the four parameters by EM.

    One row for each skill. `start` also counts as `firmness` answers, so a skill with few stays near it.
    """
    parameters = start
    for _ in range(STEPS):
        counts = expectations(runs, parameters)[1]
        parameters = ((counts[..., 0] + firmness * start) / (counts[..., 1] + firmness)).clip(_LOWEST, _HIGHEST)
    return parameters


def own_parameters(runs: Sequence[Run], start: Floats) -> Floats:
    """Fit one learner's four parameters over all skills. Learners are clustered by these."""
    return np.asarray(fit_parameters(Runs.of([(0, answers) for _, answers in runs]), start[None], 2)[0])


def masteries(parameters: Floats, answers: Sequence[bool], cap: float = 1) -> list[float]:
    """Return the chance that the skill is mastered: at first, and then after each answer."""
    known, learn, guess, slip = map(float, parameters)
    levels = [known]
    for is_right in answers:
        if_known, if_not = (1 - slip, guess) if is_right else (slip, 1 - guess)
        known = known * if_known / (known * if_known + (1 - known) * if_not)
        known = min(cap, known + (1 - known) * learn)
        levels.append(known)
    return levels
