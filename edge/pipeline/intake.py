"""Entering an observation in the catalog: as a new photo, or as one more copy of a known one."""

from typing import Literal, NamedTuple, get_args

from edge.catalog import copies, edits, observations, tags
from edge.catalog.copies import Copy
from edge.catalog.database import Database
from edge.media.keywords import as_keyword
from edge.media.reading import READER_VERSION
from edge.pipeline.observer import Observation
from edge.pipeline.timing import retime
from edge.records import Edit, Facts, PhotoFile, Stamp, TimeSource, tag_key

# A phone writes its RAW and its JPEG a moment apart.
PAIR_TOLERANCE_S = 2

_EMBEDDED = ("capture", "exif", "xmp")


class Entered(NamedTuple):
    """What happened to a photo, once it is committed."""

    key: int
    change: Literal["new", "update", "missing"]
    undated: bool = False


def signature_of(file: PhotoFile) -> str:
    return f"{READER_VERSION} {file.signature}"


def _doubt(stamp: Stamp) -> tuple[bool, bool, int]:
    return stamp.source == "mtime", stamp.kind == "date", get_args(TimeSource).index(stamp.source)


def _better_stamp(known: Stamp, offered: Stamp, *, edited: bool) -> Stamp:
    if _doubt(offered) != _doubt(known):
        return min(known, offered, key=_doubt)
    if edited and offered.source != "mtime":
        return offered
    if offered.source in _EMBEDDED:
        # The copy that disagrees may be a backup from before the photo was re-dated.
        return offered if offered.seconds == known.seconds and known.offset_s is None else known
    return min(known, offered, key=lambda stamp: stamp.seconds)


def _raw_partner(db: Database, file: PhotoFile, facts: Facts) -> int | None:
    """The other half of a RAW+JPEG pair: the same name, and the same time or, without one, the same folder."""
    for key, path in copies.namesakes(db, file.path, raw=not facts.is_raw):
        stamp = observations.stored(db, key).stamp
        if stamp.source in _EMBEDDED and facts.stamp.source in _EMBEDDED:
            if abs(stamp.seconds - facts.stamp.seconds) <= PAIR_TOLERANCE_S:
                return key
        elif path.parent == file.path.parent:
            return key
    return None


def _known_photo(db: Database, file: PhotoFile, facts: Facts, earlier: Copy | None) -> int | None:
    redated = earlier.photo if earlier and earlier.image_hash == facts.image_hash else None
    return observations.key_of(db, facts.id) or redated or _raw_partner(db, file, facts)


def _merge_time_and_place(db: Database, key: int, facts: Facts, earlier: Copy | None) -> None:
    known = observations.stored(db, key)
    stamp = _better_stamp(known.stamp, facts.stamp, edited=bool(earlier and not earlier.states(facts.stamp)))
    if stamp != known.stamp:
        observations.set_stamp(db, key, stamp)
    # A copy without GPS never erases a position: Android blanks it for some readers.
    moved = earlier and earlier.position != facts.position
    if facts.position and (moved or not known.position or known.position_source == "gpx"):
        observations.set_position(db, key, facts.position, facts.position_source)


def _honour_deletions(db: Database, key: int, facts: Facts, earlier: Copy | None) -> None:
    """Only those new since the last reading, so that a tag which a person has put back stays."""
    deleted = {tag_key(name) for name in facts.deleted_tags if not earlier or name not in earlier.deleted_tags}
    if deleted:
        standing = tags.tags_of(db, [key])[key].values()
        gone = [tag.name for tag in standing if tag.source != "file" and tag_key(as_keyword(tag.name)) in deleted]
        if gone:
            edits.record(db, [Edit("tag_remove", observations.stored(db, key).id, value=name) for name in gone])


def take_in(db: Database, observation: Observation, home_zone: str | None) -> Entered:
    file, facts, sight = observation
    earlier = copies.copy_at(db, file.path)
    known_key = _known_photo(db, file, facts, earlier)
    key = known_key or observations.add_photo(db, facts)
    if earlier and earlier.photo != key:
        observations.note_change(db, earlier.photo)  # it has lost this file
        earlier = None
    observations.add_id(db, key, facts.id)
    _merge_time_and_place(db, key, facts, earlier)
    # Of a pair, the JPEG is the picture that its owner knows.
    leads = not facts.is_raw or not copies.has_developed_copy(db, key)
    if leads:
        observations.set_shape(db, key, facts)
    if sight and (leads or observations.stored(db, key).model != sight.model):
        observations.set_sight(db, key, sight)
    if facts.fixed:
        observations.mark_fixed(db, key)
    retime(db, key, home_zone)
    copies.set_copy(db, key, file, signature_of(file), facts)
    copies.set_failures(db, file.path, facts.problems)
    _honour_deletions(db, key, facts, earlier)
    observations.note_change(db, key)
    return Entered(key, "update" if known_key else "new", facts.stamp.source == "mtime")
