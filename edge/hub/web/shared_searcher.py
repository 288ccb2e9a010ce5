"""The hub's one searcher. Its index is brought up to date in the background, so that no search waits for a sync."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from edge.catalog.database import Database
from edge.errors import EdgetagError
from edge.hub.web.slow_results import SlowResult
from edge.search import store as search_store
from edge.search.index import Index
from edge.search.searcher import Searcher, read_index

QUICK_S = 0.025  # an index that catches up in less is always waited for
SMALL_CATALOG_PHOTOS = 5000  # and so is one of fewer photos, which is slow only while the machine is busy
MAX_LAG_S = 30
MAX_SHARE = 0.1


class _Read(NamedTuple):
    of_photos: Index
    last_edit: int


class SharedSearcher:
    def __init__(self, db: Database, stop: threading.Event) -> None:
        """`db` is a connection for it alone."""
        self._db, self._lock = db, threading.Lock()
        self._searcher, self._index = (
            Searcher(db, self._recent_index),
            SlowResult(db.settings, self._read, stop, MAX_SHARE),
        )
        self.is_behind = False  # whether the latest search has missed photos that had only just come

    def _read(self, db: Database) -> tuple[_Read, bool]:
        older = self._index.latest
        with db.reading():
            read = _Read(read_index(db, older and older.of_photos), search_store.last_edit(db))
        read.of_photos.contents.db = self._db  # the other is about to be closed
        return read, True

    def _may_lag(self, read: _Read) -> bool:
        """Whether a search may use this index rather than wait for a newer one."""
        is_large = read.of_photos.contents.size > SMALL_CATALOG_PHOTOS and self._index.took_s > QUICK_S
        is_recent = time.monotonic() - self._index.current_at < MAX_LAG_S
        return is_large and is_recent and read.last_edit == search_store.last_edit(self._db)

    def _recent_index(self) -> Index:
        """Return an index that has every edit. A large one may lack the photos of the last few seconds."""
        slow, version, read = self._index, search_store.version(self._db), self._index.latest
        if read and self._may_lag(read):
            read, is_current = slow.get(version, patience_s=0)
        else:
            read, is_current = slow.wait_for(version), True
        if not read:
            raise EdgetagError("the photos cannot be searched just now")
        self.is_behind = not is_current
        return read.of_photos

    def keep_up(self, db: Database) -> None:
        """Have the index follow the catalog. This is called while any page is open, since a search may come next."""
        self._index.get(search_store.version(db), patience_s=0)

    @contextmanager
    def lent(self) -> Iterator[Searcher]:
        with self._lock:
            yield self._searcher

    def close(self) -> None:
        self._index.finish()
        with self._lock:
            self._db.close()
