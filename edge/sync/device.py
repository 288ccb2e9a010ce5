"""A device's end: one sync to the finish, or syncing for as long as a watch runs."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from edge.catalog import change_log, jobs
from edge.catalog.change_log import HUB
from edge.errors import EdgetagError, RefusedError, UnreachableError
from edge.features import open_catalog
from edge.originals import sending
from edge.records import OnProgress
from edge.settings import MEMBERSHIP_FILE, Settings
from edge.sync.channel import OutOfStepError
from edge.sync.household import PAIR_AGAIN
from edge.sync.membership import Membership, machine_id
from edge.sync.messages import Transfers
from edge.sync.secret_file import SecretFile
from edge.sync.session import News, Session, SilenceError
from edge.sync.transport import PasswordError
from edge.sync.uploader import Uploader
from edge.util.activity import ACTIVITY, IDLE_S
from edge.util.pacing import Retry
from edge.util.storage import sole_use

# How long an acknowledgement may take. It doubles after each miss, so that a very slow link still gets through.
PATIENCE_S = (30, 60, 120, 240)
RETRY_S = (0.2, 0.5, 1, 2, 5, 10, 30)
REFUSED_RETRY_S = 300
POLL_S = 0.1  # while someone waits for a sync to finish
MAX_IDLE_RESTARTS = 3
MAX_PROBLEMS_KEPT = 100
LOCK_FILE = "sync.lock"  # one process syncs a catalog at a time


_log = logging.getLogger(__name__)
logging.getLogger("edge").addHandler(logging.NullHandler())  # a program that sets up no logging is told nothing


@dataclass
class SyncReport:
    """What one `sync` has done."""

    sent: int = 0  # photos, edits and removals that were waiting
    received: int = 0  # edits and removals
    problems: list[str] = field(default_factory=list)
    by_watch: bool = False  # a running watch did the sending, and fetches the hub's edits when it can
    held: int = 0  # changes that the hub's release cannot take, which are sent once it has been upgraded
    originals: int = 0  # files that the hub has taken
    only_on_device: int = 0  # photos of which it still lacks a file
    unread: int = 0  # files that a scan could not read, and that so are not sent
    untagged: int = 0  # captures that are not yet in the catalog, and so are not sent either


class Syncer:
    """Syncs a device's catalog with its hub. Use it from one thread. It logs when the hub is lost, found or unhappy."""

    def __init__(self, settings: Settings, camera: str | None = None) -> None:
        """`camera` names the one that is being watched for visits, so that the hub can expect them."""
        self._camera = camera
        self._settings, self._db = settings, open_catalog(settings, create=False)
        self._report = SyncReport()
        self._retry, self._misses = Retry(*RETRY_S), 0
        self._told: str | None = None  # the trouble that has been logged
        # Only progress counts: a hub that can store nothing still answers, and starts each session over.
        self._progress_at, self._reached = time.monotonic(), (0, 0)
        self._on_progress: OnProgress = lambda done, total: None
        self._on_megabytes: OnProgress = lambda done, total: None
        self._wait_s = 0.0
        self._watched: tuple[int, int, int] | None = None  # how far a watch had come when last looked at
        self._uploader: Uploader
        self._on_welcome: Callable[[Transfers | None], None]

    def close(self) -> None:
        self._db.close()

    def sync(
        self,
        wait_s: float = 10,
        on_progress: OnProgress = lambda done, total: None,
        on_megabytes: OnProgress = lambda done, total: None,
    ) -> SyncReport:
        """Sync until the hub has stored everything, originals included, and this device all that it had to fetch."""
        db, membership = self._db, Membership.load(self._settings.home)
        db.open_for_writing()
        jobs.run_all(self._db)
        self._report = SyncReport(change_log.count_after(db, "up", change_log.peer(db, HUB).acknowledged))
        self._on_progress, self._on_megabytes, self._wait_s = on_progress, on_megabytes, wait_s
        self._progress_at, self._reached = time.monotonic(), (0, 0)
        with closing(Uploader(self._settings, self._settings.home / LOCK_FILE, logs=False)) as self._uploader:
            self._sync_until(db.last_change(), membership)
        report = self._report
        report.held, report.originals = change_log.count_unaccepted(db, HUB), self._uploader.files_sent
        report.only_on_device, report.unread = sending.count_only_here(db), sending.count_unread(db)
        report.untagged = sending.count_untagged_captures(db)
        for problem in self._uploader.problems():
            report.problems.append(problem)
            _log.warning("%s", problem)
        return report

    def _sync_until(self, goal: int, membership: Membership) -> None:
        while True:
            try:
                with sole_use(self._settings.home / LOCK_FILE) as ours:
                    if ours:
                        self._connect_and_sync(membership, None)
                if ours or self._another_has_reached(goal):
                    self._report.by_watch = not ours
                    return
            except RefusedError:
                raise
            except UnreachableError as error:
                if self._has_stalled():
                    raise UnreachableError(f"{error}. Nothing is lost: the next sync goes on from here") from None
                self._retry.failed(error)
                time.sleep(min(self._retry.delay_s, 1))

    def _has_stalled(self) -> bool:
        return time.monotonic() - max(self._progress_at, self._uploader.progress_at) >= self._wait_s

    def _another_has_reached(self, goal: int) -> bool:
        """Wait a moment for the watch that is syncing this device, and return whether it has sent everything."""

        def state() -> tuple[int, int, int]:
            due = sending.count_due(self._db)[0] if sending.hub_takes_originals(self._db) else 0
            return (
                change_log.peer(self._db, HUB).acknowledged,
                due,
                (self._settings.home / LOCK_FILE).stat().st_mtime_ns,
            )

        before = state()
        time.sleep(POLL_S)
        reached, due, _ = after = state()
        if after != (self._watched or before):
            self._progress_at = time.monotonic()
        self._watched = after
        if (reached < goal or due) and self._has_stalled():
            raise UnreachableError("a watch is syncing this device, and is not getting through; its log says why")
        return reached >= goal and not due

    def follow(self, stop: threading.Event) -> None:
        """Keep syncing until `stop` is set, whatever goes wrong."""
        with closing(Uploader(self._settings, self._settings.home / LOCK_FILE, logs=True)) as self._uploader:
            self._follow(stop)

    def _follow(self, stop: threading.Event) -> None:
        file = SecretFile(self._settings.home / MEMBERSHIP_FILE)
        while not stop.is_set():
            version = file.version()
            try:
                membership = Membership.load(self._settings.home)
                self._db.open_for_writing()
                with sole_use(self._settings.home / LOCK_FILE) as ours:
                    if ours:
                        self._connect_and_sync(membership, stop)
                stop.wait(1)
            except (EdgetagError, OSError) as error:
                if str(error) != self._told and (isinstance(error, RefusedError) or not self._told):
                    _log.warning("Not syncing: %s. Photos are kept, and sent later.", error)
                    self._told = str(error)
                self._retry.failed(error)
                until = time.monotonic() + (REFUSED_RETRY_S if isinstance(error, RefusedError) else self._retry.delay_s)
                while (left_s := until - time.monotonic()) > 0 and not stop.wait(min(left_s, 1)):
                    if file.version() != version:  # it has joined anew
                        break

    def _connect_and_sync(self, membership: Membership, stop: threading.Event | None) -> None:
        try:
            connection = membership.connect(self._settings.broker, mdns=self._settings.mdns)
        except PasswordError:
            if not membership.fingerprint:
                raise
            raise RefusedError(
                "the hub refused this device's password: it has been unpaired, or its name given to another;"
                f" {PAIR_AGAIN}"
            ) from None
        with closing(connection), ACTIVITY.calling(connection.wake):
            if not self._settings.broker:
                membership.remember_address(self._settings.home, connection)
            restarts = 0
            while True:
                reached = self._reached
                patience_s = PATIENCE_S[min(self._misses, len(PATIENCE_S) - 1)]
                session = Session(self._db, connection, membership, patience_s)
                self._on_welcome = partial(self._uploader.use, membership, broker_host=connection.address.host)
                try:
                    session.greet(machine_id(self._settings.home), self._camera)
                    return self._run(session, stop)
                except OutOfStepError:
                    restarts = 0 if self._reached != reached else restarts + 1
                    if restarts > MAX_IDLE_RESTARTS:
                        raise UnreachableError(
                            "the hub starts over each time, and stores nothing; its log says why"
                        ) from None
                except SilenceError:
                    self._misses += 1
                    raise
                finally:
                    session.leave()

    def _run(self, session: Session, stop: threading.Event | None) -> None:
        while stop and not stop.is_set():
            self._step(session, IDLE_S, finishing=False)  # events are the watcher's to derive
        self._get_in_step(session, is_watch=bool(stop))
        if stop is None and self._wait_for_originals(session):
            self._get_in_step(session, is_watch=False)

    def _wait_for_originals(self, session: Session) -> bool:
        """Keep edits flowing until the originals are sent, and return whether that took any time."""
        uploader, (_, due_bytes), before = self._uploader, sending.count_due(self._db), self._uploader.bytes_sent
        uploader.finish()
        if uploader.is_done(POLL_S):
            return False
        while not uploader.is_done():
            self._step(session, POLL_S, finishing=False)
            sent_bytes = uploader.bytes_sent - before
            self._on_megabytes(sent_bytes // 10**6, max(sent_bytes, due_bytes) // 10**6)
            if uploader.trouble and self._has_stalled():
                raise UnreachableError(f"the originals wait, since {uploader.trouble}")
        return True

    def _get_in_step(self, session: Session, *, is_watch: bool) -> None:
        session.finish()
        while not session.is_in_step:
            self._step(session, POLL_S, finishing=True)
            if not is_watch:
                jobs.run_all(self._db)
                self._on_progress(max(0, self._report.sent - session.backlog), self._report.sent)

    def _step(self, session: Session, wait_s: float, *, finishing: bool) -> None:
        try:
            session.step(wait_s, finishing=finishing)
        finally:
            self._note(session.take_news())

    def _note(self, news: News) -> None:
        if news.reached and any(now > before for now, before in zip(news.reached, self._reached, strict=True)):
            self._reached = max(news.reached[0], self._reached[0]), max(news.reached[1], self._reached[1])
            self._progress_at = time.monotonic()
        if news.welcome:
            self._on_welcome(news.welcome.originals)
        if news.acknowledged:
            self._misses = 0
        self._report.sent = max(self._report.sent, news.to_send)
        self._report.received += news.changes
        if (news.reached or news.is_in_step) and self._retry.worked() and self._told:
            _log.info("Syncing again.")
            self._told = None
        for problem in news.problems:
            self._report.problems = [*self._report.problems[-MAX_PROBLEMS_KEPT:], problem]
            _log.warning("%s", problem)
