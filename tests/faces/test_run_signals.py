"""Signals that are sent to `heal-lsp run`."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from support.clients import HEAL_LSP
from support.terminal import until


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_reaches_the_program_and_ends_us_as_it_did(project, number):
    folder = project("import time\nprint('up', flush=True)\ntime.sleep(60)")
    command = [*HEAL_LSP, "run", "--python", sys.executable, "--report", "r.json", "main.py"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, start_new_session=True, **pipes) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(30) == -number
    assert json.loads((folder / "r.json").read_text())["exit_code"] == 128 + number


def test_a_signal_during_the_programs_start_is_passed_on():
    script = """if True:
        import os, signal, subprocess
        from heal_server.signals import forwarding
        def start():
            os.kill(os.getpid(), signal.SIGTERM)
            return subprocess.Popen(["sleep", "30"])
        with forwarding(start, print, hang_ups=True) as process:
            print(process.wait())
    """
    assert int(subprocess.check_output([sys.executable, "-c", script])) == -signal.SIGTERM


def test_the_program_ignores_what_we_were_started_ignoring(project):
    folder = project("import signal\nprint(signal.getsignal(signal.SIGHUP) == signal.SIG_IGN)")
    command = ["nohup", *HEAL_LSP, "run", "--python", sys.executable, "main.py"]
    assert subprocess.check_output(command, cwd=folder, text=True) == "True\n"


def witness_of(pid):
    def waiting_shell():
        with suppress(psutil.Error):
            shells = (each for each in psutil.Process(pid).children() if each.name() == "sh")
            return next((each for each in shells if each.status() == psutil.STATUS_SLEEPING), None)

    return until(waiting_shell)


def like_timeout(pid, number):
    os.kill(pid, number)
    os.killpg(pid, number)


def on_a_busy_machine(pid, number):
    witness = witness_of(pid)
    witness.suspend()
    until(lambda: witness.status() == psutil.STATUS_STOPPED)
    os.killpg(pid, number)
    time.sleep(0.2)
    witness.resume()


@pytest.mark.parametrize("send", [os.kill, os.killpg, like_timeout, on_a_busy_machine])
def test_a_signal_reaches_the_program_once_however_it_is_sent(project, send):
    numbers = signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGALRM, signal.SIGWINCH
    folder = project(f"""
        import signal, time
        got = []
        for number in {tuple(map(int, numbers))}:
            signal.signal(number, lambda number, _: got.append(number))
        for number in {tuple(map(int, numbers))}:
            print("ready", flush=True)
            deadline = time.monotonic() + 30
            while number not in got and time.monotonic() < deadline: time.sleep(0.01)
            time.sleep(0.5)  # for a second one to come
        print(*got)
    """)
    command = [*HEAL_LSP, "run", "--python", sys.executable, "main.py"]
    with subprocess.Popen(
        command, cwd=folder, start_new_session=True, stdout=subprocess.PIPE, text=True
    ) as process:
        for number in numbers:
            assert process.stdout.readline() == "ready\n"
            witness_of(process.pid)
            send(process.pid, number)
        got = tuple(map(int, process.stdout.read().split()))
    assert (got, process.returncode) == (numbers, 0)
