"""Naming faces in one catalog, and in its sidecars."""

import json
import shutil
import subprocess

import pytest
from PIL import Image

from edge import EdgetagError
from edge.people.records import FaceModel
from edge.tags.image_model import ImageModel
from tests.people_support import files_holding, people_in, switch_on, vector_of, with_faces
from tests.support import enter, exiftool, sql_rows

# What makes the stored picture from the upright one, by EXIF orientation.
STORED = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_90",
    7: "TRANSVERSE",
    8: "ROTATE_270",
}


@pytest.fixture
def faced(engine, face_files):
    engine.people.enable(*face_files)
    return engine


@pytest.fixture
def simulated(engine):
    switch_on(engine)
    return engine


def regions_in(path):
    [found] = json.loads(exiftool("-j", "-struct", "-RegionInfo", path))
    return found.get("RegionInfo", {"RegionList": []})


def test_faces_are_off_until_turned_on(edgetag, folder, portraits):
    [path] = portraits.write(folder, 0, range(1))
    edgetag("scan", folder)
    assert edgetag.json("people", "list") == []
    assert "people enable" in edgetag("people", "name", "A", path, status=2).stderr


def test_turning_faces_on_has_known_photos_searched_once_and_only_for_faces(
    engine, folder, portraits, face_files, monkeypatch
):
    portraits.write(folder, 0, range(4))
    engine.scan(folder)
    monkeypatch.setattr(ImageModel, "analyze", lambda *_: pytest.fail("the image model ran again"))
    engine.people.enable(*face_files)
    assert (engine.scan(folder).updated, engine.scan(folder).unchanged) == (4, 4)
    assert engine.people.groups()[0].size == 4


def test_photos_takes_one_persons_name_without_a_list(engine, folder, portraits, face_files):
    first, *_ = portraits.write(folder, 0, range(2)) + portraits.write(folder, 1, range(1))
    engine.people.enable(*face_files)
    engine.scan(folder)
    engine.people.name("Anna", first)
    assert len(list(engine.photos(people="Anna"))) == 2


def test_one_name_covers_a_group_in_photos_and_events_until_it_is_undone(edgetag, folder, portraits, face_files):
    first, *_ = portraits.write(folder, 0, range(4)) + portraits.write(folder, 1, range(2))
    edgetag("people", "enable", "--detector", face_files[0], "--embedder", face_files[1])
    edgetag("scan", folder)
    assert "is in 4 photos" in edgetag("people", "name", "Zoë 山田", first).stderr
    assert [photo["people"] for photo in edgetag.json("photos", "--person", "ZOE\u0308 山田")] == [["Zoë 山田"]] * 4
    [event, _] = edgetag.json("events")
    assert event["people"] == ["Zoë 山田"] and event["title"].endswith(" with Zoë 山田")
    assert "Undid giving the name Zoë 山田 to a face" in edgetag("undo").stderr
    assert edgetag.json("photos", "--person", "Zoë 山田") == []
    assert "faces on, sharing off" in edgetag("undo").stderr


def test_not_this_person_counts_the_other_faces_that_lose_the_name(simulated):
    named, wrong, _ = enter(simulated, with_faces(0, 1), with_faces(1, 1), with_faces(1, 1, 7))
    simulated.people.name("Ann", named)
    with simulated.side_effects() as effects:
        simulated.people.deny("Ann", wrong)
    assert str(effects) == "That took the name off 1 other face."


def test_not_this_person_is_remembered_and_covers_the_lookalikes_other_photos(simulated):
    named, wrong, _ = enter(simulated, with_faces(0, 1), with_faces(1, 1), with_faces(2, 1, noise=0))
    simulated.people.name("Ann", named)
    simulated.people.deny("ann", wrong)
    again = with_faces(1, 1, 7)  # another photo, with the very face that was denied
    enter(simulated, again, with_faces(1, 1))
    assert [simulated.photo(each).people for each in (named, wrong, again.metadata.id)] == [("Ann",), (), ()]
    simulated.people.name("Ann", wrong)
    assert simulated.photo(wrong).people == ("Ann",)


def test_the_latest_name_counts_and_nobody_is_in_a_photo_twice(simulated):
    one, both = enter(simulated, with_faces(0, 1, 2), with_faces(1, 1, 1, 2))
    simulated.people.name("Ann", one)
    simulated.people.name("Bo", f"{one}:1")
    assert people_in(simulated) == [("Ann", "Bo")] * 2 and simulated.people.groups()[0].size == 1
    simulated.people.name("Cy", f"{one[:8]}:1")
    assert simulated.photo(one).people == ("Ann", "Cy")
    assert simulated.rename_event(both, "Ours").title == "Ours"


def test_renaming_merges_and_forgetting_takes_the_old_spelling_too(simulated, home):
    first, _, other = enter(simulated, with_faces(0, 1), with_faces(1, 1), with_faces(2, 2))
    simulated.people.name("Wilhelmnia", first)
    simulated.people.name("Mina", other)
    assert simulated.people.rename("Wilhelmnia", "mina")[1:] == ("Mina", 3)
    assert simulated.people.rename("Mina", "MINA").name == "MINA"
    simulated.people.forget("Mina")
    assert files_holding(b"Wilhelmnia", home) == []


def test_a_rename_keeps_the_denials_and_forgetting_spares_those_faces(simulated, home):
    named, wrong = enter(simulated, with_faces(0, 1), with_faces(1, 1))
    simulated.people.name("Wilhelmnia", named)
    simulated.people.deny("Wilhelmnia", wrong)
    assert simulated.people.rename("Wilhelmnia", "Mina").photos == 1
    simulated.people.forget("Mina")
    assert files_holding(vector_of(1, 1), home) and not files_holding(b"Wilhelmnia", home)


def test_a_face_that_is_not_the_one_stays_the_others_when_they_merge(simulated):
    named, other = enter(simulated, with_faces(0, 1), with_faces(1, 1))
    simulated.people.name("Ann", named)
    simulated.people.deny("Ann", other)
    simulated.people.name("Anna", other)
    assert simulated.people.rename("Ann", "Anna").photos == 2


def test_a_name_given_by_mistake_stays_with_its_owner_when_the_face_is_forgotten(simulated):
    ann, bo = enter(simulated, with_faces(0, 1), with_faces(1, 2))
    for name, photo in (("Bo", bo), ("Bo", ann), ("Ann", ann)):
        simulated.people.name(name, photo)
    simulated.people.forget("Ann")
    assert people_in(simulated) == [(), ("Bo",)]


def test_forget_without_a_terminal_needs_yes(simulated, edgetag):
    simulated.people.name("Ann", *enter(simulated, with_faces(0, 1)))
    assert "--yes" in edgetag("people", "forget", "Ann", status=2, stdin=subprocess.DEVNULL).stderr
    assert people_in(simulated) == [("Ann",)]
    edgetag("people", "forget", "Ann", "--yes", stdin=subprocess.DEVNULL)
    assert people_in(simulated) == [()]


def test_vectors_of_two_models_are_never_compared(simulated):
    other = FaceModel("1" * 12, 0.1, 0.1)
    first, _ = enter(simulated, with_faces(0, 1), with_faces(1, 1, model=other))
    assert [group.size for group in simulated.people.groups()] == [1, 1]
    simulated.people.name("Ann", first)
    assert people_in(simulated) == [("Ann",), ()]


@pytest.mark.parametrize("name", ["", " ", "x" * 101])
def test_a_bad_name_is_refused(simulated, name):
    with pytest.raises(EdgetagError, match="name"):
        simulated.people.name(name, *enter(simulated, with_faces(0, 1)))


def test_forgetting_leaves_no_trace_cannot_be_undone_and_frees_the_name(simulated, home):
    photos = [with_faces(shot, 1, 2) for shot in range(300)]
    ids = enter(simulated, *photos)
    for photo in ids[:100]:
        simulated.people.name("Wilhelmina", photo)
    simulated.people.name("Bo", f"{ids[0]}:1")
    assert files_holding(b"Wilhelmina", home) and files_holding(vector_of(1, 200), home)
    assert simulated.people.forget("WILHELMINA").photos == 300
    for trace in (b"Wilhelmina", *(vector_of(1, shot) for shot in range(300))):
        assert files_holding(trace, home) == []
    enter(simulated, *photos[:5])
    assert set(people_in(simulated)) == {("Bo",)} and simulated.people.groups() == []
    with pytest.raises(EdgetagError, match="cannot be undone"):
        simulated.undo()
    simulated.people.name("Wilhelmina", *enter(simulated, with_faces(400, 3)))
    assert [person[1:] for person in simulated.people.known()] == [("Bo", 300), ("Wilhelmina", 1)]


def test_regions_are_right_in_all_eight_orientations_and_read_back_as_theirs(faced, folder, portraits):
    upright, spot = Image.new("RGB", (800, 500), "grey"), Image.new("L", (800, 500))
    upright.paste(portraits.image(0, 0), (60, 20))
    spot.paste(255, (135, 80, 235, 210))
    expected = {}
    for orientation in range(1, 9):
        turn = [Image.Transpose[STORED[orientation]]] if orientation > 1 else []
        stored, mask = (image.transpose(*turn) if turn else image for image in (upright, spot))
        exif = Image.Exif()
        exif[0x0112] = orientation
        stored.save(path := folder / f"{orientation}.jpg", exif=exif, quality=90)
        (left, top, right, bottom), (width, height) = mask.getbbox(), stored.size
        box = (left + right) / 2 / width, (top + bottom) / 2 / height, (right - left) / width, (bottom - top) / height
        expected[path] = (width, height), box
    faced.scan(folder)
    faced.people.name("Ann <&> 安", folder / "1.jpg")
    faced.scan(folder, xmp=True)
    assert faced.scan(folder, xmp=True).sidecars == []
    for path, (size, box) in expected.items():
        info = regions_in(f"{path}.xmp")
        [region] = info["RegionList"]
        assert (region["Name"], region["Type"], region["Area"]["Unit"]) == ("Ann <&> 安", "Face", "normalized")
        assert (info["AppliedToDimensions"]["W"], info["AppliedToDimensions"]["H"]) == size
        assert [float(region["Area"][axis]) for axis in "XYWH"] == pytest.approx(box, abs=0.04)
        exiftool("-tagsfromfile", f"{path}.xmp", "-RegionInfo", path)
    faced.undo()
    faced.remove_xmp(folder)
    assert list(folder.glob("*.xmp")) == []
    faced.scan(folder)
    assert sql_rows(faced, "SELECT number, name, source FROM sightings") == [(0, "Ann <&> 安", "file")] * 8


def test_a_name_in_xmp_teaches_and_stays_as_it_was(faced, folder, portraits):
    first, second = portraits.write(folder, 0, range(2))
    ann, other = "{Name=Ann,Type=Face,Area={X=.5,Y=.5,W=.4,H=.5}}", "{Name=Back turned,Area={X=.1,Y=.1,W=.1,H=.1}}"
    region = f"{{RegionList=[{ann},{other}]}}"
    exiftool(f"-RegionInfo={region}", "-o", f"{first}.xmp")
    before = regions_in(f"{first}.xmp")
    faced.scan(folder, xmp=True)
    assert people_in(faced) == [("Back turned", "Ann"), ("Ann",)]
    assert regions_in(f"{first}.xmp") == before and regions_in(f"{second}.xmp")["RegionList"][0]["Name"] == "Ann"


def test_real_files_regions_are_imported(faced, data):
    faced.scan(*(data / "formats/jpeg").glob("portrait*.jpg"))
    for photo in faced.photos():
        assert set(photo.people) == {each["Name"] for each in regions_in(photo.path)["RegionList"]} != set()


def test_a_region_of_ours_that_is_deleted_or_renamed_elsewhere_stays_so(faced, folder, portraits):
    first, second, third = portraits.write(folder, 0, range(3))
    faced.scan(folder)
    faced.people.name("Ann", first)
    faced.scan(folder, xmp=True)
    exiftool("-RegionInfo=", f"{second}.xmp")
    sidecar = folder / f"{third.name}.xmp"
    sidecar.write_text(sidecar.read_text().replace(">Ann<", ">Her twin<"))
    faced.scan(folder, xmp=True)
    names = [[each["Name"] for each in regions_in(f"{path}.xmp")["RegionList"]] for path in (first, second, third)]
    assert names[::2] == [["Ann"], ["Her twin"]] and "Ann" not in names[1]
    sidecar = folder / f"{first.name}.xmp"
    sidecar.write_text(sidecar.read_text().replace(">Ann<", ">Anne<"))
    faced.scan(folder, xmp=True)
    assert faced.photo(first).people == ("Anne",)


def test_a_note_on_a_region_of_ours_outlasts_naming_another_face(faced, folder, data):
    path = shutil.copy(data / "faces/boxes/images/2008_001009.jpg", folder)
    faced.scan(folder)
    faced.people.name("Ann", path)
    faced.scan(folder, xmp=True)
    exiftool("-RegionDescription=mine", f"{path}.xmp")
    faced.people.name("Bo", f"{path}:1")
    faced.scan(folder, xmp=True)
    assert [each.get("Description") for each in regions_in(f"{path}.xmp")["RegionList"]] == ["mine", None]


def test_sidecars_that_were_away_or_are_made_later_lose_the_name_too(faced, folder, data, tmp_path):
    shutil.copy(data / "formats/jpeg/portrait.jpg", folder)
    faced.scan(folder, xmp=True)
    away = folder.rename(tmp_path / "away")
    faced.people.forget("Marie Curie")
    assert "may still be" in faced.status().failures[0].cause
    shutil.copy(away.rename(folder) / "portrait.jpg", folder / "again.jpg")
    faced.scan(folder)
    assert faced.status().failures == [] and len(regions_in(folder / "portrait.jpg.xmp")["RegionList"]) == 1
    faced.scan(folder, xmp=True)
    assert [each["Name"] for each in regions_in(folder / "again.jpg.xmp")["RegionList"]] == ["Pierre Curie"]
    assert faced.scan(folder, xmp=True).sidecars == []
    faced.remove_xmp(folder)
    assert list(folder.glob("*.xmp")) == []


def test_forgetting_clears_sidecars_and_a_name_inside_a_photo_does_not_return(faced, folder, portraits, home):
    first, second = portraits.write(folder, 0, range(2))
    exiftool(
        "-RegionInfo={RegionList=[{Name=Wilhelmina,Type=Face,Area={X=.5,Y=.5,W=.4,H=.5}}]}", "-Subject=kept", first
    )
    faced.scan(folder, xmp=True)
    assert len(files_holding(b"Wilhelmina", folder)) == 3
    faced.people.forget("Wilhelmina")
    assert files_holding(b"Wilhelmina", folder, home) == [first]
    first.touch()
    faced.scan(folder, xmp=True)
    assert files_holding(b"Wilhelmina", folder, home) == [first] and people_in(faced) == [(), ()]
    assert [photo.path for photo in faced.photos("kept")] == [first] and second.with_suffix(".jpg.xmp").exists()


@pytest.mark.parametrize("renamed", [False, True])
def test_forgetting_clears_the_sidecars_of_removed_and_exported_photos(faced, folder, portraits, tmp_path, renamed):
    first, removed = portraits.write(folder, 0, range(2))
    faced.scan(folder)
    faced.people.name("Wilhelmina", first)
    faced.scan(folder, xmp=True)
    faced.export(first, tmp_path / "out")
    faced.remove_photos(removed)
    assert len(files_holding(b"Wilhelmina", folder, tmp_path / "out")) == 4
    if renamed:
        faced.people.rename("Wilhelmina", "Mina")
    faced.people.forget("Mina" if renamed else "Wilhelmina")
    assert files_holding(b"Wilhelmina", tmp_path) == [] and faced.status().failures == []


def test_an_export_that_is_out_of_reach_is_listed(faced, edgetag, folder, portraits, tmp_path):
    [photo] = portraits.write(folder, 0, range(1))
    faced.scan(folder)
    faced.people.name("Ann", photo)
    faced.scan(folder, xmp=True)
    faced.export(photo, tmp_path / "stick")
    (tmp_path / "stick").rename(tmp_path / "unplugged")
    assert f"{tmp_path / 'stick'}: a forgotten person" in edgetag("people", "forget", "Ann", "--yes", status=1).stderr


def test_a_sidecar_that_moved_with_its_photo_is_cleared_in_its_new_place(faced, folder, portraits, tmp_path):
    [photo] = portraits.write(folder, 0, range(1))
    faced.scan(folder)
    faced.people.name("Wilhelmina", photo)
    faced.scan(folder, xmp=True)
    faced.scan(folder.rename(tmp_path / "moved"))
    faced.people.forget("Wilhelmina")
    assert files_holding(b"Wilhelmina", tmp_path) == [] and faced.status().failures == []


def test_forgetting_leaves_a_sidecar_that_we_never_wrote_to(faced, folder, portraits):
    [photo] = portraits.write(folder, 0, range(1))
    faced.scan(folder)
    faced.people.name("Wilhelmina", photo)
    faced.scan(folder, xmp=True)
    theirs = photo.with_suffix(".xmp")
    exiftool("-RegionInfo={RegionList=[{Name=Wilhelmina,Type=Face,Area={X=.5,Y=.5,W=.4,H=.5}}]}", theirs)
    faced.people.forget("Wilhelmina")
    assert files_holding(b"Wilhelmina", folder) == [theirs]


def test_a_sidecar_on_a_drive_that_is_mounted_elsewhere_is_cleared_there(faced, folder, portraits, disks, tmp_path):
    drive = disks.new(tmp_path / "drive")
    [photo] = portraits.write(disks.plug(drive, folder), 0, range(1))
    faced.scan(folder)
    faced.people.name("Wilhelmina", photo)
    faced.scan(folder, xmp=True)
    disks.unplug(folder)
    faced.scan(disks.plug(drive, tmp_path / "elsewhere"))
    faced.people.forget("Wilhelmina")
    assert files_holding(b"Wilhelmina", drive) == []


def test_names_and_erasures_turn_with_their_photo(faced, folder, portraits):
    canvas = Image.new("RGB", (800, 500), "grey")
    for person, spot in enumerate([(20, 20), (300, 20)]):
        canvas.paste(portraits.image(person, 0), spot)
    canvas.save(path := folder / "a.jpg", quality=90)
    faced.scan(folder)
    faced.people.name("Ann", f"{path}:0")
    faced.people.name("Bo", f"{path}:1")
    faced.people.forget("Bo")
    exiftool("-Orientation#=2", path)
    faced.scan(folder)
    assert faced.photo(path).people == ("Ann",)
    assert [group.size for group in faced.people.groups()] == [1]  # the bystander behind Bo
