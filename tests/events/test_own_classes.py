"""Titles of events whose photos a user's own classifier has tagged."""

from dataclasses import replace

import pytest

from edge.catalog.analyses import IMAGE
from tests.support import enter, observation, sync_all

MORNING = 1_749_891_600  # a Saturday, at nine


def shown(*classes, model="my-birds@1"):
    for number, name in enumerate(classes):
        made = observation(f"{number} {name}", MORNING + 60 * number, concepts=[name])
        image = made.analyses[IMAGE]
        yield made._replace(analyses={IMAGE: replace(image, embedding=replace(image.embedding, model=model))})


@pytest.mark.parametrize(
    ("classes", "title"),
    [
        (["European_Robin"] * 3, "European Robin, Saturday morning"),
        (["siskin", "twite", "twite", *["background"] * 30], "Twite and siskin, Saturday morning"),
        (["fox"] * 3, "Fox, Saturday morning"),
        (["__background__"] * 3, "Saturday morning"),
    ],
)
def test_a_title_says_what_the_classifier_saw(engine, classes, title):
    enter(engine, *shown(*classes))
    assert [event.title for event in engine.events()] == [title]


def test_the_shipped_models_words_make_no_title(engine):
    enter(engine, *shown("fox", "fox", model="mobilenetv3"))
    assert "Fox" not in engine.events()[0].title


def test_a_persons_label_stands_and_a_hub_without_the_model_agrees(own_home):
    device = own_home.device("feeder")
    enter(device, *shown("twite", "twite"))
    sync_all(device)
    [event] = own_home.hub.events()
    assert event.title == "Twite, Saturday morning"
    assert device.label_event(event.id, "Wildlife").title == "Wildlife, Saturday morning"
