"""Weigh the three witnesses of an animal's species, and write them to models/ with the species' vectors.

    python -m tools.training.large_model.fit_species --boxes BOXES --cache CACHE

BOXES is the cache of tools.training.crops.label_boxes. Only photos that the head for crops has not seen are used.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import minimize

from edge.objects.classifier import CropClassifier
from edge.objects.rects import WHOLE_FRAME, crop_around
from edge.records import Pixels
from edge.second_look.species import SPECIES_FILE, SpeciesJudger
from edge.settings import Settings
from edge.tags.image_model import ImageModel
from edge.util.vectors import Floats, unit
from edge.vision.tagger import softmax
from edge.vision.vocabulary import find_word, words
from tools.datasets import pixels_of
from tools.training.corpus import LESSONS
from tools.training.crops.sources import TRAIL_CAMERA_SET, is_held_out
from tools.training.crops.subjects import filed_under, labelled_photos
from tools.training.large_model.embeddings import TOWERS, text_vectors

TEMPLATES = ("{}", "a trail camera photo of a {}.", "a camera trap photo of a {} at night.")
NAMES = [*LESSONS["species"], *LESSONS["no_species"]]
MAX_WEB_PHOTOS_A_SPECIES = 20


def _as_a_camera_sees(pixels: Pixels, random: np.random.Generator) -> Pixels:
    """Make a sharp web photo small, noisy, and half of the time grey."""
    scale = random.uniform(50, 200) / min(pixels.shape[:2])
    small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).astype(np.float32)
    if random.random() < 0.5:
        small[:] = small.mean(axis=2, keepdims=True)
    noisy = (small * random.uniform(0.5, 1) + random.normal(0, 4, (*small.shape[:2], 1))).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.imdecode(cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], cv2.IMREAD_COLOR))


def _set_in(scene: Pixels, crop: Pixels, random: np.random.Generator) -> Pixels:
    """Paste a crop into a scene at the size that a passing animal has. A web photo's fills its frame."""
    side = round(min(scene.shape[:2]) * random.uniform(0.15, 0.7))
    top, left = (random.integers(size - side + 1) for size in scene.shape[:2])
    frame = scene.copy()
    frame[top : top + side, left : left + side] = cv2.resize(crop, (side, side))
    return frame


def _animals(boxes: Path) -> Iterator[tuple[str, Pixels, Pixels]]:
    """Yield each animal's name, its crop and its frame."""
    random, taken, photos = np.random.default_rng(0), list[str](), list(labelled_photos(boxes))
    scenes = [path for folder, path, subjects in photos if folder == "scenes" and not subjects]
    for folder, path, subjects in photos:
        word = find_word(filed_under(path).replace("turkey", "wild turkey"), finest=True)
        if word and "animal" in word.ancestors and subjects and is_held_out(path):
            pixels, box = pixels_of(path), max((each.box for each in subjects), key=lambda box: box.area)
            if folder == TRAIL_CAMERA_SET:
                yield word.name, crop_around(box, pixels), pixels
            elif taken.count(word.name) < MAX_WEB_PHOTOS_A_SPECIES:
                taken.append(word.name)
                crop = _as_a_camera_sees(crop_around(box, pixels), random)
                yield word.name, crop, _set_in(pixels_of(scenes[random.integers(len(scenes))]), crop, random)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--boxes", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    args = parser.parse_args()
    vectors = text_vectors([template.format(name) for name in NAMES for template in TEMPLATES], args.cache)
    texts = unit(vectors.reshape(len(NAMES), len(TEMPLATES), -1).sum(axis=1)).astype(np.float16)
    judger = SpeciesJudger({"names": np.array(NAMES), "texts": texts, "weights": np.ones(3)})
    small, tower, heard, truths = ImageModel(Settings()), TOWERS.image.get(), [], []
    classifier = CropClassifier(small, small)
    for name, crop, frame in _animals(args.boxes):
        cameras_name = classifier.name_for(classifier.classify(WHOLE_FRAME, crop, None).names, "animal")
        heard.append(judger.testimony(tower.embed(crop), tower.embed(frame), cameras_name))
        truths.append([each in words() and name in (each, *words()[each].ancestors) for each in NAMES])
    testimony, is_right = np.array(heard), np.array(truths)

    def chances_of_truth(weights: Floats) -> Floats:
        return np.asarray((softmax(np.einsum("w,pwn->pn", weights, testimony)) * is_right).sum(axis=1))

    fitted = minimize(
        lambda weights: -np.log(chances_of_truth(weights) + 1e-3).mean(), np.full(3, 0.5), method="Powell"
    ).x
    for name, weights in {
        "The crop": [1, 0, 0],
        "The frame": [0, 1, 0],
        f"All, weighted {fitted.round(2)}": fitted,
    }.items():
        print(f"{name}: {(chances_of_truth(np.array(weights)) > 0.5).mean():.3f} of {len(is_right)} are right")
    np.savez_compressed(SPECIES_FILE, names=NAMES, texts=texts, weights=fitted.astype(np.float32))


if __name__ == "__main__":
    main()
