"""Checking that a path still holds the photo that the catalog knows there."""

from pathlib import Path

from edge.catalog import copies, holdings, observations
from edge.catalog.database import Database
from edge.errors import UnreadableError
from edge.records import Photo, PhotoFile
from edge.storage import is_unchanged


def still_holds(db: Database, path: Path, photo: Photo) -> bool:
    """Whether the file has this photo. Another card in the same reader has other photos under the same names."""
    key = observations.key_of(db, photo.id)
    if not key or not path.is_file():
        return False
    if is_unchanged(path, copies.file_signature(copies.signature_at(db, key, path) or "")):
        return True
    from edge.media.reading import open_photo

    try:
        with open_photo(PhotoFile(path, "")) as opened:
            return opened.facts.image_hash in holdings.image_hashes(db, key)
    except UnreadableError:
        return False
