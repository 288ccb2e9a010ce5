"""The large model's pack on this machine: finding it, and getting it if the disk and the memory allow."""

import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path

from edge.errors import DiskFullError, EdgetagError
from edge.settings import LARGE_MODEL
from edge.util.extras import need
from edge.util.memory import need_memory
from edge.util.storage import build_once
from edge.vision.manifest import MANIFEST, SHIPPED, read_manifest
from edge.vision.packs import Pack, read_pack, remove_if_damaged

ENABLE_COMMAND = f"edgetag models enable {LARGE_MODEL}"
OFFLINE_ADVICE = (
    f"Or run `edgetag models export DIR --model {LARGE_MODEL}` on a computer that has it, copy DIR here, "
    "and run `edgetag models add DIR`."
)
PACK_BYTES = 385_000_000
NEEDED_MEMORY_BYTES = 400_000_000  # to build it, or to run both towers


def downloads_in(models: Path) -> Path:
    """Return the folder in which an interrupted download waits to be resumed."""
    return models / f".{LARGE_MODEL}-download"


@cache
def download_bytes() -> int:
    return sum(int(source["bytes"]) for source in read_manifest(SHIPPED / LARGE_MODEL).source.values())


def downloaded_bytes(models: Path) -> int:
    with suppress(FileNotFoundError):  # the build has just ended, and removed them
        return sum(path.stat().st_size for path in downloads_in(models).glob("*"))
    return download_bytes()


def find_large_pack(models: Path) -> Pack:
    """Return the installed pack. Nothing is downloaded."""
    if not (models / LARGE_MODEL / MANIFEST).is_file():
        raise EdgetagError(f"the large model is not in {models}; `{ENABLE_COMMAND}` gets it")
    return read_pack(models / LARGE_MODEL)


def _check_room(models: Path) -> None:
    models.mkdir(parents=True, exist_ok=True)
    needed = download_bytes() + PACK_BYTES - downloaded_bytes(models)
    if (free := shutil.disk_usage(models).free) < needed:
        raise DiskFullError(
            f"the large model needs {needed / 1e6:,.0f} MB in {models} while it is built, and {free / 1e6:,.0f} MB "
            f"are free. It keeps {PACK_BYTES / 1e6:.0f} MB.\n{OFFLINE_ADVICE}"
        )


def fetch_large_pack(models: Path) -> Pack:
    """Return the pack, which is first downloaded and built if it is missing or damaged."""
    need("the large model", "onnx")
    need_memory(NEEDED_MEMORY_BYTES, "the large model")
    remove_if_damaged(models / LARGE_MODEL)
    if not (models / LARGE_MODEL).exists():
        _check_room(models)
        build_once(models / LARGE_MODEL, "edge.vision.siglip.build")
    return find_large_pack(models)
