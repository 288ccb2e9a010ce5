"""WebDAV at /dav/LOGIN/, through WsgiDAV: the checks before it, and one instance of it for each client."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, cast
from urllib.parse import unquote, urlsplit

from a2wsgi import WSGIMiddleware
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge.catalog.database import Database
from edge.features import open_catalog
from edge.hub.basic_auth import basic_login
from edge.hub.library_keeper import LibraryKeeper
from edge.ingest.uploads import TOO_LARGE
from edge.originals.folder import MAX_FILE_BYTES
from edge.originals.names import is_plain_name
from edge.settings import Settings
from edge.sync.household import WEBDAV_PATH, Household, device_id
from edge.util.storage import CHUNK_BYTES

MAX_XML_BYTES = 100_000
WORKERS = 8
SILENCE_S = 60


def is_webdav(path: str) -> bool:
    return f"{path}/".startswith(f"{WEBDAV_PATH}/")


def _is_within(path: str, login: str) -> bool:
    """Whether a path is in a client's own folder, and names nothing but folders and a file there."""
    own = f"{WEBDAV_PATH}/{login}/"
    return f"{path}/".startswith(own) and all(is_plain_name(name) for name in path[len(own) :].split("/") if name)


class WebDav:
    """The ASGI application behind /dav/."""

    def __init__(self, settings: Settings, household: Household, keeper: LibraryKeeper) -> None:
        self._settings, self._household, self._keeper = settings, household, keeper
        self._asgi = cast(ASGIApp, WSGIMiddleware(cast(Any, self._wsgi), WORKERS))
        self._apps: dict[tuple[str, str], Any] = {}
        self._idle: list[Database] = []
        self._lock = threading.Lock()

    def close(self) -> None:
        for db in self._idle:
            db.close()

    def _app_of(self, login: str) -> Any:
        """Return a client's own instance, so that it shares neither locks nor properties with another."""
        from wsgidav.error_printer import ErrorPrinter
        from wsgidav.request_resolver import RequestResolver
        from wsgidav.wsgidav_app import WsgiDAVApp

        from edge.hub.webdav_provider import Provider

        name = self._household.names().get(login, login)
        with self._lock:
            if (login, name) not in self._apps:
                logging.getLogger("wsgidav").setLevel(logging.CRITICAL)  # it logs a traceback for each broken upload
                self._apps[login, name] = WsgiDAVApp(
                    {
                        "provider_mapping": {f"{WEBDAV_PATH}/{login}": Provider(device_id(login), name, self._keeper)},
                        "middleware_stack": [ErrorPrinter, RequestResolver],
                        "property_manager": True,
                        "mutable_live_props": ["{DAV:}getlastmodified"],
                        "block_size": CHUNK_BYTES,
                        "suppress_version_info": True,
                        "logging": {"enable": False},
                        "verbose": 0,
                    }
                )
            return self._apps[login, name]

    def _wsgi(self, environ: dict[str, Any], start_response: Any) -> Iterator[bytes]:
        from edge.hub.webdav_provider import DATABASE

        login = basic_login(environ["HTTP_AUTHORIZATION"])[0]
        try:
            db = self._idle.pop()
        except IndexError:
            db = open_catalog(self._settings)
        try:
            yield from self._app_of(login)(
                environ | {DATABASE: db, "wsgidav.user_name": login, "wsgidav.auth.user_name": login}, start_response
            )
        finally:
            self._idle.append(db)

    def _refusal(self, scope: Scope, headers: Headers) -> Response | None:
        login, password = basic_login(headers.get("authorization", ""))
        if not self._household.may_use_webdav(login, password):
            challenge = {"WWW-Authenticate": 'Basic realm="edgetag", charset="UTF-8"'}
            return PlainTextResponse("Log in with what `edgetag pair NAME --webdav` has printed.", 401, challenge)
        paths = [scope["path"], *(unquote(each) for each in headers.getlist("destination"))]
        if not all(_is_within(path, login) for path in paths):
            return PlainTextResponse(f"This login has only {WEBDAV_PATH}/{login}/.", 403)
        length, is_upload = headers.get("content-length", "0"), scope["method"] == "PUT"
        if int(length) > (MAX_FILE_BYTES if is_upload else MAX_XML_BYTES):
            return PlainTextResponse(f"Too large: {TOO_LARGE}, and any other request 100 kB.", 413)
        if "transfer-encoding" in headers and not is_upload:
            return PlainTextResponse("This request needs a length.", 411)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = MutableHeaders(scope=scope)
        # Behind a proxy, the client knows the hub by another scheme and name than the hub sees.
        if "destination" in headers:
            with suppress(ValueError):
                headers["destination"] = urlsplit(headers["destination"], allow_fragments=False).path
        if refusal := self._refusal(scope, headers):
            return await refusal(scope, receive, send)
        is_cut_off = False

        async def receive_whole() -> Message:
            """Pass on the body. A connection that is lost must not look like its end."""
            nonlocal is_cut_off
            message: Message = {"type": "http.disconnect"}
            if not is_cut_off and not self._refusal(scope, headers):  # `unpair` cuts a long clip short
                with suppress(TimeoutError):
                    message = await asyncio.wait_for(receive(), SILENCE_S)
            if message["type"] == "http.disconnect" and not is_cut_off:
                is_cut_off = True
                raise ConnectionResetError
            return message

        with suppress(ConnectionResetError):
            await self._asgi(scope, receive_whole, send)
        return None
