import random

from tests.support import enter, observation, write_photo

NOON = "2025-06-14 12:00"


def starred(engine):
    """The ids of the starred photos, on which the filter and the field must agree."""
    ids = {photo.id for photo in engine.photos(starred=True)}
    assert ids == {photo.id for photo in engine.photos() if photo.starred}
    return ids


def test_any_run_of_stars_unstars_and_undos_leaves_what_a_person_would_expect(engine):
    photos, chance = enter(engine, *(observation(name, NOON) for name in "abcd")), random.Random(1)
    history = [set()]
    for _ in range(60):
        some, action = chance.choices(photos, k=2), chance.choice(["star", "unstar", "undo"])
        if action == "undo":
            engine.undo()
            history = history[:-1] or [set()]
        else:
            getattr(engine, action)(*some)
            after = history[-1] | set(some) if action == "star" else history[-1] - set(some)
            history += [after] if after != history[-1] else []
        assert starred(engine) == history[-1]


def test_a_tag_named_star_is_no_star(engine):
    [photo] = enter(engine, observation("a", NOON))
    engine.star(photo)
    engine.add_tag("star", photo)
    assert starred(engine) == {photo}


def test_stars_travel_both_ways_and_crossed_edits_end_the_same(own_home):
    device, hub = own_home.device("a"), own_home.hub
    first, second = enter(device, observation("a", NOON), observation("b", NOON))
    device.star(first)
    device.sync()
    hub.star(second)
    device.sync()
    assert starred(device) == starred(hub) == {first, second}
    hub.unstar(first, second)
    device.unstar(first)
    device.star(first)
    device.sync()
    assert starred(device) == starred(hub) and second not in starred(device)


def test_the_commands_star_list_and_undo(edgetag, folder):
    liked, other = write_photo(folder / "a.jpg", NOON), write_photo(folder / "b.jpg", NOON)
    edgetag("scan", folder)
    assert edgetag("star", liked, other).stdout.count("(starred)") == 2
    assert [photo["starred"] for photo in edgetag.json("unstar", other)] == [False]
    assert [photo["path"] for photo in edgetag.json("photos", "--starred")] == [str(liked)]
    assert "Undid unstarring 1 photo." in edgetag("undo").stderr
    edgetag("photos", "--starred", "remove", "--missing", status=2)
