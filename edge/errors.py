"""The errors that edgetag raises on purpose. Each message is written for the person who ran the command."""

import re


def without_secrets(text: str) -> str:
    """Cuts a camera's URL down to its scheme. Its password may be anywhere in it, so the rest of the line goes."""
    return re.sub(
        r"(?i)\b(rtsps?|rtmps?|https?):/\S*[@?=].*|\b(rtsps?):/.*", lambda url: f"{url[1] or url[2]}://...", text
    )


class EdgetagError(Exception):
    """Something stopped the job; the message says what, and what to do about it."""


class UsageError(EdgetagError):
    """An argument or a setting is wrong."""


class UnreadableError(EdgetagError):
    """One file cannot be used. The others are not affected."""


class CutOffError(UnreadableError):
    def __init__(self) -> None:
        super().__init__("cut off: the file ends before its picture does")


class CameraError(EdgetagError):
    """A camera cannot be reached, or has gone away."""
