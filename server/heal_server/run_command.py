"""`heal-lsp run`"""

import argparse
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from heal_engine.errors import UsageError
from heal_engine.options import HealerOptions, ModelOptions
from heal_engine.project import Project, find_python, read_heal
from heal_engine.run import Run
from heal_guard.policy import Policy
from heal_runtime.config import STOPPED
from heal_server.console import say

if TYPE_CHECKING:
    from heal_engine.deciding import Decider
    from heal_engine.pipeline import Engine
    from heal_engine.recorder import Recorder

_FORWARDED = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_FROM_THE_KEYBOARD = ("SIGINT", "SIGQUIT")


def run(options: argparse.Namespace) -> int:
    script = _script(options.program)
    project = Project.around(Path.cwd())
    scope = project.resolve_scope(options.scope, script)
    python = find_python(options.python)
    heal = read_heal(options.heal) if options.heal else None
    model = ModelOptions.configured(options.model, options.base_url)
    if options.base_url and model is None:
        raise UsageError("--base-url needs a model: give --model, or set OPENAI_MODEL")
    if heal is not None and options.healer:
        raise UsageError("--heal takes the healer's place: give --heal or --healer, not both")
    healer = HealerOptions(options.healer or project.healer, model, project.limits)
    policy = project.policy(options.allow, options.guard)
    report = _report_path(options.report)

    session = Run(lambda recorder: _engine(options, healer, heal, recorder, policy), say)
    try:
        # Keep the descriptors that the shell gave us, as in `3< input`. Our own are not inherited.
        process = session.start([python, *options.program], scope, policy, close_fds=False)
    except OSError as error:
        session.close()
        raise UsageError(f"cannot start {python}: {error.strerror}") from None
    with _forwarding_signals(process):
        status = process.wait()
        session.close()
        # Whatever the program made of being stopped: a test runner, say, reports a failure.
        status = STOPPED if session.report.is_stopped else status
        exit_code = status if status >= 0 else 128 - status
        if report is not None:
            try:
                session.report.write(report, exit_code)
            except OSError as error:
                say(f"could not write the report to {report}: {error.strerror}")
        if summary := session.report.summary():
            say(summary)
    if status < 0:
        _die_of(-status)
    return exit_code


def _script(program: list[str]) -> str | None:
    if program in ([], ["-m"]):
        raise UsageError("say what to run: heal-lsp run [options] (SCRIPT | -m MODULE) [ARG ...]")
    if program[0].startswith("-m"):
        return None
    if not os.path.exists(program[0]):
        raise UsageError(f"there is no script {program[0]!r}; for a module, write -m {program[0]}")
    return program[0]


def _report_path(path: Path | None) -> Path | None:
    """Refuse now a report that could not be written hours from now."""
    if path is None:
        return None
    path = path.absolute()
    if path.is_dir():
        raise UsageError(f"--report: {path} is a folder; name a file")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"--report: cannot make the folder {path.parent}: {error.strerror}"
        ) from None
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UsageError(f"--report: {path} cannot be written")
    return path


def _engine(
    options: argparse.Namespace,
    healer: HealerOptions,
    heal: str | None,
    recorder: "Recorder",
    policy: Policy,
) -> "Engine":
    from heal_engine import deciding
    from heal_engine.healers.choose import choose_healer
    from heal_engine.healers.given import GivenHealer
    from heal_engine.pipeline import Engine
    from heal_server.prompt import TerminalDecider
    from heal_server.terminal import Terminal

    decider: Decider
    if heal is not None:
        return Engine(GivenHealer(heal), deciding.GivenHeal(say), recorder, policy)
    if healer.name == "none":
        decider = deciding.Nobody(say, "the healer is `none`")
    elif options.yes:
        decider = deciding.Unattended(say, options.invent)
    elif terminal := Terminal.open():
        decider = TerminalDecider(terminal)
    else:
        decider = deciding.Nobody(say, "there is no terminal to ask at; --yes heals without asking")
    return Engine(choose_healer(healer), decider, recorder, policy)


@contextmanager
def _forwarding_signals(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    def forward(number: int, _: object) -> None:
        # The terminal sends its signals to the whole foreground group, the program included.
        if not (signal.Signals(number).name in _FROM_THE_KEYBOARD and _in_foreground()):
            process.send_signal(number)

    numbers = [getattr(signal, name) for name in _FORWARDED if hasattr(signal, name)]
    previous = {number: signal.signal(number, forward) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _in_foreground() -> bool:
    if not hasattr(os, "tcgetpgrp"):
        return True
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _die_of(number: int) -> None:
    """End as the program did, so that a shell sees the signal."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core of ours would overwrite the program's
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
