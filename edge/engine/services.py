"""What runs beside a watch: sync, the large model's second look, and alerts for Home Assistant."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from edge.catalog.large_model import large_model_in_use
from edge.settings import MEMBERSHIP_FILE, Settings
from edge.util.activity import ACTIVITY

JOIN_CHECK_S = 2
LAST_WORDS_S = 5


@contextmanager
def _syncing(settings: Settings, camera: str | None) -> Iterator[None]:
    """Sync in the background during the block, from when this device has joined a hub."""
    stop = threading.Event()

    def follow() -> None:
        # A device without a hub is spared the memory of TLS and MQTT.
        while not (settings.home / MEMBERSHIP_FILE).exists():
            if stop.wait(JOIN_CHECK_S):
                return
        from edge.sync.device import Syncer

        with closing(Syncer(settings, camera)) as syncer:
            syncer.follow(stop)

    thread = threading.Thread(target=follow, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ACTIVITY.stop(stop)
        thread.join(LAST_WORDS_S)


@contextmanager
def services_running(settings: Settings, camera: str | None) -> Iterator[None]:
    """Run each service that is switched on, in a thread of its own. `camera` names one that looks for visits."""
    with ExitStack() as running:
        running.enter_context(_syncing(settings, camera))
        if large_model_in_use(settings):
            from edge.engine.background import BackgroundLooks

            running.enter_context(BackgroundLooks(settings).running())
        if settings.ha_broker:
            from edge.home_assistant.cameras import publishing

            running.enter_context(publishing(settings, settings.ha_broker, camera))
        yield
