"""Event labels on events composed of test photos: accuracy, confidence, an ablation, and learning new labels."""

import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from edge import Engine
from edge.events.labels.bayes import NaiveBayes
from edge.events.labels.built_in import MEAL, MEAL_HOURS, span_of
from edge.events.labels.features import (
    NO_LABEL,
    Concepts,
    EventFeatures,
    LabelledEvent,
    predict_label,
    training_example_of,
)
from edge.events.scoring import cross_validate, score_labels
from edge.places.venue_index import read_copy, venues_of
from edge.places.venues import surroundings_of
from edge.tags.analyzer import image_model
from edge.util.text import tag_key
from tools.datasets import is_test_photo, parser_with_data, pixels_of
from tools.event_looks import CLASSES, classes_of_photos, compose
from tools.measure.venues import photos_at

Pools = dict[str, list[Concepts]]

EVENTS_A_LOOK = 200
SIZE = 5
# Simulated, and so no evidence about real events: the usual hours of each look, and where it may take place.
SETTINGS = {
    MEAL: ((7, 21), "food"),
    "Meeting": ((9, 17), "work education"),
    "Sightseeing": ((9, 18), "historic arts"),
    "Urban Walk": ((9, 22), "shops transport food"),
    "Entertainment": ((15, 24), "arts nightlife"),
    "Hike": ((7, 17), "outdoors"),
    "Beach": ((9, 19), "outdoors"),
    "Party": ((16, 26), "nightlife food lodging"),
    "Sports": ((9, 21), "outdoors arts education"),
    "Shopping": ((9, 19), "shops"),
    "At Home": ((7, 23), ""),
    "Wildlife": ((6, 20), "outdoors"),
}
OUT_OF_PLACE_SHARE = 0.25
LEARNING_DRAWS = 5


def _truth(look: str, hour: float) -> str:
    return span_of(hour, MEAL_HOURS) if look == MEAL else look


def _answer(model: NaiveBayes, scene: EventFeatures) -> str:
    return predict_label(model, scene).label or NO_LABEL


def accuracy(pools: Pools, random: np.random.Generator) -> None:
    """Every look gets the same hours, so that the hour names the meal and is otherwise no help."""
    model = NaiveBayes()
    for strays in (0, 2):
        looks = [look for look in pools for _ in range(EVENTS_A_LOOK * (len(MEAL_HOURS) if look == MEAL else 1))]
        hours = np.resize([9.0, 13.0, 19.0], len(looks)).tolist()
        scenes = [
            EventFeatures(compose(pools, look, SIZE, strays, random), hour)
            for look, hour in zip(looks, hours, strict=True)
        ]
        truth, predictions = list(map(_truth, looks, hours)), [predict_label(model, scene) for scene in scenes]
        score = score_labels("", truth, [label or NO_LABEL for label, _ in predictions])
        sure = [
            label == true
            for (label, confidence), true in zip(predictions, truth, strict=True)
            if (confidence or 0) >= 0.8
        ]
        recalls = {label: round(row.get(label, 0) / sum(row.values()), 2) for label, row in score.confusion.items()}
        once = np.mean(
            [np.mean([recalls[meal] for meal in MEAL_HOURS]), *(recalls[look] for look in pools if look != MEAL)]
        )
        print(
            f"{strays} unrelated: accuracy {score.accuracy:.3f}, macro F1 {score.f1:.3f}; meals as one label {once:.3f}"
        )
        print(f"  {len(sure) / len(truth):.0%} have confidence 0.8 or more, and {np.mean(sure):.3f} of those are right")
        print(" ", recalls)


def ablation(engine: Engine, pools: Pools, random: np.random.Generator) -> None:
    index = venues_of(engine._db)
    venues = [venue for _, venue in read_copy(index.path)]
    examples: list[LabelledEvent] = []
    for look, ((first, last), categories) in SETTINGS.items():
        fitting = [venue for venue in venues if venue.category in categories.split()]
        for _ in range(EVENTS_A_LOOK):
            among = fitting if fitting and random.random() > OUT_OF_PLACE_SHARE else venues
            near = surroundings_of(photos_at(among[random.integers(len(among))], random), index.near, []).categories
            hour = random.uniform(first, last) % 24
            examples.append(
                LabelledEvent(
                    str(len(examples)),
                    _truth(look, hour),
                    EventFeatures(compose(pools, look, SIZE, 2, random), hour, near),
                )
            )
    model, blank = NaiveBayes(), [{"outdoors": 1e-9}]
    parts: dict[str, Callable[[EventFeatures], EventFeatures]] = {
        "concepts": lambda scene: EventFeatures(scene.photos),
        "time": lambda scene: EventFeatures(blank, scene.hour),
        "venues": lambda scene: EventFeatures(blank, None, scene.venues),
        "concepts and time": lambda scene: EventFeatures(scene.photos, scene.hour),
        "concepts and venues": lambda scene: EventFeatures(scene.photos, None, scene.venues),
        "all three": lambda scene: scene,
    }
    print("The likeliest label, with 2 unrelated photos and simulated hours and venues:")
    for name, part in parts.items():
        chances = [model.probabilities(part(scene)) for _, _, scene in examples]
        right = [
            max(each, key=each.__getitem__) == example.label for each, example in zip(chances, examples, strict=True)
        ]
        print(f"  {name}: {np.mean(right):.3f}")
    print("`train` on 120 of these, whose photos recur between folds:")
    for score in cross_validate(examples[:: len(examples) // 120]):
        print(f"  {score.classifier}: accuracy {score.accuracy:.3f}, macro F1 {score.f1:.3f}")


def learning(teaching: Pools, testing: Pools, pools: Pools, random: np.random.Generator) -> None:
    """Each class that stands for no built-in label is taught from training photos, and sought among 20 of each look."""
    others = [EventFeatures(compose(pools, look, SIZE, 0, random), 13) for look in pools for _ in range(20)]
    f1 = defaultdict(list)
    for name in sorted(name for name in testing if len(testing[name]) >= 7 and len(teaching[name]) >= 3 * SIZE):
        for _ in range(LEARNING_DRAWS):
            photos = compose(teaching, name, 3 * SIZE, 0, random)
            model = NaiveBayes([training_example_of(name, EventFeatures(photos[at::3], 13)) for at in range(3)])
            found = sum(
                _answer(model, EventFeatures(compose(testing, name, SIZE, 0, random), 13)) == name for _ in range(20)
            )
            f1[name].append(2 * found / (found + 20 + sum(_answer(model, scene) == name for scene in others)))
    means = {name: round(float(np.mean(scores)), 2) for name, scores in f1.items()}
    print(f"A new label from 3 events: mean F1 {np.mean([*means.values()]):.3f} over {len(means)} classes;", end=" ")
    print("under 0.8:", {name: mean for name, mean in means.items() if mean < 0.8})


def main() -> None:
    data, random = parser_with_data(__doc__).parse_args().data, np.random.default_rng(0)
    pools: Pools = {look: [] for look in CLASSES}
    teaching: Pools = defaultdict(list)
    testing: Pools = defaultdict(list)
    with tempfile.TemporaryDirectory() as home, Engine(Path(home)) as engine:
        for path, (name, look) in classes_of_photos(data).items():
            if is_test_photo(path) or not look:
                concepts = {
                    tag_key(each.name): each.score for each in image_model(engine._db).concepts(pixels_of(path))
                }
                (pools[look] if look else (testing if is_test_photo(path) else teaching)[name]).append(concepts)
        print("Test photos:", {look: len(pool) for look, pool in pools.items()})
        accuracy(pools, random)
        learning(teaching, testing, pools, random)
        engine.import_places(*(data / "places").glob("*.pbf"))
        ablation(engine, pools, random)


if __name__ == "__main__":
    main()
