"""The packages that edgetag can run without, and what it then lacks."""

import sys
from importlib.util import find_spec
from typing import Literal

from edge.errors import EdgetagError

Extra = Literal["onnx", "server", "learn", "maps"]

# These are installed everywhere but on Termux. By module, with what `doctor` says without it.
LOSS_WITHOUT = {
    "pyexiv2": "metadata is read by Pillow, without maker notes or most RAW formats",
    "pillow_heif": "HEIC photos cannot be read",
    "pillow_jxl": "JPEG XL photos cannot be read",
    "av": "videos are reported as unreadable",
    "tzfpy": "time zones are not looked up from positions",
    "inotify_simple": "folders are polled",
}
_FOR_MODELS = ("ai_edge_litert", "tflite_runtime", "onnx", "safetensors")
_FOR_THE_PAGE = ("a2wsgi", "jinja2", "python_multipart", "segno", "starlette", "uvicorn", "wsgidav", "zipstream")
MODULES_OF_EXTRA: dict[Extra, tuple[str, ...]] = {
    "onnx": ("onnxruntime", "sentencepiece"),
    "server": ("amqtt", "cryptography", "psutil", "pybase64", *_FOR_THE_PAGE),
    "learn": ("dateutil", "networkx", "pycrfsuite", "sklearn"),
    "maps": ("osmium",),
}
OPTIONAL_MODULES = {*LOSS_WITHOUT, *_FOR_MODELS, *(name for names in MODULES_OF_EXTRA.values() for name in names)}


class MissingExtraError(EdgetagError):
    """A job needs packages that are not installed."""

    def __init__(self, job: str, extra: Extra) -> None:
        again = f"the `tools/install` that you ran before, with `--with {extra}`"
        installer = "`sudo tools/install hub`" if extra == "server" else again
        advice = f"In edgetag's source folder, run `pip install '.[{extra}]'`, or {installer}"
        if sys.platform == "android":
            advice = "`tools/install-termux` installs those that there are for Android"
        super().__init__(f"{job} needs more packages. {advice}")


def is_installed(*modules: str) -> bool:
    """Whether all of these optional packages are here. They are not imported."""
    assert set(modules) <= OPTIONAL_MODULES
    return all(map(find_spec, modules))


def need(job: str, extra: Extra) -> None:
    """Raise an error that says how to get an extra, unless it is installed."""
    if not is_installed(*MODULES_OF_EXTRA[extra]):
        raise MissingExtraError(job, extra)
