"""Strip the GPS from two real hikes' photos, place them from the GPX tracks, and measure the error."""

import tempfile
from math import cos, hypot, radians
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from edge import Engine
from tools.datasets import parser_with_data, rows_of

M_PER_DEGREE = 111_200


def errors_m(data: Path) -> list[float]:
    """Infinite for a photo that was not placed."""
    tracks, hikes = sorted(data.glob("places/hike-*.gpx")), data / "albums/hikes"
    names = {track.stem.removeprefix("hike-") for track in tracks}
    rows = [row for row in rows_of(hikes / "photos.csv") if row["event"] in names and row["lat"]]
    errors = []
    with tempfile.TemporaryDirectory() as scratch, Engine(Path(scratch, "home")) as engine:
        for number, row in enumerate(rows):
            path, lat, lon = Path(scratch, f"{number}.jpg"), float(row["lat"]), float(row["lon"])
            with Image.open(hikes / row["photo"]) as image:
                exif = image.getexif()
                del exif[ExifTags.IFD.GPSInfo]
                image.save(path, exif=exif)
            engine.scan(path, gpx=tracks)
            photo = engine.photo(path)
            assert photo.position_source != "file"
            north, east = (photo.lat or np.inf) - lat, ((photo.lon or np.inf) - lon) * cos(radians(lat))
            errors.append(hypot(north, east) * M_PER_DEGREE)
    return errors


if __name__ == "__main__":
    found = errors_m(parser_with_data(__doc__).parse_args().data)
    print(f"{np.isfinite(found).sum()} of {len(found)} photos placed; median error {np.median(found):.1f} m,", end=" ")
    print(f"worst {max(filter(np.isfinite, found)):.0f} m")
