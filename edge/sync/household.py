"""Who belongs to a hub. It is kept apart from the catalog, so that a restored backup lets no unpaired device in."""

import hashlib
import hmac
import re
import secrets
import time
from pathlib import Path
from typing import Any

from edge.errors import RefusedError, UsageError
from edge.settings import HOUSEHOLD_FILE, HUB_FOLDER
from edge.sync.codes import SECRET_BYTES, Code
from edge.sync.secret_file import SecretFile
from edge.sync.wire import LOGIN_PATTERN
from edge.util.storage import make_private
from edge.util.text import clean_text, key_of_name, tag_key

CODE_LIFE_S = 15 * 60
MAX_NAME_CHARS = 64
MAX_DEVICES = 200
WEBDAV_PATH = "/dav"
STRANGERS = "unpaired devices"  # the peer under which their messages are counted

PAIR_AGAIN = "to let it back, run `edgetag pair NAME` on the hub with its old name, and `edgetag join CODE` here"
_PAIR_IT = "give it its own name with `edgetag pair NAME` on the hub, and `edgetag join CODE` here"


def login_of(name: str) -> str:
    """Turn a device's name into its part in topics, and its MQTT user name.

    No name can reach outside its own level of a topic.
    """
    key = tag_key(clean_text(name))
    if re.fullmatch(LOGIN_PATTERN, key):
        return key
    return "-".join([*re.findall(r"[a-z0-9]+", key[:32]), hashlib.sha256(key.encode()).hexdigest()[:6]])


def device_id(login: str) -> str:
    return f"@{login}"


def digest(secret: str) -> str:
    """Hash a secret for storing. The secrets are long and random, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _matches(secret: str, stored: str | None) -> bool:
    return hmac.compare_digest(digest(secret), stored or "")


class Household:
    """The hub's id, its secret and its paired devices."""

    def __init__(self, home: Path) -> None:
        self._home, self.folder = home, home / HUB_FOLDER
        self._file = SecretFile(self.folder / HOUSEHOLD_FILE)

    @property
    def _state(self) -> dict[str, Any]:
        return self._file.cached()

    def create(self) -> None:
        """Give the household its id and secret, unless it has them."""
        make_private(self._home)
        with self._file.changing() as state:
            state |= {"id": secrets.token_hex(6), "secret": secrets.token_hex(32), "devices": {}} | state

    @property
    def id(self) -> str:
        return str(self._state["id"])

    @property
    def secret(self) -> str:
        return str(self._state["secret"])

    def _device(self, login: str) -> dict[str, Any]:
        device: dict[str, Any] = self._state.get("devices", {}).get(login, {})
        return device

    def names(self) -> dict[str, str]:
        """Return the devices' names by login, with those that have a code and have not used it yet."""
        return {login: device["name"] for login, device in self._state.get("devices", {}).items()}

    def members(self) -> dict[str, str]:
        """Return the key of each device's owner, by login. A device without an owner is a member by itself."""
        return {login: self._device(login).get("member") or key_of_name(name) for login, name in self.names().items()}

    def has_joined(self, login: str) -> bool:
        return "token" in self._device(login) or self.has_webdav(login)

    def has_webdav(self, login: str) -> bool:
        return "webdav" in self._device(login)

    def is_webdav_only(self, login: str) -> bool:
        return self.has_webdav(login) and "token" not in self._device(login)

    def sends_originals(self, login: str) -> bool:
        """Whether a device is to send its originals. One that was paired before they could travel is not."""
        return bool(self._device(login).get("originals"))

    def set_sends_originals(self, name: str, *, sends: bool) -> str:
        """Switch a device's originals on or off, and return its name."""
        login = self._paired_login(name)
        if self.is_webdav_only(login):
            raise UsageError(f"{self.names()[login]} uploads by WebDAV, so its own app chooses what to send")
        with self._file.changing() as state:
            state["devices"].get(login, {})["originals"] = sends
        return self.names()[login]

    def has_clone(self, login: str) -> bool:
        return bool(self._device(login).get("clones"))

    def announce(self, urls: list[str], fingerprint: str | None, page: str) -> None:
        """Record where the hub now is, for the commands that run beside it."""
        with self._file.changing() as state:
            state |= {"urls": urls, "fingerprint": fingerprint, "page": page}

    def announced(self, what: str) -> Any:
        if "urls" not in self._state:
            raise UsageError(f"no hub has run in {self._home} yet; `pair` is run on the hub, after `edgetag hub --lan`")
        return self._state[what]

    def _add(self, name: str, member: str | None, keys: dict[str, Any], defaults: dict[str, Any]) -> None:
        """Give a device these keys. A new one also gets the defaults."""
        if not len(clean_text(name[: MAX_NAME_CHARS + 1])) > 0 or len(name) > MAX_NAME_CHARS:
            raise UsageError(f"a device's name has 1 to {MAX_NAME_CHARS} characters")
        login, keys = (
            login_of(name),
            keys | {"name": clean_text(name)} | ({"member": key_of_name(member)} if member else {}),
        )
        with self._file.changing() as state:
            if len(state["devices"].keys() | {login}) > MAX_DEVICES:
                raise UsageError(f"a hub takes at most {MAX_DEVICES} devices; `edgetag unpair` one first")
            state["devices"][login] = state["devices"].get(login, defaults) | keys

    def invite(self, name: str, member: str | None = None, *, originals: bool | None = None) -> Code:
        """Make a pairing code for a device. A device that has this name goes on working until the code is used.

        A new device sends its originals unless told not to, and a known one goes on as before.
        """
        urls = tuple(self.announced("urls"))
        code = Code(login_of(name), secrets.token_hex(SECRET_BYTES), self.announced("fingerprint"), urls)
        keys = {"code": digest(code.secret), "expires_s": time.time() + CODE_LIFE_S}
        self._add(name, member, keys | ({} if originals is None else {"originals": originals}), {"originals": True})
        return code

    def add_webdav(self, name: str, member: str | None = None) -> str:
        """Give a device a new password for WebDAV, and return the URL that holds it."""
        scheme, _, address = self.announced("page").partition("://")
        login, password = login_of(name), secrets.token_hex(12)
        self._add(name, member, {"webdav": digest(password)}, {"originals": True})
        return f"{scheme}://{login}:{password}@{address}{WEBDAV_PATH}/{login}/"

    def may_use_webdav(self, login: str, password: str) -> bool:
        return _matches(password, self._device(login).get("webdav"))

    def _paired_login(self, name: str) -> str:
        login, names = login_of(name), self.names()
        if login not in names:
            raise UsageError(
                f"no device is called {name!r}; "
                + (f"there are {', '.join(names.values())}" if names else "none is paired")
            )
        return login

    def unpair(self, name: str) -> str:
        login, names = self._paired_login(name), self.names()
        with self._file.changing() as state:
            state["devices"].pop(login, None)
        return names[login]

    def is_invited(self, login: str, secret: str) -> bool:
        device = self._device(login)
        return _matches(secret, device.get("code")) and time.time() < device["expires_s"]

    def is_paired(self, login: str, token: str) -> bool:
        return _matches(token, self._device(login).get("token"))

    def join(self, login: str, secret: str, token: str) -> str:
        """Trade a pairing code's secret for the device's own token, and return the device's name."""
        with self._file.changing() as state:
            if self.is_invited(login, secret):
                kept = {
                    key: value for key, value in self._device(login).items() if key in ("name", "originals", "webdav")
                }
                state["devices"][login] = kept | {"token": digest(token), "member": self.members()[login]}
            elif not self.is_paired(login, token):  # or it asks again, having missed the answer
                raise RefusedError("this code has been used or has expired; make another with `edgetag pair NAME`")
        return self.names()[login]

    def admit(self, login: str, token: str, machine: str, *, is_here_already: bool) -> str | None:
        """Let a device in or refuse it, and return a notice for it if it has moved.

        A card that has moved to another machine looks just like a clone, until the first machine shows up as well.
        """
        if not self.is_paired(login, token):
            raise RefusedError(f"this device has been unpaired, or its name given to another; {PAIR_AGAIN}")
        with self._file.changing() as state:
            device = state["devices"].get(login, {})
            current, name = device.setdefault("machine", machine), device.get("name")
            if machine == current:
                return None
            clones = device.setdefault("clones", [])
            if machine == device.get("former"):
                clones.append(current)
                device["machine"] = device.pop("former")
                return f"a clone of {name} has synced from another machine, and is refused from now on"
            if machine not in clones and not is_here_already:
                device["former"], device["machine"] = current, machine
                return f"{name} last synced from another machine. If this one is a clone of it, {_PAIR_IT}"
            device["clones"] = list(dict.fromkeys([*clones, machine]))[-MAX_DEVICES:]
        raise RefusedError(f"this device is a clone of {name}, which syncs from another machine; {_PAIR_IT}")
