"""How a query is understood, and what a description finds. A tiny model stands in for the large one."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.records import PhotoFile
from tests.large_model import look_at, picture_of
from tests.support import OSAKA, PARIS, enter, observation

READING = (51.456, -0.971)
PHOTOS = {  # its path: when, where, keywords, and what it shows
    "Summer/IMG_0001.jpg": ("2023-07-01 10:00", PARIS, ("Rex",), "dog red kite"),
    "Summer/IMG_0002.jpg": ("2023-07-01 10:05", PARIS, ("red",), "kids slide"),
    "2024 Kaaterskill slide/IMG_0003.jpg": ("2024-03-17 12:30", OSAKA, (), "dog mensch ball"),
    "2025 trek/IMG_0004.jpg": ("2025-01-17 12:30", READING, (), "snow"),
}


def entered(engine):
    made = [
        observation(path, wall, spot, keywords=keywords)._replace(file=PhotoFile(Path("/home/kids") / path, ""))
        for path, (wall, spot, keywords, _) in PHOTOS.items()
    ]
    return enter(engine, *made)


@pytest.fixture
def ids(tiny_engine):
    ids = entered(tiny_engine)
    look_at(tiny_engine, {photo: shows for photo, (*_, shows) in zip(ids, PHOTOS.values(), strict=True)})
    return ids


def numbers(engine, *query, **options):
    return [int(photo.path.stem[-1]) for photo in engine.search(*query, **options).photos]


def test_what_is_exact_is_taken_out_and_the_rest_describes_the_picture(tiny_engine, ids):
    tiny_engine.rename_event(ids[2], "Temple run")
    expected = {
        "dog": ([3, 1], [("description", "dog")]),
        "dog in Japan": ([3], [("place", "Japan"), ("description", "dog")]),
        "dog Frankreich": ([1], [("place", "France"), ("description", "dog")]),
        "snow in england": ([4], [("place", "England"), ("description", "snow")]),
        "Rex kite july 2023": ([1], [("tag", "Rex"), ("date", "July 2023"), ("description", "kite")]),
        "kaaterskill dog": ([3], [("folder", "kaaterskill"), ("description", "dog")]),
        "IMG_0004.jpg": ([4], [("file", "img 0004 jpg")]),
        "temple run dog": ([3], [("title", "Temple run"), ("description", "dog")]),
        "dog -mensch": ([1], [("description", "dog"), ("not", "mensch")]),
        "dog -rex": ([3], [("description", "dog"), ("not", "Rex")]),
        "giraffe": ([], [("description", "giraffe")]),
        "dog winter 2025": ([], [("date", "December 2024 to February 2025"), ("description", "dog")]),
    }
    assert {text: (numbers(tiny_engine, text), tiny_engine.search(text).understood) for text in expected} == expected


@pytest.mark.parametrize(
    "text", ["red kite", "kids slide", "kids reading", "dog may jump", "kids home", "dog on a trek"]
)
def test_an_everyday_word_stays_in_the_description_though_something_has_that_name(tiny_engine, ids, text):
    assert tiny_engine.search(text).understood == [("description", text)]


def test_a_town_with_an_everyday_name_is_exact_after_a_preposition(tiny_engine, ids):
    assert tiny_engine.search("snow in reading").understood == [("place", "Reading"), ("description", "snow")]


def test_what_matches_literally_stays_on_top(tiny_engine, ids):
    assert numbers(tiny_engine, "red") == [2, 1]
    assert numbers(tiny_engine, "slide") == [3, 2]


@pytest.mark.parametrize(
    "text", ["show me photos from Osaka", "Fotos aus Japan", "the trip to osaka", "alle Bilder von 2024"]
)
def test_asking_for_photos_describes_none(tiny_engine, ids, text):
    assert numbers(tiny_engine, text) == [3]


def test_a_description_loses_the_asking_before_it_and_the_small_words_after_it(tiny_engine, ids):
    assert tiny_engine.search("show me photos of a red kite from the 2020s").understood[1] == (
        "description",
        "red kite",
    )


def test_an_own_tag_that_describes_its_photos_does_not_hide_the_others(tiny_engine, ids):
    tiny_engine.add_tag("dog ball", ids[2])
    tiny_engine.add_tag("Hund kite", ids[3])
    tiny_engine.remove_tag("Hund kite", ids[3])
    assert tiny_engine.search("dog ball").understood == [("description", "dog ball")]
    assert tiny_engine.search("hund kite").understood == [("description", "hund kite")]


@pytest.fixture
def near_misses(tiny_engine):
    """Photos of three years whose margins for "giraffe" are 3, -0.5 and -2.5."""
    ids = enter(tiny_engine, *(observation(f"IMG_{at}", f"202{at}-01-01 12:00") for at in (1, 2, 3)))
    vectors = [picture_of(tiny_engine, "snow", also="giraffe", margin=margin) for margin in (3, -0.5, -2.5)]
    look_at(tiny_engine, dict(zip(ids, vectors, strict=True)))
    return ids


def test_a_date_in_the_text_keeps_what_the_same_filter_keeps(tiny_engine, near_misses):
    assert numbers(tiny_engine, "giraffe") == [1, 2]
    assert numbers(tiny_engine, "giraffe 2022") == numbers(tiny_engine, "giraffe", {"year": ["2022"]}) == [2]


def test_near_misses_are_no_matches_but_are_offered(tiny_engine, near_misses):
    tiny_engine.remove_photos(near_misses[0])
    found = tiny_engine.search("giraffe")
    assert found.total == 0 and [photo.id for photo in found.nearest] == near_misses[1:]


def test_a_removed_tag_is_not_found_by_description(tiny_engine, ids):
    tiny_engine.add_tag("dog", ids[0])
    tiny_engine.remove_tag("dog", ids[0])
    assert numbers(tiny_engine, "dog") == [3]


def test_a_photo_without_its_second_look_is_found_by_the_known_words(tiny_engine, ids):
    enter(
        tiny_engine,
        *(observation(f"IMG_000{at}", "2026-01-01 12:00", concepts=[word]) for at, word in ((5, "dog"), (6, "cat"))),
    )
    found = tiny_engine.search("dog mensch")
    assert [photo.path.stem[-1] for photo in found.photos] == ["3", "5"]
    assert found.notes() == [
        'Left out for the photos that the large model has not seen yet: "mensch".',
        "2 photos cannot be found by description yet.",
    ]


@pytest.mark.parametrize("words", [63, 5000])
def test_a_text_that_is_too_long_is_cut_and_says_so(tiny_engine, ids, words):
    found = tiny_engine.search("snow " * words + "giraffe")
    assert found.total == 1 and found.notes() == ['That is too long, so it was cut after "snow snow snow snow".']


@settings(max_examples=200)
@given(
    st.lists(
        st.sampled_from(["dog", "-", "2023", "last", "feb", "31", "in", "Rex", "\udc80", *'"-/.'])
        | st.text(max_size=4),
        max_size=6,
    ),
    st.sampled_from(["", " "]),
)
def test_any_text_is_a_safe_query_whose_counts_agree(tiny_engine, ids, parts, between):
    found = tiny_engine.search(text := between.join(parts))
    assert found.total == len(found.photos) == sum(count for _, count in found.facets["year"])
    for year, count in found.facets["year"]:
        assert tiny_engine.search(text, {"year": [year]}).total == count


def test_the_command_takes_a_minus_word_and_shows_how_it_understood(edgetag, tiny_engine, tiny_models, ids):
    edgetag.environment["EDGETAG_MODELS"] = str(tiny_models)
    found = edgetag("search", "dog", "-osaka", "--limit", "5")
    assert "IMG_0001" in found.stdout and "IMG_0003" not in found.stdout
    assert "Understood: description dog; not Osaka" in found.stderr
    assert "no option --limt" in edgetag("search", "dog", "--limt", "5", status=2).stderr
