"""Compare the quantized networks with a float build of the same weights, and the two runtimes with each other."""

import tempfile
import time
from pathlib import Path

import numpy as np

from edge.settings import DEFAULT_MODEL, RUNTIMES, default_models
from edge.vision.build import build_pack, download_weights
from edge.vision.encoder import ImageEncoder
from edge.vision.packs import Pack, find_pack, read_pack
from edge.vision.tagger import ImageNetClassifier, vector_of
from tools.datasets import parser_with_data, pixels_of, rows_of


def float_pack(scratch: Path) -> Pack:
    build_pack(download_weights(scratch), scratch / "float", quantized=False)
    return read_pack(scratch / "float")


def main() -> None:
    folder = parser_with_data(__doc__).parse_args().data / "imagenet"
    rows = rows_of(folder / "labels.csv")
    photos, truth = [pixels_of(folder / row["file"]) for row in rows], [int(row["class_id"]) for row in rows]
    vectors = {}
    with tempfile.TemporaryDirectory() as scratch:
        packs = {"float": float_pack(Path(scratch)), "int8": find_pack(default_models(), DEFAULT_MODEL)}
        for build, runtime in ((build, runtime) for build in packs for runtime in RUNTIMES):
            encoder, start = ImageEncoder(packs[build], runtime), time.perf_counter()
            found = np.array([vector_of(encoder.embed(pixels)) for pixels in photos])
            milliseconds = (time.perf_counter() - start) / len(photos) * 1000
            top_1 = np.mean(ImageNetClassifier(packs[build]).probabilities(found).argmax(axis=1) == truth)
            megabytes = packs[build].network(runtime).stat().st_size / 1e6
            print(f"{build:5} {runtime:6} top-1 {top_1:.1%}, {milliseconds:.1f} ms a photo, {megabytes:.1f} MB")
            vectors[build, runtime] = found / np.linalg.norm(found, axis=1, keepdims=True)
    cosines = (vectors["int8", "litert"] * vectors["int8", "onnx"]).sum(axis=1)
    print(f"Cosine between the two int8 embeddings: mean {cosines.mean():.4f}, lowest {cosines.min():.4f}")


if __name__ == "__main__":
    main()
