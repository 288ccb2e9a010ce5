"""Sidecars that another program rewrites from its own database: the real darktable, and the likes of Immich."""

import subprocess

import pytest

from tests.support import exiftool, program, write_photo

RATE = "image.rating = 4"
DETACH_CAT = 'darktable.tags.detach(darktable.tags.find("edgetag|cat"), image)'


@pytest.fixture
def photo(folder):
    return write_photo(folder / "a.jpg", "2025-06-14 12:00")


@pytest.fixture
def darktable(photo, tmp_path):
    """Imports the photo or, given Lua, runs that on it. Either rewrites its sidecar."""
    decoy = write_photo(tmp_path / "decoy.jpg")  # exporting the photo itself would read its sidecar again

    def run(lua=""):
        script = f'darktable = require "darktable"; image = darktable.database[1]; {lua}'
        settings = ["--conf", "write_sidecar_files=on import", "--conf", "opencl=FALSE"]
        folders = ["--configdir", tmp_path / "darktable", "--cachedir", tmp_path / "darktable"]
        core = ["--core", "--library", tmp_path / "library.db", *folders, *settings, "--luacmd", script]
        subprocess.run(
            [program("darktable-cli"), decoy if lua else photo, tmp_path / "out.jpg", *core],
            check=True,
            capture_output=True,
        )

    return run


def tags(engine, photo):
    return {tag.name: tag.source for tag in engine.photo(photo).tags}


def keywords(photo):
    return exiftool("-b", "-Subject", f"{photo}.xmp").splitlines()


def test_a_rating_in_a_library_that_never_saw_our_tags_deletes_none(engine, photo, darktable):
    darktable()
    engine.scan(photo)
    engine.rename_event(photo, "Nap")
    engine.scan(photo, xmp=True)
    before = tags(engine, photo)
    darktable(RATE)
    assert "cat" not in keywords(photo)
    assert engine.scan(photo, xmp=True).deleted_tags == 0
    assert tags(engine, photo) == before and {"cat", "Nap"} <= set(keywords(photo))
    assert exiftool("-s3", "-Rating", f"{photo}.xmp") == "4\n"


def test_a_library_with_our_earlier_tags_neither_deletes_later_ones_nor_adds_keywords(engine, photo, darktable):
    engine.scan(photo, xmp=True)
    darktable()
    engine.add_tag("Chelsea", photo)
    engine.remove_tag("animal", photo)
    engine.rename_event(photo, "Nap")
    engine.scan(photo, xmp=True)
    before = tags(engine, photo)
    darktable(RATE)
    assert {"Events", "animal"} <= set(keywords(photo)) and "Chelsea" not in keywords(photo)
    engine.scan(photo, xmp=True)
    assert tags(engine, photo) == before and "file" not in before.values()
    assert set(keywords(photo)) == {*before, "Nap", "edgetag", "Events"}
    engine.remove_xmp(photo)
    assert keywords(photo) == []


def test_a_title_that_darktable_cuts_at_its_comma_is_neither_deleted_nor_their_keyword(engine, photo, darktable):
    engine.scan(photo)
    engine.rename_event(photo, "Nap, sofa, sun")
    engine.scan(photo, xmp=True)
    darktable()
    assert "Nap" in keywords(photo)
    engine.scan(photo, xmp=True)
    assert "Nap, sofa, sun" in keywords(photo) and "file" not in tags(engine, photo).values()
    assert engine.scan(photo, xmp=True).sidecars == []


def test_a_tag_that_is_detached_in_darktable_goes_and_their_own_come(engine, photo, darktable):
    engine.scan(photo, xmp=True)
    darktable()
    darktable(f'{DETACH_CAT}; darktable.tags.attach(darktable.tags.create("Events|Birthday"), image); {RATE}')
    assert engine.scan(photo, xmp=True).deleted_tags == 1
    assert "cat" not in tags(engine, photo) and tags(engine, photo)["Birthday"] == "file"


def test_a_rewrite_of_digikams_list_alone_deletes_nothing(engine, photo):
    engine.scan(photo, xmp=True)
    exiftool("-TagsList=From Immich", f"{photo}.xmp")
    assert engine.scan(photo).deleted_tags == 0 and tags(engine, photo)["From Immich"] == "file"


def test_a_later_tag_that_goes_from_all_three_lists_was_deleted(engine, photo):
    engine.scan(photo, xmp=True)
    engine.add_tag("Chelsea", photo)
    engine.scan(photo, xmp=True)
    exiftool("-Subject-=Chelsea", "-HierarchicalSubject-=edgetag|Chelsea", "-TagsList-=edgetag/Chelsea", f"{photo}.xmp")
    assert engine.scan(photo).deleted_tags == 1 and "Chelsea" not in tags(engine, photo)


def test_an_export_brings_no_cut_title_back_as_a_keyword(engine, photo, darktable, tmp_path):
    engine.scan(photo)
    engine.rename_event(photo, "Nap, again")
    engine.scan(photo, xmp=True)
    darktable()
    engine.scan(exported := tmp_path / "out.jpg")
    assert "Nap" in exiftool("-b", "-Subject", exported).splitlines()
    assert "file" not in tags(engine, exported).values()
