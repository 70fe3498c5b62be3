"""Pass signals on to the program, so that it gets each one once, as it would without us."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import monotonic

_FORWARDED = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGALRM")
_FROM_THE_KEYBOARD = ("SIGINT", "SIGQUIT")
_SAME_MOMENT_SECONDS = 0.25


class _Witness:
    """An idle member of our process group, which a signal to the whole group ends.

    Such a signal, from a terminal, `timeout` or a scheduler, has reached the program already. A
    second one would break into the `finally` in which the program saves its work.
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._seen_at = -_SAME_MOMENT_SECONDS

    def has_seen(self, number: int) -> bool:
        process = self._process
        if process is None:
            return signal.Signals(number).name in _FROM_THE_KEYBOARD
        if monotonic() - self._seen_at < _SAME_MOMENT_SECONDS:
            return True  # `timeout` signals us, and then the group
        with suppress(subprocess.TimeoutExpired):
            if process.wait(_SAME_MOMENT_SECONDS) in (-number, 128 + number):
                self._seen_at = monotonic()
            if process is self._process:  # or else another signal's handler came in between
                self.renew()
        return monotonic() - self._seen_at < _SAME_MOMENT_SECONDS

    def close(self) -> None:
        if self._process is not None:
            with self._process:
                self._process.kill()

    def renew(self) -> None:
        self.close()
        # It reads until we are gone, and leaves no core.
        command, nothing = ["/bin/sh", "-c", "trap 'exit 131' QUIT; read _"], subprocess.DEVNULL
        try:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=nothing, stderr=nothing
            )
        except OSError:
            self._process = None


@contextmanager
def forwarding(
    process: "subprocess.Popen[bytes]", on_interrupt: Callable[[], None], hang_ups: bool
) -> Iterator[None]:
    def forward(number: int, _: object) -> None:
        if not (witness.has_seen(number) and _is_in_our_group(process)):
            process.send_signal(number)
        if number == signal.SIGINT:
            on_interrupt()

    names = [name for name in _FORWARDED if hang_ups or name != "SIGHUP"]
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    witness = _Witness()
    previous = {number: signal.signal(number, forward) for number in numbers}
    witness.renew()  # only now, or it would ignore what we were started ignoring
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        witness.close()


def _is_in_our_group(process: "subprocess.Popen[bytes]") -> bool:
    try:
        return not hasattr(os, "getpgid") or os.getpgid(process.pid) == os.getpgrp()
    except OSError:
        return True  # it has ended


def die_of(number: int) -> None:
    """End as the program did, so that a shell sees the signal."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core of ours would overwrite the program's
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
