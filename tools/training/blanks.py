"""Write frames with nothing in them, to teach the head silence: `python -m tools.training.blanks DIR/blank`.

A lens cap, a pocket and a garden at night all give such frames, and no data set has them.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

COUNT = 200

if __name__ == "__main__":
    folder, random = Path(sys.argv[1]), np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(COUNT):
        colour = random.choice([0, 255, *random.uniform(0, 30, 2), *random.uniform(0, 255, 4)])
        tint, slope, grain = (random.choice([0, 1]) * random.uniform(0, limit) for limit in (30, 25, 12))
        frame = colour + random.normal(0, tint, 3) + np.linspace(-slope, slope, 320)[:, None]
        frame = frame + random.normal(0, grain, (240, 320, 3))
        Image.fromarray(frame.clip(0, 255).astype(np.uint8)).save(folder / f"{number}.jpg")
