"""Types with limits, and the check of JSON or TOML values against them."""

import re
from typing import Annotated, Any, TypeVar, overload

import msgspec
from msgspec import Meta

from edge.util.text import MAX_TAG_CHARS, clean_text

Checked = TypeVar("Checked")


def matching(pattern: str) -> Meta:
    """Limit text to what matches a pattern from end to end."""
    return Meta(pattern=rf"\A(?:{pattern})\Z")


def length(least: int, most: int) -> Meta:
    """Limit the length of text, bytes, a list or a dict."""
    return Meta(min_length=least, max_length=most)


def between(least: float, most: float) -> Meta:
    """Limit a number."""
    return Meta(ge=least, le=most)


ONE_LINE = matching(r"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]*")

Count = Annotated[int, between(0, 2**53)]  # what every JSON reader keeps exactly
Share = Annotated[float, between(0, 1)]
Name = Annotated[str, length(1, MAX_TAG_CHARS), ONE_LINE]  # of a tag, a label, a place or a person
Line = Annotated[str, length(0, 1000), ONE_LINE]
PhotoId = Annotated[str, matching("[0-9a-f]{32}")]


def check_jpeg(content: bytes) -> bytes:
    """Return a peer's picture, unless it is something else that a browser would be served as one."""
    if not content.startswith(b"\xff\xd8\xff"):
        raise ValueError("a picture that is no JPEG")
    return content


def _reworded(message: str) -> str:
    """Put the field first in one of msgspec's messages, and leave out any pattern."""
    cause, *field = re.split(r" - at (?:`key` in )?`\$\.?", message)
    cause = re.sub(r"matching regex .*", "of another form", cause)
    return clean_text(f"`{field[-1]}: {cause}" if field else cause)[:200]


@overload
def checked(value: object, wanted: type[Checked]) -> Checked: ...
@overload
def checked(value: object, wanted: object) -> Any: ...
def checked(value: object, wanted: object) -> Any:
    """Convert parsed JSON or TOML to a type, or raise `ValueError` with the field and what is wrong with it.

    msgspec's own JSON decoder is not used, since it refuses the escapes in a path that is not UTF-8.
    """
    try:
        return msgspec.convert(value, wanted)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ValueError(_reworded(str(error))) from None


def checked_json(value: object, wanted: object) -> Any:
    """Check parsed JSON against a type, and return it without the fields that the type lacks."""
    return msgspec.to_builtins(checked(value, wanted))
