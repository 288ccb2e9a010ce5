"""The commands that run on the hub."""

import gc
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from edge.cli.options import Home, Json, Verbose, settings_of, tune_allocator, wants_json
from edge.cli.output import note, print_json, printable
from edge.cli.service import Watchdog, stop_on_signal
from edge.errors import UsageError
from edge.util.extras import need
from edge.util.wording import counted

if TYPE_CHECKING:
    from edge.hub.server import Started

# A page gives up the interpreter's lock at each row that it reads, and waits this long to get it from a busy thread.
SWITCH_INTERVAL_S = 0.0002

hub_app = typer.Typer()

DeviceName = Annotated[str, typer.Argument(metavar="NAME", help="What the household calls the device.")]
Port = Annotated[int | None, typer.Option(min=0, max=65535, metavar="P", help="For the page. Else 8470.")]
MqttPort = Annotated[int | None, typer.Option(min=0, max=65535, metavar="P", help="For the devices. Else 8471.")]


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
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    stop = stop_on_signal()
    options = {"lan": lan or None, "port": port, "mqtt_port": mqtt_port, "broker": broker, "ha_broker": ha_broker}
    settings = settings_of(context).overridden(**options)
    need("a hub", "server")
    from edge.hub.server import Hub

    def tell(started: "Started") -> None:
        gc.freeze()  # or each full collection would go through all the modules, and hold up a page
        note(f"The hub is running. Devices sync through {started.broker}; add one with `edgetag pair NAME`.")
        if not settings.lan:
            note("Only this machine can reach it; --lan opens it to your network.")
        elif not settings.certificate and not settings.public_url:
            note(f"A browser will warn about its certificate once. Its SHA-256 fingerprint is {started.fingerprint}.")
        note(f"Originals are kept in {printable(settings.library_folder)}.")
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
    view_only: Annotated[bool, typer.Option("--view-only", help="The browser may look, and change nothing.")] = False,
    home: Home = None,
) -> None:
    """Print a link that logs a browser in to the page, for the next 15 minutes."""
    from edge.hub.web.logins import Logins
    from edge.sync.household import Household

    household = Household(settings_of(context).home)
    page, logins = household.announced("page"), Logins(household)
    if log_out_all:
        logins.log_everyone_out()
    print(logins.link(page, can_edit=not view_only))


class Sending(StrEnum):
    EVERYTHING = "everything"
    NOTHING = "nothing"


def pair(
    context: typer.Context,
    name: DeviceName,
    member: Annotated[str | None, typer.Option(metavar="WHO", help="Whose it is, as their face is named.")] = None,
    originals: Annotated[
        Sending | None, typer.Option(help="Which original files it sends. A new device sends everything.")
    ] = None,
    webdav: Annotated[
        bool, typer.Option("--webdav", help="Print a WebDAV URL instead, for a phone's backup app.")
    ] = False,
    home: Home = None,
) -> None:
    """On the hub: print a code with which one device can join."""
    from edge.sync.household import Household

    household = Household(settings_of(context).home)
    if webdav:
        if originals == Sending.NOTHING:
            raise UsageError("WebDAV carries nothing but originals; leave out --originals")
        return _tell_webdav(household.add_webdav(name, member))
    code = household.invite(name, member, originals=None if originals is None else originals == Sending.EVERYTHING)
    print(code)
    note("On the device, run `edgetag join CODE` within 15 minutes. The code works once.")
    if not household.sends_originals(code.login) and not originals:
        note(f"It sends no originals until you run `edgetag originals {code.login} everything`.")
    if not code.fingerprint:
        note(f"If the broker wants a login, make its user `{code.login}`, and give that to `join` with --broker.")
    elif all("127.0.0.1" in url for url in code.urls):
        note("The hub runs without --lan, so the code works only on this machine.")
    return None


def _tell_webdav(url: str) -> None:
    parts = urlsplit(url)
    print(url)
    address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    note(
        f"For an app that asks for each part: the address is {address}, the user {parts.username}, and the password"
        f" {parts.password}. It is shown only now, and replaces any earlier one."
    )
    if parts.hostname == "127.0.0.1":
        note("The hub runs without --lan, so this works only on this machine.")


def choose_originals(
    context: typer.Context,
    name: DeviceName,
    what: Annotated[Sending, typer.Argument(metavar="everything|nothing")],
    home: Home = None,
) -> None:
    """On the hub: choose whether a device sends its original files. A camera's are its visits and starred photos."""
    from edge.sync.household import Household

    sends = what == Sending.EVERYTHING
    name = printable(Household(settings_of(context).home).set_sends_originals(name, sends=sends))
    note(
        f"{name} sends its originals from its next sync."
        if sends
        else f"{name} sends no more originals. The hub keeps those it has."
    )


def unpair(context: typer.Context, name: DeviceName, home: Home = None) -> None:
    """On the hub: cut a device off. Its photos stay on the timeline, and its originals in the library."""
    from edge.sync.household import Household, login_of
    from edge.sync.status import library_status, peer_statuses

    settings = settings_of(context)
    peer = next((each for each in peer_statuses(settings) if login_of(each.name) == login_of(name)), None)
    note(f"{printable(Household(settings.home).unpair(name))} is cut off. Its photos stay on the timeline.")
    if peer and peer.only_on_device:
        photos = counted(peer.only_on_device, "photo")
        note(
            f"The hub has only thumbnails of {photos}: the originals exist only on that device."
            " To fetch them, pair it again."
        )
    elif peer and (library := library_status(settings)) and (library.trouble or library.damaged):
        note("The library is stopped, or has damaged files. See `edgetag status` before you wipe that device.")
    elif peer:
        note("The hub has the original of every photo that it knows to be there.")
    if peer and peer.backlog:
        note(f"At its last sync it still had {counted(peer.backlog, 'change')} to send.")
