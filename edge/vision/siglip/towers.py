"""Running the large model's towers: from a picture or a text to a unit vector."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from threading import Lock
from time import monotonic
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from edge.errors import EdgetagError
from edge.records import Pixels
from edge.util.extras import MissingExtraError
from edge.util.memory import give_back_freed_memory, need_memory
from edge.util.vectors import Floats, unit
from edge.vision.packs import Pack
from edge.vision.runtimes import OnnxRuntime
from edge.vision.siglip import layout
from edge.vision.siglip.pack import find_large_pack

TOWER_MEMORY_BYTES = 200_000_000
_END_TOKEN, _PADDING_TOKEN = 1, 0

Tower = TypeVar("Tower")


def _load(pack: Pack, name: str) -> OnnxRuntime:
    need_memory(TOWER_MEMORY_BYTES, "the large model")
    path = pack.file(name)
    pack.file(name + layout.WEIGHTS_SUFFIX)
    try:
        return OnnxRuntime(path)
    except MissingExtraError:
        raise
    except Exception as error:  # onnxruntime's errors share no narrower base class
        raise EdgetagError(f"{path} cannot be loaded: {error}") from None
    finally:
        give_back_freed_memory()


class ImageTower:
    """Embeds pictures. Several threads may use it at once."""

    def __init__(self, pack: Pack) -> None:
        self._runtime = _load(pack, layout.IMAGE_TOWER)

    def embed(self, pixels: Pixels) -> Floats:
        from PIL import Image  # only here: a search needs no pictures

        # Squeezed to a square, with the filter that the model was trained with.
        square = Image.fromarray(pixels).resize((layout.SIDE_PX, layout.SIDE_PX), Image.Resampling.BILINEAR)
        values = np.asarray(square, np.float32)[..., ::-1] / 127.5 - 1
        across = layout.SIDE_PX // layout.PATCH_PX
        patches = values.reshape(across, layout.PATCH_PX, across, layout.PATCH_PX, 3).transpose(0, 2, 4, 1, 3)
        return unit(self._runtime.run(patches.reshape(1, layout.PATCHES, -1))[0].ravel())


class EmbeddedText(NamedTuple):
    vector: Floats
    cut_to: str | None  # the part that was read, if the text was too long for the model


class TextTower:
    """Embeds texts. Several threads may use it at once."""

    def __init__(self, pack: Pack) -> None:
        from sentencepiece import SentencePieceProcessor

        self._runtime = _load(pack, layout.TEXT_TOWER)
        self._tokenizer = SentencePieceProcessor(model_file=str(pack.file(layout.TOKENIZER)))
        # Hashing all of the table would take longer than a search may. `doctor` does that.
        self._table = pack.folder / layout.TOKEN_TABLE
        if not self._table.is_file() or self._table.stat().st_size != len(self._tokenizer) * layout.TOKEN_ROW.itemsize:
            pack.file(layout.TOKEN_TABLE)

    def _rows(self, tokens: list[int]) -> Floats:
        size = layout.TOKEN_ROW.itemsize
        with self._table.open("rb", buffering=0) as table:
            rows = np.frombuffer(b"".join(os.pread(table.fileno(), size, at * size) for at in tokens), layout.TOKEN_ROW)
        return np.asarray(rows["values"] * rows["scale"][:, None])

    def is_common_word(self, word: str) -> bool:
        """Whether a word is common enough in some language to be one token: "slide" is, "kaaterskill" is not."""
        tokens = self._tokenizer.encode(f" {word}")
        return len(tokens) == 1 and tokens != [self._tokenizer.unk_id()]

    def embed(self, text: str) -> EmbeddedText:
        # The model was trained on lower-case text, padded to its full length, and scores anything else badly.
        tokens = self._tokenizer.encode(text.lower())
        kept = tokens[: layout.TEXT_TOKENS - 1]
        padded = [*kept, _END_TOKEN, *[_PADDING_TOKEN] * (layout.TEXT_TOKENS - 1 - len(kept))]
        vector = unit(self._runtime.run(self._rows(padded)[None])[0].ravel())
        return EmbeddedText(vector, self._tokenizer.decode(kept) if kept != tokens else None)


class OnDemand(Generic[Tower]):
    """Holds a tower that is loaded when it is first asked for, and can be dropped once it has been idle."""

    def __init__(self, load: Callable[[], Tower]) -> None:
        self._load, self._lock = load, Lock()
        self._tower: Tower | None = None
        self._used_at = 0.0

    def get(self) -> Tower:
        with self._lock:
            self._tower = self._tower or self._load()
            self._used_at = monotonic()
            return self._tower

    def unload_if_idle(self, idle_s: float) -> None:
        with self._lock:
            if self._tower and monotonic() - self._used_at >= idle_s:
                self._tower = None
                give_back_freed_memory()


class Towers(NamedTuple):
    image: OnDemand[ImageTower]
    text: OnDemand[TextTower]


@cache
def towers_in(models: Path) -> Towers:
    """Return the towers of the pack in a models folder. All threads and catalogs of a process share them."""
    return Towers(
        OnDemand(lambda: ImageTower(find_large_pack(models))), OnDemand(lambda: TextTower(find_large_pack(models)))
    )
