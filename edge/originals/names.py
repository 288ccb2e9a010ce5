"""Names for the library's files and folders that every file system can hold, FAT and exFAT included."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime
from itertools import count
from pathlib import PurePosixPath

from edge.media.sidecar_names import SIDECAR_SUFFIXES
from edge.records import Clock
from edge.util.times import period_text

UNDATED, OTHER = "undated", "other"  # folders for photos without a date, and for files that are no photos

_MAX_STEM_BYTES, _MAX_SUFFIX_CHARS = 180, 12
# With control characters, and what stands for bytes that were not UTF-8.
_FORBIDDEN = re.compile(r'[<>:"/\\|?*\0-\x1f\x7f\ud800-\udfff]')
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def safe_name(name: str) -> str:
    """Change a name as little as is needed. It is never hidden, so it cannot be one of the library's own."""
    name = _FORBIDDEN.sub("_", unicodedata.normalize("NFC", name)).strip().rstrip(". ")
    stem, dot, suffix = name.rpartition(".")
    if not stem or len(suffix) > _MAX_SUFFIX_CHARS:
        stem, dot, suffix = name, "", ""
    stem = stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore").rstrip(". ")
    needs_mark = not stem or stem.startswith(".") or _RESERVED.fullmatch(stem)
    return f"{'_' if needs_mark else ''}{stem}{dot}{suffix}"


def is_plain_name(name: str) -> bool:
    """Whether a name is that of one file, and no path."""
    return name not in ("", ".", "..") and not re.search(r"[/\0]|(^|\\)\.\.(\\|$)", name)


def is_sidecar_name(name: str) -> bool:
    return name.lower().endswith(SIDECAR_SUFFIXES)


def folder_for(device_name: str, taken: datetime | None, clock: Clock) -> PurePosixPath:
    """Return the folder for a photo, such as `anna/2025/2025-06-14`."""
    top = PurePosixPath(safe_name(device_name))
    if not taken or clock in ("none", "reset"):
        return top / UNDATED
    return top / str(taken.year) / period_text(taken, "date" if clock == "set" else clock)


def numbered(path: PurePosixPath) -> Iterator[PurePosixPath]:
    """Yield a path, and then the same with -2, -3 and so on."""
    yield path
    yield from (path.with_name(f"{path.stem}-{number}{path.suffix}") for number in count(2))


def beside(owner: PurePosixPath, owner_name: str, sidecar_name: str) -> PurePosixPath:
    """Return the path at which programs will find a sidecar, now that its photo `owner_name` is at `owner`."""
    sidecar = PurePosixPath(sidecar_name)
    is_short = sidecar.stem.lower() == PurePosixPath(owner_name).stem.lower()
    return owner.with_name(f"{owner.stem if is_short else owner.name}{sidecar.suffix}")
