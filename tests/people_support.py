"""Photos with faces, from LFW, and faces without photos."""

import csv
from datetime import datetime, timedelta

import numpy as np
from PIL import Image

from edge.catalog import edits
from edge.people import edits as face_edits
from edge.people.records import Face, FaceAnalysis, FaceModel
from edge.records import Box
from tests.support import catalog_of, observation
from tools.sample_day import exif_for

MODEL = FaceModel("0" * 12, 0.58, 0.62)


class Portraits:
    def __init__(self, data):
        self._folder, self._files = data / "faces/lfw", {}
        with (self._folder / "labels.csv").open() as file:
            for row in csv.DictReader(file):
                self._files.setdefault(row["identity"], []).append(row["file"])

    def image(self, person, shot):
        return Image.open(self._folder / list(self._files.values())[person][shot])

    def write(self, folder, person, shots):
        folder.mkdir(parents=True, exist_ok=True)
        for shot in shots:
            taken = datetime(2025, 6, 1 + person, 12) + timedelta(minutes=shot)
            self.image(person, shot).save(folder / f"{person}-{shot}.jpg", exif=exif_for(taken, None), quality=90)
        return [folder / f"{person}-{shot}.jpg" for shot in shots]


def vector_of(person, shot, noise=0.6):
    values = np.random.default_rng(person).normal(size=64) + noise * np.random.default_rng([person, shot, 1]).normal(
        size=64
    )
    return np.rint(values * 127 / np.abs(values).max()).astype(np.int8).tobytes()


def with_faces(shot, *people, model=MODEL, quality=1, noise=0.6):
    seen = observation((shot, people), 1_749_900_000 + 60 * shot)
    boxes = (Box(0.1 + 0.2 * at, 0.5, 0.1, 0.1) for at in range(len(people)))
    found = (
        Face(box, quality, vector_of(each, shot, noise), b"\xff\xd8\xff")
        for box, each in zip(boxes, people, strict=True)
    )
    return seen._replace(analyses={**seen.analyses, "faces": FaceAnalysis(model, tuple(found))})


def switch_on(*engines, model=MODEL):
    for engine in engines:
        with catalog_of(engine) as db, db.writing():
            edits.record(db, [face_edits.switches_edit(face_edits.FaceSettings(model.id, model.id))])


def people_in(engine):
    return [photo.people for photo in engine.photos()]


def files_holding(trace, *folders):
    return [path for folder in folders for path in folder.rglob("*") if path.is_file() and trace in path.read_bytes()]
