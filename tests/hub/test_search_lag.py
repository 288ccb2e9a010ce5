"""Searching while the hub's index has yet to catch up with new photos."""

import threading
from math import inf

import pytest
from playwright.sync_api import expect

from edge.hub.web import live, shared_searcher
from tests.support import PARIS, enter, observation


@pytest.fixture(autouse=True)
def busy_machine(monkeypatch):
    """No index is read quickly."""
    monkeypatch.setattr(shared_searcher, "QUICK_S", 0)


def add_an_event_in_france(hub, day):
    enter(hub, observation(day, f"2025-06-{day:02} 12:00", PARIS))
    assert hub.events()[0].place  # reading derives it


def test_a_search_of_a_small_catalog_has_the_newest_photos(own_home):
    client = own_home.browser()
    assert ">0 photos<" in client.get("/search?q=France").text
    for day, total in enumerate(["1 photo", "2 photos", "3 photos"], 1):
        add_an_event_in_france(own_home.hub, day)
        assert f">{total}<" in client.get("/search?q=France").text


def test_a_search_that_lacks_the_newest_photos_says_so_and_then_gains_them(own_home, open_browser, monkeypatch):
    monkeypatch.setattr(shared_searcher, "SMALL_CATALOG_PHOTOS", 0)
    monkeypatch.setattr(shared_searcher, "MAX_LAG_S", inf)
    monkeypatch.setattr(live, "HEARTBEAT_S", 0.3)
    may_read, read_index = threading.Event(), shared_searcher.read_index
    page = open_browser(own_home.link)
    address = f"{page.url}search?q=France"
    page.goto(address)
    monkeypatch.setattr(shared_searcher, "read_index", lambda *given: may_read.wait() and read_index(*given))
    try:
        add_an_event_in_france(own_home.hub, 1)
        page.goto(address)
        expect(page.locator("main")).to_contain_text("Photos are still coming in")
        expect(page.locator("#total")).to_have_text("0 photos")
        page.get_by_role("searchbox").fill("half typed")
    finally:
        may_read.set()
    expect(page.locator("#total")).to_have_text("1 photo")
    expect(page.locator("#understood")).to_have_text("place France")
    expect(page.locator("main")).not_to_contain_text("Photos are still coming in")
    expect(page.get_by_role("searchbox")).to_have_value("half typed")
