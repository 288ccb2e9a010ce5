"""The model packs on this device: finding, checking, adding and exporting them."""

import hashlib
import logging
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from edge.errors import EdgetagError, UsageError
from edge.settings import DEFAULT_MODEL, LARGE_MODEL, RUNTIMES
from edge.util.extras import is_installed
from edge.util.storage import build_once, locked, staged
from edge.vision.manifest import MANIFEST, SHIPPED, Manifest, read_manifest, sha256_of

SUFFIX_OF_RUNTIME = {"litert": ".tflite", "onnx": ".onnx"}
LIBRARIES_OF_RUNTIME = {"litert": ("ai_edge_litert", "tflite_runtime"), "onnx": ("onnxruntime",)}
LABELS, CLASSIFIER = "labels.txt", "classifier.npz"
BRANCH_FILE = SHIPPED / DEFAULT_MODEL / "branch.npz"
_BRANCH_PREFIX = "branch-"

_log = logging.getLogger(__name__)


@cache
def branch_stem() -> str:
    """Return what the default pack's files for this release's branch are called."""
    return _BRANCH_PREFIX + sha256_of(BRANCH_FILE)[:8]


@dataclass(frozen=True)
class Pack:
    folder: Path
    manifest: Manifest

    @property
    def model_id(self) -> str:
        """What its vectors are marked with. A user's model that is retrained under its old id gets a new mark."""
        if self.manifest.id in (DEFAULT_MODEL, LARGE_MODEL):
            return self.manifest.id
        inputs = (self.manifest.mean, self.manifest.std, self.manifest.channels, self.manifest.side_px)
        hashes = [self.manifest.files[name] for name in self.networks.values()]
        return f"{self.manifest.id}@{hashlib.sha256(repr((inputs, hashes)).encode()).hexdigest()[:8]}"

    @property
    def networks(self) -> dict[str, str]:
        """File name by runtime, the faster runtime first."""
        return {
            runtime: name
            for runtime in RUNTIMES
            for name in self.manifest.files
            if name.lower().endswith(SUFFIX_OF_RUNTIME[runtime])
            if not (self.manifest.id == DEFAULT_MODEL and name.startswith(_BRANCH_PREFIX))
        }

    @property
    def has_branch(self) -> bool:
        """Whether it is the default pack, and was built for this release's branch."""
        return self.manifest.id == DEFAULT_MODEL and f"{branch_stem()}.onnx" in self.manifest.files

    @property
    def runnable(self) -> list[str]:
        """Those of its runtimes that are installed here."""
        return [runtime for runtime in self.networks if any(map(is_installed, LIBRARIES_OF_RUNTIME[runtime]))]

    def network(self, runtime: str | None) -> Path:
        if runtime is not None and runtime not in self.networks:
            raise UsageError(f"the pack {self.manifest.id} has no file for the `runtime` {runtime!r} in config.toml")
        return self.file(self.networks[runtime or next(iter(self.runnable or self.networks))])

    def file(self, name: str) -> Path:
        """Return one of the pack's files, checked against its hash: SD cards corrupt files silently."""
        path = self.folder / name
        if not path.is_file() or sha256_of(path) != self.manifest.files.get(name):
            raise EdgetagError(
                f"{path} is missing or does not match its SHA-256. "
                f"`edgetag models fetch` repairs the default pack, and `edgetag models enable {LARGE_MODEL}` that one; "
                "add any other again from a good copy."
            )
        return path

    def verify(self) -> None:
        for name in self.manifest.files:
            self.file(name)


def read_pack(folder: Path) -> Pack:
    manifest = read_manifest(folder)
    if manifest.id == DEFAULT_MODEL:
        # The head comes with this release of edgetag, so the thresholds must be this release's too.
        manifest = replace(read_manifest(SHIPPED / DEFAULT_MODEL), files=manifest.files)
    return Pack(folder, manifest)


def installed_packs(models: Path) -> list[Pack]:
    return [read_pack(path.parent) for path in sorted(models.glob(f"[!.]*/{MANIFEST}"))]


def _can_build() -> bool:
    return is_installed("ai_edge_litert", "onnx", "safetensors")


def _with_branch(pack: Pack) -> Pack:
    """Build an earlier release's pack again from its own files. On a full or read-only disk it serves as it is."""
    try:
        build_once(pack.folder, "edge.vision.build", lambda folder: folder.exists() and read_pack(folder).has_branch)
    except (EdgetagError, OSError) as error:
        _log.warning("Photos get fewer tags, since the model pack could not be brought up to date: %s", error)
    return read_pack(pack.folder)


def find_pack(models: Path, pack_id: str) -> Pack:
    """Find an installed pack by its id. The default pack is downloaded and built if it is not there yet."""
    if pack_id == LARGE_MODEL:
        raise UsageError(f"{LARGE_MODEL} cannot be the `model`; `edgetag models enable {LARGE_MODEL}` adds it to that")
    if pack_id == DEFAULT_MODEL and not (models / pack_id).exists():
        if not _can_build():
            raise EdgetagError(
                "no model pack is installed, and this platform lacks the libraries that build one. "
                "Run `edgetag models export DIR` on a computer, copy DIR here, and run `edgetag models add DIR`."
            )
        build_once(models / pack_id, "edge.vision.build")
    if not (models / pack_id / MANIFEST).is_file():
        raise UsageError(
            f"the `model` {pack_id!r} is not installed; see `edgetag models list` and `edgetag models add`"
        )
    pack = read_pack(models / pack_id)
    return _with_branch(pack) if pack_id == DEFAULT_MODEL and not pack.has_branch and _can_build() else pack


def remove_if_damaged(folder: Path) -> None:
    if folder.exists():
        try:
            read_pack(folder).verify()
        except (EdgetagError, FileNotFoundError):
            shutil.rmtree(folder)


def fetch_default_pack(models: Path) -> Pack:
    """Install the default pack, replacing one that is damaged."""
    remove_if_damaged(models / DEFAULT_MODEL)
    return find_pack(models, DEFAULT_MODEL)


def pack_to_add(folder: Path) -> Pack:
    """Read a folder as an exported pack, or as a user's own classifier, whose files are then listed and hashed."""
    if not (folder / MANIFEST).is_file():
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder")
        raise UsageError(
            f"{folder} has no {MANIFEST}. For your own classifier, put one beside the model file and {LABELS}:\n"
            '{"id": "my-birds", "licence": "MIT", "mean": [127.5, 127.5, 127.5], "std": [127.5, 127.5, 127.5], '
            '"output": "logits"}'
        )
    pack = read_pack(folder)
    if pack.manifest.id not in (DEFAULT_MODEL, LARGE_MODEL):
        if pack.manifest.output == "embedding":
            raise UsageError(f'{folder / MANIFEST}: `output` must be "logits" or "probabilities"')
        if not (folder / LABELS).is_file():
            raise UsageError(f"{folder} has no {LABELS}: one name a line, in the order of the model's outputs")
        if not pack.manifest.files:
            networks = [path for path in folder.iterdir() if path.suffix.lower() in SUFFIX_OF_RUNTIME.values()]
            files = {path.name: sha256_of(path) for path in [*sorted(networks), folder / LABELS]}
            pack = Pack(folder, replace(pack.manifest, files=files))
    if not pack.networks:
        raise UsageError(f"{folder} has no .tflite or .onnx file")
    return pack


def _copy_files(pack: Pack, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for name in pack.manifest.files:
        shutil.copyfile(pack.file(name), target / name)
    pack.manifest.save(target)


def install_pack(pack: Pack, models: Path) -> None:
    with locked(models), staged(models / pack.manifest.id) as draft:
        _copy_files(pack, draft)
        read_manifest(draft)  # refuses a file name that could not be read back


def export_pack(pack: Pack, target: Path) -> None:
    if any(target.glob("*")) and not ((target / MANIFEST).is_file() and read_manifest(target).id == pack.manifest.id):
        raise UsageError(f"{target} holds other files; name a new or empty folder")
    _copy_files(pack, target)
