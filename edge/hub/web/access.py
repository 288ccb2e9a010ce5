"""Logging in and out, and the page that lists who can see the photos."""

from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from edge import library
from edge.hub.web import store as page_store
from edge.hub.web import wording
from edge.hub.web.forms import Done, Form, form_route
from edge.hub.web.logins import LOGIN_LIFE_S
from edge.hub.web.notices import Secret
from edge.hub.web.pages import login_of, page
from edge.hub.web.site import Site, site_of
from edge.sync.household import MAX_NAME_CHARS
from edge.sync.transport import LOOPBACK
from edge.util.text import checked_text


def page_address(request: Request) -> str:
    """Return the address by which another device reaches the page: this browser's, unless that is the hub's own."""
    site, own = site_of(request), str(request.base_url).rstrip("/")
    is_local = urlsplit(own).hostname in (LOOPBACK, "localhost", "::1")
    return str(site.household.announced("page")) if is_local or site.settings.public_url else own


def link_advice(site: Site) -> str:
    """Say from where a link to the hub works."""
    if site.settings.public_url:
        return ""
    if not site.settings.lan:
        return "The hub was started without --lan, so this works only on the hub itself."
    warning = "" if site.settings.certificate else " A browser warns once about the hub's certificate."
    return f"It works only on the home network.{warning}"


def log_in(request: Request) -> Response:
    site, response, key = site_of(request), RedirectResponse("/", 303), request.query_params.get("key", "")
    known = site.logins.by_cookie(request.cookies.get(site.cookie, ""))
    if known and (known.can_edit or not site.logins.link_lets_edit(key)):
        return response
    cookie = site.logins.log_in(key, wording.browser(request.headers.get("user-agent", "")))
    if not cookie:
        return page(request, "login.html", 401, expired=bool(key))
    if known:
        site.logins.log_out(known)
    is_proxied = site.settings.public_url and request.headers.get("x-forwarded-proto") == "https"
    is_secure = bool(request.url.scheme == "https" or is_proxied)
    response.set_cookie(site.cookie, cookie, LOGIN_LIFE_S, secure=is_secure, httponly=True, samesite="lax")
    return response


def log_out(request: Request) -> Response:
    site, response, login = site_of(request), RedirectResponse("/login", 303), login_of(request)
    assert login
    site.logins.log_out(login)
    response.delete_cookie(site.cookie)
    return response


def access_page(request: Request) -> Response:
    site, links = site_of(request), site_of(request).guest_links.all()
    with site.reading() as db:
        keys = {link.id: page_store.first_event(db, link.photos) or 0 for link in links}
        outlines = {each.key: each.event for each in library.event_outlines(db, keys.values())}
    content = {"logins": site.logins.all(), "own": login_of(request), "last_seen_s": site.last_seen_s}
    return page(
        request,
        "access.html",
        200,
        guest_links=links,
        events={link: outlines.get(key) for link, key in keys.items()},
        **content,
    )


def _invite(form: Form) -> Done:
    whose = checked_text(form["whose"], "name", MAX_NAME_CHARS) if form["whose"].strip() else ""
    can_edit = form["rights"] == "edit"
    link = form.site.logins.link(page_address(form.request), can_edit=can_edit, whose=whose)
    advice = (
        f"Scan it with the phone's camera, or send the link. Whoever opens it in the next 15 minutes can"
        f" {'see and change' if can_edit else 'see'} all photos. {link_advice(form.site)}"
    )
    return Done("Link made.", secret=Secret(f"Log in {whose or 'a phone'}", advice, link))


def _end_login(form: Form) -> str:
    if not (login := form.site.logins.by_id(form["login"])):
        return "That login had ended already."
    form.site.logins.log_out(login, with_its_link=True)
    return f"“{login.name}” is logged out."


OPEN = [Route("/login", log_in)]
VIEWING = [Route("/logout", log_out, methods=["POST"])]
EDITING = [Route("/access", access_page), form_route("/access/invite", _invite), form_route("/access/end", _end_login)]
