"""What the page refuses, over real HTTP."""

import re

import httpx
import pytest

from edge.hub.web import logins
from edge.hub.web.logins import Logins
from tests.hub.visitor import token_of
from tests.support import enter, observation, write_photo

NOON = "2025-06-14 12:00"


def test_nothing_but_the_login_page_is_served_without_a_login(own_home, monkeypatch):
    [photo] = enter(own_home.hub, observation("a", NOON))
    own_home.hub.rename_event(photo, "Private")
    browser = own_home.browser()
    paths = ["/", "/devices", "/live", "/undated", f"/events/{photo}", f"/photos/{photo}/thumbnail", "/login?key=x"]
    monkeypatch.setattr(logins, "CODE_LIFE_S", -1)
    with httpx.Client(base_url=browser.base_url, trust_env=False) as stranger:
        for path in (*paths, Logins(own_home.household).link()):
            answer = stranger.get(path)
            assert answer.status_code == 401 and "Private" not in answer.text
        assert (
            stranger.post(f"/events/{photo}/rename", data={"title": "x", "token": token_of(browser)}).status_code == 401
        )
        cookies = dict(browser.cookies)
        browser.post("/logout", data={"token": token_of(browser)})
        stranger.cookies = cookies
        assert stranger.get("/").status_code == 401


def test_a_login_outlasts_a_restart_until_everyone_is_logged_out(own_home):
    browser = own_home.browser()
    own_home.stop()
    own_home.start()
    assert browser.get("/").status_code == 200
    Logins(own_home.household).log_everyone_out()
    assert browser.get("/").status_code == browser.get(own_home.link).status_code == 401


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("evil.example", 400),
        ("localhost.evil.example", 400),
        ("a@127.0.0.1", 400),
        ("[::1]:1", 200),
        ("Photos.Home:1", 200),
    ],
)
def test_the_host_must_be_an_address_or_a_name_of_the_hub(new_home, host, status):
    with new_home(hub_names=["photos.home"]) as home:
        assert home.browser().get("/static/any/style.css", headers={"Host": host}).status_code == status


def test_a_form_needs_its_own_token_and_origin(own_home):
    [photo] = enter(own_home.hub, observation("a", NOON))
    own_home.hub.events()
    browser, path = own_home.browser(), f"/events/{photo}/rename"
    good = {"title": "Changed", "token": token_of(browser)}
    attempts = [
        browser.post(path, data={"title": "Changed"}),
        browser.post(path, data=good | {"token": token_of(own_home.browser())}),
        browser.post(path, data=good | {"token": "é"}),
        browser.post(path, data=good, headers={"Origin": "http://127.0.0.1:1"}),
        browser.post(path, data=good | {"title": "x" * 40_000}),
        browser.post(path, data=good | {"title": " "}),
        browser.post(f"/events/{photo}/merge", data=good | {"other": "/made-up/a.jpg"}),
        browser.get(path, params=good),
    ]
    assert [answer.status_code for answer in attempts] == [403, 403, 403, 403, 413, 400, 409, 405]
    assert own_home.hub.status().edits == 0
    assert browser.post(path, data=good).status_code == 200 and own_home.hub.event(photo).title == "Changed"


def test_only_the_hubs_own_catalogued_pictures_are_served(own_home, folder, pack):
    device, browser = own_home.device("a", originals=False), own_home.browser()
    own, theirs = write_photo(folder / "own.jpg", NOON), write_photo(folder / "theirs.jpg", NOON)
    own_home.hub.scan(own)
    device.scan(theirs)
    device.sync()
    original = f"/photos/{own_home.hub.photo(own).id}/original"
    assert browser.get(original).content == own.read_bytes()
    own.write_text("<script>no longer a picture</script>")
    others = [f"/photos/{device.photo(theirs).id}/original", "/static/any/..%2fsite.py", f"/photos/{own}/original"]
    assert [browser.get(path).status_code for path in (original, *others)] == [404] * 4


def test_on_the_lan_the_page_is_https_with_a_secure_cookie(new_home):
    with new_home(lan=True, mdns=False) as home:
        [cookie] = home.browser().cookies.jar
        assert home.link.startswith("https://") and cookie.secure and cookie.has_nonstandard_attr("HttpOnly")


def test_paging_reaches_every_event_and_photo_once(own_home):
    days = enter(own_home.hub, *(observation(day, 1_700_000_000 + day * 86400) for day in range(64)))
    burst = enter(own_home.hub, *(observation(f"burst {shot}", 1_600_000_000 + shot // 2) for shot in range(130)))
    own_home.hub.events()
    browser, seen, path = own_home.browser(), [], ["/"]
    while path:
        text = browser.get(path[0]).text
        seen += re.findall(r'id="event-(\w+)"', text)
        path = re.findall(r'href="([^"]+)"[^>]*>Older events', text)
    assert seen[:-1] == days[::-1]
    texts = (browser.get(f"/events/{burst[0]}?page={number}").text for number in (1, 2))
    assert sorted(photo for text in texts for photo in re.findall(r'id="photo-(\w+)"', text)) == sorted(burst)
