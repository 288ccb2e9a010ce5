"""What the hub's page asks for. Each query stays within an index, whatever the size of the catalog."""

from datetime import datetime

from edge.catalog import devices
from edge.catalog.database import Database
from edge.originals import store as original_store
from edge.util.times import DAY_S, from_seconds, to_seconds

Spot = tuple[int, int]  # an event's start and key: its place in the timeline

_NEVER = (2**62, 0)
_UNDATED = "photos INDEXED BY photos_undated WHERE clock = 'none'"


def events_before(db: Database, before: Spot | None, limit: int) -> list[Spot]:
    """List a page of events that start before this spot, latest first."""
    select = "SELECT start_s, key FROM events WHERE (start_s, key) < (?, ?) ORDER BY start_s DESC, key DESC LIMIT ?"
    return db.rows(select, *(before or _NEVER), limit)


def cards_before(db: Database, before: Spot | None, limit: int) -> list[Spot]:
    """List a page of the timeline, latest first. Of each day's visits it has only the latest, which stands for all."""
    before = before or _NEVER

    def latest(condition: str, spot: Spot, count: int) -> list[Spot]:
        select = f"SELECT start_s, key FROM events WHERE visit {condition} AND (start_s, key) < (?, ?)"
        return db.rows(f"{select} ORDER BY start_s DESC, key DESC LIMIT ?", *spot, count)

    spots, day_end = latest("IS NULL", before, limit), ((before[0] // DAY_S + 1) * DAY_S, 0)
    for _ in range(limit + 1):
        visit = next(iter(latest("IS NOT NULL", day_end, 1)), None)
        if not visit:
            break
        if visit < before:
            spots.append(visit)
        day_end = visit[0] // DAY_S * DAY_S, 0
    return sorted(spots, reverse=True)[:limit]


def visits_on(db: Database, moment_s: int) -> list[tuple[int, str, str]]:
    """List the visits of the day that holds this moment, latest first: each one's key, summary and covers."""
    select = "SELECT key, visit, covers FROM events WHERE visit IS NOT NULL AND start_s BETWEEN ?1 AND ?1 + ?2 - 1"
    return db.rows(f"{select} ORDER BY start_s DESC, key DESC", moment_s // DAY_S * DAY_S, DAY_S)


def events_around(db: Database, event: int, reach: int) -> tuple[list[int], list[int]]:
    spot = db.value("SELECT start_s FROM events WHERE key = ?", event), event
    later = "SELECT key FROM events WHERE (start_s, key) > (?, ?) ORDER BY start_s, key LIMIT ?"
    return [key for _, key in events_before(db, spot, reach)], db.column(later, *spot, reach)


def years(db: Database) -> list[tuple[int, int]]:
    """Return each year that has an event, latest first, with the moment at which it ends."""
    found, before = [], None
    while latest := events_before(db, before, 1):
        year = from_seconds(latest[0][0]).year
        found.append((year, to_seconds(datetime(year + 1, 1, 1))))
        before = to_seconds(datetime(year, 1, 1)), 0
    return found


def undated_count(db: Database) -> int:
    return int(db.value(f"SELECT count(*) FROM {_UNDATED}"))


def undated(db: Database, skip: int, limit: int) -> list[int]:
    return db.column(f"SELECT key FROM {_UNDATED} ORDER BY stated_s, key LIMIT ? OFFSET ?", limit, skip)


def devices_at(db: Database, event: int) -> list[str]:
    present = "SELECT device FROM timeline CROSS JOIN copies USING (photo) WHERE event = ?"
    return db.column(f"SELECT name FROM devices WHERE id IN ({present}) ORDER BY name", event)


def devices_with(db: Database, photo: int) -> list[str]:
    """List the devices that have a photo's file or, if none does, those that had it."""
    rows = db.rows("SELECT name, missing FROM copies JOIN devices ON id = device WHERE photo = ?", photo)
    if original_store.paths_of(db, [photo]):
        rows.append((devices.name_of(db, db.device), False))
    return sorted({name for name, missing in rows if not missing} or {name for name, _ in rows})
