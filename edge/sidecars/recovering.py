"""Recovering from a sidecar the tags and the title that a person typed into a catalog since lost or restored."""

from edge.catalog import edits, observations
from edge.catalog.database import Database
from edge.records import Edit, Metadata
from edge.util.text import MAX_TAG_CHARS, MAX_TITLE_CHARS, tag_key
from edge.util.times import DAY_S


def _is_title_known(db: Database, title: str, metadata: Metadata, *, is_new_photo: bool) -> bool:
    titled = edits.photos_ever_titled(db, title)
    if not is_new_photo:
        return bool(titled)  # an old sidecar must not bring back a title that was changed since
    # Events on other days may well have the same title.
    times = (observations.stored(db, key).stamp.seconds for key in titled if key)
    return any(abs(seconds - metadata.stamp.seconds) < DAY_S for seconds in times)


def recover_edits(db: Database, key: int, metadata: Metadata, *, is_new_photo: bool) -> int:
    """Record as edits those that this catalog has never heard of, and return how many."""
    if not metadata.typed_tags and not metadata.typed_title:
        return 0
    photo_id, known = observations.id_of(db, key), edits.tags_ever_edited(db, key)
    lacking = [tag for tag in dict.fromkeys(metadata.typed_tags) if tag and tag_key(tag) not in known]
    recovered = [Edit("tag_add", photo_id, value=tag[:MAX_TAG_CHARS]) for tag in lacking]
    title = (metadata.typed_title or "")[:MAX_TITLE_CHARS]
    if title and not _is_title_known(db, title, metadata, is_new_photo=is_new_photo):
        recovered.append(Edit("title", photo_id, value=title))
    edits.record(db, recovered)
    return len(recovered)
