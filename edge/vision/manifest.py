"""A pack's manifest.json: what the model is, what to feed it, and when to believe it."""

import hashlib
import json
import re
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from edge.errors import UsageError
from edge.util.checked import between, checked, length, matching

MANIFEST = "manifest.json"
FORMAT = 1
MAX_MANIFEST_BYTES = 1_000_000
SHIPPED = Path(str(resources.files("edge.models")))

AnyManifest = TypeVar("AnyManifest", bound=Struct)
# A type's last annotation is what to tell someone who is wrong.
Means = Annotated[tuple[float, ...], length(3, 3), "three numbers"]
Spreads = Annotated[tuple[Annotated[float, Meta(gt=0)], ...], length(3, 3), "three numbers above 0"]
Channels = Annotated[Literal["RGB", "BGR"], '"RGB" or "BGR"']
Threshold = Annotated[float, Meta(gt=0, le=1), "a number above 0 and at most 1"]
_PlainName = Annotated[str, matching(r"\w[\w. +()-]{0,99}")]  # it becomes a path, and may not climb out of its folder


class Manifest(Struct, frozen=True, forbid_unknown_fields=True):
    """The contents of a model pack's manifest.json."""

    id: Annotated[_PlainName, "a short name without slashes"]
    licence: str
    # The model is fed (pixel - mean) / std, for pixels of 0 to 255 in the order given by `channels`.
    mean: Means
    std: Spreads
    channels: Channels = "RGB"
    side_px: Annotated[int, between(8, 1024)] | None = None  # needed only when the model file leaves its size open
    output: Annotated[Literal["logits", "probabilities", "embedding"], '"logits" or "probabilities"'] = "logits"
    threshold: Threshold = 0.5
    thresholds: dict[str, Threshold] = msgspec.field(default_factory=dict)  # by tag, where it differs
    files: Annotated[dict[_PlainName, str], "file names with their SHA-256"] = msgspec.field(default_factory=dict)
    source: dict[str, Any] = msgspec.field(default_factory=dict)
    format: int = FORMAT

    def save(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(manifest_text(self))


def manifest_text(manifest: Struct) -> str:
    return json.dumps(msgspec.to_builtins(manifest), indent=2) + "\n"


def read_json(path: Path, wanted: type[AnyManifest]) -> AnyManifest:
    """Read a manifest of any kind. A mistake in it is told with its key."""
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise UsageError(f"{path}: larger than {MAX_MANIFEST_BYTES:,} bytes")
    try:
        values = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: not valid JSON: {error}") from None
    if isinstance(values, dict) and values.get("format", FORMAT) != FORMAT:
        raise UsageError(f"{path}: `format` must be {FORMAT} (a higher one needs a newer edgetag)")
    try:
        return checked(values, wanted)
    except ValueError as error:
        for field in msgspec.structs.fields(wanted):
            advice = getattr(field.type, "__metadata__", [None])[-1]
            if isinstance(advice, str) and re.match(rf"`{field.name}\b", str(error)):
                raise UsageError(f"{path}: `{field.name}` must be {advice}") from None
        raise UsageError(f"{path}: {error}. Its keys are {', '.join(wanted.__struct_fields__)}") from None


def read_manifest(folder: Path) -> Manifest:
    return read_json(folder / MANIFEST, Manifest)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
