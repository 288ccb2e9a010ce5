"""The hub's side of a device's transfers: answering what it offers, and taking in the bytes."""

import hashlib
import os
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from edge.catalog import devices, large_model, observations
from edge.catalog.database import Database
from edge.errors import LibraryFullError, RejectedError
from edge.ingest.uploads import TOO_LARGE
from edge.originals import names, store
from edge.originals.filing import Content, Filing
from edge.originals.folder import INCOMING, MAX_FILE_BYTES, LibraryFolder
from edge.originals.store import Origin
from edge.second_look import store as second_look_store
from edge.sync.transfer_messages import Answer, Offer, Offered, OfferedFile
from edge.util.storage import CHUNK_BYTES, flush, sha256_of
from edge.util.times import from_seconds

MAX_SIDECAR_BYTES = 100_000_000
_MAX_EXPECTED = 2000  # files of one device that have been asked for
_ROOM_CHECK_BYTES = 32 * CHUNK_BYTES


class OutOfTurnError(Exception):
    """These are not the bytes that the hub is waiting for. The device is to offer the file again."""


class _Accepted(NamedTuple):
    """An offered file that is its device's to send."""

    offered: Offered
    origin: Origin
    photo: int
    image_hash: bytes
    folder: PurePosixPath
    content: Content


def _whole(device: str, sha256: str) -> PurePosixPath:
    return INCOMING / f"{device}-{sha256}"


def _partial(device: str, sha256: str) -> PurePosixPath:
    return INCOMING / f"{device}-{sha256}.part"


class Receiver:
    """Takes originals from all devices. Any thread may use it, each with its own catalog connection."""

    def __init__(self, library: LibraryFolder) -> None:
        self._library = library
        self._expected = defaultdict[str, dict[str, OfferedFile]](dict)
        self._arriving: set[PurePosixPath] = set()
        self._changed = threading.Condition()

    def _content(self, device: str, file: OfferedFile) -> Content:
        whole = _whole(device, file.sha256)
        return Content(file.sha256, file.size, whole if self._library.has_whole(whole, file.size) else None)

    def _accept(self, db: Database, device: str, offered: Offered, filing: Filing) -> _Accepted:
        try:
            origin = Origin(device, Path(os.fsdecode(os.fsencode(offered.file.path))))
            sidecar_names = [os.fsdecode(os.fsencode(each.path)) for each in offered.sidecars]
        except UnicodeError:
            raise RejectedError("its name is not text") from None
        are_sidecars = all(names.is_plain_name(name) and names.is_sidecar_name(name) for name in sidecar_names)
        if ".." in origin.source.parts or not names.is_plain_name(origin.source.name) or not are_sidecars:
            raise RejectedError("its name, or its sidecar's, is not allowed")
        if offered.file.size > MAX_FILE_BYTES or any(each.size > MAX_SIDECAR_BYTES for each in offered.sidecars):
            raise RejectedError(f"{TOO_LARGE}, and a sidecar {MAX_SIDECAR_BYTES // 10**6} MB")
        if not (copy := store.reported_copy(db, origin, offered.photo)):
            raise RejectedError("it has no record of this file from this device")
        known = observations.stored(db, copy[0])
        folder = names.folder_for(devices.name_of(db, device), from_seconds(known.wall_s), known.clock)
        content = self._content(device, offered.file)
        if not content.at and not store.with_hash(db, content.sha256):
            content = filing.find_stray(folder / names.safe_name(origin.source.name), content)
        return _Accepted(offered, origin, *copy, folder, content)

    def _file(self, db: Database, accepted: _Accepted, filing: Filing) -> list[OfferedFile]:
        """Put what has arrived of a file and its sidecars in the library, and return the parts that have not."""
        offered, origin, photo, image_hash, folder, content = accepted
        if not observations.existing(db, [photo]):
            raise RejectedError("its photo has just been removed")
        if content.at and not self._library.is_taken(content.at):  # another lane has offered the same bytes
            content = content._replace(at=None)
        main = filing.keep(content, origin, folder, photo)
        if not main:
            return [offered.file, *(each for each in offered.sidecars if not self._content(origin.device, each).at)]
        store.link(db, main.key, origin, photo, image_hash)
        lacking = []
        for each in offered.sidecars:
            beside = Origin(origin.device, origin.source.with_name(each.path))
            content = self._content(origin.device, each)
            if not content.at:
                content = filing.find_stray(names.beside(main.path, origin.source.name, each.path), content)
            if sidecar := filing.keep_sidecar(content, beside, main, origin.source.name):
                store.link(db, sidecar.key, beside, photo, None)
            else:
                lacking.append(each)
        return lacking

    def _ask_for(self, device: str, parts: list[OfferedFile], promised_bytes: int) -> Answer:
        wanted = {}
        for part in parts:
            partial = self._library.root / _partial(device, part.sha256)
            wanted[part.sha256] = min(partial.stat().st_size, part.size) if partial.is_file() else 0
        try:
            if parts:
                self._library.check_room(promised_bytes + sum(part.size - wanted[part.sha256] for part in parts))
        except LibraryFullError as error:
            return Answer(refusal=str(error), room_bytes=max(0, self._library.room_bytes()))
        with self._changed:
            expected = self._expected[device]
            expected |= {part.sha256: part for part in parts}
            for oldest in list(expected)[:-_MAX_EXPECTED]:
                del expected[oldest]
        return Answer(wanted)

    def answer(self, db: Database, device: str, offer: Offer) -> list[Answer]:
        """Keep whatever of an offer has arrived, and say what is still wanted. All that is kept is on the disk."""
        library = self._library
        library.check(db)
        filing, answers, accepted = Filing(db, library), dict[int, Answer](), dict[int, _Accepted]()
        with library.explained():
            for number, offered in enumerate(offer.files):
                try:
                    accepted[number] = self._accept(db, device, offered, filing)
                except RejectedError as error:
                    answers[number] = Answer(refusal=str(error))
            flush(library.make_folder(INCOMING))  # the catalog is about to name files that were renamed in it
        lacking = {}
        with library.changing(db):
            for number, each in accepted.items():
                try:
                    lacking[number] = self._file(db, each, filing)
                except RejectedError as error:
                    answers[number] = Answer(refusal=str(error))
            if large_model.is_on(db):  # which sees more in an original than in its thumbnail
                second_look_store.enqueue(
                    db, [accepted[number].photo for number, parts in lacking.items() if not parts]
                )
        promised_bytes = 0
        with library.explained():
            for number, parts in lacking.items():
                answers[number] = answer = self._ask_for(device, parts, promised_bytes)
                promised_bytes += sum(part.size - answer.wanted[part.sha256] for part in parts if answer.wanted)
        return [answers[number] for number in range(len(offer.files))]

    def receive(
        self, db: Database, device: str, sha256: str, span: range, read_into: Callable[[memoryview], int]
    ) -> None:
        """Take in the rest of a file. Once it has its hash and is on the disk, the next offer finds it."""
        partial = _partial(device, sha256)
        with self._changed:
            # A connection that has been lost may still hold it.
            file, is_free = (
                self._expected[device].get(sha256),
                self._changed.wait_for(lambda: partial not in self._arriving, 60),
            )
            if not file or span.stop != file.size or not is_free:
                raise OutOfTurnError
            self._arriving.add(partial)
        try:
            self._library.check(db)
            with self._library.explained():
                self._append(self._library.make_folder(INCOMING) / partial.name, file, span, read_into)
                (self._library.root / partial).rename(self._library.root / _whole(device, sha256))
        finally:
            with self._changed:
                self._arriving.remove(partial)
                self._changed.notify_all()

    def _append(self, path: Path, file: OfferedFile, span: range, read_into: Callable[[memoryview], int]) -> None:
        if span.start > (path.stat().st_size if path.exists() else 0):
            raise OutOfTurnError
        with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "r+b", buffering=0) as target:
            target.truncate(span.start)
            digest = sha256_of(target) if span.start else hashlib.sha256()
            buffer, left = memoryview(bytearray(CHUNK_BYTES)), len(span)
            while left:
                if (len(span) - left) % _ROOM_CHECK_BYTES < CHUNK_BYTES:
                    self._library.check_room(min(left, _ROOM_CHECK_BYTES))
                chunk = buffer[: read_into(buffer[: min(left, CHUNK_BYTES)])]
                if not chunk:
                    raise ConnectionResetError
                digest.update(chunk)
                left -= len(chunk)
                while chunk:
                    chunk = chunk[target.write(chunk) :]
            if digest.hexdigest() != file.sha256:
                path.unlink()
                raise RejectedError("its bytes do not have the hash that was offered")
            with suppress(OSError):  # some shares do not let it be set
                os.utime(target.fileno(), (file.modified_s, file.modified_s))
            os.fsync(target.fileno())
