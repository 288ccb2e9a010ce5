"""This device's clock, and whether to believe it.

A Pi without a real-time clock boots with the time of its last shutdown, and jumps when NTP or GPS arrives.
"""

import ctypes
import platform
import secrets
import sys
import time
from contextlib import suppress
from pathlib import Path

from edge.records import Boot
from edge.util.times import DAY_S

EARLIEST_TRUE_TIME_S = 1_735_689_600  # 2025: before this software, so a clock that says less is wrong

_TIME_ERROR = 5
_TIMEX_BYTES = 512  # more than any platform's `struct timex`; all zeros asks without changing anything


def _is_synchronised() -> bool:
    if Path("/run/systemd/timesync/synchronized").exists():
        return True
    return ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) not in (-1, _TIME_ERROR)


def _has_battery_clock() -> bool:
    if platform.machine() == "x86_64":
        return True  # every PC has one, and a virtual machine has its host's
    with suppress(OSError, ValueError):
        # A Pi 5 has the chip but seldom the battery, and then the chip says 1970.
        return abs(int(Path("/sys/class/rtc/rtc0/since_epoch").read_text()) - time.time()) < DAY_S
    return False


def _boot_id() -> str:
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return secrets.token_hex(16)


class DeviceClock:
    def __init__(self, trust: bool | None = None) -> None:
        """Start reading this boot's clock. `trust` overrules the guess at whether the system's clock is right."""
        self.boot_id = _boot_id()
        self._trust = trust
        self._gps_start_s: float | None = None

    def uptime_s(self) -> float:
        return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))

    def system_s(self) -> float:
        return time.time()

    def system_is_right(self) -> bool:
        if self._trust is None and self.system_s() >= EARLIEST_TRUE_TIME_S:
            # Phones and Macs keep their time, and Android kills a process that calls adjtimex.
            self._trust = sys.platform != "linux" or _has_battery_clock() or _is_synchronised() or None
        return bool(self._trust)

    def on_gps_time(self, utc_s: float) -> None:
        if utc_s >= EARLIEST_TRUE_TIME_S:  # an old receiver's week counter wraps, and puts it 19 years back
            self._gps_start_s = utc_s - self.uptime_s()

    def true_start_s(self) -> float | None:
        """Return when this boot began, once that is known."""
        return self.system_s() - self.uptime_s() if self.system_is_right() else self._gps_start_s

    def read(self) -> tuple[float, Boot]:
        """Return the best guess at UTC, and the uptime that goes with it."""
        start_s, uptime_s = self.true_start_s(), self.uptime_s()
        return self.system_s() if start_s is None else start_s + uptime_s, Boot(
            self.boot_id, uptime_s, start_s is not None
        )
