"""The pages and pictures that a browser asks for."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response, StreamingResponse

from edge import library, lookup
from edge.catalog import change_log, large_model, observations
from edge.catalog import devices as device_store
from edge.catalog.database import Database
from edge.clocks.suggestions import suggest_offsets
from edge.events import timeline
from edge.events.labels.learning import reasons_for
from edge.hub.web import store as page_store
from edge.hub.web.logins import LOGIN_LIFE_S
from edge.hub.web.people import faces_in
from edge.hub.web.site import page_number, photo_key, site_of
from edge.hub.web.visits import day_of_visits
from edge.lookup import still_holds
from edge.media.formats import SNIFF_BYTES, sniff
from edge.originals import store as original_store
from edge.records import Photo
from edge.search.duplicates import stacks
from edge.sync.household import STRANGERS, device_id
from edge.tags import by_name
from edge.tags.suggestions import suggest
from edge.training.review import Question, next_labels, questions

EVENTS_A_PAGE = 30
MAX_OUT_OF_ORDER = 8  # events in a row whose clocks went back, as after a flight across the date line
PHOTOS_A_PAGE = 120
SUGGESTIONS = 6
NEIGHBOURS = 3  # on each side, to offer for a merge
LIVE_POLL_S = 0.1

_KEEP = {"Cache-Control": "private, max-age=86400"}
_SHOWN_BY_BROWSERS = {"JPEG": "image/jpeg", "PNG": "image/png", "WEBP": "image/webp", "AVIF": "image/avif"}


def event_key(db: Database, request: Request) -> int:
    key = timeline.event_of(db, photo_key(db, request))
    if key is None:
        raise HTTPException(404, "That photo is in no event.")
    return key


def _grid(db: Database, keys: list[int], total: int, number: int) -> dict[str, Any]:
    return {"photos": list(library.photos(db, keys)), "number": number, "has_more": number * PHOTOS_A_PAGE < total}


def _page_length(by_clock: list[int], as_happened: list[int]) -> int:
    """Choose how many events a page has. Pages go by local time, so one ends where the true order agrees with that."""
    lengths = range(EVENTS_A_PAGE, len(by_clock))
    return next((each for each in lengths if set(by_clock[:each]) == set(as_happened[:each])), EVENTS_A_PAGE)


def timeline_page(request: Request) -> Response:
    site, found = (
        site_of(request),
        re.fullmatch(r"(-?\d{1,12})(?:\.(\d{1,12}))?", request.query_params.get("before", "")),
    )
    before = (int(found[1]), int(found[2] or 0)) if found else None
    with site.reading() as db:
        spots = page_store.cards_before(db, before, EVENTS_A_PAGE + MAX_OUT_OF_ORDER)
        outlines = {outline.key: outline for outline in library.event_outlines(db, [key for _, key in spots])}
        trips = {trip.id: trip for trip in library.trips(db, [each.event.trip or "" for each in outlines.values()])}
        visits = {key: start_s for start_s, key in spots if outlines[key].event.kinds}
        days = {key: day_of_visits(db, start_s) for key, start_s in visits.items()}
        years, undated = page_store.years(db), page_store.undated_count(db)
    count = _page_length([key for _, key in spots], latest_first := list(reversed(outlines)))
    older = "{}.{}".format(*spots[count - 1]) if len(spots) > count else None
    shown = {key for _, key in spots[:count]}
    cards = [outlines[key] for key in latest_first if key in shown]
    runs = [(trips.get(trip or ""), list(run)) for trip, run in groupby(cards, key=lambda card: card.event.trip)]
    return site.page(request, "timeline.html", runs=runs, days=days, older=older, years=years, undated=undated)


def undated_page(request: Request) -> Response:
    site, number = site_of(request), page_number(request)
    with site.reading() as db:
        keys = page_store.undated(db, (number - 1) * PHOTOS_A_PAGE, PHOTOS_A_PAGE)
        grid = _grid(db, keys, page_store.undated_count(db), number)
    return site.page(request, "undated.html", **grid)


def event_page(request: Request) -> Response:
    site, number = site_of(request), page_number(request)
    with site.reading() as db:
        key = event_key(db, request)
        [outline] = library.event_outlines(db, [key])
        keys = timeline.photo_keys_of(db, key)[(number - 1) * PHOTOS_A_PAGE : number * PHOTOS_A_PAGE]
        sides = page_store.events_around(db, key, NEIGHBOURS + MAX_OUT_OF_ORDER)
        around = library.event_outlines(db, [key, *sides[0], *sides[1]])
        at = [each.key for each in around].index(key)
        earlier, later = around[:at][-NEIGHBOURS:], around[at + 1 :][:NEIGHBOURS]
        content: dict[str, Any] = {"reasons": reasons_for(db, key), "devices": page_store.devices_at(db, key)}
        bursts = [] if "all" in request.query_params or outline.event.kinds else stacks(db, keys)
        behind = {key for burst in bursts for key in burst[1:]}
        content |= _grid(db, [key for key in keys if key not in behind], outline.photo_count, number)
        content["stacks"] = {observations.id_of(db, burst[0]): len(burst) for burst in bursts}
    return site.page(request, "event.html", outline=outline, earlier=earlier, later=later, **content)


def _original(db: Database, photo: Photo) -> FileResponse | None:
    """Serve a photo's file, but only one that this machine catalogued, and only while it still holds this photo."""
    for path in photo.copies:
        with suppress(OSError):
            if path.is_file():
                with path.open("rb") as file:
                    kind = sniff(file.read(SNIFF_BYTES), path.suffix)
                if kind in _SHOWN_BY_BROWSERS and still_holds(db, path, photo):
                    return FileResponse(path, headers=_KEEP, media_type=_SHOWN_BY_BROWSERS[kind])
    return None


def photo_page(request: Request) -> Response:
    site = site_of(request)
    with site.reading() as db:
        key = photo_key(db, request)
        photo, event = next(library.photos(db, [key])), timeline.event_of(db, key)
        [whole] = library.events(db, [event]) if event else [None]
        devices, faces = page_store.devices_with(db, key), faces_in(db, key)
        suggestions, has_original = suggest(db, key, None, SUGGESTIONS), _original(db, photo) is not None
    ids = (None, *(whole.photos if whole else [photo.id]), None)
    at = ids.index(photo.id)
    around: dict[str, Any] = {"previous": ids[at - 1], "next": ids[at + 1], "position": at}
    around["has_original"] = has_original
    return site.page(
        request, "photo.html", photo=photo, event=whole, devices=devices, faces=faces, suggestions=suggestions, **around
    )


def thumbnail(request: Request) -> Response:
    with site_of(request).reading() as db:
        jpeg = observations.thumbnail(db, photo_key(db, request))
    return (
        Response(jpeg, headers=_KEEP, media_type="image/jpeg") if jpeg else RedirectResponse("/static/no-picture.svg")
    )


def original(request: Request) -> Response:
    with site_of(request).reading() as db:
        response = _original(db, next(library.photos(db, [photo_key(db, request)])))
    if response:
        return response
    raise HTTPException(404, "The original is not on the hub.")


def devices_page(request: Request, link: str | None = None) -> Response:
    site, devices = site_of(request), []
    with site.reading() as db:
        for login, name in sorted(site.household.names().items()):
            client = site.sync_server.clients.get(login)
            device: dict[str, Any] = {"name": name, "peer": change_log.peer(db, device_id(login)), "client": client}
            device |= {"joined": site.household.has_joined(login), "has_clone": site.household.has_clone(login)}
            device |= {
                "is_webdav": site.household.is_webdav_only(login),
                "sends": site.household.sends_originals(login),
            }
            devices.append(device | {"only_there": original_store.count_only_on(db, device_id(login))})
        unpaired = set(device_store.ids(db)) - {db.device, *map(device_id, site.household.names())}
        only_on_unpaired = sum(original_store.count_only_on(db, each) for each in unpaired)
        strangers = change_log.peer(db, STRANGERS).rejected
    troubles = {"Sync": site.sync_server.trouble, "Home Assistant": site.home_assistant_trouble()}
    troubles |= {"The large model": site.second_looks.trouble, "Originals": site.library.trouble}
    return site.page(
        request,
        "devices.html",
        devices=devices,
        strangers=strangers,
        troubles=troubles,
        link=link,
        only_on_unpaired=only_on_unpaired,
    )


def review_page(request: Request) -> Response:
    site, text = site_of(request), request.query_params.get("skip", "")
    skipped = int(text) if re.fullmatch(r"[0-9]{1,3}", text) else 0
    with site.reading() as db:
        instead = request.query_params.get("instead", "")
        event = timeline.event_of(db, observations.key_of(db, instead) or 0)
        offered = next_labels(db, event) if event else ()
        if offered:
            question: Question | None = Question("label", offered[0], instead, 0)
        else:
            question = next(iter(questions(db, skipped + 1)[skipped:]), None)
        about = None
        if question and question.kind == "label":
            about = library.event_outlines(db, [lookup.find_event(db, question.photo)])[0].event
        content = {"offered": offered, "event": about, "skipped": skipped, "has_large_model": large_model.is_on(db)}
        taught = {kind: sorted(by_name.taught_names(db, kind).values()) for kind in by_name.KINDS}
    return site.page(request, "review.html", 200, question=question, taught=taught, **content)


def clocks_page(request: Request) -> Response:
    site = site_of(request)
    with site.reading() as db:
        suggestions = suggest_offsets(db, None)
    return site.page(request, "clocks.html", suggestions=suggestions)


def login(request: Request) -> Response:
    site, response = site_of(request), RedirectResponse("/", 303)
    if site.logins.is_logged_in(request.cookies.get(site.cookie, "")):
        return response
    cookie = site.logins.log_in(request.query_params.get("key", ""))
    if not cookie:
        return site.page(request, "login.html", 401, expired="key" in request.query_params)
    is_proxied = site.settings.public_url and request.headers.get("x-forwarded-proto") == "https"
    is_secure = bool(request.url.scheme == "https" or is_proxied)
    response.set_cookie(site.cookie, cookie, LOGIN_LIFE_S, secure=is_secure, httponly=True, samesite="lax")
    return response


async def live(request: Request) -> Response:
    """Stream server-sent events: one at once, and one whenever a page might have changed."""
    site = site_of(request)

    async def changes() -> AsyncIterator[str]:
        told = None
        while not site.stop.is_set() and site.logins.is_logged_in(request.cookies[site.cookie]):
            if (version := await run_in_threadpool(site.version)) != told:
                yield f"retry: 1000\ndata: {version}\n\n"
                told = version
            await asyncio.sleep(LIVE_POLL_S)

    # nginx would otherwise hold the events back.
    return StreamingResponse(changes(), headers={"X-Accel-Buffering": "no"}, media_type="text/event-stream")
