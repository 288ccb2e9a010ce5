"""A linear-chain conditional random field over an event's photos, after S. Balakrishna (UC Irvine, 2016).

CRFsuite fits it by L-BFGS with an L1 penalty. Its weights are then kept as plain numbers and applied here, so a device
needs no CRFsuite. Beside concepts, period and venues, a photo's features say which shipped looks it resembles, which
lets a few examples go a long way.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.events.labels.bayes import Floats, NaiveBayes, shipped_looks
from edge.events.labels.built_in import MEAL_HOURS, OTHER, PERIODS, span_of
from edge.events.labels.features import EventFeatures, LabelledEvent
from edge.util.sampling import evenly

MAX_CHAIN_PHOTOS = 12
MAX_STATE_WEIGHTS = 3000  # so that it fits in one message to a device
_TRAINING = {"c1": 0.1, "c2": 0.01, "max_iterations": 60, "feature.possible_transitions": True}


class Weights(NamedTuple):
    labels: list[str]
    transitions: list[list[float]]  # from, to
    states: list[tuple[str, int, float]]  # feature, label, weight


def _chain(event_features: EventFeatures, shipped: NaiveBayes) -> list[dict[str, float]]:
    photos = evenly(event_features.photos, MAX_CHAIN_PHOTOS)
    shared = {"always": 1.0} | {f"near {category}": nearness for category, nearness in event_features.venues.items()}
    if event_features.hour is not None:
        shared |= {
            f"in the {span_of(event_features.hour, PERIODS)}": 1,
            f"around {span_of(event_features.hour, MEAL_HOURS)}": 1,
        }
    return [
        shared
        | {f"shows {name}": score for name, score in photo.items()}
        | {f"like {look}": share for look, share in zip(shipped_looks().names, shares, strict=True) if share > 0.05}
        for photo, shares in zip(photos, shipped.resemblance(photos).tolist(), strict=True)
    ]


def fit_weights(labelled_events: Sequence[LabelledEvent]) -> Weights:
    import pycrfsuite

    shipped, trainer = NaiveBayes(), pycrfsuite.Trainer("lbfgs", _TRAINING, verbose=False)
    labels = sorted({labelled_event.label or OTHER for labelled_event in labelled_events})
    # CRFsuite gives its weights back as text, so it is told numbers rather than people's words.
    number_of: dict[str, str] = {}
    for _, label, event_features in labelled_events:
        chain = [
            {number_of.setdefault(name, str(len(number_of))): value for name, value in features.items()}
            for features in _chain(event_features, shipped)
        ]
        trainer.append(chain, [str(labels.index(label or OTHER))] * len(chain))
    with tempfile.TemporaryDirectory() as scratch:
        trainer.train(str(Path(scratch, "model")))
        with pycrfsuite.Tagger().open(str(Path(scratch, "model"))) as tagger:
            fitted = tagger.info()
    names, numbers = list(number_of), list(map(str, range(len(labels))))
    states = [(names[int(name)], int(label), round(value, 3)) for (name, label), value in fitted.state_features.items()]
    transitions = [[round(fitted.transitions.get((before, after), 0), 3) for after in numbers] for before in numbers]
    return Weights(labels, transitions, sorted(states, key=lambda state: -abs(state[2]))[:MAX_STATE_WEIGHTS])


class Crf:
    def __init__(self, weights: Weights) -> None:
        self._labels, self._transitions, self._shipped = weights.labels, np.array(weights.transitions), NaiveBayes()
        self._row_of = {name: row for row, name in enumerate(dict.fromkeys(name for name, _, _ in weights.states))}
        self._states = np.zeros((len(self._row_of), len(weights.labels)))
        for name, label, weight in weights.states:
            self._states[self._row_of[name], label] = weight

    def log_marginals(self, event_features: EventFeatures) -> Floats:
        """Run the forward-backward algorithm, and return log probabilities by photo and then by label."""
        chain = _chain(event_features, self._shipped)
        states = np.array([[features.get(name, 0) for name in self._row_of] for features in chain]) @ self._states
        forward, backward = states.copy(), np.zeros_like(states)
        for at in range(1, len(chain)):
            forward[at] += np.logaddexp.reduce(forward[at - 1][:, None] + self._transitions, axis=0)
            backward[-at - 1] = np.logaddexp.reduce(self._transitions + states[-at] + backward[-at], axis=1)
        return np.asarray(forward + backward - np.logaddexp.reduce(forward[-1]))

    def probabilities(self, event_features: EventFeatures) -> dict[str, float]:
        return dict(zip(self._labels, np.exp(self.log_marginals(event_features)).mean(axis=0).tolist(), strict=True))
