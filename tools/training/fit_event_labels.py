"""Fit the naive Bayes counts behind event labels, and write them to models/. Run it after tools.training.fit_head.

    python -m tools.training.fit_event_labels --cache CACHE

The image-text teacher sorts the training photos into looks, so these labels are model-labelled. No album is used.
"""

import argparse
import itertools
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from edge.events.labels import MEAL, MEAL_HOURS, MODEL_FILE, OTHER, Concepts, NaiveBayes, Tuning
from edge.settings import DEFAULT_MODEL, default_models
from edge.vision.packs import find_pack
from edge.vision.tagger import Tagger, softmax
from tools.training.corpus import LESSONS, text_vectors
from tools.training.targets import TEACHER_TEMPERATURE

MIN_TEACHER_CERTAINTY = 0.7
# Without a cap, a look would be mostly whichever of its subjects some data set happens to be full of.
MAX_PHOTOS_A_PHRASE = 120
COMPOSED_EVENTS_A_LOOK = 150


def _counts(photos: dict[str, list[Concepts]]) -> dict[str, dict[str, float]]:
    counts: dict[str, dict[str, float]] = {look: {} for look in photos}
    for look, examples in photos.items():
        for name, score in (item for concepts in examples for item in concepts.items()):
            counts[look][name] = counts[look].get(name, 0) + score
    return {look: {name: round(total, 1) for name, total in sorted(found.items())} for look, found in counts.items()}


def _tune(photos: dict[str, list[Concepts]], random: np.random.Generator) -> Tuning:
    """The tuning under which composed events of one to twelve held-out photos, some unrelated, are likeliest."""
    counts = _counts({look: examples[::2] for look, examples in photos.items()})
    held_out = {look: examples[1::2] for look, examples in photos.items()}
    events = []
    for look, _ in itertools.product(held_out, range(COMPOSED_EVENTS_A_LOOK)):
        size = random.choice([1, 2, 3, 5, 8, 12])
        looks = [look if at == 0 or random.random() > 0.3 else random.choice(list(held_out)) for at in range(size)]
        events.append((look, [held_out[each][random.integers(len(held_out[each]))] for each in looks]))

    def surprise(tuning: Tuning) -> float:
        model = NaiveBayes(counts, tuning)
        chances = []
        for look, event in events:
            found = model.probabilities(event, None)
            chances.append(sum(found[meal] for meal in MEAL_HOURS) if look == MEAL else found[look])
        return float(-np.log(chances).mean())

    grid = itertools.product((0.02, 0.1), (0.4, 0.6, 0.9), (0.05, 0.1, 0.2, 0.3))
    return min((Tuning(*values) for values in grid), key=surprise)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cache", type=Path, required=True)
    args = parser.parse_args()
    fitted, random = np.load(args.cache / "scores.npz"), np.random.default_rng(0)
    scores, is_test = fitted["scores"], fitted["is_test"]  # each photo's scores are from a head that had not seen it
    tagger = Tagger(find_pack(default_models(), DEFAULT_MODEL))
    look_of_phrase = np.array([look for look, phrases in LESSONS["looks"].items() for _ in phrases])
    vectors = text_vectors([phrase for phrases in LESSONS["looks"].values() for phrase in phrases], args.cache)
    shares = softmax(fitted["siglip"] @ vectors.T * np.float32(TEACHER_TEMPERATURE))

    photos: dict[str, list[Concepts]] = {look: [] for look in LESSONS["looks"]}
    for phrase, look in enumerate(look_of_phrase):
        certain = shares[:, look_of_phrase == look].sum(axis=1) >= (0 if look == OTHER else MIN_TEACHER_CERTAINTY)
        rows = np.flatnonzero((shares.argmax(axis=1) == phrase) & certain & ~is_test)
        for row in random.permutation(rows)[:MAX_PHOTOS_A_PHRASE]:
            photos[look].append({concept.name: concept.score for concept in tagger.concepts_from(scores[row])})
    tuning = _tune(photos, random)
    print({look: len(examples) for look, examples in photos.items()}, tuning)
    Path(str(MODEL_FILE)).write_text(json.dumps({"tuning": asdict(tuning), "counts": _counts(photos)}, indent=1) + "\n")


if __name__ == "__main__":
    main()
