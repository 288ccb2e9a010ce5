"""`edgetag search`: finding photos by words, by similarity, and as duplicates."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import Home, Json, engine_of, wants_json
from edge.cli.output import (
    note,
    print_events,
    print_json,
    print_photos,
    print_table,
    printable,
    progress_bar,
)
from edge.errors import UsageError
from edge.util.wording import counted, short_id

if TYPE_CHECKING:
    from edge.search.found import Found

Filter = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only with this. May be repeated.")]
DEFAULT_LIMIT = 50


def _duplicates(context: typer.Context) -> None:
    engine = engine_of(context)
    with progress_bar("Comparing") as show:
        groups = engine.duplicates(on_progress=show).groups
    if wants_json(context):
        print_json({"photos": [photo.id for photo in group]} for group in groups)
    else:
        rows = (
            (
                "" if at else number,
                short_id(photo.id),
                f"{photo.width} x {photo.height}",
                f"{photo.path}{' (missing)' if photo.missing else ''}",
            )
            for number, group in enumerate(groups, 1)
            for at, photo in enumerate(group)
        )
        print_table(("Group", "Photo", "Size", "File"), rows)
    note(f"{counted(len(groups), 'group')} of copies or bursts, each with its best first. Nothing was deleted.")


def _explain(found: "Found") -> None:
    """Say how the text was read, unless that is plain, and what might find more."""
    from edge.search.found import LARGE_MODEL_OFFER

    if found.left_out or any(kind != "word" for kind, _ in found.understood):
        note(printable("Understood: " + "; ".join(f"{kind} {part}" for kind, part in found.understood)))
    if found.nearest:
        note(
            printable(
                "These come nearest: " + ", ".join(f"{short_id(each.id)} {each.path.name}" for each in found.nearest)
            )
        )
    for sentence in found.notes():
        note(printable(sentence))
    for word, near in found.unknown.items():
        if near or word not in found.left_out:
            note(printable(f'Nothing matches "{word}".' + (f" Did you mean {' or '.join(near)}?" if near else "")))
    if found.would_gain_by_large_model:
        note(LARGE_MODEL_OFFER)


def search(
    context: typer.Context,
    text: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TEXT]...", help='Such as "kids on the beach 2023". -word leaves out.'),
    ] = None,
    like: Annotated[
        str | None, typer.Option(metavar="PHOTO", help="Most like this photo, or any picture file.")
    ] = None,
    duplicates: Annotated[bool, typer.Option("--duplicates", help="Show groups of copies and bursts.")] = False,
    tag: Filter = None,
    person: Filter = None,
    place: Filter = None,
    label: Filter = None,
    device: Filter = None,
    year: Annotated[list[str] | None, typer.Option(metavar="YEAR", help="Only in this. Repeat it for either.")] = None,
    first: Annotated[datetime | None, typer.Option("--from", formats=["%Y-%m-%d"], help="The first day.")] = None,
    last: Annotated[datetime | None, typer.Option("--to", formats=["%Y-%m-%d"], help="The last day.")] = None,
    events: Annotated[bool, typer.Option("--events", help="Show events, not photos.")] = False,
    facets: Annotated[bool, typer.Option("--facets", help="Show the counts by which to narrow it.")] = False,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many. Else 50, or with --json all.")
    ] = None,
    json: Json = False,
    home: Home = None,
) -> None:
    """Find photos by a description, dates, places and people, or by likeness. The best come first."""
    # Unknown options are let through for the sake of "-word". One with two dashes is a slip.
    if slips := [word for word in text or () if word.startswith("--") and word[2:3].isalpha() and " " not in word]:
        raise UsageError(f"there is no option {slips[0]}; add --help to see them")
    given = {"tag": tag, "person": person, "place": place, "label": label, "device": device, "year": year}
    filters = {facet: values for facet, values in given.items() if values}
    if duplicates:
        if text or like or filters or first or last or events or facets or limit:
            raise UsageError("--duplicates looks at the whole catalog, and takes no text or filters")
        return _duplicates(context)
    limit = limit or (2**31 if wants_json(context) and not like else DEFAULT_LIMIT)
    days = (day and day.date() for day in (first, last))
    found = engine_of(context).search(
        " ".join(text or ()), filters, *days, like=like, events=events, limit=0 if facets else limit
    )
    if facets and wants_json(context):
        print_json(
            {"facet": facet, "value": name, "photos": n} for facet, values in found.facets.items() for name, n in values
        )
    elif facets:
        print_table(
            ("Facet", "Photos"),
            (
                (facet, ", ".join(f"{name} {n:,}" for name, n in values))
                for facet, values in found.facets.items()
                if values
            ),
        )
    elif events:
        print_events(found.events, wants_json(context))
    else:
        print_photos(found.photos, wants_json(context))
    if not found.total:
        note("No match.")
    elif found.total > limit and not facets:
        note(
            f"These are the best {limit} of {counted(found.total, 'event' if events else 'photo')}; --limit shows more."
        )
    _explain(found)
    return None
