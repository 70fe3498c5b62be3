"""`heal-lsp serve`: the language server."""

import signal
import sys

from heal_server.lsp.features import HealServer


def serve_lsp() -> int:
    healing = HealServer()

    def stop(*_: object) -> None:
        healing.close()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)

    signal.signal(signal.SIGTERM, stop)
    try:
        healing.server.start_io(sys.stdin.buffer, sys.stdout.buffer)
    finally:
        healing.close()
    return 0
