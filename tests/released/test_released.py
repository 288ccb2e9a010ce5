"""All that release 0.1.0 stored or sent opens whole. `tools/pin_release.py` made the fixtures, which never change."""

import hashlib
import json
import shutil
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace
from importlib import resources
from pathlib import Path

import numpy as np
import pytest

from edge import Engine, Settings
from edge.errors import UsageError
from edge.sync import wire
from edge.sync.codes import Code
from edge.sync.membership import Membership
from edge.sync.transport import Address, Connection
from edge.training.review import Question
from tests.household import Device
from tests.support import exiftool
from tools.rig import HUB_USER, until

RELEASE = Path(__file__).with_name("0.1.0")
EXPECTED = json.loads((RELEASE / "expected.json").read_text())
PHOTO_FIELDS = (
    *("id", "path", "copies", "missing", "device", "camera", "taken", "utc_offset", "time_source", "lat", "lon"),
    *("width", "height", "event", "people", "duration_s", "shots"),
)


def lasting(photos, events):
    """All but the model's own words and labels, which a later release may improve."""

    def own_tags(photo):
        return {tag["name"]: tag["source"] for tag in photo["tags"] if tag["source"] != "model"}

    def own_label(event):
        return event["label"] if event["label_source"] == "user" else None

    return (
        [({name: photo[name] for name in PHOTO_FIELDS}, own_tags(photo)) for photo in photos],
        [(event["photos"], event["people"], own_label(event)) for event in events],
    )


def assert_as_released(engine, moment):
    released = EXPECTED[moment]
    photos, events = (
        json.loads(json.dumps([each.as_json() for each in found])) for found in (engine.photos(), engine.events())
    )
    assert lasting(photos, events) == lasting(released["photos"], released["events"])
    typed = {"Two days away", "Named on the hub"}
    assert typed & {event["title"] for event in events} == typed & {event["title"] for event in released["events"]}
    assert engine.status().edits == released["status"][0]["edits"]
    assert [(place.name, place.radius_m) for place in engine.places()[0]] == [("Home", 100)]
    assert [offset.shift_s for camera in engine.cameras() for offset in camera.offsets] == [3600]
    assert all(engine.thumbnail(photo["id"]).endswith(b"\xff\xd9") for photo in photos)


def recorded(direction):
    return [json.loads(line) for line in (RELEASE / f"{direction}.jsonl").read_text().splitlines()]


@pytest.fixture(autouse=True)
def copies(tmp_path, pack):
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)


def membership_at(hub, name):
    """That device's own keys, with the address that the hub has now."""
    address = {"urls": hub.household.announced("urls"), "fingerprint": Code.parse(EXPECTED["pairing code"]).fingerprint}
    return replace(Membership.load(hub.folder / name), **address)


def test_the_released_schema_is_never_edited():
    script = (resources.files("edge.catalog") / "schema-1.sql").read_bytes()
    assert hashlib.sha256(script).hexdigest() == "c82b8f356788969717080e907b6e26c3872cf479ec01fcdf9a2f2789f6705187"


@pytest.mark.parametrize("name", ["phone", "hub"])
def test_a_catalog_opens_whole(tmp_path, name):
    with Engine(tmp_path / name) as engine:
        assert_as_released(engine, name)


def test_a_backup_opens_whole_in_the_place_of_a_catalog(tmp_path):
    (tmp_path / "backup.db").replace(tmp_path / "phone/catalog.db")
    with Engine(tmp_path / "phone") as engine:
        assert_as_released(engine, "phone")


def test_faces_can_still_be_named_and_the_forgotten_stay_so(tmp_path):
    with Engine(tmp_path / "phone") as engine:
        assert [(each.name, each.photos) for each in engine.people.known()] == [("Anna", 3), ("Ben", 2)]
        [stranger] = engine.people.groups()
        assert engine.people.name("Dora", *stranger.faces).photos == 1
        with pytest.raises(UsageError, match="erased from it for good"):
            engine.people.name("Cleo", "/tmp/edgetag-release/photos/cleo-0.jpg")


def test_a_no_that_reached_the_hub_before_its_upgrade_takes_effect_after_it(tmp_path):
    photo = EXPECTED["hub"]["events"][-1]["id"]
    with closing(sqlite3.connect(tmp_path / "hub/catalog.db")) as released, released:
        released.execute(
            "INSERT INTO edits VALUES (999, 'phone.1', 0, 'answer', ?, NULL, ?, char(10), 0, NULL, NULL)",
            [photo, json.dumps(["label Hike", False])],
        )
    with Engine(tmp_path / "hub") as engine:
        assert not engine.answer(Question("label", "Hike", photo, 0), False).is_recorded


def test_an_edit_can_still_be_undone(tmp_path):
    with Engine(tmp_path / "phone") as engine:
        assert engine.people.switches.shares
        engine.undo()
        assert not engine.people.switches.shares


def test_the_venue_index_opens_and_imports(tmp_path, engine):
    assert engine.import_places(tmp_path / "phone/venues.db") == {"monaco": 1}
    engine.scan(tmp_path / "photos/hills-0.jpg")
    assert engine.label_event(tmp_path / "photos/hills-0.jpg", "Lunch").venue == "Chez A"


def test_every_format_keeps_its_id(tmp_path, engine):
    assert engine.scan(tmp_path / "photos").problems == []
    released = {Path(photo["path"]).name: photo["id"] for photo in EXPECTED["phone"]["photos"]}
    assert {photo.path.name: photo.id for photo in engine.photos()} == released


def test_our_keywords_in_a_sidecar_are_still_told_from_the_owners(tmp_path, engine):
    assert engine.scan(tmp_path / "photos").deleted_tags == 0
    assert {tag.name for photo in engine.photos() for tag in photo.tags if tag.source == "file"} == {
        "Holiday",
        "Beside the photo",
    }
    engine.remove_xmp(tmp_path / "photos")
    [theirs] = (tmp_path / "photos").glob("*.xmp")
    assert "Beside the photo" in theirs.read_text() and "edgetag" not in theirs.read_text()


def test_a_sidecar_that_lacks_its_photos_caption_is_made_anew(tmp_path):
    photo, sidecar = tmp_path / "photos/hills-0.jpg", tmp_path / "photos/hills-0.jpg.xmp"
    with closing(sqlite3.connect(tmp_path / "phone/catalog.db")) as catalog, catalog:
        moved = bytes(photo), b"/tmp/edgetag-release/photos/hills-0.jpg"
        catalog.execute("UPDATE copies SET path = ? WHERE path = ?", moved)
    exiftool("-EXIF:ImageDescription=Above the town", photo)
    # A sidecar that is older than its photo would be made anew in any case.
    until(lambda: sidecar.touch() or sidecar.stat().st_ctime > photo.stat().st_ctime)
    with Engine(tmp_path / "phone") as engine:
        engine.people.disable()
        assert engine.scan(photo, xmp=True).problems == []
    assert "Above the town" in sidecar.read_text() and "our hills" in sidecar.read_text()


def test_an_installed_pack_still_tags(tmp_path):
    with Engine(Settings(tmp_path / "home", tmp_path / "models", model="colours")) as engine:
        assert [tag.name for tag in engine.tag(np.full((8, 8, 3), (0, 200, 0), np.uint8))] == ["green"]


def test_the_keys_and_the_pairing_code_still_fit(new_home, tmp_path):
    code = Code.parse(EXPECTED["pairing code"])
    with new_home() as hub, Device(tmp_path / "garden") as garden:
        assert (code.login, code.fingerprint) == ("garden", hub.household.announced("fingerprint"))
        assert garden.sync(broker=hub.household.announced("urls")[0]).problems == []


def test_a_household_syncs_on_from_where_it_was(new_home, tmp_path):
    with new_home(timezone="Europe/Paris") as hub, Device(tmp_path / "phone") as phone:
        (tmp_path / "phone/membership.json").write_text(json.dumps({"format": 1} | vars(membership_at(hub, "phone"))))
        report = phone.sync()
        assert (report.sent, report.received, report.problems) == (0, 2, [])
        assert_as_released(phone, "phone after down")


def test_the_hub_takes_a_released_devices_session(new_home, tmp_path):
    for name in ("catalog.db", "forgotten.txt"):
        (tmp_path / "hub" / name).unlink()
    answers = []

    def has_answered(kind):
        answers.extend(json.loads(delivery.payload) for delivery in link.receive(0.1, 10))
        return kind in [answer["type"] for answer in answers]

    with new_home(timezone="Europe/Paris") as hub, closing(membership_at(hub, "phone").connect(None)) as link:
        for message in recorded("up"):
            link.publish(wire.topic("phone", "up"), json.dumps(message).encode())
            if message["type"] == "ping":
                until(lambda: has_answered("pong"))
        assert [answer["rejected"] for answer in answers if answer["type"] == "ack"] == [[]]
        assert_as_released(hub.hub, "hub after up")


def play_the_hub(link):
    """Its welcome and its batch as recorded. An acknowledgement and a pong must echo what the device said."""
    welcome, batch, pong, ack = recorded("down")[:4]
    while True:
        heard = json.loads(until(lambda: link.receive(0.1, 1))[0].payload)
        if heard["type"] == "bye":
            return
        answers = {
            "hello": [welcome, batch],
            "batch": [ack | {"through": heard.get("through")}],
            "ping": [pong | {"number": heard.get("number")}],
        }
        for answer in answers.get(heard["type"], []):
            link.publish(wire.topic("phone", "down"), json.dumps(answer | {"session": heard["session"]}).encode())


def test_a_device_takes_a_released_hubs_session(tmp_path, mosquitto):
    with (
        closing(Connection(Address.parse(mosquitto.url(HUB_USER)), [wire.topic("phone", "up")])) as link,
        Device(tmp_path / "phone") as phone,
    ):
        hub = threading.Thread(target=play_the_hub, args=[link])
        hub.start()
        assert phone.sync(broker=mosquitto.url("phone")).problems == []
        hub.join()
        assert_as_released(phone, "phone after down")


def test_a_backup_is_restored_whole(tmp_path):
    (tmp_path / "phone/catalog.db").write_bytes(b"")
    Engine.restore(tmp_path / "backup.db", tmp_path / "phone")
    with Engine(tmp_path / "phone") as engine:
        assert_as_released(engine, "phone")
