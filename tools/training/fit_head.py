"""Fit the tag head and its thresholds, and write them to models/.

    python -m tools.training.fit_head --cache CACHE

CACHE is what tools.training.teachers filled. The test photos of tags/ are left out of everything here.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from edge.settings import DEFAULT_MODEL, default_models
from edge.vision.manifest import MANIFEST, SHIPPED
from edge.vision.packs import find_pack
from edge.vision.tagger import Floats, Head, ImageNetClassifier, roll_up_evidence, roll_up_matrix
from tools.datasets import parser_with_data
from tools.training.corpus import VIEWS, Corpus, load_corpus, unit
from tools.training.targets import NAMES, Targets, make_targets

HIDDEN_UNITS = 768
EPOCHS = 24
BATCH = 256
LEARNING_RATE = 2e-3
DROPOUT = 0.2
IMITATION_WEIGHT = 6
OWN_WEIGHT_PENALTY = 2e-3
FOLDS = 3

THRESHOLDS = np.round(np.arange(0.4, 0.96, 0.05), 2).tolist()
WANTED_PRECISION = 0.8
PRIOR_PHOTOS = 5
RARE_PHOTOS = 200


def fit(corpus: Corpus, targets: Targets, evidence: NDArray[np.float16], rows: NDArray[np.intp]) -> dict[str, Any]:
    """The hidden layer also learns to imitate the teacher's vector, and a word's weights start from that word's text
    vector. So a word with a dozen training photos borrows from all the others. It folds into two plain matrices."""
    torch.manual_seed(0)
    mean, spread = (
        corpus.views[rows, 0].mean(axis=0, dtype=np.float32),
        float(corpus.views[rows[::20], 0].std(dtype=np.float32)),
    )
    teacher = torch.from_numpy(unit(corpus.siglip - corpus.siglip[rows].mean(axis=0)))
    text = torch.from_numpy(unit(targets.text - targets.text.mean(axis=0)))
    views, evidences, chance = map(torch.from_numpy, (corpus.views, evidence, targets.chance))
    hidden, imitate = (
        torch.nn.Linear(len(mean), HIDDEN_UNITS),
        torch.nn.Linear(HIDDEN_UNITS, teacher.shape[1], bias=False),
    )
    own, own_gain = (torch.zeros(*shape, len(NAMES), requires_grad=True) for shape in ([HIDDEN_UNITS], []))
    bias = torch.logit(chance[rows].mean(dim=0).clamp(2e-4, 0.5)).sub(1).requires_grad_()
    text_gain, gain = torch.tensor(10.0, requires_grad=True), torch.tensor(0.2, requires_grad=True)
    groups = [
        {"params": [*hidden.parameters(), *imitate.parameters(), own], "weight_decay": 0.1},
        {"params": [own_gain, bias, text_gain, gain], "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups)
    steps = EPOCHS * -(-len(rows) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [LEARNING_RATE, 5 * LEARNING_RATE], total_steps=steps)
    torch.nn.init.normal_(imitate.weight, std=0.002)
    for _ in range(EPOCHS):
        for batch in torch.from_numpy(rows)[torch.randperm(len(rows))].split(BATCH):
            view = torch.randint(VIEWS, batch.shape)
            inputs = torch.dropout((views[batch, view].float() - torch.from_numpy(mean)) / spread, DROPOUT, True)
            units = torch.dropout(torch.relu(hidden(inputs)), DROPOUT, True)
            imitation = imitate(units)
            logits = text_gain * imitation @ text.T + units @ own + evidences[batch, view] * (gain + own_gain) + bias
            loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, chance[batch]) * len(NAMES)
            loss += IMITATION_WEIGHT * (imitation - teacher[batch]).square().sum(dim=1).mean()
            loss += OWN_WEIGHT_PENALTY * (own.square().sum() + 10 * own_gain.square().sum())
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    with torch.no_grad():
        first = hidden.weight.T / spread
        folded = {
            "hidden": first,
            "hidden_bias": hidden.bias - torch.from_numpy(mean) @ first,
            "output": text_gain * imitate.weight.T @ text.T + own,
            "output_bias": bias.detach(),
            "roll_up_gain": gain + own_gain,
        }
    return {"names": np.array(NAMES)} | {name: values.numpy().astype(np.float16) for name, values in folded.items()}


def thresholds_for(scores: Floats, chance: Floats) -> dict[str, float]:
    """For each word, the lowest at which the photos above it are right often enough.

    A word with few such photos leans on how the rare words do together.
    """
    right, is_rare = np.minimum(2 * chance, 1), (chance > 0.5).sum(axis=0) < RARE_PHOTOS
    chosen = np.ones(len(NAMES))
    for threshold in reversed(THRESHOLDS):
        above = scores >= threshold
        hits, shown = (right * above).sum(axis=0), above.sum(axis=0)
        prior = hits[is_rare].sum() / shown[is_rare].sum()
        is_precise = (hits + PRIOR_PHOTOS * prior) / (shown + PRIOR_PHOTOS) >= WANTED_PRECISION
        # The head is shy of rare words. A common one's sure photos would otherwise pay for its doubtful ones.
        chosen[is_precise & (is_rare | (threshold >= 0.5))] = threshold
    return dict(zip(NAMES, chosen.tolist(), strict=True))


def write_thresholds(thresholds: dict[str, float]) -> None:
    path = SHIPPED / DEFAULT_MODEL / MANIFEST
    manifest = json.loads(path.read_text())
    manifest["threshold"] = THRESHOLDS[0]
    manifest["thresholds"] = {name: value for name, value in thresholds.items() if value > THRESHOLDS[0]}
    path.write_text(json.dumps(manifest, indent=2) + "\n")


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    args = parser.parse_args()
    corpus = load_corpus(args.data, args.cache)
    targets = make_targets(corpus, args.data, args.cache)
    classifier, roll_up = ImageNetClassifier(find_pack(default_models(), DEFAULT_MODEL)), roll_up_matrix(NAMES)
    shares = (classifier.probabilities(corpus.views[:, view].astype(np.float32)) @ roll_up for view in range(VIEWS))
    evidence = np.stack([roll_up_evidence(share).astype(np.float16) for share in shares], axis=1)
    train = np.flatnonzero(~corpus.is_test)
    print(f"{len(train):,} training photos, {len(NAMES)} words", flush=True)

    # Thresholds come from photos that the head scoring them has not seen.
    unseen = np.zeros_like(targets.chance)
    for held_out in np.array_split(np.random.default_rng(0).permutation(train), FOLDS):
        head = Head(fit(corpus, targets, evidence, np.setdiff1d(train, held_out)), classifier)
        unseen[held_out] = head.scores(corpus.views[held_out, 0].astype(np.float32))
    write_thresholds(thresholds_for(unseen[train], targets.chance[train]))

    arrays = fit(corpus, targets, evidence, train)
    unseen[corpus.is_test] = Head(arrays, classifier).scores(corpus.views[corpus.is_test, 0].astype(np.float32))
    photos: dict[str, Any] = {"paths": np.array(corpus.paths, str), "is_test": corpus.is_test, "siglip": corpus.siglip}
    np.savez(args.cache / "scores.npz", scores=unseen, chance=targets.chance, by_people=targets.by_people, **photos)
    np.savez_compressed(SHIPPED / DEFAULT_MODEL / "head.npz", **arrays)


if __name__ == "__main__":
    main()
