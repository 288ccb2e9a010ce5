"""Which files are photos. The name decides whether to look; the first bytes decide how to read."""

from pathlib import Path
from typing import Literal

Format = Literal["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF", "RAW", "VIDEO"]

SNIFF_BYTES = 64

RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".dng", ".erf", ".iiq", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl"}
    | {".sr2", ".srw"}
)
VIDEO_SUFFIXES = frozenset({".mp4", ".mov", ".m4v", ".3gp"})
PHOTO_SUFFIXES = (
    RAW_SUFFIXES
    | VIDEO_SUFFIXES
    | {
        *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".heic", ".heif", ".hif", ".avif"),
    }
)

TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_RAW_MAGIC = (b"FUJIFILMCCD-RAW", b"IIRO", b"IIRS", b"MMOR", b"IIU\0")


def sniff(head: bytes, suffix: str) -> Format | None:
    if head.startswith(b"\xff\xd8\xff"):
        return "JPEG"
    if head.startswith(b"\x89PNG\r\n\x1a\n"):
        return "PNG"
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return "WEBP"
    if head.startswith(_RAW_MAGIC):
        return "RAW"
    if head.startswith(TIFF_MAGIC):
        # Most RAW files are TIFFs, and only the name tells them from a scan.
        return "RAW" if suffix.lower() in RAW_SUFFIXES else "TIFF"
    if head[4:8] == b"ftyp":
        brands = {head[start : start + 4] for start in range(8, min(int.from_bytes(head[:4]), len(head)), 4)}
        if b"crx " in brands:
            return "RAW"
        if brands & {b"avif", b"avis"}:
            return "AVIF"
        if brands & {b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1"}:
            return "HEIF"
    if head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free") and suffix.lower() in VIDEO_SUFFIXES:
        return "VIDEO"
    return None


def is_photo(path: Path) -> bool:
    if path.suffix:
        return path.suffix.lower() in PHOTO_SUFFIXES
    try:
        with path.open("rb") as file:
            return sniff(file.read(SNIFF_BYTES), "") is not None
    except OSError:
        return False
