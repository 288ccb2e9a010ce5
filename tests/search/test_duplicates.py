"""Copies, bursts, best shots, and what stays out of events."""

import numpy as np
import pytest
from PIL import ImageFilter

from edge.search import comparing
from tests.support import CAT, COFFEE, ROCKET, enter, grouping, observation, picture, write_photo
from tools.sample_day import exif_for


def groups(engine, **options):
    return [[photo.path.stem for photo in group] for group in engine.duplicates(**options).groups]


@pytest.fixture
def copies(engine, folder):
    cat = picture(CAT)
    cat.resize((270, 180)).save(folder / "a-small.jpg", quality=40)
    cat.crop((20, 15, 425, 280)).save(folder / "b-cropped.jpg")
    cat.save(folder / "c-whole.jpg", quality=90)
    cat.crop((100, 50, 300, 200)).save(folder / "detail.jpg")
    picture(COFFEE).save(folder / "coffee.jpg")
    engine.scan(folder)


def test_copies_are_grouped_behind_the_largest_and_nothing_is_deleted(engine, folder, copies):
    assert groups(engine) == [["c-whole", "b-cropped", "a-small"]]
    assert engine.status().photos == 5 == len(list(folder.iterdir()))


def test_a_comparison_that_ran_out_of_time_is_taken_up_again(engine, copies):
    assert not engine.duplicates(within_s=0).is_complete
    engine.duplicates()
    assert engine.duplicates(within_s=0).is_complete


def test_only_a_new_photo_is_compared(engine, folder, copies):
    engine.duplicates()
    picture(COFFEE).resize((300, 200)).save(folder / "later.png")
    engine.scan(folder)
    compared = []
    assert groups(engine, on_progress=lambda done, _: compared.append(done))[1] == ["coffee", "later"]
    assert compared == [1]


def test_the_command_prints_each_groups_ids(engine, edgetag, copies):
    assert edgetag.json("search", "--duplicates") == [
        {"photos": [photo.id for photo in group]} for group in engine.duplicates().groups
    ]


@pytest.mark.parametrize("has_exif", [False, True])
def test_neither_an_enlarged_copy_nor_a_deleted_file_is_the_one_to_keep(engine, folder, has_exif):
    cat = picture(CAT)
    cat.save(folder / "original.jpg", quality=92, exif=exif_for(None, None) if has_exif else b"")
    cat.resize((1353, 900)).save(folder / "enlarged.jpg", quality=90 if has_exif else 20)
    engine.scan(folder)
    assert groups(engine) == [["original", "enlarged"]]
    (folder / "original.jpg").unlink()
    engine.scan(folder)
    assert groups(engine) == [["enlarged", "original"]]


def test_a_smaller_copy_in_a_larger_file_is_not_the_one_to_keep(engine, folder):
    picture(CAT).save(folder / "original.jpg", quality=70)
    picture(CAT).resize((400, 266)).save(folder / "smaller.jpg", quality=100)
    engine.scan(folder)
    assert groups(engine) == [["original", "smaller"]]


def test_a_burst_stacks_behind_its_best_shot_which_is_also_the_cover(engine, folder):
    cat = picture(CAT)
    shots = {"blurred": cat.filter(ImageFilter.GaussianBlur(1.5)), "sharp": cat, "dark": cat.point(lambda v: v // 2)}
    for second, (name, shot) in enumerate(shots.items()):
        taken = np.datetime64(f"2025-06-14T12:00:0{second}").item()
        shot.save(folder / f"{name}.jpg", exif=exif_for(taken, None, None, "Sample").tobytes())
    write_photo(folder / "turned.jpg", "2025-06-14 12:00:03", orientation=6)
    write_photo(folder / "next day.jpg", "2025-06-15 12:00")
    engine.scan(folder / "blurred.jpg", folder / "sharp.jpg", folder / "dark.jpg")
    assert engine.events()[0].covers[0] == engine.photo(folder / "sharp.jpg").id
    engine.scan(folder)
    [burst] = groups(engine)
    assert burst[0] == "sharp" and sorted(burst) == sorted(shots)


@pytest.mark.parametrize("first_new", [0, 1500])
def test_candidates_in_blocks_are_those_of_comparing_all_pairs(first_new):
    random = np.random.default_rng(1)
    looks = random.integers(0, 60, (600, 192))[random.integers(600, size=2500)] - np.repeat([30, 0], [128, 64])
    looks = (looks + random.integers(0, 12, looks.shape)).astype(np.int8)
    rows = comparing._weighted(looks)
    products = np.tril(rows @ rows.T, -1)
    expected = {
        (row, other)
        for row in range(first_new, len(rows))
        for other in np.argsort(-products[row])[: comparing.CANDIDATES_A_PHOTO]
        if products[row, other] > 1 + comparing.COLOUR_WEIGHT - comparing.MAX_CANDIDATE_DISTANCE
    }
    assert expected and {pair for _, pairs in comparing.candidates(looks, first_new) for pair in pairs} == expected


def test_paperwork_stays_out_of_events_until_a_person_disagrees(engine):
    walk, bill, *_ = enter(
        engine,
        observation("walk", "2025-06-14 12:00"),
        observation("bill", "2025-06-14 12:01", concepts=["receipt"]),
        observation("Screenshot_1", "2025-06-14 12:02", camera=None),
        observation("chat", "2025-06-14 12:03", camera=None, concepts=["screenshot"]),
        observation("television", "2025-06-14 12:04", concepts=["screenshot"]),
    )
    assert grouping(engine) == [["walk", "television"]] and engine.search("receipt").photos[0].id == bill
    engine.remove_tag("receipt", bill)
    engine.add_tag("receipt", walk)
    assert grouping(engine) == [["bill", "television"]]
    engine.undo()
    assert grouping(engine) == [["walk", "bill", "television"]]


def test_a_real_receipt_is_paperwork(engine, data, folder):
    write_photo(folder / "launch.jpg", "2025-06-14 12:00", subject=ROCKET)
    receipt = min((data / "tags/receipts").rglob("*.webp"))
    (folder / "IMG_20250614_120100.jpg").write_bytes(receipt.read_bytes())
    engine.scan(folder)
    assert grouping(engine) == [["launch"]]
