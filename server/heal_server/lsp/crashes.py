"""The crashes, and the held operations, that bridges have put before this server."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from heal_bridge.servers import Registration
from heal_engine.errors import UsageError
from heal_engine.healers.choose import choose_healer
from heal_engine.messages import Crash, Operation
from heal_engine.options import HealerOptions, ModelOptions
from heal_engine.paused import CrashGone, Paused
from heal_engine.pipeline import Engine
from heal_engine.project import Project
from heal_engine.recorder import Recorder
from heal_engine.report import Report
from heal_guard.policy import Policy
from heal_runtime.link import Connection, Message
from heal_runtime.listener import Listener
from heal_server.lsp import documents
from heal_server.lsp.diagnostics import crash_diagnostic, operation_diagnostic
from heal_server.lsp.question import EditorDecider

_WATCH_SECONDS = 0.05
_REMEMBERED_RUNS = 16


@dataclass
class _Run:
    project: Path
    policy: Policy
    recorder: Recorder = field(default_factory=lambda: Recorder(Report()))
    engine: Engine | None = None
    # Errors that the user sent on to a caller. Their next turn needs no second click.
    passed_on: set[str] = field(default_factory=set)


@dataclass
class _Entry:
    paused: Paused
    subject: Crash | Operation
    run: _Run
    findings: tuple[Operation, ...] = ()  # of the latest heal
    healing: threading.Lock = field(default_factory=threading.Lock)


class Crashes:
    def __init__(self, server: LanguageServer) -> None:
        self._server, self._decider = server, EditorDecider(server, self._show)
        self._lock = threading.RLock()
        self._entries: dict[str, _Entry] = {}
        self._runs: OrderedDict[str, _Run] = OrderedDict()
        self._published: set[str] = set()
        self._listener: Listener | None = Listener(self._on_hello)
        self._registration = Registration(self._listener.endpoint)

    def announce(self, roots: list[str]) -> None:
        try:
            self._registration.publish(roots)
        except OSError as error:
            self._decider.warn(
                f"Debug sessions cannot find this server: {error}. "
                "Set HEAL_LSP_CACHE to a writable folder."
            )

    def close(self) -> None:
        listener, self._listener = self._listener, None
        if listener is not None:
            self._registration.withdraw()
            listener.close()

    def in_document(self, uri: str) -> list[tuple[str | None, types.Diagnostic]]:
        """Each diagnostic, with the key of its pause if it has a question to ask."""
        workspace = self._server.workspace
        return [
            (
                key,
                crash_diagnostic(workspace, each)
                if isinstance(each, Crash)
                else operation_diagnostic(workspace, each),
            )
            for key, each in self._shown()
            if documents.is_file(uri, _path_of(each))
        ]

    def _shown(self) -> list[tuple[str | None, Crash | Operation]]:
        with self._lock:
            entries = self._entries.items()
            findings = [(None, each) for _, entry in entries for each in entry.findings]
            return [*((key, entry.subject) for key, entry in entries), *findings]

    def _show(self, paused: Paused, findings: Iterable[Operation]) -> None:
        with self._lock:
            for entry in self._entries.values():
                if entry.paused is paused and entry.findings != tuple(findings):
                    entry.findings = tuple(findings)
                    self.publish()

    def publish(self) -> None:
        with self._lock:
            paths = {_path_of(each) for _, each in self._shown()}
            current = {documents.uri_of(self._server.workspace, path) for path in paths}
            for uri in sorted(current | self._published, key=current.__contains__):
                found = (
                    [diagnostic for _, diagnostic in self.in_document(uri)]
                    if uri in current
                    else []
                )
                self._server.text_document_publish_diagnostics(
                    types.PublishDiagnosticsParams(uri=uri, diagnostics=found)
                )
            self._published = current

    def heal(self, key: str) -> Future[str]:
        """Start on a crash. The result is `healed`, `passed`, `answered`, `paused` or `gone`."""
        outcome: Future[str] = Future()
        outcome.set_running_or_notify_cancel()
        threading.Thread(target=lambda: outcome.set_result(self._heal(key)), daemon=True).start()
        return outcome

    def _heal(self, key: str) -> str:
        entry = self._entries.get(key)
        if entry is None:
            self._decider.warn("That crash is no longer paused.")
            return "gone"
        if not entry.healing.acquire(blocking=False):
            return "paused"  # the question is open already
        try:
            if outcome := self._ask(entry):
                return outcome
        except UsageError as error:
            self._decider.warn(f"{error}. The program is still paused.")
        except Exception as error:
            self._decider.warn(f"heal-lsp failed: {error!r}. The program is still paused.")
        finally:
            entry.healing.release()
        return "gone" if entry.paused.is_gone() else "paused"

    def _ask(self, entry: _Entry) -> str | None:
        engine, reply = self._engine(entry.run), None
        if isinstance(entry.subject, Operation):
            return "answered" if engine.handle_held(entry.paused) else None
        try:
            entry.run.passed_on.add(entry.subject.id)
            reply = engine.handle(entry.paused)
        finally:
            if reply is None or reply.status != "passed":
                entry.run.passed_on.discard(entry.subject.id)
        return reply.status if reply else None

    def _engine(self, run: _Run) -> Engine:
        if run.engine is None:
            project = Project.around(run.project)
            healer = choose_healer(
                HealerOptions(project.healer, ModelOptions.configured(), project.limits)
            )
            run.engine = Engine(healer, self._decider, run.recorder, run.policy)
        return run.engine

    def _on_hello(self, hello: Message, link: Connection) -> None:
        threading.Thread(target=self._keep, args=(hello, Paused(link)), daemon=True).start()

    def _keep(self, hello: Message, paused: Paused) -> None:
        """Show the crash for as long as it is paused."""
        key = f"{hello['run']}/{hello['key']}"
        try:
            subject = paused.operation() if hello["event"] == "held" else paused.describe()
            with self._lock:
                run = self._runs.setdefault(
                    hello["run"], _Run(Path(hello["project"]), Policy(**hello["policy"]))
                )
                if len(self._runs) > _REMEMBERED_RUNS:
                    self._runs.popitem(last=False)
                if isinstance(subject, Crash):
                    run.recorder.hear(hello)
                self._entries[key] = _Entry(paused, subject, run)
                self.publish()
            if isinstance(subject, Operation) or (
                subject.passed_by_heal and subject.id in run.passed_on
            ):
                self.heal(key)
            while not paused.is_gone():
                time.sleep(_WATCH_SECONDS)
        except CrashGone:
            pass
        finally:
            with self._lock:
                if self._entries.pop(key, None):
                    self.publish()
            paused.close()


def _path_of(subject: Crash | Operation) -> str:
    return subject.statement.path if isinstance(subject, Crash) else subject.path
