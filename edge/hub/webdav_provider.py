"""One client's files, as WsgiDAV asks for them. Deleting or overwriting one changes only what the client sees."""

import io
import mimetypes
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, Any

from wsgidav import dav_error, util
from wsgidav.dav_error import DAVError
from wsgidav.dav_provider import DAVCollection, DAVNonCollection, DAVProvider

from edge.catalog import devices
from edge.catalog.database import Database
from edge.errors import DiskFullError, EdgetagError, LibraryFullError, RejectedError
from edge.hub.library_keeper import LibraryKeeper
from edge.ingest import uploads
from edge.ingest.uploads import Landing, Upload
from edge.originals import store, webdav_store
from edge.originals.filing import Filing
from edge.originals.store import Origin
from edge.originals.webdav_store import Entry

DATABASE = "edgetag.database"  # the request's connection to the catalog, in its WSGI environment
MAX_PATH_CHARS, MAX_DEPTH = 1024, 32

Environ = dict[str, Any]

_EMPTY_SHA256 = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"


class Provider(DAVProvider):  # type: ignore[misc]
    def __init__(self, device: str, device_name: str, keeper: LibraryKeeper) -> None:
        super().__init__()
        self.device, self.device_name, self.keeper = device, device_name, keeper

    def get_resource_inst(self, path: str, environ: Environ) -> "_Folder | _File | None":
        at = PurePosixPath("/", (path or "").strip("/"))
        if not at.name:
            return _Folder("/", environ, Entry("", None, None, 0, 0))
        entry = webdav_store.entry_at(environ[DATABASE], self.device, at)
        return _resource(str(at), environ, entry) if entry else None

    @contextmanager
    def as_statuses(self) -> Iterator[None]:
        """Turn our errors into the statuses that clients act on."""
        try:
            yield
        except RejectedError as error:
            raise DAVError(dav_error.HTTP_BAD_REQUEST, str(error)) from None
        except EdgetagError as error:
            self.keeper.note_trouble(str(error))
            is_full = isinstance(error, LibraryFullError | DiskFullError)
            status = dav_error.HTTP_INSUFFICIENT_STORAGE if is_full else dav_error.HTTP_SERVICE_UNAVAILABLE
            raise DAVError(
                status, "The hub's disk is full." if is_full else "The hub's library is not ready."
            ) from None


def _resource(path: str, environ: Environ, entry: Entry) -> "_Folder | _File":
    return (_Folder if entry.sha256 is None else _File)(path, environ, entry)


def _checked(path: str) -> PurePosixPath:
    at = PurePosixPath("/", path.strip("/"))
    if len(path) > MAX_PATH_CHARS or len(at.parts) > MAX_DEPTH:
        raise DAVError(dav_error.HTTP_BAD_REQUEST, "The path is too long.")
    return at


class _Named:
    """What a folder and a file have in common."""

    path: str
    environ: Environ
    provider: Provider
    entry: Entry

    @property
    def db(self) -> Database:
        db: Database = self.environ[DATABASE]
        return db

    def get_last_modified(self) -> int:
        return self.entry.modified_s

    def _save(self, path: str, entry: Entry) -> None:
        with self.provider.as_statuses(), self.db.writing():
            webdav_store.put(self.db, self.provider.device, _checked(path), entry)

    def set_last_modified(self, dest_path: str, time_stamp: str | int, *, dry_run: bool) -> bool:
        seconds = time_stamp if isinstance(time_stamp, int) else util.parse_time_string(time_stamp)
        if seconds is None or not 0 <= seconds < 2**33:
            raise DAVError(dav_error.HTTP_BAD_REQUEST, "That is no time.")
        if not dry_run and seconds != self.entry.modified_s:
            self._save(self.path, self.entry._replace(modified_s=seconds))
        return True

    def delete(self) -> None:
        if self.path == "/":
            raise DAVError(dav_error.HTTP_FORBIDDEN)
        with self.provider.as_statuses(), self.db.writing():
            webdav_store.delete(self.db, self.provider.device, _checked(self.path))
        self.remove_all_properties(recursive=True)  # type: ignore[attr-defined]
        self.remove_all_locks(recursive=True)  # type: ignore[attr-defined]

    def copy_move_single(self, dest_path: str, *, is_move: bool) -> None:
        self._save(dest_path, self.entry)
        properties, target = self.provider.prop_manager, self.provider.get_resource_inst(dest_path, self.environ)
        assert target
        urls = self.get_ref_url(), target.get_ref_url()  # type: ignore[attr-defined]
        if is_move:
            properties.move_properties(*urls, with_children=False, environ=self.environ)
        else:
            properties.copy_properties(*urls, self.environ)

    def support_recursive_move(self, dest_path: str) -> bool:
        return False


class _Folder(_Named, DAVCollection):  # type: ignore[misc]
    def __init__(self, path: str, environ: Environ, entry: Entry) -> None:
        DAVCollection.__init__(self, path, environ)
        self.entry = entry

    def get_member_list(self) -> list["_Folder | _File"]:
        entries = webdav_store.entries_in(self.db, self.provider.device, _checked(self.path))
        return [_resource(util.join_uri(self.path, entry.name), self.environ, entry) for entry in entries]

    def get_member_names(self) -> list[str]:
        return [member.entry.name for member in self.get_member_list()]

    def get_available_bytes(self) -> int | None:
        with suppress(EdgetagError):
            return max(0, self.provider.keeper.folder.room_bytes())
        return None

    def support_recursive_delete(self) -> bool:
        return True

    def create_collection(self, name: str) -> None:
        self._save(util.join_uri(self.path, name), Entry(name, None, None, 0, int(time.time())))

    def create_empty_resource(self, name: str) -> "_File":
        path, entry = util.join_uri(self.path, name), Entry(name, None, _EMPTY_SHA256, 0, int(time.time()))
        _checked(path)
        if self.environ["REQUEST_METHOD"] != "PUT":  # which lists a file only once it is whole
            self._save(path, entry)
        return _File(path, self.environ, entry)


class _Writer:
    """What WsgiDAV writes a PUT's body to."""

    def __init__(self, provider: Provider, upload: Upload) -> None:
        self._provider, self._upload = provider, upload

    def write(self, data: bytes) -> None:
        with self._provider.as_statuses():
            self._upload.write(data)

    def close(self) -> None:
        """Do nothing: `end_write` follows."""


class _File(_Named, DAVNonCollection):  # type: ignore[misc]
    def __init__(self, path: str, environ: Environ, entry: Entry) -> None:
        DAVNonCollection.__init__(self, path, environ)
        self.entry = entry
        self._upload: Upload | None = None

    def get_content_length(self) -> int:
        return self.entry.size

    def get_content_type(self) -> str:
        # Nothing that a client has stored may run as a page of the hub's.
        kind = mimetypes.guess_type(self.entry.name)[0] or ""
        return (
            kind
            if uploads.is_photo_name(self.entry.name) and kind.startswith(("image/", "video/"))
            else "application/octet-stream"
        )

    def get_etag(self) -> str | None:
        return self.entry.sha256

    def support_etag(self) -> bool:
        return True

    def support_ranges(self) -> bool:
        return True

    def get_content(self) -> IO[bytes]:
        if not self.entry.size:
            return io.BytesIO()
        file = store.by_key(self.db, self.entry.file)
        folder = self.provider.keeper.folder
        if not file or not folder.has_whole(file.path, self.entry.size):
            raise DAVError(dav_error.HTTP_NOT_FOUND, "The hub no longer has this file.")
        return (folder.root / file.path).open("rb")

    def begin_write(self, *, content_type: str | None = None) -> _Writer:
        length = self.environ.get("CONTENT_LENGTH")
        with self.provider.as_statuses():
            self._upload = Upload(self.db, self.provider.keeper.folder, int(length) if length else None)
        return _Writer(self.provider, self._upload)

    def end_write(self, *, with_errors: bool) -> None:
        if self._upload:
            with self._upload, self.provider.as_statuses():
                if not with_errors:
                    self._land(self._upload)

    def _land(self, upload: Upload) -> None:
        db, provider, folder = self.db, self.provider, self.provider.keeper.folder
        stated = self.environ.get("HTTP_X_OC_MTIME", "").partition(".")[0]
        modified_s = (
            int(stated) if stated.isascii() and stated.isdigit() and len(stated) <= 10 and int(stated) < 2**33 else None
        )
        content = upload.finish(modified_s)
        self.entry = Entry(self.entry.name, None, content.sha256, content.size, modified_s or int(time.time()))
        if not content.size:  # many clients first try whether they may write
            return self._save(self.path, self.entry)
        if devices.name_of(db, provider.device) != provider.device_name:
            with db.writing():
                devices.set_name(db, provider.device, provider.device_name)
        assert content.at
        metadata = uploads.metadata_of(folder.root / content.at, Path(self.path))
        landing = Landing.prepare(db, folder, content, Origin(provider.device, Path(self.path)), metadata)
        with folder.changing(db):
            self.entry = self.entry._replace(file=landing.keep(db, folder).key)
            webdav_store.put(db, provider.device, _checked(self.path), self.entry)
        provider.keeper.note_trouble(None)
        return None

    def copy_move_single(self, dest_path: str, *, is_move: bool) -> None:
        """Give a file another name. Many clients upload under a temporary one, so this may make a photo of it."""
        db, folder, origin = (
            self.db,
            self.provider.keeper.folder,
            Origin(self.provider.device, Path(_checked(dest_path))),
        )
        file = store.by_key(db, self.entry.file)
        if (
            file
            and file in store.with_hash(db, file.sha256)
            and Path(self.path).suffix.lower() != origin.source.suffix.lower()
        ):
            with self.provider.as_statuses():
                metadata = uploads.metadata_of(folder.root / file.path, origin.source)
                with folder.changing(db):
                    uploads.name_it(
                        db, Filing(db, folder), file, origin, uploads.folder_for(db, origin.device, metadata)
                    )
        super().copy_move_single(dest_path, is_move=is_move)
