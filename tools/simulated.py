"""Filling a catalog with photos that have no files, for tests and benchmarks that need thousands."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from edge.catalog.analyses import IMAGE
from edge.features import open_catalog
from edge.ingest.analysis import Observation, analyze_file
from edge.ingest.scanned_photos import import_file
from edge.records import ImageAnalysis, PhotoFile
from edge.settings import Settings
from edge.tags.image_model import ImageModel


def observe_files(paths: Iterable[Path]) -> list[Observation]:
    """Read and analyze real files, with the default model. Those that cannot be read are left out."""
    models = {IMAGE: ImageModel(Settings())}
    results = (analyze_file(PhotoFile(path, ""), models) for path in paths)
    return [result for result in results if isinstance(result, Observation)]


def image_of(observation: Observation) -> ImageAnalysis:
    return cast(ImageAnalysis, observation.analyses[IMAGE])


def with_image(observation: Observation, **changed: Any) -> Observation:
    """Return an observation with these fields of its image analysis changed."""
    return observation._replace(analyses={**observation.analyses, IMAGE: replace(image_of(observation), **changed)})


def as_another(observation: Observation, path: str, **changed: Any) -> Observation:
    """Return an observation as that of another file, with these fields of its metadata changed."""
    return Observation(PhotoFile(Path(path), ""), replace(observation.metadata, **changed), observation.analyses)


def import_all(settings: Settings, observations: Iterable[Observation]) -> None:
    """Import observations in one transaction. Their events are left to whoever reads the catalog next."""
    with closing(open_catalog(settings)) as db, db.writing():
        for observation in observations:
            import_file(db, observation)
