"""Running the features' jobs, so that derived data follows the photos, the edits and the settings.

All that is still to do is in the catalog, written with the change that caused it. So a kill loses no work, and any
process may go on where another stopped.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

from edge.catalog.database import LIST, Database, listed
from edge.catalog.feature import Job

BATCH_PHOTOS = 5000
TRANSACTION_S = 3.0  # after which the batch in hand is the transaction's last
PAUSE_S = 0.11  # between transactions: a writer that is waiting tries again every 0.1 s

_log = logging.getLogger(__name__)


def refresh(db: Database) -> None:
    """Bring derived data up to date for reading: in memory, if the disk can't take it."""
    db.derive(lambda: run_all(db))


def run_all(db: Database) -> None:
    """Run every job that is due, and store the results. Nothing is written if none is."""
    while _has_work(db):
        deadline = inf if db.is_in_transaction else time.monotonic() + TRANSACTION_S
        with db.writing():
            versions = _start_new_versions(db)
            is_done = _run_until(db, deadline)
        _note_stored(db, versions)
        if not is_done:
            time.sleep(PAUSE_S)
    if db.is_stored and not db.is_in_transaction:
        for job in db.features.jobs:
            if job.stage == "after commit" and job.run and (job.name in _due(db) or _asks_to_run(db, job)):
                job.run(db, 0)


@contextmanager
def editing(db: Database) -> Iterator[None]:
    """Run the block's edits as one transaction, on the events as the person saw them. Long work stays outside it."""
    db.open_for_writing()
    run_all(db)
    with db.writing():
        run_all(db)  # what another process has added since
        yield
        _run_until(db, time.monotonic() + TRANSACTION_S)
    run_all(db)


def mark_done(db: Database, job: str) -> None:
    """Record that a job is no longer due. One that runs after the commit does this itself."""
    db.run("DELETE FROM due WHERE work = ?", job)


def has_pending(db: Database) -> bool:
    """Whether any new or changed photo is waiting for its event."""
    return bool(db.rows("SELECT 1 FROM pending LIMIT 1"))


def stored_version(db: Database, job: str) -> str | None:
    """Return the version of a job that the catalog goes by: that of the process that started last."""
    return db.meta(f"job {job}")


def _due(db: Database) -> dict[str, int]:
    return dict(db.rows("SELECT work, cursor FROM due"))


def _versions_once_stored(_: Database) -> dict[str, str]:
    return {}


def _note_stored(db: Database, versions: dict[str, str]) -> None:
    """Remember that these versions of jobs have been in the catalog, if they are safely on the disk."""
    if db.is_stored and not db.is_in_transaction:
        db.cached(_versions_once_stored).update(versions)


def _new_versions(db: Database) -> dict[str, str]:
    """Return this process's versions of the jobs that it has yet to store, by job.

    It stores each only once. Two running versions would otherwise redo each other's work for ever.
    """
    once_stored, new = db.cached(_versions_once_stored), {}
    for job in db.features.jobs:
        if job.version and (version := job.version(db)) != once_stored.get(job.name):
            if version == stored_version(db, job.name):
                _note_stored(db, {job.name: version})
            else:
                new[job.name] = version
    return new


def _start_new_versions(db: Database) -> dict[str, str]:
    """Store each new version of a job and have the job start over. Returns those versions."""
    versions = _new_versions(db)
    for job in db.features.jobs:
        if job.name in versions:
            db.set_meta(f"job {job.name}", versions[job.name])
            if job.run:
                db.run("REPLACE INTO due (work) VALUES (?)", job.name)
            if job.run_on_photos:
                db.run("INSERT OR IGNORE INTO outdated SELECT key FROM photos")
    return versions


def _is_superseded(db: Database) -> bool:
    """Whether a process that derives photos in another way has started since this one did."""
    jobs = (job for job in db.features.jobs if job.run_on_photos)
    return any(job.version and job.version(db) != stored_version(db, job.name) for job in jobs)


def _has_outdated(db: Database) -> bool:
    return bool(db.rows("SELECT 1 FROM outdated LIMIT 1")) and not _is_superseded(db)


def _asks_to_run(db: Database, job: Job) -> bool:
    return bool(job.has_work and job.has_work(db))


def _jobs_before_commit(db: Database) -> list[Job]:
    return [job for job in db.features.jobs if job.stage != "after commit"]


def _has_work(db: Database) -> bool:
    if _new_versions(db) or has_pending(db) or _has_outdated(db):
        return True
    due = _due(db)
    return any(job.name in due or _asks_to_run(db, job) for job in _jobs_before_commit(db))


def _run_until(db: Database, deadline: float) -> bool:
    """Run batches in the open transaction, and return whether that finished the work."""
    for job in _jobs_before_commit(db):
        if _asks_to_run(db, job):
            db.run("INSERT OR IGNORE INTO due (work) VALUES (?)", job.name)
    while _run_a_job(db, "before photos") or _run_on_photos(db) or _run_a_job(db, "after photos"):
        if time.monotonic() >= deadline:
            return False
    return True


def _run_a_job(db: Database, stage: str) -> bool:
    """Run one batch of the first job of a stage that is due, and return whether there was one."""
    due = _due(db)
    job = next((job for job in db.features.jobs if job.stage == stage and job.name in due), None)
    if not job:
        return False
    _log.debug("Running the job `%s`", job.name)
    mark_done(db, job.name)
    if job.run and (cursor := job.run(db, due[job.name])) is not None:
        db.run("INSERT OR IGNORE INTO due VALUES (?, ?)", job.name, cursor)  # unless it must start over anyway
    return True


def _take_photos(db: Database) -> list[int]:
    """Take a batch of photos off their list. Neighbours in time come together, so an event is seldom derived twice."""
    table = "pending" if has_pending(db) else "outdated" if _has_outdated(db) else None
    if not table:
        return []
    photos = db.column(
        f"SELECT key FROM {table} CROSS JOIN photos ON key = photo ORDER BY +wall_s LIMIT ?", BATCH_PHOTOS
    )
    db.run(f"DELETE FROM pending WHERE photo IN {LIST}", listed(photos))
    if _is_superseded(db):
        db.run("INSERT OR IGNORE INTO outdated SELECT value FROM json_each(?)", listed(photos))  # for the later version
    else:
        db.run(f"DELETE FROM outdated WHERE photo IN {LIST}", listed(photos))
    return photos


def _run_on_photos(db: Database) -> bool:
    """Run every job on one batch of photos, and return whether there was one."""
    photos = _take_photos(db)
    if photos:
        _log.debug("Deriving %d new or changed photos", len(photos))
        for job in db.features.jobs:
            if job.run_on_photos:
                job.run_on_photos(db, photos)
    return bool(photos)
