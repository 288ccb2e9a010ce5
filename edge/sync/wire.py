"""Topics and messages."""

import json
from typing import Any

from edge.catalog.change_log import Direction
from edge.errors import RejectedError
from edge.sync.shapes import Shape, anything, checked, fields, flag, list_of, matching, optional, text, whole

VERSION = 1
MAX_MESSAGE_BYTES = 256_000
MAX_RECORDS = 2000
MAX_COUNT = 2**53  # what every JSON reader keeps exactly
LOGIN_PATTERN = r"[a-z0-9][a-z0-9_-]{0,39}"

Message = dict[str, Any]

count = whole(0, MAX_COUNT)
_word = matching(r"[A-Za-z0-9_-]{1,64}")
_reason = text(300)

_BOTH: dict[str, Shape] = {
    "batch": fields(
        session=_word, after=count, through=count, backlog=count, records=list_of(anything, 0, MAX_RECORDS)
    ),
    "ack": fields(session=_word, through=count, rejected=optional(list_of(_reason, 0, MAX_RECORDS))),
}
_MESSAGES: dict[Direction, dict[str, Shape]] = {
    "up": {
        "join": fields(session=_word, secret=_word, token=_word),
        "hello": fields(
            session=_word,
            token=_word,
            machine=_word,
            epoch=_word,
            acknowledged=count,
            hub_epoch=optional(_word),
            received=count,
        ),
        "ping": fields(session=_word, number=count, received=count, backlog=count),
        "bye": fields(session=_word),
    }
    | _BOTH,
    "down": {
        "joined": fields(session=_word, name=text(64)),
        "welcome": fields(
            session=_word, epoch=_word, up_from=count, down_from=count, notice=optional(_reason), member=optional(_word)
        ),
        "pong": fields(session=_word, number=count, sent=count, backlog=count),
        "reset": fields(session=optional(_word)),
        "refused": fields(session=_word, reason=_reason, temporary=optional(flag)),
        "rejected": fields(session=optional(_word), reason=_reason),
    }
    | _BOTH,
}


def topic(login: str, direction: Direction) -> str:
    return f"edgetag/devices/{login}/{direction}"


def login_in(topic_name: str) -> str:
    return topic_name.split("/")[2]


def to_json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def encode(kind: str, **content: object) -> bytes:
    return to_json({"v": VERSION, "type": kind, **content})


def encode_batch(records: list[bytes], **content: object) -> bytes:
    return b'%b,"records":[%b]}' % (encode("batch", **content)[:-1], b",".join(records))


def decode(payload: bytes, direction: Direction) -> Message:
    if len(payload) > MAX_MESSAGE_BYTES:
        raise RejectedError(f"a message over {MAX_MESSAGE_BYTES // 1000} kB")
    try:
        message = json.loads(payload)
    except (ValueError, RecursionError):
        raise RejectedError("a message that is not JSON") from None
    if isinstance(message, dict) and message.get("v") != VERSION:
        raise RejectedError(f"a message of another version than {VERSION}; run one release of edgetag everywhere")
    return checked(message, "type", _MESSAGES[direction], "a malformed message")
