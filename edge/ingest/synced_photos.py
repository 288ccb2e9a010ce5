"""On the hub: importing a photo that a device has sent, and taking a device's files away again."""

from collections.abc import Mapping, Sequence

from edge.catalog import analyses, devices, files, observations
from edge.catalog.analyses import IMAGE
from edge.catalog.database import Database
from edge.catalog.feature import Analysis
from edge.clocks.timing import retime, update_time
from edge.errors import RejectedError
from edge.ingest import removal
from edge.ingest.importer import IncomingPhoto, Match, import_photo
from edge.ingest.reconciling import follow_files
from edge.records import ImageAnalysis


def _find_photo(db: Database, record: IncomingPhoto) -> int | None:
    """Return the photo that a record is of, if the hub has it. Raises `RejectedError` for an id without its hash."""
    keys = list(dict.fromkeys(filter(None, (observations.key_of(db, photo_id) for photo_id in record.ids))))
    # A device may learn another's ids. Only one that has the picture knows the hash that an id was made from.
    hashes = {file.image_hash for file in record.files}
    its_own = [key for key in keys if record.device in files.by_device(db, key) or hashes & files.image_hashes(db, key)]
    if keys[:1] != its_own[:1]:
        raise RejectedError(f"photo {record.ids[0]} is another device's")
    # A RAW file and its JPEG came from two devices, and this one shows that they are a pair.
    for half in its_own[1:]:
        removal.merge_photos(db, half, its_own[0])
    return next(iter(its_own), None)


def _has_new_analysis(db: Database, key: int, record: IncomingPhoto) -> bool:
    """Whether a device has analyzed a photo again since it last sent it."""
    image = record.analyses.get(IMAGE)
    has_thumbnail = isinstance(image, ImageAnalysis) and bool(image.thumbnail)
    has_new_versions = record.files[0].analyzed_with != devices.analyzed_with(db, key, record.device)
    return has_thumbnail or has_new_versions or bool(record.analyses.keys() - {IMAGE})


def _match(db: Database, key: int, record: IncomingPhoto) -> tuple[Match, Mapping[str, Analysis]]:
    """Decide how far a record overrules what the hub has, and which of its analyses the photo is to get.

    Of several devices that have a photo, its owner leads, in whatever order they bring it. After that, the latest to
    analyze it again does.
    """
    said = files.by_device(db, key)
    earlier, others = said.get(record.device), said.keys() - {record.device}
    if others and devices.analyzed_with(db, key, record.device) is None:  # its first record, or an older hub's
        is_leading = all(record.device < other for other in others - {db.device})
    else:
        is_leading = not others or _has_new_analysis(db, key, record)
    is_leading = is_leading or not observations.has_thumbnail(db, key)
    # A device that alone has the photo has already weighed its own files against each other.
    replaces_time = bool(earlier and not others and not earlier.states(record.stamp))
    if not others and observations.stored(db, key).position_source == "gpx":
        observations.set_position(db, key, None, None)  # it may have been taken back
    stored = () if is_leading else analyses.versions_of(db, key)
    kept = {name: analysis for name, analysis in record.analyses.items() if name not in stored}
    return Match(key, earlier, is_leading, replaces_time), kept


def import_synced(db: Database, record: IncomingPhoto) -> tuple[int, list[int], bool]:
    """Store a photo that a device has sent. Returns its key, its files' keys, and whether it is new to the hub."""
    key = _find_photo(db, record)
    if not key:
        return *import_photo(db, record, None), True
    match, kept = _match(db, key, record)
    devices.drop_files(db, key, record.device)
    _, file_keys = import_photo(db, record._replace(analyses=kept), match)
    observations.set_fixed(db, key, record.device, record.fixed)
    if record.boot and record.stamp == observations.stored(db, key).stamp:
        observations.set_boot(db, key, record.boot)
        retime(db, key)
    return key, file_keys, False


def remove_files_of(db: Database, device: str, photos: Sequence[int]) -> None:
    """Take away one device's files of these photos. A photo stays for as long as another device has it."""
    last = []
    for key in dict.fromkeys(photos):
        devices.drop_files(db, key, device)
        if staying := list(files.by_device(db, key).values()):
            follow_files(db, key, staying)
            if not any(copy.position for copy in staying):  # it came from that device, and leaves with it
                observations.set_position(db, key, None, None)
            observations.set_fixed(db, key, device, False)
            update_time(db, key)
            observations.choose_owner(db, key)
            observations.mark_changed(db, key)
        else:
            last.append(key)
    removal.remove_photos(db, last)
