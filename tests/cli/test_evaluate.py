"""Scoring against a person's own truth, and taking events out."""

import csv
import io
import json
from datetime import datetime

import pytest

from edge import EdgetagError
from edge.training.truth import _label_in, from_sheet
from edge.util.times import to_seconds
from tests.support import CAT, COFFEE, MONACO, catalog_of, enter, observation, write_photo

TIMES = [datetime(2024, 3, 2, 9, 5), datetime(2024, 3, 17, 13, 15)]


def read(engine, tmp_path, text, encoding="utf-8"):
    (tmp_path / "truth.csv").write_bytes(text.encode(encoding))
    with catalog_of(engine) as db:
        rows = list(from_sheet(db, tmp_path / "truth.csv", []))
    return [(row.photo.moment, row.photo.position, row.event.rpartition(" ")[2], row.label) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "event,taken,lat,lon,label\né,2024-03-02T09:05:00,1.5,-2,Urban Walk\nb,2024-03-17T13:15:00,,,\n",
        "\ufeffEvent;Taken;Latitude;Longitude;Label\r\né;02.03.2024 09:05;1,5;-2;urban walk\r\n"
        "b;17.03.2024 13:15;;;\r\n",
        "sep=;\nMy albums;;\n;;\nALBUM ; Date_Taken ; lat;lon;type\nÉ ; 2/3/24 9:05 ;1.5;-2;URBAN_WALK\n"
        ";;;;\n\nb;17/3/24 13:15\n",
        'lon\tlat\tlabel\ttaken\tevent\r-2\t"1,5"\tUrban Walk\t3/2/2024 9:05 AM\té\r\t\t\t3/17/2024 1:15:00 PM\tb',
        'event,date,time,lat,lon,label,\né,"March 2, 2024",09:05,1.5,-2,Urban Walk,\nb,17-Mar-24,13:15,,,,\n',
        "event;date;time;lat;lon;label\né;45353;0,378472;1,5;-2;Urban Walk\nb;2024年3月17日;13.15;NA;NA;\n",
        "event|taken|lat|lon|label\né|45353.378472|1.5|\N{MINUS SIGN}2|Urban Walk\nb|2024:03:17 13:15:00+09:00|||\n",
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(engine, tmp_path, text):
    first, second = map(to_seconds, TIMES)
    assert read(engine, tmp_path, text) == [(first, (1.5, -2), "é", "Urban Walk"), (second, None, "b", None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("event,taken\na,02/03/2024 09:05", "could be either month"),
        ("event,taken\na,17/03/2024 09:05\nb,03/18/2024 09:05", "some dates have the day first"),
        ("event,taken\na,2024-03-02", "line 2: '2024-03-02' is not a date and time"),
        ("event,taken\na,2024-17-03 09:05", "line 2: .* is not a date"),
        ("event,taken\na,24-03-17 09:05", "year first or last"),
        ("event,taken,lat,lon\na,2024-03-02 09:05,43,7,7,4", "line 2 has more cells"),
        ("event;taken;lat;lon\na;2024-03-02 09:05;437325;74190", "decimal point"),
        ("event;taken;lat;lon\na;2024-03-02 09:05;43.732.500;7", "not a number"),
        ("event,taken,label\na,2024-03-02 09:05,Hike\na,2024-03-02 09:06,Party", "both Hike and Party"),
        ('event,taken\n"a,2024-03-02 09:05\nb,2024-03-02 09:06', "quotation mark"),
        ("photo,taken\na,2024-03-02 09:05", "a column `event`"),
        ("event,taken,Event\na,2024-03-02 09:05,b", "two columns"),
        ("event,taken\né,2024-03-02 09:05", "UTF-8"),
    ],
)
def test_a_doubtful_sheet_is_refused_with_the_cause(engine, tmp_path, text, cause):
    with pytest.raises(EdgetagError, match=cause):
        read(engine, tmp_path, text, "cp1252")


def test_album_folders_and_a_sheet_of_them_score_alike_and_leave_the_catalog_alone(engine, edgetag, folder):
    rows = ["photo,event,label"]
    for day in range(1, 7):
        label, subject = ("Lunch", COFFEE) if day % 2 else ("At Home", CAT)
        for shot in range(2):
            name = f"0{day} {label.lower()} with Sam/{shot}.jpg"
            write_photo(folder / name, f"2025-06-0{day} 12:{shot}0", subject=subject)
            rows.append(f"{name},{day},{label}")
    engine.scan(folder / "01 lunch with Sam")
    (folder / "truth.csv").write_text("\n".join(rows))
    scores = edgetag.json("evaluate", folder)
    assert scores == edgetag.json("evaluate", folder / "truth.csv") and engine.status().photos == 2
    assert [(row["clusterer"], row["purity"], row["ari"], row["ami"]) for row in scores[:3]] == [
        (name, 1, 1, 1) for name in ("streaming", "agglomerative", "louvain")
    ]
    assert scores[4]["confusion"] == {"At Home": {"At Home": 3}, "Lunch": {"Lunch": 3}}
    (folder / "truth.csv").write_text("\n".join([*rows[:3], "gone.jpg,9,"]))
    result = edgetag("evaluate", folder / "truth.csv", status=1)
    assert "line 4: there is no photo 'gone.jpg'" in result.stderr and "as shipped" in result.stdout


@pytest.mark.parametrize(
    ("names", "label"),
    [
        (["x", "Hikes"], "Hike"),
        (["Lunch at home"], "Lunch"),
        (["2024_parties"], "Party"),
        (["Anna's 5th!"], "Anna's 5th"),
        (["Hitchhike"], None),
    ],
)
def test_a_label_is_found_in_a_folders_name(names, label):
    assert _label_in(names, ["Anna's 5th"]) == label


def test_events_export_and_text_stays_text(engine, edgetag):
    titles = ['=HYPERLINK("x")', "+1", "-2", "@a", 'a;=1;"=2', 'Café, "the" one']
    ids = enter(engine, *(observation(n, f"2025-06-1{n} 12:00", (-33.9, -70.6) if n else None) for n in range(6)))
    for photo, title in zip(ids, titles, strict=True):
        engine.rename_event(photo, title)
    text = edgetag("events", "--csv").stdout.removeprefix("\ufeff")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["title"] for row in rows] == [*(f"'{title}" for title in titles[:4]), "a;'=1;'\"=2", titles[5]]
    assert (rows[1]["lat"], rows[1]["photos"], rows[0]["lat"]) == ("-33.9", "1", "")
    enter(engine, observation("m", "2025-07-01 12:00", MONACO))
    features = json.loads(edgetag("events", "--geojson").stdout)["features"]
    assert (features[0]["geometry"], features[0]["properties"]["title"]) == (None, titles[0])
    assert features[-1]["geometry"] == {"type": "Point", "coordinates": [MONACO[1], MONACO[0]]}
