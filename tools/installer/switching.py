"""Putting a new environment and its units to use, and going back to the earlier ones."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from tools.installer import services
from tools.installer.system import DEPLOY, UNIT_OF_ROLE, InstallError, System, say

BACKUP_NAME = "before-upgrade.db"
PACK_NAME = "mobilenetv3"
COMMAND_MARK = b"tools/install puts this"
# Not `edgetag restore`, which would go on to migrate the catalog again.
_RESTORE = """import sys, pathlib, edge.maintenance.backups as backups
backups.restore(*map(pathlib.Path, sys.argv[1:]), replace=True)"""


def _write(path: Path, content: bytes, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.chmod(mode)
    draft.replace(path)


def _point_at(system: System, environment: Path) -> None:
    draft = system.current.with_name(".edgetag.new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(environment)
    draft.replace(system.current)


def is_our_command(system: System) -> bool:
    return system.command.exists() and COMMAND_MARK in system.command.read_bytes()


class Switch:
    """One change from the environment in use, if there is one, to a new one."""

    def __init__(self, system: System, new: Path, roles: Collection[str]) -> None:
        self._system, self._new, self._roles = system, new, roles
        self.earlier = system.current.resolve() if system.current.exists() else None
        self._earlier_units = {role: system.unit_file(role).read_bytes() for role in system.installed_roles()}
        self._pack, self._saved_pack = system.models / PACK_NAME, system.models / ".before-upgrade"
        self._is_switched = False
        self.backup: Path | None = None

    def back_up(self) -> None:
        """Stop the services, and save what a new version would migrate: the catalog and the model pack."""
        system = self._system
        services.stop(self._earlier_units)
        if (system.home / "catalog.db").exists():
            say("Backing up the catalog")
            system.edgetag(self._new, "backup", system.home / BACKUP_NAME)
            self.backup = system.home / BACKUP_NAME
        self.tidy()
        if self._pack.exists():
            system.as_user("cp", "-a", self._pack, self._saved_pack)

    def forward(self) -> None:
        system = self._system
        os.sync()  # or a power cut could leave the link at an environment of empty files
        self._is_switched = True
        if self.earlier and not system.current.is_symlink():  # an environment that was made by hand
            self.earlier = system.current.rename(self._new.with_name(f"before-{self._new.name}"))
        _point_at(system, self._new)
        for role in self._roles:
            _write(system.unit_file(role), (DEPLOY / UNIT_OF_ROLE[role]).read_bytes())
        if is_our_command(system) or not system.command.exists():
            _write(system.command, (DEPLOY / "edgetag").read_bytes(), 0o755)
        services.enable(self._roles)

    def back(self) -> None:
        """Put the earlier environment, units, catalog and pack back, and start what was installed."""
        system = self._system
        assert self.earlier
        if self._is_switched:
            added = [role for role in system.installed_roles() if role not in self._earlier_units]
            services.stop(system.installed_roles())
            services.disable(added)
            for role in added:
                system.unit_file(role).unlink()
            if self.backup:
                system.as_user(self._new / "bin/python", "-c", _RESTORE, self.backup, system.home)
            if self._saved_pack.exists():
                system.as_user("rm", "-rf", self._pack)
                system.as_user("mv", self._saved_pack, self._pack)
            _point_at(system, self.earlier)
            for role, content in self._earlier_units.items():
                _write(system.unit_file(role), content)
            services.enable(self._earlier_units)
        services.start(self._earlier_units)

    def tidy(self) -> None:
        with suppress(InstallError):
            self._system.as_user("rm", "-rf", self._saved_pack)
