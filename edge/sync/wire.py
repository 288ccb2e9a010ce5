"""MQTT topics, and messages to and from bytes."""

import json
from typing import Literal, overload

import msgspec

from edge.catalog.change_log import Direction
from edge.errors import RejectedError
from edge.sync.messages import Down, Up
from edge.util.checked import checked

VERSION = 1
MAX_MESSAGE_BYTES = 256_000
LOGIN_PATTERN = r"[a-z0-9][a-z0-9_-]{0,39}"


def topic(login: str, direction: Direction) -> str:
    return f"edgetag/devices/{login}/{direction}"


def login_in(topic_name: str) -> str:
    return topic_name.split("/")[2]


def to_json(value: object) -> bytes:
    """Encode a value as JSON, with bytes in base64."""
    return json.dumps(msgspec.to_builtins(value), separators=(",", ":")).encode()


def encode(kind: str, **content: object) -> bytes:
    return to_json({"v": VERSION, "type": kind, **content})


def encode_batch(records: list[bytes], **content: object) -> bytes:
    return b'%b,"records":[%b]}' % (encode("batch", **content)[:-1], b",".join(records))


@overload
def decode(payload: bytes, direction: Literal["up"]) -> Up: ...
@overload
def decode(payload: bytes, direction: Literal["down"]) -> Down: ...
def decode(payload: bytes, direction: Direction) -> Up | Down:
    """Parse and check a message, or raise `RejectedError`."""
    if len(payload) > MAX_MESSAGE_BYTES:
        raise RejectedError(f"a message over {MAX_MESSAGE_BYTES // 1000} kB")
    try:
        message = json.loads(payload)
    except (ValueError, RecursionError):
        raise RejectedError("a message that is not JSON") from None
    if isinstance(message, dict) and message.get("v") != VERSION:
        raise RejectedError(f"a message of another version than {VERSION}; run one release of edgetag everywhere")
    try:
        decoded: Up | Down = checked(message, Up if direction == "up" else Down)
    except ValueError as error:
        raise RejectedError(f"a malformed message: {error}") from None
    return decoded
