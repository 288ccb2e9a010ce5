"""Draw photos with their titles and tags, to judge by eye: `python -m tools.contact_sheet FOLDER SHEET.jpg`."""

import argparse
import io
import random
import tempfile
import textwrap
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from edge import Engine

COLUMNS = 8
CELL_PX = 230
PICTURE_PX = 140


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--count", type=int, default=48)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tag", action="append", default=[])
    parser.add_argument("--home", type=Path, help="a catalog to use, such as one that has the large model on")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Engine(args.home or home) as engine:
        engine.scan(args.folder)
        photos = [each for each in engine.photos(*args.tag) if each.path.is_relative_to(args.folder.resolve())]
        chosen = random.Random(args.seed).sample(photos, min(args.count, len(photos)))
        sheet = Image.new("RGB", (COLUMNS * CELL_PX, -(-len(chosen) // COLUMNS) * CELL_PX), "white")
        for number, photo in enumerate(chosen):
            top, left = (CELL_PX * index for index in divmod(number, COLUMNS))
            if thumbnail := engine.thumbnail(photo.id):
                sheet.paste(ImageOps.contain(Image.open(io.BytesIO(thumbnail)), (CELL_PX - 4, PICTURE_PX)), (left, top))
            title = engine.event(photo.id).title if photo.event else "No event"
            caption = f"{title[:32]}\n" + textwrap.fill(", ".join(tag.name for tag in photo.tags), 32, max_lines=4)
            ImageDraw.Draw(sheet).text((left, top + PICTURE_PX), caption, "black", ImageFont.load_default(14))
    sheet.save(args.sheet)


if __name__ == "__main__":
    main()
