"""From a picture to the model's output vector, and to the branch's log odds."""

from functools import cached_property

import cv2
import numpy as np

from edge.errors import EdgetagError
from edge.records import Embedding, Pixels
from edge.util.extras import MissingExtraError
from edge.vision.packs import Pack, branch_stem
from edge.vision.runtimes import Runtime, open_runtime
from edge.vision.tagger import Floats, embedding_of


class ImageEncoder:
    """One loaded model. Not thread safe: give each thread its own."""

    def __init__(self, pack: Pack, runtime: str | None = None) -> None:
        manifest = pack.manifest
        self._pack, self._model_id = pack, pack.model_id
        path = pack.network(runtime)
        self._suffix = path.suffix
        try:
            self._runtime = open_runtime(path)
        except MissingExtraError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower base class
            raise EdgetagError(f"{path} cannot be loaded: {error}") from None
        shape = self._runtime.input_shape
        if len(shape) != 4 or 3 not in (shape[1], shape[3]):
            raise EdgetagError(f"{path} does not take a colour picture: its input has the shape {shape}")
        self._channels_first = shape[3] != 3
        height, width = (size or manifest.side_px for size in (shape[2:] if self._channels_first else shape[1:3]))
        if not height or not width:
            raise EdgetagError(f"{path} leaves its input size open; give `side_px` in the manifest")
        self.size = (width, height)
        # One matrix reorders the channels and normalises them, in a single pass over the pixels.
        order = np.eye(3) if manifest.channels == "BGR" else np.eye(3)[::-1]
        self._normalise = np.column_stack([order, np.negative(manifest.mean)]) / np.array(manifest.std)[:, None]

    @cached_property
    def _branch(self) -> Runtime | None:
        return open_runtime(self._pack.file(branch_stem() + self._suffix)) if self._pack.has_branch else None

    def outputs(self, pixels: Pixels) -> list[Floats]:
        """Run the network. Its first output is the embedding; the default one's second is its feature map."""
        # Squeezed, not cropped: what stands at the edge of the frame counts too.
        shrinks = pixels.shape[1] >= self.size[0] and pixels.shape[0] >= self.size[1]
        small = cv2.resize(pixels, self.size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
        batch = np.asarray(cv2.transform(small.astype(np.float32), self._normalise), np.float32)[None]
        return self._runtime.run(batch.transpose(0, 3, 1, 2) if self._channels_first else batch)

    def embed(self, pixels: Pixels) -> Embedding:
        return embedding_of(self._model_id, self.outputs(pixels)[0].ravel())

    def embed_with_branch(self, pixels: Pixels) -> tuple[Embedding, Floats | None]:
        """Return a picture's embedding and, if the pack has a branch, that one's log odds."""
        outputs = self.outputs(pixels)
        log_odds = self._branch.run(outputs[1])[0].ravel() if self._branch else None
        return embedding_of(self._model_id, outputs[0].ravel()), log_odds
