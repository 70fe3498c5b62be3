"""The crashes that bridges have put before this server."""

import threading
import time
from collections import OrderedDict
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from heal_bridge.servers import Registration
from heal_engine.errors import UsageError
from heal_engine.healers.choose import choose_healer
from heal_engine.messages import Crash
from heal_engine.options import HealerOptions, ModelOptions
from heal_engine.paused import CrashGone, Paused
from heal_engine.pipeline import Engine
from heal_engine.project import Project
from heal_engine.recorder import Recorder
from heal_engine.report import Report
from heal_runtime.link import Connection, Message
from heal_runtime.listener import Listener
from heal_server.lsp import documents
from heal_server.lsp.diagnostics import crash_diagnostic
from heal_server.lsp.question import EditorDecider

_WATCH_SECONDS = 0.05
_REMEMBERED_RUNS = 16


@dataclass
class _Run:
    project: Path
    recorder: Recorder = field(default_factory=lambda: Recorder(Report()))
    engine: Engine | None = None
    # Errors that the user sent on to a caller. Their next turn needs no second click.
    passed_on: set[str] = field(default_factory=set)


@dataclass
class _Entry:
    paused: Paused
    crash: Crash
    run: _Run
    healing: threading.Lock = field(default_factory=threading.Lock)


class Crashes:
    def __init__(self, server: LanguageServer) -> None:
        self._server, self._decider = server, EditorDecider(server)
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

    def in_document(self, uri: str) -> list[tuple[str, types.Diagnostic]]:
        with self._lock:
            return [
                (key, crash_diagnostic(self._server.workspace, entry.crash))
                for key, entry in self._entries.items()
                if documents.is_file(uri, entry.crash.statement.path)
            ]

    def publish(self) -> None:
        with self._lock:
            paths = {entry.crash.statement.path for entry in self._entries.values()}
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
        """Start on a crash. The result is `healed`, `passed`, `paused` or `gone`."""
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
        reply = None
        try:
            entry.run.passed_on.add(entry.crash.id)
            reply = self._engine(entry.run).handle(entry.paused)
        except UsageError as error:
            self._decider.warn(f"{error}. The program is still paused.")
        except Exception as error:
            self._decider.warn(f"heal-lsp failed: {error!r}. The program is still paused.")
        finally:
            if reply is None or reply.status != "passed":
                entry.run.passed_on.discard(entry.crash.id)
            entry.healing.release()
        return reply.status if reply else "gone" if entry.paused.is_gone() else "paused"

    def _engine(self, run: _Run) -> Engine:
        if run.engine is None:
            project = Project.around(run.project)
            healer = choose_healer(
                HealerOptions(project.healer, ModelOptions.configured(), project.limits)
            )
            run.engine = Engine(healer, self._decider, run.recorder)
        return run.engine

    def _on_hello(self, hello: Message, link: Connection) -> None:
        threading.Thread(target=self._keep, args=(hello, Paused(link)), daemon=True).start()

    def _keep(self, hello: Message, paused: Paused) -> None:
        """Show the crash for as long as it is paused."""
        key = f"{hello['run']}/{hello['key']}"
        try:
            crash = paused.describe()
            with self._lock:
                run = self._runs.setdefault(hello["run"], _Run(Path(hello["project"])))
                if len(self._runs) > _REMEMBERED_RUNS:
                    self._runs.popitem(last=False)
                run.recorder.hear(hello)
                self._entries[key] = _Entry(paused, crash, run)
                self.publish()
            if crash.passed_by_heal and crash.id in run.passed_on:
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
