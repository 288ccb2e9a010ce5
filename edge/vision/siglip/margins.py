"""How well a text fits a photo.

A similarity means little by itself: sharp, typical photos are near to every word. It counts by how far it exceeds the
photo's *level*, which is its mean similarity to the ten nearest words of the vocabulary. That is the text's *margin*.
"""

import numpy as np

from edge.util.vectors import Floats

TEMPERATURE = 112  # SigLIP 2's own: a cosine times this is a similarity, in log odds
LEVEL_WORDS = 10
EVEN_MARGIN = 1.5  # at which a word is as likely to apply as not. Each step beyond adds one to its log odds


def levels_of(similarities: Floats) -> Floats:
    """Return each photo's level, from its similarities to all words."""
    return np.asarray(np.partition(similarities, -LEVEL_WORDS)[..., -LEVEL_WORDS:].mean(axis=-1))
