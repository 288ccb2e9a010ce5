"""The commands that tie a device to its hub."""

from contextlib import closing
from functools import partial
from typing import Annotated

import typer

from edge.cli.options import Home, Json, Verbose, settings_of, wants_json
from edge.cli.output import note, print_json, printable, progress_bar
from edge.util.wording import counted

Broker = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Where the broker is now; on an existing one, with this device's user:password@."),
]


def join(
    context: typer.Context,
    code: Annotated[str, typer.Argument(metavar="CODE", help="From `edgetag pair NAME` on the hub.")],
    broker: Broker = None,
    home: Home = None,
) -> None:
    """Join a household's hub."""
    from edge.sync.membership import join as join_hub

    membership = join_hub(settings_of(context).overridden(broker=broker), code)
    note(
        f"Joined as {printable(membership.name)}. `edgetag sync` sends what is here, and `edgetag watch` keeps sending."
    )


def sync(
    context: typer.Context,
    wait: Annotated[float, typer.Option(min=0, metavar="S", help="Keep trying for S seconds if the hub is away.")] = 10,
    broker: Broker = None,
    json: Json = False,
    verbose: Verbose = False,
    home: Home = None,
) -> None:
    """Send photos, originals and edits to the hub, and fetch its edits. Exits with 0 once the hub has them all."""
    from edge.sync.device import Syncer

    with (
        closing(Syncer(settings_of(context).overridden(broker=broker))) as syncer,
        progress_bar("Syncing") as show,
    ):
        report = syncer.sync(wait, show, partial(show, verb="Originals, MB"))
    if wants_json(context):
        print_json([vars(report)])
    if report.held:
        note(f"The hub's edgetag is too old for {counted(report.held, 'change')}. Upgrade it, and sync again.")
    elif report.by_watch:
        note("A watch is syncing this device, and has nothing left to send.")
    else:
        in_step = "" if report.untagged else ". In step with the hub"
        ending = f"; {counted(len(report.problems), 'problem')}" if report.problems else in_step
        originals = f", and {counted(report.originals, 'original')}," if report.originals else ""
        note(f"Sent {counted(report.sent, 'change')}{originals} and received {report.received:,}{ending}.")
    if report.only_on_device and not report.problems:
        note(f"The originals of {counted(report.only_on_device, 'photo')} are only on this device.")
    if report.unread:
        note(f"{counted(report.unread, 'file')} could not be read, and so cannot be sent; `edgetag status` says why.")
    if report.untagged:
        note(f"Not sent: {counted(report.untagged, 'capture')} not yet tagged. `edgetag status` says what to do.")
    raise typer.Exit(1 if report.problems or report.held else 0)
