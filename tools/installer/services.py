"""Starting and stopping the services, through systemd."""

import time
from collections.abc import Collection
from contextlib import suppress

from tools.installer.system import SHOWN_LINES, UNIT_OF_ROLE, InstallError, run

PROVING_S = 10  # a camera that cannot be opened ends the service only after that has reported its start


def _units(roles: Collection[str]) -> list[str]:
    return [UNIT_OF_ROLE[role] for role in roles]


def stop(roles: Collection[str]) -> None:
    if roles:
        run("systemctl", "stop", *_units(roles))


def disable(roles: Collection[str]) -> None:
    if roles:
        run("systemctl", "disable", "--now", *_units(roles))


def enable(roles: Collection[str]) -> None:
    """Have the services start at boot, with their units as they now are."""
    run("systemctl", "daemon-reload")
    if roles:
        run("systemctl", "enable", *_units(roles))


def _process_of(unit: str) -> str:
    return run("systemctl", "show", "--property", "MainPID", "--value", unit)


def start(roles: Collection[str]) -> None:
    """Start the services, and raise an error with the log of any that does not keep running."""
    since, processes = f"@{int(time.time())}", {}
    for unit in _units(roles):
        with suppress(InstallError):
            run("systemctl", "restart", unit)
        processes[unit] = _process_of(unit)
    time.sleep(PROVING_S if processes and "0" not in processes.values() else 0)
    for unit, process in processes.items():
        if process == "0" or _process_of(unit) != process:
            log = run("journalctl", "--unit", unit, "--since", since, "--lines", SHOWN_LINES, "--output", "cat")
            raise InstallError(f"{log}\n{unit} does not keep running.")
