"""A small JSON file that only its owner may read, shared by several threads and processes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edge.errors import EdgetagError
from edge.util.storage import locked, os_errors_as_storage_errors, replace_file

FORMAT = 1


class SecretFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._cached: tuple[object, dict[str, Any]] = (None, {})

    def read(self) -> dict[str, Any]:
        """Read the content, which is empty if there is no file."""
        try:
            content: dict[str, Any] = json.loads(self.path.read_bytes())
            if content.pop("format") != FORMAT:
                raise EdgetagError(f"{self.path} was written by a newer edgetag; upgrade to open it")
        except FileNotFoundError:
            return {}
        except (ValueError, KeyError, TypeError, AttributeError):
            raise EdgetagError(
                f"{self.path} is damaged; put a copy in its place, or delete it and pair again"
            ) from None
        return content

    def version(self) -> tuple[int, ...] | None:
        """Return a value that changes whenever the content does, and is cheap to ask for."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    def cached(self) -> dict[str, Any]:
        """Return the content, read again only if the file has changed. The caller must not change it."""
        if (version := self.version()) != self._cached[0]:
            self._cached = version, self.read()
        return self._cached[1]

    @contextmanager
    def changing(self) -> Iterator[dict[str, Any]]:
        with os_errors_as_storage_errors(self.path):
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self.path.parent):
            content = self.read()
            yield content
            if content != self.read():
                with os_errors_as_storage_errors(self.path):
                    replace_file(self.path, json.dumps({"format": FORMAT} | content, indent=1).encode(), mode=0o600)
