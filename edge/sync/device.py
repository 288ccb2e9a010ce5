"""A device's end: one sync to the finish, or syncing for as long as a watch runs."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field

from edge.catalog import change_log, jobs
from edge.catalog.change_log import HUB
from edge.errors import EdgetagError, LinkError, RefusedError
from edge.features import open_catalog
from edge.records import OnProgress
from edge.settings import MEMBERSHIP_FILE, Settings
from edge.sync.channel import OutOfStepError
from edge.sync.device_replica import DeviceReplica
from edge.sync.household import PAIR_AGAIN
from edge.sync.membership import Membership, machine_id
from edge.sync.secret_file import SecretFile
from edge.sync.session import POLL_S, News, Session, SilenceError
from edge.sync.transport import PasswordError
from edge.util.storage import sole_use

# How long an acknowledgement may take. It doubles after each miss, so that a very slow link still gets through.
PATIENCE_S = (30, 60, 120, 240)
RETRY_S = (0.2, 0.5, 1, 2, 5, 10, 30)
REFUSED_RETRY_S = 300
MAX_IDLE_RESTARTS = 3
MAX_PROBLEMS_KEPT = 100
LOCK_FILE = "sync.lock"  # one process syncs a catalog at a time


@dataclass
class SyncReport:
    sent: int = 0  # photos, edits and removals that were waiting
    received: int = 0  # edits and removals
    problems: list[str] = field(default_factory=list)
    by_watch: bool = False  # a running watch did the sending, and fetches the hub's edits when it can


class Syncer:
    """Use it from one thread. `on_notice` hears when the hub is lost, found or unhappy."""

    def __init__(self, settings: Settings, on_notice: Callable[[str], None] = lambda text: None) -> None:
        self._settings, self._on_notice = settings, on_notice
        self._db = open_catalog(settings, create=False)
        self._report = SyncReport()
        self._failures, self._misses, self._trouble = 0, 0, ""
        # Only progress counts: a hub that can store nothing still answers, and starts each session over.
        self._progress_at, self._reached = time.monotonic(), (0, 0)
        self._on_progress: OnProgress = lambda done, total: None

    def close(self) -> None:
        self._db.close()

    def sync(self, wait_s: float = 10, on_progress: OnProgress = lambda done, total: None) -> SyncReport:
        """Sync until the hub has committed everything, and this device all that the hub had for it."""
        db, member = self._db, Membership.load(self._settings.home)
        db.open_for_writing()
        jobs.run_all(self._db)
        self._report = SyncReport(change_log.count_after(db, "up", change_log.peer(db, HUB).acknowledged))
        goal, self._on_progress = db.last_change(), on_progress
        self._progress_at, self._reached = time.monotonic(), (0, 0)
        while True:
            try:
                with sole_use(self._settings.home / LOCK_FILE) as ours:
                    if ours:
                        self._converse(member, None)
                        return self._report
                if self._another_has_reached(goal, wait_s):
                    self._report.by_watch = True
                    return self._report
            except RefusedError:
                raise
            except LinkError as error:
                if time.monotonic() - self._progress_at >= wait_s:
                    raise LinkError(f"{error}. Nothing is lost: the next sync goes on from here") from None
                time.sleep(min(self._rest_s(), 1))

    def _another_has_reached(self, goal: int, wait_s: float) -> bool:
        before = change_log.peer(self._db, HUB).acknowledged
        time.sleep(POLL_S)
        reached = change_log.peer(self._db, HUB).acknowledged
        if reached != before:
            self._progress_at = time.monotonic()
        if reached < goal and time.monotonic() - self._progress_at >= wait_s:
            raise LinkError("a watch is syncing this device, and is not getting through; its log says why")
        return reached >= goal

    def follow(self, stop: threading.Event) -> None:
        """Keep syncing until `stop` is set, whatever goes wrong."""
        file = SecretFile(self._settings.home / MEMBERSHIP_FILE)
        while not stop.is_set():
            version = file.version()
            try:
                member = Membership.load(self._settings.home)
                self._db.open_for_writing()
                with sole_use(self._settings.home / LOCK_FILE) as ours:
                    if ours:
                        self._converse(member, stop)
                stop.wait(1)
            except (EdgetagError, OSError) as error:
                if str(error) != self._trouble and (isinstance(error, RefusedError) or not self._trouble):
                    self._on_notice(f"Not syncing: {error}. Photos are kept, and sent later.")
                self._trouble = str(error)
                until = time.monotonic() + (REFUSED_RETRY_S if isinstance(error, RefusedError) else self._rest_s())
                while (left_s := until - time.monotonic()) > 0 and not stop.wait(min(left_s, 1)):
                    if file.version() != version:  # it has joined anew
                        break

    def _rest_s(self) -> float:
        self._failures += 1
        return RETRY_S[min(self._failures, len(RETRY_S)) - 1]

    def _converse(self, member: Membership, stop: threading.Event | None) -> None:
        try:
            link = member.connect(self._settings.broker)
        except PasswordError:
            if not member.fingerprint:
                raise
            raise RefusedError(
                "the hub refused this device's password: it has been unpaired, or its name given to another;"
                f" {PAIR_AGAIN}"
            ) from None
        replica = DeviceReplica(self._db, self._count)
        with closing(link):
            restarts = 0
            while True:
                reached = self._reached
                patience_s = PATIENCE_S[min(self._misses, len(PATIENCE_S) - 1)]
                session = Session(self._db, replica, link, member, self._on_message, patience_s)
                try:
                    session.greet(machine_id(self._settings.home))
                    return self._run(session, stop)
                except OutOfStepError:
                    restarts = 0 if self._reached != reached else restarts + 1
                    if restarts > MAX_IDLE_RESTARTS:
                        raise LinkError("the hub starts over each time, and stores nothing; its log says why") from None
                except SilenceError:
                    self._misses += 1
                    raise
                finally:
                    session.leave()

    def _run(self, session: Session, stop: threading.Event | None) -> None:
        while stop and not stop.is_set():
            session.step(finishing=False)  # events are the watcher's to derive
        session.finish()
        while not session.is_settled:
            session.step(finishing=True)
            if stop is None:
                jobs.run_all(self._db)
                self._on_progress(max(0, self._report.sent - session.backlog), self._report.sent)

    def _count(self, changes: int) -> None:
        self._report.received += changes

    def _on_message(self, news: News) -> None:
        if news.reached and any(now > before for now, before in zip(news.reached, self._reached, strict=True)):
            self._reached = max(news.reached[0], self._reached[0]), max(news.reached[1], self._reached[1])
            self._progress_at = time.monotonic()
        self._misses = 0 if news.acknowledged else self._misses
        self._report.sent = max(self._report.sent, news.to_send)
        if news.reached or news.is_in_step:
            self._failures = 0
            if self._trouble:
                self._on_notice("Syncing again.")
                self._trouble = ""
        if news.notice:
            self._on_notice(news.notice)
        if news.problem:
            self._report.problems = [*self._report.problems[-MAX_PROBLEMS_KEPT:], news.problem]
            self._on_notice(news.problem)
