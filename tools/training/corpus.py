"""The training photos: what the teachers saw in them, what people labelled, and what our network makes of them."""

import hashlib
import json
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.records import Pixels
from edge.settings import DEFAULT_MODEL, default_models
from edge.vision.encoder import ImageEncoder
from edge.vision.packs import find_pack
from edge.vision.tagger import Floats, vector_of
from edge.vision.vocabulary import find_word
from tools.datasets import is_test_photo, pixels_of, rows_of

LESSONS = tomllib.loads(Path(__file__).with_name("lessons.toml").read_text())
VIEWS = 3  # the photo itself, and altered copies of it
NEAR_DUPLICATE_COSINE = 0.96
TEMPLATES = ("a photo of {}.", "this is a photo of {}.", "{}")


@dataclass
class Corpus:
    paths: list[Path]
    sets: NDArray[np.str_]
    is_test: NDArray[np.bool_]
    siglip: Floats
    boxes: dict[int, NDArray[np.float16]]  # by photo, where the detector was run
    views: NDArray[np.float16]  # photo, view, embedding


def _altered(pixels: Pixels, random: np.random.Generator) -> Pixels:
    height, width = pixels.shape[:2]
    rows, columns = (round(side * random.uniform(0.75, 1)) for side in (height, width))
    top, left = random.integers(height - rows + 1), random.integers(width - columns + 1)
    crop = pixels[top : top + rows, left : left + columns][:, :: random.choice([-1, 1])]
    # Some sets are blurry. Making others so at times keeps that from passing for their subject.
    if random.random() < 0.25:
        crop = np.asarray(cv2.resize(crop, (128, 128), interpolation=cv2.INTER_AREA), np.uint8)
    return np.asarray(255 * (crop / 255) ** random.uniform(0.8, 1.25), np.uint8)


def _views(paths: list[Path], cached: Path) -> NDArray[np.float16]:
    if not cached.exists():
        encoder, random = ImageEncoder(find_pack(default_models(), DEFAULT_MODEL)), np.random.default_rng(0)

        def embed(path: Path) -> list[Floats]:
            pixels = pixels_of(path)
            views = [pixels, *(_altered(pixels, random) for _ in range(VIEWS - 1))]
            return [vector_of(encoder.embed(view)) for view in views]

        np.save(cached, np.array([embed(path) for path in paths], np.float16))
    return np.asarray(np.load(cached))


def load_corpus(data: Path, cache: Path) -> Corpus:
    """Every folder that the image-text teacher has been run on, less near copies of test photos."""
    paths: list[Path] = []
    sets: list[str] = []
    boxes: dict[int, NDArray[np.float16]] = {}
    siglip, views = [], []
    for file in sorted(cache.glob("*.siglip.npz")):
        name, seen = file.name.removesuffix(".siglip.npz"), np.load(file)
        own = [Path(path) for path in seen["paths"]]
        if (detected := cache / f"{name}.detr.npz").exists():
            boxes |= dict(enumerate(np.load(detected)["seen"], len(paths)))
        paths += own
        sets += [name] * len(own)
        siglip.append(seen["seen"])
        views.append(_views(own, cache / f"{name}.views.npy"))
    vectors = np.concatenate(siglip).astype(np.float32)
    labelled = (data / "tags").resolve()
    is_test = np.array([path.is_relative_to(labelled) and is_test_photo(path) for path in paths])
    kept = np.flatnonzero(is_test | ((vectors @ vectors[is_test].T).max(axis=1) < NEAR_DUPLICATE_COSINE))
    return Corpus(
        [paths[index] for index in kept],
        np.array(sets)[kept],
        is_test[kept],
        vectors[kept],
        {new: boxes[old] for new, old in enumerate(kept.tolist()) if old in boxes},
        np.concatenate(views)[kept],
    )


def class_words(data: Path) -> dict[Path, set[str]]:
    """The words that people's class labels stand for, in the sets that are sorted into classes."""
    found: dict[Path, set[str]] = defaultdict(set)
    for listing in sorted((data / "tags").glob("*/labels.csv")):
        for row in [] if listing.parent.name.startswith(("coco", "flickr8k")) else rows_of(listing):
            for label in (row["label"] or row["model_labelled"]).split(";"):
                word = find_word(label.replace("_", " "))
                names = LESSONS["classes"][label] if label in LESSONS["classes"] or not word else [word.name]
                found[(listing.parent / row.get("file", row.get("photo", ""))).resolve()].update(names)
    return found


def text_vectors(phrases: list[str], cache: Path) -> Floats:
    """The teacher's unit vector for each phrase, averaged over a few ways of putting it."""
    cached = cache / f"phrases-{hashlib.sha256(json.dumps([phrases, TEMPLATES]).encode()).hexdigest()[:12]}.npy"
    if not cached.exists():
        from tools.training.teachers import phrase_vectors

        vectors = phrase_vectors([template.format(phrase) for phrase in phrases for template in TEMPLATES])
        np.save(cached, unit(vectors.reshape(len(phrases), len(TEMPLATES), -1).mean(axis=1)))
    return np.asarray(np.load(cached))


def unit(vectors: NDArray[Any]) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)
