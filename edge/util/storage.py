"""Paths, locks, and writing files so that a power cut leaves either the old one or the whole new one."""

import errno
import fcntl
import hashlib
import os
import pwd
import shutil
import stat
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from edge.errors import DiskFullError, EdgetagError, StorageError

PathLike = str | os.PathLike[str]

CHUNK_BYTES = 256 * 1024

_REPLACED = "replaced"


def expanded(path: PathLike) -> Path:
    """Expand a leading ~ in a path.

    `Path.expanduser` raises on a ~ before anything but a user's name; such a path is taken as it stands.
    """
    return Path(os.path.expanduser(path))  # noqa: PTH111


def real_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """Resolve one path or several, without repeats."""
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    return list(dict.fromkeys(Path(os.path.realpath(expanded(path))) for path in paths))


def cause_of(error: OSError) -> str:
    """Say why a file cannot be used. A refusal names the user, since an installed `edgetag` runs as its own."""
    cause = error.strerror or str(error)
    with suppress(KeyError):  # a user without a name
        if isinstance(error, PermissionError):
            return f"{cause} for the user {pwd.getpwuid(os.geteuid()).pw_name}"
    return cause


def fingerprint(status: os.stat_result) -> str:
    # Editors can rewrite keywords and keep both size and mtime, but nothing keeps ctime.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def is_unchanged(path: Path, signature: str) -> bool:
    """Whether the file is as it was when it had this signature, whatever has become of its sidecars."""
    try:
        return fingerprint(path.stat()) == signature.partition(" ")[0]
    except OSError:
        return False


@contextmanager
def os_errors_as_storage_errors(path: Path) -> Iterator[None]:
    """Raise `DiskFullError` or `StorageError` if the block fails to write `path` or what it needs."""
    try:
        yield
    except OSError as error:
        kind = DiskFullError if error.errno in (errno.ENOSPC, errno.EDQUOT) else StorageError
        raise kind(f"{path} cannot be written: {cause_of(error)}") from None


def make_private(folder: Path) -> None:
    """Create a folder that only its owner can enter, or close an existing one of ours to others."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    close_to_others(folder)


def close_to_others(path: Path) -> None:
    """Take away the group's and others' permissions, unless it is someone else's or a shared folder such as /tmp."""
    with suppress(OSError):  # it may not exist, and a read-only disk or a memory card cannot be changed
        status = path.stat()
        if status.st_mode & 0o077 and status.st_uid == os.geteuid() and not status.st_mode & stat.S_ISVTX:
            path.chmod(status.st_mode & 0o7700)


def sha256_of(file: IO[bytes], on_read: Callable[[int], object] = lambda count: None) -> "hashlib._Hash":
    """Hash an open file from where it stands to its end."""
    digest, buffer = hashlib.sha256(), memoryview(bytearray(CHUNK_BYTES))
    while count := os.readv(file.fileno(), [buffer]):
        digest.update(buffer[:count])
        on_read(count)
    return digest


def flush(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or a flat folder, which then takes the place of `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".edgetag-", dir=target.parent) as scratch:
        draft = Path(scratch, target.name)
        yield draft
        for written in [*draft.glob("*"), draft]:
            flush(written)
        if draft.is_dir() and target.is_dir():
            shutil.move(target, Path(scratch, _REPLACED))
        draft.replace(target)
        flush(target.parent)


def replace_file(
    target: Path,
    content: bytes,
    *,
    draft: Path | None = None,
    mode: int = 0o666,
    unless: Callable[[], bool] = lambda: False,
) -> bool:
    """Replace a file in one step, keeping its owner and permissions, and return whether it was written.

    `unless` is asked at the last moment. The draft's name is fixed, so that what a kill leaves behind is gone after the
    next try.
    """
    target = target.resolve()  # a link stays a link
    draft = draft or target.with_name(f".{target.name[-100:]}.edgetag")
    try:
        draft.unlink(missing_ok=True)
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            with suppress(OSError):  # there may be no old file, and a memory card knows no owners
                old = target.stat()
                os.fchmod(file.fileno(), old.st_mode)
                os.fchown(file.fileno(), old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if unless():
            return False
        draft.replace(target)
        flush(target.parent)
        return True
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes out of `folder`. The system lets go of the lock if this one is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def sole_use(lock: Path) -> Iterator[bool]:
    """Whether no other process has it. This one then does, until the block ends or it is killed."""
    descriptor = os.open(lock, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        is_ours = False
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = True
        yield is_ours
    finally:
        os.close(descriptor)


def build_once(target: Path, builder_module: str, is_built: Callable[[Path], bool] = Path.exists) -> None:
    """Have `python -m builder_module DRAFT TARGET` make `target`, unless it is built.

    The builder is a process of its own so that the memory it takes is given back before tagging starts.
    """
    if is_built(target):
        return
    with locked(target.parent):
        for left_by_a_kill in target.parent.glob(".edgetag-*"):
            # A draft is whole once its target has been moved aside, and an offline device could not make another.
            for draft in left_by_a_kill.iterdir() if (left_by_a_kill / _REPLACED).exists() else ():
                if draft.name != _REPLACED and not (target.parent / draft.name).exists():
                    draft.rename(target.parent / draft.name)
            shutil.rmtree(left_by_a_kill)
        if is_built(target):
            return
        with staged(target) as draft:
            # The builder's stdout carries only the reason for a failure; its progress goes to our stderr.
            built = subprocess.run(
                [sys.executable, "-P", "-m", builder_module, draft, target], stdout=subprocess.PIPE, text=True
            )
            if built.returncode:
                raise EdgetagError(built.stdout.strip() or f"could not build {target}")


def _end_with_parent(parent: int) -> None:
    """End this process once its parent has been killed. The lock went with that, so a new builder may start."""
    while os.getppid() == parent:
        time.sleep(0.05)
    os._exit(1)


def run_builder(build: Callable[[Path], None], what: str) -> None:
    """Run a builder in the process that `build_once` has started."""
    threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()
    try:
        build(Path(sys.argv[1]))
    except (EdgetagError, OSError) as failure:
        print(f"could not build {what}: {failure}" if isinstance(failure, OSError) else failure)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
