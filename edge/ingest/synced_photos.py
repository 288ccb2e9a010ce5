"""On the hub: taking in a device's photo, and letting go of one."""

from collections.abc import Sequence

from edge.catalog import files, observations, tombstones
from edge.catalog.database import Database
from edge.catalog.files import Copy
from edge.clocks import store as clock_store
from edge.clocks.timing import update_time
from edge.errors import RejectedError
from edge.events import edits as event_edits
from edge.ingest import photo_records, removal
from edge.ingest.photo_records import PhotoRecord
from edge.ingest.reconciling import follow_copies, merge_time_and_place
from edge.people import store as face_store


def _known_photo(db: Database, device: str, photo_record: PhotoRecord) -> int | None:
    keys = list(dict.fromkeys(filter(None, (observations.key_of(db, photo_id) for photo_id in photo_record.ids))))
    # An id can be overheard. The hash that it was made from is known only to those who have the picture.
    hashes = {file.image_hash for file in photo_record.files}
    its_own = [key for key in keys if device in photo_records.holders(db, key) or hashes & files.image_hashes(db, key)]
    if keys[:1] != its_own[:1]:
        raise RejectedError(f"photo {photo_record.ids[0]} is another device's")
    # A RAW file and its JPEG came from two devices, and this one shows that they are a pair.
    for half in its_own[1:]:
        event_edits.mark_neighbours_pending(db, {half})
        photo_records.move_files_and_ids(db, half, its_own[0])
        removal.delete_photo(db, half)
    return next(iter(its_own), None)


def _reconcile(db: Database, key: int, device: str, photo_record: PhotoRecord, holders: dict[str, Copy]) -> None:
    observations.settle_device(db, key)
    if holders.keys() == {device} and observations.stored(db, key).position_source == "gpx":
        observations.set_position(db, key, None, None)  # it may have been taken back
    if holders.keys() == {device} and not holders[device].states(photo_record.stamp):
        observations.set_stamp(db, key, photo_record.stamp)  # the device has already weighed its own copies
    merge_time_and_place(
        db, key, photo_record.stamp, photo_record.position, photo_record.position_source, holders.get(device)
    )


def import_synced_photo(db: Database, device: str, photo_record: PhotoRecord) -> bool:
    """Store a photo that a device has sent, and return whether it is new to the hub."""
    if tombstones.is_removed(db, photo_record.ids[0], device):
        return False
    if model := photo_record.analysis.face_model:
        sizes = {len(face.vector) for face in photo_record.analysis.faces} | {face_store.vector_size(db, model.id)}
        if len(sizes - {None}) > 1:
            raise RejectedError("face vectors that are not of their model's size")
    known_key = _known_photo(db, device, photo_record)
    holders = photo_records.holders(db, known_key) if known_key else {}
    key = known_key or observations.add_photo(db, photo_record.ids[0], device, photo_record.stamp, photo_record.boot)
    for photo_id in photo_record.ids:
        observations.add_id(db, key, photo_id)
    if device in holders:
        photo_records.drop_files(db, key, device)
    photo_records.add_files(db, key, device, photo_record)
    if known_key:
        _reconcile(db, key, device, photo_record, holders)
    elif photo_record.position:
        observations.set_position(db, key, photo_record.position, photo_record.position_source)
    if photo_record.boot and photo_record.stamp == observations.stored(db, key).stamp:
        observations.set_boot(db, key, photo_record.boot)
        if photo_record.boot_start_s is not None:
            clock_store.set_boot_start(db, photo_record.boot.id, photo_record.boot_start_s)
    if photo_record.fixed or known_key:
        observations.set_fixed(db, key, device, photo_record.fixed)
    if holders.keys() <= {device} or not observations.has_thumbnail(db, key):
        observations.set_shape(db, key, photo_record.width, photo_record.height, photo_record.camera)
        observations.set_exposure(db, key, photo_record.exposure)
        observations.set_analysis(db, key, photo_record.analysis)
    if photo_record.analysis.face_model and (holders.keys() <= {device} or not face_store.model_of(db, key)):
        face_store.set_faces(db, key, photo_record.analysis.face_model, photo_record.analysis.faces)
    update_time(db, key)
    observations.note_change(db, key)
    return not known_key


def release(db: Database, device: str, photos: Sequence[int]) -> None:
    """Take away one device's files of these photos. A photo stays for as long as another device has it."""
    last = []
    for key in dict.fromkeys(photos):
        photo_records.drop_files(db, key, device)
        if staying := list(photo_records.holders(db, key).values()):
            follow_copies(db, key, staying)
            if not any(copy.position for copy in staying):  # it came from that device, and leaves with it
                observations.set_position(db, key, None, None)
            observations.set_fixed(db, key, device, False)
            update_time(db, key)
            observations.settle_device(db, key)
            observations.note_change(db, key)
        else:
            last.append(key)
    removal.remove_photos(db, last)
