"""The pages of search results and of duplicates."""

import re
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from edge.catalog import large_model
from edge.engine import Engine
from edge.hub.web.site import page_number, photo_key_in, site_of
from edge.search.index import FACETS
from edge.search.searcher import Query
from edge.second_look import store as second_look_store
from edge.settings import LARGE_MODEL
from edge.vision.siglip.pack import PACK_BYTES, download_bytes

PHOTOS_A_PAGE, EVENTS_A_PAGE, GROUPS_A_PAGE = 120, 30, 30
MAX_FILTERS = 12
COMPARING_S = 3


def search_page(request: Request) -> Response:
    site, number, asked = site_of(request), page_number(request), request.query_params
    kept = [(name, value) for name, value in asked.multi_items() if name in (*FACETS, "q", "like", "view") and value][
        :MAX_FILTERS
    ]
    filters = {facet: [value for name, value in kept if name == facet] for facet in FACETS}
    as_events, like = asked.get("view") == "events", asked.get("like")
    size = EVENTS_A_PAGE if as_events else PHOTOS_A_PAGE
    with site.reading() as db:
        example = photo_key_in(db, like) if like else None

    def link(*added: tuple[str, object], without: tuple[str, str] | None = None) -> str:
        return f"/search?{urlencode([*(pair for pair in kept if pair != without), *added])}"

    def corrected(word: str, meant: str) -> str:
        """Link to the same search, with one word or filter's value in place of another."""
        pattern = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)", re.IGNORECASE)
        return f"/search?{urlencode([(name, pattern.sub(lambda _: meant, value)) for name, value in kept])}"

    with site.searching() as searcher:
        query = Query(asked.get("q", ""), filters, like=example)
        found = searcher.search(query, (number - 1) * size, size, as_events=as_events)
    return site.page(
        request,
        "search.html",
        found=found,
        link=link,
        corrected=corrected,
        filters=filters,
        as_events=as_events,
        number=number,
        has_more=number * size < found.total,
    )


def large_model_page(request: Request) -> Response:
    """Show the offer of the large model, or how far its download or its second look has come."""
    site = site_of(request)
    with site.reading() as db:
        state = {
            "is_on": large_model.is_on(db),
            "waiting": second_look_store.waiting(db),
            "seen": second_look_store.seen(db),
        }
    state["is_installed"] = (site.settings.models / LARGE_MODEL).is_dir()
    sizes = {"download_gb": download_bytes() / 1e9, "kept_mb": PACK_BYTES // 1_000_000}
    setup, trouble = site.large_model_setup.state(), site.second_looks.trouble
    return site.page(request, "large-model.html", 200, setup=setup, trouble=trouble, **state, **sizes)


def enable_large_model(request: Request) -> Response:
    site_of(request).large_model_setup.start()
    return RedirectResponse("/search/large-model", 303)


def duplicates_page(request: Request) -> Response:
    site, number = site_of(request), page_number(request)
    with Engine(site.settings) as engine:  # of its own, since comparing takes seconds and stores what it finds
        found = engine.duplicates(within_s=COMPARING_S, skip=(number - 1) * GROUPS_A_PAGE, limit=GROUPS_A_PAGE + 1)
    groups, has_more = found.groups[:GROUPS_A_PAGE], len(found.groups) > GROUPS_A_PAGE
    return site.page(
        request, "duplicates.html", groups=groups, is_complete=found.is_complete, number=number, has_more=has_more
    )
