"""Entering an observation in the catalog: as a new photo, or as one more copy of a known one."""

from pathlib import Path
from typing import Literal, NamedTuple

from edge.catalog import edits, files, observations, sidecar_sites
from edge.catalog.database import Database
from edge.catalog.files import Copy
from edge.clocks.timing import update_time
from edge.ingest.analysis import Observation
from edge.ingest.reconciling import EMBEDDED, follow_copies, merge_time_and_place
from edge.ingest.volumes import deleted_among
from edge.media.formats import VIDEO_SUFFIXES
from edge.media.keywords import as_keyword
from edge.media.reading import MAX_LIVE_PHOTO_S, signature_of
from edge.media.regions import stored_box, upright_box
from edge.people import edits as face_edits
from edge.people import matches as face_matches
from edge.people import store as face_store
from edge.people.edits import FaceEdit, is_erased
from edge.people.forgetting import person_in_files
from edge.people.store import XmpRegion
from edge.records import Analysis, Box, Edit, Metadata, PhotoFile, Stamp
from edge.sidecars.forgetting import erase_beside
from edge.sidecars.recovering import recover_typed
from edge.tags import store as tag_store
from edge.util.text import tag_key
from edge.util.times import HOUR_S

# A phone writes its RAW and its JPEG a moment apart.
PAIR_TOLERANCE_S = 2
_ZONE_STEP_S, _MAX_ZONE_S = 15 * 60, 15 * HOUR_S


class Entered(NamedTuple):
    """What happened to a photo, once it is committed."""

    key: int
    change: Literal["new", "update", "missing"]
    undated: bool = False
    deleted_tags: int = 0  # ours, which a person had taken out of its sidecar
    recovered: int = 0  # typed tags and titles that only its sidecar knew


def _is_same_moment(one: Stamp, other: Stamp, *, is_live: bool) -> bool:
    apart_s = abs(one.seconds - other.seconds)
    if is_live and one.kind != other.kind and apart_s < _MAX_ZONE_S:
        # A clip often has only UTC, and a still only its wall clock.
        apart_s = min(apart_s % _ZONE_STEP_S, -apart_s % _ZONE_STEP_S)
    return apart_s <= (MAX_LIVE_PHOTO_S if is_live else PAIR_TOLERANCE_S)


def _partner(db: Database, file: PhotoFile, metadata: Metadata) -> int | None:
    """Find the other half of a RAW+JPEG pair or a Live Photo: the same name, and time or, without one, folder."""
    for key, path in files.namesakes(db, file.path, companion=not metadata.is_companion):
        clips = sum(each.suffix.lower() in VIDEO_SUFFIXES for each in (path, file.path))
        stamps = observations.stored(db, key).stamp, metadata.stamp
        timed = sum(each.source in EMBEDDED for each in stamps)
        if timed == 2:
            is_pair = _is_same_moment(*stamps, is_live=bool(clips))
        else:
            is_pair = bool(clips or not timed) and path.parent == file.path.parent and path.exists()
        if is_pair and clips < 2:
            return key
    return None


def _renamed_copy(db: Database, metadata: Metadata) -> Copy | None:
    """Return the copy that this file was before it was re-dated and renamed: it had the same picture, and is gone."""
    copy = None if metadata.boot else files.only_one_with_picture(db, metadata.image_hash)
    present = files.present_of(db, copy.photo) if copy else []
    return copy if not present or deleted_among(db, present) else None


def _known_photo(
    db: Database, file: PhotoFile, metadata: Metadata, earlier: Copy | None
) -> tuple[int | None, Copy | None]:
    """Return the photo that this file holds, if it is known, and what the same file said the last time."""
    if key := observations.key_of(db, metadata.id):
        return key, earlier if earlier and earlier.photo == key else None
    if earlier and earlier.image_hash == metadata.image_hash:
        return earlier.photo, earlier
    if renamed := _renamed_copy(db, metadata):
        return renamed.photo, renamed
    key = _partner(db, file, metadata)
    return key, earlier if earlier and earlier.photo == key else None


def note_lost_copy(db: Database, key: int) -> list[Path]:
    """Have a photo go by the files that it still has. Returns those that must be read again, to turn it their way."""
    if remaining := files.present_copies(db, key):
        follow_copies(db, key, remaining)
        update_time(db, key)
    observations.note_change(db, key)
    turns = files.turns_of(db, key)
    stale = [] if observations.stored(db, key).turn in turns.values() else list(turns)
    for path in stale:
        files.mark_unread(db, path)
    return stale


def _decides_the_picture(
    db: Database, key: int, metadata: Metadata, analysis: Analysis | None, earlier: Copy | None
) -> bool:
    """Whether this file gives the photo its thumbnail, tags and shape."""
    if metadata.is_companion and files.has_developed_copy(db, key):
        return False  # of a pair, the JPEG or HEIC is the picture that its owner knows
    known = observations.stored(db, key)
    was_turned = bool(earlier and earlier.turn != metadata.turn)
    if known.turn == metadata.turn or was_turned or (analysis and analysis.model != known.model):
        return True
    # Unless it is a backup from before the photo was turned.
    is_first_still = not metadata.is_companion and not files.has_developed_copy(db, key)
    return is_first_still or known.turn not in files.turns_of(db, key).values()


def _is_redated_copy_back(db: Database, key: int, metadata: Metadata) -> bool:
    """Whether this is a re-dated file that was missed for a while, during which the photo went by an older copy."""
    is_alias = metadata.id != observations.id_of(db, key) and not metadata.is_companion
    return is_alias and files.has_lost_copy_stating(db, key, metadata.stamp)


def _honour_deletions(db: Database, key: int, metadata: Metadata, earlier: Copy | None) -> int:
    """Record as removals the tags that a person has deleted in the sidecar since the last reading, and return how many.

    A tag added here since the last writing stays.
    """
    deleted = {tag_key(name) for name in metadata.deleted_tags if not earlier or name not in earlier.deleted_tags}
    if not deleted:
        return 0
    added = tag_store.added_after(db, key, earlier.sidecar_counter) if earlier else set()
    standing = [
        tag for name, tag in tag_store.tags_of(db, [key])[key].items() if tag.source != "file" and name not in added
    ]
    gone = [tag.name for tag in standing if tag_key(as_keyword(tag.name)) in deleted]
    edits.record(db, [Edit("tag_remove", observations.id_of(db, key), value=name) for name in gone])
    return len(gone)


def _turn_face_edits(db: Database, key: int, old_turn: int, new_turn: int) -> None:
    """Say again, at the faces' new places, all that people have said of them."""

    def turned(box: Box) -> Box:
        return upright_box(stored_box(box, old_turn), new_turn)

    erased = [each for each in face_edits.about(db, [key])[key] if each.kind == "face_erase"]
    stated = [each for each in face_matches.of_photos(db, [key])[key] if each.source in ("user", "not")]
    said = [FaceEdit("face_not", each.box, each.person, each.name) for each in stated if each.source == "user"]
    for each in stated:
        said.append(FaceEdit("face" if each.source == "user" else "face_not", turned(each.box), each.person, each.name))
    said += [each._replace(box=turned(each.box)) for each in erased]
    edits.record(db, [face_edits.edit_for(observations.id_of(db, key), each) for each in said])


def _take_faces(db: Database, key: int, copy: int, metadata: Metadata, analysis: Analysis | None) -> None:
    if analysis and analysis.face_model:
        face_store.set_faces(db, key, analysis.face_model, analysis.faces)
    if not metadata.problems:
        said = face_edits.about(db, [key])[key] if metadata.regions else []
        regions = [each for each in metadata.regions if not is_erased(each.box, said)]
        filed = [XmpRegion(person, each) for each in regions if (person := person_in_files(db, each.name))]
        face_store.set_regions(db, key, copy, filed)


def _honour_deleted_faces(db: Database, key: int, metadata: Metadata) -> None:
    if not metadata.deleted_faces:
        return
    ours = [each for each in face_matches.of_photos(db, [key])[key] if each.source in ("user", "model")]
    struck = [each for each in ours if any(map(each.box.is_same_face, metadata.deleted_faces))]
    denials = (FaceEdit("face_not", each.box, each.person, each.name) for each in struck)
    edits.record(db, [face_edits.edit_for(observations.id_of(db, key), said) for said in denials])


def _take_picture(db: Database, key: int, metadata: Metadata, analysis: Analysis) -> None:
    observations.set_analysis(db, key, analysis)
    old_turn = observations.stored(db, key).turn
    observations.set_turn(db, key, metadata.turn)
    if old_turn not in (None, metadata.turn):
        _turn_face_edits(db, key, old_turn or 1, metadata.turn)


def import_photo(db: Database, observation: Observation) -> Entered:
    file, metadata, analysis = observation
    replaced = files.copy_at(db, file.path, file.volume)
    known_key, earlier = _known_photo(db, file, metadata, replaced)
    key = known_key or observations.add_photo(db, metadata.id, db.device, metadata.stamp, metadata.boot)
    observations.add_id(db, key, metadata.id)

    leads = not known_key or _decides_the_picture(db, key, metadata, analysis, earlier)
    if leads and observations.is_clip(db, key) and analysis and not analysis.clip and metadata.stamp.source != "mtime":
        observations.set_stamp(db, key, metadata.stamp)  # a Live Photo whose clip came first
    if known_key and not earlier and _is_redated_copy_back(db, key, metadata):
        observations.set_stamp(db, key, metadata.stamp)
    merge_time_and_place(db, key, metadata.stamp, metadata.position, metadata.position_source, earlier)
    if leads:
        observations.set_shape(db, key, metadata.width, metadata.height, metadata.camera)
        observations.set_exposure(db, key, metadata.exposure)
    if analysis and leads:
        _take_picture(db, key, metadata, analysis)
    elif analysis and observations.stored(db, key).model != analysis.model:
        observations.set_analysis(db, key, analysis)
    update_time(db, key)
    copy = files.set_copy(db, key, file, signature_of(file), metadata)
    if replaced and replaced.photo != key:
        note_lost_copy(db, replaced.photo)
    if metadata.fixed:
        observations.set_fixed(db, key, db.device, True)
    if face_edits.switches(db).model:
        _take_faces(db, key, copy, metadata, analysis if leads or not face_store.model_of(db, key) else None)
    observations.settle_device(db, key)
    _honour_deleted_faces(db, key, metadata)
    if metadata.has_our_sidecar:
        sidecar_sites.add(db, file.path)
    unerased = erase_beside(db, file.path, file.xmp) if file.xmp and face_edits.forgotten(db) else []
    files.set_failures(db, file.path, [*metadata.problems, *unerased])
    deleted_tags = _honour_deletions(db, key, metadata, earlier)
    recovered = recover_typed(db, key, metadata, is_new_photo=not known_key)
    observations.note_change(db, key)
    return Entered(key, "update" if known_key else "new", metadata.stamp.source == "mtime", deleted_tags, recovered)
