"""How far sync has come, for `status`."""

from contextlib import closing
from typing import NamedTuple

from edge.catalog import change_log
from edge.catalog.change_log import HUB
from edge.catalog.database import Database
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


def peer_statuses(settings: Settings) -> list[PeerStatus]:
    """List this device's hub, or this hub's devices."""
    household, found = Household(settings.home), []
    with closing(Database(settings, create=False)) as db:
        if (settings.home / MEMBERSHIP_FILE).exists():
            hub = change_log.peer(db, HUB)
            backlog = change_log.count_after(db, "up", hub.acknowledged)
            found.append(
                PeerStatus(HUB, hub.synced_s, backlog, hub.rejected, held=change_log.count_unaccepted(db, HUB))
            )
        for login, name in sorted(household.names().items()):
            peer = change_log.peer(db, device_id(login))
            held = change_log.count_unaccepted(db, peer.id)
            found.append(PeerStatus(name, peer.synced_s, peer.backlog, peer.rejected, household.has_clone(login), held))
        if rejected := change_log.peer(db, STRANGERS).rejected:
            found.append(PeerStatus(STRANGERS, None, 0, rejected))
    return found
