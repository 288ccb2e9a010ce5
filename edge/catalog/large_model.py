"""Whether a catalog has the large model on, and reading that model's embeddings."""

from collections.abc import Collection, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.catalog.database import LIST, Database, listed
from edge.records import LARGE_EMBEDDING_VALUES
from edge.settings import LARGE_MODEL, Settings
from edge.util.vectors import Floats

SWITCH = "large model"  # its name in `meta`, and among jobs' inputs

_PAGE = 4000


def is_on(db: Database) -> bool:
    return db.meta(SWITCH) == LARGE_MODEL


class LargeEmbeddings(NamedTuple):
    """Some photos' large embeddings. Each array has a row for each photo."""

    photos: NDArray[np.int64]
    levels: Floats
    scales: Floats
    values: NDArray[np.int8]

    @property
    def vectors(self) -> Floats:
        return np.asarray(self.values * self.scales[:, None])


_EMBEDDINGS = "SELECT photo, level, scale, vector FROM judged CROSS JOIN embeddings USING (photo) WHERE model = ? AND"


def _from_rows(rows: list[tuple[int, float, float, bytes]]) -> LargeEmbeddings:
    photos, levels, scales, values = zip(*rows, strict=True) if rows else [()] * 4
    table = np.frombuffer(b"".join(values), np.int8).reshape(-1, LARGE_EMBEDDING_VALUES)
    return LargeEmbeddings(
        np.array(photos, np.int64), np.array(levels, np.float32), np.array(scales, np.float32), table
    )


def embeddings_of(db: Database, photos: Collection[int]) -> LargeEmbeddings:
    """Read the large embeddings of those of these photos that have been judged, in order of key."""
    return _from_rows(db.rows(f"{_EMBEDDINGS} photo IN {LIST} ORDER BY photo", LARGE_MODEL, listed(photos)))


def all_embeddings(db: Database) -> Iterator[LargeEmbeddings]:
    """Read the large embeddings of all judged photos, a page at a time."""
    after = 0
    while rows := db.rows(f"{_EMBEDDINGS} photo > ? ORDER BY photo LIMIT ?", LARGE_MODEL, after, _PAGE):
        yield _from_rows(rows)
        after = rows[-1][0]


def large_model_in_use(settings: Settings) -> str | None:
    """Return the large model's id, if a home folder has a catalog that has it on."""
    with closing(Database(settings, create=False)) as db:
        return LARGE_MODEL if is_on(db) else None
