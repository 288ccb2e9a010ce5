"""Which files are photos. The name decides whether to look; the first bytes decide how to read."""

from pathlib import Path
from typing import Literal

Format = Literal["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF", "JXL", "GIF", "BMP", "RAW", "VIDEO"]

SNIFF_BYTES = 600

RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".dng", ".erf", ".iiq", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl"}
    | {".sr2", ".srw"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".mov", ".m4v", ".3gp", ".3g2", ".qt", ".avi", ".mkv", ".webm", ".wmv", ".asf", ".flv"}
    | {".mts", ".m2ts", ".m2t", ".ts", ".tod", ".mpg", ".mpeg", ".mpe", ".vob", ".mod"}
)
STILL_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff", ".heic", ".heif", ".hif", ".avif"}
    | {".jxl", ".gif", ".bmp"}
)
PHOTO_SUFFIXES = RAW_SUFFIXES | VIDEO_SUFFIXES | STILL_SUFFIXES
# Source code and programs' data have these endings too, so only the content tells.
_DOUBTFUL_SUFFIXES = ("", ".ts", ".mts", ".mod")

TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
JXL_BOXES_MAGIC = b"\0\0\0\x0cJXL \r\n\x87\n"
_RAW_MAGIC = (b"FUJIFILMCCD-RAW", b"IIRO", b"IIRS", b"MMOR", b"IIU\0")
_BMP_HEADER_SIZES = (12, 40, 52, 56, 64, 108, 124)
_CONTAINER_MAGIC = {
    b"\x1aE\xdf\xa3": "matroska",
    b"0&\xb2u\x8ef\xcf\x11": "asf",
    b"FLV\x01": "flv",
    b"\0\0\1\xba": "mpeg",
    b"\0\0\1\xb3": "mpegvideo",
}


def container_of(head: bytes) -> str | None:
    """Return FFmpeg's name for the container of a video that starts with these bytes."""
    if head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip", b"pnot"):
        return "mov"
    if head.startswith(b"RIFF") and head[8:12] == b"AVI ":
        return "avi"
    # Each packet of a transport stream starts with a G. A camcorder puts four bytes of time before it.
    if (head[:564:188] == b"GGG" or head[4:580:192] == b"GGG") and min(head) < ord("\t"):  # and so no text
        return "mpegts"
    return next((name for magic, name in _CONTAINER_MAGIC.items() if head.startswith(magic)), None)


def sniff(head: bytes, suffix: str) -> Format | None:
    if head.startswith(b"\xff\xd8\xff"):
        return "JPEG"
    if head.startswith(b"\x89PNG\r\n\x1a\n"):
        return "PNG"
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return "WEBP"
    if head.startswith((b"GIF87a", b"GIF89a")):
        return "GIF"
    if head.startswith(b"BM") and int.from_bytes(head[14:18], "little") in _BMP_HEADER_SIZES:
        return "BMP"
    # A bare JPEG XL stream has only two bytes of signature, which prove little without the name.
    if head.startswith(JXL_BOXES_MAGIC) or (head.startswith(b"\xff\x0a") and suffix.lower() in STILL_SUFFIXES):
        return "JXL"
    if head.startswith(_RAW_MAGIC):
        return "RAW"
    if head.startswith(TIFF_MAGIC):
        # Most RAW files are TIFFs, and only the name tells them from a scan.
        return "RAW" if suffix.lower() in RAW_SUFFIXES else "TIFF"
    if head[4:8] == b"ftyp":
        brands = {head[start : start + 4] for start in range(8, min(int.from_bytes(head[:4]), 64), 4)}
        if b"crx " in brands:
            return "RAW"
        if brands & {b"avif", b"avis"}:
            return "AVIF"
        if brands & {b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1"}:
            return "HEIF"
    return "VIDEO" if suffix.lower() in VIDEO_SUFFIXES and container_of(head) else None


def starts_like_photo(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return sniff(file.read(SNIFF_BYTES), path.suffix) is not None
    except OSError:
        return False


def is_photo(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix == ".mts" and path.stem.isdigit():  # a camcorder's, which is reported if it is damaged
        return True
    return starts_like_photo(path) if suffix in _DOUBTFUL_SUFFIXES else suffix in PHOTO_SUFFIXES
