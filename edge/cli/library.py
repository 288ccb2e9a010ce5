"""The commands for the hub's library of originals, and its trash."""

from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import Home, Json, engine_of, wants_json
from edge.cli.output import note, print_json, print_table, printable, progress_bar, report
from edge.errors import UsageError
from edge.util.wording import counted

if TYPE_CHECKING:
    from edge.originals.verifying import VerifyReport

library_app = typer.Typer(help="On the hub: start the library of originals anew.", no_args_is_help=True)
trash_app = typer.Typer(help="On the hub: list, restore or delete removed originals.", no_args_is_help=True)


def _tell(found: "VerifyReport") -> None:
    damaged = f", and {len(found.problems):,} damaged or gone" if found.problems else ""
    note(f"{counted(found.sound, 'file')} sound{damaged}.")
    if found.unknown:
        note(
            f"The library also has {counted(found.unknown, 'file')} that the catalog does not list."
            " `scan` its folder to show them."
        )


def verify(context: typer.Context, json: Json = False, home: Home = None) -> None:
    """On the hub: read the library again, and have damaged files fetched from the devices that have them."""
    from edge.sync.status import library_status

    engine = engine_of(context)
    if not library_status(engine.settings):
        raise UsageError(f"{engine.settings.home} has no library; run this on the hub")
    with progress_bar("Verifying") as show:
        found = engine.verify(show)
    for problem in found.problems:
        report(problem)
    if wants_json(context):
        print_json([vars(found) | {"problems": [problem._asdict() for problem in found.problems]}])
    _tell(found)
    raise typer.Exit(1 if found.problems else 0)


@library_app.command()
def reset(context: typer.Context, home: Home = None) -> None:
    """Take the library folder as it now is, after its drive was lost. Devices send again what it lacks."""
    engine = engine_of(context)
    _tell(engine.reset_library())
    note(f"The library is {printable(engine.settings.library_folder)}.")


@trash_app.command("list")
def list_trash(context: typer.Context, json: Json = False, home: Home = None) -> None:
    """Show the removed photos, and the earlier versions of files."""
    entries = engine_of(context).trash()
    if wants_json(context):
        print_json(each._asdict() for each in entries)
        return
    rows = (
        (
            each.number,
            "removed" if each.photo_id else "replaced",
            each.kept_until.date() if each.kept_until else "",
            ", ".join(map(str, each.former_paths)),
        )
        for each in entries
    )
    print_table(("Number", "Why", "Kept until", "Files"), rows)
    if not entries:
        note("The trash is empty.")


@trash_app.command()
def restore(
    context: typer.Context,
    numbers: Annotated[
        list[int] | None, typer.Argument(metavar="NUMBER...", help="As `trash list` shows them.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every removed photo.")] = False,
    home: Home = None,
) -> None:
    """Bring photos back, with their tags, stars, dates and places."""
    engine = engine_of(context)
    if not numbers and not everything:
        raise UsageError("give the numbers that `edgetag trash list` shows, or --all")
    paths = engine.restore_from_trash(*numbers or (), all_photos=everything)
    for path in paths:
        print(printable(path))
    note(f"Restored {counted(len(paths), 'file')}.")
    if paths:
        note("A device that still has a removed photo lists it again once you `scan` that file there, by its name.")


@trash_app.command()
def empty(
    context: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    home: Home = None,
) -> None:
    """Delete all that is in the trash, for good."""
    engine = engine_of(context)
    files = counted(sum(len(each.paths) for each in engine.trash()), "file")
    if engine.trash() and not yes:
        typer.confirm(f"Delete {files} for good?", abort=True, err=True)
    engine.empty_trash()
    note(f"Deleted {files}.")
