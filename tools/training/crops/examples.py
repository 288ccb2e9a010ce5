"""Make training crops, each with the same part of its background, and embed them with the shipped network.

    python -m tools.training.crops.examples --photos PHOTOS --cache CACHE --count N --seed S [--held-out]

It writes CACHE/examples-S.npz, or CACHE/held-out-S.npz. Run it with several seeds to use several cores.
"""

import argparse
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge.objects.crop_head import NOTHING, change_between, prepared
from edge.objects.kinds import kind_of
from edge.objects.rects import CROP_MARGIN, Rect, square_around
from edge.records import Pixels
from edge.settings import DEFAULT_MODEL, default_models
from edge.vision.encoder import ImageEncoder
from edge.vision.packs import find_pack
from edge.vision.tagger import vector_of
from tools.training.crops import effects
from tools.training.crops.effects import SIDE_PX, Canvas, Random, Sensor, log_uniform
from tools.training.crops.sources import Photo, Shown, Sources, load_sources
from tools.training.crops.subjects import NAMES

SHARE_OF_KIND = {"animal": 0.56, "person": 0.22, "vehicle": 0.19, "unknown": 0.03}
PASTED_SHARE, PHOTOGRAPHED_SHARE, STILL_SUBJECT_SHARE = 0.36, 0.22, 0.05  # the rest show nothing
MIN_PHOTOGRAPHED_PX = 32
MIN_CONTRAST = 10  # of 255: a fainter subject seldom makes a blob


class Example(NamedTuple):
    crop: Canvas
    background: Canvas
    shows: str  # taken alone
    new: str  # beside its background


@lru_cache(4000)
def _read(path: Path) -> Pixels:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_UNCHANGED if path.suffix == ".png" else cv2.IMREAD_COLOR))


def _canvas(pixels: Pixels, square: Rect) -> Canvas:
    part = pixels[square.slices(pixels.shape)]
    method = cv2.INTER_AREA if len(part) > 2 * SIDE_PX else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(part, (SIDE_PX, SIDE_PX), interpolation=method), np.float32)


class Maker:
    """Draws examples at random."""

    def __init__(self, sources: Sources, random: Random) -> None:
        self._sources, self._random = sources, random
        self._sensor = Sensor.drawn(random)  # of the example in hand

    def _chance(self, share: float) -> bool:
        return bool(self._random.random() < share)

    def _is_framed_well(self) -> bool:
        """Draw whether a crop fits its subject. One of few pixels always does, since only a small blob gives it."""
        return self._sensor.side_px < 60 or self._chance(0.55)

    def _name_among(self, counts: dict[str, int]) -> str:
        """Draw a name: each kind by its share, and within that the names with more material somewhat more often."""
        weights = {name: count**0.75 for name, count in counts.items() if count}
        totals = {kind: sum(w for name, w in weights.items() if kind_of(name) == kind) for kind in SHARE_OF_KIND}
        shares = np.array([SHARE_OF_KIND[kind_of(name)] * w / totals[kind_of(name)] for name, w in weights.items()])
        return str(self._random.choice(list(weights), p=shares / shares.sum()))

    def _clear_part(self, photo: Photo) -> Canvas | None:
        pixels, random = _read(photo.path), self._random
        # Not so small that it would be blurrier than a subject pasted on it, which would give that away.
        least = min(max(0.8 * self._sensor.side_px / len(pixels), 0.08), 1)
        for _ in range(6):
            spot = Rect(random.random(), random.random(), 0, log_uniform(random, least, 1.3))
            square = square_around(spot, pixels.shape, 1)
            if not any(square.shared_area(box.grown(1.1)) for box in photo.boxes):
                return _canvas(pixels, square)
        return None

    def scene(self) -> Canvas:
        """Draw a square without a subject."""
        while True:
            photos = self._sources.trail_scenes if self._chance(0.35) else self._sources.scenes
            if (part := self._clear_part(photos[self._random.integers(len(photos))])) is not None:
                return part

    def _later(self, scene: Canvas) -> Canvas:
        """Return a scene at another moment."""
        random = self._random
        changed = effects.stirred(scene, random) if self._chance(0.7) else scene
        if self._chance(0.12):  # a branch has swung in
            mask = effects.patches(random, random.uniform(0, 1))
            changed = changed + mask * (self.scene() - changed)
        for effect, share in ((effects.shaded, 0.35), (effects.speckled, 0.06), (effects.printed, 0.01)):
            changed = effect(changed, random) if self._chance(share) else changed
        return changed

    def _disturbed(self, scene: Canvas) -> Canvas:
        """Change the middle of a scene, as a spot of sun or shade, a swaying tuft or a ripple does."""
        random, mask = self._random, effects.blot(self._random)
        if self._chance(0.5):
            changed = scene * np.float32(log_uniform(random, 1.3, 3) ** random.choice([-1, 1]))
        else:
            moved = np.roll(scene, random.integers(-50, 50, 2).tolist(), (0, 1))
            changed = effects.stirred(moved, random) * np.float32(log_uniform(random, 0.7, 1.4))
        return np.asarray(scene + mask * (changed - scene), np.float32)

    def _placed(self, cutout: Pixels, *, is_plain: bool = False) -> Canvas:
        """Put a cutout on a clear canvas, about as a crop would frame it. Its colours are multiplied by its alpha.

        A plain one is neither turned nor mirrored.
        """
        random, (height, width) = self._random, cutout.shape[:2]
        fill = random.uniform(0.55, 1.05) if is_plain or self._is_framed_well() else log_uniform(random, 0.25, 2)
        scale = SIDE_PX * fill / max(height, width)
        if scale < 0.5:
            cutout = np.asarray(cv2.resize(cutout, None, fx=2 * scale, fy=2 * scale, interpolation=cv2.INTER_AREA))
            scale, (height, width) = 0.5, cutout.shape[:2]
        turn = np.asarray(cv2.getRotationMatrix2D((0, 0), 0 if is_plain else random.normal(0, 6), scale), np.float64)
        turn[:, 0] *= (1 if is_plain else random.choice([-1, 1])) * log_uniform(random, 0.72, 1.2)
        stray = SIDE_PX * (0.25 if not self._is_framed_well() else 0.05 + 0.2 * abs(1 / CROP_MARGIN - fill))
        turn[:, 2] = SIDE_PX / 2 + random.normal(0, stray, 2).clip(-60, 60) - turn[:, :2] @ (width / 2, height / 2)
        weighted = cutout.astype(np.float32)
        weighted[..., 3] /= 255
        weighted[..., :3] *= weighted[..., 3:]
        return np.asarray(cv2.warpAffine(weighted, turn, (SIDE_PX, SIDE_PX)), np.float32)

    def _cutout(self, name: str) -> Pixels:
        paths = self._sources.cutouts[name]
        return _read(paths[self._random.integers(len(paths))])

    def _entering(self, cutout: Pixels) -> Canvas:
        """Put part of a cutout at the side of a clear canvas, as when the frame's edge cuts it."""
        part = cutout[:, : max(round(cutout.shape[1] * self._random.uniform(0.25, 0.8)), 2)]
        placed = self._placed(part if self._chance(0.5) else cutout[:, -part.shape[1] :][:, ::-1], is_plain=True)
        last = int(np.flatnonzero(placed[..., 3].any(axis=0))[-1:].sum())
        return np.ascontiguousarray(np.roll(placed, SIDE_PX - 1 - last, axis=1)[:, :: self._random.choice([-1, 1])])

    def _with_subject(self, scene: Canvas, cutout: Pixels, *, is_aside: bool = False) -> Canvas:
        random = self._random
        placed = self._entering(cutout) if self._chance(0.13) else self._placed(cutout)
        if is_aside:
            move = np.array([[1, 0, random.choice([-1, 1]) * random.uniform(25, 90)], [0, 1, random.normal(0, 8)]])
            placed = np.asarray(cv2.warpAffine(placed, move, (SIDE_PX, SIDE_PX)), np.float32)
        placed = effects.smeared(placed, random) if self._chance(0.25) else placed
        colours, alpha = placed[..., :3], placed[..., 3:]
        # The subject stands in the scene's light, or in that of the camera's own lamp.
        own = colours.sum(axis=(0, 1)) / max(float(alpha.sum()), 1) + 10
        colours = (
            colours * ((scene.mean(axis=(0, 1)) + 10) / own) ** random.uniform(0, 0.6) * log_uniform(random, 0.6, 1.4)
        )
        if self._sensor.is_grey and self._chance(0.4):
            colours = colours + random.uniform(0, 0.7) * (random.uniform(120, 255) * alpha - colours)
        if self._chance(0.3):  # its shadow
            fall = np.array(
                [[1, random.normal(0, 0.6), random.normal(0, 15)], [0, 0.4, SIDE_PX * random.uniform(0.4, 0.6)]]
            )
            fall[0, 2] -= fall[0, 1] * SIDE_PX * 0.8
            shadow = cv2.blur(cv2.warpAffine(alpha, fall, (SIDE_PX, SIDE_PX)), (5, 5))[..., None]
            scene = np.asarray(scene * (1 - random.uniform(0.2, 0.7) * shadow), np.float32)
        if self._chance(0.25):  # grass or twigs hide some of it
            showing = 1 - effects.patches(random, random.uniform(0.5, 1.3))
            colours, alpha = colours * showing, alpha * showing
        pasted = np.asarray(scene * (1 - alpha) + colours, np.float32)
        contrast = np.abs(cv2.transform(pasted - scene, self._sensor.colours)).max(axis=2).sum() / max(alpha.sum(), 1)
        return (
            pasted
            if contrast * self._sensor.contrast >= MIN_CONTRAST or self._chance(0.1)
            else self._with_subject(scene, cutout, is_aside=is_aside)
        )

    def _photographed(self, shown: Shown) -> tuple[Canvas, Canvas]:
        random, (photo, box, background) = self._random, shown
        pixels = _read(photo.path) if isinstance(photo, Photo) else photo
        margin = random.uniform(1, 1.7) if self._is_framed_well() else log_uniform(random, 0.6, 3.5)
        square = square_around(box.moved(complex(*random.normal(0, 0.1 * box.size, 2))), pixels.shape, margin)
        if background is not None:
            return _canvas(pixels, square), _canvas(background, square)
        beside = self._clear_part(photo) if isinstance(photo, Photo) else None
        crop, other = _canvas(pixels, square), self.scene() if beside is None else beside
        if self._chance(0.3):
            return crop, other  # as when the light has changed altogether
        # What was behind the subject is not known, so something else stands in for it.
        hidden = np.zeros(pixels.shape[:2], np.uint8)
        rows, columns = box.slices(pixels.shape)
        hidden[rows, columns] = 255
        mask = cv2.GaussianBlur(_canvas(hidden, square), (0, 0), 4)[..., None] / np.float32(255)
        return crop, self._later(np.asarray(crop + mask * (other + (crop.mean() - other.mean()) - crop), np.float32))

    def example(self) -> tuple[Example, Sensor]:
        self._sensor = Sensor.drawn(self._random)
        return self._example(), self._sensor

    def _example(self) -> Example:
        sources, draw = self._sources, self._random.random()
        if self._sensor.side_px < MIN_PHOTOGRAPHED_PX and PASTED_SHARE < draw < PASTED_SHARE + PHOTOGRAPHED_SHARE * 0.7:
            draw = 0  # so few pixels show a subject only beside its true background
        if draw < PASTED_SHARE:
            return self._pasted()
        if draw < PASTED_SHARE + PHOTOGRAPHED_SHARE + STILL_SUBJECT_SHARE:
            name = self._name_among({name: len(shown) for name, shown in sources.shown.items()})
            crop, background = self._photographed(sources.shown[name][self._random.integers(len(sources.shown[name]))])
            if draw < PASTED_SHARE + PHOTOGRAPHED_SHARE:
                return Example(crop, background, name, name)
            return Example(self._later(crop), crop, name, NOTHING)
        return self._nothing()

    def _pasted(self) -> Example:
        cutouts, scene = self._sources.cutouts, self.scene()
        name = self._name_among({name: len(paths) for name, paths in cutouts.items()})
        cutout = self._cutout(name)
        if self._chance(0.06):  # in front of a parked vehicle
            scene = self._with_subject(scene, self._cutout("car"))
        elif self._chance(0.08):  # the subject has left
            return Example(self._later(scene), self._with_subject(scene, cutout), NOTHING, NOTHING)
        # The background may have the same subject, a little to one side.
        before = self._with_subject(scene, cutout, is_aside=True) if self._chance(0.1) else scene
        return Example(self._with_subject(self._later(scene), cutout), before, name, name)

    def _nothing(self) -> Example:
        scene, stirrings = self.scene(), self._sources.stirrings
        if stirrings and self._chance(0.12):
            return Example(*self._photographed(stirrings[self._random.integers(len(stirrings))]), NOTHING, NOTHING)
        if self._sensor.side_px >= MIN_PHOTOGRAPHED_PX and self._chance(0.2):  # a ball, or a lid in the wind
            plain = (
                self._random.uniform(0, 255, 3)
                + self._random.uniform(0, 25) * effects.cloudy(self._random, 2)[..., None]
            )
            surface = plain.astype(np.float32) if self._chance(0.6) else self.scene()
            return Example(
                scene + effects.shape(self._random) * (surface - scene), self._later(scene), NOTHING, NOTHING
            )
        if self._chance(0.06):
            return Example(*effects.ticking(scene, self._random), NOTHING, NOTHING)
        if self._chance(0.08):  # so that looking unlike the background is not enough
            return Example(self.scene(), scene, NOTHING, NOTHING)
        later = self._later(scene)
        if self._chance(0.7):  # a crop is made only where something has changed
            later = self._disturbed(later)
        return Example(later, self._later(scene) if self._chance(0.3) else scene, NOTHING, NOTHING)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for option, kind in (("--photos", Path), ("--cache", Path), ("--count", int), ("--seed", int)):
        parser.add_argument(option, type=kind, required=True)
    parser.add_argument("--held-out", action="store_true")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    random, encoder = np.random.default_rng(args.seed), ImageEncoder(find_pack(default_models(), DEFAULT_MODEL))
    maker = Maker(load_sources(args.photos, args.cache, held_out=args.held_out), random)
    vectors, names = [], []
    for _ in range(args.count):
        example, sensor = maker.example()
        crop, background = (sensor.record(each, random) for each in (example.crop, example.background))
        pictures = prepared(crop), prepared(background), change_between(crop, background)
        vectors.append(np.array([vector_of(encoder.embed(picture)) for picture in pictures], np.float16))
        names.append([NAMES.index(example.shows), NAMES.index(example.new)])
    np.savez(
        args.cache / f"{'held-out' if args.held_out else 'examples'}-{args.seed}.npz", vectors=vectors, names=names
    )


if __name__ == "__main__":
    main()
