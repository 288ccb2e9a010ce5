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


def peer_statuses(settings: Settings) -> list[PeerStatus]:
    home = settings.home
    household, found = Household(home), []
    with closing(Database(settings, create=False)) as db:
        if (home / MEMBERSHIP_FILE).exists():
            hub = change_log.peer(db, HUB)
            found.append(
                PeerStatus(HUB, hub.synced_s, change_log.count_after(db, "up", hub.acknowledged), hub.rejected)
            )
        for login, name in sorted(household.names().items()):
            peer = change_log.peer(db, device_id(login))
            found.append(PeerStatus(name, peer.synced_s, peer.backlog, peer.rejected, household.has_clone(login)))
        if rejected := change_log.peer(db, STRANGERS).rejected:
            found.append(PeerStatus(STRANGERS, None, 0, rejected))
    return found
