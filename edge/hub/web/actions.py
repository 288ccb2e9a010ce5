"""The forms. Each makes one edit, and leads back to a page that offers to undo it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from edge.catalog import edits
from edge.clocks.typed_dates import AUTOMATIC
from edge.engine import Engine
from edge.hub.web import views
from edge.hub.web.site import Site, site_of
from edge.hub.web.wording import suggestion_key
from edge.places.typed_positions import unknown_place
from edge.training.review import Outcome, Question
from edge.util.text import tag_key

ID_PATTERN = "[0-9a-f]{32}"

Form = Mapping[str, str]  # a field that was not sent is empty
Action = Callable[[Engine, str, Form], object]  # gets the id in the form's address, if it has one


def _id_in(form: Form, name: str) -> str:
    """Return a form's field, which must be an id: the engine would also take a path."""
    if not re.fullmatch(ID_PATTERN, form[name]):
        raise HTTPException(400, "Choose an event first.")
    return form[name]


def _face_in(form: Form) -> str:
    if not re.fullmatch(rf"{ID_PATTERN}(:\d\d?)?", form["face"]):
        raise HTTPException(400, "Choose a face first.")
    return form["face"]


def _name_place(engine: Engine, event_id: str, form: Form) -> None:
    event = engine.event(event_id)
    engine.name_place(form["place"], (event.lat or 0, event.lon or 0))


def _where(engine: Engine, form: Form) -> str | tuple[float, float]:
    """Return the place that a form names. It is found here, since the engine would also take a path."""
    text = form["where"].strip()
    if text.lower() == AUTOMATIC:
        return text
    if not (position := engine.find_place(text)):
        raise unknown_place(text)
    return position


def _remove_tag_from_event(engine: Engine, event_id: str, form: Form) -> None:
    engine.remove_tag(form["tag"], *engine.event(event_id).photos)


def _correct_clock(engine: Engine, _: str, form: Form) -> None:
    chosen = [each for each in engine.suggest_clock_offsets() if suggestion_key(each) == form["suggestion"]]
    if not chosen:
        raise HTTPException(409, "That is no longer suggested. It may have been corrected already.")
    engine.apply_clock_offsets(chosen)


def _answer(engine: Engine, _: str, form: Form) -> Outcome:
    question = Question("label" if form["kind"] == "label" else "tag", form["name"], _id_in(form, "photo"), 0)
    return engine.answer(question, form["answer"] == "yes")


def _teach(engine: Engine, _: str, form: Form, *, forget: bool = False) -> None:
    engine.teach(form["name"], label=form["kind"] == "label", forget=forget)


def _last_counter(site: Site) -> int | None:
    """Return the counter of the action that Undo would take back."""
    with site.reading() as db:
        last = edits.last_own(db)
    return last.name.counter if last else None


@contextmanager
def _engine_for(site: Site, *, is_slow: bool) -> Iterator[Engine]:
    if is_slow:
        with site.slow_form_lock, Engine(site.settings) as engine:
            yield engine
    else:
        with site.editing() as engine:
            yield engine


def _form(path: str, action: Action, *, is_slow: bool = False, has_undo: bool = True) -> Route:
    """Make the route of a form. A slow one gets an engine of its own, so that the others need not wait for it."""

    def submit(request: Request) -> Response:
        site, form = site_of(request), defaultdict(str, request.state.form)
        with _engine_for(site, is_slow=is_slow) as engine:
            with engine.side_effects() as effects:
                result = action(engine, request.path_params.get("id", ""), form)
            edit = _last_counter(site) if has_undo else None
            page, _, name = request.url.path.rpartition("/")
            if page.startswith("/events/") and not engine.photo(request.path_params["id"]).event:
                page = page.replace("/events/", "/photos/")  # the event has gone with its date
        query = {"done": name, "edit": edit, "skip": form["skip"], **vars(effects)}
        if name.startswith("set-") and not result:  # no photo changed, so Undo would take back an earlier edit
            query |= {"done": "unchanged", "edit": None}
        elif isinstance(result, Outcome) and not result.is_recorded:
            query |= {"done": "settled", "edit": None}
        elif isinstance(result, Outcome) and result.next_labels:
            query["instead"] = form["photo"]
        return RedirectResponse(f"{page}?{urlencode({key: value for key, value in query.items() if value})}", 303)

    return Route(path, submit, methods=["POST"])


def undo(request: Request) -> Response:
    site = site_of(request)
    with site.editing() as engine:
        if request.state.form.get("edit") != str(_last_counter(site)):
            raise HTTPException(409, "Someone has made another change since, so nothing was undone.")
        engine.undo()
    return RedirectResponse(f"{request.url.path.removesuffix('/undo')}?done=undo", 303)


def forget(request: Request) -> Response:
    name, again = (request.state.form.get(field, "") for field in ("name", "again"))
    if tag_key(name) != tag_key(again):
        raise HTTPException(400, "That is not their name, so nothing was erased.")
    with site_of(request).editing() as engine:
        engine.people.forget(name)
    return RedirectResponse("/people?done=forget", 303)


def invite(request: Request) -> Response:
    site = site_of(request)
    return views.devices_page(
        request, site.logins.link((site.settings.public_url or str(request.base_url)).rstrip("/"))
    )


def choose_originals(request: Request) -> Response:
    name, choice = (request.state.form.get(field, "") for field in ("device", "send"))
    site_of(request).household.set_sends_originals(name, sends=choice == "everything")
    return RedirectResponse("/devices?done=originals", 303)


def log_out(request: Request) -> Response:
    site, response = site_of(request), RedirectResponse("/login", 303)
    site.logins.log_out(request.cookies[site.cookie])
    response.delete_cookie(site.cookie)
    return response


def _face_forms(page: str) -> list[Route]:
    return [
        _form(f"{page}/name", lambda engine, _, form: engine.people.name(form["name"], _face_in(form))),
        _form(f"{page}/rename", lambda engine, _, form: engine.people.rename(form["name"], form["new"])),
        _form(f"{page}/not", lambda engine, _, form: engine.people.deny(form["name"], _face_in(form))),
    ]


_EVENT, _PHOTO, _PERSON = "/events/{id:id}", "/photos/{id:id}", "/people/{person:person}"


def routes() -> list[Route]:
    """List the routes of all forms."""
    pages_with_undo = (_EVENT, _PHOTO, _PERSON, "/people", "/clocks", "/review")
    return [
        _form(f"{_EVENT}/label", lambda engine, event, form: engine.label_event(event, form["label"])),
        _form(f"{_EVENT}/rename", lambda engine, event, form: engine.rename_event(event, form["title"])),
        _form(f"{_EVENT}/merge", lambda engine, event, form: engine.merge_events(event, _id_in(form, "other"))),
        _form(f"{_EVENT}/split", lambda engine, photo, form: engine.split_event(photo, photo)),
        _form(f"{_EVENT}/name-place", _name_place),
        _form(
            f"{_EVENT}/add-tag", lambda engine, event, form: engine.add_tag(form["tag"], *engine.event(event).photos)
        ),
        _form(f"{_EVENT}/remove-tag", _remove_tag_from_event),
        _form(f"{_EVENT}/set-date", lambda engine, event, form: engine.set_event_date(event, form["when"])),
        _form(f"{_EVENT}/set-place", lambda engine, event, form: engine.set_event_place(event, _where(engine, form))),
        _form(f"{_PHOTO}/set-date", lambda engine, photo, form: engine.set_date(form["when"], photo)),
        _form(f"{_PHOTO}/set-place", lambda engine, photo, form: engine.set_place(_where(engine, form), photo)),
        _form(f"{_PHOTO}/add-tag", lambda engine, photo, form: engine.add_tag(form["tag"], photo)),
        _form(f"{_PHOTO}/remove-tag", lambda engine, photo, form: engine.remove_tag(form["tag"], photo)),
        *(route for page in (_PHOTO, _PERSON, "/people") for route in _face_forms(page)),
        _form("/clocks/correct", _correct_clock, is_slow=True),
        _form("/review/answer", _answer),
        _form("/review/train", lambda engine, _, form: engine.train(), is_slow=True, has_undo=False),
        _form("/review/teach", _teach, is_slow=True),
        _form("/review/forget", partial(_teach, forget=True)),
        *(Route(f"{page}/undo", undo, methods=["POST"]) for page in pages_with_undo),
        Route("/people/forget", forget, methods=["POST"]),
        Route("/devices", invite, methods=["POST"]),
        Route("/devices/originals", choose_originals, methods=["POST"]),
        Route("/logout", log_out, methods=["POST"]),
    ]
