"""`heal-lsp serve`: the language server."""

import signal
import sys

from heal_server.lsp.features import create_server


def serve_lsp() -> int:
    server, crashes = create_server()

    def stop(*_: object) -> None:
        crashes.close()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)

    signal.signal(signal.SIGTERM, stop)
    try:
        server.start_io(sys.stdin.buffer, sys.stdout.buffer)
    finally:
        crashes.close()
    return 0
