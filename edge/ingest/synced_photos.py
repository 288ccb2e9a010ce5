"""On the hub: taking in a device's photo, and letting go of one."""

from collections.abc import Sequence

from edge.catalog import files, observations, tombstones
from edge.catalog.database import Database
from edge.catalog.files import Copy
from edge.clocks import store as clock_store
from edge.clocks.timing import settle
from edge.clocks.zones import Zones
from edge.errors import RejectedError
from edge.events import edits as event_edits
from edge.ingest import photo_records, removal
from edge.ingest.photo_records import Holding
from edge.ingest.reconciling import follow_copies, merge_time_and_place
from edge.people import store as face_store


def _known_photo(db: Database, device: str, holding: Holding) -> int | None:
    keys = list(dict.fromkeys(filter(None, (observations.key_of(db, photo_id) for photo_id in holding.ids))))
    # An id can be overheard. The hash that it was made from is known only to those who have the picture.
    hashes = {file.image_hash for file in holding.files}
    its_own = [key for key in keys if device in photo_records.holders(db, key) or hashes & files.image_hashes(db, key)]
    if keys[:1] != its_own[:1]:
        raise RejectedError(f"photo {holding.ids[0]} is another device's")
    # A RAW file and its JPEG came from two devices, and this one shows that they are a pair.
    for half in its_own[1:]:
        event_edits.disturb_around(db, {half})
        photo_records.move_files_and_ids(db, half, its_own[0])
        observations.delete_photo(db, half)
    return next(iter(its_own), None)


def _reconcile(db: Database, key: int, device: str, holding: Holding, holders: dict[str, Copy]) -> None:
    observations.settle_device(db, key)
    if holders.keys() == {device} and observations.stored(db, key).position_source == "gpx":
        observations.set_position(db, key, None, None)  # it may have been taken back
    if holders.keys() == {device} and not holders[device].states(holding.stamp):
        observations.set_stamp(db, key, holding.stamp)  # the device has already weighed its own copies
    merge_time_and_place(db, key, holding.stamp, holding.position, holding.position_source, holders.get(device))


def adopt(db: Database, device: str, holding: Holding, zones: Zones) -> bool:
    """Returns whether it is new to the hub."""
    if tombstones.is_removed(db, holding.ids[0], device):
        return False
    if model := holding.sight.face_model:
        sizes = {len(face.vector) for face in holding.sight.faces} | {face_store.vector_size(db, model.id)}
        if len(sizes - {None}) > 1:
            raise RejectedError("face vectors that are not of their model's size")
    known_key = _known_photo(db, device, holding)
    holders = photo_records.holders(db, known_key) if known_key else {}
    key = known_key or observations.add_photo(db, holding.ids[0], device, holding.stamp, holding.boot)
    for photo_id in holding.ids:
        observations.add_id(db, key, photo_id)
    if device in holders:
        photo_records.drop_files(db, key, device)
    photo_records.add_files(db, key, device, holding)
    if known_key:
        _reconcile(db, key, device, holding, holders)
    elif holding.position:
        observations.set_position(db, key, holding.position, holding.position_source)
    if holding.boot and holding.stamp == observations.stored(db, key).stamp:
        observations.set_boot(db, key, holding.boot)
        if holding.boot_start_s is not None:
            clock_store.set_boot_start(db, holding.boot.id, holding.boot_start_s)
    if holding.fixed or known_key:
        observations.set_fixed(db, key, device, holding.fixed)
    if holders.keys() <= {device} or not observations.has_thumbnail(db, key):
        observations.set_shape(db, key, holding.width, holding.height, holding.camera)
        observations.set_exposure(db, key, holding.exposure)
        observations.set_sight(db, key, holding.sight)
    if holding.sight.face_model and (holders.keys() <= {device} or not face_store.model_of(db, key)):
        face_store.set_faces(db, key, holding.sight.face_model, holding.sight.faces)
    settle(db, key, zones)
    observations.note_change(db, key)
    return not known_key


def release(db: Database, device: str, photos: Sequence[int], zones: Zones) -> None:
    """A photo stays for as long as another device has it."""
    last = []
    for key in dict.fromkeys(photos):
        photo_records.drop_files(db, key, device)
        if staying := list(photo_records.holders(db, key).values()):
            follow_copies(db, key, staying)
            if not any(copy.position for copy in staying):  # it came from that device, and leaves with it
                observations.set_position(db, key, None, None)
            observations.set_fixed(db, key, device, False)
            settle(db, key, zones)
            observations.settle_device(db, key)
            observations.note_change(db, key)
        else:
            last.append(key)
    removal.remove_photos(db, last)
