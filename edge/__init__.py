"""Tag photos on the device that takes them, and group them into labelled events.

>>> from edge import Engine
>>> with Engine() as engine:
...     engine.scan("~/Pictures")
...     for event in engine.events():
...         print(event.title)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edge.engine import Engine
    from edge.errors import EdgetagError
    from edge.records import Event, EventUpdate, Frame, Notice, Photo, PhotoUpdate, Problem, Tag
    from edge.settings import Settings

__all__ = [
    "EdgetagError",
    "Engine",
    "Event",
    "EventUpdate",
    "Frame",
    "Notice",
    "Photo",
    "PhotoUpdate",
    "Problem",
    "Settings",
    "Tag",
]

_MODULE_OF = {
    "EdgetagError": "errors",
    "Engine": "engine",
    "Settings": "settings",
    **dict.fromkeys(["Event", "EventUpdate", "Frame", "Notice", "Photo", "PhotoUpdate", "Problem", "Tag"], "records"),
}


def __getattr__(name: str) -> Any:
    # Resolved on first use, so that `edgetag --help` does not wait for NumPy.
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'edge' has no attribute {name!r}")
    return getattr(import_module(f"edge.{_MODULE_OF[name]}"), name)
