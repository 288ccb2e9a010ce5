"""A program's own frames: `tag`, `add`, and `watch` over an iterable."""

import io
import threading
import time
from datetime import UTC, datetime, timedelta, timezone
from unittest import mock

import numpy as np
import pytest
from PIL import Image

from edge import EdgetagError, Engine, EventUpdate, Frame, Notice, PhotoUpdate, Settings
from edge.capture import frame_recorder, shots
from edge.ingest import watch as watching
from edge.tags.image_model import ImageModel
from tests.garden import garden, visitor
from tests.home_assistant.listener import Listener
from tests.live import PiClock, Watch
from tests.support import CAT, MONACO, OSAKA, picture, write_photo
from tools.rig import HUB_USER, until
from tools.sample_day import xmp_packet

NOON = datetime(2025, 6, 14, 12)


def cat(number=0):
    """Each number gives other pixels."""
    pixels = np.array(picture(CAT))
    pixels[:16, :16] = number * 16 % 256, number // 16 * 16, 0
    return pixels


def encoded(kind, pixels=None):
    Image.fromarray(cat() if pixels is None else pixels).save(content := io.BytesIO(), kind)
    return content.getvalue()


def photos_of(updates):
    return [update.photo for update in updates if isinstance(update, PhotoUpdate) and update.change == "new"]


def recording(data, seconds, start=NOON, rate=10):
    for time_s, pixels in garden(data, visitor(data, "fox", 2, walk_s=5)).frames(seconds, rate):
        yield Frame(pixels, start + timedelta(seconds=time_s)) if start else pixels


FORMS = {
    "rgb": lambda: (cat(), False),
    "bgr": lambda: (cat()[..., ::-1], True),
    "bgra": lambda: (np.dstack([cat()[..., ::-1], cat()[..., 0]]), True),
    "image": lambda: (Image.fromarray(cat()), False),
    "palette": lambda: (Image.fromarray(cat()).quantize(), False),
    "jpeg": lambda: (encoded("JPEG"), False),
    "png": lambda: (memoryview(encoded("PNG")), False),
    "webp": lambda: (bytearray(encoded("WEBP")), False),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_picture_is_tagged_and_saved_in_its_colours(engine, form):
    given, bgr = FORMS[form]()
    assert "cat" in [tag.name for tag in engine.tag(given, bgr=bgr)] and not list(engine.photos())
    photo = engine.add(given, bgr=bgr)
    assert "cat" in [tag.name for tag in photo.tags] and list(engine.photos()) == [photo]
    assert np.abs(np.asarray(Image.open(photo.path), float) - cat()).mean() < 4
    assert abs(photo.taken - datetime.now(UTC).replace(tzinfo=None)) < timedelta(seconds=60)


@pytest.mark.parametrize(
    ("time", "position", "taken", "offset_h"),
    [
        (NOON, OSAKA, NOON, 9),
        (NOON.replace(tzinfo=UTC), OSAKA, NOON.replace(hour=21), 9),
        (NOON.replace(tzinfo=UTC).timestamp(), np.array(MONACO, np.float32), NOON.replace(hour=14), 2),
        (NOON.replace(tzinfo=timezone(timedelta(hours=-4))), None, NOON, -4),
    ],
)
def test_a_frame_keeps_its_time_and_position_in_its_file(engine, tmp_path, time, position, taken, offset_h):
    photo = engine.add(cat(), time=time, position=position)
    assert (photo.taken, photo.utc_offset) == (taken, f"{offset_h:+03}:00")
    assert (photo.lat, photo.lon) == (pytest.approx(tuple(position)) if position is not None else (None, None))
    with Engine(Settings(tmp_path / "other", timezone="UTC")) as other:
        other.scan(photo.path)
        assert list(other.photos()) == [photo]


def test_a_frame_that_is_added_twice_is_one_photo_in_one_file(engine, home):
    assert engine.add(cat(), time=NOON) == engine.add(Frame(cat(), NOON)) != engine.add(cat(1), time=NOON)
    assert len(list(home.glob("captures/*/*"))) == 2


@pytest.mark.parametrize("opened", [lambda path: path, lambda path: path.read_bytes(), Image.open])
@pytest.mark.parametrize("suffix", [".jpg", ".heic"])
def test_an_encoded_picture_keeps_its_time_position_keywords_and_way_up(engine, folder, opened, suffix):
    keywords = xmp_packet(["Sofa"]).encode()
    path = write_photo(folder / f"a{suffix}", "2025-06-14 12:00", OSAKA, orientation=6, xmp=keywords)
    photo = engine.add(opened(path))
    assert (photo.taken, photo.lat, photo.tags[0].name) == (NOON, OSAKA[0], "Sofa") and photo.width < photo.height
    moved = engine.add(opened(path), time=NOON + timedelta(days=3), position=MONACO)
    assert (moved.taken.day, moved.lat) == (17, MONACO[0])


def test_a_fresh_time_from_a_clock_that_is_not_set_is_corrected_later(home, pack):
    clock = PiClock(NOON.replace(tzinfo=UTC).timestamp())
    with (
        mock.patch("edge.clocks.timing.DeviceClock", lambda trust: clock),
        Engine(Settings(home, timezone="UTC")) as pi,
    ):
        fresh, old = pi.add(cat(), time=clock.system_s()), pi.add(cat(1), time=NOON - timedelta(days=9))
        clock.synchronise(clock.system_s() + 5 * 86400)
        assert [photo.taken.day for photo in pi.photos()] == [5, 19] and (fresh.clock, old.clock) == ("reset", "set")


@pytest.mark.parametrize(
    ("frame", "named"),
    [
        (np.zeros((8, 8, 3), np.float32), "float32"),
        (np.zeros((3, 224, 224), np.uint8), r"\(3, 224, 224\)"),
        (np.zeros((0, 8, 3), np.uint8), "empty"),
        (np.zeros((1, 70_000), np.uint8), "65,500"),
        ([[0, 0], [0, 0]], "list"),
        (None, "None"),
        (Frame(np.zeros((8, 8), np.uint8), 12.5), "time.*12.5"),
        (Frame(np.zeros((8, 8), np.uint8), 1.7e12), "time"),
        (Frame(np.zeros((8, 8), np.uint8), "2025-06-14"), "time.*2025-06-14"),
        (Frame(np.zeros((8, 8), np.uint8), None, (135.5, 34.7)), "position.*135.5"),
        (Frame(np.zeros((8, 8), np.uint8), None, (float("nan"), 1)), "position.*nan"),
    ],
)
def test_a_wrong_frame_is_refused_by_name(engine, frame, named):
    with pytest.raises(EdgetagError, match=named):
        engine.add(frame)
    with pytest.raises(EdgetagError, match=f"frame 2: .*{named}"):
        list(engine.watch([cat(), frame]))
    assert len(list(engine.photos())) == 1


@pytest.mark.parametrize("source", [cat(), encoded("JPEG"), Image.fromarray(cat()), Frame(cat()), 7], ids=type)
def test_one_frame_is_no_source(engine, source):
    with pytest.raises(EdgetagError, match="`add` takes one frame"):
        engine.watch(source)


def test_a_damaged_frame_is_told_and_the_rest_go_on(engine):
    updates = list(engine.watch([encoded("JPEG")[:900], b"", encoded("JPEG")]))
    assert [each.text[:19] for each in updates if isinstance(each, Notice)] == ["frame 1 is left out"]
    assert len(photos_of(updates)) == 1


def test_every_frame_is_saved_though_the_program_fills_one_array(engine):
    def frames():
        shared = cat()
        for number in range(30):
            shared[:] = cat(number)
            yield shared

    assert len({photo.id for photo in photos_of(engine.watch(frames(), bgr=True))}) == 30


def test_an_interval_goes_by_the_frames_own_times(home, pack):
    frames = [Frame(cat(second), NOON + timedelta(seconds=second)) for second in range(35)]
    with Engine(Settings(home, interval_s=10)) as engine:
        assert [photo.taken.second for photo in photos_of(engine.watch(frames))] == [0, 10, 20, 30]


def test_the_programs_own_error_comes_out_after_its_frames(engine):
    def frames():
        yield cat()
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        list(engine.watch(frames()))
    assert len(list(engine.photos())) == 1


def test_the_programs_own_error_does_not_wait_for_an_earlier_backlog(engine, home, monkeypatch):
    def slowly(*given):
        time.sleep(0.1)
        return analyze(*given)

    def frames():
        yield cat()
        raise ZeroDivisionError

    for minute in range(30):
        write_photo(home / f"captures/2025-06-14/{minute}.jpg", f"2025-06-14 12:{minute:02}")
    analyze = ImageModel.analyze
    monkeypatch.setattr(ImageModel, "analyze", slowly)
    with pytest.raises(ZeroDivisionError):
        list(engine.watch(frames()))
    assert 1 <= engine.status().photos < 30


def test_a_later_watch_goes_on_with_a_generator_that_was_making_a_frame(engine, monkeypatch):
    def frames():
        yield cat(0)
        is_making.set()
        time.sleep(1)
        yield from (cat(1), cat(2))

    monkeypatch.setattr(frame_recorder, "LAST_FRAME_S", 30)
    is_making, source = threading.Event(), frames()
    for _ in engine.watch(source):
        is_making.wait()
        break
    list(engine.watch(source))
    assert engine.status().photos == 3


def test_a_generator_that_still_blocks_an_earlier_watchs_thread_is_refused(engine):
    def frames():
        yield cat()
        is_blocked.set()
        released.wait()

    is_blocked, released, source = threading.Event(), threading.Event(), frames()
    for _ in engine.watch(source):
        is_blocked.wait()
        break
    try:
        with pytest.raises(EdgetagError, match="still running"):
            list(engine.watch(source))
    finally:
        released.set()


@pytest.mark.parametrize("use", [lambda engine: engine.add(cat(1)), Engine.events, Engine.status, Engine.search])
def test_a_closed_engine_says_so_and_saves_nothing(home, pack, use):
    with Engine(home) as engine:
        engine.add(cat())
    with pytest.raises(EdgetagError, match="has been closed"):
        use(engine)
    assert len(list(home.glob("captures/*/*.jpg"))) == 1


def test_a_source_may_block_for_long_and_the_watch_still_stops(home, pack, monkeypatch):
    monkeypatch.setattr(watching, "STUCK_CAMERA_S", 1.5)
    monkeypatch.setattr(frame_recorder, "LAST_FRAME_S", 0.1)
    released = threading.Event()
    with Watch(Settings(home), iter(lambda: released.wait() and None, None)) as watch:
        until(lambda: watch.ticks)
        time.sleep(2)
        assert watch.is_alive()
    released.set()


def test_leaving_the_loop_ends_the_programs_generator(engine):
    is_closed = threading.Event()

    def frames():
        try:
            while True:
                yield cat()
        finally:
            is_closed.set()

    for _ in engine.watch(frames()):
        break
    assert is_closed.wait(10)


def test_a_full_disk_refuses_a_frame(engine, monkeypatch):
    monkeypatch.setattr(shots, "free_bytes", lambda folder: 10**6)
    with pytest.raises(EdgetagError, match="under 200 MB is free"):
        engine.add(cat())


def test_each_recording_has_its_visit_at_its_own_time(home, pack, data):
    frames = [*recording(data, 9), *recording(data, 9, NOON - timedelta(hours=3))]
    with Engine(Settings(home, on_change=True, camera_name="garden")) as engine:
        for _ in range(2):  # as after a restart
            list(engine.watch(frames, bgr=True))
            assert [visit.title for visit in engine.events()] == [
                f"Fox in the garden, {hour}:00" for hour in ("09", 12)
            ]


def test_frames_may_be_tiny_and_change_their_size(home, pack):
    noise = np.random.default_rng(0)
    sizes = [(1, 1), (2, 900), (360, 640), (640, 360), (7, 5)]
    frames = [noise.integers(0, 256, size, np.uint8) for size in sizes for _ in range(8)]
    with Engine(Settings(home, on_change=True, interval_s=2)) as engine:
        timed = (Frame(frame, NOON + timedelta(seconds=number / 4)) for number, frame in enumerate(frames))
        assert {(photo.height, photo.width) for photo in photos_of(engine.watch(timed))} == set(sizes)


def test_live_frames_reach_the_hub_and_home_assistant_but_a_recording_alerts_nobody(own_home, mosquitto, data):
    options = {"on_change": True, "timezone": "UTC", "ha_broker": mosquitto.url(HUB_USER)}
    ha = Listener(mosquitto)
    with Engine(Settings(own_home.folder / "garden", **options)) as engine:
        assert engine.join(str(own_home.household.invite("garden"))) == "garden"
        list(engine.watch(recording(data, 9), bgr=True))
        updates = list(engine.watch(recording(data, 8, None, rate=5), bgr=True))
        live = next(each.event for each in updates if isinstance(each, EventUpdate))
        until(lambda: own_home.hub.events() == engine.events())
        assert len(engine.events()) == 2 and len(until(lambda: ha.of_cameras("visit"))) == 1
        assert live.id.encode() in ha.of_cameras("visit")[0]
        engine.star(engine.add(cat()).id)
        assert engine.sync().originals >= 1
    ha.close()


def test_a_visit_ends_while_its_live_source_gives_no_frames(home, pack, data):
    released = threading.Event()

    def frames():
        yield from recording(data, 5, datetime.now(UTC) - timedelta(seconds=5))
        released.wait(20)
        released.set()

    with Engine(Settings(home, on_change=True, visit_quiet_s=3)) as engine:
        updates = engine.watch(frames(), bgr=True)
        assert any(each.change == "end" for each in updates if isinstance(each, EventUpdate)) and not released.is_set()
        released.set()


def test_a_recording_that_is_taken_up_again_ends_its_visit_once(home, pack, data):
    frames = list(recording(data, 9))

    def slowly():  # so that each photo is committed alone
        for frame in frames:
            time.sleep(0.02)
            yield frame

    with Engine(Settings(home, on_change=True)) as engine:
        list(engine.watch(frames[:28], bgr=True))
        changes = [each.change for each in engine.watch(slowly(), bgr=True) if isinstance(each, EventUpdate)]
    assert changes.index("end") == len(changes) - 1


def test_a_generator_function_is_to_be_called(engine):
    with pytest.raises(EdgetagError, match="call it"):
        engine.watch(recording)


@pytest.mark.parametrize("name", ["other/canon_eos_6d.dng", "other/with-gps.mp4"])
def test_a_raw_file_or_a_clip_is_left_to_a_scan(engine, data, name):
    with pytest.raises(EdgetagError, match="`scan` takes"):
        engine.add(data / "formats" / name)


def test_a_photo_or_an_event_stands_for_its_id(engine):
    photo = engine.add(cat(), position=OSAKA)
    [event] = engine.events()
    assert engine.star(photo) == 1 and engine.rename_event(event, "Ours").title == "Ours"
    assert engine.name_place("Home", event).name == "Home" and engine.search(like=photo).total == 0
    with pytest.raises(EdgetagError, match="of type list"):
        engine.star([photo])
