"""How far sync has come, for `status`."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from edge.catalog import change_log
from edge.catalog.change_log import HUB
from edge.catalog.database import Database
from edge.originals import sending
from edge.originals import store as original_store
from edge.originals.folder import LibraryFolder
from edge.settings import MEMBERSHIP_FILE, Settings
from edge.sync.household import STRANGERS, Household, device_id


class PeerStatus(NamedTuple):
    """A device as its hub knows it, or the hub as a device does."""

    name: str
    synced_s: float | None  # by our own clock
    backlog: int  # photos and edits that the device has yet to deliver
    rejected: int  # messages and records
    cloned: bool = False
    held: int = 0  # changes that it is sent once it has been upgraded
    sends_originals: bool = False
    only_on_device: int = 0  # photos of which the hub lacks a file
    webdav: bool = False  # it only uploads, and has no sessions


class LibraryStatus(NamedTuple):
    folder: Path
    files: int
    bytes: int
    damaged: int
    trashed: int
    trouble: str | None


def library_status(settings: Settings) -> LibraryStatus | None:
    """Describe a hub's library. A device has none."""
    with closing(Database(settings, create=False)) as db:
        counts, folder = original_store.count_files(db), LibraryFolder(settings)
        if not counts[0] and not Household(settings.home).names():
            return None
        return LibraryStatus(folder.root, *counts, db.value("SELECT count(*) FROM trash"), folder.trouble(db))


def peer_statuses(settings: Settings) -> list[PeerStatus]:
    """List this device's hub, or this hub's devices."""
    household, found = Household(settings.home), []
    with closing(Database(settings, create=False)) as db:
        if (settings.home / MEMBERSHIP_FILE).exists():
            hub = change_log.peer(db, HUB)
            backlog = change_log.count_after(db, "up", hub.acknowledged)
            safety = sending.hub_takes_originals(db), sending.count_only_here(db)
            held = change_log.count_unaccepted(db, HUB)
            found.append(PeerStatus(HUB, hub.synced_s, backlog, hub.rejected, False, held, *safety))
        for login, name in sorted(household.names().items()):
            peer = change_log.peer(db, device_id(login))
            found.append(
                PeerStatus(
                    *(name, peer.synced_s, peer.backlog, peer.rejected, household.has_clone(login)),
                    held=change_log.count_unaccepted(db, peer.id),
                    sends_originals=household.sends_originals(login),
                    only_on_device=original_store.count_only_on(db, peer.id),
                    webdav=household.is_webdav_only(login),
                )
            )
        if rejected := change_log.peer(db, STRANGERS).rejected:
            found.append(PeerStatus(STRANGERS, None, 0, rejected))
    return found
