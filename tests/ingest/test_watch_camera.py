import json
import threading
import time
from datetime import UTC, datetime

import pytest

from edge import Engine, Settings
from edge.capture import recorder, shots
from edge.catalog import edits
from edge.errors import CameraError
from edge.ingest import retention, watch
from edge.people import edits as face_edits
from edge.people.forgetting import person_called
from edge.records import Box
from edge.tags.image_model import ImageModel
from tests.live import PiClock, StillLife, Watch, frame_of
from tests.support import COFFEE, MONACO, catalog_of, exiftool, write_photo
from tools.rig import until
from tools.sample_day import xmp_packet

MARCH = datetime(2025, 3, 1, 12, tzinfo=UTC).timestamp()
JUNE_NOON_IN_MONACO = datetime(2025, 6, 14, 10, tzinfo=UTC).timestamp()


@pytest.fixture
def camera():
    return StillLife()


@pytest.fixture
def shooting(home, pack, camera):
    def start(clock=None, connect=lambda: camera, **settings):
        defaults = {"home": home, "timezone": "UTC", "interval_s": 0, "trust_clock": True}
        return Watch(Settings(**defaults | settings), connect, clock)

    return start


def captures(home):
    return sorted(home.glob("captures/*/*.jpg"))


def test_a_shot_is_saved_with_its_time_and_position_and_tagged_without_decoding(shooting, home, monkeypatch):
    monkeypatch.setattr("edge.media.file_content.decode_jpeg", lambda *_: pytest.fail("the JPEG was decoded"))
    clock = PiClock(0)
    clock.synchronise(JUNE_NOON_IN_MONACO)
    with shooting(clock, position=MONACO, camera_name="Küche") as watch:
        watch.idle()
        photo = watch.shoot()
    assert [photo.path] == captures(home)
    assert (photo.time_source, photo.utc_offset, photo.position_source) == ("capture", "+02:00", "fixed")
    assert photo.camera == "Küche" and "cat" in [tag.name for tag in photo.tags]
    [written] = json.loads(exiftool("-j", "-n", photo.path))
    assert (written["DateTimeOriginal"][:16], written["OffsetTimeOriginal"]) == ("2025:06:14 12:00", "+02:00")
    assert (written["GPSLatitude"], written["GPSLongitude"]) == pytest.approx(MONACO)
    assert (written["Boot"], written["ClockTrusted"]) == ("boot-1", True)


def test_a_slow_model_loses_no_shot(shooting, home, monkeypatch):
    released, analyze = threading.Event(), ImageModel.analyze
    monkeypatch.setattr(ImageModel, "analyze", lambda *arguments: released.wait() and analyze(*arguments))
    released.set()
    with shooting() as watch:
        watch.shoot()
        watch.idle()  # past the look for a backlog, which would find a lost shot
        released.clear()
        try:
            for saved in range(2, 42):
                watch.shutter.set()
                until(lambda saved=saved: len(captures(home)) == saved)
            assert len(watch.photos()) == 1
        finally:
            released.set()
    assert len({photo.id for photo in watch.photos()}) == len(watch.photos()) == 41
    with Engine(home) as engine:
        assert sorted(photo.path for photo in engine.photos()) == captures(home)


def test_only_a_change_inside_the_region_takes_a_photo(shooting, camera, monkeypatch):
    monkeypatch.setattr("edge.capture.triggers.COOLDOWN_S", 1)

    def show(scene):
        camera.scene, wanted = scene, camera.frames + 20
        until(lambda: camera.frames >= wanted)

    with shooting(on_change=True, kinds=["any"], region=[0.5, 0.1, 0.5, 0.9]) as watch:
        show(frame_of())
        show((frame_of() * 0.7).astype("uint8"))  # a cloud
        outside = camera.scene.copy()
        outside[:, :150] = frame_of(COFFEE)[:, :150]
        show(outside)
        assert watch.photos() == []
        inside = outside.copy()
        inside[100:160, 220:280] = 255
        show(inside)
        until(watch.photos)
    assert len(watch.photos()) == 1


def test_a_camera_that_goes_away_is_reconnected(shooting, camera, monkeypatch):
    monkeypatch.setattr(recorder, "RECONNECT_S", (0.02,))
    plugged, tries = True, []

    def unplugged(*_):
        raise CameraError("no such device")

    def connect():
        tries.append(plugged)
        return camera if plugged else unplugged()

    with shooting(connect=connect) as watch:
        watch.shoot()
        plugged, camera.idle = False, unplugged
        until(lambda: tries.count(False) >= 3)
        del camera.idle
        plugged = True
        watch.shoot()
    notices = [update.text for update in watch.updates if hasattr(update, "text")]
    assert notices == [
        "camera is connected",
        "camera camera: no such device; trying again until it is back",
        "camera is back",
    ]


@pytest.fixture
def small_card(home, monkeypatch):
    """Room for a dozen captures above the 200 MB that must stay free."""
    monkeypatch.setattr(watch, "RETENTION_S", 0)
    monkeypatch.setattr(watch, "MAX_RETENTION_CPU_SHARE", 1)
    monkeypatch.setattr(retention, "HEADROOM", 1.0005)

    def free_bytes(_):
        return 200_300_000 - 25_000 * len(captures(home))

    for module in (shots, retention):
        monkeypatch.setattr(module, "free_bytes", free_bytes)


def test_capture_stops_before_the_card_is_full_and_resumes(shooting, home, small_card):
    with shooting(interval_s=0.02) as watch:
        until(lambda: watch.has_said("Capture has stopped: under 200 MB is free"))
        full = captures(home)
        watch.idle()
        assert captures(home) == full and 5 < len(full) <= 12
        for path in full[:3]:
            path.unlink()
        until(lambda: watch.has_said("Capture has resumed"))


@pytest.mark.parametrize("keep_mb", [0.15, 1000])
def test_retention_deletes_the_oldest_of_our_captures_and_nothing_else(shooting, home, small_card, keep_mb):
    theirs = write_photo(home / "captures" / "old.jpg", "2001-02-03 12:00")
    with shooting(keep_mb=keep_mb, xmp=True) as watch:
        until(watch.photos)
        taken = [watch.shoot().path for _ in range(16)]
        watch.idle(3)
    kept = captures(home)
    assert theirs.exists() and not watch.has_said("stopped")
    assert 3 < len(kept) < 10 and kept == taken[-len(kept) :]
    assert {path.with_suffix("") for path in home.glob("captures/*/*.xmp")} == set(kept)
    with Engine(home) as engine:
        assert engine.status().missing == engine.status().photos - len(kept) - 1 > 0


def test_retention_spares_a_capture_that_a_person_has_copied_or_changed(shooting, home, small_card):
    with shooting() as watch:
        plain, edited = watch.shoot().path, watch.shoot().path
    favourite = home / "captures" / "best" / plain.name
    favourite.parent.mkdir()
    favourite.write_bytes(plain.read_bytes())
    exiftool("-XMP:Rating=5", edited)
    with shooting(keep_mb=1e-6) as watch:
        until(lambda: not plain.exists())
        watch.idle()
    assert favourite.exists() and edited.exists()


def test_retention_spares_a_capture_for_as_long_as_it_has_a_star(shooting, home):
    with shooting() as watch:
        kept, unstarred = watch.shoot().path, watch.shoot().path
    with Engine(home) as engine:
        engine.star(kept, unstarred)
        engine.unstar(unstarred)
    with shooting(keep_mb=1e-6) as watch:
        until(lambda: not unstarred.exists(), 10)
        watch.idle()
    assert captures(home) == [kept]


def test_a_paired_camera_lets_the_hubs_stars_arrive_before_it_deletes(shooting, own_home):
    device = own_home.device("garden")
    home = device.settings.home
    with shooting(home=home) as watch:
        kept, _ = watch.shoot(), watch.shoot()
    device.sync()
    own_home.hub.star(kept.id)
    with shooting(home=home, keep_mb=1e-6) as watch:
        watch.idle()
        device.sync()
    assert captures(home) == [kept.path]


@pytest.mark.parametrize("care", ["tag", "rating"])
def test_retention_spares_a_capture_that_a_person_has_tagged_or_rated(shooting, home, care):
    with shooting(xmp=True) as watch:
        kept, plain = watch.shoot().path, watch.shoot().path
    if care == "rating":
        exiftool("-Rating=5", f"{kept}.xmp")
    else:
        with Engine(home) as engine:
            engine.add_tag("our fox", kept)
    with shooting(keep_mb=1e-6) as watch:
        until(lambda: not plain.exists())
        watch.idle()
    assert captures(home) == [kept]


@pytest.mark.parametrize(
    ("suffix", "text"), [(".xmp", xmp_packet(["Fox"])), (".jpg.xmp", "<cut off")], ids=["short name", "unreadable"]
)
def test_retention_spares_a_capture_with_another_programs_sidecar(shooting, home, suffix, text):
    with shooting() as watch:
        kept, plain = watch.shoot().path, watch.shoot().path
    kept.with_suffix(suffix).write_text(text)
    with shooting(keep_mb=1e-6):
        until(lambda: not plain.exists())
    assert captures(home) == [kept]


def test_retention_spares_a_capture_that_a_person_has_filed_in_an_album(shooting, home):
    with shooting() as watch:
        filed, plain = watch.shoot().path, watch.shoot().path
    (album := home / "captures/foxes" / filed.parent.name).mkdir(parents=True)
    filed = filed.rename(album / filed.name)
    with shooting(keep_mb=1e-6):
        until(lambda: not plain.exists())
    assert filed.exists()


def test_retention_spares_a_capture_in_which_a_person_has_named_a_face(shooting, home):
    with shooting() as watch:
        kept, plain = watch.shoot(), watch.shoot()
    with Engine(home) as engine, catalog_of(engine) as db, db.writing():
        said = face_edits.FaceEdit("face", Box(0.5, 0.5, 0.1, 0.1), person_called(db, "Ann"), "Ann")
        edits.record(db, [face_edits.edit_for(kept.id, said)])
    with shooting(keep_mb=1e-6):
        until(lambda: not plain.path.exists())
    assert captures(home) == [kept.path]


def test_retention_goes_on_past_the_captures_that_it_spares(shooting, home, small_card, monkeypatch):
    monkeypatch.setattr(retention, "MAX_AT_ONCE", 1)
    with shooting() as watch:
        kept, plain = watch.shoot().path, watch.shoot().path
    exiftool("-XMP:Rating=5", kept)
    with shooting(keep_mb=1e-6):
        until(lambda: not plain.exists())
    assert captures(home) == [kept]


@pytest.mark.parametrize(
    ("limit", "lacking_bytes", "left"),
    [({"keep_days": 365}, 1000, 2), ({"keep_mb": 1000}, 1000, 1), ({"keep_mb": 1000}, 10**8, 2)],
)
def test_a_disk_that_something_else_has_filled_costs_no_recent_capture(
    shooting, home, monkeypatch, limit, lacking_bytes, left
):
    clock = PiClock(0)
    with shooting(clock) as watch:
        for age_s in (10 * 86400, 0):
            clock.synchronise(time.time() - age_s)
            today = watch.shoot().path
    monkeypatch.setattr(retention, "free_bytes", lambda _: 200_000_000 - lacking_bytes)
    with shooting(clock, **limit) as watch:
        watch.idle()
    assert today.exists() and len(captures(home)) == left


def test_an_unset_clock_names_no_meal_and_true_time_redates_that_boot(shooting, home, camera, small_card):
    camera.scene = frame_of(COFFEE)
    with shooting(PiClock(MARCH, "earlier boot"), position=MONACO) as watch:
        earlier = watch.shoot()
    clock = PiClock(MARCH)
    with shooting(clock, position=MONACO, keep_days=1) as watch:
        shots = [watch.shoot() for _ in range(3)]
        assert {photo.clock for photo in shots} == {"reset"}
        assert until(watch.events)[-1].event.label is None
        clock.synchronise(JUNE_NOON_IN_MONACO + 600)
        until(lambda: watch.events()[-1].event.title == "Lunch in Monaco")
        watch.idle(3)
    with Engine(home) as engine:
        engine.scan(home / "captures")
        assert [f"{photo.taken:%m-%d %H} {photo.clock}" for photo in engine.photos()] == [
            "03-01 13 reset",
            *["06-14 12 set"] * 3,
        ]
    # The jump of three months must not age any of them past `keep_days`.
    assert earlier.path.exists() and len(captures(home)) == 4


def test_keep_days_expires_by_true_age(shooting, home, small_card):
    clock = PiClock(0)
    clock.synchronise(time.time())
    with shooting(clock, keep_days=2) as watch:
        old = watch.shoot()
        clock.synchronise(time.time() + 1.5 * 86400)
        recent = watch.shoot()
        clock.synchronise(time.time() + 2.5 * 86400)
        until(lambda: not old.path.exists())
    assert captures(home) == [recent.path]


def test_keep_days_expires_nothing_while_the_clock_is_not_set(shooting, home):
    clock = PiClock(0, "earlier boot")
    clock.synchronise(MARCH)
    with shooting(clock) as watch:
        kept = watch.shoot().path
    with shooting(PiClock(JUNE_NOON_IN_MONACO), keep_days=2) as watch:
        watch.shoot()
    assert kept.exists()


def test_a_stop_leaves_a_long_backlog_to_the_next_watch(home, pack, camera, monkeypatch):
    def saved():
        return len(list(home.glob("captures/*/*.jpg")))

    def slowly(*given):
        running.stop.wait()
        return analyze(*given)

    analyze = ImageModel.analyze
    monkeypatch.setattr(ImageModel, "analyze", slowly)
    monkeypatch.setattr(watch, "TAGGING_AFTER_STOP_S", 0)
    running = Watch(Settings(home=home, interval_s=0.02), lambda: camera)
    with running:
        until(lambda: saved() >= 3 * watch.BATCH_PHOTOS)
    assert len(running.photos()) < saved() and running.has_said("The next watch tags them")
    with Watch(Settings(home=home, interval_s=0), lambda: camera) as later:
        until(lambda: len(running.photos()) + len(later.photos()) == saved())
