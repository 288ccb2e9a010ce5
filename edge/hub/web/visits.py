"""A day's visits: their one card on the timeline, and their page."""

import json
from collections import Counter
from datetime import date, datetime
from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from edge import library
from edge.catalog.database import Database
from edge.events.summary import COVERS
from edge.events.visits import Visit
from edge.hub.web import store as page_store
from edge.hub.web.site import page_number, site_of
from edge.util.times import from_seconds, to_seconds

VISITS_A_PAGE = 60


class DayOfVisits(NamedTuple):
    """All cameras' visits of one day."""

    date: date
    keys: list[int]  # of their events, the latest first
    names: list[str]  # such as "fox (3)", the commonest first
    covers: list[str]

    @property
    def visit_count(self) -> int:
        return len(self.keys)


def day_of_visits(db: Database, moment_s: int) -> DayOfVisits:
    rows, counts, cover_of = page_store.visits_on(db, moment_s), Counter[str](), dict[str, str]()
    for _, visit, covers in rows:
        names = [name for name, _, _ in Visit.from_json(visit).visitors]
        counts.update(names)
        cover_of.setdefault(names[0], json.loads(covers)[0])
    # One picture of each visitor comes before a second of any.
    best = dict.fromkeys([*cover_of.values(), *(json.loads(row[2])[0] for row in rows[:COVERS])])
    names = [f"{name} ({count})" if count > 1 else name for name, count in counts.most_common()]
    return DayOfVisits(from_seconds(moment_s).date(), [row[0] for row in rows], names, list(best)[:COVERS])


def visits_page(request: Request) -> Response:
    site, number = site_of(request), page_number(request)
    try:
        moment_s = to_seconds(datetime.strptime(request.path_params["day"], "%Y-%m-%d"))
    except ValueError:
        raise HTTPException(404, "That is no day.") from None
    with site.reading() as db:
        summary = day_of_visits(db, moment_s)
        cards = library.event_outlines(db, summary.keys[(number - 1) * VISITS_A_PAGE : number * VISITS_A_PAGE])
    has_more = number * VISITS_A_PAGE < summary.visit_count
    return site.page(request, "visits.html", summary=summary, cards=cards[::-1], number=number, has_more=has_more)
