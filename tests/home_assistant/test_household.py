"""A subscriber on a real Mosquitto stands in for Home Assistant."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from edge.home_assistant import discovery, household
from tests.home_assistant.listener import Listener
from tests.support import MONACO, enter, observation
from tools.rig import HUB_USER, HubProcess, until


@pytest.fixture
def ha(mosquitto):
    with closing(Listener(mosquitto)) as listener:
        yield listener


def taken_ago(name, seconds, *concepts, spot=MONACO):
    moment = datetime.now(UTC).replace(tzinfo=None) - timedelta(seconds=seconds)
    return observation(name, moment.isoformat(timespec="seconds"), spot, 0, concepts=concepts)


def test_discovery_is_retained_complete_and_sent_again_when_home_assistant_restarts(new_home, mosquitto, ha):
    with new_home(ha_broker=mosquitto.url(HUB_USER)):
        until(lambda: ha.heard(discovery.COVER))
        with closing(Listener(mosquitto)) as late:
            [config] = until(lambda: late.json("homeassistant/device/edgetag/config"))
            assert until(lambda: late.heard(config["availability_topic"])) == [b"online"]
        components = list(config["components"].values())
        assert config["device"]["identifiers"] and config["origin"]["name"]
        assert sorted(each["platform"] for each in components) == ["event", "image", "sensor", "sensor"]
        assert len({each["unique_id"] for each in components}) == 4
        ha.link.publish("homeassistant/status", b"online")
        until(lambda: len(ha.heard(discovery.CONFIG_TOPIC)) == 2)
    until(lambda: ha.heard(discovery.AVAILABLE)[-1] == b"offline")


def test_a_killed_hub_becomes_unavailable(tmp_path, mosquitto, ha):
    with HubProcess(tmp_path / "hub", "--ha-broker", mosquitto.url(HUB_USER)) as hub:
        until(lambda: ha.heard(discovery.AVAILABLE))
    until(lambda: ha.heard(discovery.AVAILABLE) == [b"online", b"offline"])
    assert "secret-of" not in hub.log.read_text()


@pytest.mark.parametrize("sync_too", [False, True])
def test_only_a_photo_taken_just_now_fires_and_it_gives_nothing_away(new_home, mosquitto, ha, monkeypatch, sync_too):
    with new_home(mosquitto) if sync_too else new_home(ha_broker=mosquitto.url(HUB_USER)) as home:
        garden = home.device("garden")
        until(lambda: ha.heard(discovery.COVER))
        *_, earlier = enter(garden, *(taken_ago(day, 300 + day * 86400, "dog") for day in range(30, -1, -1)))
        enter(home.hub, taken_ago("the hub's own", 200, "dog"), taken_ago("from a wrong clock", -86400, "dog"))
        garden.label_event(earlier, "Anna's birthday")
        garden.sync()
        [live] = enter(garden, taken_ago("live", 0, "fox"))
        garden.add_tag("Anna", live)
        garden.sync()
        until(lambda: ha.json(discovery.EVENTS))
        enter(garden, taken_ago("again", 0, "fox"))
        garden.sync()
        enter(home.hub, taken_ago("on the hub", 0, "fox", "cat"))
        until(lambda: ha.json(discovery.TAGS)[-1]["state"] == "cat, fox")
        monkeypatch.setattr(household, "QUIET_S", 0)
        until(lambda: ha.json(discovery.CURRENT)[-1] == {"state": "idle"})
        fired = [(each["event_type"], each["new_tags"]) for each in ha.json(discovery.EVENTS)]
        assert fired == [("new", ["fox"]), ("update", ["cat"]), ("end", [])]
        everything = b" ".join(ha.heard())
        assert [
            word for word in (b"Anna", b"Monaco", b"43.73", b"garden", b"dog", b"\xff\xd8") if word in everything
        ] == []


def test_the_settings_let_names_coordinates_and_pictures_out_and_take_them_back(new_home, mosquitto, ha):
    with new_home(ha_broker=mosquitto.url(HUB_USER), ha_names=True, ha_coordinates=True, ha_pictures=True) as home:
        garden = home.device("garden")
        until(lambda: ha.heard(discovery.COVER))
        [live] = enter(garden, taken_ago("live", 0, "fox"))
        garden.rename_event(live, "Anna's fox")
        garden.sync()
        [fired] = until(lambda: ha.json(discovery.EVENTS))
        assert (fired["title"], fired["device"], fired["latitude"]) == ("Anna's fox", "garden", MONACO[0])
        until(lambda: ha.heard(discovery.COVER)[-1] == garden.thumbnail(live))
        assert ha.json(discovery.CURRENT)[-1]["state"] == "Anna's fox"
    with new_home(ha_broker=mosquitto.url(HUB_USER)):
        until(lambda: ha.heard(discovery.COVER)[-1] == b"")
        assert ha.json(discovery.CURRENT)[-1] == {"state": "idle"} and len(ha.json(discovery.EVENTS)) == 1
