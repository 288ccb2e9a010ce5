"""Giving each photo that has had its second look the tags of both models together, and its animals their species."""

import hashlib
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta

from edge.catalog import analyses, large_model, observations
from edge.catalog.database import Database
from edge.clocks.zones import Zones
from edge.objects import store as object_store
from edge.objects.kinds import kind_of
from edge.objects.records import FoundObject
from edge.records import Prediction
from edge.second_look import store
from edge.second_look.judgers import JUDGERS_FILE, shipped_judgers
from edge.second_look.species import SPECIES_FILE, shipped_species_judger, world_part
from edge.second_look.store import Unjudged
from edge.settings import DEFAULT_MODEL
from edge.util.text import tag_key
from edge.vision.siglip.margins import levels_of
from edge.vision.vocabulary import words

JUDGING_VERSION = 1  # raise this when the code would judge the same photo otherwise
BATCH_PHOTOS = 1000


def _home_part(db: Database) -> int | None:
    """Return the part of the world that the home zone is in. A computer that was left on UTC says nothing."""
    zone = Zones(db.settings).home
    offsets = [(datetime(2025, month, 15, tzinfo=UTC).astimezone(zone).utcoffset() or timedelta()) for month in (1, 7)]
    return world_part(min(offsets) / timedelta(hours=1)) if any(offsets) else None


def _hash_rules(db: Database) -> str:
    rules = repr((JUDGING_VERSION, _home_part(db))).encode() + JUDGERS_FILE.read_bytes() + SPECIES_FILE.read_bytes()
    return hashlib.sha256(rules).hexdigest()[:12]


def version(db: Database) -> str:
    return db.cached(_hash_rules) if large_model.is_on(db) else "off"


def _concepts(
    photo: Unjudged, head: Sequence[Prediction], objects: Sequence[FoundObject], part: int | None
) -> tuple[list[Prediction], float]:
    """Return a photo's concepts by both models, and its level."""
    judgers, vector = shipped_judgers(), photo.vector
    similarities = judgers.similarities(vector)
    log_odds = judgers.large_log_odds(vector, similarities)
    if photo.model == DEFAULT_MODEL:
        log_odds = judgers.judged(log_odds, judgers.head_scores(head))
    concepts = judgers.predictions(log_odds, [each.name for each in head if each.shown])
    has_animal = any(each.kind == "animal" for each in objects)
    if has_animal or (photo.is_fixed and any(each.name == "animal" and each.shown for each in concepts)):
        # The species' own judger knows a fixed camera's pictures better. It names an object, if there is one.
        concepts = [each for each in concepts if each.name == "animal" or kind_of(each.name) != "animal"]
        species = None if has_animal else shipped_species_judger().species_of("animal", "animal", vector, vector, part)
        if species:
            names = {species.name, *words()[species.name].ancestors} - {"animal"}
            concepts += [Prediction(name, species.chance, True) for name in sorted(names)]
    # The large model has seen one frame of a clip, and cannot overrule a classifier of the owner's own.
    if photo.is_clip or photo.model != DEFAULT_MODEL:
        ranked = sorted([*concepts, *head], key=lambda each: (each.shown, each.score))
        concepts = list({tag_key(each.name): each for each in ranked}.values())
    return concepts, float(levels_of(similarities))


def judge_photos(db: Database, photos: Collection[int]) -> list[int]:
    """Queue those of these photos that need a second look, judge those that have had it, and return the latter."""
    if not large_model.is_on(db):
        return []
    store.enqueue(db, photos)
    due = store.unjudged(db, photos, version(db))
    objects = object_store.objects_of(db, [photo.key for photo in due], as_found=True)
    for photo in due:
        head, own = analyses.head_concepts(db, photo.key), objects[photo.key]
        part = db.cached(_home_part) if photo.lon is None else world_part(photo.lon / 15)
        concepts, level = _concepts(photo, head, own, part)
        store.set_judged(db, photo.key, level, version(db), head, concepts)
        seen = zip(own, photo.crops, strict=False)
        named = (
            shipped_species_judger().species_of(each.name, each.kind, crop, photo.vector, part) for each, crop in seen
        )
        object_store.set_species(db, photo.key, {number: species for number, species in enumerate(named) if species})
    return [photo.key for photo in due]


def judge_all_photos(db: Database, after: int) -> int | None:
    """Go through the next batch of the whole catalog, after the large model or its judgers have been switched."""
    if large_model.is_on(db):
        photos = observations.keys_after(db, after, BATCH_PHOTOS)
        db.mark_pending(judge_photos(db, photos))
    else:
        photos = store.judged_after(db, after, BATCH_PHOTOS)
        for photo in photos:
            store.take_back_judgement(db, photo)
            object_store.set_species(db, photo, {})
        db.mark_pending(photos)
    return max(photos, default=None)
