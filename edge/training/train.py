"""`train`: fitting all that is fitted to people's edits. Nothing is stored until all of it is ready."""

from typing import TYPE_CHECKING, NamedTuple

from edge.catalog import learned
from edge.catalog.database import Database
from edge.events.labels import learning
from edge.events.labels.learning import EVENT_CLASSIFIER
from edge.tags import custom_store
from edge.tags.custom import CUSTOM_TAG, TRACING, TagOutcome, fit_tags
from edge.tags.suggestions import TOPICS, fit_suggestions
from edge.tags.trust import fit_tracing

if TYPE_CHECKING:
    from edge.events.scoring import LabelScore


class Training(NamedTuple):
    tags: list[TagOutcome]
    topics: int  # how many components the topic model found
    scores: "list[LabelScore]"  # of the event classifiers
    kept: str | None
    lacking: str | None  # why none was tried


def train(db: Database, model: str, *, only_tags: bool = False) -> Training:
    outcomes, rules = fit_tags(db, model)
    fitted: dict[str, object] = {CUSTOM_TAG + tag: rule for tag, rule in rules.items()}
    result = Training(outcomes, 0, [], None, None)
    if not only_tags:
        topics, (scores, classifier, lacking) = fit_suggestions(db), learning.choose_classifier(db)
        fitted |= {TOPICS: topics, TRACING: fit_tracing(custom_store.records(db, by_device=True))}
        if classifier:
            fitted[EVENT_CLASSIFIER] = classifier
        result = Training(
            outcomes,
            len(topics["shares"]) if topics else 0,
            scores,
            classifier["method"] if classifier else None,
            lacking,
        )
    with db.writing():
        for name, content in fitted.items():
            learned.put(db, name, content)
    return result
