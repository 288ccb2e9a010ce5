"""Reading the login that a device or a WebDAV client sends with each request."""

import base64
from contextlib import suppress


def basic_login(authorization: str) -> tuple[str, str]:
    """Return the user and the password in an Authorization header. Both are empty if it has none."""
    scheme, _, encoded = authorization.partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "basic":
            user, _, password = base64.b64decode(encoded).decode().partition(":")
            return user, password
    return "", ""
