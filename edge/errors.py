"""The errors that edgetag raises on purpose. Each message is written for the person who ran the command."""

import re
from pathlib import Path


def without_secrets(text: str) -> str:
    """Cut a URL down to its scheme. A password may be anywhere in it, so the rest of the line goes."""
    return re.sub(
        r"(?i)\b(rtsps?|rtmps?|https?|mqtts?):/\S*[@?=].*|\b(rtsps?):/.*", lambda url: f"{url[1] or url[2]}://...", text
    )


def shown_source(source: str) -> str:
    """Return a source's name for a message, unless it may hold a secret.

    A mistyped URL is not known by its scheme, but may hold a password all the same.
    """
    return "the source" if re.search(r"[@?=]", source) else source


def unexpected(error: Exception) -> str:
    """Describe an error that edgetag did not raise on purpose."""
    return f"unexpected {type(error).__name__}: {error}"


class EdgetagError(Exception):
    """Something stopped the job; the message says what, and what to do about it."""


class UsageError(EdgetagError):
    """An argument or a setting is wrong."""


class UnreadableError(EdgetagError):
    """One file cannot be used. The others are not affected."""


class CutOffError(UnreadableError):
    def __init__(self) -> None:
        super().__init__("cut off: the file ends before its picture does")


class StorageError(EdgetagError):
    """The catalog cannot be written just now, but is not damaged."""


class DiskFullError(StorageError):
    """The disk has no room for the catalog or another file."""


class LibraryError(EdgetagError):
    """The hub's library folder cannot take or give files just now."""


class LibraryFullError(LibraryError):
    """A file would take the library's disk below its floor of free space."""


class DamagedError(EdgetagError):
    """The catalog, or another file in the home folder, no longer holds what was written."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} is damaged ({cause}); `edgetag restore FILE` puts a backup in its place")
        self.cause = cause


class CameraError(EdgetagError):
    """A camera cannot be reached, or has gone away."""


class RejectedError(EdgetagError):
    """One message or record is malformed, or not its sender's to send. The others are not affected."""


class UnreachableError(EdgetagError):
    """The broker or the hub cannot be reached just now."""


class RefusedError(UnreachableError):
    """The broker or the hub has answered, and said no."""
