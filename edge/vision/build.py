"""Download the default model's weights and build its pack: `python -m edge.vision.build FOLDER`."""

import os
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from edge.errors import EdgetagError
from edge.settings import DEFAULT_MODEL
from edge.storage import run_builder
from edge.vision.graph import quantize_rows
from edge.vision.manifest import SHIPPED, read_manifest, sha256_of
from edge.vision.mobilenet import describe
from edge.vision.write_onnx import to_onnx
from edge.vision.write_tflite import to_tflite

Weights = Mapping[str, NDArray[np.float32]]

SIDE_PX = 224
CONNECT_TIMEOUT_S = 60


def download_weights(scratch: Path) -> Weights:
    source = read_manifest(SHIPPED / DEFAULT_MODEL).source
    # Read as the library is imported. Its Xet client would also keep logs in the user's cache folder.
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_XET="1", HF_HUB_VERBOSITY="error")
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    print(f"Downloading {source['repository']} (22 MB, once)", file=sys.stderr)
    try:
        # The download itself would retry for half a minute before saying that there is no network.
        url = hf_hub_url(source["repository"], source["file"], revision=source["revision"])
        get_hf_file_metadata(url, token=False, timeout=CONNECT_TIMEOUT_S)
        path = hf_hub_download(
            source["repository"], source["file"], revision=source["revision"], cache_dir=scratch, token=False
        )
    except Exception as error:  # the client raises its HTTP library's errors as well as its own
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise EdgetagError(
            f"no model pack is installed, and there is no network connection to huggingface.co to get one ({cause}).\n"
            "Connect once and run `edgetag models fetch`. Or run `edgetag models export DIR` on a computer that is "
            "online, copy DIR here, and run `edgetag models add DIR`."
        ) from None
    if sha256_of(Path(path)) != source["sha256"]:
        raise EdgetagError("the downloaded weights do not have the expected SHA-256; run `edgetag models fetch` again")
    return load_file(path)


def build_pack(weights: Weights, folder: Path, *, quantized: bool = True) -> None:
    """The float build exists only for comparisons."""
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
