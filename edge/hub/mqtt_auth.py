"""Checking each MQTT client's password and topics before amqtt sees its packets.

amqtt takes over a session before it has checked the password, reads a packet of any size, applies no ACL to a will, and
hands retained messages to every client. With an ACL plugin it also drops messages while another client comes or goes.
So it is shown only a client that has logged in, under a fresh id and without a will, and the ACL is applied here.
"""

import asyncio
import io
import secrets
from typing import NamedTuple

from amqtt.adapters import BufferReader, ReaderAdapter
from amqtt.mqtt.connect import ConnectPacket

from edge.sync import wire
from edge.sync.transport import Inbox

LOGIN_S = 10
MAX_SILENCE_S = 600
MAX_CONTROL_BYTES = 4096

_CONNECT, _PUBLISH, _SUBSCRIBE = 1, 3, 8
_RETAIN, _QOS = 0b0001, 0b0110
_MQTT_3_1_1 = 4
_USER_AND_CLEAN_SESSION = 0b1000_0010
_MAX_PUBLISH_BYTES = wire.MAX_MESSAGE_BYTES + MAX_CONTROL_BYTES


class Caller(NamedTuple):
    user: str
    password: str
    silence_s: float


class TurnedAwayError(Exception):
    def __init__(self, connack_code: int | None = None) -> None:
        self.answer = b"" if connack_code is None else bytes([0x20, 2, 0, connack_code])


def _packet(first_byte: int, body: bytes) -> bytes:
    header, size = bytearray([first_byte]), len(body)
    while size > 127:
        header.append(size & 127 | 128)
        size >>= 7
    return bytes([*header, size]) + body


def _text(value: str) -> bytes:
    return len(value.encode()).to_bytes(2) + value.encode()


async def _read_packet(stream: asyncio.StreamReader, max_publish_bytes: int) -> tuple[int, bytes]:
    """Read one MQTT packet, and return its first byte and its body.

    Of a message that is too large, only enough is kept for the hub to reject it as such.
    """
    first_byte, size = (await stream.readexactly(1))[0], 0
    for shift in (0, 7, 14, 21):
        digit = (await stream.readexactly(1))[0]
        size |= (digit & 127) << shift
        if digit < 128:
            break
    if size > MAX_CONTROL_BYTES and not (max_publish_bytes and first_byte >> 4 == _PUBLISH):
        raise TurnedAwayError
    body = await stream.readexactly(min(size, max(max_publish_bytes, MAX_CONTROL_BYTES)))
    for start in range(len(body), size, _MAX_PUBLISH_BYTES):
        await stream.readexactly(min(size - start, _MAX_PUBLISH_BYTES))
    return first_byte, body


async def ask_who(stream: asyncio.StreamReader) -> Caller:
    first_byte, body = await asyncio.wait_for(_read_packet(stream, 0), LOGIN_S)
    if first_byte >> 4 != _CONNECT:
        raise TurnedAwayError
    if not body.startswith(_text("MQTT") + bytes([_MQTT_3_1_1])):
        raise TurnedAwayError(1)
    try:
        packet = await ConnectPacket.from_stream(BufferReader(_packet(first_byte, body)))
    except Exception:  # amqtt raises many kinds over a malformed packet
        raise TurnedAwayError from None
    silence_s = min(1.5 * packet.keep_alive or MAX_SILENCE_S, MAX_SILENCE_S)
    return Caller(packet.username or "", packet.password or "", silence_s)


class CheckedReader(ReaderAdapter):  # type: ignore[misc]
    def __init__(self, stream: asyncio.StreamReader, caller: Caller, inbox: Inbox) -> None:
        self._stream, self._caller, self._inbox = stream, caller, inbox
        header = _text("MQTT") + bytes([_MQTT_3_1_1, _USER_AND_CLEAN_SESSION, 0, 0])
        self._current = io.BytesIO(_packet(_CONNECT << 4, header + _text(secrets.token_hex(8)) + _text(caller.user)))

    async def read(self, n: int = -1) -> bytes:
        if (data := self._current.read(n)) or n == 0:
            return data
        try:
            first_byte, body = await asyncio.wait_for(
                _read_packet(self._stream, _MAX_PUBLISH_BYTES), self._caller.silence_s
            )
        except (OSError, EOFError, TurnedAwayError):
            return b""  # which amqtt takes as the end of the connection
        if first_byte >> 4 == _PUBLISH:
            first_byte, body = first_byte & ~_RETAIN, self._deliver(first_byte, body)
        elif first_byte >> 4 == _SUBSCRIBE:
            body = self._own_filters(body)
        self._current = io.BytesIO(_packet(first_byte, body))
        return self._current.read(n)

    def _deliver(self, first_byte: int, body: bytes) -> bytes:
        """Hand a published payload straight to the hub, its only reader, and return the rest for amqtt to confirm."""
        own, after_topic = wire.topic(self._caller.user, "up"), 2 + int.from_bytes(body[:2])
        start = after_topic + (2 if first_byte & _QOS else 0)
        is_allowed = body.startswith(_text(own))
        self._inbox.put(own, body[start:] if is_allowed else b"", denied=not is_allowed)
        return _text(own) + body[after_topic:start]

    def _own_filters(self, body: bytes) -> bytes:
        """Make any filter but the device's own invalid, so that the client hears which were refused."""
        own, checked, at = _text(wire.topic(self._caller.user, "down")), [body[:2]], 2
        while at < len(body):
            checked.append((own if body.startswith(own, at) else _text("#/")) + b"\0")  # at QoS 0
            at += 3 + int.from_bytes(body[at : at + 2])
        return b"".join(checked)

    def feed_eof(self) -> None:
        self._stream.feed_eof()
