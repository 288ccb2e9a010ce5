"""Which photos get a second look, in what order and from which picture. A tiny model stands in."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

from edge.ingest.second_looks import SecondLooks
from edge.second_look import store
from tests.garden import seen
from tests.household import Device
from tests.support import COFFEE, catalog_of, enter, exiftool, observation, sql_rows, sql_value, sync_all, write_photo
from tools.rig import until


def sources(engine):
    rows = sql_rows(engine, "SELECT version FROM analyses WHERE analyzer = 'second look' ORDER BY photo")
    return [version.split()[-1] for (version,) in rows]


def test_a_scan_finishes_its_quick_pass_first_and_looks_at_nothing_twice(tiny_engine, folder):
    for name in "ab":
        write_photo(folder / f"{name}.jpg", "2025-06-14 12:00")
    stages = []
    report = tiny_engine.scan(
        folder,
        on_second_look=lambda done, total: stages.append(
            (total, sql_value(tiny_engine, "SELECT count(*) FROM events"))
        ),
    )
    assert stages[0] == (2, 1) and report.second_looks == 2 and sources(tiny_engine) == ["original"] * 2
    tiny_engine.add_tag("mine", folder / "a.jpg")
    assert tiny_engine.status().waiting == 0 and tiny_engine.scan(folder).second_looks == 0


def test_a_photo_that_was_turned_is_looked_at_again(tiny_engine, folder):
    tiny_engine.scan(path := write_photo(folder / "a.jpg"))
    exiftool("-Orientation#=6", path)
    assert tiny_engine.scan(folder).second_looks == 1


def test_the_thumbnail_stands_in_until_the_original_can_be_read(tiny_engine, folder, tmp_path):
    tiny_engine.disable_large_model()
    tiny_engine.scan(path := write_photo(folder / "a.jpg"))
    tiny_engine.enable_large_model()
    path.rename(tmp_path / "away.jpg")
    write_photo(path, subject=COFFEE)  # another photo, which must not be taken for it
    (tmp_path / "empty").mkdir()
    tiny_engine.scan(tmp_path / "empty")
    assert sources(tiny_engine) == ["unread"] and tiny_engine.status().waiting == 0
    path.unlink()
    assert tiny_engine.scan(tmp_path / "empty").second_looks == 0
    (tmp_path / "away.jpg").rename(path)
    tiny_engine.scan(tmp_path / "empty")
    assert sources(tiny_engine) == ["original"]


def test_live_visits_come_first_and_then_the_newest(tiny_engine):
    fox = seen("fox", "2020-01-01 23:00", "fox", closeup=b"\xff\xd8\xff")
    old, live, new = enter(
        tiny_engine, observation("old", "2021-06-14 12:00"), fox, observation("new", "2025-06-14 12:00")
    )
    assert tiny_engine.status().waiting == 3
    with catalog_of(tiny_engine) as db:
        assert [each.ids[0] for each in store.most_urgent(db, 3, [])] == [live, new, old]


def test_work_that_is_stopped_keeps_what_it_has_and_a_damaged_thumbnail_holds_up_nothing(tiny_engine):
    enter(tiny_engine, *(observation(at, 1_700_000_000 + at) for at in range(5)))
    assert tiny_engine.status().waiting == 5
    asked = iter([False, False, True])
    with catalog_of(tiny_engine) as db, ThreadPoolExecutor(1) as pool:
        assert SecondLooks(db, pool, at_once=1).run_batch(lambda: next(asked)) == 2
        assert tiny_engine.status().waiting == 3
        assert SecondLooks(db, pool, at_once=1).run_batch() == 3


def test_the_hub_looks_at_a_devices_photos_at_low_priority_and_sends_it_nothing_of_that(new_home, tiny_models, folder):
    with new_home(models=tiny_models) as home:
        home.hub.enable_large_model()
        phone = home.device("phone", originals=False)
        phone.scan(write_photo(folder / "a.jpg", "2025-06-14 12:00"))
        [before] = phone.photos()
        sync_all(phone)
        until(lambda: sql_value(home.hub, "SELECT count(*) FROM judged"))
        assert sources(home.hub) == ["thumbnail"]
        assert 19 in [os.getpriority(os.PRIO_PROCESS, each.native_id) for each in threading.enumerate()]
        sync_all(phone)
        assert list(phone.photos()) == [before] and phone.status().large_model is None
        home.household.set_sends_originals("phone", sends=True)
        phone.sync()
        until(lambda: sources(home.hub) == ["original"])
        assert "has looked at 1 photo" in home.browser().get("/search/large-model").text


def test_a_device_with_the_large_model_sends_the_hub_what_its_head_said(new_home, tiny_models, folder):
    with new_home() as home:
        settings = home.device("laptop").settings.overridden(models=tiny_models)
        with Device(settings) as laptop:
            path = write_photo(folder / "a.jpg")
            own = {tag.name for tag in laptop.tag(path)}
            laptop.enable_large_model()
            laptop.scan(path)
            assert {tag.name for tag in laptop.photo(path).tags} != own
            sync_all(laptop)
        assert [{tag.name for tag in photo.tags} for photo in home.hub.photos()] == [own]


def test_a_name_taught_on_a_device_counts_on_the_hub_from_its_next_training(new_home, tiny_models):
    with new_home(models=tiny_models) as home:
        home.hub.enable_large_model()
        with Device(home.device("laptop").settings.overridden(models=tiny_models)) as laptop:
            laptop.enable_large_model()
            laptop.teach("pottery class")
            sync_all(laptop)
        assert [each.tag for each in home.hub.train().tags] == ["pottery class"]


def test_a_watch_gives_the_second_look_by_itself(edgetag, tiny_engine, tiny_models, folder):
    edgetag.environment["EDGETAG_MODELS"] = str(tiny_models)
    write_photo(folder / "a.jpg", "2025-06-14 12:00")
    with edgetag.start("watch", folder) as watch:
        try:
            until(lambda: sources(tiny_engine) == ["original"], 30)
        finally:
            watch.terminate()
        assert watch.wait(30) == 0
