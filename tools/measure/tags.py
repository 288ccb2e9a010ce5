"""Measure tags against people's labels on the test photos of tags/coco."""

import tempfile
from collections import defaultdict
from pathlib import Path

from edge import Engine
from tools.datasets import coco_word, is_test_photo, parser_with_data, rows_of

LARGE_SHARE = 0.1


def precision_and_recall(coco: Path, *, test: bool = True) -> tuple[int, int, int, int]:
    """(right, shown) among tags that are one of COCO's 80 classes, and (found, present) among large objects."""
    classes = {coco_word(row["label"]) for row in rows_of(coco / "classes.csv")}
    share_of: dict[str, dict[str, float]] = defaultdict(dict)
    for row in rows_of(coco / "labels.csv"):
        share_of[row["file"]][coco_word(row["label"]) or row["label"]] = float(row["max_box_area"])
    right = shown = found = present = 0
    with tempfile.TemporaryDirectory() as home, Engine(home) as engine:
        for path in (path for path in sorted(coco.glob("images/*")) if is_test_photo(path) == test):
            objects = share_of[f"images/{path.name}"]
            tags = {tag.name for tag in engine.tag(path)} & classes
            large = {name for name, share in objects.items() if share >= LARGE_SHARE}
            right, shown = right + len(tags & objects.keys()), shown + len(tags)
            found, present = found + len(tags & large), present + len(large)
    return right, shown, found, present


if __name__ == "__main__":
    right, shown, found, present = precision_and_recall(parser_with_data(__doc__).parse_args().data / "tags/coco")
    print(f"Precision {right / shown:.3f} ({right} of {shown} tags)")
    print(f"Recall {found / present:.3f} ({found} of {present} objects that cover a tenth of the frame)")
