"""The two pipelines that a scan is compared with: `python -m tools.measure.baselines plain|tuned MODEL.onnx FOLDER`."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge.vision.manifest import read_manifest
from edge.vision.runtimes import OnnxRuntime

SIZE = (224, 224)

cv2.setNumThreads(1)


def plain(path: Path) -> NDArray[np.uint8]:
    with Image.open(path) as picture:
        return np.asarray(picture.convert("RGB").resize(SIZE))


def tuned(path: Path) -> NDArray[np.uint8]:
    with Image.open(path) as picture:
        picture.getexif()
    eighth = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_REDUCED_COLOR_8)
    assert eighth is not None
    return np.asarray(cv2.cvtColor(cv2.resize(eighth, SIZE, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2RGB))


READERS = {"plain": plain, "tuned": tuned}


class Baseline:
    def __init__(self, read: Callable[[Path], NDArray[np.uint8]], model: Path) -> None:
        manifest = read_manifest(model.parent)
        self._read, self._runtime = read, OnnxRuntime(model)
        self._mean, self._std = (
            np.array(values, np.float32)[:, None, None] for values in (manifest.mean, manifest.std)
        )

    def _embed(self, path: Path) -> None:
        planes = np.ascontiguousarray(self._read(path).transpose(2, 0, 1))
        self._runtime.run(((planes - self._mean) / self._std)[None])

    def run(self, paths: Sequence[Path], jobs: int) -> None:
        with ThreadPoolExecutor(jobs) as pool:
            list(pool.map(self._embed, paths))


if __name__ == "__main__":
    name, model, folder = sys.argv[1:]
    Baseline(READERS[name], Path(model)).run(sorted(Path(folder).iterdir()), len(os.sched_getaffinity(0)))
