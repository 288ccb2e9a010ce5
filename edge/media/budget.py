"""The memory that reading pictures may take, which all of a process's threads share."""

import ctypes
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import Condition, Lock
from typing import Generic, NamedTuple, TypeVar

from edge.errors import UnreadableError

MB = 1_000_000
# The process stays under 400 MB. The rest is for the interpreter, the models and the decoders' code.
BUDGET_BYTES = 200 * MB
_SHARED_BYTES = 160 * MB  # by several files at once. A file that needs more has it all to itself
_SMALL_BYTES = 10 * MB  # no more than a thread takes anyway, so it need not wait

Result = TypeVar("Result")


class Method(NamedTuple, Generic[Result]):
    """One way to read a file, and the most memory that it will take."""

    peak_bytes: int
    run: Callable[[], Result | None]  # `None` if it turns out not to suit the file
    is_last_resort: bool = False  # its picture may be smaller or coarser than is needed


def _return_freed_memory() -> None:
    """Give freed memory back to the system.

    glibc keeps what a thread has freed for that thread, so the next one's turn would add to it.
    """
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


class _Budget:
    def __init__(self) -> None:
        self._free_bytes = _SHARED_BYTES
        self._freed = Condition()
        self._queue = Lock()  # held while waiting, so that smaller requests cannot keep overtaking a large one

    @contextmanager
    def taken(self, size: int) -> Iterator[None]:
        with self._queue, self._freed:
            self._freed.wait_for(lambda: self._free_bytes >= size)
            self._free_bytes -= size
        try:
            yield
        finally:
            _return_freed_memory()
            with self._freed:
                self._free_bytes += size
                self._freed.notify_all()


_BUDGET = _Budget()


def fits(peak_bytes: int) -> bool:
    return peak_bytes <= BUDGET_BYTES


def _refusal(task: str, peak_bytes: int) -> UnreadableError:
    needed_mb = -(-peak_bytes // MB)
    return UnreadableError(
        f"refused: {task} would take {needed_mb:,} MB of memory, and the limit is {BUDGET_BYTES // MB} MB"
    )


@contextmanager
def reserved(peak_bytes: int, task: str) -> Iterator[None]:
    """Wait until this much memory is free, and keep it for the block. Refuse the file if it never will be.

    Do not nest these: two threads would each wait for what the other holds.
    """
    if not fits(peak_bytes):
        raise _refusal(task, peak_bytes)
    if peak_bytes <= _SMALL_BYTES:
        yield
        return
    with _BUDGET.taken(min(peak_bytes, _SHARED_BYTES)):
        yield


def _best_first(methods: Iterable[Method[Result]]) -> Iterator[Method[Result]]:
    """Keep the order, but put off the last resorts, and the methods that would have to run alone."""
    put_off = []
    for method in methods:
        if method.is_last_resort or method.peak_bytes > _SHARED_BYTES:
            put_off.append(method)
        else:
            yield method
    yield from put_off


def run_within_budget(methods: Iterable[Method[Result]], task: str) -> Result:
    """Run the first method that fits the budget and suits the file. One of them must suit every file."""
    too_large = []
    for method in _best_first(methods):
        if not fits(method.peak_bytes):
            too_large.append(method.peak_bytes)
            continue
        with reserved(method.peak_bytes, task):
            result = method.run()
        if result is not None:
            return result
    raise _refusal(task, min(too_large))
