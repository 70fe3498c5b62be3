"""A second analysis, with astroid, in a process of its own.

One inference may take seconds and cannot be interrupted, so the deadline is kept from outside: we
stop waiting, and the worker goes on warming astroid's cache for the next heal.
"""

import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import Future
from typing import Any

from heal_guard.policy import Policy
from heal_static.analysis import Analysis, Result
from heal_static.snapshot import Snapshot

_LONGEST_WORK_SECONDS = 20.0


class Worker:
    """It starts when it is first needed, and ends when our end of its pipe closes."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._busy = threading.Lock()

    def analyse(
        self, snapshot: Snapshot, heal: str, policy: Policy, seconds: float
    ) -> Result | None:
        if seconds <= 0 or not self._busy.acquire(blocking=False):
            return None
        answer: Future[Result | None] = Future()
        request = snapshot, heal, policy
        is_cold = self._process is None  # it takes longer to start than any deadline allows
        threading.Thread(target=self._ask, args=(request, answer), daemon=True).start()
        try:
            return answer.result(0 if is_cold else seconds)
        except TimeoutError:
            return None

    def _ask(self, request: Any, answer: Future[Result | None]) -> None:
        result = None
        try:
            if self._process is None:
                command = [sys.executable, "-P", "-m", __name__]
                pipes: Any = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
                # Our own order: the user's PYTHONPATH may hide standard modules.
                ours = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
                self._process = subprocess.Popen(
                    command, env=ours, stderr=subprocess.DEVNULL, start_new_session=True, **pipes
                )
            assert self._process.stdin and self._process.stdout
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            result = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._process = None
        finally:
            self._busy.release()
            answer.set_result(result)


def _serve() -> None:
    from heal_static.inference import Inference  # loads astroid

    requests: Any = sys.stdin.buffer
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    while requests.peek(1):
        snapshot, heal, policy = pickle.load(requests)
        analysis = Analysis(snapshot, policy, _LONGEST_WORK_SECONDS, Inference(snapshot))
        pickle.dump(analysis.run(heal), replies)
        replies.flush()


if __name__ == "__main__":
    _serve()
