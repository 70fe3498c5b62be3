"""What dynamic tracking costs: `python -m heal_bench.guard.cost [PYTHON]`.

Each figure is processor time after a heal over that before it, in one process, at best of three.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from heal_bench.guard.trial import run_in

_TOUCHING = ("running_total", "job", "arithmetic", "documents", "records")
_ELSEWHERE = ("loop", "calls", "generators", "objects")


def measure(workload: str, python: str) -> tuple[float, float]:
    """While taint is alive, and once it is gone."""
    with tempfile.TemporaryDirectory(prefix="heal-lsp-cost-") as scratch:
        folder = Path(scratch).resolve()
        shutil.copy(Path(__file__).with_name("cost_program.py"), folder / "main.py")
        (folder / "heal.py").write_text("rate = 1.25", encoding="utf-8")
        trial = run_in(folder, python, "dynamic", arguments=[workload])
    if trial.problem or trial.stopped_by:
        raise SystemExit(f"{workload}: {trial.problem or trial.operations}")
    plain, tracked, after = json.loads(trial.output)
    return tracked / plain, after / plain


def main(python: str) -> None:
    print(f"{'':<26}{'tracked':>9}{'afterwards':>12}")
    for where, workloads in (("touching", _TOUCHING), ("elsewhere", _ELSEWHERE)):
        for workload in workloads:
            tracked, after = measure(workload, python)
            print(f"{where:<11}{workload:<15}{tracked:>8.2f}x{after:>11.2f}x", flush=True)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else sys.executable)
