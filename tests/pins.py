"""A feature that no release has: the worked example of docs/architecture.md, with one of each declaration."""

from typing import NamedTuple

from msgspec import Struct

from edge.catalog import analyses
from edge.catalog.feature import Analyzer, EditKind, Feature, Job
from edge.records import Embedding
from edge.util.checked import checked


class Colour(NamedTuple):
    version: str
    values: bytes


class ColourModel:
    version = "1"

    def analyze(self, picture):
        return Colour(self.version, bytes(picture.reduced(32).mean(axis=(0, 1)).astype("uint8")))


class _Fields(Struct):
    colour: tuple[str, bytes] | None = None


def _store(db, photo, colour):
    analyses.set_embedding(db, photo, Embedding("colour", 1, colour.values))
    return True


def _to_fields(db, photo, in_full):
    values = db.value("SELECT vector FROM embeddings WHERE photo = ? AND model = 'colour'", photo)
    return {"colour": (analyses.versions_of(db, photo)["colour"], values)} if values and in_full else {}


def _from_fields(db, record):
    colour = checked(record, _Fields).colour
    return Colour(*colour) if colour else None


def _count_pins(db, cursor):
    db.set_meta("pins", str(db.value("SELECT count(*) FROM edits WHERE kind = 'pin' AND NOT undone")))


PINS = Feature(
    analyzers=[Analyzer("colour", lambda db: ColourModel(), _store, _to_fields, _from_fields)],
    jobs=[Job("pins", _count_pins, inputs=["edit pin"])],
    edit_kinds=[EditKind("pin", describe=lambda edits: "pinning a photo", subject=lambda edit: "pin")],
)
