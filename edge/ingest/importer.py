"""Storing a photo in the catalog, whether a scan has read it or a device has sent it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from edge.catalog import analyses, files, observations
from edge.catalog.database import Database
from edge.catalog.feature import Analysis
from edge.catalog.files import FileRecord, StoredFile
from edge.clocks.timing import update_time
from edge.ingest.reconciling import merge_time_and_place
from edge.records import Boot, Exposure, Position, Stamp, StatedPositionSource


class IncomingPhoto(NamedTuple):
    """What one device knows of a photo: from one file that it has just read, or from all of its files."""

    device: str
    ids: Sequence[str]  # its own first
    stamp: Stamp
    boot: Boot | None  # of the device that took it, if its clock may have been wrong
    position: Position | None
    position_source: StatedPositionSource | None
    fixed: bool  # from a camera that nobody holds
    width: int | None
    height: int | None
    camera: str | None
    serial: str | None
    is_screenshot: bool
    exposure: Exposure
    analyses: Mapping[str, Analysis]  # by analyzer
    files: Sequence[FileRecord]


class Match(NamedTuple):
    """The photo that a record is of, if the catalog has it, and how far the record overrules what is stored."""

    key: int
    earlier: StoredFile | None  # what the same file, or the same device, said the last time
    is_leading: bool  # the photo takes its shape and exposure from this record
    replaces_time: bool  # its time counts, however the stored one was found


def store_analysis(db: Database, key: int, analyzer: str, analysis: Analysis) -> None:
    """Store what an analyzer has found in a photo, and have it synced."""
    analyses.set_version(db, key, analyzer, analysis.version)
    if db.features.analyzers[analyzer].store(db, key, analysis):
        observations.log(db, analyzer, key)


def import_photo(db: Database, record: IncomingPhoto, match: Match | None) -> tuple[int, list[int]]:
    """Store a record as a new photo, or merge it into a known one. Returns the keys of the photo and of its files."""
    if match:
        key = match.key
        if match.replaces_time:
            observations.set_stamp(db, key, record.stamp)
        merge_time_and_place(db, key, record.stamp, record.position, record.position_source, match.earlier)
    else:
        key = observations.add_photo(db, record.ids[0], record.device, record.stamp, record.boot)
        if record.position:
            observations.set_position(db, key, record.position, record.position_source)
    for photo_id in record.ids:
        observations.add_id(db, key, photo_id)
    if not match or match.is_leading:
        observations.set_shape(db, key, record.width, record.height, is_screenshot=record.is_screenshot)
        observations.set_camera(db, key, record.camera, record.serial)
        observations.set_exposure(db, key, record.exposure)
    for name, analysis in record.analyses.items():
        store_analysis(db, key, name, analysis)
    file_keys = [files.put(db, key, record.device, file, record.stamp, record.position) for file in record.files]
    if record.fixed:
        observations.set_fixed(db, key, record.device, True)
    if match:
        observations.choose_owner(db, key)
    update_time(db, key)
    observations.mark_changed(db, key)
    return key, file_keys
