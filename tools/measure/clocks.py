"""Find the park walk's clock error from its track, and simulated errors on the albums from a second camera."""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from edge import Engine
from edge.catalog import analyses
from edge.clocks import store as clock_store
from edge.clocks.offsets import Shots, shift_by_pauses, shift_by_scenes
from edge.util.times import DAY_S, HOUR_S
from tools.datasets import parser_with_data


def _outcome(found: int | None, truth: int) -> str:
    return "no answer" if found is None else "right" if abs(found - truth) <= 300 else "wrong"


def main() -> None:
    data = parser_with_data(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as home, Engine(Path(home)) as engine:
        engine.scan(data / "albums")
        tracks = sorted((data / "places").glob("*.gpx"))
        print("Suggested for all albums and tracks:", *engine.suggest_clock_offsets(tracks))
        track, days = engine._track(tracks), defaultdict(list)
        assert track
        for photo in clock_store.timed_photos(engine._db):
            days[photo.moment // DAY_S].append(photo)
        by_scenes, false_alarms, tracked = Counter[str](), [], []
        for photos in days.values():
            stored = analyses.vectors_of(engine._db, [photo.key for photo in photos])
            vectors = np.array([np.frombuffer(vector or b"", np.int8) for vector in stored], float)
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            times = np.array([photo.moment for photo in photos], float)
            for error_s in (0, HOUR_S) if len(photos) >= 6 else ():
                found = shift_by_scenes(Shots(times[::2] - error_s, vectors[::2]), Shots(times[1::2], vectors[1::2]))
                by_scenes[_outcome(found, error_s)] += 1
            if track.has_points_between(times[0] - DAY_S / 2, times[-1] + DAY_S / 2):
                tracked.append(times[0])
                print(
                    f"By pauses alone, {photos[0].camera}, {len(photos)} photos: UTC is",
                    shift_by_pauses(times, track.along),
                )
        for photos in (photos for photos in days.values() if len(photos) >= 8):
            times = np.array([photo.moment for photo in photos], float)
            others = (start for start in tracked if abs(start - times[0]) > DAY_S)
            false_alarms += [
                bool(shift_by_pauses(times % DAY_S + start // DAY_S * DAY_S, track.along)) for start in others
            ]
        print(
            f"By pauses, against a track of some other outing: {sum(false_alarms)} false alarms in {len(false_alarms)}"
        )
        print("Each day's photos dealt to two cameras:", dict(by_scenes))


if __name__ == "__main__":
    main()
