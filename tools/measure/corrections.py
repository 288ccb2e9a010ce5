"""What corrections do: a simulated honest owner gives answers, and the right labels and tags are counted.

A label or a tag counts only while it is applied, not while it is a suggestion.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from PIL import Image

from edge import Engine
from edge.events.labels.built_in import MEAL
from edge.training.review import Question
from tools.datasets import is_test_photo, parser_with_data, rows_of
from tools.event_looks import classes_of_photos, compose
from tools.sample_day import exif_for

ANSWERS, DRAWS, EXAMPLES = 50, 5, 5
QUESTIONS_SHOWN = 10  # the owner answers one of them at random
COMPOSED_EVENTS = 150
# Model-labelled, from each album's description: the labels that its owner would accept, the fittest first.
ALBUM_LABELS = {
    "hikes": ["Hike"],
    "park-walk": ["Urban Walk", "Hike"],
    "city-trip": ["Sightseeing", "Urban Walk"],
    "day-trips": ["Sightseeing", "Urban Walk"],
}
Truth = dict[str, list[str]]  # by photo id: its tags, or its event's acceptable labels
Owner = Callable[[Engine, Truth, np.random.Generator], Iterator[int]]  # the count at first, and after each answer


def _question(engine: Engine, kind: str, random: np.random.Generator) -> Question | None:
    shown = [each for each in engine.questions(1000) if each.kind == kind][:QUESTIONS_SHOWN]
    return shown[random.integers(len(shown))] if shown else None


def right_labels(engine: Engine, truth: Truth) -> int:
    return sum(event.label in truth[event.id] and not event.suggested for event in engine.events())


def reviews_labels(engine: Engine, truth: Truth, random: np.random.Generator) -> Iterator[int]:
    """After a "no", the owner takes a right label if one is offered. That is an answer too."""
    yield right_labels(engine, truth)
    while question := _question(engine, "label", random):
        outcome = engine.answer(question, question.name in truth[question.photo])
        yield right_labels(engine, truth)
        if label := next((each for each in outcome.next_labels if each in truth[question.photo]), None):
            engine.answer(question._replace(name=label), True)
            yield right_labels(engine, truth)


def corrects_labels(engine: Engine, truth: Truth, random: np.random.Generator) -> Iterator[int]:
    """The owner sets the right label on one wrong event after another, and then confirms right ones."""
    yield right_labels(engine, truth)
    while unlabelled := [event for event in engine.events() if event.label_source != "user"]:
        choices = [event for event in unlabelled if event.label not in truth[event.id]] or unlabelled
        event = choices[random.integers(len(choices))]
        engine.label_event(event.id, event.label if event.label in truth[event.id] else truth[event.id][0])
        yield right_labels(engine, truth)


def _applied(engine: Engine) -> list[tuple[str, str]]:
    return [(photo.id, tag.name) for photo in engine.photos() for tag in photo.tags if tag.name.startswith("my ")]


def right_tags(engine: Engine, truth: Truth) -> int:
    return sum(tag in truth[photo] for photo, tag in _applied(engine))


def _teach(engine: Engine, truth: Truth, random: np.random.Generator) -> None:
    for tag in sorted({tag for tags in truth.values() for tag in tags}):
        photos = sorted(photo for photo, tags in truth.items() if tag in tags)
        if len(photos) >= 3 * EXAMPLES:
            engine.add_tag(tag, *random.choice(photos, EXAMPLES, replace=False).tolist())
    engine.train(only_tags=True)


def reviews_tags(engine: Engine, truth: Truth, random: np.random.Generator) -> Iterator[int]:
    """The tags are learned again after each answer, as `review --limit 1` does."""
    _teach(engine, truth, random)
    yield right_tags(engine, truth)
    while question := _question(engine, "tag", random):
        engine.answer(question, question.name in truth[question.photo])
        engine.train(only_tags=True)
        yield right_tags(engine, truth)


def corrects_tags(engine: Engine, truth: Truth, random: np.random.Generator) -> Iterator[int]:
    """By turns, the owner removes a wrong tag and adds a lacking one, and trains after every tenth."""
    _teach(engine, truth, random)
    yield right_tags(engine, truth)
    for number in range(1, ANSWERS + 1):
        applied = set(_applied(engine))
        taught = {tag for _, tag in applied}
        wrong = sorted(each for each in applied if each[1] not in truth[each[0]])
        lacking = sorted({(photo, tag) for photo, tags in truth.items() for tag in tags if tag in taught} - applied)
        choices, correct = (wrong, engine.remove_tag) if wrong and number % 2 else (lacking, engine.add_tag)
        photo, tag = choices[random.integers(len(choices))]
        correct(tag, photo)
        if number % 10 == 0:
            engine.train(only_tags=True)
        yield right_tags(engine, truth)


@contextmanager
def _copy_of(home: Path) -> Iterator[Engine]:
    with tempfile.TemporaryDirectory() as scratch, Engine(shutil.copytree(home, Path(scratch, "home"))) as engine:
        yield engine


def report(name: str, home: Path, truth: Truth, owner: Owner, draws: int) -> None:
    runs = []
    for seed in range(draws):
        with _copy_of(home) as engine:
            counts = zip(range(ANSWERS + 1), owner(engine, truth, np.random.default_rng(seed)), strict=False)
            runs.append(np.array([count for _, count in counts]))
    losses = np.concatenate([-np.diff(run) / run[:-1] for run in runs])
    totals = ", ".join(f"{run[0]} to {run[-1]}" for run in runs)
    print(f"{name}, {owner.__name__.replace('_', ' ')}: right {totals}")
    print(
        f"  of {len(losses)} answers, {(losses > 0.02).sum()} lost over 2%; the worst lost {max(losses.max(), 0):.1%}"
    )


def scanned(home: Path, truth_of: dict[Path, list[str]]) -> Truth:
    with Engine(home) as engine:
        engine.scan(*truth_of)
        return {photo.id: truth_of[photo.path] for photo in engine.photos()}


def albums(data: Path) -> dict[Path, list[str]]:
    return {path: labels for name, labels in ALBUM_LABELS.items() for path in (data / "albums" / name).rglob("*.jpg")}


def composed(data: Path, folder: Path) -> dict[Path, list[str]]:
    """Events of five training photos, three of them unrelated. A third are hikes, as one label leads in most homes."""
    pools: dict[str, list[Path]] = {}
    for path, (_, look) in classes_of_photos(data).items():
        if look and not is_test_photo(path):
            pools.setdefault(look, []).append(path)
    random, found = np.random.default_rng(0), {}
    folder.mkdir(exist_ok=True)
    for day in range(COMPOSED_EVENTS):
        look = "Hike" if day % 3 == 0 else str(random.choice(sorted(pools)))
        for shot, source in enumerate(compose(pools, look, 5, 3, random)):
            taken, path = datetime(2024, 1, 1, 13) + timedelta(days=day, minutes=shot), folder / f"{day}-{shot}.jpg"
            Image.open(source).convert("RGB").save(path, quality=90, exif=exif_for(taken, None))
            found[path] = ["Lunch" if look == MEAL else look]
    return found


def tagged(folder: Path) -> dict[Path, list[str]]:
    """Each class becomes a tag that the model has no word for."""
    found: dict[Path, list[str]] = {}
    for row in rows_of(folder / "labels.csv"):
        found.setdefault(folder / (row.get("file") or row["photo"]), []).append(f"my {row['label']}")
    return found


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("sets", nargs="*", default=["albums", "food25"], help="albums, composed, or a set in tags/")
    parser.add_argument("--draws", type=int, default=DRAWS)
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    for name in arguments.sets:
        with tempfile.TemporaryDirectory() as scratch:
            home, has_events = Path(scratch, "home"), name in ("albums", "composed")
            if has_events:
                files = albums(data) if name == "albums" else composed(data, Path(scratch, "photos"))
            else:
                files = tagged(data / "tags" / name)
            truth = scanned(home, files)
            for owner in (reviews_labels, corrects_labels) if has_events else (reviews_tags, corrects_tags):
                report(name, home, truth, owner, arguments.draws)


if __name__ == "__main__":
    main()
