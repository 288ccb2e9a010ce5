"""The material that training crops are made of. The model card says how the folder of photos is laid out."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge.objects.crop_head import NOTHING
from edge.objects.kinds import kind_of
from edge.objects.motion import Blob, blobs_in, difference, working_copy
from edge.objects.rects import WHOLE_FRAME, Rect
from edge.records import Pixels
from tools.datasets import is_test_photo, photos_in, rows_of
from tools.training.crops.subjects import NAMES, labelled_photos, species_of

SCENE_SETS = ("sun-scenes", "weather", "day-night", "miml", "scenes", "coco", "flickr8k", "noahpbrown")
TRAIL_CAMERA_SET = "noahpbrown"
MAX_VIDEO_FRAMES = 40


class Photo(NamedTuple):
    path: Path
    boxes: list[Rect]  # of all that may be a subject


class Shown(NamedTuple):
    """A subject in a photo or a frame."""

    photo: Photo | Pixels
    box: Rect
    background: Pixels | None = None  # of a frame


@dataclass
class Sources:
    scenes: list[Photo] = field(default_factory=list)
    trail_scenes: list[Photo] = field(default_factory=list)
    stirrings: list[Shown] = field(default_factory=list)  # of real water and leaves
    cutouts: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))
    shown: dict[str, list[Shown]] = field(default_factory=lambda: defaultdict(list))


def _frames_of(video: Path) -> list[Pixels]:
    capture, frames = cv2.VideoCapture(str(video)), []
    while (read := capture.read())[0]:
        frames.append(np.asarray(read[1], np.uint8))
    return frames[:: -(-len(frames) // MAX_VIDEO_FRAMES)]


def _blobs(frame: Pixels, background: Pixels, threshold: float) -> list[Blob]:
    size = background.shape[1], background.shape[0]
    return blobs_in(difference(working_copy(frame, size), working_copy(background, size)) / np.float32(threshold))


def _moving_subjects(video: Path) -> list[Shown]:
    """Find what moves in a fixed camera's video, in which only one kind of thing does."""
    frames = _frames_of(video)
    background = np.median(frames, axis=0).astype(np.uint8)
    return [
        Shown(frame, blob.box, background)
        for frame in frames
        for blob in _blobs(frame, background, 30)[:3]
        if blob.share > max(0.001, 0.45 * blob.box.area) and blob.strength > 1.8
    ]


def _stirrings(video: Path) -> list[Shown]:
    """Find what moves in a video of water or leaves, against a frame from a while before."""
    frames = _frames_of(video)
    return [
        Shown(frame, blob.box, frames[index - lag])
        for lag in (4, 11)
        for index, frame in enumerate(frames)
        for blob in _blobs(frame, frames[index - lag], 12)[:4]
    ]


def is_held_out(path: Path) -> bool:
    # Salted, so that it is another fifth than the test photos of tags/, which `label_boxes` has left out.
    return is_test_photo(Path(f"crops {path.stem.removesuffix('-0').removesuffix('-1')}.jpg"))


def load_sources(photos: Path, cache: Path, *, held_out: bool) -> Sources:
    """Gather the material: the part that is trained on, or the fifth that is held out to choose thresholds on."""
    sources, boxed = Sources(), set[Path]()

    def is_wanted(path: Path) -> bool:
        return is_held_out(path) == held_out

    for folder, path, subjects in labelled_photos(cache):
        boxed.add(path)
        photo = Photo(path, [each.box for each in subjects])
        if is_wanted(path):
            if folder in SCENE_SETS and (subjects or folder != TRAIL_CAMERA_SET):  # there, one was missed
                (sources.trail_scenes if folder == TRAIL_CAMERA_SET else sources.scenes).append(photo)
            for each in (each for each in subjects if each.is_sure and each.box.area > 0.002):
                sources.shown[each.name] += [Shown(photo, each.box)] * (4 if folder == TRAIL_CAMERA_SET else 1)
    for path in sorted([*cache.glob("cutouts/*/*.png"), *photos.glob("cutouts/*/*.png")]):
        if is_wanted(path):
            sources.cutouts[path.parent.name if path.parent.name in NAMES else kind_of(path.parent.name)].append(path)
    whole = [(path, species_of(path) or "animal") for path in photos_in(photos / "species") if path not in boxed]
    for path, name in [*whole, *((path, "person") for path in photos_in(photos / "people"))]:
        if is_wanted(path):
            sources.shown[name].append(Shown(Photo(path, [WHOLE_FRAME]), WHOLE_FRAME.grown(0.75)))
    for row in rows_of(photos / "parcel" / "boxes.csv"):
        box, path = Rect(*(float(row[side]) for side in Rect._fields)), photos / "parcel" / row["file"]
        if is_wanted(path):
            sources.shown["parcel"].append(Shown(Photo(path, [box]), box))
    for video in sorted(photos.glob("moving/*/*")) if not held_out else ():
        if video.parent.name == NOTHING:
            sources.stirrings += _stirrings(video)
        else:
            sources.shown[video.parent.name] += _moving_subjects(video) * 2
    return sources
