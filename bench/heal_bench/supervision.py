"""Hold a test's processes to their limits, and leave none behind."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from typing import Literal

import psutil

from heal_bench.instance import Limits

_POLL_SECONDS = 0.5  # finding the children reads all of /proc


def supervise(
    process: "subprocess.Popen[bytes]", limits: Limits
) -> Literal["timeout", "memory"] | None:
    """Wait for a process that leads its own session. Returns the limit that it broke, if any."""
    deadline = time.monotonic() + limits.seconds
    try:
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
                return None
            if time.monotonic() > deadline:
                return "timeout"
            if _holds_more_than(limits.megabytes * 2**20, _family(process.pid)):
                return "memory"
    finally:
        if process.returncode is None:
            kill_descendants(process.pid)
            process.kill()
        if hasattr(os, "killpg"):  # for children that have outlived their parent
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def kill_descendants(pid: int) -> None:
    for member in _family(pid)[1:]:
        with suppress(psutil.Error):
            member.kill()


def _family(pid: int) -> list[psutil.Process]:
    try:
        head = psutil.Process(pid)
        return [head, *head.children(recursive=True)]
    except psutil.Error:
        return []


def _holds_more_than(limit: int, family: list[psutil.Process]) -> bool:
    """The quick measure counts a page once for each fork that shares it; the slow one does not."""
    try:
        if sum(member.memory_info().rss for member in family) <= limit:
            return False
        shares = [member.memory_full_info() for member in family]
    except psutil.Error:
        return False  # one has just ended
    return sum(getattr(share, "pss", share.uss) for share in shares) > limit
