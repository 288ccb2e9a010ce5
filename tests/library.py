"""Looking into a hub's library, and a WebDAV client for it."""

from contextlib import suppress

import httpx

from edge.originals.folder import MARKER

NOON, DAY = "2025-06-14 12:00", "2025/2025-06-14"


def stored(home):
    """Return the bytes of each file that a person sees in the library, by its path there."""
    root = home.settings.library_folder
    while True:
        with suppress(FileNotFoundError):  # the hub has just moved one
            found = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if path.is_file()}
            return {name: path.read_bytes() for name, path in found.items() if not name.startswith(".")}


def all_files(home):
    return [path for path in home.settings.library_folder.rglob("*") if path.is_file() and path.name != MARKER]


def webdav(home, name="iphone", member=None):
    return httpx.Client(base_url=home.household.add_webdav(name, member), trust_env=False, timeout=60)
