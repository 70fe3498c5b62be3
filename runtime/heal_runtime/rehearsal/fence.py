"""Copy the process, and fence the copy in before it can run any of the program's code.

The fence has four parts: seccomp, Landlock, private descriptors and private memory. A copy that
cannot raise all four runs nothing.
"""

from __future__ import annotations

import ctypes
import posix
import sys
from _imp import acquire_lock, release_lock
from _struct import pack
from collections import deque
from itertools import islice
from operator import methodcaller
from typing import Any, Callable

from heal_runtime.rehearsal import filters, inherited, kernel

_SIGKILL = 9
_LANDLOCK_VERSION, _PATH_BENEATH = 1, 1
_EVERY_RIGHT, _READ_FILE, _READ_FOLDER = 0x1FFF, 0x4, 0x8
_call = methodcaller("__call__")
_AFTER_IN_COPY = ctypes.PYFUNCTYPE(None)(("PyOS_AfterFork_Child", ctypes.pythonapi))


def check() -> None:
    """Raises `OSError` if this kernel has no Landlock, which is the newest thing that we need."""
    kernel.call("landlock_create_ruleset", 0, 0, _LANDLOCK_VERSION)


def fork(kept: int, shared: list[inherited.Mapping]) -> int:
    """Returns the copy's id, or 0 in the copy, which must go on to `complete` the fence.

    With other threads about, the copy's Python has to be told of the fork. It then frees what they
    held and runs fork handlers, and a finalizer may flush a file or say goodbye to a server.
    So the copy first loses its descriptors and every call that acts outside it. No bytecode may
    run until Python has been told, which is why the steps are chained by native iterators.

    The program's Python is not told: its handlers would change it, or wait for a lock that the
    paused code holds. Only the import lock is taken, because the copy's Python releases it.

    A bare `clone`, unlike `fork`, sends no SIGCHLD and is hidden from the program's `wait`.
    """
    program = posix.getpid()
    # Until 3.7 is told, it also ignores signals.
    must_tell = len(sys._current_frames()) > 1 or sys.version_info < (3, 8)
    steps: list[Callable[[], Any]] = [
        kernel.prepared("clone"),
        kernel.prepared("prctl", kernel.PR_SET_PDEATHSIG, _SIGKILL),
        kernel.prepared("close_range", kept + 1, 0xFFFFFFFF),
        *[kernel.prepared("close_range", 0, kept - 1)] * (kept > 0),
        *(
            kernel.prepared("mprotect", each.start, each.size, inherited.PROT_READ)
            for each in shared
            if each.protection & inherited.PROT_WRITE
        ),
        kernel.prepared("prctl", kernel.PR_SET_NO_NEW_PRIVS, 1),
        filters.only_harmless_calls(),
        *[_AFTER_IN_COPY] * must_tell,
    ]
    # The first result that is not zero: the copy's id, or -1 from a step that failed.
    results: deque[int] = deque()
    forking = map(results.append, islice(filter(None, map(_call, steps)), 1))
    try:
        if must_tell:
            acquire_lock()
        list(forking)
    finally:
        if must_tell and posix.getpid() == program:
            release_lock()
    if results and posix.getpid() != program:
        posix._exit(1)
    if results and results[0] < 0:
        raise OSError("the process could not be copied")
    return results[0] if results else 0


def complete(program: int, kept: int, shared: list[inherited.Mapping], reads_files: bool) -> None:
    before = {each.start: each for each in shared}
    for mapping in inherited.shared_mappings():  # another thread may have added one
        protection = before.get(mapping.start, mapping).protection
        inherited.make_private(mapping._replace(protection=protection))
    unreadable, unwritable = inherited.replace_descriptors(program, kept)
    _restrict_files(reads_files)
    kernel.call("prctl", kernel.PR_SET_DUMPABLE, 0)  # so that it leaves no core file
    if filters.not_through(unreadable, unwritable)():
        raise OSError("seccomp refused a filter")


def _restrict_files(reads_files: bool) -> None:
    """Reading a terminal, or another process's pipe through /proc, would take its input away."""
    ruleset = kernel.call("landlock_create_ruleset", pack("Q", _EVERY_RIGHT), 8, 0)
    folders = ["/dev/shm", *("/" + name for name in posix.listdir("/") if name != "dev")]
    rules = [(path, _READ_FILE) for path in (*inherited.HARMLESS_DEVICES, *folders * reads_files)]
    for path, rights in [("/", _READ_FOLDER), *rules]:
        try:
            place = posix.open(path, posix.O_PATH | posix.O_NOFOLLOW)
        except OSError:
            continue
        kernel.call("landlock_add_rule", ruleset, _PATH_BENEATH, pack("=Qi", rights, place), 0)
        posix.close(place)
    kernel.call("landlock_restrict_self", ruleset, 0)
    posix.close(ruleset)
