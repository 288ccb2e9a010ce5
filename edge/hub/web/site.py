"""What the page's handlers share."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse

from edge.catalog import observations
from edge.catalog.database import Database
from edge.catalog.large_model import SWITCH
from edge.engine import Engine
from edge.engine.background import BackgroundLooks
from edge.features import open_catalog
from edge.hub.addresses import host_names
from edge.hub.large_model_setup import LargeModelSetup
from edge.hub.library_keeper import LibraryKeeper
from edge.hub.web import wording
from edge.hub.web.logins import Logins
from edge.hub.webdav import WebDav
from edge.originals import store as original_store
from edge.search.searcher import Searcher
from edge.search.store import last_serial
from edge.settings import Settings
from edge.sync.household import Household
from edge.sync.server import SyncServer

FOLDER = Path(__file__).parent
MAX_IDLE_READERS = 4


class Site:
    """The catalog, the logins and the templates of one running hub."""

    def __init__(
        self,
        settings: Settings,
        household: Household,
        sync_server: SyncServer,
        second_looks: BackgroundLooks,
        library: LibraryKeeper,
        home_assistant_trouble: Callable[[], str | None],
        stop: threading.Event,
    ) -> None:
        self.settings, self.household, self.stop = settings, household, stop
        self.sync_server, self.home_assistant_trouble = sync_server, home_assistant_trouble
        self.second_looks, self.large_model_setup = second_looks, LargeModelSetup(settings)
        self.logins, self.host_names = Logins(household), host_names(settings)
        self.library, self.webdav = library, WebDav(settings, household, library)
        # Browsers do not keep cookies apart by port.
        self.cookie = f"edgetag-{household.id}"
        self._engine, self._engine_lock = Engine(settings), threading.Lock()
        self.slow_form_lock = threading.Lock()
        self._idle_readers: list[Database] = []
        self._search_db = self._open_reader()
        self._searcher, self._search_lock = Searcher(self._search_db), threading.Lock()
        self._templates = Environment(
            loader=FileSystemLoader(FOLDER / "templates"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters.update(wording.FILTERS)
        # Browsers keep pictures for a day, so their addresses change when one is replaced.
        self._picture_version = 0
        self._templates.globals["picture_version"] = lambda: self._picture_version

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._engine_lock, self._search_lock:
            self._engine.close()
            self.webdav.close()
            for db in (self._search_db, *self._idle_readers):
                db.close()

    def _open_reader(self) -> Database:
        db = open_catalog(self.settings)
        db.forbid_writes()
        return db

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """Lend a read-only connection that nobody else is using, so that no page waits for another."""
        try:
            db = self._idle_readers.pop()
        except IndexError:
            db = self._open_reader()
        try:
            with db.reading():
                self._picture_version = observations.replaced_thumbnails(db)
                yield db
        finally:
            if len(self._idle_readers) < MAX_IDLE_READERS:
                self._idle_readers.append(db)
            else:
                db.close()

    @contextmanager
    def searching(self) -> Iterator[Searcher]:
        """Lend the one searcher, whose index is too large to keep for each connection."""
        with self._search_lock:
            yield self._searcher

    @contextmanager
    def editing(self) -> Iterator[Engine]:
        """Lend the engine for one quick edit. Edits take turns, so that each knows what its Undo would take back."""
        with self._engine_lock:
            yield self._engine

    def version(self) -> str:
        """Return a value that changes whenever a page might."""
        with self.reading() as db:
            stored = db.last_change(), db.meta("revision"), db.meta("gallery"), db.meta(SWITCH), last_serial(db)
            originals = original_store.last_arrival(db), original_store.losses(db)
        troubles = (
            self.sync_server.trouble,
            self.home_assistant_trouble(),
            self.second_looks.trouble,
            self.library.trouble,
        )
        setup = self.large_model_setup.state()
        members = tuple((login, self.household.has_joined(login)) for login in self.household.names())
        return f"{hash((stored, originals, troubles, setup, members, tuple(self.sync_server.clients))):x}"

    def page(self, request: Request, template: str, status: int = 200, **content: Any) -> HTMLResponse:
        cookie = request.cookies.get(self.cookie, "")
        token = self.logins.form_token(cookie) if self.logins.is_logged_in(cookie) else None
        shared = {"token": token, "path": request.url.path, "query": request.query_params}
        text = self._templates.get_template(template).render(shared | content)
        return HTMLResponse(text.encode(errors="replace"), status)  # a file's name need not be UTF-8


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def photo_key(db: Database, request: Request) -> int:
    return photo_key_in(db, request.path_params["id"])


def photo_key_in(db: Database, photo_id: str) -> int:
    key = observations.key_of(db, photo_id)
    if key is None:
        raise HTTPException(404, "That photo is not here. It may have been removed.")
    return key


def page_number(request: Request) -> int:
    text = request.query_params.get("page", "")
    return int(text) if re.fullmatch(r"[1-9][0-9]{0,6}", text) else 1
