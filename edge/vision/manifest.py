"""A pack's manifest.json: what the model is, what to feed it, and when to believe it."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields
from importlib import resources
from pathlib import Path
from typing import Any

from edge.errors import UsageError

MANIFEST = "manifest.json"
FORMAT = 1
MAX_MANIFEST_BYTES = 1_000_000
SHIPPED = Path(str(resources.files("edge.models")))


@dataclass(frozen=True)
class Manifest:
    id: str
    licence: str
    # The model is fed (pixel - mean) / std, for pixels of 0 to 255 in the order given by `channels`.
    mean: list[float]
    std: list[float]
    channels: str = "RGB"
    side_px: int | None = None  # needed only when the model file leaves its input size open
    output: str = "logits"
    threshold: float = 0.5
    thresholds: dict[str, float] = field(default_factory=dict)  # by tag, where it differs
    files: dict[str, str] = field(default_factory=dict)  # name -> SHA-256
    source: dict[str, str] = field(default_factory=dict)
    format: int = FORMAT

    def save(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps(asdict(self), indent=2) + "\n")


def _is_triple(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 3 and all(type(item) in (int, float) for item in value)


def is_share(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value <= 1


def _is_plain_name(value: Any) -> bool:
    # Ids and file names become paths, so they may not climb out of their folder.
    return isinstance(value, str) and re.fullmatch(r"\w[\w. +()-]{0,99}", value) is not None


RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "id": (_is_plain_name, "a short name without slashes"),
    "licence": (lambda value: isinstance(value, str), "text"),
    "mean": (_is_triple, "three numbers"),
    "std": (lambda value: _is_triple(value) and min(value) > 0, "three numbers above 0"),
    "channels": (lambda value: value in ("RGB", "BGR"), '"RGB" or "BGR"'),
    "side_px": (lambda value: value is None or (type(value) is int and 8 <= value <= 1024), "8 to 1024"),
    "output": (
        lambda value: value in ("logits", "probabilities", "embedding"),
        '"logits" or "probabilities"',
    ),
    "threshold": (is_share, "a number above 0 and at most 1"),
    "thresholds": (
        lambda value: isinstance(value, dict) and all(map(is_share, value.values())),
        "an object of numbers above 0 and at most 1",
    ),
    "files": (lambda value: isinstance(value, dict) and all(map(_is_plain_name, value)), "an object of file names"),
    "source": (lambda value: isinstance(value, dict), "an object"),
    "format": (lambda value: value == FORMAT, f"{FORMAT} (a higher one needs a newer edgetag)"),
}


def read_object(path: Path, rules: Mapping[str, tuple[Callable[[Any], bool], str]]) -> dict[str, Any]:
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise UsageError(f"{path}: larger than {MAX_MANIFEST_BYTES:,} bytes")
    try:
        values = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(values, dict):
        raise UsageError(f"{path}: must hold one JSON object")
    for key, value in values.items():
        if key not in rules:
            raise UsageError(f"{path}: unknown key `{key}`; the keys are {', '.join(rules)}")
        accepts, wanted = rules[key]
        if not accepts(value):
            raise UsageError(f"{path}: `{key}` must be {wanted}")
    return values


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    values = read_object(path, RULES)
    for item in fields(Manifest):
        if item.name not in values and item.default is MISSING and item.default_factory is MISSING:
            raise UsageError(f"{path}: `{item.name}` is missing; it must be {RULES[item.name][1]}")
    return Manifest(**values)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
