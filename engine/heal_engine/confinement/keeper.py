"""Run an agent, and leave nothing of it behind.

It is a process of its own, so that it still cleans up when heal-lsp is killed. Its standard input
is a pipe from heal-lsp, which carries its orders, and whose end is the signal to stop.
"""

import ctypes
import json
import select
import shutil
import subprocess
import sys

import psutil

from heal_engine.confinement.fence import Fence

_PR_SET_CHILD_SUBREAPER = 36


def main() -> int:
    orders = json.loads(sys.stdin.readline())
    command, environment = orders["command"], orders["environment"]
    fence = Fence(**orders["fence"]).enter if orders["fence"] else None
    if sys.platform == "linux":
        # Orphans come to us, so a daemon that the agent started, such as tmux, is still found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        with open(environment["HEAL_TASK_FILE"], "rb") as task:
            agent = subprocess.Popen(
                command,
                stdin=task,
                env=environment,
                cwd=orders["source"],
                preexec_fn=fence,  # noqa: PLW1509  # this process has one thread
            )
        while agent.poll() is None and not select.select([sys.stdin], [], [], 0.05)[0]:
            pass
        return agent.returncode or 0
    except (OSError, subprocess.SubprocessError) as error:
        print(f"cannot start {command[0]}: {error}", flush=True)
        return 127
    finally:
        _end_descendants()
        shutil.rmtree(orders["folder"], ignore_errors=True)


def _end_descendants() -> None:
    for _ in range(20):  # one may start another as it is found
        if not (descendants := psutil.Process().children(recursive=True)):
            return
        for each in descendants:
            try:
                each.kill()
            except psutil.Error:
                pass
        psutil.wait_procs(descendants, timeout=0.5)


if __name__ == "__main__":
    sys.exit(main())
