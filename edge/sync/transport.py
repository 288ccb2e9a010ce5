"""A connection to a broker, through paho. It is never resumed: whoever owns it makes another."""

import hashlib
import secrets
import socket
import ssl
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from edge.errors import RefusedError, UnreachableError
from edge.sync.wire import MAX_MESSAGE_BYTES

LOOPBACK = "127.0.0.1"
KEEPALIVE_S = 60
ANSWER_S = 10
# Past this, messages are dropped; their senders notice, and send them again.
MAX_INBOX_BYTES = 128_000_000
_MESSAGE_OVERHEAD_BYTES = 500


class Delivery(NamedTuple):
    topic: str
    payload: bytes
    denied: bool = False  # the hub's own broker reports, on a device's topic, its write to any other


class Transport(Protocol):
    def receive(self, wait_s: float, limit: int) -> list[Delivery]: ...

    def wake(self) -> None: ...

    def publish(self, topic: str, payload: bytes) -> None: ...

    def close(self) -> None: ...


class Inbox:
    """Hands messages, or the error that ended them, from the network's thread to their reader."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: deque[Delivery] = deque()
        self._bytes, self._is_woken = 0, False
        self.error: UnreachableError | None = None

    def put(self, topic: str, payload: bytes, *, denied: bool = False) -> None:
        payload = payload[: MAX_MESSAGE_BYTES + 1]  # enough to be rejected as too large
        with self._changed:
            if self._bytes < MAX_INBOX_BYTES:
                self._waiting.append(Delivery(topic, payload, denied))
                self._bytes += len(topic) + len(payload) + _MESSAGE_OVERHEAD_BYTES
                self._changed.notify()

    def fail(self, error: UnreachableError) -> None:
        with self._changed:
            self.error = self.error or error
            self._changed.notify()

    def wake(self) -> None:
        """End the reader's present or next wait, even if no message has come."""
        with self._changed:
            self._is_woken = True
            self._changed.notify()

    def take(self, wait_s: float, limit: int) -> list[Delivery]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self.error or self._is_woken, wait_s)
            self._is_woken = False
            if self.error and not self._waiting:
                raise self.error
            taken = [self._waiting.popleft() for _ in range(min(limit, len(self._waiting)))]
            self._bytes -= sum(len(topic) + len(payload) + _MESSAGE_OVERHEAD_BYTES for topic, payload, _ in taken)
            return taken


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    tls: bool = False
    fingerprint: str | None = None  # of the one certificate to accept; else the system's authorities decide
    user: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, url: str) -> "Address":
        parts = urlsplit(url.strip())
        tls = parts.scheme == "mqtts"
        user, password = (None if part is None else unquote(part) for part in (parts.username, parts.password))
        return cls(parts.hostname or "", parts.port or (8883 if tls else 1883), tls, None, user, password)

    def __str__(self) -> str:
        """Give its URL, without the password."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"


def pinned_context(fingerprint: str, address: object) -> ssl.SSLContext:
    """Make a TLS context that accepts only the hub's certificate.

    Neither dates nor names are checked, so a clock at 1970 or a hub at a new address changes nothing.
    """

    class PinnedSocket(ssl.SSLSocket):
        def do_handshake(self, block: bool = False) -> None:
            super().do_handshake(block)
            # Before the first byte is sent, which may hold the password.
            if hashlib.sha256(self.getpeercert(binary_form=True) or b"").hexdigest() != fingerprint:
                self.close()
                raise RefusedError(f"{address} is not the hub that this device joined: its certificate differs")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode, context.sslsocket_class = False, ssl.CERT_NONE, PinnedSocket
    return context


class Connection:
    """An MQTT connection. paho's callbacks only fill the inbox: an exception would end its thread unnoticed."""

    def __init__(self, address: Address, topics: Sequence[str], will: Delivery | None = None) -> None:
        self.address = address
        # Only MQTT 5 says when a message is denied. The hub's own broker, like some others, has only 3.1.1.
        if not address.fingerprint:
            with suppress(_HungUpError):
                self._open(MQTTProtocolVersion.MQTTv5, topics, will)
                return
        self._open(MQTTProtocolVersion.MQTTv311, topics, will)

    def _open(self, protocol: MQTTProtocolVersion, topics: Sequence[str], will: Delivery | None) -> None:
        address, inbox, ready = self.address, Inbox(), threading.Event()
        # A new id each time: two copies of one card would otherwise evict each other for ever.
        client_id = f"edgetag-{secrets.token_hex(7)}"
        client = paho.Client(CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False)
        self._client, self._inbox = client, inbox

        def fail(error: UnreachableError) -> None:
            inbox.fail(error)
            ready.set()

        def on_connect(_client: Any, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
            if reason == "Unsupported protocol version":
                fail(_HungUpError(f"{address} does not speak this version of MQTT"))
            elif reason.is_failure:
                fail(self._refusal(reason))
            else:
                client.subscribe([(topic, 0) for topic in topics])

        def on_subscribe(_client: Any, _data: Any, _id: Any, reasons: list[ReasonCode], _properties: Any) -> None:
            if any(reason.is_failure for reason in reasons):
                fail(RefusedError(f"{address} does not let this user read {', '.join(topics)}"))
            ready.set()

        def on_publish(_client: Any, _data: Any, _id: Any, reason: ReasonCode, _properties: Any) -> None:
            if reason.is_failure:
                who = f"user {address.user!r}" if address.user else "a client without a user name"
                fail(RefusedError(f"{address} does not let {who} write to {self._last_topic} ({reason}); see its ACL"))

        def on_disconnect(*_: Any) -> None:
            fail(UnreachableError(f"lost {address}") if ready.is_set() else _HungUpError(f"{address} hung up"))

        client.on_connect, client.on_subscribe, client.on_publish = on_connect, on_subscribe, on_publish
        client.on_disconnect = on_disconnect
        client.on_message = lambda _client, _data, message: inbox.put(message.topic, bytes(message.payload))
        client.on_socket_open = _send_at_once
        client.max_inflight_messages_set(0)
        if address.user is not None:
            client.username_pw_set(address.user, address.password)
        if address.tls:
            pin = address.fingerprint
            client.tls_set_context(pinned_context(pin, address) if pin else ssl.create_default_context())
        if will:
            client.will_set(will.topic, will.payload, qos=1, retain=True)
        try:
            client.connect(address.host, address.port, KEEPALIVE_S)
        except (OSError, UnicodeError) as error:
            raise UnreachableError(f"cannot reach {address}: {getattr(error, 'strerror', None) or error}") from None
        client.loop_start()
        if not ready.wait(ANSWER_S) or inbox.error:
            error_seen = inbox.error or UnreachableError(f"{address} does not answer as an MQTT broker")
            self.close()
            raise error_seen

    def _refusal(self, reason: ReasonCode) -> UnreachableError:
        if reason not in ("Not authorized", "Bad user name or password"):
            return UnreachableError(f"{self.address} refused the connection: {reason}")
        return PasswordError(
            f"{self.address} refused the user name or password"
            if self.address.user
            else f"{self.address} wants a user name and a password; put them in its URL, as user:password@host"
        )

    def receive(self, wait_s: float, limit: int) -> list[Delivery]:
        return self._inbox.take(wait_s, limit)

    def wake(self) -> None:
        self._inbox.wake()

    def publish(self, topic: str, payload: bytes, *, retain: bool = False, qos: int = 1) -> None:
        self._last_topic = topic
        self._client.publish(topic, payload, qos, retain)

    def close(self) -> None:
        """Disconnect, after what has been published has gone out."""
        self._client.disconnect()
        self._client.loop_stop()


def _send_at_once(_client: Any, _data: Any, connected: Any) -> None:
    connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)


class PasswordError(RefusedError):
    """The broker has refused the user name or the password."""


class _HungUpError(UnreachableError):
    """The broker has closed the connection before accepting it."""
