"""The command's entry point: its subcommands, and how errors become messages and exit codes."""

import io
import os
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from edge.cli import (
    backup,
    browse,
    clock,
    date_and_place,
    doctor,
    edit,
    hub,
    learn,
    library,
    models,
    people,
    places,
    review,
    scan,
    search,
    sidecars,
    sync,
    watch,
)
from edge.cli.options import Home, Json, Verbose
from edge.cli.output import note, printable
from edge.errors import EdgetagError, UsageError, unexpected
from edge.util.storage import cause_of

# Plain help: the formatted kind takes longer to import than everything else in `--help` together.
app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(scan.scan)
app.command()(watch.watch)
app.command()(browse.events)
app.command(context_settings={"ignore_unknown_options": True})(search.search)
app.command()(browse.trips)
app.command()(browse.status)
app.command()(browse.export)
app.command()(backup.backup)
app.command()(backup.restore)
app.command()(edit.star)
app.command()(edit.unstar)
app.command()(edit.undo)
app.command()(learn.train)
app.command()(review.review)
app.command()(learn.evaluate)
app.command()(learn.recluster)
app.command()(doctor.doctor)
app.command()(hub.pair)
app.command()(hub.unpair)
app.command("originals")(hub.choose_originals)
app.command()(library.verify)
app.command()(sync.join)
app.command()(sync.sync)
app.add_typer(hub.hub_app, name="hub")
date_and_place.add_commands()
app.add_typer(browse.photos_app, name="photos")
app.add_typer(library.library_app, name="library")
app.add_typer(library.trash_app, name="trash")
app.add_typer(edit.event_app, name="event")
app.add_typer(edit.tag_app, name="tag")
app.add_typer(clock.clock_app, name="clock")
app.add_typer(people.people_app, name="people")
app.add_typer(places.places_app, name="places")
app.add_typer(sidecars.xmp_app, name="xmp")
app.add_typer(models.models_app, name="models")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"edgetag {version('edgetag')}")
        raise typer.Exit


@app.callback()
def options(
    home: Home = None,
    json: Json = False,
    verbose: Verbose = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Tag photos on this device, and group them into labelled events. Start with `edgetag scan FOLDER`."""


def _explain_unexpected(error: Exception, used: dict[str, Path | None]) -> str:
    """Word an unexpected error for the person who ran the command.

    A damaged catalog can fail in any way at all, so look for damage before blaming the code.
    """
    from edge.catalog.connection import CATALOG_FILE
    from edge.catalog.integrity import verify
    from edge.settings import default_home

    catalog = (used.get("home") or default_home()).expanduser() / CATALOG_FILE
    with suppress(OSError):
        try:
            if "home" in used:
                verify(catalog)
        except EdgetagError as damage:
            return str(damage)
    return (
        f"{unexpected(error)}. That is a fault in edgetag, or damage to {catalog} that no check finds."
        " Set EDGETAG_DEBUG=1 to see where it happened"
    )


def run() -> None:
    for library_threads in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(library_threads, "1")  # photos are spread over the cores already
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")  # which would round each large array up to 2 MB
    warnings.filterwarnings("ignore", module="PIL")  # about metadata, which is read elsewhere
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a letter that the locale lacks
    used: dict[str, Path | None] = {}
    try:
        sys.exit(app(prog_name="edgetag", standalone_mode=False, obj=used))
    except typer.TyperException as error:
        # Printed here rather than by typer, since it may quote an argument that holds a password.
        message = error.format_message()
        note(message if message.startswith("Usage") else f"edgetag: {message}\nAdd --help to see how it is used.")
        sys.exit(error.exit_code)
    except (EdgetagError, OSError) as error:
        cause = f"{error.filename}: {cause_of(error)}" if isinstance(error, OSError) and error.filename else str(error)
        note("edgetag: " + "\n".join(map(printable, cause.split("\n"))))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except Exception as error:
        if os.environ.get("EDGETAG_DEBUG"):
            raise
        note(f"edgetag: {printable(_explain_unexpected(error, used))}")
        sys.exit(1)
