"""Makers of photos and observations, shared by the tests."""

import hashlib
import itertools
import json
import os
import shutil
import subprocess
from contextlib import closing
from datetime import datetime
from functools import cache
from pathlib import Path

import pillow_heif
import pytest

from edge.catalog.analyses import IMAGE
from edge.catalog.feature import Features
from edge.features import FEATURES, open_catalog
from edge.ingest.analysis import Observation
from edge.media.reading import open_photo
from edge.records import Embedding, ImageAnalysis, Metadata, PhotoFile, Position, Prediction, Stamp
from edge.sync.payloads import LearnedPayload, rejecting
from edge.util.times import to_seconds
from tools.sample_day import exif_for, sample_picture
from tools.simulated import import_all

OSAKA = (34.6539, 135.5165)
PARIS = (48.8584, 2.2945)
LYON = (45.7640, 4.8357)
MONACO = (43.7325, 7.4190)

CAT, COFFEE, ROCKET = "chelsea.png", "coffee.png", "rocket.jpg"

_shots = itertools.count()
picture = cache(sample_picture)


def unavailable(reason):
    """A test that cannot run is skipped on a laptop, but must not pass unnoticed in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    return shutil.which(name) or unavailable(f"{name} is not installed")


def write_photo(path, taken=None, spot=None, *, offset=None, camera="Sample", subject=CAT, orientation=None, **options):
    """Each call gives other pixels, so each is another photo."""
    image, shot = picture(subject).copy(), next(_shots)
    image.paste((shot % 16 * 16, shot // 16 % 16 * 16, shot // 256 % 16 * 16), (0, 0, 16, 16))
    exif = exif_for(datetime.fromisoformat(taken) if taken else None, spot, offset, camera)
    if orientation:
        exif[0x0112] = orientation
    pillow_heif.register_heif_opener()
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, exif=exif.tobytes(), **options)
    return path


def observation(name, wall, spot=None, offset_s=None, camera="a", concepts=(), kind="wall", keywords=(), **more):
    """A photo without a file, for tests of events that need hundreds."""
    seconds = to_seconds(datetime.fromisoformat(wall)) if isinstance(wall, str) else wall
    digest = hashlib.sha256(str(name).encode())
    stamp = Stamp("exif", seconds, kind, offset_s)
    metadata = Metadata(
        digest.hexdigest()[:32], digest.digest(), stamp, spot and Position(*spot), 4, 3, camera, keywords, **more
    )
    shown = tuple(Prediction(concept, 0.9, True) for concept in concepts)
    analysis = ImageAnalysis(
        "mobilenetv3", "made up", Embedding("mobilenetv3", 1.0, bytes(1280)), b"\xff\xd8\xff", shown
    )
    return Observation(PhotoFile(Path(f"/made-up/{name}.jpg"), ""), metadata, {IMAGE: analysis})


def enter(engine, *observations):
    """Import photos without files, and return their ids."""
    import_all(engine.settings, observations)
    return [each.metadata.id for each in observations]


def catalog_of(engine):
    """Open the engine's catalog as another process would, for a `with` block."""
    return closing(open_catalog(engine.settings))


def sql_rows(engine, sql):
    with catalog_of(engine) as db:
        return db.rows(sql)


def sql_value(engine, sql):
    with catalog_of(engine) as db:
        return db.value(sql)


def received(name, content):
    """Check something learned as a device does when the hub sends it."""
    with rejecting():
        return LearnedPayload(name, json.loads(json.dumps(content))).checked_content(Features(FEATURES))


def exiftool(*arguments):
    command = [program("exiftool"), "-q", "-overwrite_original", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def grouping(engine):
    """The events as lists of file names without their suffix."""
    names = {photo.id: photo.path.stem for photo in engine.photos()}
    return [[names[photo] for photo in event.photos] for event in engine.events()]


def sync_all(*devices):
    """Sync each device twice, so that each has heard of all the others' edits."""
    for device in (*devices, *devices):
        assert device.sync().problems == []


def read(path, **sidecars):
    with open_photo(PhotoFile(path, "", **sidecars)) as photo:
        return photo.metadata, photo.decode(224) if photo.decode else None
