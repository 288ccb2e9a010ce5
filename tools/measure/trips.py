"""Score trips against those that the owner filed, with home left for edgetag to find."""

import hashlib
import tempfile
from datetime import datetime
from pathlib import Path

from sklearn.metrics import adjusted_rand_score

from edge import Engine
from edge.ingest.analysis import Observation
from edge.ingest.scanned_photos import import_file
from edge.records import Metadata, PhotoFile, Position, Stamp
from edge.util.times import to_seconds
from tools.datasets import parser_with_data, rows_of


def trip_agreement(engine: Engine, rows: list[dict[str, str]]) -> float:
    """An event that is on no trip is a group of its own."""
    truth = {}
    with engine._db.writing():
        for row in rows:
            digest, stamp = (
                hashlib.sha256(row["photo"].encode()),
                Stamp("exif", to_seconds(datetime.fromisoformat(row["taken"]))),
            )
            position = Position(float(row["lat"]), float(row["lon"])) if row["lat"] else None
            metadata = Metadata(
                digest.hexdigest()[:32], digest.digest(), stamp, position, 4, 3, row["camera"] or None, ()
            )
            import_file(engine._db, Observation(PhotoFile(Path("/", row["photo"]), ""), metadata, {}))
            truth[metadata.id] = row["trip"]
    found = {photo: event.trip or event.id for event in engine.events() for photo in event.photos}
    return float(adjusted_rand_score(list(truth.values()), [found[photo] for photo in truth]))


def main() -> None:
    rows = rows_of(parser_with_data(__doc__).parse_args().data / "events/outings/photos.csv")
    for name, part in {
        "All": rows,
        "Single outings": [row for row in rows if row["derived_single_outing"] == "1"],
    }.items():
        with tempfile.TemporaryDirectory() as home, Engine(Path(home)) as engine:
            ari, owners = trip_agreement(engine, part), len({row["trip"] for row in part})
            print(f"{name}: ARI {ari:.3f} over {len(part):,} photos; {len(engine.trips())} trips, {owners} folders")


if __name__ == "__main__":
    main()
