"""A real hub on a thread of the test, and devices that sync with it over loopback."""

import json
import ssl
import threading
from contextlib import closing, suppress
from dataclasses import replace

import httpx

from edge import Engine, Settings
from edge.errors import UnreachableError
from edge.hub.server import Hub
from edge.sync import wire
from edge.sync.device import Syncer
from edge.sync.household import Household, login_of
from edge.sync.membership import Membership, join, machine_id
from tools.rig import HUB_USER, free_port, until


class Device(Engine):
    def sync(self, **overrides):
        with closing(Syncer(replace(self.settings, **overrides))) as syncer:
            return syncer.sync()


class Home:
    """With `mosquitto`, sync goes through it; else through the hub's own broker."""

    def __init__(self, folder, mosquitto=None, **settings):
        self.folder, self.mosquitto = folder, mosquitto
        ports = {"port": free_port(), "mqtt_port": free_port()}
        broker = mosquitto and mosquitto.url(HUB_USER)
        self.settings = Settings(
            folder / "hub", **{"device": "hub", "timezone": "UTC", "broker": broker} | ports | settings
        )
        self.household, self._open = Household(self.settings.home), []

    def __enter__(self):
        self._stop, self._error, started = threading.Event(), None, []

        def run():
            try:
                Hub(self.settings).run(self._stop, started.append, lambda: None)
            except Exception as error:
                self._error = error
                raise

        self._thread = threading.Thread(target=run)
        self._thread.start()
        until(lambda: started or self._error)
        assert started, self._error
        self.link, self.hub = started[0].link, Engine(self.settings)
        return self

    def stop(self):
        self._stop.set()
        self._thread.join()
        self.hub.close()
        assert self._error is None

    start = __enter__

    def __exit__(self, *_):
        for each in self._open:
            each.close()
        self.stop()

    def device(self, name, folder=None, member=None, originals=None):
        """Opens it, and pairs it unless it has been."""
        settings = Settings(self.folder / (folder or login_of(name)), timezone="UTC")
        if not (settings.home / "membership.json").exists():
            broker = self.mosquitto and self.mosquitto.url(login_of(name))
            join(replace(settings, broker=broker), str(self.household.invite(name, member, originals=originals)))
        self._open.append(Device(settings))
        return self._open[-1]

    def browser(self):
        """Logged in."""
        trusting = ssl.create_default_context(cafile=self.household.folder / "identity.pem")
        trusting.check_hostname = False
        address = f"{self.link.partition(':')[0]}://127.0.0.1:{self.settings.port}"
        self._open.append(httpx.Client(base_url=address, verify=trusting, follow_redirects=True, trust_env=False))
        assert self._open[-1].get("/login?" + self.link.partition("?")[2]).status_code == 200
        return self._open[-1]

    def client(self, device):
        self._open.append(RawClient(device.settings.home))
        return self._open[-1]


class RawClient:
    """Speaks the protocol by hand, as a paired device."""

    def __init__(self, home):
        self.member, self.sent = Membership.load(home), 0
        self.link = self.member.connect(None)
        place = {"epoch": "raw", "acknowledged": 0, "received": 0}
        self.say("hello", token=self.member.token, machine=machine_id(home), **place)
        self.hear("welcome")

    def send(self, payload):
        self.link.publish(wire.topic(self.member.login, "up"), payload)

    def say(self, kind, **content):
        self.send(wire.encode(kind, session="raw", **content))

    def hear(self, kind):
        def next_message():
            messages = [json.loads(delivery.payload) for delivery in self.link.receive(0.1, 1)]
            return next((message for message in messages if message["type"] == kind), None)

        return until(next_message, every_s=0)

    def batch(self, *records):
        """Returns the hub's reasons for rejecting any."""
        self.sent += 1
        self.say("batch", after=self.sent - 1, through=self.sent, backlog=0, records=records)
        return self.hear("ack")["rejected"]

    def is_cut_off(self):
        with suppress(UnreachableError):
            self.link.receive(0.05, 10)
            return False
        return True

    def close(self):
        self.link.close()
