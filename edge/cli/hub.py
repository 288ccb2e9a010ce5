"""The commands that run on the hub."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import Home, Json, Verbose, settings_of, tune_allocator, wants_json
from edge.cli.output import note, print_json, printable
from edge.cli.service import Watchdog, stop_on_signal
from edge.util.extras import need

if TYPE_CHECKING:
    from edge.hub.server import Started

hub_app = typer.Typer()

DeviceName = Annotated[str, typer.Argument(metavar="NAME", help="What the household calls the device.")]
Port = Annotated[int | None, typer.Option(min=0, max=65535, metavar="P", help="For the page. Else 8470.")]
MqttPort = Annotated[int | None, typer.Option(min=0, max=65535, metavar="P", help="For the devices. Else 8471.")]


def _need_the_extra() -> None:
    need("a hub", "amqtt", "cryptography", "jinja2", "psutil", "pybase64", "python_multipart", "starlette", "uvicorn")


@hub_app.callback(invoke_without_command=True)
def hub(
    context: typer.Context,
    lan: Annotated[bool, typer.Option("--lan", help="Open it to your network, with the page over HTTPS.")] = False,
    port: Port = None,
    mqtt_port: MqttPort = None,
    broker: Annotated[str | None, typer.Option(metavar="URL", help="Use this broker instead of the hub's own.")] = None,
    ha_broker: Annotated[str | None, typer.Option(metavar="URL", help="Tell Home Assistant through this one.")] = None,
    json: Json = False,
    verbose: Verbose = False,
    home: Home = None,
) -> None:
    """Gather the household's photos into one timeline, and show it on a web page."""
    if context.invoked_subcommand:
        return
    tune_allocator(one_heap=True)
    stop = stop_on_signal()
    options = {"lan": lan or None, "port": port, "mqtt_port": mqtt_port, "broker": broker, "ha_broker": ha_broker}
    settings = settings_of(context).overridden(**options)
    _need_the_extra()
    from edge.hub.server import Hub

    def tell(started: "Started") -> None:
        note(f"The hub is running. Devices sync through {started.broker}; add one with `edgetag pair NAME`.")
        if settings.lan:
            note(f"A browser will warn about its certificate once. Its SHA-256 fingerprint is {started.fingerprint}.")
        else:
            note("Only this machine can reach it; --lan opens it to your network.")
        note("This link logs you in, for the next 15 minutes:")
        if wants_json(context):
            print_json([vars(started)])
        else:
            print(started.link)
        sys.stdout.flush()

    Hub(settings).run(stop, tell, Watchdog().ping)


@hub_app.command()
def link(
    context: typer.Context,
    log_out_all: Annotated[bool, typer.Option("--log-out-all", help="First log every browser out.")] = False,
    home: Home = None,
) -> None:
    """Print a link that logs a browser in to the page, for the next 15 minutes."""
    from edge.hub.web.logins import Logins
    from edge.sync.household import Household

    household = Household(settings_of(context).home)
    page, logins = household.announced("page"), Logins(household)
    if log_out_all:
        logins.log_everyone_out()
    print(logins.link(page))


def pair(
    context: typer.Context,
    name: DeviceName,
    member: Annotated[str | None, typer.Option(metavar="WHO", help="Whose it is, as their face is named.")] = None,
    home: Home = None,
) -> None:
    """On the hub: print a code with which one device can join."""
    from edge.sync.household import Household

    code = Household(settings_of(context).home).invite(name, member)
    print(code)
    note("On the device, run `edgetag join CODE` within 15 minutes. The code works once.")
    if not code.fingerprint:
        note(f"If the broker wants a login, make its user `{code.login}`, and give that to `join` with --broker.")
    elif all("127.0.0.1" in url for url in code.urls):
        note("The hub runs without --lan, so the code works only on this machine.")


def unpair(context: typer.Context, name: DeviceName, home: Home = None) -> None:
    """On the hub: cut a device off. Its photos stay on the timeline."""
    from edge.sync.household import Household

    note(f"{printable(Household(settings_of(context).home).unpair(name))} is cut off. Its photos stay on the timeline.")
