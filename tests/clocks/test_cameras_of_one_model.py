from datetime import timedelta

from tests.support import enter, exiftool, observation, sync_all, write_photo

NOON, HOUR = "2025-06-14 12:00", timedelta(hours=1)


def hours(engine):
    return {photo.path.stem: photo.taken.hour for photo in engine.photos()}


def test_two_bodies_are_told_apart_by_serial_number(engine, folder):
    exiftool("-EXIF:SerialNumber=0012345", write_photo(folder / "a.jpg", NOON))
    exiftool("-XMP-aux:SerialNumber=12345", write_photo(folder / "exported.jpg", NOON))
    exiftool("-EXIF:SerialNumber=67890", write_photo(folder / "b.jpg", NOON))
    engine.scan(folder)
    assert engine.set_clock_offset("sample #12345", HOUR) == 2
    assert hours(engine) == {"a": 13, "exported": 13, "b": 12}
    assert [(each.name, len(each.offsets)) for each in engine.cameras()] == [("Sample #12345", 1), ("Sample #67890", 0)]
    assert engine.set_clock_offset("Sample", 2 * HOUR) == 3
    engine.undo()
    assert hours(engine) == {"a": 13, "exported": 13, "b": 12}


def test_a_second_body_does_not_get_the_first_ones_offset(engine):
    enter(engine, observation("first", NOON, serial="1"))
    engine.set_clock_offset("a", HOUR)
    enter(engine, observation("second", NOON, serial="2"), observation("later", NOON, serial="1"))
    assert hours(engine) == {"first": 13, "later": 13, "second": 12}


def test_two_phones_are_told_apart_by_device(own_home):
    anna, ben = own_home.device("anna"), own_home.device("ben")
    enter(anna, observation("hers", NOON))
    enter(ben, observation("his", NOON))
    sync_all(anna, ben)
    assert own_home.hub.set_clock_offset("a on anna", HOUR) == 1
    sync_all(anna, ben)
    assert hours(own_home.hub) == hours(anna) | hours(ben) == {"hers": 13, "his": 12}
    own_home.hub.undo()
    sync_all(anna)
    assert hours(anna) == {"hers": 12}
