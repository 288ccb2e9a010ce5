"""Download the large model's weights and build its pack: `python -m edge.vision.siglip.build FOLDER`."""

import shutil
from pathlib import Path

import numpy as np
import onnx
from msgspec.structs import replace
from safetensors import safe_open

from edge.settings import LARGE_MODEL
from edge.util.storage import run_builder
from edge.util.vectors import Floats
from edge.vision.download import download
from edge.vision.graph import quantize_rows
from edge.vision.manifest import SHIPPED, Manifest, read_manifest, sha256_of
from edge.vision.siglip import layout
from edge.vision.siglip.graph import TowerWriter
from edge.vision.siglip.pack import OFFLINE_ADVICE, downloads_in

_TOKEN_WEIGHTS = "text_model.embeddings.token_embedding.weight"
_TOKENS_AT_ONCE = 8000
_TOWERS = {layout.IMAGE_TOWER: TowerWriter.image_tower, layout.TEXT_TOWER: TowerWriter.text_tower}


def _read(weights: Path, name: str, rows: slice = slice(None)) -> Floats:
    # Opened anew each time: what has been read of a mapped file counts as memory until it is closed.
    with safe_open(weights, "np") as file:
        return np.array(file.get_slice(name)[rows], np.float32)


def _write_token_table(weights: Path, tokens: int, path: Path) -> None:
    with path.open("wb") as table:
        for first in range(0, tokens, _TOKENS_AT_ONCE):
            rows = _read(weights, _TOKEN_WEIGHTS, slice(first, min(first + _TOKENS_AT_ONCE, tokens)))
            packed = np.empty(len(rows), layout.TOKEN_ROW)
            packed["values"], packed["scale"] = quantize_rows(rows)
            table.write(packed.tobytes())


def build_pack(weights: Path, tokenizer: Path, manifest: Manifest, folder: Path, *, quantized: bool = True) -> None:
    """Write the large model's pack into a folder. The float build exists only for comparisons."""
    folder.mkdir(parents=True)
    with safe_open(weights, "np") as file:
        names, (tokens, _) = set(file.keys()), file.get_slice(_TOKEN_WEIGHTS).get_shape()
    for name, write in _TOWERS.items():
        model = write(TowerWriter(lambda key: _read(weights, key), names, quantized=quantized))
        beside = folder / (name + layout.WEIGHTS_SUFFIX)
        onnx.save_model(model, folder / name, save_as_external_data=True, location=beside.name)
        shutil.copymode(folder / name, beside)  # the library makes it private, and a service may be another user
    _write_token_table(weights, tokens, folder / layout.TOKEN_TABLE)
    shutil.copyfile(tokenizer, folder / layout.TOKENIZER)
    replace(manifest, files={path.name: sha256_of(path) for path in sorted(folder.iterdir())}).save(folder)


def download_and_build(manifest: Manifest, models: Path, folder: Path) -> None:
    """Build the pack that a manifest describes. Its downloads are kept until that has worked, and no longer."""
    downloads = downloads_in(models)
    tokenizer = download(manifest.source["tokenizer"], downloads, "the large model's tokenizer", OFFLINE_ADVICE)
    weights = download(manifest.source["weights"], downloads, "the large model", OFFLINE_ADVICE)
    build_pack(weights, tokenizer, manifest, folder)
    shutil.rmtree(downloads)


def _build_draft(folder: Path) -> None:
    models = folder.parent.parent  # the draft is in a scratch folder there
    download_and_build(read_manifest(SHIPPED / LARGE_MODEL), models, folder)


if __name__ == "__main__":
    run_builder(_build_draft, "the large model")
