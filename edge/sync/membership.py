"""Joining a hub, and the keys that a device keeps from that."""

import hashlib
import os
import secrets
import time
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from edge.errors import RefusedError, RejectedError, StorageError, UnreachableError, UsageError
from edge.settings import MEMBERSHIP_FILE, Settings
from edge.sync import wire
from edge.sync.codes import Code
from edge.sync.household import Household
from edge.sync.mdns import MAX_ADDRESSES, find_hub
from edge.sync.messages import Joined, Refused
from edge.sync.secret_file import SecretFile
from edge.sync.transport import ANSWER_S, LOOPBACK, Address, Connection, PasswordError
from edge.util.storage import make_private
from edge.util.text import clean_text


@dataclass(frozen=True)
class Membership:
    login: str
    name: str
    token: str = field(repr=False)
    urls: list[str] = field(repr=False)  # an existing broker's may hold a password
    fingerprint: str | None

    @classmethod
    def load(cls, home: Path) -> "Membership":
        if content := SecretFile(home / MEMBERSHIP_FILE).read():
            return cls(**content)
        raise UsageError("this device has joined no hub; run `edgetag pair NAME` there, then `edgetag join CODE` here")

    def connect(self, moved_to: str | None, *, mdns: bool = False) -> Connection:
        """Connect at the first address that answers. With `mdns`, a hub that is at none is asked for by that."""
        errors: list[UnreachableError] = []
        connection = self._first_to_answer([moved_to] if moved_to else self.urls, errors)
        is_on_the_network = any(Address.parse(url).host != LOOPBACK for url in self.urls)
        if not connection and mdns and self.fingerprint and is_on_the_network and not moved_to:
            # A stranger's answer is not reported, or it could keep the device waiting as a refusal does.
            connection = self._first_to_answer(find_hub(self.fingerprint), [])
        if not connection:
            raise next((error for error in errors if isinstance(error, RefusedError)), errors[0])
        return connection

    def _first_to_answer(self, urls: list[str], errors: list[UnreachableError]) -> Connection | None:
        for address in map(Address.parse, urls):
            if self.fingerprint:
                address = replace(address, tls=True, fingerprint=self.fingerprint, user=self.login, password=self.token)
            try:
                return Connection(address, [wire.topic(self.login, "down")])
            except PasswordError:
                raise  # it is the hub, so its other addresses would say the same
            except UnreachableError as error:
                errors.append(error)
        return None

    def urls_after(self, connection: Connection) -> list[str]:
        """Return the URLs to try next time. A new address of the hub's goes first, and the oldest may be dropped."""
        url = str(connection.address)
        if not self.fingerprint or url in self.urls:
            return self.urls
        numeric = [each for each in self.urls if Address.parse(each).host.replace(".", "").isdigit()]
        return [url, *(each for each in self.urls if each not in numeric[MAX_ADDRESSES - 1 :])]

    def remember_address(self, home: Path, connection: Connection) -> None:
        """Store where the hub was found, so that the next connection need not wait for the old addresses."""
        if (urls := self.urls_after(connection)) != self.urls:
            with suppress(StorageError), SecretFile(home / MEMBERSHIP_FILE).changing() as content:
                if content.get("token") == self.token:  # or it has joined anew meanwhile
                    content["urls"] = urls


def machine_id(home: Path) -> str:
    """Return an id that tells a cloned card from its original. They share everything but the board's serial number."""
    marks = [os.fsencode(home.resolve())]
    for name in ("/sys/firmware/devicetree/base/serial-number", "/etc/machine-id"):
        with suppress(OSError):
            marks.append(Path(name).read_bytes())
    return hashlib.sha256(b" ".join(marks)).hexdigest()[:16]


def join(settings: Settings, text: str) -> Membership:
    """Join a hub with a pairing code, and store the membership.

    `settings.broker` goes before the code's address, and gives this device's user on an existing broker.
    """
    code, token, session = Code.parse(text), secrets.token_hex(16), secrets.token_hex(8)
    if Household(settings.home).names():
        raise UsageError(f"{settings.home} is a hub's own home, and needs no joining; run this on the other device")
    guest = Membership(
        code.login, "", code.secret, [settings.broker] if settings.broker else [*code.urls], code.fingerprint
    )
    file = SecretFile(settings.home / MEMBERSHIP_FILE)
    with file.changing():  # a code must not be spent where its outcome cannot be saved
        make_private(settings.home)
    try:
        connection = guest.connect(None, mdns=settings.mdns and not settings.broker)
    except PasswordError as error:
        if code.fingerprint:
            raise RefusedError(
                "this code has been used or has expired; make another with `edgetag pair NAME`"
            ) from None
        raise RefusedError(f"{error}. Give this device's with --broker") from None
    with closing(connection):
        request = wire.encode("join", session=session, secret=code.secret, token=token)
        name = _answer(connection, code.login, session, request).name
    urls = guest.urls if settings.broker else guest.urls_after(connection)
    membership = replace(guest, name=name, token=token, urls=urls)
    with file.changing() as content:
        content.update(asdict(membership))
    return membership


def _answer(connection: Connection, login: str, session: str, request: bytes) -> Joined:
    """Send a request until the hub answers, once a second: a hub that is just starting has not subscribed yet."""
    deadline = time.monotonic() + ANSWER_S
    while time.monotonic() < deadline:
        connection.publish(wire.topic(login, "up"), request)
        for delivery in connection.receive(1, 100):
            with suppress(RejectedError):
                message = wire.decode(delivery.payload, "down")
                if message.session == session and isinstance(message, Refused):
                    raise RefusedError(clean_text(message.reason))
                if message.session == session and isinstance(message, Joined):
                    return message
    raise UnreachableError(f"no hub answers through {connection.address}; is `edgetag hub` running?")
