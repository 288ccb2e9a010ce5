"""The trigger of `watch --on-change`, on composed clips and a made-up clock."""

import cv2
import numpy as np
import pytest

from edge import Settings
from edge.objects.classifier import CropClassifier
from edge.objects.rects import Rect
from tests.garden import SIZE, garden, visitor
from tests.support import picture
from tools.composing import Visitor
from tools.replay import Replay, looks_at

RATE = 5


@pytest.fixture
def replay(home, pack):
    return lambda **settings: Replay(Settings(home, **{"visit_quiet_s": 3} | settings))


def kinds_of(played):
    """List each visit's kinds, by what its tracks were last taken for."""
    objects = ([each for photo in visit for each in photo.analysis.objects] for visit in played.visits)
    return [set({each.track: each.kind for each in found}.values()) for found in objects]


def changed(scene, seconds, change):
    return ((time_s, change(time_s, frame)) for time_s, frame in scene.frames(seconds, RATE))


@pytest.mark.parametrize("night", [False, True])
def test_each_visit_has_a_few_photos_and_every_one_shows_its_visitor(replay, data, night):
    visitors = [visitor(data, "fox", 3), visitor(data, "person", 16), visitor(data, "car", 29, is_leftward=True)]
    played = replay().play(garden(data, *visitors, night=night, wind=0.002).frames(42, RATE))
    assert kinds_of(played) == [{"animal"}, {"person"}, {"vehicle"}]
    for each, photos in zip(visitors, played.visits, strict=True):
        assert 2 <= len(photos) <= 6 and photos[0].saved_s == photos[0].taken_s < each.start_s + 2
        assert all(each.start_s < photo.taken_s < each.end_s for photo in photos)
        assert [photo.analysis.visit.open_for_s == 0 for photo in photos] == [False] * (len(photos) - 1) + [True]
        assert photos[-1].taken_s + photos[-1].analysis.visit.seen_for_s == pytest.approx(each.end_s, abs=1.5)


def test_a_subject_of_two_thousandths_of_the_frame_is_found_and_boxed(replay, data):
    scene, played = garden(data, visitor(data, "fox", 2, 0.002, walk_s=10, ground=0.97), size=(1920, 1080)), replay()
    [fox] = [played.look(*look) for look in scene.frames(7.2, RATE)][-1]
    assert fox.kind == "animal" and 0.001 < fox.box.area < 0.004
    assert (fox.box.centre.real, fox.box.bottom) == pytest.approx((0.5, 0.97), abs=0.02)


def test_a_subject_that_stops_stays_one_object_and_is_seldom_classified(replay, data, monkeypatch):
    calls, classify = [], CropClassifier.classify
    monkeypatch.setattr(CropClassifier, "classify", lambda *given: calls.append(1) or classify(*given))
    played = replay().play(garden(data, visitor(data, "fox", 2, rest_s=130)).frames(145, RATE))
    [photos] = played.visits
    assert len({each.track for photo in photos for each in photo.analysis.objects}) == 1
    assert photos[-1].taken_s + photos[-1].analysis.visit.seen_for_s > 135
    assert max(np.diff([photo.saved_s for photo in photos])) <= 61 and len(photos) <= 8
    assert len(calls) < 60


def test_a_newcomer_is_a_new_visit_while_a_car_stands_parked(replay, data):
    car, person = visitor(data, "car", 2, rest_s=100, ground=0.5), visitor(data, "person", 20, ground=1)
    assert kinds_of(replay().play(garden(data, car, person).frames(35, RATE))) == [{"vehicle"}, {"person"}]


def shaking(time_s, frame):
    shift = np.float32([[1, 0, 6 * np.sin(9 * time_s)], [0, 1, 4 * np.sin(7 * time_s)]])
    return cv2.warpAffine(frame, shift, frame.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def clouded(time_s, frame):
    edge = np.clip((np.arange(frame.shape[1]) / frame.shape[1] - (time_s / 4 % 2 - 0.5)) * 5, 0, 1)
    return (frame * (0.6 + 0.4 * edge)[:, None]).astype(np.uint8)


def switching_to_infrared(time_s, frame):
    return frame if time_s < 6 else cv2.cvtColor(frame[..., 1] // 2 + 60, cv2.COLOR_GRAY2BGR)


@pytest.mark.parametrize("trouble", [shaking, clouded, switching_to_infrared])
def test_trouble_with_the_view_is_no_visit_and_hides_none(replay, data, trouble):
    parked = visitor(data, "car", -3, rest_s=1000, ground=0.45)
    played = replay().play(changed(garden(data, parked, visitor(data, "fox", 14, ground=1), wind=0.002), 25, trouble))
    assert kinds_of(played) == [{"animal"}] and played.visits[0][0].taken_s > 14
    assert played.notices == []


@pytest.mark.parametrize(("clip", "empty_until"), [("canoe", 800), ("waving-trees", 240)])
def test_real_water_and_trees_are_no_visit_but_what_passes_them_is(replay, data, clip, empty_until):
    played = replay()
    found = [number for number, *look in looks_at(data / f"cameras/fixed-video/{clip}.mp4") if played.look(*look)]
    assert found and min(found) > empty_until


def test_a_solid_thing_that_is_not_recognised_is_unknown(replay, data):
    ball = np.zeros((100, 100, 4), np.uint8)
    cv2.circle(ball, (50, 50), 48, (200, 60, 220, 255), -1)
    assert kinds_of(replay().play(garden(data, Visitor(ball, "unknown", 0.02, 2)).frames(12, RATE))) == [{"unknown"}]


@pytest.mark.parametrize(
    ("settings", "kinds"),
    [
        ({"kinds": ["person"]}, [{"person"}]),
        ({"masks": {"lawn": [[0, 0.6], [1, 0.6], [1, 1], [0, 1]]}}, [{"person"}]),
        ({"region": [0, 0.6, 1, 0.4]}, [{"animal"}]),
    ],
)
def test_kinds_masks_and_the_region_choose_what_is_saved(replay, data, settings, kinds):
    scene = garden(data, visitor(data, "fox", 2, ground=1), visitor(data, "person", 14, 0.03, ground=0.55))
    assert kinds_of(replay(**settings).play(scene.frames(24, RATE))) == kinds


def test_zones_are_listed_as_they_are_entered(replay, data):
    halves = {"pond": Rect(0.6, 0.5, 0.4, 0.5), "lawn": Rect(0, 0.5, 0.4, 0.5), "sky": Rect(0, 0, 1, 0.3)}
    zones = {
        name: [[r.left, r.top], [r.right, r.top], [r.right, r.bottom], [r.left, r.bottom]] for name, r in halves.items()
    }
    [photos] = replay(zones=zones).play(garden(data, visitor(data, "fox", 2)).frames(10, RATE)).visits
    assert (photos[0].analysis.visit.zones, photos[-1].analysis.visit.zones) == (("lawn",), ("lawn", "pond"))


def test_a_covered_lens_gives_one_notice_and_no_photo(replay, data):
    played = replay().play(changed(garden(data), 60, lambda time_s, frame: frame // 60 + 8 if time_s > 4 else frame))
    assert played.visits == [] and ["covered" in notice for notice in played.notices] == [True]


def test_a_moved_camera_gives_one_notice_and_goes_on_seeing(replay, data):
    before, after = garden(data), garden(data, visitor(data, "fox", 10), view="010")
    played = replay().play(
        (time_s, frame if time_s < 4 else after.frame(time_s)) for time_s, frame in before.frames(20, RATE)
    )
    assert kinds_of(played) == [{"animal"}] and ["moved" in notice for notice in played.notices] == [True]


def test_rain_at_night_gives_a_notice_and_few_photos(replay, data):
    random = np.random.default_rng(0)

    def raining(_, frame):
        for x, y, width in random.integers((0, -40, 1), (640, 360, 6), (25, 3)).tolist():
            cv2.line(frame, (x, y), (x + 8, y + 60), (230, 230, 230), width, cv2.LINE_AA)
        return frame

    played = replay().play(changed(garden(data, night=True), 70, raining))
    assert sum(map(len, played.visits)) <= 12 + len(played.visits) <= 24 and set().union(*kinds_of(played)) <= {
        "unknown"
    }
    assert any("rain" in notice for notice in played.notices)


def test_a_parked_car_becomes_background_and_its_visit_ends(replay, data, monkeypatch):
    monkeypatch.setattr("edge.objects.live.MAX_STILL_S", 20)
    played = replay()
    found = [played.look(*look) for look in garden(data, visitor(data, "car", 2, rest_s=1000)).frames(70, RATE)]
    [photos] = played.visits
    assert photos[-1].analysis.visit.open_for_s == 0 and found[100] and not any(found[150:])


def test_a_camera_that_looks_every_ten_seconds_needs_to_see_a_visitor_once(replay, data):
    played = replay(visit_quiet_s=30).play(garden(data, visitor(data, "fox", 37)).frames(100, 0.1))
    assert kinds_of(played) == [{"animal"}] and played.visits[0][0].taken_s == 40


def test_someone_who_suddenly_fills_the_view_is_a_visitor(replay, data):
    close = cv2.resize(np.asarray(picture("astronaut.png"))[..., ::-1], SIZE)
    assert kinds_of(
        replay().play(changed(garden(data), 12, lambda time_s, frame: close if 4 < time_s < 6 else frame))
    ) == [{"person"}]


def test_much_movement_behind_a_mask_hides_no_visitor(replay, data):
    random = np.random.default_rng(0)

    def busy(_, frame):
        frame[:215] = cv2.resize(random.integers(256, size=(20, 60, 3), dtype=np.uint8), (640, 215))
        return frame

    played = replay(masks={"street": [[0, 0], [1, 0], [1, 0.62], [0, 0.62]]})
    assert kinds_of(played.play(changed(garden(data, visitor(data, "fox", 3, ground=1)), 12, busy))) == [{"animal"}]


def test_a_name_does_not_grow_vaguer_when_later_looks_are_unsure(replay, data, monkeypatch):
    played, names = replay(), []
    for look in garden(data, visitor(data, "fox", 2, rest_s=10)).frames(18, RATE):
        names += [each.name for each in played.look(*look)]
        if "fox" in names:
            monkeypatch.setattr(CropClassifier, "name_for", lambda self, chances, kind: kind)
    assert set(names[names.index("fox") :]) == {"fox"}
