"""What happens around a scan: kills, a full disk, a second process, and the network."""

import os
import resource
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from edge import Engine
from tests.support import OSAKA, program, sql_value, write_photo

PHOTOS = 300


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    for shot in range(PHOTOS):
        write_photo(folder / f"{shot}.jpg", f"2025-06-{1 + shot % 25:02} 12:{shot // 25:02}")
    return folder


@pytest.fixture(scope="module")
def expected(archive, pack, tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("undisturbed")) as engine:
        engine.scan(archive)
        return engine.events(), list(engine.photos())


def committed(home):
    try:
        with closing(sqlite3.connect(f"file:{home}/catalog.db?mode=ro", uri=True)) as connection:
            return connection.execute("SELECT count(*) FROM photos").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def assert_whole(home, expected):
    with Engine(home) as engine:
        assert sql_value(engine, "PRAGMA integrity_check") == "ok"
        assert (engine.events(), list(engine.photos())) == expected


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_an_interrupted_scan_keeps_its_work_and_resumes(edgetag, home, archive, expected, how, status):
    process = edgetag.start("scan", archive, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while not committed(home) and process.poll() is None:
        time.sleep(0.005)
    process.send_signal(how)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status
    kept = edgetag.json("photos")
    assert 0 < len(kept) < PHOTOS
    assert all(photo["event"] for photo in kept)
    assert f"{PHOTOS - len(kept)} new photos, {len(kept)} unchanged" in edgetag("scan", archive).stderr
    assert_whole(home, expected)


def test_a_full_disk_is_named_and_loses_nothing(edgetag, home, archive, expected):
    # A limit on file size fails writes as a full disk does, and needs no privileges.
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, 3_000_000))

    assert "full disk" in edgetag("scan", archive, status=1, preexec_fn=limit).stderr
    assert 0 < committed(home) < PHOTOS
    edgetag("scan", archive)
    assert_whole(home, expected)


def test_two_processes_share_one_new_catalog(edgetag, home, archive, expected):
    processes = [edgetag.start("scan", archive) for _ in range(2)]
    new = [int(process.communicate()[1].split()[0]) for process in processes]
    assert [process.returncode for process in processes] == [0, 0]
    assert sum(new) == PHOTOS
    assert_whole(home, expected)


@pytest.mark.parametrize("runtime", ["litert", "onnx"])
def test_a_scan_opens_no_socket_and_leaves_no_stray_file(edgetag, home, pack, folder, tmp_path, runtime):
    write_photo(folder / "a.jpg", "2025-06-14 12:00", OSAKA)
    write_photo(folder / "b.heic", "2025-06-14 12:05", OSAKA)
    home.mkdir()
    (home / "config.toml").write_text(f'runtime = "{runtime}"')
    (user := tmp_path / "user").mkdir()
    inherited = {
        name: value for name, value in edgetag.environment.items() if not name.startswith(("XDG_", "ORT_", "HF_"))
    }
    edgetag.environment = inherited | {
        "HOME": str(user),
        "TMPDIR": str(user),
        "EDGETAG_MODELS": str(pack.folder.parent),
    }
    trace = tmp_path / "trace"
    edgetag("scan", folder, prefix=[program("strace"), "-f", "-o", trace, "-e", "trace=network,openat"])
    assert "b.heic" in trace.read_text()
    assert "AF_INET" not in trace.read_text()
    assert os.listdir(user) == []
    assert sorted(os.listdir(home)) == ["catalog.db", "config.toml"]


def test_an_ascii_locale_spells_out_what_it_cannot_show_and_refuses_what_it_cannot_read(edgetag, home, folder):
    home.mkdir()
    (home / "config.toml").write_text('device = "Küche"', encoding="utf-8")
    edgetag.environment |= {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    edgetag("scan", photo := write_photo(folder / "é.jpg", "2025-06-14 12:00", OSAKA), "--xmp")
    assert "K\\xfcche" in edgetag("status").stdout
    assert "UTF-8" in edgetag("tag", "add", "café", photo, status=2).stderr
