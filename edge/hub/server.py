"""Running the hub: the broker, sync, Home Assistant's topics and the page, until one fails or it is told to stop."""

import asyncio
import socket
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from edge.engine.background import BackgroundLooks
from edge.errors import EdgetagError
from edge.home_assistant.cameras import CameraPublisher
from edge.home_assistant.household import HouseholdPublisher
from edge.hub import addresses
from edge.hub.broker import EmbeddedBroker
from edge.hub.certificate import Identity, identity_in
from edge.hub.web.app import build_app
from edge.hub.web.logins import Logins
from edge.hub.web.site import Site
from edge.settings import Settings
from edge.sync import wire
from edge.sync.household import Household
from edge.sync.server import SyncServer
from edge.sync.transport import Address, Connection
from edge.util.storage import sole_use

TICK_S = 0.2


@dataclass(frozen=True)
class Started:
    link: str  # logs a browser in
    broker: str
    fingerprint: str


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are the command's to handle


def _web_server(app: ASGIApp, identity: Identity | None) -> uvicorn.Server:
    # No access log: it would wear the card, and hold the login links.
    quiet: dict[str, Any] = {"access_log": False, "log_level": "error", "server_header": False, "proxy_headers": False}
    limits: dict[str, Any] = {"limit_concurrency": 500, "timeout_graceful_shutdown": 3}
    return _Server(
        uvicorn.Config(app, lifespan="off", ws="none", ssl_certfile=identity and identity.path, **quiet, **limits)
    )


class Hub:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._household = Household(settings.home)

    def run(self, stop: threading.Event, on_started: Callable[[Started], None], on_alive: Callable[[], None]) -> None:
        settings, folder = self._settings, self._household.folder
        self._household.create()
        with sole_use(folder / "running.lock") as alone, ExitStack() as stack:
            if not alone:
                raise EdgetagError(f"a hub is already running in {settings.home}")
            identity, hosts = identity_in(folder, addresses.host_names(settings)), addresses.reachable_hosts(settings)
            web = stack.enter_context(addresses.listen(settings.port, lan=settings.lan, option="--port"))
            page = f"{'https' if settings.lan else 'http'}://{hosts[0]}:{web.getsockname()[1]}"
            if settings.broker:
                mqtt, urls = None, self._urls_of(Address.parse(settings.broker))
            else:
                mqtt = stack.enter_context(addresses.listen(settings.mqtt_port, lan=settings.lan, option="--mqtt-port"))
                urls = [str(Address(host, mqtt.getsockname()[1], tls=True)) for host in hosts]
            self._household.announce(urls, identity.fingerprint if mqtt else None, page)
            started = Started(Logins(self._household).link(), urls[0], identity.fingerprint)
            asyncio.run(self._serve(identity, web, mqtt, stop, lambda: on_started(started), on_alive))

    def _urls_of(self, broker: Address) -> list[str]:
        """List the URLs at which devices reach an existing broker.

        A broker on this machine has another name on the devices.
        """
        is_local = broker.host in ("localhost", addresses.LOOPBACK)
        hosts = addresses.reachable_hosts(self._settings) if is_local and self._settings.lan else []
        return [str(Address(host, broker.port, broker.tls)) for host in (*hosts, broker.host)]

    async def _serve(
        self,
        identity: Identity,
        web: socket.socket,
        mqtt: socket.socket | None,
        stop: threading.Event,
        on_started: Callable[[], None],
        on_alive: Callable[[], None],
    ) -> None:
        settings = self._settings
        ha_url = settings.ha_broker or settings.broker
        # Each has a connection of its own, so that a broker which denies one's topics still takes the other's.
        cameras = CameraPublisher(settings, ha_url) if ha_url else None
        publishers: list[HouseholdPublisher | CameraPublisher] = (
            [HouseholdPublisher(settings, ha_url), cameras] if ha_url and cameras else []
        )

        def on_arrival(photo_id: str, age_s: float | None) -> None:
            for publisher in publishers:
                publisher.live_photos.add(photo_id, age_s)

        def home_assistant_trouble() -> str | None:
            return next((publisher.trouble for publisher in publishers if publisher.trouble), None)

        sync_server = SyncServer(settings, on_arrival, cameras.add_camera if cameras else lambda device, name: None)
        second_looks = BackgroundLooks(settings)
        with Site(settings, self._household, sync_server, second_looks, home_assistant_trouble, stop) as site:
            server = _web_server(build_app(site), identity if settings.lan else None)
            jobs: list[Coroutine[Any, Any, None]] = [server.serve([web])]
            jobs += [asyncio.to_thread(publisher.run, stop) for publisher in publishers]
            jobs += [asyncio.to_thread(second_looks.run, stop)]
            listening = []
            if mqtt:
                broker = EmbeddedBroker(self._household)
                listening = [asyncio.create_task(broker.serve(mqtt, identity.server_context()))]
                jobs += [asyncio.to_thread(sync_server.run, lambda: broker, stop)]
            else:
                address, topics = Address.parse(settings.broker or ""), [wire.topic("+", "up")]
                jobs += [asyncio.to_thread(sync_server.run, lambda: Connection(address, topics), stop)]
            tasks = [asyncio.create_task(job) for job in jobs]
            try:
                on_started()
                while not stop.is_set() and not any(task.done() for task in (*tasks, *listening)):
                    on_alive()
                    await asyncio.sleep(TICK_S)
            finally:
                stop.set()
                server.should_exit = True
                await asyncio.wait(tasks)
                for task in listening:
                    task.cancel()
            for outcome in await asyncio.gather(*tasks, *listening, return_exceptions=True):
                if isinstance(outcome, Exception):
                    raise outcome
