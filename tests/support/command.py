"""Run the `heal-lsp` command as a user does, with no terminal."""

import json
import subprocess
import sys

from support.clients import HEAL_LSP
from support.harness import TIMEOUT, Result


def heal_lsp(folder, *arguments, timeout=TIMEOUT, **popen):
    done = subprocess.run(
        [*HEAL_LSP, *map(str, arguments)],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
        start_new_session=True,
        **popen,
    )
    return Result(done.stdout, done.stderr, done.returncode)


def run(folder, *options, program=("main.py",), python=sys.executable, **popen):
    """`heal-lsp run`, with its report read back."""
    path = folder.parent / "report.json"
    path.unlink(missing_ok=True)
    result = heal_lsp(
        folder, "run", "--python", python, "--report", path, *options, *program, **popen
    )
    if path.exists():
        result.report = json.loads(path.read_text(encoding="utf-8"))
        result.crashes = result.report["crashes"]
    return result
