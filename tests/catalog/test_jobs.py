"""How derived data is kept up to date: in batches, after a kill, and beside another version."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from edge import Engine, Settings
from edge.catalog import jobs
from edge.catalog.database import Database
from edge.catalog.feature import Feature, Features, Job
from edge.events import deriving
from tests.support import enter, observation, sql_rows

DAY_S = 86400


def days(engine, count, first=0):
    return enter(engine, *(observation(day, 1_700_000_000 + day * DAY_S) for day in range(first, first + count)))


def catalog_with(settings, job):
    return closing(Database(settings, Features([Feature(jobs=[job])])))


def recording(version, done):
    """A job that notes the photos that it derives."""
    return Job(
        "recording",
        run_on_photos=lambda db, photos: done.extend((version, photo) for photo in photos),
        version=lambda db: version,
    )


@pytest.fixture
def short_transactions(monkeypatch):
    monkeypatch.setattr(jobs, "BATCH_PHOTOS", 2)
    monkeypatch.setattr(jobs, "TRANSACTION_S", 0)
    monkeypatch.setattr(jobs, "PAUSE_S", 0)


def test_the_first_edit_after_an_upgrade_lets_others_write_while_the_catalog_is_derived(
    engine, short_transactions, monkeypatch
):
    [photo, *_] = days(engine, 6)
    engine.status()
    left_at_each_pause = []

    def write_as_another_process(_):
        with closing(sqlite3.connect(engine.settings.home / "catalog.db", timeout=0)) as other:
            other.execute("BEGIN IMMEDIATE")
            left_at_each_pause.extend(other.execute("SELECT count(*) FROM outdated").fetchone())

    monkeypatch.setattr(deriving, "DERIVATION_VERSION", -1)
    monkeypatch.setattr(jobs.time, "sleep", write_as_another_process)
    with Engine(engine.settings) as upgraded:
        assert upgraded.rename_event(photo, "Mine").title == "Mine"
    assert left_at_each_pause[:3] == [4, 2, 0]


def test_a_job_that_was_interrupted_goes_on_from_its_last_commit(home, short_transactions):
    cursors = []

    def run(db, cursor):
        cursors.append(cursor)
        if cursors == [0, 1, 2]:
            raise KeyboardInterrupt
        return cursor + 1 if cursor < 3 else None

    job = Job("counting", run, version=lambda db: "1")
    with catalog_with(Settings(home), job) as db, pytest.raises(KeyboardInterrupt):
        jobs.run_all(db)
    with catalog_with(Settings(home), job) as db:
        jobs.run_all(db)
    assert cursors == [0, 1, 2, 2, 3]


def test_a_job_starts_over_when_an_input_changes_meanwhile(home):
    cursors = []

    def run(db, cursor):
        cursors.append(cursor)
        if cursors == [0, 1]:
            db.mark_jobs_due("input")
        return cursor + 1 if cursor < 2 else None

    with catalog_with(Settings(home), Job("counting", run, inputs=["input"], version=lambda db: "1")) as db:
        jobs.run_all(db)
    assert cursors == [0, 1, 0, 1, 2]


def test_two_running_versions_do_not_redo_each_others_work(engine):
    days(engine, 2)
    done = []
    with (
        catalog_with(engine.settings, recording("old", done)) as old,
        catalog_with(engine.settings, recording("new", done)) as new,
    ):
        for db in (old, new, old, new, old, new):
            jobs.run_all(db)
    assert done == [("old", 1), ("old", 2), ("new", 1), ("new", 2)]


def test_a_version_that_is_overtaken_in_mid_work_gives_way(engine, short_transactions, monkeypatch):
    days(engine, 4)
    engine.status()
    done = []
    with (
        catalog_with(engine.settings, recording("old", done)) as old,
        catalog_with(engine.settings, recording("new", done)) as new,
    ):
        waiting = [new]
        monkeypatch.setattr(jobs.time, "sleep", lambda _: waiting and jobs.run_all(waiting.pop()))
        jobs.run_all(old)
    assert done == [("old", 1), ("old", 2), *(("new", photo) for photo in (1, 2, 3, 4))]


def test_a_job_after_the_commit_runs_when_it_says_that_it_has_work(home):
    to_do = ["once"]
    job = Job("late", lambda db, cursor: to_do.clear(), has_work=lambda db: bool(to_do), stage="after commit")
    with catalog_with(Settings(home), job) as db:
        jobs.run_all(db)
    assert not to_do


def test_a_photo_that_the_older_version_derives_is_done_again_by_the_newer(engine):
    done = []
    with (
        catalog_with(engine.settings, recording("old", done)) as old,
        catalog_with(engine.settings, recording("new", done)) as new,
    ):
        for db in (old, new):
            jobs.run_all(db)
        days(engine, 1)
        for db in (old, new, old, new):
            jobs.run_all(db)
    assert done == [("old", 1), ("new", 1)]


def test_a_change_of_fusion_has_faces_identified_again(engine):
    gallery = "SELECT value FROM meta WHERE name = 'gallery'"
    engine.status()
    before = sql_rows(engine, gallery)
    with Engine(replace(engine.settings, fusion="vote")) as other:
        other.status()
    assert sql_rows(engine, gallery) != before
