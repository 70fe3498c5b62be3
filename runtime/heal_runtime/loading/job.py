"""Tell the job's own process from the children that it starts.

The job is the first process that loads code in scope. What came before it only launched it, like
a shell script, `conda run` or a debugger. The loader marks it in the environment, which its
children inherit.
"""

from __future__ import annotations

from os import environ, getpid

from heal_runtime import link

_VARIABLE = "HEAL_LSP_JOB"

_pid: int | None = None


def claim(run: str) -> None:
    """This process is loading code in scope. `run` tells this run from one that started it."""
    global _pid  # noqa: PLW0603
    if _pid is not None:
        return
    pid, _, marked_run = environ.get(_VARIABLE, "").partition(" ")
    if marked_run == run and pid.isdigit():
        _pid = int(pid)
    else:
        _pid = getpid()
        environ[_VARIABLE] = f"{_pid} {run}"


def is_child() -> bool:
    """Whether another process of the program may look at how this one ends."""
    is_rehearsal = link.director is not None
    return _pid not in (None, getpid()) and not is_rehearsal
