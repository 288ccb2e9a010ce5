"""Where edgetag keeps its state, and the choices in config.toml."""

import difflib
import os
import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import platformdirs

from edge.errors import UsageError, without_secrets
from edge.util.storage import expanded

DEFAULT_MODEL = "mobilenetv3"
RUNTIMES = ("litert", "onnx")  # the faster first
# In the home folder:
CONFIG_FILE = "config.toml"
VENUES_FILE = "venues.db"
CAPTURES_FOLDER = "captures"
MEMBERSHIP_FILE = "membership.json"
HUB_FOLDER, HOUSEHOLD_FILE, IDENTITY_FILE = "hub", "household.json", "identity.pem"

MAX_JOBS = 256
MAX_CONFIG_BYTES = 1_000_000


def default_home() -> Path:
    return expanded(os.environ.get("EDGETAG_HOME") or platformdirs.user_data_dir("edgetag"))


def default_models() -> Path:
    return expanded(os.environ.get("EDGETAG_MODELS") or platformdirs.user_cache_dir("edgetag"))


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and 0 < len(value.strip()) <= 64 and value.isprintable()


def _is_number(value: Any, low: float, high: float) -> bool:
    return type(value) in (int, float) and low <= value <= high


def _is_numbers(value: Any, count: int) -> bool:
    return (
        isinstance(value, list | tuple) and len(value) == count and all(_is_number(each, -180, 180) for each in value)
    )


def _is_region(value: Any) -> bool:
    if not _is_numbers(value, 4):
        return False
    left, top, width, height = value
    return bool(min(left, top) >= 0 and min(width, height) > 0 and max(left + width, top + height) <= 1.001)


def _is_position(value: Any) -> bool:
    return value in ("gpsd", "termux") or (_is_numbers(value, 2) and abs(value[0]) <= 90 and any(value))


def _is_address(value: Any) -> bool:
    found = re.fullmatch(r"[\w.:-]+:(\d{1,5})", str(value))
    return found is not None and int(found[1]) < 2**16


def _is_broker(value: Any) -> bool:
    try:
        url = urlsplit(value.strip())
        return (
            url.scheme in ("mqtt", "mqtts")
            and bool(url.hostname)
            and url.port != 0
            and url.path in ("", "/")
            and not (url.query or url.fragment)
        )
    except (AttributeError, ValueError):
        return False


def _is_host_names(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(re.fullmatch(r"[A-Za-z0-9.-]+", str(name)) for name in value)


def _is_zone(value: Any) -> bool:
    try:
        return bool(ZoneInfo(value))
    except (KeyError, OSError, TypeError, ValueError):
        return False


Rule = tuple[Callable[[Any], bool], str]

_SWITCH: Rule = (lambda value: isinstance(value, bool), "true or false")
_NAME: Rule = (_is_name, "a name of 1 to 64 characters, in quotes")
_TEXT: Rule = (lambda value: isinstance(value, str) and value != "" and "\0" not in value, "text in quotes")
_POSITIVE: Rule = (lambda value: _is_number(value, 1e-6, 1e9), "a number above 0")
_PORT: Rule = (lambda value: type(value) is int and 0 <= value < 2**16, "a port number")
_BROKER: Rule = (_is_broker, 'a URL such as "mqtt://host:1883", with user:password@ before the host if need be')

# What each key of config.toml accepts, and how to say so.
_RULES: dict[str, Rule] = {
    "broker": _BROKER,
    "camera_name": _NAME,
    "captures": _TEXT,
    "device": _NAME,
    "fixed": _SWITCH,
    "fusion": (lambda value: value in ("bayes", "vote"), '"bayes" or "vote"'),
    "gpsd": (_is_address, '"host:port"'),
    "ha_broker": _BROKER,
    "ha_coordinates": _SWITCH,
    "ha_names": _SWITCH,
    "ha_pictures": _SWITCH,
    "hub_names": (_is_host_names, 'a list of host names, such as ["photos.home.arpa"]'),
    "interval_s": (lambda value: _is_number(value, 0, 1e9), "a number of seconds, or 0 for never"),
    "jobs": (lambda value: type(value) is int and 1 <= value <= MAX_JOBS, f"a whole number from 1 to {MAX_JOBS}"),
    "keep_days": _POSITIVE,
    "keep_mb": _POSITIVE,
    "lan": _SWITCH,
    "lightroom": _SWITCH,
    "min_free_mb": _POSITIVE,
    "model": (_is_name, "the id of a model pack, in quotes"),
    "mqtt_port": _PORT,
    "on_change": _SWITCH,
    "poll": _SWITCH,
    "port": _PORT,
    "position": (_is_position, '"gpsd", "termux" or [latitude, longitude]'),
    "region": (_is_region, "[left, top, width, height] as shares of the frame, such as [0.5, 0, 0.5, 1]"),
    "runtime": (lambda value: value in RUNTIMES, " or ".join(f'"{name}"' for name in RUNTIMES)),
    "source": _TEXT,
    "timezone": (_is_zone, 'a zone such as "Europe/Paris"'),
    "trust_clock": _SWITCH,
    "xmp": _SWITCH,
}


@dataclass(frozen=True)
class Settings:
    """Whatever is not given is read from config.toml in `home`. `None` leaves the choice to edgetag."""

    home: Path = field(default_factory=default_home)
    models: Path = field(default_factory=default_models)
    model: str = DEFAULT_MODEL
    runtime: str | None = None
    jobs: int | None = None
    device: str | None = None
    timezone: str | None = None
    fusion: str = "bayes"
    xmp: bool = False
    lightroom: bool = False
    source: str | None = field(default=None, repr=False)  # it may hold a password
    poll: bool = False
    fixed: bool = False
    camera_name: str | None = None
    interval_s: float | None = None
    on_change: bool = False
    region: Sequence[float] | None = None
    captures: str | None = None
    min_free_mb: float = 200
    keep_days: float | None = None
    keep_mb: float | None = None
    position: str | Sequence[float] | None = None
    gpsd: str = "127.0.0.1:2947"
    trust_clock: bool | None = None
    lan: bool = False
    port: int = 8470
    mqtt_port: int = 8471
    hub_names: Sequence[str] = ()
    broker: str | None = field(default=None, repr=False)
    ha_broker: str | None = field(default=None, repr=False)
    ha_names: bool = False
    ha_coordinates: bool = False
    ha_pictures: bool = False

    def __new__(cls, *by_position: object, **by_name: object) -> Self:
        # `__post_init__` alone could not tell a default from the same value given on purpose.
        settings = super().__new__(cls)
        given = {each.name for each in fields(cls)[: len(by_position)]} | by_name.keys()
        vars(settings)["_not_given"] = _RULES.keys() - given
        return settings

    def __post_init__(self) -> None:
        for folder in ("home", "models"):
            object.__setattr__(self, folder, expanded(getattr(self, folder)).absolute())
        _check({key: getattr(self, key) for key in _RULES})
        if not_given := vars(self).pop("_not_given"):
            for key, value in _read_config(self.home / CONFIG_FILE).items():
                if key in not_given:
                    object.__setattr__(self, key, value)

    @property
    def captures_folder(self) -> Path:
        return Path(os.path.realpath(self.home / expanded(self.captures or CAPTURES_FOLDER)))

    @property
    def has_retention(self) -> bool:
        return bool(self.keep_days or self.keep_mb)

    def overridden(self, **options: Any) -> "Settings":
        """Return a copy with these options. `None` leaves a setting as it is."""
        return replace(self, **{key: value for key, value in options.items() if value is not None})

    @classmethod
    def load(cls, home: str | os.PathLike[str] | None = None) -> "Settings":
        """Read the settings of this home folder, or of the default one."""
        return cls(expanded(home) if home else default_home())


def _check(values: dict[str, Any]) -> dict[str, Any]:
    for key, value in values.items():
        accepts, wanted = _RULES[key]
        if value is not None and not accepts(value):
            given = "" if key in ("broker", "ha_broker", "source") else f", not {without_secrets(repr(value))}"
            raise UsageError(f"`{key}` must be {wanted}{given}")
    return values


def _read_config(config: Path) -> dict[str, Any]:
    if not config.is_file():
        return {}
    try:
        if config.stat().st_size > MAX_CONFIG_BYTES:
            raise UsageError(f"larger than {MAX_CONFIG_BYTES:,} bytes")
        return _check(_parse(config.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise UsageError(f"{config}: not UTF-8 text; save it as UTF-8") from None
    except UsageError as error:
        raise UsageError(f"{config}: {error}") from None


def _parse(text: str) -> dict[str, Any]:
    try:
        values = tomllib.loads(text)
    except RecursionError:
        raise UsageError("nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        # tomllib gives only a line number; the start of that line is the key, and the rest may be a password.
        lines = text.split("\n")
        culprit = next((line for number, line in enumerate(lines, 1) if f"line {number}," in str(error)), None)
        key = re.split(r"[^\w -]", (culprit or text.strip().splitlines()[-1]).strip())[0].strip()[:40]
        raise UsageError(f"{error}, at `{key}`" if key else str(error)) from None
    for key in values.keys() - _RULES.keys():
        near = difflib.get_close_matches(key.lower(), _RULES, n=1)
        hint = f"did you mean `{near[0]}`?" if near else f"the keys are {', '.join(_RULES)}"
        raise UsageError(f"unknown key `{key}`; {hint}")
    return values
