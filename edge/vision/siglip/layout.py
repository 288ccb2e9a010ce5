"""The large model's sizes, and the files of its pack."""

import numpy as np

WIDTH = 768  # values in a token, and in an embedding
HEADS = 12
SIDE_PX, PATCH_PX = 224, 16
PATCHES = (SIDE_PX // PATCH_PX) ** 2
TEXT_TOKENS = 64

IMAGE_TOWER, TEXT_TOWER, OVERFLOW_CHECK = "image.onnx", "text.onnx", "overflow-check.onnx"
WEIGHTS_SUFFIX = ".weights"  # of the file beside each, which the runtime reads without first making a copy
TOKENIZER = "tokenizer.model"
# A row for each token. It stays on the disk, since a text needs a dozen of its 256,000 rows.
TOKEN_TABLE = "tokens.bin"
TOKEN_ROW = np.dtype([("scale", "<f4"), ("values", "i1", WIDTH)])
