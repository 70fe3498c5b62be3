"""How much longer `heal-lsp run` takes than plain Python over a short program, with a warm cache.

The two take turns, and the best time of each counts, from the launch to the exit.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from heal_bench.checks import running

_TURNS, _LIMIT_MILLISECONDS = 15, 150
_SETTINGS = (
    '[tool.heal-lsp]\nscope = ["."]\nprotect = ["main.main"]\n[tool.heal-lsp.limits]\ncalls = 3'
)
_PROJECTS = {
    "one line": {"main.py": "print('hello')"},
    "with settings": {"main.py": "print('hello')", "pyproject.toml": _SETTINGS},
    "100 modules": running.many_modules(100),
}


def _seconds(command: list[str], folder: Path) -> float:
    started = time.perf_counter()
    subprocess.run([*command, "main.py"], cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def main() -> int:
    python, held = running.interpreter(running.arguments(__doc__).parse_args().python), []
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Python's own cache is to be warm too
    for name, files in _PROJECTS.items():
        with running.project(files) as folder:
            commands = [python], running.heal_lsp_run(python)
            turns = [[_seconds(each, folder) for each in commands] for _ in range(_TURNS)]
        plain, ours = (1000 * min(times) for times in zip(*turns, strict=True))
        held.append(
            running.judge(f"{name}, {plain:.0f} ms", ours - plain, _LIMIT_MILLISECONDS, " ms more")
        )
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
