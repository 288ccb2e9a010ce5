import random
import subprocess
import sys

import pytest

from edge import EdgetagError, Engine
from edge.catalog import learned
from edge.errors import RejectedError
from edge.events.labels import learning
from edge.events.labels.classifiers import CRF, fit
from tests.scenarios import FOOD, WALK, days, labels, outing
from tests.support import catalog_of, enter, observation, received, sync_all

PLANES = ("airplane", "sky", "outdoors")


def test_a_correction_relabels_events_like_it_at_once_and_undo_takes_that_back(engine):
    first, second, _ = days(engine, WALK, WALK, FOOD)
    before = engine.events()
    engine.label_event(first, "Dog walk")
    days(engine, WALK, first=9)
    assert labels(engine) == ["Dog walk", "Dog walk", "Lunch", "Dog walk"]
    assert (engine.event(second).label_source, engine.event(second).title) == ("model", "Dog walk, Monday afternoon")
    engine.undo()
    assert engine.events()[:3] == before


def test_a_title_of_ones_own_outlasts_relabelling_and_a_label_has_one_spelling(engine):
    first, second, third = days(engine, WALK, WALK, PLANES)
    engine.rename_event(second, "With Rex")
    engine.label_event(first, "Dog walk")
    assert (engine.event(second).label, engine.event(second).title) == ("Dog walk", "With Rex")
    assert engine.label_event(third, "dog-WALK").label == "Dog walk"


def test_removing_an_events_photos_removes_its_lesson(engine):
    first, _ = days(engine, WALK, WALK)
    engine.remove_photos(*engine.label_event(first, "Dog walk").photos)
    assert labels(engine) == ["Hike"]


def test_a_keyword_that_is_on_everything_teaches_nothing(engine):
    first, *_ = enter(
        engine, *outing(1, WALK, keywords=("2025", "Canon")), *outing(2, FOOD, keywords=("2025", "Canon"))
    )
    engine.label_event(first, "Dog walk")
    assert labels(engine) == ["Dog walk", "Lunch"]


def test_what_is_learned_does_not_depend_on_the_order_of_arrival(engine, tmp_path):
    photos = [
        photo for day, kind in enumerate([WALK, WALK[:2], FOOD, WALK[1:], PLANES], 1) for photo in outing(day, kind)
    ]
    photos.append(observation("stray", "2025-06-01 12:25", concepts=PLANES))
    enter(engine, *photos)
    engine.label_event(photos[0].metadata.id, "Dog walk")
    with Engine(tmp_path / "other") as other:
        other.label_event(*enter(other, photos.pop(0)), "Dog walk")
        for photo in random.Random(0).sample(photos, len(photos)):
            enter(other, photo)
            other.status()
        assert other.events() == engine.events()


def taught(engine):
    ids = days(engine, *[WALK] * 3, *[PLANES] * 3)
    for event, label in zip(ids, ["Dog walk"] * 3 + ["Spotting"] * 3, strict=True):
        engine.label_event(event, label)


def test_train_says_how_many_labels_it_needs_and_then_shows_its_table(engine, edgetag):
    engine.label_event(*days(engine, WALK, first=20), "Dog walk")
    assert "there are 1 of Dog walk: label 5 more events" in edgetag("train", status=1).stderr
    taught(engine)
    shown = edgetag("train")
    assert "bagged, spectral" in shown.stdout and "Confusion, naive Bayes" in shown.stdout
    [kept] = [row for row in edgetag.json("train") if row["kept"]]
    assert kept["confusion"] == {"Dog walk": {"Dog walk": 4}, "Spotting": {"Spotting": 3}}


def test_the_hub_teaches_a_device_that_was_not_there_until_the_labels_are_undone(own_home):
    phone, camera = own_home.device("phone"), own_home.device("camera")
    taught(phone)
    days(camera, WALK, PLANES, first=20)
    untaught = labels(camera)
    sync_all(phone, camera)
    assert labels(camera) == ["Dog walk", "Spotting"]
    for _ in range(6):
        phone.undo()
    assert "Dog walk" not in labels(phone)  # before the hub has heard of it
    sync_all(phone, camera)
    assert labels(camera) == untaught


def test_a_device_without_scikit_learn_uses_the_hubs_classifier(own_home):
    phone, camera = own_home.device("phone"), own_home.device("camera")
    taught(phone)
    sync_all(phone)
    with catalog_of(own_home.hub) as db, db.writing():
        learned.put(db, learning.EVENT_CLASSIFIER, fit(CRF, learning._labelled_events(db)))
    sync_all(camera)
    days(camera, WALK, first=25)
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["sklearn", "scipy", "pycrfsuite", "networkx", "osmium"]))
from edge import Engine
from edge.events.labels.learning import classifier_of
from edge.features import open_catalog
engine = Engine({str(camera.settings.home)!r})
print(engine.events()[-1].label, type(classifier_of(open_catalog(engine.settings))).__name__)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "Dog walk _CrfOverBayes\n"


def test_a_restored_hub_takes_back_what_it_no_longer_knows(own_home, tmp_path):
    camera = own_home.device("camera")
    days(camera, WALK, first=20)
    own_home.hub.backup(tmp_path / "before.db")
    taught(own_home.hub)
    sync_all(camera)
    assert labels(camera) == ["Dog walk"]
    own_home.stop()
    for file in own_home.settings.home.glob("catalog.db*"):
        file.unlink()
    (tmp_path / "before.db").rename(own_home.settings.home / "catalog.db")
    own_home.start()
    sync_all(camera)
    assert labels(camera) == ["Hike"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lesson 1 a 0", {"label": "A", "concepts": {"dog": float("nan")}, "photos": 1, "venues": {}}),
        ("lesson 1 a 0", {"label": "A", "concepts": {}, "photos": 0, "venues": {}}),
        ("event-classifier", {"method": "pickle"}),
        ("event-classifier", {"method": "bagged, k-means", "centres": [[[1]], [[1, 2]]]}),
        (
            "event-classifier",
            {
                "method": "CRF",
                "digests": {},
                "weights": {"labels": ["A"], "transitions": [[0]], "states": [["x", 1, 0]]},
            },
        ),
    ],
)
def test_malformed_knowledge_is_rejected(name, content):
    with pytest.raises(RejectedError):
        received(name, content)


def test_without_the_extra_the_message_says_what_to_install(engine, monkeypatch):
    monkeypatch.setattr("edge.util.extras.find_spec", lambda name: None)
    for job in (lambda: engine.recluster("louvain"), engine.evaluate):
        with pytest.raises(EdgetagError, match=r"pip install '\.\[learn\]'"):
            job()
    taught(engine)
    assert "pip install" in engine.train().lacking
    assert engine.status().clustering == "streaming"
