"""`edgetag people`: turning faces on, naming them, and forgetting a person."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import Home, Json, engine_of, wants_json
from edge.cli.output import note, noting_side_effects, print_json, print_table, printable, report
from edge.errors import UsageError
from edge.util.wording import counted, short_id

if TYPE_CHECKING:
    from edge.people.api import Person

people_app = typer.Typer(help="Find, name and forget faces.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME")]
Faces = Annotated[list[str], typer.Argument(metavar="PHOTO...", help="Ids or paths. PHOTO:1 is its second face.")]
ModelFile = Annotated[Path | None, typer.Option(metavar="FILE", help="An ONNX or TFLite file, in place of a download.")]


def _tell(person: "Person") -> None:
    note(f"{printable(person.name)} is in {counted(person.photos, 'photo')}.")


@people_app.command()
def enable(context: typer.Context, detector: ModelFile = None, embedder: ModelFile = None, home: Home = None) -> None:
    """Turn faces on, on this device."""
    engine_of(context).people.enable(detector, embedder)
    note("Faces are on. Scan your photos again to find theirs, and restart any watch.")


@people_app.command()
def disable(context: typer.Context, home: Home = None) -> None:
    """Stop looking for faces, and stop sharing. Those already found stay."""
    engine_of(context).people.disable()
    note("Faces are off.")


@people_app.command("list")
def list_people(context: typer.Context, json: Json = False, home: Home = None) -> None:
    """Show who is known, and the largest groups of unnamed faces."""
    engine = engine_of(context)
    known, groups = engine.people.known(), engine.people.groups()
    if wants_json(context):
        print_json({"type": "person", "name": each.name, "photos": each.photos} for each in known)
        print_json({"type": "group", "name": None, "photos": each.size, "faces": each.faces} for each in groups)
        return
    rows = [(each.name, each.photos, "") for each in known]
    for size, (face, *_) in groups:
        photo, _, number = face.partition(":")
        rows.append(("(unnamed)", size, f"{short_id(photo)}:{number}  {engine.photo(photo).path}"))
    print_table(("Name", "Photos", "Such as"), rows)
    if not rows:
        note(
            "No faces. A scan looks for them."
            if engine.people.switches.model
            else "Faces are off; see `edgetag people enable`."
        )


@people_app.command()
def name(context: typer.Context, name: Name, photos: Faces, home: Home = None) -> None:
    """Name each photo's most prominent face, and with it the group of faces like it."""
    people = engine_of(context).people
    before = people.known()
    _tell(people.name(name, *photos))
    now = {each.id: each.photos for each in people.known()}
    for other in (each for each in before if 0 < now.get(each.id, 0) < each.photos):
        note(
            f"{printable(other.name)} is still in {counted(now[other.id], 'photo')}; `people rename` changes them all."
        )


@people_app.command()
def rename(
    context: typer.Context, name: Name, new_name: Annotated[str, typer.Argument(metavar="NEW")], home: Home = None
) -> None:
    """Change a person's name, or make two people one."""
    _tell(engine_of(context).people.rename(name, new_name))


@people_app.command("not")
def deny(context: typer.Context, name: Name, photos: Faces, home: Home = None) -> None:
    """Say that someone is not in these photos."""
    engine = engine_of(context)
    with noting_side_effects(engine):
        engine.people.deny(name, *photos)
        note(f"{printable(name)} is now in {counted(sum(1 for _ in engine.photos(people=[name])), 'photo')}.")


@people_app.command()
def share(
    context: typer.Context, off: Annotated[bool, typer.Option("--off", help="Stop sharing.")] = False, home: Home = None
) -> None:
    """Let the household's other devices recognise the people named in this one's photos."""
    engine_of(context).people.share(not off)
    if off:
        note("From the next sync, other devices no longer have these people's names and vectors.")
    else:
        note("From the next sync, other devices get these people's names and vectors; never a picture.")


@people_app.command()
def engine(
    context: typer.Context,
    kind: Annotated[str, typer.Argument(metavar="KIND", help="cosine, pca or lda.")],
    home: Home = None,
) -> None:
    """Choose the kind of this device's personal engine."""
    engine_of(context).people.use_engine(kind.lower())
    note(f"This device's engine is {kind.lower()}.")


@people_app.command()
def forget(
    context: typer.Context,
    name: Name,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    home: Home = None,
) -> None:
    """Erase a person's name and faces, here and on every device. This cannot be undone."""
    if not yes and not sys.stdin.isatty():
        raise UsageError("`people forget` cannot be undone, and there is no terminal to ask at; add --yes")
    if not yes and not typer.confirm(f"Erase {printable(name)} on every device, for good?", err=True):
        raise typer.Exit(1)
    from edge.sidecars.forgetting import NOT_ERASED

    engine = engine_of(context)
    person = engine.people.forget(name)
    note(
        f"Erased {printable(person.name)} from {counted(person.photos, 'photo')}. Other devices follow when they sync."
    )
    if not person.photos:
        note("No face here had that name, so none was erased here. After a rename, forget them by the new name.")
    if tagged := sum(1 for _ in engine.photos(name)):
        note(f"That name is also a keyword or a tag of {counted(tagged, 'photo')}, and as such it stays.")
    problems = [each for each in engine.status().failures if each.cause.startswith(NOT_ERASED)]
    for problem in problems:
        report(problem)
    raise typer.Exit(1 if problems else 0)
