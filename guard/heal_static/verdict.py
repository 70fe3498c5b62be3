"""The static verdict on a heal: from live values, and then with astroid if that may help."""

import time

from heal_guard.policy import Policy
from heal_static.analysis import Analysis, Result
from heal_static.snapshot import Snapshot
from heal_static.worker import Worker

_worker = Worker()


def analyse(snapshot: Snapshot, heal: str, policy: Policy, seconds: float) -> Result:
    started = time.thread_time()
    live = Analysis(snapshot, policy, seconds, None)
    result = live.run(heal)
    if live.needs_inference and not live.is_cut_short and result.verdict == "unknown":
        left = seconds - (time.thread_time() - started)
        return _worker.analyse(snapshot, heal, policy, left) or result
    return result
