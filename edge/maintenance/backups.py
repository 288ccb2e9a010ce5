"""Backing up a home folder to one file, and restoring it."""

import json
import tempfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from edge.catalog import backup_file
from edge.catalog.connection import CATALOG_FILE, side_files
from edge.errors import DamagedError, DiskFullError, EdgetagError, UsageError
from edge.people.forgetting import FORGOTTEN_FILE
from edge.settings import CONFIG_FILE, HOUSEHOLD_FILE, HUB_FOLDER, IDENTITY_FILE, MEMBERSHIP_FILE, VENUES_FILE
from edge.util.storage import cause_of, flush, locked, make_private, replace_file

_HOUSEHOLD, _IDENTITY = f"{HUB_FOLDER}/{HOUSEHOLD_FILE}", f"{HUB_FOLDER}/{IDENTITY_FILE}"
_KEY_FILES = (_HOUSEHOLD, _IDENTITY, MEMBERSHIP_FILE)
# Browsers' logins are left out, since a restore would let in those that were logged out since.
_FILES = (*_KEY_FILES, CONFIG_FILE, FORGOTTEN_FILE, VENUES_FILE)


class Restored(NamedTuple):
    files: list[str]  # those put back beside the catalog
    set_aside: Path | None  # the folder that now holds what they replaced


def _is_sound(path: Path) -> bool:
    """Whether the file is there and, if it holds keys, whole."""
    try:
        if path.suffix == ".json":
            return "format" in json.loads(path.read_bytes())
        if path.suffix == ".pem":
            return path.read_bytes().endswith(b"-----END CERTIFICATE-----\n")
    except (FileNotFoundError, ValueError, TypeError):
        return False
    return path.is_file()


def back_up(home: Path, target: Path) -> None:
    """Write all that a rebuilt hub or device needs to one file. Nothing is written in `home`."""
    if not (home / CATALOG_FILE).exists():
        raise EdgetagError(f"there is no catalog in {home} to back up; check --home")
    files = {name: home / name for name in _FILES if (home / name).exists()}
    for path in files.values():
        if not _is_sound(path):
            raise DamagedError(path, "it is cut off or garbled")
    try:
        backup_file.write(home / CATALOG_FILE, files, target)
    except OSError as error:
        raise EdgetagError(f"{target} could not be written: {cause_of(error)}") from None
    except DiskFullError:
        raise EdgetagError(f"{target} could not be written; is its disk full? An earlier backup is as it was") from None


def _household_id(folder: Path) -> str | None:
    return json.loads((folder / _HOUSEHOLD).read_bytes()).get("id") if _is_sound(folder / _HOUSEHOLD) else None


def _files_to_put_back(unpacked: Path, home: Path) -> list[str]:
    """Choose the files to take from the backup.

    A sound one in the home folder is newer: it knows who was unpaired since, for one. But a hub that was started before
    the restore has made keys of its own, which no device knows.
    """
    is_other_hub = _household_id(unpacked) != _household_id(home)
    return [
        name
        for name in _FILES
        if (unpacked / name).exists()
        and (not _is_sound(home / name) or (is_other_hub and name in (_HOUSEHOLD, _IDENTITY)))
    ]


def _set_aside(paths: list[Path], home: Path) -> Path | None:
    existing = [path for path in paths if path.exists()]
    if not existing:
        return None
    folder = Path(tempfile.mkdtemp(prefix=f"before-restore-{datetime.now():%Y%m%d}-", dir=home))
    for path in existing:
        path.rename(folder / path.name)
    return folder


def restore(backup: Path, home: Path, *, replace: bool) -> Restored:
    """Put a backup in the catalog's place. What it replaces is moved aside, not deleted."""
    catalog = home / CATALOG_FILE
    if catalog.exists() and backup.samefile(catalog):
        raise UsageError(f"{backup} is the catalog itself; name a backup")
    backup.open("rb").close()  # a mistyped name should leave no new home folder behind
    make_private(home)
    with locked(home), tempfile.TemporaryDirectory(prefix=".edgetag-", dir=home) as scratch:
        if catalog.exists() and backup_file.is_in_use(catalog):
            raise EdgetagError(f"{catalog} is in use; stop the hub, the watch or whatever else has it open")
        unpacked = Path(scratch)
        try:
            backup_file.unpack(backup, _FILES, unpacked)
        except DamagedError as error:
            raise EdgetagError(f"{backup} is damaged ({error.cause}); nothing was changed") from None
        if not replace and catalog.exists() and backup_file.has_other_photos(catalog, unpacked / CATALOG_FILE):
            raise UsageError(
                f"{backup} is a backup of another catalog than {catalog}, which has photos of its own."
                " Check the file and --home, or add --replace if this machine is to take that catalog's place"
            )
        names = _files_to_put_back(unpacked, home)
        if FORGOTTEN_FILE not in names:
            with suppress(FileNotFoundError):  # whoever is on either list stays forgotten
                lists = [(folder / FORGOTTEN_FILE).read_bytes() for folder in (home, unpacked)]
                replace_file(home / FORGOTTEN_FILE, b"\n".join(lists), mode=0o600)
        # The catalog comes last, so that a restore that is cut short is plain to see, and can be run again.
        folder = _set_aside([catalog, *side_files(catalog), *(home / name for name in names)], home)
        for name in (*names, CATALOG_FILE):
            flush(unpacked / name)
            (home / name).parent.mkdir(mode=0o700, exist_ok=True)
            (unpacked / name).rename(home / name)
            flush((home / name).parent)
    return Restored(names, folder)
