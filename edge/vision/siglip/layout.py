"""The large model's sizes, and the files of its pack."""

import numpy as np

from edge.records import LARGE_EMBEDDING_VALUES

WIDTH = LARGE_EMBEDDING_VALUES  # of a token too
HEADS = 12
SIDE_PX, PATCH_PX = 224, 16
PATCHES = (SIDE_PX // PATCH_PX) ** 2
TEXT_TOKENS = 64

IMAGE_TOWER, TEXT_TOWER = "image.onnx", "text.onnx"
WEIGHTS_SUFFIX = ".weights"  # of the file beside each, which the runtime reads without first making a copy
TOKENIZER = "tokenizer.model"
# A row for each token. It stays on the disk, since a text needs a dozen of its 256,000 rows.
TOKEN_TABLE = "tokens.bin"
TOKEN_ROW = np.dtype([("scale", "<f4"), ("values", "i1", WIDTH)])
