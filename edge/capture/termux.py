"""Running a Termux:API command without leaving a process behind."""

import atexit
import os
import signal
import subprocess
from contextlib import suppress


def run_termux(command: list[str], timeout_s: float) -> tuple[bytes, bytes]:
    """Run a command, and return its output and its errors. Raise `subprocess.TimeoutExpired` if it takes too long.

    Each is a shell script whose child waits for the Android app, so the whole process group is killed.
    """
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, process_group=0
    ) as script:

        def kill_group() -> None:
            with suppress(ProcessLookupError):
                os.killpg(script.pid, signal.SIGKILL)

        atexit.register(kill_group)  # the program may end while this thread waits
        try:
            return script.communicate(timeout=timeout_s)
        except subprocess.TimeoutExpired:
            kill_group()
            raise
        finally:
            atexit.unregister(kill_group)
