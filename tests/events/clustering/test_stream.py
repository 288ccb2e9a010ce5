import doctest

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.events.clustering import stream
from edge.events.clustering.stream import RULES, Points, cluster
from tests.events.clustering import reference
from tests.support import LYON, PARIS

NOWHERE = (np.nan, np.nan)
ACROSS_TOWN = (PARIS[0] + 0.05, PARIS[1])


def labels_of(*photos):
    """Each photo is (minutes, position, camera)."""
    minutes, spots, cameras = zip(*photos, strict=True)
    lat, lon = np.array(spots).T.copy()
    points = Points(np.array(minutes) * 60.0, np.full(len(lat), np.nan), lat, lon, np.array(cameras, np.uint8))
    found = cluster(points).labels.tolist()
    return [list(dict.fromkeys(found)).index(label) for label in found]


def random_points(seed, count):
    random = np.random.default_rng(seed)
    moment = np.cumsum(np.rint(random.lognormal(random.uniform(3, 8), 2, count)))
    places = random.normal(0, random.choice([0.02, 0.2, 3]), (random.choice([2, 4, 14]), 2)) + np.array([48, 179.9])
    lat, lon = (places[random.integers(len(places), size=count)] + random.normal(0, 0.002, (count, 2))).T.copy()
    lon = (lon + 180) % 360 - 180
    unlocated = random.random(count) < random.random()
    lat[unlocated] = lon[unlocated] = np.nan
    utc = np.where(random.random(count) < 0.5, moment - random.choice([0, 0, 0, 3600, 28800], count), np.nan)
    return Points(moment, utc, lat, lon, random.integers(0, 3, count, np.uint8))


@given(st.integers(0, 2**32), st.integers(0, 300))
def test_kernel_equals_the_reference(seed, count):
    points = random_points(seed, count)
    forced = np.random.default_rng(seed).random(count) < 0.01
    labels, breaks = cluster(points, RULES, forced)
    assert (labels.tolist(), breaks.astype(bool).tolist()) == reference.cluster(points, RULES, forced.tolist())


def test_the_example_in_the_docstring_holds():
    assert doctest.testmod(stream) == (0, 3)


def test_the_same_pause_ends_a_quick_stream_but_not_a_slow_one():
    quick = [*range(12), *range(132, 144)]
    slow = [0, 40, 80, 200, 240, 280]
    assert len(set(labels_of(*((minute, NOWHERE, 0) for minute in quick)))) == 2
    assert len(set(labels_of(*((minute, NOWHERE, 0) for minute in slow)))) == 1


def test_two_cameras_at_one_outing_give_one_event():
    assert set(labels_of(*((10 * shot, PARIS if shot % 2 else NOWHERE, shot % 2) for shot in range(12)))) == {0}


def test_a_phone_seldom_used_does_not_cut_up_a_busy_cameras_walk():
    camera = [(minute, NOWHERE, 0) for minute in range(0, 300, 2)]
    phone = [(minute, (PARIS[0] + minute / 4000, PARIS[1]), 1) for minute in range(1, 300, 110)]
    assert set(labels_of(*sorted(camera + phone, key=lambda photo: photo[0]))) == {0}


def test_bursts_do_not_make_a_slow_walk_look_quick():
    walk = [
        (25 * stop + shot / 60, (PARIS[0] + stop / 100, PARIS[1]), 0) for stop in (0, 1, 2, 4, 5) for shot in range(8)
    ]
    assert set(labels_of(*walk)) == {0}


@pytest.mark.parametrize("elsewhere", [LYON, ACROSS_TOWN])
def test_two_people_in_two_places_give_two_events(elsewhere):
    photos = [(10 * shot, elsewhere if shot % 2 else PARIS, 0) for shot in range(12)]
    assert labels_of(*photos) == [0, 1] * 6


def test_a_photo_without_gps_stays_with_its_own_camera():
    assert labels_of((0, PARIS, 1), (5, LYON, 2), (6, NOWHERE, 1), (7, NOWHERE, 2)) == [0, 1, 0, 1]


@given(st.lists(st.integers(1, 599), max_size=40))
def test_photos_without_gps_never_bridge_two_places(minutes):
    labels = labels_of((0, PARIS, 0), *((minute, NOWHERE, 0) for minute in sorted(minutes)), (600, LYON, 0))
    assert labels[0] != labels[-1]


def test_photos_before_the_first_fix_go_with_the_new_place():
    out_of_town = (PARIS[0] + 0.5, PARIS[1])
    assert labels_of((0, PARIS, 0), (2, NOWHERE, 0), (70, NOWHERE, 0), (72, out_of_town, 0)) == [0, 0, 1, 1]


def test_the_date_line_is_no_distance():
    assert labels_of((0, (-16.8, 179.999), 0), (1, (-16.8, -179.999), 0)) == [0, 0]


def test_arrays_of_unequal_length_are_refused():
    with pytest.raises(ValueError, match="same length"):
        cluster(random_points(0, 5)._replace(lat=np.zeros(4)))
