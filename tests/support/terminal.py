"""Sit at a real terminal, and wait for real processes."""

import os
import time

import pexpect
import psutil

from support.harness import TIMEOUT


def spawn(folder, *command):
    options = {"env": {**os.environ, "NO_COLOR": "1"}, "encoding": "utf-8", "timeout": TIMEOUT}
    return pexpect.spawn(command[0], [*command[1:]], cwd=folder, **options)


def answer(screen, *typed):
    """Returns what was shown before the last answer."""
    for line in typed:
        screen.expect(r"> $")
        shown = screen.before
        screen.sendline(line)
    return shown


def ending(screen):
    screen.expect(pexpect.EOF)
    screen.close()
    return screen.before, screen.exitstatus


def until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def have_ended(processes):
    try:
        return not any(each.is_running() and each.status() != "zombie" for each in processes)
    except psutil.NoSuchProcess:
        return False  # one went just now; look again
