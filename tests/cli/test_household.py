import subprocess
from pathlib import Path

import httpx

from tests.support import COFFEE, MONACO, program, write_photo
from tools import rig
from tools.rig import HUB_USER, HubProcess, until


def test_three_commands_make_a_household_and_a_watch_keeps_it_in_step(edgetag, home, folder, tmp_path):
    on_hub = ("--home", tmp_path / "hub")
    assert "start it first" in edgetag("pair", "garden", *on_hub, status=2).stderr
    assert "joined no hub" in edgetag("sync", status=2).stderr
    with HubProcess(tmp_path / "hub") as hub, rig.edgetag(home, "watch", folder) as watch:
        assert "already running" in edgetag("hub", *on_hub, status=1).stderr
        [code] = edgetag("pair", "garden", *on_hub).stdout.splitlines()
        assert "Joined as garden" in edgetag("join", code).stderr
        write_photo(folder / "a.jpg", "2025-06-14 12:00", MONACO, subject=COFFEE)
        [event] = until(lambda: edgetag.json("events", *on_hub))
        edgetag("event", "rename", event["id"], "Harvest", *on_hub)
        until(lambda: b"Harvest" in watch.log.read_bytes())
        edgetag("sync")
        [peer] = edgetag.json("status", *on_hub)[0]["peers"]
        assert (peer["name"], peer["backlog"], bool(peer["synced_s"])) == ("garden", 0, True)
        with httpx.Client(follow_redirects=True, trust_env=False) as browser:
            assert "Harvest" in browser.get(edgetag("hub", "link", *on_hub).stdout.strip()).text

        edgetag("unpair", "garden", *on_hub)
        until(lambda: b"has been unpaired" in watch.log.read_bytes())
        write_photo(folder / "b.jpg", "2025-06-14 12:05")
        until(lambda: b"b.jpg" in watch.log.read_bytes())
        assert (watch.stop(), len(edgetag.json("photos", *on_hub))) == (0, 1)
        assert "has been unpaired" in edgetag("sync", status=1).stderr
        assert hub.stop() == 0
    assert "Traceback" not in hub.log.read_text() + watch.log.read_text()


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
        assert edgetag.json("sync") == [{"sent": 0, "received": 0, "problems": [], "by_watch": False, "held": 0}]


def test_the_hubs_unit_passes_systemd_analyze():
    unit = Path(rig.__file__).parent / "deploy" / "edgetag-hub.service"
    verdict = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert verdict.returncode == 0 and unit.name not in verdict.stderr
