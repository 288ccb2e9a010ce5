"""The forms. Each makes one edit, and leads back to a page that offers to undo it."""

import re
from collections.abc import Callable
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from edge.catalog import edits
from edge.catalog.database import Database
from edge.engine import Engine
from edge.hub.web import views
from edge.hub.web.site import site_of
from edge.hub.web.wording import suggestion_key
from edge.records import Event
from edge.training.review import Outcome, Question
from edge.util.text import tag_key

ID_PATTERN = "[0-9a-f]{32}"

Form = dict[str, str]
Action = Callable[[Engine, str, Form], object]


def _id_in(form: Form, name: str) -> str:
    """Return a form's field, which must be an id: the engine would also take a path."""
    if not re.fullmatch(ID_PATTERN, form.get(name, "")):
        raise HTTPException(400, "Choose an event first.")
    return form[name]


def _face_in(form: Form) -> str:
    if not re.fullmatch(rf"{ID_PATTERN}(:\d\d?)?", form.get("face", "")):
        raise HTTPException(400, "Choose a face first.")
    return form["face"]


def _middle_of(event: Event) -> tuple[float, float]:
    return event.lat or 0, event.lon or 0


EVENT_ACTIONS: dict[str, Action] = {
    "label": lambda engine, event, form: engine.label_event(event, form.get("label", "")),
    "rename": lambda engine, event, form: engine.rename_event(event, form.get("title", "")),
    "merge": lambda engine, event, form: engine.merge_events(event, _id_in(form, "other")),
    "split": lambda engine, photo, form: engine.split_event(photo, photo),
    "name-place": lambda engine, event, form: engine.name_place(form.get("place", ""), _middle_of(engine.event(event))),
    "add-tag": lambda engine, event, form: engine.add_tag(form.get("tag", ""), *engine.event(event).photos),
    "remove-tag": lambda engine, event, form: engine.remove_tag(form.get("tag", ""), *engine.event(event).photos),
}
FACE_ACTIONS: dict[str, Action] = {
    "name": lambda engine, _, form: engine.people.name(form.get("name", ""), _face_in(form)),
    "rename": lambda engine, _, form: engine.people.rename(form.get("name", ""), form.get("new", "")),
    "not": lambda engine, _, form: engine.people.deny(form.get("name", ""), _face_in(form)),
}
PHOTO_ACTIONS: dict[str, Action] = {
    **FACE_ACTIONS,
    "add-tag": lambda engine, photo, form: engine.add_tag(form.get("tag", ""), photo),
    "remove-tag": lambda engine, photo, form: engine.remove_tag(form.get("tag", ""), photo),
}


def _correct_clock(engine: Engine, _: str, form: Form) -> None:
    chosen = [each for each in engine.suggest_clock_offsets() if suggestion_key(each) == form.get("suggestion")]
    if not chosen:
        raise HTTPException(409, "That is no longer suggested. It may have been corrected already.")
    engine.apply_clock_offsets(chosen)


def _answer(engine: Engine, _: str, form: Form) -> Outcome:
    question = Question(
        "label" if form.get("kind") == "label" else "tag", form.get("name", ""), _id_in(form, "photo"), 0
    )
    return engine.answer(question, form.get("answer") == "yes")


_ACTIONS: dict[str, dict[str, Action]] = {
    "review": {"answer": _answer, "train": lambda engine, _, form: engine.train()},
    "events": EVENT_ACTIONS,
    "photos": PHOTO_ACTIONS,
    "people": FACE_ACTIONS,
    "clocks": {"correct": _correct_clock},
}


def _last_counter(db: Database) -> int | None:
    last = edits.last_own(db)
    return last.name.counter if last else None


def _undo(request: Request, engine: Engine) -> None:
    with site_of(request).reading() as db:
        latest = _last_counter(db)
    if request.state.form.get("edit") != str(latest):
        raise HTTPException(409, "Someone has made another change since, so nothing was undone.")
    engine.undo()


def edit(request: Request) -> Response:
    site, (page, _, name) = site_of(request), request.url.path.rpartition("/")
    actions = _ACTIONS[page.split("/")[1]]
    if name not in (*actions, "undo"):
        raise HTTPException(404)
    with site.editing() as engine:
        if name == "undo":
            _undo(request, engine)
            return RedirectResponse(f"{page}?done=undo", 303)
        with engine.side_effects() as effects:
            result = actions[name](engine, request.path_params.get("id", ""), request.state.form)
        with site.reading() as db:
            edit = None if name == "train" else _last_counter(db)
    query = {"done": name, "edit": edit, "skip": request.state.form.get("skip"), **vars(effects)}
    if isinstance(result, Outcome) and not result.is_recorded:
        query |= {"done": "settled", "edit": None}
    elif isinstance(result, Outcome) and result.next_labels:
        query["instead"] = request.state.form["photo"]
    return RedirectResponse(f"{page}?{urlencode({key: value for key, value in query.items() if value})}", 303)


def forget(request: Request) -> Response:
    name, again = (request.state.form.get(field, "") for field in ("name", "again"))
    if tag_key(name) != tag_key(again):
        raise HTTPException(400, "That is not their name, so nothing was erased.")
    with site_of(request).editing() as engine:
        engine.people.forget(name)
    return RedirectResponse("/people?done=forget", 303)


def invite(request: Request) -> Response:
    return views.devices_page(request, site_of(request).logins.link(str(request.base_url).rstrip("/")))


def log_out(request: Request) -> Response:
    site, response = site_of(request), RedirectResponse("/login", 303)
    site.logins.log_out(request.cookies[site.cookie])
    response.delete_cookie(site.cookie)
    return response
