"""What dynamic tracking costs: `python -m heal_bench.guard.cost [PYTHON [WORKLOAD ...]]`.

Each ratio is processor time after a heal over that before it, in one process, at best of five.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from heal_bench.guard.trial import run_in

_TOUCHING = ("running_total", "job", "arithmetic", "documents", "records", "one_row")
_ELSEWHERE = ("loop", "calls", "generators", "objects", "rows")
_REUSING = ("summed", "written")
_RECORDS, _RECORDS_A_HEAL = 1_000_000, 100


def _run(program: str, heal: str, python: str, mode: str, arguments: list[str]) -> Any:
    with tempfile.TemporaryDirectory(prefix="heal-lsp-cost-") as scratch:
        folder = Path(scratch).resolve()
        shutil.copy(Path(__file__).with_name(program), folder / "main.py")
        (folder / "heal.py").write_text(heal, encoding="utf-8")
        if "written" in arguments:
            (folder / "heal-lsp.toml").write_text("policy.write = 'allow'", encoding="utf-8")
        trial = run_in(folder, python, mode, arguments=arguments)
    if trial.problem or trial.stopped_by:
        raise SystemExit(f"{arguments[0]}: {trial.problem or trial.operations}")
    return json.loads(trial.output)


def measure(workload: str, python: str) -> tuple[float, float]:
    """While taint is alive, and once it is gone."""
    plain, tracked, after = _run("cost_program.py", "rate = 1.25", python, "dynamic", [workload])
    return tracked / plain, after / plain


def measure_reuse(workload: str, python: str, mode: str, records: int) -> tuple[float, float]:
    """Seconds for a job with no bad records, and for one with them. Its total must be the same."""
    heal, arguments = "price = float(price)\nretry()", [workload, str(records)]
    right, plain, total, healed = _run("reuse_program.py", heal, python, mode, arguments)
    if total != right:
        raise SystemExit(f"{workload}: the total is {total}, and should be {right}")
    return plain, healed


def main(python: str, chosen: list[str]) -> None:
    known = (*_TOUCHING, *_ELSEWHERE, *_REUSING)
    if not set(chosen) <= set(known):
        raise SystemExit(f"There is no such workload. Choose among: {', '.join(known)}")
    chosen = chosen or list(known)
    print(f"{'':<26}{'tracked':>9}{'afterwards':>12}")
    for where, workloads in (("touching", _TOUCHING), ("elsewhere", _ELSEWHERE)):
        for workload in (each for each in workloads if each in chosen):
            tracked, after = measure(workload, python)
            print(f"{where:<11}{workload:<15}{tracked:>8.2f}x{after:>11.2f}x", flush=True)
    heals = _RECORDS // _RECORDS_A_HEAL
    for workload in (each for each in _REUSING if each in chosen):
        for mode in ("dynamic", "off"):
            plain, healed = measure_reuse(workload, python, mode, _RECORDS)
            print(
                f"{'reusing':<11}{workload:<15}guard {mode:<8}{plain:5.1f} s sound, "
                f"{healed:5.1f} s with {heals} heals: "
                f"{(healed - plain) / heals * 1000:.2f} ms a heal",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else sys.executable, sys.argv[2:])
