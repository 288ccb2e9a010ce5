"""Each fixed camera's device. A subscriber on a real Mosquitto stands in for Home Assistant."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import pytest

from edge import Settings
from edge.home_assistant import discovery
from edge.home_assistant.cameras import publishing
from edge.sync.device import Syncer
from tests.garden import garden, seen, visitor
from tests.home_assistant.listener import Listener
from tests.support import enter, observation
from tools.rig import HUB_USER, until

JPEG = b"\xff\xd8\xff close up"


@pytest.fixture
def ha(mosquitto):
    with closing(Listener(mosquitto)) as listener:
        yield listener


def ago(seconds):
    return (datetime.now(UTC).replace(tzinfo=None) - timedelta(seconds=seconds)).isoformat(timespec="seconds")


def live(name, seconds_ago, *names, **more):
    return seen(name, ago(seconds_ago), *names, offset_s=0, **more)


def test_each_visit_alerts_once_and_nothing_else_does(new_home, mosquitto, ha):
    with new_home(ha_broker=mosquitto.url(HUB_USER)) as home:
        camera, phone = home.device("garden"), home.device("phone")
        until(lambda: ha.heard(discovery.COVER))

        def send(device, *photos):
            enter(device, *photos)
            device.sync()

        send(camera, live("backlog", 600, "bear"), live("leaf", 110, "unknown", camera="door"))
        send(phone, observation("snapshot", ago(0), None, 0, concepts=["fox"]))
        send(camera, live("first", 100, "animal", tracks=[1], closeup=JPEG))
        until(lambda: ha.of_cameras("animal")[-1:] == [b"ON"])
        send(camera, live("better", 98, "fox", tracks=[1], joins_s=3, zones=("lawn",)))
        until(lambda: len(ha.of_cameras("visitor")) == 2)
        send(camera, live("last", 95, "fox", tracks=[1], joins_s=6, open_for_s=0))
        until(lambda: ha.of_cameras("animal")[-1] == b"OFF")
        send(camera, live("again", 50, "fox", tracks=[2]), live("a person", 10, "person", tracks=[3]))
        until(lambda: ha.of_cameras("person")[-1] == b"ON")
        visits, visitors = ([json.loads(each) for each in ha.of_cameras(entity)] for entity in ("visit", "visitor"))
        assert [(each["event_type"], each["name"]) for each in visits] == [
            ("animal", "animal"),
            ("animal", "fox"),
            ("person", "person"),
        ]
        assert [each["name"] for each in visitors] == ["animal", "fox", "fox", "person"] and visitors[1]["zones"] == [
            "lawn"
        ]
        assert (
            json.loads(ha.of_cameras("last_visitor")[-1])["name"] == "person" and ha.of_cameras("animal")[-1] == b"OFF"
        )
        assert len(ha.of_cameras("config")) == 1 and set(ha.of_cameras("picture")) == {b""}
        assert ["fox"] in [each["new_tags"][:1] for each in ha.json(discovery.EVENTS)]


def test_the_picture_is_the_best_close_up_and_only_if_allowed(new_home, mosquitto, ha):
    with new_home(ha_broker=mosquitto.url(HUB_USER), ha_pictures=True) as home:
        camera = home.device("garden")
        until(lambda: ha.heard(discovery.COVER))
        for number, quality in enumerate([0.3, 0.8, 0.5]):
            enter(
                camera,
                live(
                    number,
                    9 - number,
                    "fox",
                    joins_s=9,
                    quality=quality,
                    closeup=JPEG + b"%d" % number,
                    open_for_s=9 * (number < 2),
                ),
            )
            camera.sync()
            until(lambda: b"ON" in ha.of_cameras("animal"))
        until(lambda: ha.of_cameras("animal")[-2:] == [b"ON", b"OFF"])
        assert ha.of_cameras("picture") == [JPEG + b"0", JPEG + b"1"]
    with publishing(Settings(home.hub.settings.home), mosquitto.url(HUB_USER), None):
        until(lambda: ha.of_cameras("picture")[-1] == b"")


def test_occupancy_ends_even_if_the_camera_falls_silent(engine, mosquitto, ha):
    with publishing(engine.settings, mosquitto.url(HUB_USER), "garden"):
        until(lambda: ha.of_cameras("config"))
        enter(engine, live("first", 0, "fox", open_for_s=1))
        engine.events()
        until(lambda: ha.of_cameras("animal") == [b"OFF", b"ON", b"OFF"])


def test_two_processes_in_one_home_alert_once(engine, mosquitto, ha):
    url = mosquitto.url(HUB_USER)
    with publishing(engine.settings, url, "garden"), publishing(engine.settings, url, "garden"):
        until(lambda: ha.of_cameras("config"))
        enter(engine, live("first", 0, "fox"))
        engine.events()
        until(lambda: ha.of_cameras("visit"))
    until(lambda: ha.heard()[-1] == b"offline")
    assert len(ha.of_cameras("visit")) == 1


def test_a_lone_camera_tells_of_its_visitor(edgetag, home, data, tmp_path, mosquitto, ha):
    video = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (640, 360))
    for _, frame in garden(data, visitor(data, "fox", 2, walk_s=5)).frames(8, 10):
        video.write(frame)
    video.release()
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text('camera_name = "Garten #1/+"\nha_pictures = true')
    edgetag("watch", tmp_path / "clip.avi", "--on-change", "--ha-broker", mosquitto.url(HUB_USER))
    until(lambda: ha.heard()[-1] == b"offline")
    [config] = map(json.loads, ha.of_cameras("config"))
    [alert] = ha.json(config["components"]["visit"]["state_topic"])
    assert (config["device"]["name"], alert["event_type"], alert["id"]) == (
        "Garten #1/+",
        "animal",
        edgetag.json("events")[0]["id"],
    )
    assert ha.of_cameras("animal") == [b"OFF", b"ON", b"OFF"] and ha.heard(discovery.EVENTS) == []
    height, width, _ = cv2.imdecode(np.frombuffer(ha.of_cameras("picture")[-1], np.uint8), cv2.IMREAD_COLOR).shape
    assert abs(height - width) <= 1


def test_a_broker_with_the_first_releases_rules_still_takes_the_households_topics(new_home, mosquitto):
    mosquitto.stop()
    mosquitto.acl.write_text(
        mosquitto.acl.read_text().replace(
            "edgetag/#\ntopic read homeassistant/status", "edgetag/config\ntopic read homeassistant/status"
        )
    )
    mosquitto.start()
    with closing(Listener(mosquitto)) as ha, new_home(ha_broker=mosquitto.url(HUB_USER)) as home:
        until(lambda: ha.heard(discovery.COVER))
        for number in range(2):
            enter(home.hub, live(number, 50 - 40 * number, "fox"))
            home.hub.events()
            until(lambda count=number + 1: len(ha.json(discovery.EVENTS)) == count)
        assert ha.heard(discovery.AVAILABLE) == [b"online"] and ha.of_cameras("config") == []


def test_a_hub_gives_a_watched_camera_its_device_before_its_first_visit(new_home, mosquitto, ha):
    with new_home(ha_broker=mosquitto.url(HUB_USER)) as home:
        camera = home.device("pi")
        with closing(Syncer(camera.settings, "garden")) as syncer:
            syncer.sync()
        [config] = until(lambda: ha.of_cameras("config"))
        enter(camera, live("first", 0, "fox"))
        camera.sync()
        until(lambda: ha.heard(json.loads(config)["components"]["visit"]["state_topic"]))


def test_a_visit_that_ended_while_the_broker_was_away_is_not_shown_again(engine, mosquitto):
    with publishing(engine.settings, mosquitto.url(HUB_USER), "garden"):
        with closing(Listener(mosquitto)) as ha:
            until(lambda: ha.of_cameras("config"))
            enter(engine, live("first", 5, "fox"))
            engine.events()
            until(lambda: b"ON" in ha.of_cameras("animal"))
        mosquitto.stop()
        enter(engine, live("last", 0, "fox", joins_s=9, open_for_s=0))
        engine.events()
        mosquitto.start()
        with closing(Listener(mosquitto)) as ha:
            until(lambda: b"OFF" in ha.of_cameras("animal"))
            assert ha.of_cameras("animal") == [b"OFF"]
