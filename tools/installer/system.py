"""Where an install keeps its parts, and running programs as root or as the service's user."""

import os
import pwd
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).parents[2]  # a checkout, or an offline bundle
DEPLOY = SOURCE / "tools" / "deploy"
UNIT_OF_ROLE = {"camera": "edgetag.service", "hub": "edgetag-hub.service"}
SHOWN_LINES = 15  # of a failed program's output


class InstallError(Exception):
    """The install cannot go on. The message says why."""


def say(text: str) -> None:
    with suppress(OSError):  # the terminal may have gone
        print(text, file=sys.stderr, flush=True)


def run(
    *command: object,
    variables: Mapping[str, str] | None = None,
    user: pwd.struct_passwd | None = None,
    text_in: str = "",
) -> str:
    """Run a program, and return what it printed. If it fails, the end of that is the error."""
    switches = user is not None and user.pw_uid != os.geteuid()
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | dict(variables or {})
    done = subprocess.run(
        [str(part) for part in command],
        input=text_in,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=environment,
        cwd="/",
        user=user.pw_uid if user and switches else None,
        group=user.pw_gid if user and switches else None,
        extra_groups=os.getgrouplist(user.pw_name, user.pw_gid) if user and switches else None,
    )
    if done.returncode:
        last_lines = "\n".join(done.stdout.strip().splitlines()[-SHOWN_LINES:])
        raise InstallError(last_lines or f"{command[0]} ended with status {done.returncode}")
    return done.stdout.strip()


@dataclass(frozen=True)
class System:
    """The machine that is installed on. The units and the command in tools/deploy name the same paths."""

    root: Path = Path("/")
    user_name: str = "edgetag"

    @property
    def current(self) -> Path:
        """The link to the environment in use."""
        return self.root / "opt/edgetag"

    @property
    def environments(self) -> Path:
        return self.root / "opt/edgetag-versions"

    @property
    def home(self) -> Path:
        return self.root / "var/lib/edgetag"

    @property
    def models(self) -> Path:
        return self.home / "models"

    @property
    def command(self) -> Path:
        return self.root / "usr/local/bin/edgetag"

    def unit_file(self, role: str) -> Path:
        return self.root / "etc/systemd/system" / UNIT_OF_ROLE[role]

    def installed_roles(self) -> list[str]:
        return [role for role in UNIT_OF_ROLE if self.unit_file(role).exists()]

    def as_user(self, *command: object, text_in: str = "") -> str:
        """Run a program as the service's user.

        All writing in the home folder is done this way, so that a link which was planted there cannot misdirect root.
        """
        variables = {"HOME": str(self.home), "EDGETAG_HOME": str(self.home), "EDGETAG_MODELS": str(self.models)}
        return run(*command, variables=variables | {"TMPDIR": ""}, user=pwd.getpwnam(self.user_name), text_in=text_in)

    def edgetag(self, environment: Path, *arguments: object) -> str:
        return self.as_user(environment / "bin/edgetag", *arguments)

    def has_user(self) -> bool:
        return any(each.pw_name == self.user_name for each in pwd.getpwall())

    def create_user(self) -> None:
        """Make the service's user and its home folder, unless they are there."""
        if not self.has_user():
            run("systemd-sysusers", "--inline", f"u {self.user_name} - - {self.home}", f"m {self.user_name} video")
        user = pwd.getpwnam(self.user_name)
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.chown(self.home, user.pw_uid, user.pw_gid)
