"""Installing, upgrading and uninstalling, step by step."""

import shutil
import signal
import tempfile
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tools.installer import checks, config, environment, services
from tools.installer.switching import PACK_NAME, Switch, is_our_command
from tools.installer.system import UNIT_OF_ROLE, InstallError, System, say


class Request(NamedTuple):
    role: str
    code: str | None = None
    source: str | None = None
    name: str | None = None
    extras: Collection[str] = ()


def _cause(error: BaseException) -> str:
    return "Interrupted." if isinstance(error, KeyboardInterrupt) else str(error)


def _remove_unused_environments(system: System) -> None:
    for folder in system.environments.glob("*"):
        if folder != system.current.resolve():
            shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        system.environments.rmdir()


def _prepare(system: System, request: Request, origin: Path, roles: Collection[str]) -> tuple[Path, Path | None, str]:
    """Do all that can fail for want of room or a network. Returns the environment, a pack to add, and config.toml."""
    extras = {*request.extras, *environment.extras_in(system.current), *(["onnx", "server"] if "hub" in roles else [])}
    text, present = config.read_config(system)
    values = config.camera_settings(system, request.source, request.name) if request.role == "camera" else {}
    text = config.with_values(text, values)
    if environment.is_bundle(origin):
        checks.check_bundle(origin)
    _remove_unused_environments(system)  # of an install that was killed
    checks.check_room(system, extras)
    has_pi_camera = "camera" in roles and values.get("source", present.get("source")) == "picamera"
    if missing := environment.missing_system_packages(origin, has_pi_camera=has_pi_camera):
        environment.add_system_packages(missing)

    system.environments.mkdir(parents=True, exist_ok=True)
    new = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-"), dir=system.environments))
    scratch = system.environments / "scratch"
    new.chmod(0o755)
    scratch.mkdir()
    say("Installing the packages. That is the long part")
    environment.build_environment(origin, new, scratch, extras, is_camera="camera" in roles)
    config.check_config(system, text, new, scratch)
    if (system.models / PACK_NAME).exists() and not environment.is_bundle(origin):
        return new, None, text
    say("Getting the model")
    return new, environment.stage_pack(origin, new, scratch), text


def _join(system: System, new: Path, code: str) -> str | None:
    """Join the hub, or return why that failed."""
    try:
        say(system.edgetag(new, "join", code).partition(". ")[0])
    except InstallError as error:
        return str(error).removeprefix("edgetag: ")
    return None


def _start(system: System, new: Path, pack: Path | None, roles: Collection[str]) -> None:
    system.edgetag(new, "models", *(["add", pack] if pack else ["fetch"]))
    say("Checking this device")
    try:
        say(system.edgetag(new, "doctor"))
    except InstallError as findings:
        say(str(findings))  # not all of them stop a service, so its start decides
    system.edgetag(new, "status")  # which migrates the catalog, however long that takes
    say("Starting")
    services.start(roles)


def _go_back(switch: Switch, cause: BaseException) -> InstallError:
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second Ctrl-C must not stop this halfway
    say(f"{_cause(cause)}\nGoing back to the earlier version")
    try:
        switch.back()
    except InstallError as error:
        return InstallError(f"{error}\nThe upgrade failed, and the earlier version does not start either.")
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
    return InstallError("The upgrade failed. The earlier version is running again, on its catalog as it was.")


def _next_steps(system: System, request: Request, new: Path) -> str:
    if request.role == "hub":
        return (
            f"The hub is running. This link logs you in, for 15 minutes; `edgetag hub link` prints another.\n"
            f"    {system.edgetag(new, 'hub', 'link')}\n"
            "The browser will warn once about the hub's own certificate.\n"
            "Next, `edgetag pair NAME` prints a code for a camera, and `edgetag pair NAME --webdav` a URL for a phone."
        )
    text = (
        "The camera is running. `journalctl -u edgetag -f` shows what it sees, and `edgetag events` what it has seen.\n"
        f"Its settings are in {system.home / 'config.toml'}."
    )
    if request.code or "hub" in system.installed_roles() or (system.home / "membership.json").exists():
        return text
    return f"{text}\nNext, if you have a hub: run `edgetag pair NAME` there, and `edgetag join CODE` here."


def install(system: System, request: Request, origin: Path) -> None:
    """Install or upgrade from `origin`, a checkout or a bundle. Both roles of a machine share one environment."""
    roles = sorted({request.role, *system.installed_roles()})
    if request.code and "hub" in roles:
        raise InstallError("This machine is the hub, and its camera needs no code. Nothing was changed.")
    try:
        try:
            new, pack, config_text = _prepare(system, request, origin, roles)
        except (InstallError, KeyboardInterrupt) as error:
            raise InstallError(f"{_cause(error)}\nNothing of edgetag's was changed.") from None
        system.create_user()
        switch, earlier_config = Switch(system, new, roles), config.read_config(system)[0]
        try:
            switch.back_up()
            config.write_config(system, config_text)
            join_failure = _join(system, new, request.code) if request.code else None
            switch.forward()
            _start(system, new, pack, roles)
        except (InstallError, OSError, KeyboardInterrupt) as error:
            if not switch.earlier:
                units = " and ".join(UNIT_OF_ROLE[role] for role in roles)
                raise InstallError(f"{_cause(error)}\nRun this again when ready. {units} is not running yet.") from None
            with suppress(InstallError):
                config.write_config(system, earlier_config)
            raise _go_back(switch, error) from None
        switch.tidy()
    finally:
        _remove_unused_environments(system)
    if switch.backup:
        say(f"The catalog as it was before is in {switch.backup}.")
    say(_next_steps(system, request, new))
    if join_failure:
        raise InstallError(f"It has not joined the hub: {join_failure}\nWhen that is mended, run `edgetag join CODE`.")


def uninstall(system: System) -> None:
    """Remove the services and the program. The home folder and its user stay."""
    roles = system.installed_roles()
    services.disable(roles)
    for role in roles:
        system.unit_file(role).unlink()
    services.enable([])
    if is_our_command(system):
        system.command.unlink()
    if system.current.is_symlink():
        system.current.unlink()
    elif (system.current / "pyvenv.cfg").exists():
        shutil.rmtree(system.current)
    _remove_unused_environments(system)
    say("edgetag is uninstalled.")
    if system.home.exists():
        say(f"Its photos, catalog, keys and settings are still in {system.home}, where a new install finds them.")
