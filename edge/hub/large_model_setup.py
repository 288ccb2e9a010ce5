"""Turning the large model on from the page: a download of some minutes, in a thread of its own."""

import threading
from typing import NamedTuple

from edge.engine import Engine
from edge.errors import EdgetagError
from edge.settings import Settings
from edge.vision.siglip.pack import download_bytes, downloaded_bytes


class SetupState(NamedTuple):
    percent: int | None  # of the download, while the set-up runs
    failure: str | None


class LargeModelSetup:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._running = settings, threading.Lock()
        self._failure: str | None = None

    def start(self) -> None:
        """Start it, unless it is running."""
        if self._running.acquire(blocking=False):
            self._failure = None
            # It need not finish before the hub stops: a download is resumed.
            threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        try:
            with Engine(self._settings) as engine:
                engine.enable_large_model()
        except (EdgetagError, OSError) as error:
            self._failure = str(error)
        finally:
            self._running.release()

    def state(self) -> SetupState:
        percent = 100 * downloaded_bytes(self._settings.models) // download_bytes() if self._running.locked() else None
        return SetupState(percent, self._failure)
