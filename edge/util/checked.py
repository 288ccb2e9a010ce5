"""Types with limits, and the check of JSON or TOML values against them."""

import re
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from edge.util.text import MAX_TAG_CHARS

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
PhotoId = Annotated[str, matching("[0-9a-f]{32}")]


def checked(value: object, wanted: type[Checked] | Any) -> Checked:
    """Convert parsed JSON or TOML to a type, or raise `ValueError` with the field and what is wrong with it.

    msgspec's own JSON decoder is not used, since it refuses the escapes in a path that is not UTF-8.
    """
    try:
        converted: Checked = msgspec.convert(value, wanted)
    except ValueError as error:
        cause, _, field = str(error).partition(" - at `$")
        cause = re.sub(r"matching regex .*", "of another form", cause)
        raise ValueError(f"`{field.lstrip('.')}: {cause}" if field else cause) from None
    return converted
