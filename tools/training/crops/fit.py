"""Fit the head for crops to the examples in CACHE, and write it to models/.

python -m tools.training.crops.fit --cache CACHE
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch

from edge.objects.crop_head import HEAD_FILE, NOTHING
from edge.objects.kinds import kind_of
from edge.records import KINDS
from tools.training.crops.subjects import NAMES

HIDDEN_UNITS = 320
EPOCHS = 10
BATCH = 512
LEARNING_RATE = 2e-3
DROPOUT = 0.25
ALONE_SHARE = 0.35  # of the examples are shown without their background
NAME_WEIGHT = 0.7  # of a wrong name, beside that of a wrong kind

# Each name's kind, with a last one for nothing.
_KIND_INDEX = torch.tensor([len(KINDS) if name == NOTHING else KINDS.index(kind_of(name)) for name in NAMES])
_OF_KIND = torch.nn.functional.one_hot(_KIND_INDEX).float()


def load(cache: Path, pattern: str) -> tuple[torch.Tensor, torch.Tensor]:
    files = [np.load(path) for path in sorted(cache.glob(pattern))]
    vectors, names = (torch.from_numpy(np.concatenate([file[key] for file in files])) for key in ("vectors", "names"))
    return vectors, names


class Network(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, sample: torch.Tensor) -> None:
        super().__init__()
        self.mean, self.spread = sample.mean(dim=0), sample.std()
        self.crop, self.comparison = (torch.nn.Linear(count * sample.shape[2], HIDDEN_UNITS) for count in (1, 2))
        self.output = torch.nn.Linear(HIDDEN_UNITS, len(NAMES))

    def forward(self, vectors: torch.Tensor, has_background: torch.Tensor) -> torch.Tensor:
        # All three lose the same values, so that they can still be compared.
        kept = torch.dropout(torch.ones(len(vectors), 1, vectors.shape[2]), DROPOUT, self.training)
        inputs = (vectors.float() - self.mean) / self.spread * kept
        hidden = self.crop(inputs[:, 0]) + self.comparison(inputs[:, 1:].flatten(1)) * has_background[:, None]
        return self.output(torch.dropout(torch.relu(hidden), DROPOUT, self.training)).log_softmax(1)

    def folded(self) -> dict[str, Any]:
        crop, comparison = (layer.weight.T / self.spread for layer in (self.crop, self.comparison))
        arrays = {
            "crop": crop,
            "hidden_bias": self.crop.bias - self.mean[0] @ crop,
            "comparison": comparison,
            "comparison_bias": self.comparison.bias - self.mean[1:].flatten() @ comparison,
            "output": self.output.weight.T,
            "output_bias": self.output.bias,
        }
        return {"names": np.array(NAMES)} | {
            key: each.detach().numpy().astype(np.float16) for key, each in arrays.items()
        }


def fit(vectors: torch.Tensor, names: torch.Tensor) -> Network:
    torch.manual_seed(0)
    network = Network(vectors[::20].float())
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.2)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, EPOCHS * -(-len(names) // BATCH))
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(names)).split(BATCH):
            has_background = torch.rand(len(batch)) > ALONE_SHARE
            wanted = torch.where(has_background, names[batch, 1], names[batch, 0])
            log_chances = network(vectors[batch], has_background)
            loss = torch.nn.functional.nll_loss((log_chances.exp() @ _OF_KIND + 1e-9).log(), _KIND_INDEX[wanted])
            loss += NAME_WEIGHT * torch.nn.functional.nll_loss(log_chances, wanted)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    network.eval()
    return network


def report(network: Network, vectors: torch.Tensor, names: torch.Tensor) -> None:
    """Print how the head does on crops made from the material that was held out."""
    for column, title in enumerate(("Alone", "With the background")):
        with torch.no_grad():
            chances = network(vectors, torch.full((len(names),), column)).exp()
        kinds, wanted = chances @ _OF_KIND, _KIND_INDEX[names[:, column]]
        is_empty, chance = wanted == len(KINDS), 1 - kinds[:, -1]
        for one_in in (20, 100):
            bar = chance[is_empty].quantile(1 - 1 / one_in)
            is_found = ~is_empty & (chance > bar)
            right = (kinds[:, :-1].argmax(dim=1) == wanted)[is_found].float().mean()
            found = f"{is_found.sum() / (~is_empty).sum():.1%} of subjects do, {right:.1%} of them as the right kind"
            print(f"{title}: 1 in {one_in} empty crops pass a chance of {bar:.3f}; {found}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cache", type=Path, required=True)
    cache = parser.parse_args().cache
    network = fit(*load(cache, "examples-*.npz"))
    report(network, *load(cache, "held-out-*.npz"))
    np.savez_compressed(HEAD_FILE, **network.folded())


if __name__ == "__main__":
    main()
