"""The code that `pair` prints and `join` takes: where the hub is, how to know it, and a secret that works once."""

import base64
import re
import zlib
from contextlib import suppress
from typing import NamedTuple

from edge.errors import UsageError
from edge.sync.wire import LOGIN_PATTERN

SECRET_BYTES = 12
_FORMAT = 1
_FINGERPRINT_BYTES = 32
_CHECK_BYTES = 4


class Code(NamedTuple):
    login: str
    secret: str  # in hexadecimal, like the fingerprint
    fingerprint: str | None  # `None` where the broker is not the hub's own
    urls: tuple[str, ...]

    def __str__(self) -> str:
        """Encode it in letters and digits alone, so that a shell leaves it be and a double click selects it."""
        pinned = bytes.fromhex(self.fingerprint or "")
        body = bytes([_FORMAT, len(pinned)]) + bytes.fromhex(self.secret) + pinned
        body += zlib.compress(" ".join([self.login, *self.urls]).encode(), wbits=-15)
        return base64.b32encode(body + zlib.crc32(body).to_bytes(_CHECK_BYTES)).decode().rstrip("=").lower()

    @classmethod
    def parse(cls, text: str) -> "Code":
        letters = re.sub(r"[\s\"'-]", "", text[:2000])
        with suppress(ValueError, IndexError, zlib.error):
            data = base64.b32decode(letters + "=" * (-len(letters) % 8), casefold=True)
            body, start = data[:-_CHECK_BYTES], 2 + SECRET_BYTES
            if zlib.crc32(body).to_bytes(_CHECK_BYTES) == data[-_CHECK_BYTES:] and body[1] in (0, _FINGERPRINT_BYTES):
                if body[0] != _FORMAT:
                    raise UsageError("that code is from a newer edgetag; upgrade this device")
                login, *urls = zlib.decompress(body[start + body[1] :], wbits=-15).decode().split()
                if re.fullmatch(LOGIN_PATTERN, login) and urls:
                    return cls(login, body[2:start].hex(), body[start : start + body[1]].hex() or None, tuple(urls))
        raise UsageError("that is not a whole pairing code; copy all that `edgetag pair NAME` printed on the hub")
