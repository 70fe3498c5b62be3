"""Start debugpy's adapter, and bridge the sessions of the program and of its children."""

import socket
import subprocess
import sys
import threading
from typing import IO

from heal_bridge.debuggee import Debuggee, Projects
from heal_bridge.session import Session
from heal_bridge.wire import Wire
from heal_runtime.link import Message

_EXIT_SECONDS = 5.0


def serve(reader: IO[bytes], writer: IO[bytes], projects: Projects) -> None:
    """Speak DAP on these streams."""
    # -P, so that a `debugpy.py` or `json.py` in the working directory is not picked up.
    command = [sys.executable, "-P", "-m", "debugpy.adapter"]
    adapter = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert adapter.stdin is not None and adapter.stdout is not None
    debuggee = Debuggee(projects)
    try:
        children = _Children(debuggee)
        Session(
            Wire(reader, writer), Wire(adapter.stdout, adapter.stdin), debuggee, children.proxy
        ).run()
    finally:
        debuggee.close()
        try:
            adapter.stdin.close()
            adapter.wait(_EXIT_SECONDS)
        except (OSError, subprocess.TimeoutExpired):
            adapter.kill()


class _Children:
    """A client attaches to each child through a port of debugpy's. We give it one of ours."""

    def __init__(self, debuggee: Debuggee) -> None:
        self._debuggee = debuggee
        self._ports: dict[tuple[str, int], int] = {}

    def proxy(self, connect: Message) -> Message:
        address = connect.get("host", "127.0.0.1"), connect["port"]
        if address not in self._ports:
            listening = socket.create_server(("127.0.0.1", 0))
            self._ports[address] = listening.getsockname()[1]
            threading.Thread(target=self._accept, args=(listening, address), daemon=True).start()
        return {"host": "127.0.0.1", "port": self._ports[address]}

    def _accept(self, listening: socket.socket, address: tuple[str, int]) -> None:
        while True:
            client, _ = listening.accept()
            threading.Thread(target=self._bridge, args=(client, address), daemon=True).start()

    def _bridge(self, client: socket.socket, address: tuple[str, int]) -> None:
        try:
            with client, socket.create_connection(address) as adapter:
                wires = [Wire.over(each) for each in (client, adapter)]
                Session(wires[0], wires[1], self._debuggee, self.proxy).run()
                wires[0].close()
        except OSError:
            pass  # the child has ended already
