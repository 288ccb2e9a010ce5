"""The thread in which a hub or a watch gives photos their second look, and unloads towers that are idle."""

import logging
import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

from edge.errors import EdgetagError
from edge.features import open_catalog
from edge.ingest.second_looks import SecondLooks
from edge.second_look import store
from edge.settings import Settings
from edge.util.activity import ACTIVITY
from edge.util.pacing import Retry
from edge.vision.siglip.towers import towers_in

PAUSE_S = 0.15  # between batches, in which a scan can take over
# A live visit should not wait for the one, nor a second search for the other.
IMAGE_TOWER_IDLE_S, TEXT_TOWER_IDLE_S = 120, 600
_LOWEST_PRIORITY = 19

_log = logging.getLogger(__name__)


def _lower_this_threads_priority() -> None:
    if sys.platform != "darwin":  # where a priority is the whole process's
        with suppress(PermissionError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _LOWEST_PRIORITY)


class BackgroundLooks:
    """Works off the queue of second looks for as long as it runs, and waits while the large model is off."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._retry = settings, Retry(2, 10)

    @property
    def trouble(self) -> str | None:
        return self._retry.trouble

    def run(self, stop: threading.Event) -> None:
        towers = towers_in(self._settings.models)
        # Only the model runs at low priority. A starved thread must never be the one that holds the write lock.
        with (
            closing(open_catalog(self._settings)) as db,
            ThreadPoolExecutor(1, initializer=_lower_this_threads_priority) as pool,
            ACTIVITY.sleeper() as sleep,
        ):
            db.gives_way = True
            looks, wait_s = SecondLooks(db, pool, at_once=1), 0.0
            while not stop.wait(wait_s):
                try:
                    wait_s, has_worked = PAUSE_S, store.has_waiting(db) and looks.run_batch(stop.is_set)
                    self._retry.worked()
                    if not has_worked:
                        sleep()
                except EdgetagError as error:
                    if self._retry.failed(error):
                        _log.warning("The second look has stopped for now: %s", error)
                    wait_s = self._retry.delay_s
                towers.image.unload_if_idle(IMAGE_TOWER_IDLE_S)
                towers.text.unload_if_idle(TEXT_TOWER_IDLE_S)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run in a thread while the block does."""
        stop = threading.Event()
        thread = threading.Thread(target=self.run, args=[stop], name="second look", daemon=True)
        thread.start()
        try:
            yield
        finally:
            ACTIVITY.stop(stop)
            thread.join()
