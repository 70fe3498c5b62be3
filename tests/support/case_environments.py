"""Build the environment of a case: a released package with a real bug, and its pins."""

import hashlib
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from support import pythons

_INSTALL_SECONDS = 240


def buggy_python(case_folder):
    """The interpreter of an environment with the case's buggy release. Built once, and kept."""
    case = tomllib.loads(Path(case_folder, "case.toml").read_text(encoding="utf-8"))
    wanted = [case["buggy"], *case["pins"]]
    digest = hashlib.sha256(" ".join([case["python"], *wanted]).encode()).hexdigest()[:10]
    folder = pythons.REPOSITORY / ".cache" / "cases" / f"{case['id']}-{digest}"
    python, finished = folder / "bin" / "python", folder / "finished"
    if not (finished.exists() and python.exists()):
        shutil.rmtree(folder, ignore_errors=True)
        base = pythons.require(case["python"], is_named=True)
        _run(base, "-m", "venv", "--without-pip", folder)
        try:
            _run(sys.executable, "-m", "uv", "pip", "install", "-q", "--python", python, *wanted)
        except subprocess.CalledProcessError:  # uv is missing, or refuses an old wheel
            _run(python, "-m", "ensurepip")
            _run(python, "-m", "pip", "install", "-q", *wanted)
        finished.touch()
    return str(python)


def _run(*command):
    subprocess.run(command, check=True, timeout=_INSTALL_SECONDS)
