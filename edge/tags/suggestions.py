"""Ranked tags for a photo, from what it shows and from whose it is."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from edge.catalog import learned
from edge.catalog.database import Database
from edge.records import Tag
from edge.tags import custom_store
from edge.tags import store as tag_store
from edge.tags.topics import TaggedPhoto, Theme, Topics, fit_topics
from edge.util.text import MAX_TAG_CHARS, key_of_name, tag_key

TOPICS = "topics"  # in the table `learned`
MIN_TAGGED_PHOTOS = 20
MAX_TAGGED_PHOTOS = 20_000
MAX_WORDS_A_PHOTO = 12
MIN_CHANCE = 0.02


def words_of(concepts: Mapping[str, float]) -> list[str]:
    return sorted(concepts, key=lambda name: (-concepts[name], name))[:MAX_WORDS_A_PHOTO]


def _described(db: Database, photos: list[int]) -> list[tuple[str, list[str]]]:
    """Return each photo's member and words."""
    owners, concepts = custom_store.owners(db, photos), tag_store.model_concepts(db, photos)
    return [(owners[key][0] or key_of_name(owners[key][1]), words_of(concepts[key])) for key in photos]


def fit_suggestions(db: Database) -> dict[str, Any] | None:
    tags_of: dict[int, list[str]] = {}
    for _, each in sorted(tag_store.examples(db).items()):
        if len(each.name) <= MAX_TAG_CHARS:
            for photo in each.given | each.in_files:
                tags_of.setdefault(photo, []).append(each.name)
    photos = sorted(tags_of)[-MAX_TAGGED_PHOTOS:]
    described = zip(photos, _described(db, photos), strict=True)
    tagged = [TaggedPhoto(member, words, tags_of[key]) for key, (member, words) in described if words]
    return fit_topics(tagged) if len(tagged) >= MIN_TAGGED_PHOTOS else None


def _load_topics(db: Database) -> Topics | None:
    stored = learned.get(db, TOPICS) or learned.get(db, TOPICS, from_hub=True)
    return Topics(stored) if stored else None


def suggest(db: Database, photo: int, member: str | None, limit: int) -> list[Tag]:
    """Suggest tags: custom ones that are likely but not applied, then the topic model's.

    None is one that it has, or has had removed.
    """
    found, answered = (
        list(tag_store.suggested(db, [photo])[photo]),
        {*tag_store.tags_of(db, [photo])[photo], *tag_store.edited(db, [photo])[photo]},
    )
    if topics := db.cached(_load_topics, learned.version(db)):
        [(owner, words)] = _described(db, [photo])
        chances, skipped = (
            topics.chances(key_of_name(member) if member else owner, words),
            answered | {tag_key(tag.name) for tag in found},
        )
        ranked = (at for at in np.argsort(-chances, kind="stable") if chances[at] >= MIN_CHANCE)
        found += [
            Tag(topics.tags[at], round(float(chances[at]), 2), "personal")
            for at in ranked
            if tag_key(topics.tags[at]) not in skipped
        ]
    return found[:limit]


def themes(db: Database) -> list[Theme]:
    """List the topic model's components and perspectives.

    A member goes by their devices' names here, since only a hash of their own is kept.
    """
    topics, devices = db.cached(_load_topics, learned.version(db)), custom_store.device_names(db)

    def spelled(members: list[str]) -> list[str]:
        names = [name for member, name in devices if (member or key_of_name(name)) in members]
        return names or ["another member"]

    return (
        [each._replace(members=spelled(each.members)) if each.members else each for each in topics.themes()]
        if topics
        else []
    )
