"""Trying a pack before it is installed, so that a mistake shows now and not in the middle of a scan."""

import numpy as np

from edge.vision.network import Network
from edge.vision.packs import Pack
from edge.vision.tagger import Tagger


def try_pack(pack: Pack) -> None:
    noise = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    tagger = Tagger(pack)
    for runtime in pack.runnable:
        tagger.concepts(Network(pack, runtime).embed(noise))
