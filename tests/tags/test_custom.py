"""Teach, suggest, review."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from edge import EdgetagError
from edge.records import Embedding
from tests.scenarios import FOX, archive, shot, tagged
from tests.support import enter, observation, sql_rows, sync_all
from tools.datasets import rows_of
from tools.simulated import image_of, with_image


@pytest.fixture
def foxes(engine):
    ids = archive(engine)
    engine.add_tag("Our Fox", *ids[:3])
    engine.add_tag("OUR \N{FULLWIDTH LATIN SMALL LETTER F}ox", *ids[3:5])
    assert engine.train().tags == [("Our Fox", 5, None)]
    return ids


def test_five_real_photos_teach_the_rest_and_a_watch_tags_new_ones_live(engine, edgetag, data, folder, tmp_path):
    rows = rows_of(data / "tags/nuswide/labels.csv")
    files = {
        name: [data / "tags/nuswide" / row["file"] for row in rows if row["label"] == name]
        for name in ("zebra", "train", "cat", "beach")
    }
    engine.scan(*(path for paths in files.values() for path in paths[:20]))
    edgetag("tag", "add", "Stripes", *files["zebra"][:5])
    [learned] = edgetag.json("train")
    found = [photo for photo in edgetag.json("photos", "--tag", "stripes") if photo["tags"][0]["source"] == "personal"]
    assert learned["photos"] == 5 + len(found) >= 15 and {photo["path"] for photo in found} <= set(
        map(str, files["zebra"])
    )
    for path in files["zebra"][20:26]:
        shutil.copy(path, folder)
    updates = (each for each in engine.watch(folder) if hasattr(each, "photo"))
    assert sum(next(updates).photo.tags[0].source == "personal" for _ in range(6)) >= 4


def test_the_rest_are_found_and_a_removed_tag_stays_off(engine, foxes):
    assert tagged(engine) == set(foxes) and engine.photo(foxes[9]).tags[0].source == "personal"
    engine.remove_tag("our fox", foxes[9])
    engine.train()
    assert foxes[9] not in tagged(engine) and engine.photo(foxes[9]).suggestions == ()


def test_removed_tags_teach_what_it_is_not(engine, foxes):
    """Another fox has all that ours has, and something more."""

    def other_fox(number):
        ours, extra = (
            np.frombuffer(image_of(each).embedding.values, np.int8)
            for each in (shot(number, FOX), shot(number, 77, blend=2))
        )
        seen = shot(number, FOX)
        return with_image(seen, embedding=Embedding("mobilenetv3", 1, (ours + extra // 5).tobytes()))

    others = enter(engine, *map(other_fox, range(50, 60)))
    assert set(others) <= tagged(engine)
    engine.remove_tag("our fox", *others[:4])
    engine.add_tag("our fox", *foxes[5:9])
    engine.train()
    assert len(tagged(engine) & set(others)) <= 1 and len(tagged(engine) & set(foxes)) >= 13


def test_keywords_are_examples_unless_they_have_nothing_to_do_with_the_picture(engine):
    enter(
        engine,
        *(shot(20 + n, FOX, keywords=("Reynard",)) for n in range(6)),
        *(shot(30, n, keywords=("2019",)) for n in range(1, 10)),
    )
    foxes = archive(engine)
    assert [each.tag for each in engine.train().tags] == ["Reynard"]
    assert set(foxes) <= tagged(engine, "reynard") and len(tagged(engine, "2019")) == 9


def test_poor_examples_get_a_clear_message(engine, edgetag, foxes):
    twin = shot(0, FOX)
    [twin] = enter(
        engine, twin._replace(metadata=replace(twin.metadata, id="f" * 32), file=observation("twin", 0).file)
    )
    engine.remove_tag("our fox", twin)
    engine.add_tag("lonely", foxes[0])
    said = edgetag("train", status=1).stderr
    assert (
        '"lonely": it needs at least 2 examples' in said and "ffffffff had it removed, but they look the same" in said
    )
    assert engine.photo(foxes[9]).tags[0].name == "Our Fox"
    for tag, cause in ((" ", "empty"), ("x" * 1000, "at most 100 characters")):
        with pytest.raises(EdgetagError, match=cause):
            engine.add_tag(tag, twin)


def test_interrupted_training_leaves_the_previous_model(engine, foxes, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = sql_rows(engine, "SELECT * FROM learned")
    engine.add_tag("other", *foxes[5:9])
    monkeypatch.setattr("edge.training.train.fit_tracing", interrupt)
    with pytest.raises(KeyboardInterrupt):
        engine.train()
    assert sql_rows(engine, "SELECT * FROM learned") == before and tagged(engine) == set(foxes)


def test_the_hub_teaches_its_devices_and_each_member_gets_their_own_suggestions(own_home, edgetag):
    ann, bo, hub = own_home.device("a", member="Ann"), own_home.device("b", member="Bo"), own_home.hub
    ann.add_tag("our fox", *archive(ann)[:5])
    for device, habit in ((ann, "family"), (bo, "film")):
        photos = enter(device, *(shot(40 + len(habit) * 10 + n, 1 + n % 9) for n in range(10)))
        device.add_tag(habit, *photos)
    sync_all(ann, bo)
    assert hub.train().topics
    sync_all(ann, bo)
    fox, other = enter(bo, shot(99, FOX), shot(99, 3))
    assert tagged(bo) == {fox}
    assert [bo.suggest_tags(other, member)[0].name for member in (None, "ann")] == ["film", "family"]
    assert {"b"} in [set(theme.members) for theme in hub.themes() if theme.tags[:1] == ["film"]]
    sync_all(bo)
    hub.remove_tag("our fox", fox)
    sync_all(ann, bo)
    assert (bo.trust()["tag our fox"][1], ann.trust()["tag our fox"][1]) == (False, True)
