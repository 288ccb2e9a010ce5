"""Pairing, and all that must be refused."""

import asyncio
import gc
import json
import re
import shutil
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge import Settings
from edge.catalog import observations
from edge.errors import RefusedError, UnreachableError, UsageError
from edge.sync import household, wire
from edge.sync.codes import Code
from edge.sync.device import Syncer
from edge.sync.membership import Membership, join
from edge.sync.photo_payloads import photo_record
from edge.sync.status import peer_statuses
from edge.sync.transport import Address, Connection
from tests.household import Home
from tests.support import MONACO, catalog_of, enter, observation, sql_rows
from tools.rig import free_port, until

NOON = "2025-06-14 12:00"


def record_of(device, photo):
    with catalog_of(device) as db:
        record = photo_record(db, observations.key_of(db, photo), in_full=db.features.analyzers)
    return json.loads(wire.to_json(record | {"age_s": None}))


def edit(anchor, **changed):
    content = {"counter": 5, "author": "raw", "part": 0, "edit": "title", "value": "Forged", "undone": False}
    return {"kind": "edit", "anchor": anchor} | content | changed


def test_a_code_works_once_and_expires(any_home, tmp_path, monkeypatch):
    def joining(code, folder):
        return join(Settings(tmp_path / folder, broker=any_home.mosquitto and any_home.mosquitto.url("a")), str(code))

    code = any_home.household.invite("a")
    (tmp_path / "first").mkdir(mode=0o755)
    assert joining(f" {str(code).upper()}\n", "first").name == "a"
    with pytest.raises(RefusedError, match="has been used or has expired"):
        joining(code, "second")
    monkeypatch.setattr(household, "CODE_LIFE_S", -1)
    with pytest.raises(RefusedError, match="has been used or has expired"):
        joining(any_home.household.invite("a"), "third")
    with pytest.raises(UsageError, match="not a whole pairing code"):
        joining(str(code)[:-3], "fourth")
    hub = any_home.settings.home
    secrets = [hub, tmp_path / "first", tmp_path / "first" / "membership.json", *(hub / "hub").iterdir()]
    assert {path.stat().st_mode & 0o077 for path in secrets} == {0}


@given(st.text(min_size=1, max_size=64))
def test_any_name_gives_one_plain_level_of_a_topic(name):
    login = household.login_of(name)
    assert re.fullmatch(wire.LOGIN_PATTERN, login)
    code = Code(login, "ab" * 12, "cd" * 32, ("mqtts://192.168.1.2:8471", "mqtts://pi.local:8471"))
    assert Code.parse(str(code)) == code


def test_names_that_look_alike_in_a_topic_stay_apart():
    assert len({household.login_of(name) for name in ("a/b", "a+b", "a#b", "a-b", "a b", "#", "+")}) == 7


@pytest.mark.parametrize(
    "login", [{}, {"user": "a"}, {"user": "a", "password": "wrong"}, {"user": "#", "password": ""}]
)
def test_no_password_or_a_wrong_one_is_refused(any_home, login):
    member = Membership.load(any_home.device("a").settings.home)
    address = replace(Address.parse(member.urls[0]), fingerprint=member.fingerprint, user=None, password=None)
    with pytest.raises(RefusedError, match="password"):
        Connection(replace(address, **login), [wire.topic("a", "down")])


def test_unpair_cuts_a_device_off_at_once_and_it_says_why(any_home):
    device = any_home.device("a")
    enter(device, observation("before", NOON))
    device.sync()
    client = any_home.client(device)
    any_home.household.unpair("A")
    client.hear("reset") if any_home.mosquitto else until(client.is_cut_off)
    enter(device, observation("after", NOON))
    with pytest.raises(RefusedError, match="has been unpaired"):
        device.sync()
    assert any_home.hub.status().photos == 1


def test_a_device_that_leaves_as_it_is_being_answered_leaves_no_traceback(own_home, caplog, monkeypatch):
    async def never_drain(_):
        answering.set()
        await asyncio.Event().wait()

    client, answering = own_home.client(own_home.device("a")), threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(asyncio.StreamWriter, "drain", never_drain)
        client.say("bye")
        until(answering.is_set)
    client.close()
    own_home.stop()
    gc.collect()  # a task that failed says so as it is freed
    assert "Traceback" not in caplog.text


def test_a_device_trusts_its_own_hub_at_any_address_and_no_other(tmp_path):
    with Home(tmp_path) as home, Home(tmp_path / "other") as other:
        device = home.device("a")
        other.device("a")
        enter(device, observation("a", NOON))
        with pytest.raises(RefusedError, match="not the hub that this device joined"):
            device.sync(broker=f"mqtts://127.0.0.1:{other.settings.mqtt_port}")
        home.stop()
        with pytest.raises(UnreachableError, match=r"cannot reach.*Nothing is lost"):
            Syncer(device.settings).sync(wait_s=0)
        home.settings = replace(home.settings, mqtt_port=free_port())
        home.start()
        device.sync(broker=f"mqtts://localhost:{home.settings.mqtt_port}")
        assert home.hub.status().photos == 1


def test_a_write_to_another_devices_topic_is_refused_and_the_writer_is_told(any_home):
    a, b = any_home.device("a"), any_home.device("b")
    victim, intruder = any_home.client(a), any_home.client(b)
    intruder.link.publish(wire.topic("a", "up"), wire.encode("bye", session="raw"))
    if any_home.mosquitto:
        with pytest.raises(RefusedError, match="does not let user 'b' write to edgetag/devices/a/up"):
            intruder.hear("anything")
    else:
        assert "not this device's own" in intruder.hear("rejected")["reason"]
        address = intruder.link.address
        for topic in (wire.topic("a", "down"), wire.topic("a", "up"), "#", wire.topic("+", "down")):
            with pytest.raises(RefusedError, match="does not let this user read"):
                Connection(address, [topic])
    assert victim.batch() == []


def test_a_device_cannot_change_or_remove_anothers_photo(own_home):
    a, b, hub = own_home.device("a"), own_home.device("b"), own_home.hub
    [theirs], [own] = enter(a, observation("theirs", NOON)), enter(b, observation("own", "2025-06-15 12:00", MONACO))
    a.rename_event(theirs, "Theirs")
    a.sync()
    b.sync()
    before, mine = (hub.photo(theirs), hub.event(theirs)), record_of(b, own)
    [(counter, author)] = sql_rows(hub, "SELECT counter, author FROM edits")
    attempts = [
        mine | {"id": theirs},
        mine | {"id": "0" * 32, "aliases": [theirs]},
        edit(theirs),
        edit(theirs, edit="tag_add"),
        edit(own, edit="merge", other=theirs, value=None),
        edit(own, counter=counter, author=author, undone=True),
        edit(own, counter=2**53),
    ]
    client = own_home.client(b)
    assert len(
        client.batch(
            *attempts, {"kind": "removal", "id": theirs}, edit(theirs, seal="0" * 32), mine | {"aliases": [theirs]}
        )
    ) == len(attempts)
    assert (hub.photo(theirs), hub.event(theirs)) == before


def test_bad_messages_are_rejected_and_counted_and_block_nothing(any_home):
    device = any_home.device("a")
    [photo] = enter(device, observation("a", NOON))
    client, good = any_home.client(device), record_of(device, photo)
    messages = {
        b"": "not JSON",
        b"\xff{": "not JSON",
        b"[" * 100_000: "not JSON",
        b"[]": "Expected `object`",
        b'{"v": 2, "type": "hello"}': "another version",
        b'{"v": 1, "type": "batch", "session": "raw", "after": -1}': "`after`: Expected `int` >= 0",
        b'{"v": 1, "type": ["hello"]}': "`type`: Expected `str`",
        b" " * 3_000_000: "over 256 kB",
    }
    for payload, reason in messages.items():
        client.send(payload)
        assert reason in client.hear("rejected")["reason"]
    reasons = client.batch({"kind": "future"}, good | {"thumbnail": "PGh0bWw+"}, good | {"lat": 91}, good)
    assert len(reasons) == 3 and any_home.hub.photo(photo).device == "a"
    until(lambda: peer_statuses(any_home.settings)[0].rejected == len(messages) + 3)


def mutations(value):
    """The value with one part of it replaced by something awkward."""
    yield from (None, True, -1, 0, 2**63, 1e308, float("nan"), "", "\ud800", "\0", "x" * 300, "AAAA", [], [[]], {})
    if isinstance(value, dict):
        yield from (value | {key: changed} for key, part in value.items() for changed in mutations(part))
    elif isinstance(value, list):
        for at, part in enumerate(value):
            yield from ([*value[:at], changed, *value[at + 1 :]] for changed in mutations(part))


def test_no_record_however_odd_stops_the_hub_or_its_page(own_home):
    device = own_home.device("a")
    [photo] = enter(device, observation("a", NOON, MONACO, concepts=["cat"], fixed=True))
    good = record_of(device, photo) | {"boot": {"id": "b", "uptime_s": 5, "trusted": False, "start_s": 1.7e9}}
    client, browser, rejected = own_home.client(device), own_home.browser(), 0
    client.batch(good)
    records = [
        odd | {"id": f"{number:032x}"} if isinstance(odd, dict) and odd.get("id") == photo else odd
        for number, odd in enumerate(mutations(good))
    ]
    for template in (edit(photo), edit("a", edit="clock", value="[3600,null,null]"), edit(photo, edit="tag_add")):
        records += [
            odd | {"part": len(records) + number} if isinstance(odd, dict) and odd.get("part") == 0 else odd
            for number, odd in enumerate(mutations(template))
        ]
    for start in range(0, len(records), 10):
        rejected += len(client.batch(*records[start : start + 10]))
    assert 0.5 * len(records) < rejected < len(records) - 50
    for page in ["/", "/devices", *(f"/events/{event.id}" for event in own_home.hub.events())]:
        assert browser.get(page).status_code == 200
    assert {browser.get(f"/photos/{each.id}").status_code for each in own_home.hub.photos()} == {200}


def test_a_batch_that_comes_twice_counts_once_and_one_after_a_gap_not_at_all(own_home):
    device = own_home.device("a")
    first, second = enter(device, observation("a", NOON), observation("b", NOON))
    client = own_home.client(device)
    client.batch(record_of(device, first))
    client.batch({"kind": "removal", "id": first})
    client.say("batch", after=0, through=1, backlog=0, records=[record_of(device, first)])
    assert client.hear("ack")["through"] == 2
    client.say("batch", after=3, through=4, backlog=0, records=[record_of(device, second)])
    client.hear("reset")
    assert own_home.hub.status().photos == 0


def test_a_cloned_card_is_noticed_and_refused_and_a_moved_one_works(any_home, tmp_path, caplog):
    original = any_home.device("a")
    original.sync()
    original.close()
    shutil.copytree(original.settings.home, tmp_path / "clone")
    original, clone = any_home.device("a"), any_home.device("a", "clone")
    enter(original, observation("original", NOON))
    enter(clone, observation("clone", NOON))
    clone.sync()
    assert "If this one is a clone of it" in caplog.text
    original.sync()
    with pytest.raises(RefusedError, match="is a clone of a"):
        clone.sync()
    assert any_home.hub.status().photos == 2 and peer_statuses(any_home.settings)[0].cloned


def test_a_clone_does_not_evict_an_original_that_is_online(own_home, tmp_path):
    original, stop = own_home.device("a"), threading.Event()
    shutil.copytree(original.settings.home, tmp_path / "clone", ignore=shutil.ignore_patterns("catalog*"))
    follower = threading.Thread(target=Syncer(original.settings).follow, args=[stop])
    follower.start()
    try:
        until(lambda: peer_statuses(own_home.settings)[0].synced_s)
        with pytest.raises(RefusedError, match="is a clone"):
            own_home.device("a", "clone").sync()
        enter(original, observation("a", NOON))
        original.sync()  # which waits for the follower to do it
        assert own_home.hub.status().photos == 1
    finally:
        stop.set()
        follower.join()


def test_the_manuals_example_record_is_accepted(own_home):
    manual = (Path(__file__).parents[2] / "docs" / "protocol.md").read_text()
    record = json.loads(re.search(r"```json(.*?)```", manual, re.DOTALL)[1])
    assert own_home.client(own_home.device("a")).batch(record) == []
    assert own_home.hub.event(record["id"]).title == "Lunch in Monaco"
