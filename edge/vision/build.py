"""Download the default model's weights and build its pack: `python -m edge.vision.build FOLDER`."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from safetensors.numpy import load_file

from edge.settings import DEFAULT_MODEL
from edge.util.storage import run_builder
from edge.vision.download import download
from edge.vision.graph import quantize_rows
from edge.vision.manifest import SHIPPED, read_manifest, sha256_of
from edge.vision.mobilenet import describe
from edge.vision.write_onnx import to_onnx
from edge.vision.write_tflite import to_tflite

Weights = Mapping[str, NDArray[np.float32]]

SIDE_PX = 224


def download_weights(scratch: Path) -> Weights:
    advice = (
        "Or run `edgetag models export DIR` on a computer that is online, copy DIR here, "
        "and run `edgetag models add DIR`."
    )
    return load_file(download(read_manifest(SHIPPED / DEFAULT_MODEL).source, scratch, "the model pack", advice))


def build_pack(weights: Weights, folder: Path, *, quantized: bool = True) -> None:
    """Write the default model's pack into a folder. The float build exists only for comparisons."""
    folder.mkdir(parents=True)
    steps = describe(weights)
    (folder / "network.tflite").write_bytes(to_tflite(steps, SIDE_PX, quantized=quantized))
    (folder / "network.onnx").write_bytes(to_onnx(steps, SIDE_PX, quantized=quantized))
    # The last layer stays outside the network, so that tags can be worked out again from a stored embedding.
    rows = weights["classifier.weight"]
    values, scales = quantize_rows(rows) if quantized else (rows, np.ones(len(rows), np.float32))
    np.savez(folder / "classifier.npz", values=values, scales=scales, bias=weights["classifier.bias"])
    files = {path.name: sha256_of(path) for path in sorted(folder.iterdir())}
    replace(read_manifest(SHIPPED / DEFAULT_MODEL), files=files).save(folder)


def _download_and_build(folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as downloads:
        build_pack(download_weights(Path(downloads)), folder)


if __name__ == "__main__":
    run_builder(_download_and_build, "the model pack")
