"""A photo that several devices have."""

import json

import pytest

from edge.records import Prediction
from edge.sync.transport import Connection
from tests.people_support import switch_on, with_faces
from tests.support import catalog_of, enter, observation, sql_value
from tools.simulated import with_image

NOON = "2025-06-14 12:00"


def tags_on(engine, photo):
    return [tag.name for tag in engine.photo(photo).tags]


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_it_has_its_owners_tags_whoever_brings_it_first(own_home, order):
    for name in order:
        device = own_home.device(name)
        [photo] = enter(device, observation("shared", NOON, concepts=[f"seen by {name}"]))
        device.sync()
    assert (own_home.hub.photo(photo).device, tags_on(own_home.hub, photo)) == ("a", ["seen by a"])


@pytest.mark.parametrize("upgraded", "ab")
def test_a_new_head_on_either_device_changes_its_tags_on_the_hub(own_home, upgraded):
    devices, shared = {name: own_home.device(name) for name in "ab"}, observation("shared", NOON, concepts=["cat"])
    for device in devices.values():
        [photo] = enter(device, shared)
        device.sync()
    enter(devices[upgraded], with_image(shared, tagger="better", concepts=(Prediction("fox", 0.9, True),)))
    for device in devices.values():
        enter(device, shared._replace(analyses={}))  # as when its file is moved, so that its record is sent again
        device.sync()
    assert tags_on(own_home.hub, photo) == ["fox"]


@pytest.mark.parametrize("hub_id", ["0" * 16, "f" * 16])
def test_it_counts_for_the_device_and_not_the_hub_whatever_the_hubs_id(new_home, monkeypatch, hub_id):
    home = new_home()
    with monkeypatch.context() as patch:
        patch.setattr("edge.catalog.database.secrets.token_hex", lambda size: hub_id)
        with catalog_of(home):
            pass
    with home:
        device = home.device("phone")
        for engine in (home.hub, device):
            [photo] = enter(engine, observation("shared", NOON))
        device.sync()
        assert home.hub.photo(photo).device == "phone"


def test_turning_faces_on_sends_the_faces_and_no_thumbnail(own_home, monkeypatch):
    device, seen, publish, sent = own_home.device("a"), with_faces(0, 1), Connection.publish, []
    enter(device, seen)
    device.sync()
    assert sql_value(own_home.hub, "SELECT count(*) FROM faces") == 0

    def record(link, topic, payload):
        sent.extend(json.loads(payload).get("records", ()))
        publish(link, topic, payload)

    monkeypatch.setattr(Connection, "publish", record)
    switch_on(device)
    enter(device, seen)
    device.sync()
    assert sql_value(own_home.hub, "SELECT count(*) FROM faces") == 1
    assert not any("thumbnail" in each or "embedding" in each for each in sent)


def test_a_device_that_is_not_its_owner_does_not_overrule_it_after_the_hubs_upgrade(own_home):
    for name in "ab":
        device, seen = own_home.device(name), observation("shared", NOON, concepts=[f"seen by {name}"])
        [photo] = enter(device, seen)
        device.sync()
    sql_value(own_home.hub, "UPDATE copies SET analyzed_with = NULL")
    enter(device, seen._replace(analyses={}))
    device.sync()
    assert tags_on(own_home.hub, photo) == ["seen by a"]
