"""Who may see the page: a link that lasts a quarter of an hour gives a browser a cookie that lasts a year."""

import hmac
import secrets
import time

from edge.sync.household import CODE_LIFE_S, Household, digest
from edge.sync.secret_file import SecretFile

LOGIN_LIFE_S = 365 * 24 * 3600
MAX_KEPT = 100  # of links, and of browsers; the oldest go first


class Logins:
    """Issues and checks login links and browsers' cookies."""

    def __init__(self, household: Household) -> None:
        self._household, self._file = household, SecretFile(household.folder / "logins.json")

    def _issue(self, kind: str, life_s: float) -> str:
        secret, now = secrets.token_urlsafe(24), time.time()
        with self._file.changing() as state:
            valid = [pair for pair in state.get(kind, {}).items() if pair[1] > now]
            state[kind] = dict([*valid, (digest(secret), now + life_s)][-MAX_KEPT:])
        return secret

    def _is_valid(self, kind: str, secret: str) -> bool:
        return bool(self._file.cached().get(kind, {}).get(digest(secret), 0) > time.time())

    def link(self, page: str | None = None) -> str:
        """Make a login link. It works more than once, because a chat app opens a link before the person does."""
        return f"{page or self._household.announced('page')}/login?key={self._issue('links', CODE_LIFE_S)}"

    def log_in(self, key: str) -> str | None:
        return self._issue("browsers", LOGIN_LIFE_S) if self._is_valid("links", key) else None

    def is_logged_in(self, cookie: str) -> bool:
        return self._is_valid("browsers", cookie)

    def log_out(self, cookie: str) -> None:
        with self._file.changing() as state:
            state.get("browsers", {}).pop(digest(cookie), None)

    def log_everyone_out(self) -> None:
        with self._file.changing() as state:
            state |= {"links": {}, "browsers": {}}

    def form_token(self, cookie: str) -> str:
        return hmac.new(self._household.secret.encode(), f"form {digest(cookie)}".encode(), "sha256").hexdigest()
