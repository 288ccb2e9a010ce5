"""`edgetag models`: listing, fetching, adding and exporting model packs."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.options import Home, Json, settings_of, wants_json
from edge.cli.output import note, print_json, print_table, printable

models_app = typer.Typer(help="List, fetch, export and add model packs.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(metavar="DIR")]


@models_app.command("list")
def list_packs(context: typer.Context, json: Json = False, home: Home = None) -> None:
    """Show the packs on this device."""
    from edge.vision.packs import installed_packs

    settings = settings_of(context)
    packs = installed_packs(settings.models)
    rows = [
        (p.manifest.id, p.manifest.id == settings.model, list(p.networks), p.manifest.licence, p.folder) for p in packs
    ]
    if wants_json(context):
        print_json(dict(zip(("id", "in_use", "runtimes", "licence", "path"), row, strict=True)) for row in rows)
    else:
        cells = [(name, "yes" if in_use else "", ", ".join(runtimes), *rest) for name, in_use, runtimes, *rest in rows]
        print_table(("Pack", "In use", "Runtimes", "Licence", "Folder"), cells)
    if not packs:
        note("No pack is installed. `edgetag models fetch`, or the first scan, gets the default one.")


@models_app.command()
def fetch(context: typer.Context, home: Home = None) -> None:
    """Download and build the default pack now, or repair it."""
    from edge.vision.packs import fetch_default_pack

    pack = fetch_default_pack(settings_of(context).models)
    note(f"{pack.manifest.id} is ready in {printable(pack.folder)}.")


@models_app.command()
def export(context: typer.Context, folder: Folder, home: Home = None) -> None:
    """Copy the pack in use to a folder, to carry to a device that is never online."""
    from edge.vision.packs import export_pack, find_pack

    settings = settings_of(context)
    export_pack(find_pack(settings.models, settings.model), folder)
    note(
        f"Exported {settings.model}. Copy {printable(folder)} to the device, and run `edgetag models add` on it there."
    )


@models_app.command()
def add(context: typer.Context, folder: Folder, home: Home = None) -> None:
    """Install an exported pack, or your own ONNX or TFLite classifier."""
    from edge.vision.packs import install_pack, pack_to_add
    from edge.vision.trial import try_pack

    settings = settings_of(context)
    pack = pack_to_add(folder)
    try_pack(pack)
    install_pack(pack, settings.models)
    note(f"Added {pack.manifest.id}.")
    if pack.manifest.id != settings.model:
        note(
            f'To use it, put model = "{pack.manifest.id}" in {printable(settings.home / "config.toml")} and scan again.'
        )
