"""The page's addresses, and how an error becomes a page."""

from starlette.applications import Starlette
from starlette.convertors import StringConvertor, register_url_convertor
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from edge.errors import EdgetagError, UsageError
from edge.hub.web import actions, people, search, upload, views, visits
from edge.hub.web.security import SecurityMiddleware
from edge.hub.web.site import FOLDER, Site, site_of
from edge.people.records import PERSON_PATTERN


class _IdConvertor(StringConvertor):
    regex = actions.ID_PATTERN


class _PersonConvertor(StringConvertor):
    regex = PERSON_PATTERN


register_url_convertor("id", _IdConvertor())
register_url_convertor("person", _PersonConvertor())


def _error_page(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    else:
        status, message = 400 if isinstance(error, UsageError) else 503, f"{str(error)[:1].upper()}{str(error)[1:]}."
    return site_of(request).page(request, "error.html", status, message=message)


def build_app(site: Site) -> Starlette:
    routes = [
        Route("/", views.timeline_page),
        Route("/undated", views.undated_page),
        Route("/visits/{day}", visits.visits_page),
        Route("/events/{id:id}", views.event_page),
        Route("/photos/{id:id}", views.photo_page),
        Route("/photos/{id:id}/thumbnail", views.thumbnail),
        Route("/photos/{id:id}/original", views.original),
        Route("/photos/{id:id}/faces/{number:int}", people.portrait),
        Route("/people", people.people_page),
        Route("/people/{person:person}", people.person_page),
        Route("/devices", views.devices_page),
        Route("/clocks", views.clocks_page),
        Route("/review", views.review_page),
        Route("/search", search.search_page),
        Route("/search/large-model", search.large_model_page),
        Route("/search/large-model/enable", search.enable_large_model, methods=["POST"]),
        Route("/duplicates", search.duplicates_page),
        Route("/upload", upload.upload_page),
        Route(upload.FILE_PATH, upload.upload_file, methods=["PUT"]),
        Route("/live", views.live),
        Route("/login", views.login),
        *actions.routes(),
        Mount("/static", StaticFiles(directory=FOLDER / "static")),
    ]
    handlers = {HTTPException: _error_page, EdgetagError: _error_page}
    app = Starlette(routes=routes, middleware=[Middleware(SecurityMiddleware, site)], exception_handlers=handlers)
    app.state.site = site
    return app
