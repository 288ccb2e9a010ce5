"""Tags, species, labels and titles after a second look, from made-up embeddings and the shipped judgers."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from edge import Engine
from edge.catalog.analyses import IMAGE
from edge.errors import EdgetagError, UsageError
from edge.second_look.judgers import shipped_judgers
from edge.second_look.species import SPECIES_FILE
from edge.util.vectors import unit
from edge.vision.vocabulary import event_subjects, words
from tests.garden import seen
from tests.large_model import look_at, picture_of, text_vector, word_vector
from tests.support import PARIS, enter, observation
from tools.simulated import with_image


def tags(engine, photo):
    return {tag.name for tag in engine.photo(photo).tags}


def species_vector(**weights):
    with np.load(SPECIES_FILE) as stored:
        texts = dict(zip(stored["names"].tolist(), stored["texts"].astype(np.float32), strict=True))
    return unit(sum(weight * texts[name.replace("_", " ")] for name, weight in weights.items()))


def test_every_word_has_a_judger_and_there_are_1500():
    assert shipped_judgers().names == list(words()) and len(words()) >= 1500
    assert set(event_subjects()) <= words().keys()


def test_a_second_look_betters_the_tags_but_not_edits_and_can_be_taken_back(tiny_engine):
    [photo] = enter(tiny_engine, observation("a", "2025-06-14 12:00", concepts=["volcano"], keywords=("mine",)))
    tiny_engine.add_tag("noodles", photo)
    tiny_engine.remove_tag("noodles", photo)
    look_at(tiny_engine, {photo: word_vector("ramen")})
    assert {"ramen", "food", "mine"} <= (judged := tags(tiny_engine, photo)) and not {"volcano", "noodles"} & judged
    tiny_engine.disable_large_model()
    assert tags(tiny_engine, photo) == {"volcano", "mine"}
    tiny_engine.enable_large_model()
    assert tags(tiny_engine, photo) == judged and tiny_engine.status().waiting == 0


def test_the_heads_place_or_dish_stays_where_the_large_model_has_a_finer_word_but_its_species_goes():
    judgers = shipped_judgers()
    log_odds = np.where(np.isin(judgers.names, ["soup", "wolf"]), -3.0, -9.0)
    assert {each.name for each in judgers.predictions(log_odds, ["soup", "wolf"]) if each.shown} == {"soup", "food"}


def test_an_owners_own_classifier_is_added_to_and_not_overruled(tiny_engine):
    made = observation("a", "2025-06-14 12:00", concepts=["Siskin"])
    [photo] = enter(tiny_engine, with_image(made, embedding=replace(made.analyses[IMAGE].embedding, model="my-birds")))
    look_at(tiny_engine, {photo: word_vector("bird feeder")})
    assert {"Siskin", "bird feeder"} <= tags(tiny_engine, photo)


def test_a_visit_gets_its_species_unless_a_person_says_otherwise(tiny_engine):
    [photo] = enter(tiny_engine, seen("a", "2025-06-14 23:14", "animal"))
    look_at(tiny_engine, {photo: species_vector(roe_deer=1)}, [species_vector(roe_deer=1)])
    assert tiny_engine.event(photo).title.startswith("Roe deer") and {"roe deer", "deer"} <= tags(tiny_engine, photo)
    tiny_engine.remove_tag("roe deer", photo)
    tiny_engine.add_tag("goat", photo)
    assert tiny_engine.event(photo).title.startswith("Goat")
    tiny_engine.disable_large_model()
    assert [each.name for each in tiny_engine.photo(photo).objects] == ["animal"]


def test_the_home_zone_rules_out_species_from_elsewhere(tiny_engine):
    [photo] = enter(tiny_engine, seen("a", "2025-06-14 23:14", "animal"))
    doubtful = species_vector(coyote=1, fox=0.7)
    look_at(tiny_engine, {photo: doubtful}, [doubtful])
    for zone, species in {"America/Denver": "coyote", "Europe/Paris": "fox"}.items():
        with Engine(tiny_engine.settings.overridden(timezone=zone)) as engine:
            assert [each.name for each in engine.photo(photo).objects] == [species]


def test_a_title_names_the_occasion_when_enough_photos_surely_show_it(tiny_engine):
    photos = enter(tiny_engine, *(observation(at, f"2025-06-14 12:0{at}", PARIS) for at in range(4)))
    look_at(tiny_engine, {photos[0]: word_vector("air show"), photos[1]: word_vector("teapot")})
    assert "Air show" not in tiny_engine.event(photos[0]).title
    look_at(tiny_engine, dict.fromkeys(photos[2:], word_vector("air show")))
    assert tiny_engine.event(photos[0]).title == "Air show in Paris"
    assert tiny_engine.label_event(photos[0], "Party").title == "Party in Paris"


def test_a_label_follows_the_large_models_evidence(tiny_engine):
    photos = enter(
        tiny_engine, *(observation(at, f"2025-06-14 12:0{at}", concepts=["tree", "trail"]) for at in range(3))
    )
    assert tiny_engine.event(photos[0]).label == "Hike"
    look_at(tiny_engine, dict.fromkeys(photos, word_vector("torii gate")))
    assert tiny_engine.event(photos[0]).label == "Sightseeing"


@pytest.fixture
def days(tiny_engine):
    """Three photos on each of three days, by what they show."""
    found = {}
    for day, text in enumerate(("sandcastle", "pottery class", "snow"), 1):
        found[text] = enter(tiny_engine, *(observation(f"{day}{at}", f"2025-06-0{day} 12:0{at}") for at in range(3)))
        look_at(tiny_engine, dict.fromkeys(found[text], text))
    return found


def test_a_tag_is_taught_by_its_name_alone_and_can_be_forgotten_or_undone(tiny_engine, days):
    def tagged():
        return [photo.id for photo in tiny_engine.photos() if "Pottery Class" in {tag.name for tag in photo.tags}]

    tiny_engine.teach("Pottery Class")
    assert tagged() == days["pottery class"]
    [later] = enter(tiny_engine, observation("later", "2026-01-01 12:00"))
    look_at(tiny_engine, {later: "pottery class"})
    assert later in tagged()
    tiny_engine.teach("pottery class", forget=True)
    tiny_engine.train()
    assert tagged() == []
    assert tiny_engine.describe_edits(tiny_engine.undo()) == 'forgetting the tag "pottery class"' and len(tagged()) == 4
    tiny_engine.undo()
    assert tagged() == []


def test_one_example_is_enough_only_for_a_tag_whose_name_describes_it(tiny_engine, days):
    tiny_engine.add_tag("pottery class", days["pottery class"][0])
    tiny_engine.add_tag("giraffe ball", days["snow"][0])
    assert {each.tag: each.problem is None for each in tiny_engine.train().tags} == {
        "pottery class": True,
        "giraffe ball": False,
    }
    assert [len(list(tiny_engine.photos(name))) for name in ("pottery class", "giraffe ball")] == [3, 1]


def test_examples_teach_what_the_name_alone_misses(tiny_engine):
    name = text_vector(tiny_engine, "pottery class")
    vectors = np.random.default_rng(0).normal(0, 0.036, (100, len(name)))
    vectors[:14] = vectors[0] + vectors[:14] / 5
    vectors += np.outer(np.where(np.arange(100) < 14, -0.02, -0.1) - vectors @ name, name)
    photos = enter(tiny_engine, *(observation(at, 1_700_000_000 + at) for at in range(100)))
    look_at(tiny_engine, dict(zip(photos, unit(vectors.astype(np.float32)), strict=True)))
    tiny_engine.teach("pottery class")
    assert list(tiny_engine.photos("pottery class")) == []
    tiny_engine.add_tag("pottery class", *photos[:10])
    tiny_engine.train()
    assert [photo.id for photo in tiny_engine.photos("pottery class")] == photos[:14]


def test_wrong_examples_cost_a_taught_tag_none_of_its_photos(tiny_engine, days):
    just_sure = picture_of(tiny_engine, "kids", also="dog ball", margin=4)
    [right] = enter(tiny_engine, observation("right", "2026-01-01 12:00"))
    look_at(tiny_engine, {right: just_sure})
    tiny_engine.teach("dog ball")
    tiny_engine.add_tag("dog ball", *days["snow"][:2])
    tiny_engine.train()
    assert "dog ball" in tags(tiny_engine, right)


def test_removals_take_their_look_alikes_out_of_a_taught_tag(tiny_engine, days):
    wrong = enter(tiny_engine, *(observation(at, 1_700_000_000 + at) for at in range(4)))
    look_at(tiny_engine, dict.fromkeys(wrong, picture_of(tiny_engine, "kids", also="pottery class", margin=3)))
    tiny_engine.teach("pottery class")
    tiny_engine.remove_tag("pottery class", *wrong[:3])
    assert "pottery class" in tags(tiny_engine, wrong[3])
    tiny_engine.train()
    assert [photo.id for photo in tiny_engine.photos("pottery class")] == days["pottery class"]


def test_a_label_is_taught_by_its_name_alone(tiny_engine, days):
    tiny_engine.teach("Pottery class", label=True)
    assert [event.label == "Pottery class" for event in tiny_engine.events()] == [False, True, False]
    tiny_engine.undo()
    assert "Pottery class" not in [event.label for event in tiny_engine.events()]


def test_teaching_by_name_needs_the_large_model(engine):
    with pytest.raises(UsageError, match="models enable siglip2"):
        engine.teach("sandcastle")


def test_without_the_models_files_nothing_is_taught_and_the_rest_is_still_trained(
    tiny_engine, days, tiny_models, tmp_path
):
    tiny_engine.add_tag("Rex", *days["snow"][:2])
    bare = shutil.copytree(tiny_models, tmp_path / "bare", symlinks=True, ignore=shutil.ignore_patterns("siglip2"))
    with Engine(tiny_engine.settings.overridden(models=bare)) as engine:
        with pytest.raises(EdgetagError, match="is not in"):
            engine.teach("pottery class")
        assert [each.tag for each in engine.train().tags] == ["Rex", "names"]
        assert engine.describe_edits(engine.undo()).startswith('adding "Rex"')
