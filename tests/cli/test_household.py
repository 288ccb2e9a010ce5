import subprocess
from pathlib import Path

import httpx
import pytest

from tests.support import COFFEE, MONACO, program, write_photo
from tools import rig
from tools.rig import HUB_USER, HubProcess, until


def test_pair_and_sync_say_what_must_come_first(edgetag):
    assert "`pair` is run on the hub, after `edgetag hub --lan`" in edgetag("pair", "garden", status=2).stderr
    assert "joined no hub" in edgetag("sync", status=2).stderr


def test_a_second_hub_in_one_home_is_refused(edgetag, home):
    with HubProcess(home):
        assert "already running" in edgetag("hub", status=1).stderr


@pytest.fixture
def joined_watch(edgetag, home, folder, tmp_path):
    """A watch that was running before its device joined the hub, and whose first photo has arrived there."""
    on_hub = ("--home", tmp_path / "hub")
    with HubProcess(tmp_path / "hub") as hub, rig.edgetag(home, "watch", folder) as watch:
        [code] = edgetag("pair", "garden", *on_hub).stdout.splitlines()
        assert "Joined as garden" in edgetag("join", code).stderr
        write_photo(folder / "a.jpg", "2025-06-14 12:00", MONACO, subject=COFFEE)
        until(lambda: edgetag.json("events", *on_hub))
        yield watch, on_hub
        assert (watch.stop(), hub.stop()) == (0, 0)
    assert "Traceback" not in hub.log.read_text() + watch.log.read_text()


def test_an_edit_on_the_hub_reaches_a_watch_and_the_page(edgetag, joined_watch):
    watch, on_hub = joined_watch
    edgetag("event", "rename", edgetag.json("events", *on_hub)[0]["id"], "Harvest", *on_hub)
    until(lambda: b"Harvest" in watch.log.read_bytes())
    with httpx.Client(follow_redirects=True, trust_env=False) as browser:
        assert "Harvest" in browser.get(edgetag("hub", "link", *on_hub).stdout.strip()).text


def test_sync_beside_a_watch_leaves_no_backlog(edgetag, joined_watch):
    _, on_hub = joined_watch
    edgetag("sync")
    [peer] = edgetag.json("status", *on_hub)[0]["peers"]
    assert (peer["name"], peer["backlog"], bool(peer["synced_s"])) == ("garden", 0, True)


def test_an_unpaired_watch_is_told_so_and_goes_on_by_itself(edgetag, folder, joined_watch):
    watch, on_hub = joined_watch
    edgetag("unpair", "garden", *on_hub)
    until(lambda: b"has been unpaired" in watch.log.read_bytes())
    write_photo(folder / "b.jpg", "2025-06-14 12:05")
    until(lambda: b"b.jpg" in watch.log.read_bytes())
    assert len(edgetag.json("photos", *on_hub)) == 1
    assert "has been unpaired" in edgetag("sync", status=1).stderr


def test_a_mistake_with_an_existing_broker_is_named_and_shows_no_password(edgetag, mosquitto, tmp_path):
    with HubProcess(tmp_path / "hub", "--broker", mosquitto.url(HUB_USER)):
        code = edgetag("pair", "garden", "--home", tmp_path / "hub").stdout.strip()
        causes = {
            "wants a user name": [],
            "refused the user name or password": [
                "--broker",
                mosquitto.url("garden").replace("secret", "wrong-secret"),
            ],
            "does not let user 'a' write": ["--broker", mosquitto.url("a")],
        }
        for cause, options in causes.items():
            said = edgetag("join", code, *options, status=1).stderr
            assert cause in said and "secret-of" not in said
        assert "secret-of" not in edgetag("join", code, "--broker", mosquitto.url("garden")[7:], status=2).stderr
        edgetag("join", code, "--broker", mosquitto.url("garden"))
        counts = dict.fromkeys(("sent", "received", "held", "originals", "only_on_device", "unread", "untagged"), 0)
        assert edgetag.json("sync") == [counts | {"problems": [], "by_watch": False}]


def test_the_hubs_unit_passes_systemd_analyze():
    unit = Path(rig.__file__).parent / "deploy" / "edgetag-hub.service"
    verdict = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert verdict.returncode == 0 and unit.name not in verdict.stderr
