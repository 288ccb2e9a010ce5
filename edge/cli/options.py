"""The options that every command shares, and the engine that they lead to."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.output import note, printable

if TYPE_CHECKING:
    from edge.engine import Engine
    from edge.settings import Settings


def _remember(context: typer.Context, option: typer.CallbackParam, value: object) -> object:
    # So that an option means the same before the command's name as after it.
    if value:
        context.meta[str(option.name)] = value
    return value


Home = Annotated[
    Path | None,
    typer.Option(
        callback=_remember,
        metavar="DIR",
        help="Where the catalog and config.toml are. Else EDGETAG_HOME, else your data folder.",
    ),
]
Json = Annotated[bool, typer.Option("--json", callback=_remember, help="Print JSON Lines and nothing else.")]
Verbose = Annotated[bool, typer.Option("--verbose", callback=_remember, help="Log each step on stderr.")]
EventName = Annotated[
    str, typer.Argument(metavar="EVENT", help="An event's id, or the id or path of one of its photos.")
]
PhotoNames = Annotated[list[str], typer.Argument(metavar="PHOTO...", help="Ids or paths.")]

Xmp = Annotated[
    bool | None,
    typer.Option("--xmp/--no-xmp", help="Write tags and the event to XMP sidecars. Else as in config.toml."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="List the sidecars that would change, and change none.")]
Gpx = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", readable=False, help="Place photos from this track. May be repeated."),
]
Fixed = Annotated[bool, typer.Option("--fixed", help="These are from a fixed camera, and make events of their own.")]


def wants_json(context: typer.Context) -> bool:
    return bool(context.meta.get("json"))


def settings_of(context: typer.Context) -> "Settings":
    """Read the command's settings, and start showing the log."""
    from edge.cli.logs import show_log
    from edge.settings import Settings

    show_log(verbose=bool(context.meta.get("verbose")))
    context.ensure_object(dict)["home"] = context.meta.get("home")
    return Settings.load(context.meta.get("home"))


def tune_allocator(*, one_heap: bool = False) -> None:
    """Have glibc give large blocks back to the system.

    Left to itself, glibc keeps the memory of the largest photo that it has seen, several times over. Blocks the size of
    an ordinary JPEG are kept, since asking the kernel for each anew takes a tenth of a scan. The threads of a watch
    or a hub are seldom busy together, so they share one heap, which saves 10 MB or more.
    """
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, arena_max = -1, -3, -8
        ctypes.CDLL(None).mallopt(trim_threshold, 8_000_000)
        ctypes.CDLL(None).mallopt(mmap_threshold, 5_000_000)
        if one_heap:
            ctypes.CDLL(None).mallopt(arena_max, 1)


def engine_of(context: typer.Context, **options: object) -> "Engine":
    """Open the command's engine, which is closed when it ends.

    Only a command that changes something creates a catalog.
    """
    # Modules live for ever, and looking for garbage among them would take a tenth of a short command's time.
    gc.disable()
    from edge.catalog.connection import CATALOG_FILE
    from edge.engine import Engine

    gc.freeze()
    gc.enable()
    tune_allocator()
    engine = context.with_resource(Engine(settings_of(context).overridden(**options), create=False))

    def note_absent_catalog() -> None:
        if not (engine.settings.home / CATALOG_FILE).exists():
            note(f"There is no catalog in {printable(engine.settings.home)}. A scan makes one; or check --home.")

    context.call_on_close(note_absent_catalog)
    return engine
