"""Dates as people type them."""

from datetime import date

import pytest

from edge.search.dates import dates_in
from edge.search.words import phrase_of
from tests.support import enter, observation

TODAY = date(2026, 3, 11)  # a Wednesday


@pytest.mark.parametrize(
    ("said", "texts"),
    {
        "12 February 2025": [
            "12 feb 2025",
            "Feb 12, 2025",
            "12th of February 2025",
            "2025-02-12",
            "12. Februar 2025",
            "2025/02/12",
            "2025年2月12日",
            "12 de febrero de 2025",
        ],
        "25 December 2024": ["25.12.2024", "12/25/2024"],
        "4 March 2025 or 3 April 2025": ["3/4/2025"],
        "February 2025": ["février 2025", "2025-02", "feb 2025"],
        "December 2024 to February 2025": ["winter 2025", "Winter 2024/25", "winter 2024-25", "hiver 2025"],
        "December 2025 to February 2026": ["last winter", "this winter"],
        "June 2025 to August 2025": ["summer 2025", "last summer", "letzten Sommer"],
        "2025": ["last year", "a year ago", "letztes Jahr", "l'année dernière"],
        "February 2026": ["last month"],
        "March 2025": ["last march"],
        "2 March 2026 to 8 March 2026": ["last week"],
        "7 March 2026 to 8 March 2026": ["last weekend"],
        "10 March 2026": ["yesterday", "last tuesday"],
        "4 March 2026": ["last wednesday"],
        "1990 to 1999": ["1990s"],
        "2019 to 2021": ["2019 to 2021", "between 2019 and 2021", "2019-2021"],
        "before 2020": ["before 2020"],
        "29 February of any year": ["29 feb"],
    }.items(),
)
def test_a_date_is_read_and_said_without_doubt(said, texts):
    assert [dates_in(phrase_of(text), TODAY).said for text in texts] == [said] * len(texts)


@pytest.mark.parametrize("text", ["31 feb 2025", "2025-13", "13/13/2025", "last dog", "12", "before dawn"])
def test_what_is_no_date_is_not_read_as_one(text):
    assert dates_in(phrase_of(text), TODAY) is None


def test_a_season_is_the_photos_own_and_several_dates_mean_either(engine):
    oslo, sydney = (59.91, 10.75), (-33.87, 151.21)
    made = {
        "a": ("2024-12-30", oslo),
        "b": ("2025-07-01", oslo),
        "c": ("2025-01-15", sydney),
        "d": ("2025-07-15", sydney),
    }
    enter(engine, *(observation(name, f"{day} 12:00", spot) for name, (day, spot) in made.items()))

    def names(*query):
        return "".join(sorted(photo.path.stem for photo in engine.search(*query).photos))

    assert [names(text) for text in ("winter 2025", "2024 2025", "july tuesday", "15 july", "2025 -july")] == [
        "ad",
        "abcd",
        "bd",
        "d",
        "c",
    ]
    assert names("", {"year": ["2024", "2025"]}) == "abcd"
