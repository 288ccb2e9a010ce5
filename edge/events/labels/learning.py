"""Learning event labels from people's corrections: at once by naive Bayes, and on request by the best of several."""

from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from edge.catalog import edits, files, learned
from edge.catalog.database import Database
from edge.catalog.edits import EditName
from edge.errors import EdgetagError
from edge.events import store as event_store
from edge.events import timeline
from edge.events.labels.bayes import NaiveBayes
from edge.events.labels.built_in import LABELS, OTHER, PERIODS, span_of
from edge.events.labels.classifiers import NAIVE_BAYES, Fitted, classifier_from, fit
from edge.events.labels.features import (
    EXAMPLE_PHOTOS,
    Classifier,
    EventFeatures,
    LabelledEvent,
    TrainingExample,
    chances_of,
    predict_label,
    training_example_of,
    what_is_lacking,
)
from edge.events.naming import TitleInputs, naming_of
from edge.tags import by_name
from edge.tags.by_name import Named
from edge.util.extras import need
from edge.util.sampling import evenly
from edge.util.text import tag_key

if TYPE_CHECKING:
    from edge.events.scoring import LabelScore

# Names in the table `learned`:
TRAINING_EXAMPLE = "lesson "  # then the log key of the edit that gave the label
EVENT_CLASSIFIER = "event-classifier"
_NEAR = 0.3


class LabelReasons(NamedTuple):
    """Why an event has its label, for the page."""

    probabilities: dict[str, float]  # by label, likeliest first
    clues: list[tuple[str, int]]  # what speaks most for the likeliest, and in how many photos it is clear
    photos: int
    period: str | None
    near: list[str]  # categories of venue
    examples: int  # events that people gave the likeliest label


def training_examples_in(db: Database) -> dict[str, TrainingExample]:
    """Return this catalog's training examples and the hub's, by name.

    Of an edit that is here too, this catalog knows better than the hub did: it may have been taken back since.
    """
    hubs = learned.starting_with(db, TRAINING_EXAMPLE, from_hub=True)
    hubs = {name: example for name, example in hubs.items() if not edits.get(db, EditName.from_log_key(name))}
    return {
        name: TrainingExample(**example)
        for name, example in (hubs | learned.starting_with(db, TRAINING_EXAMPLE)).items()
    }


def own_labels(db: Database) -> list[str]:
    given = {each.label for each in training_examples_in(db).values() if each.label}
    return sorted(given.union(by_name.rules_of(db, "label")).difference(LABELS, [OTHER]))


def photos_by_own_label(db: Database) -> dict[str, Named]:
    """Return some photos of the events that people have given each label of their own, by folded label."""
    photos = defaultdict[str, list[int]](list)
    for event in event_store.labelled_by_people(db):
        if event.label and event.label not in (*LABELS, OTHER):
            photos[event.label] += evenly(timeline.photo_keys_of(db, event.key), EXAMPLE_PHOTOS)
    return {tag_key(label): Named(label, keys) for label, keys in photos.items()}


def describe_events_again(db: Database, _cursor: int) -> None:
    """Have each event that the large model has seen described again, after a label's rule has changed."""
    db.mark_pending(event_store.seen_by_large_model(db))


def _fitted(db: Database) -> Fitted | None:
    return learned.get(db, EVENT_CLASSIFIER) or learned.get(db, EVENT_CLASSIFIER, from_hub=True) or None


def method_in_use(db: Database) -> str:
    return str((_fitted(db) or {}).get("method", NAIVE_BAYES))


def _load_classifier(db: Database) -> Classifier:
    return classifier_from(_fitted(db), training_examples_in(db))


def classifier_of(db: Database) -> Classifier:
    return db.cached(_load_classifier, learned.version(db))


def _labelled_events(db: Database) -> list[LabelledEvent]:
    return [
        LabelledEvent(each.label_edit or "", each.label, EventFeatures(*each.event_features))
        for each in event_store.labelled_by_people(db)
    ]


def store_training_examples(db: Database, _cursor: int) -> None:
    """Store a training example for each event that a person has labelled, and drop those of the others."""
    now = {
        name: training_example_of(label, event_features)._asdict()
        for name, label, event_features in _labelled_events(db)
    }
    before = learned.starting_with(db, TRAINING_EXAMPLE)
    for name in sorted(now.keys() | before.keys()):
        if now.get(name) != before.get(name):
            learned.put(db, TRAINING_EXAMPLE + name, now.get(name))


def relabel(db: Database, after: int) -> int | None:
    """Label the next page of events again, after the classifier has changed."""
    classifier, page = classifier_of(db), event_store.labelled_by_the_model(db, after)
    for event in page:
        label, confidence = predict_label(classifier, EventFeatures(*event.event_features), event.denied)
        if confidence != event.confidence:
            event_store.set_confidence(db, event.key, confidence)
        if label != event.label:
            event_store.set_label(db, event.key, label, *naming_of(label, TitleInputs(*event.title_inputs)))
            files.mark_sidecars_due(db, timeline.photo_keys_of(db, event.key))
    return page[-1].key if page else None


def choose_classifier(db: Database) -> "tuple[list[LabelScore], Fitted | None, str | None]":
    """Cross-validate the classifiers, and return their scores and the best, fitted; or why none could be tried."""
    labelled_events = _labelled_events(db)
    if lacking := what_is_lacking(labelled_events):
        return [], None, f"too few labelled events: {lacking}. Each correction counts already"
    try:
        need("comparing event classifiers", "learn")
    except EdgetagError as error:
        return [], None, str(error)
    from edge.events.scoring import cross_validate

    scores = cross_validate(labelled_events)
    return scores, fit(max(scores[1:], key=lambda score: score.f1).classifier, labelled_events), None


def reasons_for(db: Database, event: int) -> LabelReasons:
    """Explain an event's label, and rank the others.

    An event that a person has labelled is judged without its own training example, which would only repeat them.
    """
    stored = event_store.one(db, event)
    event_features, examples = (
        EventFeatures(*stored.event_features),
        [each for name, each in training_examples_in(db).items() if name != stored.label_edit],
    )
    bayes = NaiveBayes(examples)
    chances = chances_of(bayes if stored.label_edit else classifier_of(db), event_features)
    labels = [*LABELS, *own_labels(db)]
    labels = [label for label in labels if stored.label_edit or label not in stored.denied] or labels
    ranked = {label: chances.get(label, 0) for label in sorted(labels, key=lambda label: -chances.get(label, 0))}
    likeliest = next(iter(ranked))
    return LabelReasons(
        ranked,
        bayes.clues(event_features.photos, likeliest),
        len(event_features.photos),
        None if event_features.hour is None else span_of(event_features.hour, PERIODS),
        [category for category, nearness in event_features.venues.items() if nearness >= _NEAR],
        sum(each.label == likeliest for each in examples),
    )
