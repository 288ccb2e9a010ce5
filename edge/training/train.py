"""`train`: fitting all that is fitted to people's edits. Nothing is stored until all of it is ready."""

from typing import TYPE_CHECKING, NamedTuple

from edge.catalog import large_model, learned
from edge.catalog.database import Database
from edge.errors import EdgetagError
from edge.events.labels import learning
from edge.events.labels.learning import EVENT_CLASSIFIER
from edge.tags import by_name, custom_store
from edge.tags import store as tag_store
from edge.tags.by_name import Named
from edge.tags.custom import CUSTOM_TAG, MAX_EXAMPLES, TRACING, TagOutcome, fit_tags
from edge.tags.suggestions import TOPICS, fit_suggestions
from edge.tags.trust import fit_tracing
from edge.util.text import tag_key
from edge.vision.vocabulary import find_word

if TYPE_CHECKING:
    from edge.events.scoring import LabelScore


class Training(NamedTuple):
    tags: list[TagOutcome]
    topics: int  # how many components the topic model found
    scores: "list[LabelScore]"  # of the event classifiers
    kept: str | None
    lacking: str | None  # why none was tried


def fit_names(db: Database) -> dict[str, object]:
    """Fit the large model's rules for people's own tags and labels, and return them by their names in `learned`."""
    taught, examples = by_name.taught_names(db, "tag"), tag_store.examples(db)
    own = [tag for tag, each in examples.items() if tag in taught or (each.given and not find_word(tag))]
    tags = {}
    for tag in sorted(own, key=lambda tag: tag not in taught)[: by_name.MAX_NAMES]:
        each = examples[tag]
        given, denied = (sorted(photos)[:MAX_EXAMPLES] for photos in (each.given | each.in_files, each.denied))
        tags[tag] = Named(taught.get(tag, each.name), given, denied)
    return by_name.fit(db, "tag", tags) | by_name.fit(db, "label", learning.photos_by_own_label(db))


def store_fitted(db: Database, fitted: dict[str, object]) -> None:
    with db.writing():
        for name, content in fitted.items():
            learned.put(db, name, content)


def _with_named(outcomes: list[TagOutcome], names: dict[str, str]) -> list[TagOutcome]:
    """Count the tags that have a rule from their name as learned, however few their examples."""
    examples = {tag_key(each.tag): each.examples for each in outcomes}
    named = [TagOutcome(name, examples.get(key, 0), None) for key, name in names.items()]
    return [each for each in outcomes if tag_key(each.tag) not in names] + named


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
    try:
        store_fitted(db, fitted | fit_names(db))
    except EdgetagError as error:  # the large model cannot be loaded, which is no reason to learn nothing
        store_fitted(db, fitted)
        return result._replace(tags=[*outcomes, TagOutcome("names", 0, str(error).rstrip("."))])
    named = {tag_key(name): name for name in by_name.rules_of(db, "tag")} if large_model.is_on(db) else {}
    return result._replace(tags=_with_named(outcomes, named))
