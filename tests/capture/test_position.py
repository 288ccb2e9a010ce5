import os
import signal
import subprocess
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import reduce

import pytest

from edge import Settings
from edge.capture.position import Locator
from edge.clocks.system_clock import DeviceClock
from tests.live import StillLife, Watch
from tests.support import program
from tools.rig import free_port, until

START = datetime(2026, 5, 9, 10, 0, tzinfo=UTC)


def nmea(second):
    """A receiver on the quay in Monaco."""
    now = START + timedelta(seconds=second)
    place = "4343.9500,N,00725.1400,E"
    for body in (
        f"GPRMC,{now:%H%M%S}.00,A,{place},0.0,0.0,{now:%d%m%y},,,A",
        f"GPGGA,{now:%H%M%S}.00,{place},1,08,0.9,5.0,M,48.0,M,,",
    ):
        yield f"${body}*{reduce(int.__xor__, body.encode()):02X}\r\n"


@contextmanager
def gpsd(tmp_path, port):
    (tmp_path / "track.nmea").write_text("".join(line for second in range(300) for line in nmea(second)), newline="")
    # Debian's gpsfake needs Debian's Python, and finds gpsd on the path.
    environment = os.environ | {"PATH": "/usr/sbin:/usr/bin", "TMPDIR": str(tmp_path)}
    command = [program("gpsfake"), "-q", "-t", "-n", "-c", "0.1", "-P", str(port), tmp_path / "track.nmea"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, start_new_session=True, **quiet) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def test_a_dead_gpsd_is_named_and_a_live_one_gives_position_and_true_time(home, pack, tmp_path):
    port = free_port()
    settings = Settings(home=home, position="gpsd", gpsd=f"127.0.0.1:{port}", interval_s=0, trust_clock=False)
    with Watch(settings, StillLife) as watch:
        until(lambda: watch.has_said(f"gpsd at 127.0.0.1:{port} does not answer (Connection refused)"))
        blind = watch.shoot()
        with gpsd(tmp_path, port):
            until(lambda: watch.has_said("gpsd gives positions again"))
            until(lambda: watch.events()[-1].event.start.date() == START.date())
            located = watch.shoot()
    assert (blind.lat, blind.clock) == (None, "reset")
    assert (located.lat, located.lon) == pytest.approx((43.7325, 7.419))
    assert (located.position_source, located.clock, f"{located.taken:%F %H}") == ("gpsd", "set", "2026-05-09 12")


def test_a_stale_fix_a_missing_fix_and_a_wrapped_week_are_not_used(monkeypatch):
    clock = DeviceClock(trust=False)
    with closing(Locator(Settings(), clock, print)) as locator:
        locator.source = "gpsd"
        locator._on_report({"class": "TPV", "mode": 1, "lat": 1.0, "lon": 2.0, "time": "2026-05-09T10:00:00Z"})
        assert (locator.position(), clock.true_start_s()) == (None, None)
        locator._on_report({"class": "TPV", "mode": 2, "lat": 1.0, "lon": 2.0, "time": "2006-09-23T10:00:00Z"})
        assert (locator.position(), clock.true_start_s()) == ((1, 2), None)
        later = time.monotonic() + 31
        monkeypatch.setattr(time, "monotonic", lambda: later)
        assert locator.position() is None
