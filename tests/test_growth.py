"""Work grows no faster than its input. It is counted in function calls, which unlike time are the same in each run."""

import sys

import pytest

from edge import Engine
from edge.media import xmp
from edge.media.folders import Finder
from edge.media.keywords import their_keywords
from edge.media.sidecar import Sidecar
from tests.support import enter, observation, write_photo
from tools.sample_day import xmp_packet


def calls_in(work):
    count = 0

    def note(*_):
        nonlocal count
        count += 1

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


def removing_tagged_photos(folder, size):
    with Engine(folder) as engine:
        ids = enter(engine, *(observation(shot, 1_749_900_000 + shot) for shot in range(size)))
        engine.add_tag("ours", *ids)
        engine.merge_events(ids[0], *enter(engine, observation("later", 1_750_900_000)))
        return calls_in(lambda: engine.remove_photos(*ids[::2]))


def finding_a_deep_photo(folder, size):
    write_photo(folder.joinpath(*["a"] * size, "a.jpg"))
    return calls_in(lambda: list(Finder(lambda _: True).find(folder)))


def writing_beside_many_keywords(_, size):
    packet = xmp_packet(f"word/{number}" for number in range(size)).encode()

    def write_and_read():
        written = Sidecar(packet).write(["cat"], "Nap", None)
        assert len(their_keywords(xmp.properties_of(xmp.parse_xmp(written)))) == size

    return calls_in(write_and_read)


@pytest.mark.parametrize("job", [removing_tagged_photos, finding_a_deep_photo, writing_beside_many_keywords])
def test_four_times_the_input_is_at_most_six_times_the_work(tmp_path, pack, job):
    assert job(tmp_path / "large", 200) < 6 * job(tmp_path / "small", 50)
