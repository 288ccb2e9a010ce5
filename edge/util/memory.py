"""How much memory this process can still get, and giving back what it has freed."""

import ctypes
import resource
from contextlib import suppress
from pathlib import Path

from edge.errors import EdgetagError

_CGROUPS = Path("/sys/fs/cgroup")


def _numbers_in(path: Path) -> dict[str, int]:
    """Read a file of the kernel's whose lines each give a name and a number."""
    lines = (line.split() for line in path.read_text().splitlines())
    return {name.rstrip(":"): int(values[0]) for name, *values in lines if values and values[0].isdigit()}


def available_bytes() -> int | None:
    """Return the least that the system, a service's limit or `ulimit` leaves, or `None` where none of them says."""
    left = []
    with suppress(OSError, KeyError):
        left.append(_numbers_in(Path("/proc/meminfo"))["MemAvailable"] * 1024)
    with suppress(OSError, KeyError, ValueError):  # also where the limit is "max"
        group = _CGROUPS / Path("/proc/self/cgroup").read_text().strip().rpartition("::/")[2]
        left.append(int((group / "memory.max").read_text()) - _numbers_in(group / "memory.stat")["anon"])
    for limit, used in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
        if (most := resource.getrlimit(limit)[0]) != resource.RLIM_INFINITY:
            with suppress(OSError, KeyError):
                left.append(most - _numbers_in(Path("/proc/self/status"))[used] * 1024)
    return min(left, default=None)


def need_memory(needed_bytes: int, what: str) -> None:
    """Raise an error unless this much memory is free. That is kinder than the kernel, which would kill the process."""
    if (free := available_bytes()) is not None and free < needed_bytes:
        raise EdgetagError(
            f"{what} needs {needed_bytes / 1e6:.0f} MB of memory, and {max(free, 0) / 1e6:.0f} MB are free"
        )


def give_back_freed_memory() -> None:
    """Have the C library return freed memory to the system. Only glibc holds on to it, and has this function."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
