"""A face detector and an embedder, installed together in the models folder."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from edge.errors import EdgetagError, UsageError
from edge.people.face_models import Detector, Embedder
from edge.people.records import FaceModel
from edge.util.checked import checked
from edge.util.extras import MissingExtraError, is_installed
from edge.util.storage import locked, staged
from edge.vision.download import download
from edge.vision.manifest import (
    MANIFEST,
    SHIPPED,
    Channels,
    Means,
    Spreads,
    Threshold,
    manifest_text,
    read_json,
    sha256_of,
)

FOLDER = "faces"
MAX_MODEL_BYTES = 500_000_000
_SUFFIXES = (".onnx", ".tflite")


class FaceManifest(Struct, frozen=True, forbid_unknown_fields=True):
    """How to feed a face embedder. The defaults suit most ArcFace-style models, with MobileFaceNet's thresholds."""

    mean: Means = (127.5, 127.5, 127.5)
    std: Spreads = (128, 128, 128)
    channels: Channels = "RGB"
    match: Threshold = 0.58
    group: Threshold = 0.62
    licence: str = ""
    sha256: str = ""
    detector_sha256: str = ""


@dataclass(frozen=True)
class FacePack:
    folder: Path
    manifest: FaceManifest

    @property
    def model(self) -> FaceModel:
        """The face model's id and thresholds.

        Two devices' vectors are compared only if the same embedder was fed in the same way.
        """
        manifest = self.manifest
        feeding = manifest.sha256, np.array([manifest.mean, manifest.std], float).tolist(), manifest.channels
        return FaceModel(hashlib.sha256(repr(feeding).encode()).hexdigest()[:12], manifest.match, manifest.group)

    def _file(self, name: str, sha256: str) -> Path:
        path = next(self.folder.glob(f"{name}.*"), None)
        if path is None or sha256_of(path) != sha256:
            raise EdgetagError(
                f"the face {name} in {self.folder} is missing or damaged; run `edgetag people enable` again"
            )
        return path

    def load(self) -> tuple[Detector, Embedder]:
        manifest = self.manifest
        return Detector(self._file("detector", manifest.detector_sha256)), _embedder(
            self._file("embedder", manifest.sha256), manifest
        )


def _embedder(path: Path, manifest: FaceManifest) -> Embedder:
    return Embedder(path, manifest.mean, manifest.std, manifest.channels)


def find_face_pack(models: Path, name: str) -> FacePack:
    folder = models / FOLDER / name
    if not (folder / MANIFEST).is_file():
        raise EdgetagError(
            f"faces are on, but {folder} is gone; run `edgetag people enable` again, or `people disable`"
        )
    return FacePack(folder, read_json(folder / MANIFEST, FaceManifest))


def published() -> dict[str, Any]:
    sources: dict[str, Any] = json.loads((SHIPPED / "faces.json").read_bytes())
    return sources


@contextmanager
def _refusing(path: Path, role: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a model that loads may still fail in any way when it is run
        raise UsageError(f"{path} is refused as the {role}: {error}") from None


def _checked_hash(path: Path, expected: str) -> str:
    if not path.is_file() or path.suffix.lower() not in _SUFFIXES or path.stat().st_size > MAX_MODEL_BYTES:
        raise UsageError(f"it is not an .onnx or .tflite file of up to {MAX_MODEL_BYTES // 1_000_000} MB")
    # A file under a published name that differs from the published one is a broken download.
    expected = expected or next((each["sha256"] for each in published().values() if each["file"] == path.name), "")
    if (found := sha256_of(path)) != (expected.lower() or found):
        raise UsageError(f"its SHA-256 is {found}, and should be {expected}")
    return found


def _manifest_for(embedder: Path) -> FaceManifest:
    for path in (embedder.with_suffix(".json"), embedder.with_name(MANIFEST)):
        if path.is_file():
            return read_json(path, FaceManifest)
    known = published()["embedder"]
    return (
        checked(known["manifest"], FaceManifest)
        if embedder.is_file() and sha256_of(embedder) == known["sha256"]
        else FaceManifest()
    )


def _free_the_input_size(path: Path) -> None:
    """Let a detector's model file take any input size.

    YuNet's file fixes it at 640 x 640, though its layers take any. A reduced photo then costs under half as much.
    """
    import onnx

    model, freed = onnx.load(path), path.with_name(f"freed{path.suffix}")
    for axis, name in zip(model.graph.input[0].type.tensor_type.shape.dim[2:], ("height", "width"), strict=True):
        axis.dim_param = name
    for output in model.graph.output:
        output.type.tensor_type.shape.dim[1].dim_param = f"cells of {output.name}"
    del model.graph.value_info[:]
    onnx.save(model, freed)
    with suppress(Exception):  # another detector's layers may not
        Detector(freed).detect(np.zeros((64, 96, 3), np.uint8))
        freed.replace(path)
    freed.unlink(missing_ok=True)


def install_face_pack(models: Path, detector: Path, embedder: Path) -> FacePack:
    manifest = _manifest_for(embedder)
    with _refusing(detector, "detector"):
        detector_sha256 = _checked_hash(detector, manifest.detector_sha256)
        Detector(detector).detect(np.zeros((64, 64, 3), np.uint8))
    with _refusing(embedder, "embedder"):
        manifest = replace(manifest, sha256=_checked_hash(embedder, manifest.sha256), detector_sha256=detector_sha256)
        tried = _embedder(embedder, manifest)
        tried.embed(np.zeros((tried.side_px, tried.side_px, 3), np.uint8))
    folder = models / FOLDER / hashlib.sha256(manifest_text(manifest).encode()).hexdigest()[:12]
    with locked(folder.parent), staged(folder) as draft:
        draft.mkdir()
        shutil.copyfile(embedder, draft / f"embedder{embedder.suffix.lower()}")
        copy = shutil.copyfile(detector, draft / f"detector{detector.suffix.lower()}")
        if copy.suffix == ".onnx" and is_installed("onnx"):
            _free_the_input_size(copy)
        (draft / MANIFEST).write_text(manifest_text(replace(manifest, detector_sha256=sha256_of(copy))))
    return find_face_pack(models, folder.name)


def get_face_pack(models: Path, detector: Path | None, embedder: Path | None) -> FacePack:
    """Install a detector and an embedder as a pack. Whichever is not given is downloaded."""
    if not ((detector and embedder) or is_installed("onnxruntime")):  # told before the download
        raise MissingExtraError("finding faces", "onnx")
    advice = "Or download the two files elsewhere, and give them with --detector FILE and --embedder FILE."
    with tempfile.TemporaryDirectory() as scratch:
        detector = detector or download(published()["detector"], Path(scratch), "the face detector", advice)
        embedder = embedder or download(published()["embedder"], Path(scratch), "the face embedder", advice)
        return install_face_pack(models, detector, embedder)
