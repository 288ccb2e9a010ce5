"""What the large model says of an event. A photo's look is the mean of a regression's verdict and some phrases'."""

from collections.abc import Collection
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.catalog import large_model
from edge.catalog.database import Database
from edge.events.labels.evidence import log_mean, photo_evidence
from edge.settings import LARGE_MODEL
from edge.tags import by_name
from edge.tags.few_shot import chance_of
from edge.util.vectors import Floats
from edge.vision.manifest import SHIPPED

LOOKS_FILE = SHIPPED / LARGE_MODEL / "looks.npz"
NAMED_SHARES = 0.15, 0.6  # of an event's photos that fit a name: too few to count, and enough to be sure


@cache
def _arrays() -> dict[str, NDArray[Any]]:
    with np.load(LOOKS_FILE) as stored:
        return dict(stored) | {key: stored[key].astype(np.float32) for key in ("weights", "phrases")}


def _look_log_odds(vectors: Floats) -> Floats:
    """Return log odds by photo and then by shipped look, each photo's up to a constant."""
    arrays = _arrays()
    # For a few photos `@` would wake BLAS's threads.
    fitted, by_phrase = (np.einsum("pi,li->pl", vectors, arrays[key]) for key in ("weights", "phrases"))
    looks = range(fitted.shape[1])
    phrased = np.column_stack([by_phrase[:, arrays["look_of_phrase"] == look].max(axis=1) for look in looks])
    return np.asarray((fitted + arrays["biases"] + phrased) / 2, np.float32)


class LargeSummary(NamedTuple):
    """What the large model has seen of an event."""

    share: float  # of its photos
    evidence: list[float]  # for each shipped look: the mean of those photos' log likelihood ratios
    named: dict[str, float]  # the chance of each label that was taught by its name


def _chance_of_name(scores: Floats) -> float:
    """Return the chance that an event is of what its photos have been scored for. Not each of them need show it."""
    share = np.mean([chance_of(score) for score in scores.tolist()])
    return round(float(np.interp(share, NAMED_SHARES, (0, 0.95))), 2)


def summary_of(db: Database, photos: Collection[int]) -> LargeSummary | None:
    seen = large_model.embeddings_of(db, photos)
    if not len(seen.photos):
        return None
    log_odds, share = _look_log_odds(seen.vectors), len(seen.photos) / len(photos)
    named = {
        name: _chance_of_name(scores) for name, scores in by_name.scores(by_name.rules_of(db, "label"), seen).items()
    }
    evidence = photo_evidence(log_odds - log_mean(log_odds))
    return LargeSummary(
        round(share, 2), evidence.round(2).tolist(), {name: chance for name, chance in named.items() if chance}
    )
