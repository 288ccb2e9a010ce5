"""Sending one batch of a device's files: hashing them, offering them, and sending the bytes that the hub wants."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from edge.catalog.files import file_signature
from edge.errors import RejectedError, UnreadableError
from edge.media.folders import Finder
from edge.originals.sending import DueFile
from edge.records import PhotoFile
from edge.sync.transfer_client import TransferClient
from edge.sync.transfer_messages import MAX_SIDECARS, OFFER_PATH, Answers, Offer, Offered, OfferedFile
from edge.util.storage import fingerprint, is_unchanged, sha256_of

MAX_ROUNDS = 4  # the first sends, and the second is acknowledged. A power cut may have spoilt the part that was resumed
GONE = "it is not there; plug its drive in, or scan again if it has been moved or deleted"
CHANGED = "it has changed; scan it again"


class Outcome(NamedTuple):
    file: DueFile
    sha256: str | None  # once the hub has it
    failure: str | None = None
    room_bytes: int | None = None  # if it has failed for want of room on the hub


class Progress(NamedTuple):
    """Hears of each chunk, and may wait or raise."""

    on_hashed: Callable[[int], None]
    on_sent: Callable[[int], None]


def _offered(path: Path, name: str, progress: Progress, known_sha256: str | None = None) -> OfferedFile:
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        sha256 = known_sha256 or sha256_of(file, progress.on_hashed).hexdigest()
    if not is_unchanged(path, fingerprint(status)):
        raise UnreadableError(CHANGED)
    return OfferedFile(name, sha256, status.st_size, min(max(int(status.st_mtime), 0), 2**33))


def _has_same_picture(file: DueFile) -> bool:
    from edge.media.reading import open_photo

    with open_photo(PhotoFile(file.path, "")) as photo:
        return photo.metadata.image_hash == file.image_hash


def _prepare(file: DueFile, finder: Finder, progress: Progress) -> tuple[Offered, dict[str, Path]]:
    """Hash a file and its sidecars. Returns their offer, and their paths by hash."""
    found = next(finder.find(file.path), None)
    if not isinstance(found, PhotoFile):
        raise UnreadableError(found.cause if found and os.path.lexists(file.path) else GONE)
    # Another card may be in the reader, or an editor may have been at work since the scan.
    if not is_unchanged(file.path, file_signature(file.signature)) and not _has_same_picture(file):
        raise UnreadableError(CHANGED)
    is_as_sent = is_unchanged(file.path, file_signature(file.sent_signature or ""))
    main = _offered(file.path, str(file.path), progress, file.sent_sha256 if is_as_sent else None)
    sidecars = {path: _offered(path, path.name, progress) for path in found.sidecars[:MAX_SIDECARS]}
    paths = {each.sha256: path for path, each in sidecars.items()} | {main.sha256: file.path}
    return Offered(file.photo_id, main, list(sidecars.values())), paths


def send_batch(client: TransferClient, files: Sequence[DueFile], finder: Finder, progress: Progress) -> list[Outcome]:
    outcomes, waiting = [], {}
    for file in files:
        try:
            waiting[file] = _prepare(file, finder, progress)
        except (UnreadableError, OSError) as error:
            outcomes.append(Outcome(file, None, getattr(error, "strerror", None) or str(error)))
    reasons: dict[DueFile, str] = {}
    for round_number in range(MAX_ROUNDS):
        if not waiting:
            break
        answers, sent = (
            client.ask(OFFER_PATH, Offer([offered for offered, _ in waiting.values()]), Answers).answers,
            set(),
        )
        for (file, (offered, paths)), answer in zip(list(waiting.items()), answers, strict=False):
            if not answer.wanted:
                sha256 = None if answer.refusal else offered.file.sha256
                outcomes.append(
                    Outcome(file, sha256, answer.refusal and f"the hub says that {answer.refusal}", answer.room_bytes)
                )
                del waiting[file]
            for part in (offered.file, *offered.sidecars) if round_number < MAX_ROUNDS - 1 else ():
                if part.sha256 in answer.wanted and part.sha256 not in sent:
                    sent.add(part.sha256)
                    try:
                        client.send(paths[part.sha256], part, answer.wanted[part.sha256], progress.on_sent)
                    except (RejectedError, UnreadableError) as error:
                        reasons[file] = str(error)
    return outcomes + [Outcome(file, None, reasons.get(file, "the hub has not taken it")) for file in waiting]
