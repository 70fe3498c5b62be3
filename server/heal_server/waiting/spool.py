"""Keep a run's output writable when whatever showed it has gone.

A terminal that has hung up fails every write, and a `print` would kill the job. So the run writes
to a terminal or a pipe of ours, and a small process copies from there to the real one for as long
as that works, and then to a log. It is a process so that it outlives a heal-lsp that is killed,
and it ends when the last writer does.
"""

import os
import select
import signal
import stat
import subprocess
import sys
from pathlib import Path

_DRAIN_SECONDS = 2.0


class Spool:
    """Takes over this process's stdout and stderr, which the program then inherits."""

    def __init__(self, log: Path) -> None:
        self._real: dict[int, int] = {}
        self._copiers: list[subprocess.Popen[bytes]] = []
        if os.name == "nt":
            return
        streams = [number for number in (1, 2) if _can_go_away(number)]
        # One channel for the two where they lead to one place, or their order would be lost.
        is_one = len(streams) == 2 and os.path.sameopenfile(1, 2)
        for group in [streams] if is_one else [[number] for number in streams]:
            self._divert(group, log)
        self._resize()
        signal.signal(signal.SIGWINCH, lambda *_: self._resize())

    def close(self) -> None:
        """Wait until all is copied, unless a child of the program lives on and holds a stream."""
        real, self._real = self._real, {}
        for number, kept in real.items():
            os.dup2(kept, number)
            os.close(kept)
        for copier in self._copiers:
            try:
                copier.wait(_DRAIN_SECONDS)
            except subprocess.TimeoutExpired:
                pass

    def _divert(self, numbers: list[int], log: Path) -> None:
        reading, writing = _plain_terminal() if os.isatty(numbers[0]) else os.pipe()
        self._copiers.append(
            subprocess.Popen(
                [sys.executable, "-I", "-S", __file__, str(log)],
                stdin=reading,
                stdout=numbers[0],
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        )
        for number in numbers:
            self._real[number] = os.dup(number)
            os.dup2(writing, number)
        os.close(reading)
        os.close(writing)

    def _resize(self) -> None:
        import termios

        for number, kept in self._real.items():
            try:
                termios.tcsetwinsize(number, termios.tcgetwinsize(kept))
            except termios.error:
                pass  # a pipe, or a terminal that has gone


def _can_go_away(number: int) -> bool:
    try:
        mode = os.fstat(number).st_mode
    except OSError:
        return False
    is_given = os.get_inheritable(number)  # if it was closed, a file of ours may have its number
    return is_given and (os.isatty(number) or stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode))


def _plain_terminal() -> tuple[int, int]:
    """One that passes bytes on as they are: the real one will translate the line ends."""
    import tty

    reading, writing = os.openpty()
    tty.setraw(writing)
    return reading, writing


def _copy(log: str) -> None:
    is_shown = True
    while data := _read():
        if is_shown:
            data = _write(1, data)
            is_shown = not data
        if data:
            try:
                file = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            except OSError:
                continue  # the output is lost, and the job is not
            _write(file, data)
            os.close(file)


def _read() -> bytes:
    try:
        return os.read(0, 1 << 16)
    except OSError:
        return b""  # how a terminal says that its last writer has closed it


def _write(number: int, data: bytes) -> bytes:
    """Returns what could not be written."""
    while data:
        try:
            data = data[os.write(number, data) :]
        except BlockingIOError:
            select.select([], [number], [])
        except OSError:
            break
    return data


if __name__ == "__main__":
    _copy(sys.argv[1])
