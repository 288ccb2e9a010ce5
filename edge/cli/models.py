"""`edgetag models`: listing, fetching, adding and exporting model packs, and switching the large model."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.options import Home, Json, engine_of, settings_of, wants_json
from edge.cli.output import note, print_json, print_table, printable
from edge.errors import UsageError
from edge.util.wording import counted

models_app = typer.Typer(
    help="List, fetch, export and add model packs, and turn the large model on or off.", no_args_is_help=True
)

Folder = Annotated[Path, typer.Argument(metavar="DIR")]


def _checked_name(name: str) -> str:
    from edge.settings import LARGE_MODEL

    if name.lower() != LARGE_MODEL:
        raise UsageError(
            f"only the large model, {LARGE_MODEL}, is turned on and off; `model` in config.toml chooses another"
        )
    return name


LargeModelName = Annotated[str, typer.Argument(metavar="siglip2", callback=_checked_name)]


@models_app.command("list")
def list_packs(context: typer.Context, json: Json = False, home: Home = None) -> None:
    """Show the packs on this device."""
    from edge.catalog.large_model import large_model_in_use
    from edge.vision.packs import installed_packs

    settings = settings_of(context)
    packs, in_use = installed_packs(settings.models), (settings.model, large_model_in_use(settings))
    rows = [(p.manifest.id, p.manifest.id in in_use, list(p.networks), p.manifest.licence, p.folder) for p in packs]
    if wants_json(context):
        print_json(dict(zip(("id", "in_use", "runtimes", "licence", "path"), row, strict=True)) for row in rows)
    else:
        cells = [
            (name, "yes" if is_used else "", ", ".join(runtimes), *rest) for name, is_used, runtimes, *rest in rows
        ]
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
def export(
    context: typer.Context,
    folder: Folder,
    model: Annotated[
        str | None, typer.Option(metavar="ID", help="Such as siglip2. Else the small model that is in use.")
    ] = None,
    home: Home = None,
) -> None:
    """Copy a pack to a folder, to carry to a device or a hub that is never online."""
    from edge.settings import LARGE_MODEL
    from edge.vision.packs import export_pack, find_pack
    from edge.vision.siglip.pack import find_large_pack

    settings = settings_of(context)
    pack = (
        find_large_pack(settings.models)
        if model == LARGE_MODEL
        else find_pack(settings.models, model or settings.model)
    )
    export_pack(pack, folder)
    if not model and (settings.models / LARGE_MODEL).is_dir():
        note(f"The large model is a pack of its own: `--model {LARGE_MODEL}` exports it, to another folder.")
    note(f"Exported {pack.manifest.id}. Copy {printable(folder)} over, and run `edgetag models add` on it there.")


@models_app.command()
def add(context: typer.Context, folder: Folder, home: Home = None) -> None:
    """Install an exported pack, or your own ONNX or TFLite classifier."""
    from edge.settings import LARGE_MODEL
    from edge.vision.packs import install_pack, pack_to_add
    from edge.vision.siglip.pack import ENABLE_COMMAND
    from edge.vision.trial import try_pack

    settings = settings_of(context)
    pack = pack_to_add(folder)
    try_pack(pack)
    install_pack(pack, settings.models)
    note(f"Added {pack.manifest.id}.")
    if pack.manifest.id == LARGE_MODEL:
        note(f"`{ENABLE_COMMAND}` turns it on, and needs no network now.")
    elif pack.manifest.id != settings.model:
        note(
            f'To use it, put model = "{pack.manifest.id}" in {printable(settings.home / "config.toml")} and scan again.'
        )


@models_app.command()
def enable(context: typer.Context, name: LargeModelName, home: Home = None) -> None:
    """Turn on the large model, which finds photos by description and tags them better. It is a 1.5 GB download."""
    from edge.settings import LARGE_MODEL
    from edge.vision.siglip.pack import PACK_BYTES, download_bytes

    engine = engine_of(context)
    if not (engine.settings.models / LARGE_MODEL).exists():
        sizes = f"a download of {download_bytes() / 1e9:.1f} GB, of which {PACK_BYTES / 1e6:.0f} MB are kept"
        note(f"The large model is {sizes} in {printable(engine.settings.models)}. A cut download is resumed.")
    engine.enable_large_model()
    note("The large model is on.")
    if waiting := engine.status().waiting:
        note(
            f"It has yet to look at {counted(waiting, 'photo')}. A running hub sees to that, and so does the next scan."
        )


@models_app.command()
def disable(context: typer.Context, name: LargeModelName, home: Home = None) -> None:
    """Turn off the large model, and go back to the small one's tags. Your edits stay."""
    from edge.settings import LARGE_MODEL

    engine = engine_of(context)
    engine.disable_large_model()
    note("The large model is off.")
    if (folder := engine.settings.models / LARGE_MODEL).exists():
        note(f"Its files stay in {printable(folder)}; delete that folder if no other catalog uses them.")
