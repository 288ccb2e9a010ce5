"""The venue index: an R*Tree in a file of its own, to be copied to devices. It is only ever replaced whole."""

import secrets
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain, count, filterfalse
from math import cos, radians
from pathlib import Path

import numpy as np

from edge.catalog.database import Database
from edge.errors import EdgetagError, UnreadableError, UsageError
from edge.records import VENUE_CATEGORIES, Position, Venue
from edge.settings import VENUES_FILE
from edge.util.geography import METRES_PER_DEGREE
from edge.util.storage import locked, staged
from edge.util.text import clean_text

CREDIT = "© OpenStreetMap contributors (ODbL)"
MAX_VENUE_BYTES = 10_000
_APPLICATION_ID = b"edgv"
_SCHEMA = f"""
PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)};
PRAGMA user_version = 1;
PRAGMA journal_mode = OFF;
CREATE TABLE IF NOT EXISTS about (version TEXT NOT NULL, credit TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS venues (
    key INTEGER PRIMARY KEY, extract TEXT, name TEXT, category TEXT, edges BLOB, area_m2 REAL
);
CREATE VIRTUAL TABLE IF NOT EXISTS boxes USING rtree (key, south, north, west, east);
"""


def is_index(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(72)[68:] == _APPLICATION_ID


def _open(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True, check_same_thread=False)


def _is_sound(extract: object, venue: Venue) -> bool:
    return (
        (type(extract), *map(type, venue)) == (str, str, str, bytes, float)
        and venue.category in VENUE_CATEGORIES
        and 0 <= venue.area_m2 < 1e15
        and len(venue.edges) in range(16, MAX_VENUE_BYTES, 16)
        and bool((np.abs(np.frombuffer(venue.edges, "<f4")) <= 180).all())
    )


def read_copy(path: Path) -> Iterator[tuple[str, Venue]]:
    """Yield each venue of an index from elsewhere, with its extract's name."""
    try:
        with closing(_open(path)) as copy:
            for extract, *fields in copy.execute(
                "SELECT extract, name, category, edges, area_m2 FROM venues ORDER BY extract"
            ):
                if not _is_sound(extract, venue := Venue(*fields)):
                    raise sqlite3.DataError("a venue is malformed")
                yield clean_text(extract), venue._replace(name=clean_text(venue.name)[:100])
    except sqlite3.Error as error:
        raise UnreadableError(f"a damaged venue index ({error})") from None


class Draft:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def remove(self, extract: str) -> int:
        self._connection.execute("DELETE FROM boxes WHERE key IN (SELECT key FROM venues WHERE extract = ?)", [extract])
        return self._connection.execute("DELETE FROM venues WHERE extract = ?", [extract]).rowcount

    def _insert(self, venue: Venue) -> None:
        key = self._connection.execute("INSERT INTO venues VALUES (NULL, NULL, ?, ?, ?, ?)", venue).lastrowid
        lat, lon = np.frombuffer(venue.edges, "<f4").reshape(-1, 2).T.tolist()
        self._connection.execute(
            "INSERT INTO boxes VALUES (?, ?, ?, ?, ?)", [key, min(lat), max(lat), min(lon), max(lon)]
        )

    def _is_elsewhere(self, extract: str) -> bool:
        """Whether under half of its venues lie among the new ones."""
        boxes = "FROM venues JOIN boxes USING (key)"
        [(share,)] = self._connection.execute(
            f"WITH new (s, n, w, e) AS (SELECT min(south), max(north), min(west), max(east) {boxes}"
            " WHERE extract IS NULL)"
            f" SELECT avg(north >= s AND south <= n AND east >= w AND west <= e) {boxes}, new WHERE extract = ?",
            [extract],
        )
        return share is not None and bool(share < 0.5)

    def add(self, extract: str, venues: Iterable[Venue]) -> tuple[str, int]:
        """Add venues in place of an extract of that name and region, and return their new name and count."""
        for venue in venues:
            self._insert(venue)
        # Every export from openstreetmap.org is called map.osm.
        name = next(filterfalse(self._is_elsewhere, chain([extract], (f"{extract} {n}" for n in count(2)))))
        self.remove(name)
        return name, self._connection.execute("UPDATE venues SET extract = ? WHERE extract IS NULL", [name]).rowcount


class VenueIndex:
    def __init__(self, home: Path) -> None:
        self.path = home / VENUES_FILE
        self._connection: sqlite3.Connection | None = None
        self._opened: tuple[int, int] | None = None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = self._opened = None

    def _rows(self, sql: str, *parameters: float) -> list[tuple]:  # type: ignore[type-arg]
        try:
            return self._connection.execute(sql, parameters).fetchall() if self._connection else []
        except sqlite3.Error as error:
            raise EdgetagError(f"{self.path}: {error}; delete it, and run `edgetag places import` again") from None

    def version(self) -> str | None:
        """Return the index's version, after moving on to the new file if another process has replaced it."""
        found = None
        with suppress(FileNotFoundError):
            found = (status := self.path.stat()).st_ino, status.st_mtime_ns
        if found != self._opened:
            self.close()
            self._connection, self._opened = _open(self.path) if found else None, found
        return next((version for (version,) in self._rows("SELECT version FROM about")), None)

    def extracts(self) -> dict[str, int]:
        self.version()
        return dict(self._rows("SELECT extract, count(*) FROM venues GROUP BY extract"))

    def near(self, position: Position, reach_m: float) -> list[Venue]:
        """List the venues whose bounding box is within reach."""
        north = reach_m / METRES_PER_DEGREE
        east = north / max(cos(radians(position.lat)), 0.01)
        rows = self._rows(
            "SELECT name, category, edges, area_m2 FROM boxes CROSS JOIN venues USING (key)"
            " WHERE north >= ? AND south <= ? AND east >= ? AND west <= ?",
            *(position.lat - north, position.lat + north, position.lon - east, position.lon + east),
        )
        return [Venue(*row) for row in rows]

    def copy_to(self, target: Path) -> None:
        if not self.extracts():
            raise UsageError("there are no venues to export; run `edgetag places import` first")
        if target.exists() and (target.is_dir() or not is_index(target)):
            raise UsageError(f"{target} exists, and is not an earlier export; name another file")
        with staged(target) as draft:
            shutil.copyfile(self.path, draft)

    @contextmanager
    def changing(self) -> Iterator[Draft]:
        """Yield a draft that then replaces the index. Any failure leaves the old one in place."""
        with locked(self.path.with_name("locks")), staged(self.path) as file:
            file.touch(mode=0o600)  # its regions show where the household lives and travels
            if self.path.exists():
                shutil.copyfile(self.path, file)
            try:
                with closing(sqlite3.connect(file)) as connection:
                    connection.executescript(_SCHEMA)
                    yield Draft(connection)
                    connection.execute(
                        "REPLACE INTO about (rowid, version, credit) VALUES (1, ?, ?)", [secrets.token_hex(8), CREDIT]
                    )
                    connection.commit()
                    connection.execute("VACUUM")
            except sqlite3.Error as error:
                raise EdgetagError(f"{self.path} could not be written: {error}") from None


def _open_index(db: Database) -> VenueIndex:
    return db.on_close.enter_context(closing(VenueIndex(db.settings.home)))


def venues_of(db: Database) -> VenueIndex:
    """Return the venue index that lies beside a catalog."""
    return db.cached(_open_index)
