"""On the hub: taking in a device's photo, and letting go of one."""

from collections.abc import Sequence

from edge.catalog import clocks, holdings, log, observations
from edge.catalog.database import Database
from edge.catalog.holdings import Holding
from edge.errors import RejectedError
from edge.pipeline import editing
from edge.pipeline.reconciling import merge_time_and_place
from edge.pipeline.timing import retime


def adopt(db: Database, device: str, holding: Holding, home_zone: str | None) -> bool:
    """Returns whether it is new to the hub."""
    if log.has_entry(db, "removal", f"{device} {holding.ids[0]}"):
        return False
    known_key = next(filter(None, (observations.key_of(db, photo_id) for photo_id in holding.ids)), None)
    holders = holdings.holders(db, known_key) if known_key else {}
    # An id can be overheard. The hash that it was made from is known only to those who have the picture.
    proven = known_key and holdings.image_hashes(db, known_key) & {file.image_hash for file in holding.files}
    if known_key and device not in holders and not proven:
        raise RejectedError(f"photo {holding.ids[0]} is another device's")
    key = known_key or observations.add_photo(db, holding.ids[0], device, holding.stamp, holding.boot)
    alone = holders.keys() <= {device}
    for photo_id in holding.ids:
        observations.add_id(db, key, photo_id)
    holdings.set_files(db, key, device, holding)
    observations.settle_device(db, key)
    if alone and observations.stored(db, key).position_source == "gpx":
        observations.set_position(db, key, None, None)  # it may have been taken back
    merge_time_and_place(db, key, holding.stamp, holding.position, holding.position_source, holders.get(device))
    if holding.boot and holding.stamp == observations.stored(db, key).stamp:
        observations.set_boot(db, key, holding.boot)
        if holding.boot_start_s is not None:
            clocks.set_boot_start(db, holding.boot.id, holding.boot_start_s)
    if holding.fixed:
        observations.mark_fixed(db, key)
    if alone or not observations.has_thumbnail(db, key):
        observations.set_shape(db, key, holding.width, holding.height, holding.camera)
        observations.set_sight(db, key, holding.sight)
    retime(db, key, home_zone)
    observations.note_change(db, key)
    return not known_key


def held_key(db: Database, device: str, photo_id: str) -> int | None:
    """The photo's key, if the device has it."""
    key = observations.key_of(db, photo_id)
    return key if key and device in holdings.holders(db, key) else None


def release(db: Database, device: str, photos: Sequence[int]) -> None:
    """A photo stays for as long as another device has it."""
    last = []
    for key in dict.fromkeys(photos):
        holdings.drop_files(db, key, device)
        if holdings.holders(db, key):
            observations.settle_device(db, key)
            observations.note_change(db, key)
        else:
            last.append(key)
    editing.remove_photos(db, last)
