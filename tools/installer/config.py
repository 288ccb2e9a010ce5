"""The service's config.toml. An install sets only what it is told to, and what a new camera cannot do without."""

import json
import pwd
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tools.installer.system import InstallError, System, run

Values = Mapping[str, str | bool]

_HEADER = "# After a change, restart the service. docs/settings.md, in the clone or the bundle, has every key.\n"


def read_config(system: System) -> tuple[str, dict[str, Any]]:
    """Return the file's text and its values."""
    path = system.home / "config.toml"
    try:
        text = path.read_text(encoding="utf-8-sig") if path.exists() else _HEADER
        return text, tomllib.loads(text)
    except ValueError as error:
        raise InstallError(f"{path} cannot be read: {error}.") from None


def _attached_camera(system: System) -> str:
    board = system.root / "proc/device-tree/model"
    usb_cameras = sorted((system.root / "dev/v4l/by-id").glob("*index0"))
    if usb_cameras:
        return f"/dev/v4l/by-id/{usb_cameras[0].name}"  # a Pi's /dev/video0 may be a decoder
    if board.exists() and board.read_bytes().startswith(b"Raspberry Pi"):
        return "picamera"
    raise InstallError("No camera is attached. Name one with --source: /dev/video0, rtsp://..., or a folder to watch.")


def _check_readable(system: System, source: Path) -> None:
    user = pwd.getpwnam(system.user_name if system.has_user() else "nobody")
    try:
        run("test", "-r", source, user=user)
    except InstallError:
        raise InstallError(
            f"The service runs as the user {system.user_name}, who cannot read {source}."
            " Use a folder outside your home folder, such as /srv/photos, and let all users read it."
        ) from None


def camera_settings(system: System, source: str | None, name: str | None) -> Values:
    """Return the keys to set for a camera."""
    _, present = read_config(system)
    values: dict[str, str | bool] = {"camera_name": name} if name else {}
    if source or "source" not in present:
        source = source or _attached_camera(system)
        is_camera_name = re.fullmatch(r"picamera|[A-Za-z][A-Za-z0-9+]*://.*", source)
        if not is_camera_name and not Path(source).exists():
            raise InstallError(
                "--source names nothing that is here. It takes picamera, /dev/videoN, a URL or a folder."
            )
        if not is_camera_name and not Path(source).is_char_device():
            _check_readable(system, Path(source).absolute())
        values["source"] = source if is_camera_name else str(Path(source).absolute())
        had_camera = "source" in present and not Path(str(present["source"])).is_dir()
        if not (had_camera or {"on_change", "interval_s"} & present.keys() or Path(source).is_dir()):
            values["on_change"] = True
    return values


def with_values(text: str, values: Values) -> str:
    """Set keys in a TOML text, and leave all else as it is, comments included."""
    wanted = tomllib.loads(text) | dict(values)
    for key, value in values.items():
        line = f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
        table = re.search(r"^[ \t]*\[[ \t]*[A-Za-z\"']", text, re.MULTILINE)
        top, tables = (text[: table.start()], text[table.start() :]) if table else (text, "")
        if found := re.search(rf"""^[ \t]*["']?{key}["']?[ \t]*=.*\n?""", top, re.MULTILINE):
            text = top[: found.start()] + line + top[found.end() :] + tables
        else:
            text = top + ("" if top.endswith("\n") or not top else "\n") + line + tables
    try:
        if tomllib.loads(text) == wanted:
            return text
    except ValueError:
        pass
    raise InstallError(f"Set {' and '.join(values)} in config.toml yourself; the installer could not.")


def check_config(system: System, text: str, environment: Path, scratch: Path) -> None:
    """Have a new environment read the settings, so that a mistake in them is found before a service is stopped."""
    (home := scratch / "settings").mkdir(mode=0o700)
    (home / "config.toml").write_text(text, encoding="utf-8")
    try:
        run(environment / "bin/edgetag", "--home", home, "status")
    except InstallError as error:
        raise InstallError(str(error).replace(str(home), str(system.home))) from None


def write_config(system: System, text: str) -> None:
    script = 'umask 077 && cat >"$1.new" && sync "$1.new" && mv "$1.new" "$1"'  # it may hold a camera's password
    system.as_user("sh", "-c", script, "sh", system.home / "config.toml", text_in=text)
