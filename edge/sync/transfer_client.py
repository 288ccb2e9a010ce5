"""A device's HTTPS connection to its hub, over which original files travel."""

import base64
import http.client
import json
import socket
import ssl
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from edge.errors import RefusedError, RejectedError, UnreachableError, UnreadableError
from edge.sync.membership import Membership
from edge.sync.messages import Transfers
from edge.sync.transfer_messages import BYTES_PATH, MAX_JSON_BYTES, OfferedFile
from edge.sync.transport import ANSWER_S, pinned_context
from edge.sync.wire import to_json
from edge.util.checked import checked
from edge.util.storage import CHUNK_BYTES
from edge.util.text import clean_text

# A Pi may take minutes to read what it has of a long clip, or to write it to its disk.
PATIENCE_S = 300

Reply = TypeVar("Reply")


class TransferClient:
    """One connection, for one thread at a time. It connects when first used, and again after a failure."""

    def __init__(self, membership: Membership, transfers: Transfers, hosts: Sequence[str]) -> None:
        self.transfers, self._hosts = transfers, hosts
        # With an existing broker, the device was given no fingerprint when it joined.
        self._fingerprint = membership.fingerprint or transfers.fingerprint
        self._login = "Basic " + base64.b64encode(f"{membership.login}:{membership.token}".encode()).decode()
        self._connection: http.client.HTTPSConnection | None = None

    def _connect(self) -> http.client.HTTPSConnection:
        errors = []
        for host in self._hosts:
            address = f"https://{host}:{self.transfers.port}"
            context = pinned_context(self._fingerprint, address)
            connection = http.client.HTTPSConnection(host, self.transfers.port, timeout=ANSWER_S, context=context)
            try:
                connection.connect()
                connection.sock.settimeout(PATIENCE_S)
                return connection
            except (OSError, UnicodeError, RefusedError) as error:
                errors.append(f"{address} ({getattr(error, 'strerror', None) or error})")
        raise UnreachableError(f"cannot reach {errors[0]}; does the hub run with --lan, and is that port open?")

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def interrupt(self) -> None:
        """Make the request in hand fail at once. Any thread may call this."""
        connected = self._connection and self._connection.sock
        if connected:
            with suppress(OSError):
                socket.socket.shutdown(connected, socket.SHUT_RDWR)

    def _request(self, method: str, path: str, body: Iterable[bytes | memoryview], size: int) -> bytes:
        self._connection = connection = self._connection or self._connect()
        try:
            connection.request(method, path, body, {"Authorization": self._login, "Content-Length": str(size)})
            response = connection.getresponse()
            content = response.read(MAX_JSON_BYTES)
        except (OSError, http.client.HTTPException) as error:
            self.close()
            cause = None if isinstance(error, ssl.SSLError) else getattr(error, "strerror", None)
            raise UnreachableError(f"lost the hub: {cause or 'it hung up'}") from None
        except BaseException:
            self.close()
            raise
        if response.status == 200:
            return content
        self.close()
        reason = clean_text(content[:400].decode(errors="replace"))
        # These are about one file, which the next offer sorts out.
        raise (RejectedError if response.status in (409, 422, 507) else UnreachableError)(f"the hub says that {reason}")

    def ask(self, path: str, question: object, reply_type: type[Reply]) -> Reply:
        body = to_json(question)
        try:
            return checked(json.loads(self._request("POST", path, [body], len(body))), reply_type)
        except ValueError as error:
            raise UnreachableError(f"the hub's answer is malformed: {error}") from None

    def send(self, path: Path, file: OfferedFile, offset: int, on_sent: Callable[[int], None]) -> None:
        """Send a file's bytes from `offset` on."""

        def chunks() -> Iterable[memoryview]:
            buffer, left = memoryview(bytearray(CHUNK_BYTES)), file.size - offset
            try:
                with path.open("rb", buffering=0) as source:
                    source.seek(offset)
                    while left and (count := source.readinto(buffer[: min(left, CHUNK_BYTES)])):
                        yield buffer[:count]
                        on_sent(count)
                        left -= count
            except OSError as error:
                raise UnreadableError(f"cannot be read: {error.strerror}") from None
            if left:
                raise UnreadableError("it changed as it was being sent")

        self._request("PUT", f"{BYTES_PATH}{file.sha256}?offset={offset}", chunks(), file.size - offset)
