"""Running the hub: the broker, sync, Home Assistant's topics and the page, until one fails or it is told to stop."""

import asyncio
import socket
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import uvicorn
from starlette.types import ASGIApp

from edge.catalog.database import Database
from edge.engine.background import BackgroundLooks
from edge.errors import EdgetagError
from edge.home_assistant.cameras import CameraPublisher
from edge.home_assistant.household import HouseholdPublisher
from edge.hub import addresses
from edge.hub.broker import EmbeddedBroker
from edge.hub.certificate import Identity, PageCertificate, identity_in
from edge.hub.library_keeper import LibraryKeeper
from edge.hub.mdns import follow_addresses
from edge.hub.transfer_server import TransferServer
from edge.hub.web.app import build_app
from edge.hub.web.logins import Logins
from edge.hub.web.site import Site
from edge.settings import Settings
from edge.sync import wire
from edge.sync.household import Household
from edge.sync.messages import Transfers
from edge.sync.server import SyncServer
from edge.sync.transport import LOOPBACK, Address, Connection
from edge.util.activity import ACTIVITY, IDLE_S
from edge.util.storage import sole_use

NOTICE_S = 0.25  # how soon another process's commit is noticed
MAX_THREADS = 12


@dataclass(frozen=True)
class Started:
    link: str  # logs a browser in
    broker: str
    fingerprint: str


class _Server(uvicorn.Server):
    stopped: "asyncio.Future[None]"

    async def main_loop(self) -> None:
        """Renew the Date header each second. uvicorn's own loop wakes ten times as often."""
        while not self.stopped.done():
            await self.on_tick(0)
            await asyncio.wait([self.stopped], timeout=1)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are the command's to handle


def _web_server(app: ASGIApp, certificate: PageCertificate | None) -> _Server:
    # No access log: it would wear the card, and hold the login links.
    quiet: dict[str, Any] = {"access_log": False, "log_level": "error", "server_header": False, "proxy_headers": False}
    limits: dict[str, Any] = {"limit_concurrency": 500, "timeout_graceful_shutdown": 3}
    chain, key = certificate.paths if certificate else (None, None)
    return _Server(
        uvicorn.Config(app, lifespan="off", ws="none", ssl_certfile=chain, ssl_keyfile=key, **quiet, **limits)
    )


def _notice_commits(settings: Settings, stop: threading.Event) -> None:
    with closing(Database(settings)) as db:
        while not stop.wait(NOTICE_S):
            with suppress(EdgetagError):  # each thread reports a damaged catalog in its own way
                db.notice_commits()


class _Listeners(NamedTuple):
    web: socket.socket
    mqtt: socket.socket | None  # `None` with an existing broker
    originals: socket.socket

    @property
    def mqtt_port(self) -> int | None:
        return self.mqtt.getsockname()[1] if self.mqtt else None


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
            identity = identity_in(folder, addresses.host_names(settings))
            web = stack.enter_context(addresses.listen(settings.port, lan=settings.lan, option="--port"))
            certificate = PageCertificate(settings, identity) if settings.lan or settings.certificate else None
            mqtt = None
            if not settings.broker:
                mqtt = stack.enter_context(addresses.listen(settings.mqtt_port, lan=settings.lan, option="--mqtt-port"))
            listeners = _Listeners(web, mqtt, stack.enter_context(addresses.listen_for_originals(settings)))
            urls = self._record_addresses(identity, listeners)
            started = Started(Logins(self._household).link(), urls[0], identity.fingerprint)
            asyncio.run(self._serve(identity, certificate, listeners, stop, lambda: on_started(started), on_alive))

    def _record_addresses(self, identity: Identity, listeners: _Listeners) -> list[str]:
        """Store where the hub now is, for pairing codes and links, and return its broker's URLs."""
        settings, hosts = self._settings, addresses.reachable_hosts(self._settings)
        # A certificate of the user's own is for a name, and not for an address.
        host = settings.hub_names[0] if settings.certificate and settings.hub_names else hosts[0]
        page = (
            f"{'https' if settings.lan or settings.certificate else 'http'}://{host}:{listeners.web.getsockname()[1]}"
        )
        page = settings.public_url.rstrip("/") if settings.public_url else page
        if listeners.mqtt_port:
            urls = [str(Address(host, listeners.mqtt_port, tls=True)) for host in hosts]
        else:
            urls = self._urls_of(Address.parse(settings.broker or ""))
        self._household.announce(urls, identity.fingerprint if listeners.mqtt_port else None, page)
        return urls

    def _urls_of(self, broker: Address) -> list[str]:
        """List the URLs at which devices reach an existing broker.

        A broker on this machine has another name on the devices.
        """
        is_local = broker.host in ("localhost", LOOPBACK)
        hosts = addresses.reachable_hosts(self._settings) if is_local and self._settings.lan else []
        return [str(Address(host, broker.port, broker.tls)) for host in (*hosts, broker.host)]

    async def _serve(
        self,
        identity: Identity,
        certificate: PageCertificate | None,
        listeners: _Listeners,
        stop: threading.Event,
        on_started: Callable[[], None],
        on_alive: Callable[[], None],
    ) -> None:
        settings, (web, mqtt, originals) = self._settings, listeners
        # Each of these jobs keeps a thread for as long as the hub runs.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(MAX_THREADS))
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

        hosts = tuple(addresses.reachable_hosts(settings))
        transfers = Transfers(hosts, originals.getsockname()[1], identity.fingerprint, mb_s=settings.upload_mb_s)
        on_camera = cameras.add_camera if cameras else lambda device, name: None
        sync_server = SyncServer(settings, on_arrival, on_camera, transfers)
        second_looks, library = BackgroundLooks(settings), LibraryKeeper(settings)
        transfer_server = TransferServer(originals, identity.server_context(), settings, self._household, library)
        with Site(settings, self._household, sync_server, second_looks, library, home_assistant_trouble, stop) as site:
            server = _web_server(build_app(site), certificate)
            # This task ends when `stop` is set, so the event loop's servers can wait for it.
            server.stopped = stopped = asyncio.create_task(asyncio.to_thread(_notice_commits, settings, stop))
            jobs: list[Coroutine[Any, Any, None]] = [server.serve([web]), transfer_server.serve(stopped)]
            jobs += [asyncio.to_thread(publisher.run, stop) for publisher in publishers]
            jobs += [asyncio.to_thread(run, stop) for run in (second_looks.run, library.run, library.run_on_clips)]
            if settings.lan:
                on_change = partial(self._record_addresses, identity, listeners)
                port = listeners.mqtt_port if settings.mdns else None
                jobs += [asyncio.to_thread(follow_addresses, identity.fingerprint, port, on_change, stop)]
            listening = []
            if mqtt:
                broker = EmbeddedBroker(self._household)
                listening = [asyncio.create_task(broker.serve(mqtt, identity.server_context()))]
                jobs += [asyncio.to_thread(sync_server.run, lambda: broker, stop)]
            else:
                address, topics = Address.parse(settings.broker or ""), [wire.topic("+", "up")]
                jobs += [asyncio.to_thread(sync_server.run, lambda: Connection(address, topics), stop)]
            tasks = [stopped, *map(asyncio.create_task, jobs)]
            try:
                on_started()
                while not stop.is_set() and not any(task.done() for task in (*tasks, *listening)):
                    on_alive()
                    if certificate and server.started and server.config.ssl:
                        certificate.renew(server.config.ssl)
                    await asyncio.wait([*tasks, *listening], timeout=IDLE_S, return_when=asyncio.FIRST_COMPLETED)
            finally:
                ACTIVITY.stop(stop)
                await asyncio.wait(tasks)
                for task in listening:
                    task.cancel()
            for outcome in await asyncio.gather(*tasks, *listening, return_exceptions=True):
                if isinstance(outcome, Exception):
                    raise outcome
