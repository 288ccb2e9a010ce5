"""A frame that is to be kept, and saving it in the captures folder."""

import itertools
import shutil
from pathlib import Path
from typing import NamedTuple

from edge.clocks.zones import Zones, local_stamp
from edge.errors import DiskFullError
from edge.media.stamping import stamp_jpeg
from edge.records import Boot, Pixels, Position, PositionSource
from edge.settings import Settings
from edge.util.storage import locked, os_errors_as_storage_errors, replace_file
from edge.util.times import from_seconds, offset_text

DRAFT_NAME = ".capture.tmp"


class ShotMetadata(NamedTuple):
    """When and where a frame was taken."""

    utc_s: float
    boot: Boot
    position: Position | None = None
    position_source: PositionSource | None = None
    offset_s: int | None = None  # `None` leaves the zone to the position, or to this device
    keywords: tuple[str, ...] = ()  # that an encoded picture came with


class Shot(NamedTuple):
    """A frame to be saved."""

    jpeg: bytes
    preview: Pixels
    metadata: ShotMetadata
    objects: str | None = None  # JSON


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free


def save_shot(shot: Shot, camera: str, settings: Settings) -> Path:
    """Save a shot as a JPEG that holds its metadata, and return the file. The same shot again gives the same file."""
    root, (utc_s, boot, position, position_source, offset_s, keywords) = settings.captures_folder, shot.metadata
    if offset_s is None:
        offset_s = local_stamp("capture", utc_s, position, Zones(settings)).offset_s or 0
    taken, offset = from_seconds(int(utc_s) + offset_s), offset_text(offset_s) if boot.trusted else None
    folder = root / f"{taken:%Y-%m-%d}"
    stem = f"{taken:%Y%m%d_%H%M%S}{int(utc_s % 1 * 1000):03}"
    # A folder elsewhere may be meant for other users too, and its own permissions decide that.
    mode = 0o600 if folder.is_relative_to(settings.home.resolve()) else 0o666
    with os_errors_as_storage_errors(root):
        if free_bytes(root) - len(shot.jpeg) < settings.min_free_mb * 1_000_000:
            raise DiskFullError(f"under {settings.min_free_mb} MB is free in {root}")
        with locked(root):  # a program may add frames beside a watch
            folder.mkdir(exist_ok=True)
            # A clock that starts from the same time at every boot gives the same names again.
            for number in itertools.count():
                path = folder / f"{stem}{f'-{number}' if number else ''}.jpg"
                stamped = stamp_jpeg(
                    shot.jpeg, path, taken, offset, camera, boot, position, position_source, shot.objects, keywords
                )
                if not path.exists():
                    replace_file(path, stamped, draft=root / DRAFT_NAME, mode=mode)
                    break
                if path.read_bytes() == stamped:
                    break
    return path
