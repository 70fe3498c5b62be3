"""Start debugpy's adapter, and bridge the sessions of the program and of its children."""

import subprocess
import sys
from typing import IO

from heal_bridge.children import Children
from heal_bridge.debuggee import Debuggee, Projects
from heal_bridge.session import Session
from heal_bridge.wire import Wire

_EXIT_SECONDS = 5.0
# -P, so that a `debugpy.py` or `json.py` in the working directory is not picked up.
OWN_ADAPTER = (sys.executable, "-P", "-m", "debugpy.adapter")


def serve(reader: IO[bytes], writer: IO[bytes], projects: Projects, command: list[str]) -> None:
    """Speak DAP on these streams, in front of the adapter that `command` starts."""
    adapter = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert adapter.stdin is not None and adapter.stdout is not None
    debuggee = Debuggee(projects)
    try:
        wires = Wire(reader, writer), Wire(adapter.stdout, adapter.stdin)
        Session(*wires, debuggee, Children(debuggee).offered).run()
    finally:
        debuggee.close()
        try:
            adapter.stdin.close()
            adapter.wait(_EXIT_SECONDS)
        except (OSError, subprocess.TimeoutExpired):
            adapter.kill()
