"""The pages of people and their faces."""

from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from edge.catalog import observations
from edge.catalog.database import Database
from edge.engine import Engine
from edge.hub.web.site import page_number, photo_key, site_of
from edge.people import matches as face_matches
from edge.people import store as face_store
from edge.people.matches import FaceMatch

GROUPS_A_PAGE = 24
FACES_A_PAGE = 120


class Shown(NamedTuple):
    face: str
    match: FaceMatch | None


def _face_name(db: Database, photo: int, number: int | None) -> str:
    return observations.id_of(db, photo) + ("" if number is None else f":{number}")


def faces_in(db: Database, photo: int) -> list[Shown]:
    named = [each for each in face_matches.of_photos(db, [photo])[photo] if each.source != "not"]
    unnamed = [face for face in face_store.of_photos(db, [photo]) if face.number not in {each.number for each in named}]
    return [Shown(_face_name(db, each.photo, each.number), each) for each in named] + [
        Shown(_face_name(db, face.photo, face.number), None) for face in unnamed
    ]


def people_page(request: Request) -> Response:
    site, number = site_of(request), page_number(request)
    with Engine(site.settings) as engine:  # of its own, since grouping new faces takes seconds and stores the groups
        people, groups = engine.people.known(), engine.people.groups((number - 1) * GROUPS_A_PAGE, GROUPS_A_PAGE + 1)
    with site.reading() as db:
        known = [
            (person, _face_name(db, cover.photo, cover.number))
            for person in people
            for cover in face_matches.of_person(db, person.id, 0, 1)
        ]
    return site.page(
        request,
        "people.html",
        known=known,
        groups=groups[:GROUPS_A_PAGE],
        number=number,
        has_more=len(groups) > GROUPS_A_PAGE,
    )


def person_page(request: Request) -> Response:
    site, number = site_of(request), page_number(request)
    with site.reading() as db:
        found = face_matches.of_person(db, request.path_params["person"], (number - 1) * FACES_A_PAGE, FACES_A_PAGE + 1)
        shown = [_face_name(db, each.photo, each.number) for each in found[:FACES_A_PAGE]]
    if not found:
        return RedirectResponse(f"/people?{request.url.query}" if number == 1 else request.url.path, 303)
    return site.page(
        request, "person.html", name=found[0].name, faces=shown, number=number, has_more=len(found) > FACES_A_PAGE
    )


def portrait(request: Request) -> Response:
    """Serve a face's portrait. It is never cached, so that forgetting someone leaves nothing in a browser."""
    with site_of(request).reading() as db:
        jpeg = face_store.portrait(db, photo_key(db, request), min(request.path_params["number"], 2**31))
    if not jpeg:
        raise HTTPException(404, "That face is not here.")
    return Response(jpeg, media_type="image/jpeg")
