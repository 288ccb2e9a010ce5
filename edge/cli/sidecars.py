"""`edgetag xmp`: taking our keywords out of sidecars."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.options import DryRun, Home, engine_of
from edge.cli.output import report, report_sidecars

xmp_app = typer.Typer(help="Take what edgetag wrote out of XMP sidecars.", no_args_is_help=True)


@xmp_app.command()
def remove(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, sidecars or folders.")],
    dry_run: DryRun = False,
    home: Home = None,
) -> None:
    """Take out every keyword that edgetag wrote, and delete the sidecars that it made and nobody has added to."""
    result = engine_of(context).remove_xmp(*paths, dry_run=dry_run)
    for problem in result.problems:
        report(problem)
    report_sidecars(result.changed, dry_run, "clean", "Cleaned")
    raise typer.Exit(1 if result.problems else 0)
