"""The pages of search results and of duplicates."""

from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import Response

from edge.hub.web.site import page_number, photo_key_in, site_of
from edge.search.index import FACETS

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
    if like:
        with site.reading() as db:
            photo_key_in(db, like)  # the engine would also take a path

    def link(*added: tuple[str, object], without: tuple[str, str] | None = None) -> str:
        return f"/search?{urlencode([*(pair for pair in kept if pair != without), *added])}"

    with site.editing() as engine:
        found = engine.search(
            asked.get("q", ""), filters, like=like, events=as_events, skip=(number - 1) * size, limit=size
        )
    return site.page(
        request,
        "search.html",
        found=found,
        link=link,
        filters=filters,
        as_events=as_events,
        number=number,
        has_more=number * size < found.total,
    )


def duplicates_page(request: Request) -> Response:
    site, number = site_of(request), page_number(request)
    with site.editing() as engine:
        found = engine.duplicates(within_s=COMPARING_S, skip=(number - 1) * GROUPS_A_PAGE, limit=GROUPS_A_PAGE + 1)
    groups, has_more = found.groups[:GROUPS_A_PAGE], len(found.groups) > GROUPS_A_PAGE
    return site.page(
        request, "duplicates.html", groups=groups, is_complete=found.is_complete, number=number, has_more=has_more
    )
