"""Search by words, by facets and by likeness."""

from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge import Engine
from edge.errors import UsageError
from edge.search.contents import Posting
from edge.search.index import Names
from tests.support import CAT, COFFEE, OSAKA, PARIS, ROCKET, enter, observation, write_photo

PHOTOS = {
    "walk": ("2023-07-01 10:00", PARIS, ["dog", "beach"], ()),
    "sand": ("2023-07-01 10:05", PARIS, ["beach"], ("Café Zoë",)),
    "snack": ("2023-12-24 15:00", PARIS, ["hot dog"], ("東京",)),
    "noodles": ("2024-03-17 12:30", OSAKA, ["food", "noodles", "table"], ()),
    "puppy": ("2024-05-02 09:00", OSAKA, ["dog"], ("Anna's party",)),
}


@pytest.fixture
def ids(engine):
    made = [
        observation(name, wall, spot, concepts=tags, keywords=keywords)
        for name, (wall, spot, tags, keywords) in PHOTOS.items()
    ]
    found = dict(zip(PHOTOS, enter(engine, *made), strict=True))
    engine.label_event(found["noodles"], "Lunch")
    return found


def names(engine, *query, **options):
    return [photo.path.stem for photo in engine.search(*query, **options).photos]


def test_every_word_must_match_a_tag_label_place_or_date(engine, ids):
    expected = {
        "dog beach 2023": ["walk"],
        "lunch in osaka": ["noodles"],
        "Dogs": ["puppy", "walk"],
        "animals": ["puppy", "walk"],
        "hot dog": ["snack"],
        "cafe zoe": ["sand"],
        "東京": ["snack"],
        "anna": ["puppy"],
        "paris december": ["snack"],
        "2023-07": ["sand", "walk"],
        "2024-03-17": ["noodles"],
        "photos of dogs on thursday": ["puppy"],
        "beach 2024": [],
    }
    assert {text: names(engine, text) for text in expected} == expected


@pytest.mark.parametrize("filters", [{"year": [2024]}, {"year": 2024}, {"year": "2024"}, {"place": "Osaka"}])
def test_a_filter_takes_a_number_and_a_single_value(engine, ids, filters):
    assert names(engine, "", filters) == ["puppy", "noodles"]


def test_a_search_without_a_limit_lists_the_rest(engine, ids):
    assert names(engine, "", skip=3, limit=None) == ["sand", "walk"]


def test_a_name_finds_neither_its_plural_nor_all_of_a_device_that_is_named_after_it():
    named = {
        "person": ["Anna Smith", "Andrea", "Andreas", "James"],
        "device": ["annas-phone", "anna-pi"],
        "tag": ["jam"],
    }
    postings = {facet: [Posting(name, np.zeros(0, int)) for name in each] for facet, each in named.items()}
    index = Names(postings, has_large_model=False)
    expected = {"anna": "Anna Smith", "andrea": "Andrea", "andreas": "Andreas", "james": "James", "jams": "jam"}
    for text, name in (expected | {"annas phone": "annas-phone"}).items():
        assert {hit.posting.name for hit in index.hits(text, in_part=True)} == {name}


def test_a_photo_without_a_date_comes_last_and_is_in_no_year(engine, ids, folder):
    engine.scan(path := write_photo(folder / "undated.jpg", None))
    assert names(engine)[-1] == "undated" and engine.search("", None, date(2025, 1, 1)).total == 0
    with pytest.raises(UsageError, match="is a folder"):
        engine.search(like=path.parent)


def test_facets_count_what_was_found_and_narrow_it(engine, ids):
    facets = engine.search("dog").facets
    assert facets["year"] == [("2024", 1), ("2023", 1)] and facets["place"] == [("Osaka", 1), ("Paris", 1)]
    for facet, values in engine.search().facets.items():
        assert [engine.search("", {facet: [name]}).total for name, _ in values] == [count for _, count in values]
    assert names(engine, "", None, date(2023, 12, 24), date(2024, 3, 17)) == ["noodles", "snack"]
    assert [event.id for event in engine.search("beach", events=True).events] == [ids["walk"]]
    with pytest.raises(UsageError, match="no filter 'colour'"):
        engine.search("", {"colour": ["red"]})


def test_a_change_by_this_or_another_process_shows_at_once(engine, ids):
    assert names(engine, "dog") == ["puppy", "walk"]
    engine.remove_tag("dog", ids["walk"])
    assert names(engine, "dog") == ["puppy"]
    with Engine(engine.settings) as other:
        other.add_tag("Dog", ids["sand"])
        other.rename_event(ids["snack"], "Stocking fillers")
        other.remove_photos(ids["puppy"])
    assert (names(engine, "dog"), names(engine, "stocking")) == (["sand"], ["snack"])


def test_no_match_offers_near_words_and_syntax_is_plain_text(engine, ids):
    assert engine.search("beech paris").unknown == {"beech": ["beach"]}
    assert names(engine, '"dog" (beach)*') == ["walk"]
    for text in ("'; DELETE FROM photos; --", "%", '"'):
        assert engine.search(text).total == 0


def test_without_the_large_model_unknown_words_are_left_out_and_it_is_offered(engine, ids):
    found = engine.search("our happy dog galloping at the beach in Paris")
    assert [photo.path.stem for photo in found.photos] == ["walk"] and found.left_out == ["happy", "galloping"]
    assert found.understood == [("place", "Paris"), ("word", "dog"), ("word", "beach")]
    assert found.would_gain_by_large_model and not engine.search("dog").would_gain_by_large_model
    # A word that the tagger knows is not left out, though no photo has it.
    assert engine.search("zebra in Paris").total == engine.search("Hund").total == 0


def test_a_text_of_very_many_words_is_cut_and_says_so(engine, ids):
    found = engine.search("dog " * 64 + "zebra")
    assert found.total == 2 and found.notes() == ['That is too long, so it was cut after "dog dog dog dog".']


def test_a_minus_excludes_a_word_or_a_phrase(engine, ids):
    expected = {
        "dog -beach": ["puppy"],
        "paris -hot dog": ["sand", "walk"],
        '-"cafe zoe" -2024 -dog': ["snack"],
        "hot-dog": ["snack"],
    }
    assert {text: names(engine, text) for text in expected} == expected


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(["beach", "2024", "osaka", "the", *"\"'*-:^(),"]) | st.text(max_size=4), max_size=4).map(
        " ".join
    )
)
def test_any_text_can_only_narrow_a_search(engine, ids, text):
    assert set(names(engine, f"dog, {text}")) <= {"puppy", "walk"}


def test_like_takes_a_photo_or_a_file_from_elsewhere(engine, folder, tmp_path):
    assert engine.search(like=write_photo(tmp_path / "other.jpg", subject=ROCKET)).photos == []
    for at, subject in enumerate((CAT, COFFEE, ROCKET) * 2):
        write_photo(folder / f"{subject[:3]}{at // 3}.jpg", f"202{at}-06-14 12:00", subject=subject)
    engine.scan(folder)
    assert names(engine, like=folder / "cof0.jpg")[0] == "cof1"
    assert sorted(names(engine, like=tmp_path / "other.jpg", limit=2)) == ["roc0", "roc1"]
    assert [names(engine, year, like=tmp_path / "other.jpg") for year in ("2020", "2022")] == [[], ["roc0"]]
    assert engine.status().photos == 6


def test_the_command_prints_photos_events_facets_and_near_words(edgetag, engine, ids):
    assert [row["id"] for row in edgetag.json("search", "dog", "--place", "paris")] == [ids["walk"]]
    assert edgetag.json("search", "lunch in osaka", "--events") == edgetag.json("events")[2:3]
    assert {"facet": "tag", "value": "dog", "photos": 1} in edgetag.json("search", "--year", "2024", "--facets")
    missed = edgetag("search", "beech", "--json")
    assert missed.stdout == "" and "No match" in missed.stderr and "Did you mean beach?" in missed.stderr
    assert "models enable siglip2" in missed.stderr
