"""Entering an observation in the catalog: as a new photo, or as one more copy of a known one."""

from typing import Literal, NamedTuple

from edge.catalog import copies, edits, face_edits, faces, observations, sightings, tags
from edge.catalog.copies import Copy
from edge.catalog.database import Database
from edge.catalog.face_edits import Said
from edge.catalog.faces import Filed
from edge.media.formats import VIDEO_SUFFIXES
from edge.media.keywords import as_keyword
from edge.media.reading import MAX_LIVE_PHOTO_S, READER_VERSION
from edge.pipeline.forgetting import erase_from, person_in_files
from edge.pipeline.observer import Observation
from edge.pipeline.reconciling import EMBEDDED, merge_time_and_place
from edge.pipeline.timing import settle
from edge.places.zones import Zones
from edge.records import Edit, Facts, PhotoFile, Sight, Stamp
from edge.text import tag_key
from edge.times import HOUR_S

# A phone writes its RAW and its JPEG a moment apart.
PAIR_TOLERANCE_S = 2
_ZONE_STEP_S, _MAX_ZONE_S = 15 * 60, 15 * HOUR_S


class Entered(NamedTuple):
    """What happened to a photo, once it is committed."""

    key: int
    change: Literal["new", "update", "missing"]
    undated: bool = False
    deleted_tags: int = 0  # ours, which a person had taken out of its sidecar


def signature_of(file: PhotoFile) -> str:
    return f"{READER_VERSION} {file.signature}"


def _is_same_moment(one: Stamp, other: Stamp, *, is_live: bool) -> bool:
    apart_s = abs(one.seconds - other.seconds)
    if is_live and one.kind != other.kind and apart_s < _MAX_ZONE_S:
        # A clip often has only UTC, and a still only its wall clock.
        apart_s = min(apart_s % _ZONE_STEP_S, -apart_s % _ZONE_STEP_S)
    return apart_s <= (MAX_LIVE_PHOTO_S if is_live else PAIR_TOLERANCE_S)


def _partner(db: Database, file: PhotoFile, facts: Facts) -> int | None:
    """The other half of a RAW+JPEG pair or a Live Photo: the same name, and the same time or, without one, folder."""
    for key, path in copies.namesakes(db, file.path, companion=not facts.is_companion):
        clips = sum(each.suffix.lower() in VIDEO_SUFFIXES for each in (path, file.path))
        stamps = observations.stored(db, key).stamp, facts.stamp
        timed = sum(each.source in EMBEDDED for each in stamps)
        if timed == 2:
            is_pair = _is_same_moment(*stamps, is_live=bool(clips))
        else:
            is_pair = bool(clips or not timed) and path.parent == file.path.parent and path.exists()
        if is_pair and clips < 2:
            return key
    return None


def _known_photo(db: Database, file: PhotoFile, facts: Facts, earlier: Copy | None) -> int | None:
    redated = earlier.photo if earlier and earlier.image_hash == facts.image_hash else None
    return observations.key_of(db, facts.id) or redated or _partner(db, file, facts)


def _honour_deletions(db: Database, key: int, facts: Facts, earlier: Copy | None) -> int:
    """Only those new since the last reading, and of no tag added here since the last writing."""
    deleted = {tag_key(name) for name in facts.deleted_tags if not earlier or name not in earlier.deleted_tags}
    if not deleted:
        return 0
    added = tags.added_after(db, key, earlier.sidecar_counter) if earlier else set()
    standing = [tag for name, tag in tags.tags_of(db, [key])[key].items() if tag.source != "file" and name not in added]
    gone = [tag.name for tag in standing if tag_key(as_keyword(tag.name)) in deleted]
    edits.record(db, [Edit("tag_remove", observations.stored(db, key).id, value=name) for name in gone])
    return len(gone)


def _take_faces(db: Database, key: int, copy: int, facts: Facts, sight: Sight | None) -> None:
    if sight and sight.face_model:
        faces.set_faces(db, key, sight.face_model, sight.faces)
    if not facts.problems:
        filed = [Filed(person, each) for each in facts.regions if (person := person_in_files(db, each.name))]
        faces.set_regions(db, key, copy, filed)


def _honour_deleted_faces(db: Database, key: int, facts: Facts) -> None:
    if not facts.deleted_faces:
        return
    ours = [each for each in sightings.of_photos(db, [key])[key] if each.source in ("user", "model")]
    struck = [each for each in ours if any(map(each.box.is_same_face, facts.deleted_faces))]
    denials = (Said("face_not", each.box, each.person, each.name) for each in struck)
    edits.record(db, [face_edits.edit_for(observations.stored(db, key).id, said) for said in denials])


def take_in(db: Database, observation: Observation, zones: Zones) -> Entered:
    file, facts, sight = observation
    earlier = copies.copy_at(db, file.path)
    known_key = _known_photo(db, file, facts, earlier)
    key = known_key or observations.add_photo(db, facts.id, db.device, facts.stamp, facts.boot)
    if earlier and earlier.photo != key:
        observations.note_change(db, earlier.photo)  # it has lost this file
        earlier = None
    observations.add_id(db, key, facts.id)
    # Of a pair, the JPEG or HEIC is the picture that its owner knows.
    leads = not facts.is_companion or not copies.has_developed_copy(db, key)
    if leads and observations.is_clip(db, key) and sight and not sight.clip and facts.stamp.source != "mtime":
        observations.set_stamp(db, key, facts.stamp)  # a Live Photo whose clip came first
    merge_time_and_place(db, key, facts.stamp, facts.position, facts.position_source, earlier)
    if leads:
        observations.set_shape(db, key, facts.width, facts.height, facts.camera)
        observations.set_exposure(db, key, facts.exposure)
    if sight and (leads or observations.stored(db, key).model != sight.model):
        observations.set_sight(db, key, sight)
    if facts.fixed:
        observations.mark_fixed(db, key)
    settle(db, key, zones)
    copy = copies.set_copy(db, key, file, signature_of(file), facts)
    if face_edits.switches(db).model:
        _take_faces(db, key, copy, facts, sight if leads or not faces.model_of(db, key) else None)
    observations.settle_device(db, key)
    _honour_deleted_faces(db, key, facts)
    unerased = erase_from(db, file.xmp) if file.xmp and face_edits.forgotten(db) else []
    copies.set_failures(db, file.path, [*facts.problems, *unerased])
    deleted_tags = _honour_deletions(db, key, facts, earlier)
    observations.note_change(db, key)
    return Entered(key, "update" if known_key else "new", facts.stamp.source == "mtime", deleted_tags)
