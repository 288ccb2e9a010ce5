"""Custom tags: fitting them to people's examples, giving them to photos, and trusting them."""

from base64 import b64decode, b64encode
from collections.abc import Collection, Iterator
from math import floor
from typing import Any, NamedTuple

import numpy as np

from edge.catalog import jobs, large_model, learned, observations
from edge.catalog.database import Database
from edge.records import MIN_LABEL_CONFIDENCE
from edge.tags import by_name, custom_store, few_shot
from edge.tags import store as tag_store
from edge.tags.custom_store import TAG_SKILL, Score
from edge.tags.few_shot import CONFIDENT, SUGGESTED, WORTH_ASKING, Floats, Pool, Rows
from edge.tags.store import Examples
from edge.tags.trust import Trust, trust_of
from edge.util.text import MAX_TAG_CHARS, tag_key
from edge.util.vectors import unit
from edge.util.wording import short_id
from edge.vision.graph import quantize_rows

# Names in the table `learned`:
CUSTOM_TAG = "tag "  # then the tag, folded
TRACING = "tracing"

MIN_EXAMPLES = 2
MIN_KEYWORD_EXAMPLES = 6
MAX_EXAMPLES = 300
MAX_CUSTOM_TAGS = 100
POOL_PHOTOS = 5000
MAX_EMBEDDING_VALUES = 2048
SAME_PICTURE_COSINE = 0.98
# What a tag's score and a label's confidence must reach: with full trust, and with none.
_TAG_BARS, _LABEL_BARS = (CONFIDENT, 1.2), (MIN_LABEL_CONFIDENCE, 0.9)


class TagOutcome(NamedTuple):
    tag: str
    examples: int
    problem: str | None  # why it was not learned


def _matrix(db: Database, model: str, photos: Collection[int]) -> tuple[list[int], Floats]:
    pages = list(custom_store.vectors(db, model, None, photos))
    keys = [key for page, _ in pages for key in page]
    return keys, unit(np.frombuffer(b"".join(data for _, data in pages), np.int8).reshape(len(keys), -1))


def _contradiction(db: Database, keys: list[int], vectors: Floats, given: Rows, denied: Rows) -> str | None:
    likeness = vectors[given] @ vectors[denied].T
    if not likeness.size or likeness.max() < SAME_PICTURE_COSINE:
        return None
    yes, no = np.unravel_index(likeness.argmax(), likeness.shape)
    first, second = (short_id(observations.id_of(db, keys[row])) for row in (given[yes], denied[no]))
    return f"its examples contradict each other: {first} has it and {second} had it removed, but they look the same"


def _shows_in_pictures(pool: Pool, vectors: Floats, given: Rows, denied: Rows) -> bool:
    """Whether a keyword can be learned from pictures.

    Most, such as a year or a lens, cannot. Half of the examples must be found from the other half.
    """
    earlier, later = np.array_split(given, 2)
    weights, bias = pool.learn(earlier, denied)
    return bool(np.median(vectors[later] @ weights + bias) >= SUGGESTED)


def _candidates(db: Database, embedded: list[int]) -> dict[str, Examples]:
    """Choose the tags to learn: a person's own first, then the commonest keywords.

    Each comes with only some of its photos, if it has very many.
    """
    rank = {key: at for at, key in enumerate(embedded)}

    def some(photos: set[int]) -> set[int]:
        return set(sorted(photos & rank.keys(), key=rank.__getitem__)[:MAX_EXAMPLES])

    found = [
        (tag, each)
        for tag, each in tag_store.examples(db).items()
        if each.given or (len(each.in_files) >= MIN_KEYWORD_EXAMPLES and len(each.name) <= MAX_TAG_CHARS)
    ]
    found.sort(key=lambda item: (not item[1].given, -len(item[1].given | item[1].in_files), item[0]))
    return {
        tag: each._replace(given=some(each.given), in_files=some(each.in_files), denied=some(each.denied))
        for tag, each in found[:MAX_CUSTOM_TAGS]
    }


def fit_tags(db: Database, model: str) -> tuple[list[TagOutcome], dict[str, Any]]:
    """Fit a classifier for each custom tag that has two examples or more.

    Returns the outcomes, and what is to be stored by folded tag. A tag with contradictory examples is left as it was.
    """
    embedded = custom_store.embedded_photos(db, model)
    candidates = _candidates(db, embedded)
    stored: dict[str, Any] = dict.fromkeys(learned.starting_with(db, CUSTOM_TAG))
    if not candidates or not embedded:
        return [], stored
    keys, vectors = _matrix(
        db,
        model,
        set(embedded[:POOL_PHOTOS]).union(*(each.given | each.in_files | each.denied for each in candidates.values())),
    )
    if vectors.shape[1] > MAX_EMBEDDING_VALUES:
        return [
            TagOutcome(each.name, 0, "this model's vectors are too long to learn from") for each in candidates.values()
        ], stored
    pool, row_of, outcomes = Pool(vectors), {key: row for row, key in enumerate(keys)}, []
    shown = [
        {tag for tag, each in found.items() if each.source == "model"} for found in tag_store.tags_of(db, keys).values()
    ]
    for tag, each in candidates.items():
        given, denied = (
            np.array(sorted(row_of[key] for key in photos & row_of.keys()), int)
            for photos in (each.given | each.in_files, each.denied)
        )
        problem = _contradiction(db, keys, vectors, given, denied)
        if problem:
            stored.pop(tag, None)
        elif len(given) < MIN_EXAMPLES:
            problem = f"it needs at least {MIN_EXAMPLES} examples, and does best with 5 or more"
        elif len(given) == len(keys):
            problem = "every photo has it, so there is nothing to tell them from"
        elif each.given or _shows_in_pictures(pool, vectors, given, denied):
            weights, bias = pool.learn_in_order(given, denied, np.array([each.edited_at.get(key, 0) for key in keys]))
            values, [scale] = quantize_rows(weights[None])
            lifts = few_shot.correlations([shown[row] for row in given], shown)
            stored[tag] = {"name": each.name, "model": model, "scale": float(scale), "bias": bias, "lifts": lifts}
            stored[tag]["weights"] = b64encode(values.tobytes()).decode()
        if each.given or stored.get(tag):
            outcomes.append(TagOutcome(each.name, len(given), problem))
    return outcomes, stored


def _load_rules(db: Database) -> dict[tuple[str, int], list[dict[str, Any]]]:
    """Load the custom tags' classifiers, by model and size.

    A tag that was trained here takes the place of the hub's.
    """
    found: dict[tuple[str, int], list[dict[str, Any]]] = {}
    for rule in (learned.starting_with(db, CUSTOM_TAG, from_hub=True) | learned.starting_with(db, CUSTOM_TAG)).values():
        rule["weights"] = np.frombuffer(b64decode(rule["weights"]), np.int8) * np.float32(rule["scale"])
        found.setdefault((rule["model"], len(rule["weights"])), []).append(rule)
    return found


def custom_tag_names(db: Database) -> list[str]:
    names = {rule["name"] for rules in db.cached(_load_rules, learned.version(db)).values() for rule in rules}
    return sorted(names.union(by_name.rules_of(db, "tag")))


def _scores(db: Database, rule: dict[str, Any], keys: list[int], scores: Floats) -> Iterator[Score]:
    near = np.flatnonzero(scores >= WORTH_ASKING - sum(rule["lifts"].values()))
    photos, lifts = [keys[at] for at in near], np.zeros(len(near), np.float32)
    if not photos:
        return
    for tag, lift in rule["lifts"].items():
        lifts += lift * np.isin(photos, list(custom_store.photos_showing(db, tag, photos)))
    for photo, score in zip(photos, few_shot.lifted(scores[near], lifts).astype(float).round(2).tolist(), strict=True):
        certainty = "sure" if score >= CONFIDENT else "likely" if score >= SUGGESTED else "possible"
        if score >= WORTH_ASKING:
            yield Score(photo, tag_key(rule["name"]), rule["name"], score, few_shot.chance_of(score), certainty)


def tag_photos(db: Database, photos: Collection[int]) -> set[int]:
    """Score these photos for every custom tag, and return those whose tags have changed."""
    found: list[Score] = []
    for (model, size), rules in db.cached(_load_rules, learned.version(db)).items():
        weights = np.array([rule["weights"] for rule in rules])
        for keys, data in custom_store.vectors(db, model, size, photos, every_object=True):
            embeddings = unit(np.frombuffer(data, np.int8).reshape(-1, size))
            # For a photo or two `@` would wake BLAS's threads.
            table = weights @ embeddings.T if len(keys) > 100 else np.einsum("ti,pi->tp", weights, embeddings)
            for rule, scores in zip(rules, table, strict=True):
                found += _scores(db, rule, keys, scores + rule["bias"])
    best = {(each.photo, each.tag): each for each in sorted(found, key=lambda each: each.score)}  # of a photo's objects
    if named := by_name.rules_of(db, "tag"):
        seen = large_model.embeddings_of(db, photos)
        for name, scores in by_name.scores(named, seen).items():
            for photo in seen.photos.tolist():  # the small model's rule is for those that the large one has not seen
                best.pop((photo, tag_key(name)), None)
            own = _scores(db, {"name": name, "lifts": {}}, seen.photos.tolist(), scores)
            best |= {(each.photo, each.tag): each for each in own}
    return custom_store.replace_scores(db, photos, best.values())


def tag_all_photos(db: Database, after: int) -> int | None:
    """Score the next batch of the whole catalog, after the custom tags have been trained."""
    photos = observations.keys_after(db, after, jobs.BATCH_PHOTOS)
    db.mark_pending(tag_photos(db, photos))
    return max(photos, default=None)


def _bar(skill: str, trust: Trust) -> float | None:
    usual, highest = _TAG_BARS if skill.startswith(TAG_SKILL) else _LABEL_BARS
    # Down to the hundredths that scores have, so that one correction takes nothing from other photos.
    return None if trust.trusted else floor(100 * (usual + trust.doubt * (highest - usual)) + 1e-6) / 100


def update_trust(db: Database, _cursor: int) -> None:
    """Trace all answers again, and set the score that each tag and label needs."""
    fitted = learned.get(db, TRACING) or learned.get(db, TRACING, from_hub=True)
    levels = trust_of(next(iter(custom_store.records(db, by_device=False)), {}), fitted)
    before = custom_store.applied_tags(db)
    custom_store.set_trust(db, [(skill, each.mastery, _bar(skill, each)) for skill, each in levels.items()])
    db.mark_pending({photo for photo, _ in before ^ custom_store.applied_tags(db)})
