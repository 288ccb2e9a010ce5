import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge import Settings
from edge.errors import UsageError
from edge.objects.describing import found_object
from edge.objects.motion import Blob
from edge.objects.rects import Rect, crop_around
from edge.objects.tracking import Track, follow_blobs

SHARE = st.floats(0, 1)


@settings(max_examples=200, derandomize=True)
@given(st.floats(-0.3, 1.2), st.floats(-0.3, 1.2), SHARE, SHARE, st.integers(1, 500), st.integers(1, 500))
def test_any_box_is_stored_inside_the_frame_and_has_a_crop(left, top, width, height, rows, columns):
    box = Rect(*found_object("fox", "animal", 1, Rect(left, top, width, height)).box)
    assert min(box) >= 0 and box.area > 0 and max(box.right, box.bottom) <= 1 + 1e-9
    assert crop_around(box, np.zeros((rows, columns, 3), np.uint8)).size


def test_two_objects_that_cross_keep_their_tracks():
    def blob(left, width=0.1):
        return Blob(Rect(left, 0.5, width, 0.1), width / 10, 3)

    tracks = [Track(1, blob(0.1), 0), Track(2, blob(0.8), 0)]
    for track in tracks:
        track.kind = "person"
    for look in range(1, 15):
        one, other = 0.1 + 0.05 * look, 0.8 - 0.05 * look
        blobs = [blob(one), blob(other)] if abs(one - other) > 0.11 else [blob(min(one, other), abs(one - other) + 0.1)]
        assert follow_blobs(tracks, blobs, look / 5) == []
        assert [track.seen_s for track in tracks] == [look / 5] * 2
    assert [track.box.left for track in tracks] == pytest.approx([0.8, 0.1])


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[zones]\nlawn = [[0, 0], [1, 1]]", "`zones.lawn`"),
        ("[zones]\nlawn = [[0, 0], [640, 0], [640, 480]]", "`zones.lawn`"),
        ("[masks]\ntree = [[0, 0], [0.5, 0.5], [1, 1]]", "`masks.tree`"),
        ("[masks]\ntree = [0, 0, 1, 0, 1, 1]", "`masks.tree`"),
        ("[zones]\nlawn = [[0, 0], [1, 0], [nan, 1]]", "`zones.lawn`"),
        ("[zones]\nlawn = [[0, 0], [1, 0], [1, 1]]\non_change = true", "`on_change` is under"),
        ("zones = [[0, 0], [1, 0], [1, 1]]", "`zones`"),
        ('kinds = ["fox"]', "`kinds`"),
    ],
)
def test_a_bad_zone_names_its_key(home, text, named):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(text)
    with pytest.raises(UsageError, match=named):
        Settings(home)
