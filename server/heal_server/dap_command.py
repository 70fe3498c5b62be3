"""`heal-lsp dap`"""

import os
import signal
import sys
from pathlib import Path

from heal_bridge.bridge import serve
from heal_bridge.debuggee import LaunchError
from heal_engine.errors import UsageError
from heal_engine.project import Project, find_python
from heal_guard.policy import Policy


def serve_dap() -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    # A stream of our own: at exit Python would wait for the thread that is reading `sys.stdin`.
    reader = open(os.dup(sys.stdin.fileno()), "rb")  # noqa: SIM115
    serve(reader, sys.stdout.buffer, _Projects())
    return 0


class _Projects:
    def python(self, root: str) -> str | None:
        try:
            return find_python(None, root)
        except UsageError:
            return None

    def policy(self, root: str, allow: list[str]) -> Policy:
        try:
            return Project.at(Path(root)).policy(allow)
        except UsageError as error:
            raise LaunchError(str(error)) from None
