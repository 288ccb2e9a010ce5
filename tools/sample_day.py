"""Write a sample day of photos: `python -m tools.sample_day FOLDER`.

The pictures are the public-domain ones that scikit-image ships. Their times and places are made up.
"""

import sys
from datetime import datetime, timedelta
from importlib import resources
from pathlib import Path

from PIL import ExifTags, Image, TiffImagePlugin

Spot = tuple[float, float]

# When and where each part of the day starts, and its pictures.
DAY: list[tuple[str, Spot, list[str]]] = [
    ("2025-06-14 08:05", (28.6122, -80.8076), ["coffee.png"]),
    ("2025-06-14 13:30", (28.4058, -80.6048), ["rocket.jpg", "astronaut.png"]),
    ("2025-06-14 19:40", (28.5383, -81.3792), ["chelsea.png"]),
]
SHOTS_A_PICTURE = 3


def sample_picture(name: str) -> Image.Image:
    with (resources.files("skimage") / "data" / name).open("rb") as file:
        return Image.open(file).convert("RGB")


def exif_for(
    taken: datetime | None, spot: Spot | None, offset: str | None = None, camera: str = "Sample"
) -> Image.Exif:
    exif = Image.Exif()
    exif[ExifTags.Base.Model] = camera
    details = exif.get_ifd(ExifTags.IFD.Exif)
    if taken:
        details[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
    if offset:
        details[ExifTags.Base.OffsetTimeOriginal] = offset
    if spot:
        gps, tags = exif.get_ifd(ExifTags.IFD.GPSInfo), ExifTags.GPS
        gps[tags.GPSLatitudeRef], gps[tags.GPSLongitudeRef] = "NS"[spot[0] < 0], "EW"[spot[1] < 0]
        gps[tags.GPSLatitude], gps[tags.GPSLongitude] = (
            (TiffImagePlugin.IFDRational(round(abs(degrees) * 10**6), 10**6), 0, 0) for degrees in spot
        )
    return exif


def write_day(folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths: list[Path] = []
    for start, spot, names in DAY:
        for shot, name in enumerate(names * SHOTS_A_PICTURE):
            picture = sample_picture(name)
            margin = 6 * shot  # so that no two shots are the same picture
            picture = picture.crop((margin, margin, picture.width - margin, picture.height - margin))
            paths.append(folder / f"IMG_{len(paths) + 1:04}.jpg")
            taken = datetime.fromisoformat(start) + timedelta(minutes=9 * shot)
            picture.save(paths[-1], quality=90, exif=exif_for(taken, spot))
    return paths


if __name__ == "__main__":
    count = len(write_day(Path(sys.argv[1])))
    print(
        f"Wrote {count} photos to {sys.argv[1]}: scikit-image's pictures, with made-up times and places.",
        file=sys.stderr,
    )
