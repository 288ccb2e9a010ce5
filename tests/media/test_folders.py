import os

import pytest

from edge.media.folders import Finder
from edge.media.formats import is_photo
from edge.media.sidecar_names import Sidecars
from edge.records import Problem


def found_in(folder):
    found = list(Finder(is_photo).find(folder))
    return [
        (str(each.path.relative_to(folder)), *([each.cause] if isinstance(each, Problem) else [])) for each in found
    ]


def test_only_photos_are_found(folder):
    skipped = ["@eaDir/a.jpg", ".thumbnails/a.jpg", "._a.jpg", ".pending-1-a.jpg", ".trashed-1-a.jpg", "a.jpg.part"]
    for name in [
        "B.JPG",
        "deep/er/a.heic",
        "notes.txt",
        "clip.mp4",
        "song.m4a",
        "README",
        "x Previews.lrdata/a.dng",
        *skipped,
    ]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"text")
    (folder / "unnamed").write_bytes(b"\xff\xd8\xff\xe0")
    os.mkfifo(folder / "pipe.jpg")
    assert found_in(folder) == [("B.JPG",), ("clip.mp4",), ("unnamed",), ("deep/er/a.heic",)]


def test_loops_and_dead_links_are_reported_once_and_other_links_followed(folder, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/a.jpg").touch()
    links = {
        "back": folder,
        "dead.jpg": "nowhere",
        "linked": "../outside",
        "self": "self",
        "twice": "../outside",
        "up": "..",
    }
    for name, target in links.items():
        (folder / name).symlink_to(target)
    assert sorted(found_in(folder)) == [
        ("back", "symbolic link loop"),
        ("dead.jpg", "cannot be read: No such file or directory"),
        ("linked/a.jpg",),
        ("self", "symbolic link loop"),
        ("up", "symbolic link loop"),
    ]


@pytest.mark.parametrize(
    ("photo", "json"),
    [
        ("a.jpg", "a.jpg.json"),
        ("a.jpg", "a.json"),
        ("a.JPG", "a.jpg.supplemental-metadata.json"),
        ("PXL_20240317_041503593.MP.jpg", "PXL_20240317_041503593.MP.jpg.supplemental-met.json"),
        ("a(1).jpg", "a.jpg(1).json"),
        ("a(1).jpg", "a.jpg.supplemental-metadata(1).json"),
        ("a (1).jpg", "a (1).jpg.json"),
        ("a-edited.jpg", "a.jpg.json"),
        ("a-編集済み.JPG", "a.jpg.supplemental-metadata.json"),
        ("e\u0301te\u0301-modifie\u0301.jpg", "été.jpg.json"),
        ("a-ha editado.jpg", "a.HEIC.supplemental-metadata.json"),
        ("a-edited(1).jpg", "a.jpg(1).json"),
        ("a(1)-edited.jpg", "a.jpg(1).json"),
        ("n" * 43 + "-bea.jpg", "n" * 43 + ".jp.json"),
        ("n" * 47 + ".jpg", "n" * 46 + ".json"),
    ],
)
def test_takeout_names(photo, json):
    assert Sidecars([json, "b.jpg.json", "a.jpg(2).json", "metadata.json"]).takeout_of(photo) == json


def test_a_numbered_copy_does_not_take_the_first_photos_json():
    assert Sidecars(["a.jpg.json"]).takeout_of("a(1).jpg") is None


@pytest.mark.parametrize("photo", ["a-редактирано.jpg", "a-EFFECTS.jpg", "a.MP4"])
def test_a_relative_only_borrows_a_photos_json(photo):
    sidecars = Sidecars(["a.heic.json"])
    assert (sidecars.takeout_of(photo), sidecars.borrowed_takeout(photo)) == (None, "a.heic.json")


def test_a_counter_after_a_hyphen_is_no_edit():
    assert Sidecars(["a.jpg.json"]).borrowed_takeout("a-2.jpg") is None
