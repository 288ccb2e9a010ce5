"""`edgetag backup` and `edgetag restore`."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.options import Home, settings_of
from edge.cli.output import note, printable
from edge.util.wording import joined

File = Annotated[Path, typer.Argument(metavar="FILE", readable=False)]


def backup(context: typer.Context, file: File, home: Home = None) -> None:
    """Save the catalog, the keys and the settings as one file, safely, even during a scan."""
    from edge.maintenance.backups import back_up
    from edge.util.storage import expanded

    # Without an engine, which would first migrate an earlier release's catalog.
    folder, target = settings_of(context).home, expanded(file).resolve()
    back_up(folder, target)
    note(f"Checked the catalog, and saved it as {printable(file)}. It holds any keys, so keep it to yourself.")
    if target.stat().st_dev == folder.stat().st_dev:
        note("That is on the same disk as the catalog. If you meant another, check that it is mounted.")


def restore(
    context: typer.Context,
    file: File,
    replace: Annotated[
        bool, typer.Option("--replace", help="Even if the catalog here is another, with photos.")
    ] = False,
    home: Home = None,
) -> None:
    """Put a backup in the catalog's place. What it replaces is moved aside."""
    from edge.engine import Engine
    from edge.settings import HOUSEHOLD_FILE, HUB_FOLDER
    from edge.sync.household import Household

    restored = Engine.restore(file, context.meta.get("home"), replace=replace)
    note(f"Restored {joined(['the catalog', *restored.files])} from {printable(file)}.")
    if restored.set_aside:
        note(f"What was there before is in {printable(restored.set_aside)}. Delete that once all is well.")
    if f"{HUB_FOLDER}/{HOUSEHOLD_FILE}" in restored.files and (names := Household(settings_of(context).home).names()):
        note(printable(f"Paired again: {joined(sorted(names.values()))}. `edgetag unpair` any that has left since."))
