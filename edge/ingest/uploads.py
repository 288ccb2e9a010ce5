"""On the hub: taking in a file that comes without a record, over WebDAV or from the page."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self

from edge.catalog import devices
from edge.catalog.database import Database
from edge.clocks.local_time import clock_of
from edge.clocks.zones import Zones, resolve_time
from edge.errors import RejectedError, UnreadableError
from edge.media.folders import is_skipped
from edge.media.formats import PHOTO_SUFFIXES
from edge.originals import names, store
from edge.originals.filing import Content, Filing
from edge.originals.folder import INCOMING, MAX_FILE_BYTES, LibraryFolder, is_planned, new_upload_path
from edge.originals.store import LibraryFile, Origin
from edge.records import Metadata, PhotoFile
from edge.util.storage import flush
from edge.util.times import from_seconds

TOO_LARGE = f"a file may have at most {MAX_FILE_BYTES // 10**9} GB"
SIDECAR_PREFIX_CHARS = 40  # Takeout cuts names a little after this

_ROOM_CHECK_BYTES = 8_000_000
_TRIAL_SIDE_PX = 64


def is_photo_name(name: str) -> bool:
    return Path(name).suffix.lower() in PHOTO_SUFFIXES and not is_skipped(name)


def related_start(source: Path) -> Path:
    """Return how the paths of a file's sidecars start, or those of a sidecar's photos."""
    return source.with_name(source.name.lstrip(".").partition(".")[0].partition("-")[0][:SIDECAR_PREFIX_CHARS] or "_")


class Upload:
    """A file on its way in. Whatever is left of it is deleted on closing."""

    def __init__(self, db: Database, folder: LibraryFolder, size: int | None) -> None:
        """Begin a file, unless the library cannot take it. `size` is what the sender has announced."""
        if (size or 0) > MAX_FILE_BYTES:
            raise RejectedError(TOO_LARGE)
        folder.check(db)
        folder.check_room(size or 0)
        self._db = db
        self._folder, self._expected, self._digest, self._size = folder, size, hashlib.sha256(), 0
        self._at = new_upload_path()
        with folder.explained():
            self._file = (folder.make_folder(self._at.parent) / self._at.name).open("xb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._file.close()
        # Once the catalog has it, it is the library's to move.
        if not is_planned(self._db, self._at):
            with suppress(OSError):
                (self._folder.root / self._at).unlink()

    def write(self, data: bytes) -> None:
        before, self._size = self._size, self._size + len(data)
        if self._size > MAX_FILE_BYTES:
            raise RejectedError(TOO_LARGE)
        if before // _ROOM_CHECK_BYTES != self._size // _ROOM_CHECK_BYTES:
            self._folder.check_room(len(data))
        self._digest.update(data)
        with self._folder.explained():
            self._file.write(data)

    def finish(self, modified_s: int | None) -> Content:
        if self._expected not in (None, self._size):
            raise RejectedError("the file was cut off on its way")
        with self._folder.explained():
            self._file.flush()
            if modified_s:
                os.utime(self._file.fileno(), (modified_s, modified_s))
            os.fsync(self._file.fileno())
            self._file.close()
            flush(self._folder.root / INCOMING)
        return Content(self._digest.hexdigest(), self._size, self._at)


def metadata_of(path: Path, source: Path, *, must_be_whole: bool = False) -> Metadata | UnreadableError | None:
    """Read a file as though it were at `source`, whose name may tell its format and its date.

    Returns `None` if that is no photo's name. `must_be_whole` also decodes a picture whose end was not found.
    """
    from edge.media.reading import open_photo

    if not is_photo_name(source.name):
        return None
    try:
        with open_photo(PhotoFile(path, "", known_as=source)) as photo:
            if must_be_whole and photo.decode and not photo.metadata.is_complete:
                photo.decode(_TRIAL_SIDE_PX)
            return photo.metadata
    except UnreadableError as error:
        return error


def folder_for(db: Database, device: str, metadata: Metadata | UnreadableError | None) -> PurePosixPath:
    """Choose the folder for an upload: that of its date, if it is a photo."""
    device_name = devices.name_of(db, device)
    if metadata is None:
        return PurePosixPath(names.safe_name(device_name), names.OTHER)
    if isinstance(metadata, UnreadableError):
        return names.folder_for(device_name, None, "none")
    time = resolve_time(metadata.stamp, metadata.position, Zones(db.settings))
    return names.folder_for(device_name, from_seconds(time.wall_s), clock_of(time))


def queue(db: Database, file: LibraryFile, origin: Origin) -> None:
    """Record where an upload is from. A photo is then tagged, and so are those that a sidecar may be about."""
    if is_photo_name(origin.source.name):
        store.queue_for_tagging(db, file.key, origin)
        return
    if not any(each.key == file.key for each in store.from_origin(db, origin)):
        store.link(db, file.key, origin, None, None)
    if names.is_sidecar_name(origin.source.name):
        for source, related in store.starting_with(db, origin.device, related_start(origin.source)):
            if source.parent == origin.source.parent and is_photo_name(source.name):
                store.queue_for_tagging(db, related.key, Origin(origin.device, source))


class Landing(NamedTuple):
    """An upload that is whole, and has been looked at."""

    content: Content
    origin: Origin
    folder: PurePosixPath

    @classmethod
    def prepare(
        cls,
        db: Database,
        library: LibraryFolder,
        content: Content,
        origin: Origin,
        metadata: Metadata | UnreadableError | None,
    ) -> "Landing":
        folder = folder_for(db, origin.device, metadata)
        with library.explained():
            found = Filing(db, library).find_stray(folder / names.safe_name(origin.source.name), content)
        return cls(found, origin, folder)

    def keep(self, db: Database, library: LibraryFolder) -> LibraryFile:
        """Give it its place in the library. Call this inside `changing`."""
        filing = Filing(db, library)
        keep = filing.keep_apart if names.is_sidecar_name(self.origin.source.name) else filing.keep
        file = keep(self.content, self.origin, self.folder)
        assert file
        name_it(db, filing, file, self.origin, self.folder)
        return file


def name_it(db: Database, filing: Filing, file: LibraryFile, origin: Origin, folder: PurePosixPath) -> None:
    """Queue a file under a name. One that came under a temporary name moves to its place among the photos."""
    if is_photo_name(origin.source.name) and not is_photo_name(file.path.name):
        file = filing.move(file, filing.free_path(origin, folder))
    queue(db, file, origin)
