"""Both models' embeddings of folders of photos, and the large one's of texts, cached for fitting.

python -m tools.training.large_model.embeddings --cache CACHE FOLDER...
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.settings import DEFAULT_MODEL, default_models
from edge.util.vectors import Floats
from edge.vision.encoder import ImageEncoder
from edge.vision.packs import find_pack
from edge.vision.siglip.towers import towers_in
from edge.vision.tagger import vector_of
from tools.datasets import photos_in, pixels_of


class Embedded(NamedTuple):
    paths: list[Path]
    large: Floats
    small: Floats


TOWERS = towers_in(default_models())


def embedded(folder: Path, cache: Path) -> Embedded:
    """Embed the photos in a folder, unless the cache has them."""
    file = cache / f"{folder.parent.name}-{folder.name}.npz"
    if not file.exists():
        encoder, paths = ImageEncoder(find_pack(default_models(), DEFAULT_MODEL)), photos_in(folder)
        pairs = [
            (TOWERS.image.get().embed(pixels), vector_of(encoder.embed(pixels))) for pixels in map(pixels_of, paths)
        ]
        large, small = (np.array(vectors, np.float16) for vectors in zip(*pairs, strict=True))
        cache.mkdir(parents=True, exist_ok=True)
        np.savez(file, names=[str(path.relative_to(folder)) for path in paths], large=large, small=small)
    with np.load(file) as stored:
        return Embedded(
            [folder / name for name in stored["names"]],
            *(stored[key].astype(np.float32) for key in Embedded._fields[1:]),
        )


def text_vectors(texts: list[str], cache: Path) -> Floats:
    """Embed texts, except those that the cache has."""
    file, known = cache / "texts.npz", {}
    if file.exists():
        with np.load(file) as stored:
            known = dict(zip(stored["texts"].tolist(), stored["vectors"], strict=True))
    if new := {text: TOWERS.text.get().embed(text).vector for text in texts if text not in known}:
        known |= new
        np.savez(file, texts=list(known), vectors=np.array(list(known.values()), np.float16))
    return np.array([known[text] for text in texts], np.float32)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--cache", type=Path, required=True)
    args = parser.parse_args()
    for each in args.folders:
        print(f"{each}: {len(embedded(each, args.cache).paths)} photos", flush=True)
