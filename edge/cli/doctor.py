"""`edgetag doctor`: checking this device."""

import typer

from edge.cli.options import Home, Json, settings_of, wants_json
from edge.cli.output import print_json, printable
from edge.cli.watch import Source


def doctor(context: typer.Context, source: Source = None, json: Json = False, home: Home = None) -> None:
    """Check the model, runtimes, camera, clock and disk, and time this device."""
    from edge.maintenance.doctor import check_device

    failed = False
    for check in check_device(settings_of(context), source):
        failed |= check.verdict == "fail"
        if wants_json(context):
            print_json([check._asdict()])
        else:
            print(f"{check.verdict:<5} {check.name:<15} {printable(check.detail)}", flush=True)
    raise typer.Exit(1 if failed else 0)
