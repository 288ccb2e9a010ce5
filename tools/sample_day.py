"""Write a sample day of photos: `python -m tools.sample_day FOLDER`.

The pictures are the public-domain ones that scikit-image ships. Their times and places are made up.
"""

import sys
from collections.abc import Iterable
from datetime import datetime, timedelta
from importlib import resources
from pathlib import Path

from PIL import Image

from edge.media.stamping import fill_exif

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
    return fill_exif(Image.Exif(), taken, offset, spot, camera)


def xmp_packet(keywords: Iterable[str] = (), extra: str = "") -> str:
    """Keywords as another program might write them."""
    items = "".join(f"<rdf:li>{keyword}</rdf:li>" for keyword in keywords)
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:exif="http://ns.adobe.com/exif/1.0/">'
        f"<dc:subject><rdf:Bag>{items}</rdf:Bag></dc:subject>{extra}</rdf:Description></rdf:RDF></x:xmpmeta>"
    )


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
