"""Rewrite the table of tags at the end of the model card. Run it after tools.training.fit_head.

python -m tools.training.write_model_card --cache CACHE
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge.settings import DEFAULT_MODEL, default_models
from edge.vision.manifest import SHIPPED
from edge.vision.packs import find_pack
from edge.vision.tagger import Tagger
from edge.vision.vocabulary import small_model_words
from tools.training.targets import COLUMN, NAMES, source_of

HEADER = "| Tag | Learned from | Threshold | Precision | Agreement |\n|---|---|---|---|---|\n"
MIN_PHOTOS = 5


def _share(right: NDArray[np.bool_]) -> str:
    return f"{right.mean():.2f} of {len(right)}" if len(right) >= MIN_PHOTOS else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cache", type=Path, required=True)
    fitted = dict(np.load(parser.parse_args().cache / "scores.npz"))
    pack = find_pack(default_models(), DEFAULT_MODEL)
    tagger, test = Tagger(pack), fitted["is_test"]
    shown = np.zeros((test.sum(), len(NAMES)), bool)
    for row, scores in enumerate(fitted["scores"][test]):
        shown[row, [COLUMN[concept.name] for concept in tagger.concepts_from(scores) if concept.shown]] = True
    # Only COCO's labels say what a photo lacks as well as what it has.
    complete = np.array([Path(path).parents[1].name == "coco" for path in fitted["paths"][test]])
    rows = []
    for name in sorted(NAMES):
        column = COLUMN[name]
        by_people, chance = fitted["by_people"][:, column], fitted["chance"][test, column]
        sources = [source_of(name)]
        sources += ["people"] if (by_people[~test] > 0).any() else []
        sources += ["ImageNet"] if small_model_words()[name].imagenet_classes else []
        sources += ["children"] if any(name in word.ancestors for word in small_model_words().values()) else []
        threshold = pack.manifest.thresholds.get(name, pack.manifest.threshold)
        judged = shown[:, column] & complete & ~np.isnan(by_people[test])
        figures = _share(by_people[test][judged] > 0), _share(chance[shown[:, column]] >= 0.25)
        rows.append(
            f"| {' | '.join([name, ', '.join(sources), f'{threshold:.2f}' if threshold < 1 else 'off', *figures])} |\n"
        )
    card = SHIPPED / DEFAULT_MODEL / "MODEL_CARD.md"
    card.write_text(card.read_text().partition(HEADER)[0] + HEADER + "".join(rows))


if __name__ == "__main__":
    main()
