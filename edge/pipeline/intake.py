"""Entering an observation in the catalog: as a new photo, or as one more copy of a known one."""

from typing import get_args

from edge.catalog import copies, observations
from edge.catalog.copies import Copy
from edge.catalog.database import Database
from edge.events.clocks import clock_of
from edge.media.reading import READER_VERSION
from edge.pipeline.observer import Observation
from edge.places.zones import settle_time
from edge.records import Facts, PhotoFile, Stamp, TimeSource

# A phone writes its RAW and its JPEG a moment apart.
PAIR_TOLERANCE_S = 2

_EMBEDDED = ("capture", "exif", "xmp")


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


def take_in(db: Database, observation: Observation, home_zone: str | None) -> bool:
    """Returns whether the photo is new."""
    file, facts, sight = observation
    earlier = copies.copy_at(db, file.path)
    key = _known_photo(db, file, facts, earlier)
    is_new = key is None
    if key is None:
        time = settle_time(facts.stamp, facts.position, home_zone)
        key = observations.add_photo(db, facts, time, clock_of(time))
    known = observations.stored(db, key)
    if not is_new:
        earlier = earlier if earlier and earlier.photo == key else None
        stamp = _better_stamp(known.stamp, facts.stamp, edited=bool(earlier and not earlier.states(facts.stamp)))
        # A copy without GPS never erases a position: Android blanks it for some readers.
        moved = earlier and earlier.position != facts.position
        position = (facts.position or known.position) if moved else (known.position or facts.position)
        if (stamp, position) != (known.stamp, known.position):
            time = settle_time(stamp, position, home_zone)
            observations.set_when_and_where(db, key, time, clock_of(time), position)
    # Of a pair, the JPEG is the picture that its owner knows.
    leads = not facts.is_raw or not copies.has_developed_copy(db, key)
    if leads:
        observations.set_shape(db, key, facts)
    if sight and (leads or known.model != sight.model):
        observations.set_sight(db, key, sight)
    observations.add_id(db, key, facts.id)
    copies.set_copy(db, key, file, signature_of(file), facts)
    copies.set_failures(db, file.path, facts.problems)
    observations.note_change(db, key)
    return is_new
