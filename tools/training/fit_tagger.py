"""Fit the branch, the head, their thresholds and the event labels, and write them to models/.

    python -m tools.training.fit_tagger --photos PHOTOS --held-out HELD_OUT --cache CACHE

The teachers' outputs, the network's views, the branch's checkpoints and each fitted head are kept in CACHE, so a
run that is stopped goes on where it was. The test photos of tags/ are left out of everything here.
"""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.settings import DEFAULT_MODEL, default_models
from edge.util.storage import staged
from edge.util.vectors import Floats, sigmoid
from edge.vision.encoder import ImageEncoder
from edge.vision.manifest import SHIPPED
from edge.vision.packs import BRANCH_FILE, Pack, branch_stem, find_pack
from edge.vision.read_onnx import read_steps
from edge.vision.tagger import Head, ImageNetClassifier, Tagger, vector_of
from tools.datasets import pixels_of
from tools.training.corpus import FOLDS, LESSONS, Corpus, load_corpus
from tools.training.fit_branch import fit_branch
from tools.training.fit_event_labels import fit_event_labels
from tools.training.fit_head import fit_head
from tools.training.labelled import coco_truth, parser_with_photos
from tools.training.targets import COLUMN, NAMES, Targets, make_targets
from tools.training.thresholds import object_thresholds, word_thresholds, write_thresholds

BRANCH_STEPS = 6400


def _pack() -> Pack:
    """Return the default pack, with the branch and the thresholds that have been written so far."""
    branch_stem.cache_clear()
    return find_pack(default_models(), DEFAULT_MODEL)


def head_for(corpus: Corpus, targets: Targets, is_used: NDArray[np.bool_], cache: Path) -> dict[str, Any]:
    """Fit a head on these photos, unless the cache has one for the same words and labels."""
    rows = np.flatnonzero(is_used & ~corpus.is_test)
    inputs = (
        repr(NAMES).encode() + Path(fit_head.__code__.co_filename).read_bytes() + (targets.chance[rows] > 0.5).tobytes()
    )
    file = cache / f"head-{hashlib.sha256(inputs).hexdigest()[:12]}.npz"
    if not file.exists():
        with staged(file) as draft:
            np.savez(draft, **fit_head(corpus, targets, ImageNetClassifier(_pack()), rows))
    return dict(np.load(file))


def cross_validated(corpus: Corpus, targets: Targets, cache: Path) -> Floats:
    """Score each photo by a head that has not seen it."""
    scores = np.zeros_like(targets.chance)
    for fold in range(FOLDS):
        head = Head(head_for(corpus, targets, corpus.folds != fold, cache))
        rows = np.flatnonzero(corpus.folds == fold)
        scores[rows] = sigmoid(head.log_odds(corpus.embeddings(rows), ImageNetClassifier(_pack())))
    return scores


def _object_thresholds(objects: list[str], coco: Path) -> Floats:
    paths, shares, weights = coco_truth(coco, objects)
    pack = _pack()
    encoder, tagger = ImageEncoder(pack), Tagger(pack)
    outputs = (encoder.embed_with_branch(pixels_of(path)) for path in paths)
    scores = np.array([tagger.scores(vector_of(embedding), branch) for embedding, branch in outputs])
    return object_thresholds(scores[:, [COLUMN[name] for name in objects]], (shares > 0).astype(np.float32), weights)


def main() -> None:
    parser = parser_with_photos(__doc__)
    parser.add_argument("--held-out", type=Path, required=True)
    args = parser.parse_args()
    corpus = load_corpus(args.data, args.photos, args.held_out, args.cache)
    targets, train = make_targets(corpus, args.data, args.cache), np.flatnonzero(~corpus.is_test)
    print(f"{len(train):,} training photos, {len(targets.boxes):,} with boxes, and {len(NAMES)} words", flush=True)

    branch = fit_branch(read_steps(_pack().network("onnx")), corpus, targets, train, BRANCH_STEPS, args.cache)
    scores, head = cross_validated(corpus, targets, args.cache), head_for(corpus, targets, ~corpus.is_test, args.cache)
    np.savez_compressed(BRANCH_FILE, allow_pickle=False, **branch)
    np.savez_compressed(SHIPPED / DEFAULT_MODEL / "head.npz", **head)

    thresholds = word_thresholds(scores[train], targets.chance[train])
    thresholds[[COLUMN[name] for name in targets.objects]] = _object_thresholds(targets.objects, args.held_out / "coco")
    for name, least in LESSONS["least_thresholds"].items():
        thresholds[COLUMN[name]] = max(thresholds[COLUMN[name]], least)
    write_thresholds(dict(zip(NAMES, thresholds.tolist(), strict=True)))
    fit_event_labels(corpus, scores, Tagger(_pack()), args.data, args.cache)


if __name__ == "__main__":
    main()
