"""The command line of `tools/install`."""

import argparse
import fcntl
import os
import signal
import sys

from tools.installer.checks import check_system
from tools.installer.steps import Request, install, uninstall
from tools.installer.system import SOURCE, InstallError, System, say

EXTRAS = ("onnx", "learn", "maps")


def _extras(text: str) -> list[str]:
    names = text.lower().replace(",", " ").split()
    if not set(names) <= set(EXTRAS):
        raise argparse.ArgumentTypeError(f"choose among {', '.join(EXTRAS)}")
    return names


def _parser() -> argparse.ArgumentParser:
    about = "Install edgetag as a service. Run it again to upgrade."
    parser = argparse.ArgumentParser(prog="tools/install", description=about)
    roles = parser.add_subparsers(dest="role", required=True)
    camera = roles.add_parser("camera", help="watch a camera for visitors, or a folder for photos")
    camera.add_argument("code", nargs="?", metavar="CODE", help="from `edgetag pair NAME` on the hub")
    camera.add_argument("--source", help="picamera, /dev/videoN, rtsp://... or a folder; else the camera attached")
    camera.add_argument("--name", help='what titles call it, such as "garden"')
    hub = roles.add_parser("hub", help="gather the household's photos, and show them on a web page")
    hub.set_defaults(code=None, source=None, name=None)
    for role in (camera, hub):
        uses = "onnx for faces and ONNX models, learn for `train` and `evaluate`, maps for OpenStreetMap extracts"
        role.add_argument("--with", dest="extras", type=_extras, action="extend", default=[], help=uses)
    roles.add_parser("uninstall", help="remove the program, and keep its photos and catalog")
    return parser


def main() -> None:
    arguments, system = _parser().parse_args(), System()
    os.umask(0o022)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # an SSH connection that drops must not stop an upgrade halfway
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ["PATH"] = f"{os.environ.get('PATH', '')}:/usr/sbin:/usr/bin"
    try:
        check_system(system)
        try:
            fcntl.flock(os.open(system.unit_file("hub").parent, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InstallError("Another install is running.") from None
        if arguments.role == "uninstall":
            uninstall(system)
        else:
            install(system, Request(**vars(arguments)), SOURCE)
    except (InstallError, OSError) as error:
        say(str(error))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
