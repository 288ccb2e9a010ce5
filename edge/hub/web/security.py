"""The checks before any handler: the Host header, the login and, for a form, where it came from."""

import hmac
import ipaddress
import re
from contextlib import suppress

from starlette.datastructures import FormData, MutableHeaders
from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge.hub.web.site import Site
from edge.hub.web.upload import FILE_PATH
from edge.hub.webdav import is_webdav

MAX_FORM_BYTES = 8192

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class SecurityMiddleware:
    """Refuses requests that fail a check, and adds the security headers to every response."""

    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        with suppress(ClientDisconnect):
            refusal = await self._refusal(Request(scope, receive))
            await (refusal or (self._site.webdav if is_webdav(scope["path"]) else self._app))(
                scope, receive, send_guarded
            )

    def _is_our_host(self, header: str) -> bool:
        """Whether a Host header is an IP address or one of the hub's names.

        Another site can point a name of its own at the hub, but not an address.
        """
        found = re.fullmatch(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9.-]+?)\.?)(?::\d{1,5})?", header.lower())
        with suppress(ValueError):
            return bool(found and (found[2] in self._site.host_names or ipaddress.ip_address(found[1] or found[2])))
        return False

    async def _refusal(self, request: Request) -> Response | None:
        site, host, path = self._site, request.headers.get("host", ""), request.scope["path"]
        if not self._is_our_host(host):
            return PlainTextResponse("The hub does not go by this name. Add it to `hub_names` in config.toml.", 400)
        if is_webdav(path):
            return None  # it has logins of its own, and takes no cookie
        if request.method in ("GET", "HEAD") and (path == "/login" or path.startswith("/static/")):
            return None
        cookie = request.cookies.get(site.cookie, "")
        if not site.logins.is_logged_in(cookie):
            return site.page(request, "login.html", 401, expired=False)
        if request.method in ("GET", "HEAD"):
            return None
        if request.method == "PUT" and path == FILE_PATH:
            token = request.headers.get("x-token", "")
        else:
            length = request.headers.get("content-length", "0")
            if "transfer-encoding" in request.headers or not length.isdigit() or int(length) > MAX_FORM_BYTES:
                return site.page(request, "error.html", 413, message="That is more text than a form here takes.")
            fields = FormData()
            with suppress(MultiPartException, ValueError):  # it then lacks its token
                fields = await request.form(max_files=0)
            request.state.form = {name: str(value) for name, value in fields.items()}
            token = request.state.form.get("token", "")
        # A proxy may pass on another Host than the browser has used.
        origin, public = request.headers.get("origin", f"://{host}"), (site.settings.public_url or "").rstrip("/")
        is_from_here = origin.partition("://")[2] == host or (bool(public) and origin == public.lower())
        if not is_from_here or not hmac.compare_digest(token.encode(), site.logins.form_token(cookie).encode()):
            return site.page(
                request, "error.html", 403, message="That form is not from this page. Reload, and try again."
            )
        return None
