"""An index that has kept up with changes answers as one that is read anew, and likeness pages and counts agree."""

import random
from contextlib import suppress
from unittest import mock

import numpy as np
import pytest

from edge import Engine
from edge.errors import UsageError
from edge.records import Embedding
from edge.search import contents
from tests.large_model import look_at
from tests.support import OSAKA, PARIS, enter, observation, write_photo
from tools.simulated import with_image

QUERIES = ("", "dog", "kite", "mine", "paris", "party", "trip", "2023", "cat -mine", "p7")


def answers(engine):
    found = [engine.search(text, limit=500) for text in QUERIES] + [engine.search(events=True)]
    return [([each.id for each in (*one.photos, *one.events)], one.facets) for one in found]


@pytest.mark.parametrize("seed", range(3))
def test_a_patched_index_equals_a_fresh_one(tiny_engine, seed):
    draw, engine, ids = random.Random(seed), tiny_engine, []

    def add():
        wall = f"202{draw.choice('34')}-06-14 {draw.randrange(8, 20):02}:{len(ids):02}"
        made = observation(
            f"p{len(ids)}", wall, draw.choice([PARIS, OSAKA, None]), concepts=draw.sample(["dog", "cat", "beach"], 2)
        )
        ids.extend(enter(engine, made))

    changes = [
        *[add] * 3,
        lambda: look_at(engine, {draw.choice(ids): draw.choice(["dog", "kite"])}),
        lambda: engine.add_tag(draw.choice(["mine", "dog"]), draw.choice(ids)),
        lambda: engine.remove_tag("dog", draw.choice(ids)),
        lambda: engine.label_event(draw.choice(ids), "Party"),
        lambda: engine.rename_event(draw.choice(ids), "Our trip"),
        lambda: engine.merge_events(draw.choice(ids), draw.choice(ids)),
        lambda: engine.set_aside(draw.choice(ids)),
        lambda: engine.remove_photos(draw.choice(ids)),
        engine.undo,
    ]
    add()
    answers(engine)
    for _ in range(40):
        with suppress(UsageError):
            draw.choice(changes)()
        with mock.patch.object(contents.Contents, "__init__", side_effect=AssertionError("read anew")):
            patched = answers(engine)
        with Engine(engine.settings) as fresh:
            assert patched == answers(fresh)


def test_likeness_has_a_cut_off_and_its_pages_and_counts_agree(engine):
    draw = np.random.default_rng(0)
    alike, other = draw.normal(0, 20, (2, 1280))

    def photo(at):
        values = ((alike if at < 260 else other) + draw.normal(0, 12, 1280)).astype(np.int8).tobytes()
        made = observation(at, f"202{at % 3}-06-14 12:00", concepts=["dog"] * (at % 2))
        return with_image(made, embedding=Embedding("mobilenetv3", 1, values))

    ids = enter(engine, *map(photo, range(300)))
    pages = [engine.search(like=ids[0], skip=skip, limit=120) for skip in (0, 120, 240)]
    assert sorted(each.id for page in pages for each in page.photos) == sorted(ids[1:260])
    assert {page.total for page in pages} == {259}
    for facet in ("year", "tag"):
        name, count = pages[0].facets[facet][0]
        assert engine.search("", {facet: [name]}, like=ids[0]).total == count


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("IMG_42.JPG", ["IMG_42"]),
        ("IMG_9999.JPG", []),
        ("nosuchfile.jpg", []),
        ("zorkly", ["foo\tzorkly"]),
        ("lodz orsted", ["Łódź Ørsted"]),
        ("sub", ["sub/IMG_421"]),
        ("-IMG_42.jpg img", ["sub/IMG_421"]),
    ],
)
def test_a_file_is_found_by_its_name_and_not_by_its_ending_alone(engine, text, wanted):
    names = "IMG_42", "sub/IMG_421", "foo\tzorkly", "Łódź Ørsted"
    ids = dict(zip(enter(engine, *(observation(name, "2025-06-14 12:00") for name in names)), names, strict=True))
    assert [ids[photo.id] for photo in engine.search(text).photos] == wanted


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("京都", {"2023京都旅行/a", "b/京都の夜景_01"}),
        ("夜景", {"b/京都の夜景_01"}),
        ("ทะเล", {"เที่ยวทะเล/c"}),
        ("大阪", set()),
        ("京", set()),
        ("山田", set()),
        ("ork", set()),
    ],
)
def test_in_a_script_without_spaces_a_word_is_found_inside_a_name(engine, text, wanted):
    names = "2023京都旅行/a", "b/京都の夜景_01", "เที่ยวทะเล/c", "zorkly/zorkly"
    photos = [observation(f"山田太郎/{name}", "2025-06-14 12:00") for name in names]
    ids = dict(zip(enter(engine, *photos), names, strict=True))
    assert {ids[photo.id] for photo in engine.search(text).photos} == wanted


@pytest.mark.parametrize(
    ("text", "name", "other"),
    [
        ("佐々木", "佐々木さん", "代々木公園"),
        ("1月3日", "1月3日初詣", "11月3日文化の日"),
        ("第3回", "第3回運動会", "第13回運動会"),
        ("USJ", "大阪USJ旅行", "大阪USJX旅行"),
        ("「西安」", "西安城墙", "北京"),
        ("西安\uff0c兵马俑", "西安\uff0c兵马俑", "西安城墙"),
        ("西安\ufe50兵马俑", "兵马俑、西安", "西安城墙"),
        ("제주도", "제주도여행", "서울여행"),
        ("바다", "바다에서", "바닥에서"),
        ("quuxly", "zorkly\u2013quuxly", "zorklyquuxly"),
    ],
)
@pytest.mark.parametrize("pattern", ["{}", "{}/a"])
def test_a_part_of_a_name_finds_it_and_not_a_similar_name(engine, text, name, other, pattern):
    wanted, _ = enter(engine, *(observation(pattern.format(each), "2025-06-14 12:00") for each in (name, other)))
    assert [photo.id for photo in engine.search(text).photos] == [wanted]


def test_a_moved_photo_is_found_where_it_is_and_a_lost_one_where_it_was(engine, folder):
    def found(text):
        with Engine(engine.settings) as fresh:
            assert fresh.search(text).total == engine.search(text).total
        return engine.search(text).total

    moved = write_photo(folder / "rejects/zorkly.jpg", "2025-06-14 12:00")
    lost = write_photo(folder / "oldcard/quuxly.jpg", "2025-06-15 12:00")
    engine.scan(folder)
    assert found("rejects") == found("zorkly") == 1
    (folder / "keepers").mkdir()
    moved.rename(folder / "keepers/blorp.jpg")
    lost.unlink()
    engine.scan(folder)
    assert [found(text) for text in ("rejects", "zorkly", "keepers", "blorp", "quuxly")] == [0, 0, 1, 1, 1]
