"""`heal-lsp dap`"""

import os
import signal
import sys

from heal_bridge.bridge import serve
from heal_engine.errors import UsageError
from heal_engine.project import find_python


def serve_dap() -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    # A stream of our own: at exit Python would wait for the thread that is reading `sys.stdin`.
    reader = open(os.dup(sys.stdin.fileno()), "rb")  # noqa: SIM115
    serve(reader, sys.stdout.buffer, _project_python)
    return 0


def _project_python(root: str) -> str | None:
    try:
        return find_python(None, root)
    except UsageError:
        return None
