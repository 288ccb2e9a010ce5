"""Saying so when a job needs the packages that a device is spared."""

from importlib.util import find_spec

from edge.errors import EdgetagError


def need(job: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise EdgetagError(f"{job} needs more packages; in edgetag's source folder, run: pip install '.[hub]'")
