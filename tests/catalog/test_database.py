import sqlite3
from contextlib import closing

import pytest

from edge import EdgetagError, Engine
from edge.errors import UsageError
from tests.support import enter, observation


def test_the_home_folder_is_private(engine, home):
    assert [path.stat().st_mode & 0o077 for path in (home, *home.iterdir())] == [0] * 4


def test_the_change_log_holds_one_pointer_a_record_in_order_of_last_change(engine):
    a, b = enter(engine, observation("a", "2025-06-14 12:00"), observation("b", "2025-06-14 12:05"))
    engine.add_tag("x", a)
    enter(engine, observation("a", "2025-06-14 12:00"))
    engine.remove_photos(b)
    log = engine._db.rows("SELECT kind, key FROM changes WHERE kind != 'event' ORDER BY sequence")
    assert log == [
        ("sight", a),
        ("photo", a),
        ("edit", f"1 {engine._db.value('SELECT author FROM edits')} 0"),
        ("photo", b),
    ]


def test_a_backup_taken_during_a_write_holds_what_was_committed(engine, home, tmp_path):
    [photo] = enter(engine, observation("a", "2025-06-14 12:00"))
    engine.rename_event(photo, "Kept")
    with Engine(home) as writer, writer._db.writing():
        enter(writer, observation("b", "2025-06-14 12:05"))
        for _ in range(2):
            engine.backup(tmp_path / "restored" / "catalog.db")
    assert [path.name for path in (tmp_path / "restored").iterdir()] == ["catalog.db"]
    with Engine(tmp_path / "restored") as restored:
        assert [(event.title, event.photos) for event in restored.events()] == [("Kept", (photo,))]
        assert restored._db.meta("epoch") != engine._db.meta("epoch")


def test_a_backup_replaces_nothing_but_a_backup(engine, home, tmp_path):
    (tmp_path / "photo.jpg").write_text("precious")
    for target in (tmp_path / "photo.jpg", home / "catalog.db", tmp_path):
        with pytest.raises(UsageError):
            engine.backup(target)
    assert (tmp_path / "photo.jpg").read_text() == "precious"


def test_a_newer_catalog_is_refused(home):
    Engine(home).close()
    with closing(sqlite3.connect(home / "catalog.db")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(EdgetagError, match="newer edgetag"):
        Engine(home)


def test_a_file_that_is_no_catalog_is_explained_and_kept(home):
    home.mkdir()
    (home / "catalog.db").write_text("not a database" * 100)
    with pytest.raises(EdgetagError, match="backup"):
        Engine(home)
    assert (home / "catalog.db").read_text() == "not a database" * 100
