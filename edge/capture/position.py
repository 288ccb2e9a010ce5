"""Where this device is now: from gpsd, from Termux, or a fixed place."""

import json
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from edge.capture.shots import ShotMetadata
from edge.capture.termux import run_termux
from edge.clocks.system_clock import DeviceClock
from edge.records import Notice, Position, PositionSource
from edge.settings import Settings
from edge.util.geography import valid_position
from edge.util.pacing import Retry

RETRY_S = 2
GPSD_TIMEOUT_S = 30
GPSD_MAX_LINE_BYTES = 65536
TERMUX_INTERVAL_S = 300  # a fix costs battery
TERMUX_TIMEOUT_S = 60
# A fix older than this says nothing about where a photo is taken.
MAX_AGE_S = {"gpsd": 30, "termux": 3 * TERMUX_INTERVAL_S, "fixed": float("inf")}


def _record(text: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(text), dict):
            return record
    return {}


class Locator:
    """Keeps the device's latest position. It asks on its own thread, so a dead receiver delays no photo."""

    def __init__(self, settings: Settings, clock: DeviceClock, on_notice: Callable[[Notice], None]) -> None:
        self._settings, self._clock, self._on_notice = settings, clock, on_notice
        self._fix: tuple[Position, float] | None = None
        self._stopped = threading.Event()
        self._retry = Retry(RETRY_S if settings.position == "gpsd" else TERMUX_INTERVAL_S)
        self.source: PositionSource | None = None
        if settings.position in ("gpsd", "termux"):
            self.source = "gpsd" if settings.position == "gpsd" else "termux"
            threading.Thread(target=self._keep_asking, name="position", daemon=True).start()
        elif settings.position:
            self.source = "fixed"
            self._note(valid_position(*settings.position))

    def close(self) -> None:
        self._stopped.set()

    def position(self) -> Position | None:
        fix = self._fix
        return fix[0] if fix and self.source and time.monotonic() - fix[1] <= MAX_AGE_S[self.source] else None

    def here_and_now(self) -> ShotMetadata:
        """Return the time and the position of a frame that is taken at this moment."""
        position = self.position()
        return ShotMetadata(*self._clock.read(), position, position and self.source)

    def _note(self, position: Position | None) -> None:
        if position:
            self._fix = position, time.monotonic()
            if self._retry.worked():
                self._on_notice(Notice(f"{self.source} gives positions again"))

    def _keep_asking(self) -> None:
        while not self._stopped.is_set():
            cause = self._follow_gpsd() if self.source == "gpsd" else self._ask_termux()
            if cause and self._retry.failed(cause):
                self._on_notice(Notice(f"{cause}; photos get no position until it is back"))
            self._stopped.wait(self._retry.delay_s)

    def _follow_gpsd(self) -> str | None:
        host, _, port = self._settings.gpsd.rpartition(":")
        try:
            with socket.create_connection((host, int(port)), GPSD_TIMEOUT_S) as link, link.makefile("rb") as lines:
                link.sendall(b'?WATCH={"enable":true,"json":true}\n')
                while line := lines.readline(GPSD_MAX_LINE_BYTES):
                    if self._stopped.is_set():
                        return None
                    self._on_report(_record(line))
        except OSError as error:
            return f"gpsd at {self._settings.gpsd} does not answer ({error.strerror or error})"
        return f"gpsd at {self._settings.gpsd} closed the connection"

    def _on_report(self, report: dict[str, Any]) -> None:
        if report.get("class") == "TPV" and report.get("mode") in (2, 3):
            with suppress(ValueError):
                self._clock.on_gps_time(datetime.fromisoformat(str(report.get("time"))).timestamp())
            self._note(valid_position(report.get("lat"), report.get("lon")))

    def _ask_termux(self) -> str | None:
        cause = None
        for provider in ("gps", "network"):  # indoors, only the second answers
            try:
                command = ["termux-location", "-p", provider, "-r", "once"]
                answer = _record(run_termux(command, TERMUX_TIMEOUT_S)[0])
            except subprocess.TimeoutExpired:
                answer = {}
            except OSError:
                return "termux-location is not installed (pkg install termux-api)"
            if position := valid_position(answer.get("latitude"), answer.get("longitude")):
                self._note(position)
                return None
            cause = answer.get("API_ERROR") or answer.get("error") or cause
        return f"termux-location gives no position ({cause or 'is the Termux:API app installed and allowed to?'})"
