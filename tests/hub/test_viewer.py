"""The viewer and grids, on a phone and a desktop."""

import re

import pytest
from playwright.sync_api import expect

from tests.hub.visitor import PROFILES, Visitor
from tests.people_support import switch_on, with_faces
from tests.support import CAT, enter, observation, picture, write_photo
from tools.clips import filmed, write_clip
from tools.rig import until

CURRENT = ".slide[data-side=current]"


def is_at_least(page, selector, width_px):
    """Wait until the picture that an image shows has this many pixels across."""
    check = "([selector, width]) => document.querySelector(selector)?.naturalWidth >= width"
    until(lambda: page.evaluate(check, [selector, width_px]), 30, 0.05)


def shows(visitor, photo_id):
    expect(visitor.page.locator(CURRENT)).to_have_attribute("data-photo", re.compile(photo_id))


def test_it_steps_past_the_end_of_a_page_and_back_returns_to_the_same_spot(visit, own_home):
    ids = enter(own_home.hub, *(observation(shot, 1_700_000_000 + 30 * shot) for shot in range(130)))
    own_home.hub.events()
    visitor = visit(f"/events/{ids[0]}")
    page, tile = visitor.page, visitor.page.locator(f"#photo-{ids[119]} a")
    spot = visitor.aim(tile)
    visitor.tap(tile)
    shows(visitor, ids[119])
    expect(page.locator("#viewer")).to_contain_text("The hub has only a thumbnail of this photo")
    expect(page.locator(".slide[data-side=next]")).to_have_attribute("data-photo", re.compile(ids[120]))
    boxes = [page.locator(each).bounding_box() for each in ("#next", "#close", "#details > summary")]
    for position in (121, 122):
        visitor.step_on()
        expect(page.locator("#position")).to_have_text(f"{position} of 130")
    shows(visitor, ids[121])
    assert boxes == [page.locator(each).bounding_box() for each in ("#next", "#close", "#details > summary")]
    page.go_back()
    expect(page.locator("#viewer")).to_have_count(0)
    assert visitor.aim(tile) == spot and page.evaluate("scrollY") > 1000

    visitor.tap(tile)
    shows(visitor, ids[119])
    page.reload()
    page.go_back()
    expect(tile).to_be_in_viewport()


def test_it_steps_through_a_search_and_a_person(visit, own_home):
    hub = own_home.hub
    days = enter(
        hub, *(observation(day, f"2025-06-0{day} 12:00", keywords=("kite",) * (day % 2)) for day in range(1, 6))
    )
    switch_on(hub)
    faces = enter(hub, *(with_faces(shot, 1) for shot in range(3)))
    person = hub.people.name("Anna", faces[0])
    visitor = visit("/search?q=kite")
    visitor.tap(visitor.page.locator(".grid a").first)
    shows(visitor, days[4])
    visitor.step_on()
    shows(visitor, days[2])
    visitor.tap("Back to the list")
    expect(visitor.page.locator("#viewer")).to_have_count(0)
    assert visitor.page.url.endswith("/search?q=kite")
    visitor.go(f"/people/{person.id}")
    visitor.tap(visitor.page.locator(".grid a").first)
    expect(visitor.page.locator("#viewer .top")).to_contain_text(re.compile(r"Anna\s+1 of 3"))


def test_a_heic_is_sharp_in_the_grid_and_the_viewer_and_can_be_zoomed(visit, own_home, folder, pack):
    write_photo(folder / "small.heic")  # which teaches Pillow the format
    picture(CAT).resize((2400, 1600)).save(folder / "large.heic")
    own_home.hub.scan(folder / "large.heic")
    visitor = visit("/search", device_scale_factor=3)
    page = visitor.page
    is_at_least(page, ".grid img", 600)
    visitor.tap(page.locator(".grid a"))
    is_at_least(page, f"{CURRENT} .sharp", 2160)
    expect(page.locator(f"{CURRENT} .note")).to_be_empty()
    visitor.aim(page.locator("#stage"))
    width = page.locator(".zoomed").bounding_box()["width"]
    if visitor.is_phone:
        visitor.touch([(170, 330), (220, 330)], [(150, 330), (240, 330)], [(120, 330), (270, 330)])
    else:
        page.mouse.move(600, 300)
        page.mouse.wheel(0, -330 * 3)  # which Chromium divides by the pixel ratio
    expect(page.locator(".zoomed")).to_have_attribute("style", re.compile("scale"))
    assert page.locator(".zoomed").bounding_box()["width"] == pytest.approx(3 * width, rel=0.05)


def test_a_photo_is_tagged_starred_and_removed_once_each(visit, own_home, lunch):
    visitor, hub = visit(f"/events/{lunch[0]}"), own_home.hub
    page = visitor.page
    visitor.tap(page.locator(".grid a").first)
    visitor.tap("Star")
    visitor.hears("Starred 1 photo.")
    visitor.tap("Details")
    visitor.type("A tag for this photo", "harbour")
    visitor.tap("Add")
    visitor.hears("Added “harbour” to 1 photo.")
    tags = len(hub.photo(lunch[0]).tags)
    assert visitor.tap_again_as_it_changes("Remove harbour from this photo") is None
    assert len(hub.photo(lunch[0]).tags) == tags - 1 and hub.photo(lunch[0]).starred
    visitor.tap("Close")
    assert visitor.tap_again_as_it_changes("Remove") is None
    shows(visitor, lunch[1])
    visitor.tap("Back to the list")
    # The event has lost the photo whose id it had.
    expect(page.locator(".grid li")).to_have_count(1)
    assert page.url.endswith(lunch[1]) and len(visitor.posts) == 4


def test_a_clip_that_no_browser_plays_gets_a_copy_and_seeks_by_its_storyboard(visit, own_home, folder, pack):
    frames = filmed(write_photo(folder.parent / "still.jpg"), 180)
    own_home.hub.scan(write_clip(folder / "old.mp4", frames, turn=90, creation_time="2025-06-14T12:00:00Z"))
    visitor = visit(f"/events/{own_home.hub.events()[0].id}")
    page, video = visitor.page, visitor.page.locator("video")
    visitor.tap(page.locator(".grid a"))
    expect(page.locator(".note")).to_contain_text("Making a copy")
    expect(video).to_have_js_property("videoHeight", 320)
    expect(page.locator(".storyboard img")).to_have_count(3)
    is_at_least(page, ".storyboard img", 180)
    video.evaluate("video => video.addEventListener('seeked', () => (video.dataset.isAt = video.currentTime | 0))")
    visitor.tap("Play from 0:05")
    expect(video).to_have_attribute("data-is-at", "5")


def test_over_https_on_the_lan_a_phones_clip_plays_and_a_link_is_copied(open_browser, new_home, data, pack):
    with new_home(lan=True, mdns=False) as home:
        home.hub.scan(clip := data / "formats/other/with-gps.mp4")
        link = f"https://127.0.0.1:{home.settings.port}/login?{home.link.partition('?')[2]}"
        options = PROFILES["phone"] | {
            "ignore_https_errors": True,
            "permissions": ["clipboard-read", "clipboard-write"],
        }
        visitor = Visitor(open_browser(link, **options), "phone", f"/events/{home.hub.photo(clip).id}")
        page = visitor.page
        visitor.tap(page.locator(".grid a"))
        expect(page.locator("video")).to_have_js_property("readyState", 4)
        assert "/original" in page.locator("video").evaluate("video => video.currentSrc")
        visitor.tap("Back to the list")
        visitor.tap("Share")
        visitor.tap("Make a link")
        visitor.tap("Copy the link")
        expect(page.locator("[data-copy=secret]")).to_have_text("Copied")
        assert re.fullmatch(r"https://.*/guest/[\w-]{32}", page.evaluate("navigator.clipboard.readText()"))
