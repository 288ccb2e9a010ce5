"""Searching while the hub's index has yet to catch up with new photos."""

import threading
from contextlib import contextmanager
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


@pytest.fixture
def lagging_search(own_home, open_browser, monkeypatch):
    """Gives a page of results that lacks one new photo. The index catches up after the block."""
    monkeypatch.setattr(shared_searcher, "SMALL_CATALOG_PHOTOS", 0)
    monkeypatch.setattr(shared_searcher, "MAX_LAG_S", inf)
    monkeypatch.setattr(live, "HEARTBEAT_S", 0.3)
    may_read, read_index = threading.Event(), shared_searcher.read_index

    @contextmanager
    def opened():
        page = open_browser(own_home.link)
        page.goto(f"{page.url}search?q=France")
        monkeypatch.setattr(shared_searcher, "read_index", lambda *given: may_read.wait() and read_index(*given))
        try:
            add_an_event_in_france(own_home.hub, 20)
            page.reload()
            expect(page.locator("main")).to_contain_text("Photos are still coming in")
            yield page
        finally:
            may_read.set()

    return opened


def test_a_search_that_lacks_the_newest_photos_says_so_and_then_gains_them(lagging_search):
    with lagging_search() as page:
        expect(page.locator("#total")).to_have_text("0 photos")
        page.get_by_role("searchbox").fill("half typed")
    expect(page.locator("#total")).to_have_text("1 photo")
    expect(page.locator("#understood")).to_have_text("place France")
    expect(page.locator("main")).not_to_contain_text("Photos are still coming in")
    expect(page.get_by_role("searchbox")).to_have_value("half typed")


def test_newer_results_that_would_move_those_shown_wait_for_a_tap_without_more_searches(own_home, lagging_search):
    add_an_event_in_france(own_home.hub, 1)
    with lagging_search() as page:
        expect(page.locator("#total")).to_have_text("1 photo")
    offer, requests = page.get_by_role("button", name="Show what has changed"), []
    expect(offer).to_be_visible()
    page.on("request", lambda request: requests.append(request.url))
    page.wait_for_timeout(2000)  # several heartbeats
    assert sum("/search?" in url for url in requests) <= 1  # one may have been due already
    offer.click()
    expect(page.locator("#total")).to_have_text("2 photos")
