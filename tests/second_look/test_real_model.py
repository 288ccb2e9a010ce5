"""The real large model, on a few real photos."""

import pytest

from edge import Engine, Settings
from tests.support import CAT, COFFEE, ROCKET, write_photo
from tools.datasets import rows_of


@pytest.fixture(scope="module")
def library(large_pack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    for at, subject in enumerate((CAT, COFFEE, ROCKET, CAT)):
        write_photo(folder / f"{at}.jpg", f"202{at}-06-14 12:00", subject=subject)
    with Engine(Settings(home=folder / "home", timezone="UTC")) as engine:
        engine.enable_large_model()
        engine.scan(*folder.glob("*.jpg"))
        yield engine


def names(found):
    return sorted(photo.path.stem for photo in found.photos)


def test_a_description_in_any_language_finds_its_photo_and_nothing_else(library):
    expected = {
        "an espresso on a red saucer": ["1"],
        "Rakete auf der Startrampe": ["2"],
        "un chat tigré 2023": ["3"],
        "-Katze": ["1", "2"],
        "a giraffe": [],
        "Hochzeit": [],
    }
    assert {text: names(library.search(text)) for text in expected} == expected


def test_more_like_this_ends_where_likeness_does(library, tmp_path):
    assert names(library.search(like=write_photo(tmp_path / "elsewhere.jpg"))) == ["0", "3"]


def test_its_own_words_become_tags(library):
    assert names(library.search("", {"tag": ["tabby cat"]})) == ["0", "3"]
    assert names(library.search("", {"tag": ["espresso"]})) == ["1"]


def test_captions_find_their_photos(large_pack, engine, data):
    captions = {row["file"]: row["caption"] for row in rows_of(data / "tags/flickr8k/captions.csv")[:150]}
    engine.enable_large_model()
    engine.scan(*(data / "tags/flickr8k" / file for file in captions))
    firsts = [[photo.path.name for photo in engine.search(text, limit=1).photos] for text in captions.values()]
    assert sum(first == [file.removeprefix("images/")] for first, file in zip(firsts, captions, strict=True)) >= 26
