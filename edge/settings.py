"""Where edgetag keeps its state, and the choices in config.toml."""

import difflib
import os
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

import platformdirs

from edge.errors import UsageError

DEFAULT_MODEL = "mobilenetv3"
RUNTIMES = ("litert", "onnx")  # the faster first
MAX_JOBS = 256
MAX_CONFIG_BYTES = 1_000_000


def default_home() -> Path:
    return Path(os.environ.get("EDGETAG_HOME") or platformdirs.user_data_dir("edgetag")).expanduser()


def default_models() -> Path:
    return Path(os.environ.get("EDGETAG_MODELS") or platformdirs.user_cache_dir("edgetag")).expanduser()


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and 0 < len(value.strip()) <= 64 and value.isprintable()


# What each key of config.toml accepts, and how to say so.
_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "device": (_is_name, "a name of 1 to 64 characters, in quotes"),
    "jobs": (lambda value: type(value) is int and 1 <= value <= MAX_JOBS, f"a whole number from 1 to {MAX_JOBS}"),
    "model": (_is_name, "the id of a model pack, in quotes"),
    "runtime": (lambda value: value in RUNTIMES, " or ".join(f'"{name}"' for name in RUNTIMES)),
    "timezone": (lambda value: _is_name(value) and value in available_timezones(), 'a zone such as "Europe/Paris"'),
}


@dataclass(frozen=True)
class Settings:
    """`Settings.load()` reads these from config.toml. `None` leaves the choice to edgetag."""

    home: Path = field(default_factory=default_home)
    models: Path = field(default_factory=default_models)
    model: str = DEFAULT_MODEL
    runtime: str | None = None
    jobs: int | None = None
    device: str | None = None
    timezone: str | None = None

    def __post_init__(self) -> None:
        for folder in ("home", "models"):
            object.__setattr__(self, folder, Path(getattr(self, folder)).expanduser().absolute())
        for key, (accepts, wanted) in _RULES.items():
            value = getattr(self, key)
            if value is not None and not accepts(value):
                raise UsageError(f"`{key}` must be {wanted}, not {value!r}")

    @classmethod
    def load(cls, home: str | os.PathLike[str] | None = None) -> "Settings":
        folder = Path(home).expanduser() if home else default_home()
        config = folder / "config.toml"
        if not config.is_file():
            return cls(home=folder)
        try:
            if config.stat().st_size > MAX_CONFIG_BYTES:
                raise UsageError(f"larger than {MAX_CONFIG_BYTES:,} bytes")
            return cls(home=folder, **_parse(config.read_text(encoding="utf-8-sig")))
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
        # tomllib gives only a line number; the line itself shows which key is meant.
        lines = text.split("\n")
        culprit = next((line for number, line in enumerate(lines, 1) if f"line {number}," in str(error)), None)
        raise UsageError(f"{error}: {(culprit or text.strip().splitlines()[-1]).strip()[:80]}") from None
    for key in values.keys() - _RULES.keys():
        near = difflib.get_close_matches(key.lower(), _RULES, n=1)
        hint = f"did you mean `{near[0]}`?" if near else f"the keys are {', '.join(_RULES)}"
        raise UsageError(f"unknown key `{key}`; {hint}")
    return values
