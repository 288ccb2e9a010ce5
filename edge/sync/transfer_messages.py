"""What a device and its hub say over HTTPS about original files. docs/protocol.md has the whole exchange."""

from typing import Annotated

from msgspec import Struct

from edge.util.checked import PhotoId, between, length, matching

OFFER_PATH, LACKING_PATH, BYTES_PATH = "/originals/offer", "/originals/lacking", "/originals/bytes/"
MAX_OFFERED = 64
MAX_SIDECARS = 8
MAX_JSON_BYTES = 4_000_000
SHA256 = r"[0-9a-f]{64}"

_Path = Annotated[str, length(1, 4096)]


class OfferedFile(Struct):
    path: _Path  # on the device. Of a sidecar, only its name
    sha256: Annotated[str, matching(SHA256)]
    size: Annotated[int, between(0, 2**62)]
    modified_s: Annotated[int, between(0, 2**33)]


class Offered(Struct):
    """One file of a photo, with its sidecars."""

    photo: PhotoId
    file: OfferedFile
    sidecars: Annotated[list[OfferedFile], length(0, MAX_SIDECARS)]


class Offer(Struct):
    files: Annotated[list[Offered], length(0, MAX_OFFERED)]


class Answer(Struct):
    """What the hub makes of one offered file. If it says nothing, the file and its sidecars are on its disk."""

    wanted: dict[str, int] = {}  # by hash: the offset from which to send those bytes
    refusal: str | None = None
    room_bytes: int | None = None  # if the refusal is for want of room


class Answers(Struct):
    answers: list[Answer]


class Lacking(Struct):
    """A page of the files that the hub has records of, but no sound original."""

    paths: list[str]
    is_last: bool


class After(Struct):
    path: str = ""
