"""Where edgetag keeps its state, and the choices in config.toml."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Self, get_args, get_origin
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import platformdirs

from edge.errors import UsageError, without_secrets
from edge.records import KINDS
from edge.util.checked import between, checked, length, matching
from edge.util.storage import expanded

DEFAULT_MODEL = "mobilenetv3"
LARGE_MODEL = "siglip2"
RUNTIMES = ("litert", "onnx")  # the faster first
# In the home folder:
CONFIG_FILE = "config.toml"
VENUES_FILE = "venues.db"
CAPTURES_FOLDER = "captures"
LIBRARY_FOLDER = "library"
PREVIEWS_FOLDER = "previews"
MEMBERSHIP_FILE = "membership.json"
HUB_FOLDER, HOUSEHOLD_FILE, IDENTITY_FILE = "hub", "household.json", "identity.pem"

ANY_CHANGE = "any"  # in `kinds`

MAX_JOBS = 256
MAX_POLYGONS, MAX_CORNERS = 32, 100
MAX_CONFIG_BYTES = 1_000_000


def default_home() -> Path:
    return expanded(os.environ.get("EDGETAG_HOME") or platformdirs.user_data_dir("edgetag"))


def default_models() -> Path:
    return expanded(os.environ.get("EDGETAG_MODELS") or platformdirs.user_cache_dir("edgetag"))


def _is_broker(value: str) -> bool:
    try:
        url = urlsplit(value.strip())
        return (
            url.scheme in ("mqtt", "mqtts")
            and bool(url.hostname)
            and url.port != 0
            and url.path in ("", "/")
            and not (url.query or url.fragment)
        )
    except ValueError:
        return False


def _is_zone(value: str) -> bool:
    try:
        return bool(ZoneInfo(value))
    except (KeyError, OSError, ValueError):
        return False


def _is_name(value: str) -> bool:
    return 0 < len(value.strip()) <= 64 and value.isprintable()


def _is_address(value: str) -> bool:
    found = re.fullmatch(r"[\w.:-]+:(\d{1,5})", value)
    return found is not None and int(found[1]) < 2**16


def _is_region(shares: Sequence[float]) -> bool:
    left, top, width, height = shares
    return min(width, height) > 0 and max(left + width, top + height) <= 1.001


def has_area(corners: Sequence[Sequence[float]]) -> bool:
    """Whether a polygon's corners are not all on one line."""
    x0, y0 = corners[0]
    return any(abs((x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)) > 1e-9 for (x1, y1), (x2, y2) in pairwise(corners))


def _is_position(value: str | Sequence[float]) -> bool:
    if isinstance(value, str):
        return value in ("gpsd", "termux")
    return len(value) == 2 and abs(value[0]) <= 90 and any(value)


# A setting's type has its limits, any function that must accept the value, and last what to tell someone who is wrong.
_Switch = Annotated[bool, "true or false"]
_Name = Annotated[str, _is_name, "a name of 1 to 64 characters, in quotes"]
_Text = Annotated[str, matching(r"[^\0]+"), "text in quotes"]
_Positive = Annotated[float, between(1e-6, 1e9), "a number above 0"]
_Port = Annotated[int, between(0, 65535), "a port number"]
_Broker = Annotated[str, _is_broker, 'a URL such as "mqtt://host:1883", with user:password@ before the host if need be']
_Region = Annotated[
    Sequence[Annotated[float, between(0, 1.001)]],
    length(4, 4),
    _is_region,
    "[left, top, width, height] as shares of the frame, such as [0.5, 0, 0.5, 1]",
]
_Position = Annotated[
    str | Sequence[Annotated[float, between(-180, 180)]], _is_position, '"gpsd", "termux" or [latitude, longitude]'
]
Polygon = Sequence[Annotated[Sequence[Annotated[float, between(0, 1)]], length(2, 2)]]
_Polygon = Annotated[
    Polygon,
    length(3, MAX_CORNERS),
    has_area,
    f"3 to {MAX_CORNERS} corners [x, y] around an area, as shares of the frame, such as [[0, 0.5], [1, 0.5], [0.5, 1]]",
]
_Polygons = Annotated[
    Mapping[str, Any],
    length(0, MAX_POLYGONS),
    f"a table of up to {MAX_POLYGONS} names with their corners, such as {{ lawn = [[0, 0.5], [1, 0.5], [0.5, 1]] }}",
]
_Kinds = Annotated[
    Sequence[Annotated[str, matching("|".join([*KINDS, ANY_CHANGE]))]],
    length(1, 10),
    'a list of any of "animal", "person", "vehicle" and "unknown", or ["any"] for any change',
]
_PublicUrl = Annotated[
    str, matching(r"https?://[A-Za-z0-9.-]+(:\d{1,5})?/?"), 'a URL without a path, such as "https://photos.example.org"'
]
_HostNames = Annotated[
    Sequence[Annotated[str, matching(r"[A-Za-z0-9.-]+")]], 'a list of host names, such as ["photos.home.arpa"]'
]


@dataclass(frozen=True)
class Settings:
    """The keys of config.toml. Any that is not given is read from the file in `home`; `None` leaves it to edgetag."""

    home: Path = field(default_factory=default_home)
    models: Path = field(default_factory=default_models)
    model: Annotated[str, _is_name, "the id of a model pack, in quotes"] = DEFAULT_MODEL
    runtime: Annotated[str, matching("|".join(RUNTIMES)), '"litert" or "onnx"'] | None = None
    jobs: Annotated[int, between(1, MAX_JOBS), f"a whole number from 1 to {MAX_JOBS}"] | None = None
    device: _Name | None = None
    timezone: Annotated[str, _is_zone, 'a zone such as "Europe/Paris"'] | None = None
    fusion: Annotated[str, matching("bayes|vote"), '"bayes" or "vote"'] = "bayes"
    xmp: _Switch = False
    lightroom: _Switch = False
    source: _Text | None = field(default=None, repr=False)  # it may hold a password
    poll: _Switch = False
    fixed: _Switch = False
    camera_name: _Name | None = None
    interval_s: Annotated[float, between(0, 1e9), "a number of seconds, or 0 for never"] | None = None
    on_change: _Switch = False
    region: _Region | None = None
    captures: _Text | None = None
    min_free_mb: _Positive = 200
    keep_days: _Positive | None = None
    keep_mb: _Positive | None = None
    position: _Position | None = None
    gpsd: Annotated[str, _is_address, '"host:port"'] = "127.0.0.1:2947"
    trust_clock: _Switch | None = None
    lan: _Switch = False
    port: _Port = 8470
    mqtt_port: _Port = 8471
    hub_names: _HostNames = ()
    broker: _Broker | None = field(default=None, repr=False)
    ha_broker: _Broker | None = field(default=None, repr=False)
    ha_names: _Switch = False
    ha_coordinates: _Switch = False
    ha_pictures: _Switch = False
    kinds: _Kinds = KINDS
    visit_quiet_s: Annotated[float, between(3, 86_400), "a number of seconds from 3 to 86400"] | None = None
    zones: _Polygons = field(default_factory=dict, hash=False)
    masks: _Polygons = field(default_factory=dict, hash=False)
    library: _Text | None = None
    library_free_mb: _Positive = 1000
    previews_mb: Annotated[float, between(10, 1e9), "a number of megabytes, from 10"] = 1000
    originals_port: _Port | None = None
    upload_mb_s: Annotated[float, between(0.01, 1e6), "a number of megabytes a second, from 0.01"] | None = None
    certificate: _Text | None = None
    certificate_key: _Text | None = None
    public_url: _PublicUrl | None = None
    mdns: _Switch = True

    def __new__(cls, *by_position: object, **by_name: object) -> Self:
        # `__post_init__` alone could not tell a default from the same value given on purpose.
        settings = super().__new__(cls)
        given = {each.name for each in fields(cls)[: len(by_position)]} | by_name.keys()
        vars(settings)["_not_given"] = _TYPES.keys() - given
        return settings

    def __post_init__(self) -> None:
        for folder in ("home", "models"):
            object.__setattr__(self, folder, expanded(getattr(self, folder)).absolute())
        _check({key: getattr(self, key) for key in _TYPES})
        if not_given := vars(self).pop("_not_given"):
            for key, value in _read_config(self.home / CONFIG_FILE).items():
                if key in not_given:
                    object.__setattr__(self, key, value)

    @property
    def captures_folder(self) -> Path:
        return Path(os.path.realpath(self.home / expanded(self.captures or CAPTURES_FOLDER)))

    @property
    def library_folder(self) -> Path:
        return Path(os.path.realpath(self.home / expanded(self.library or LIBRARY_FOLDER)))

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


# Each key's type, without its `| None`.
_TYPES: dict[str, Any] = {
    each.name: each.type if get_origin(each.type) is Annotated else get_args(each.type)[0]
    for each in fields(Settings)
    if each.type is not Path
}


def _is_valid(value: object, wanted: Any) -> bool:
    try:
        checked(value, wanted)
    except ValueError:
        return False
    return all(accepts(value) for accepts in wanted.__metadata__ if callable(accepts))


def _check(values: dict[str, Any]) -> dict[str, Any]:
    for key, value in values.items():
        if value is not None and not _is_valid(value, _TYPES[key]):
            given = "" if key in ("broker", "ha_broker", "source") else f", not {without_secrets(repr(value))}"
            if given and isinstance(value, str) and _TYPES[key].__origin__ in (bool, int, float):
                given += " in quotes"
            raise UsageError(f"`{key}` must be {_TYPES[key].__metadata__[-1]}{given}")
    for key in ("zones", "masks"):
        _check_polygons(key, values.get(key) or {})
    return values


def _check_polygons(key: str, polygons: Mapping[str, Any]) -> None:
    for name, corners in polygons.items():
        if name in _TYPES and not isinstance(corners, list):
            raise UsageError(f"`{name}` is under [{key}], so it would be one of them; move it above that line")
        if not _is_name(name):
            raise UsageError(f"`{key}` has the name {name[:80]!r}; a name is 1 to 64 characters on one line")
        if not _is_valid(corners, _Polygon):
            raise UsageError(f"`{key}.{name}` must be {get_args(_Polygon)[-1]}")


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
        hint = "; text goes in quotes, and true or false in lower case" if "Invalid value" in str(error) else ""
        raise UsageError(f"{error}, at `{key}`{hint}" if key else str(error)) from None
    for key in values.keys() - _TYPES.keys():
        near = difflib.get_close_matches(key.lower(), _TYPES, n=1)
        hint = f"did you mean `{near[0]}`?" if near else f"the keys are {', '.join(sorted(_TYPES))}"
        raise UsageError(f"unknown key `{key}`; {hint}")
    return values
