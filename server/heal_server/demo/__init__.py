"""`heal-lsp demo`: a job that dies near its end, first under plain Python and then healed."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from heal_engine.errors import UsageError
from heal_server.console import say

_JOB = Path(__file__).parent / "job"


def run_demo(keep: Path | None) -> int:
    if keep is None:
        with tempfile.TemporaryDirectory(prefix="heal-lsp-demo-") as folder:
            return _run_in(Path(folder))
    if keep.exists() and (not keep.is_dir() or any(keep.iterdir())):
        raise UsageError(f"--keep: {keep} is in use; name a new or empty folder")
    try:
        keep.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"--keep: cannot make {keep}: {error.strerror}") from None
    status = _run_in(keep)
    say(f"the files are in {keep}; to decide for yourself, go there and type: heal-lsp run main.py")
    return status


def copy_job(folder: Path) -> Path:
    """Returns the script to run."""
    folder.mkdir(parents=True, exist_ok=True)
    for source in _JOB.glob("*.py"):
        shutil.copy(source, folder)
    # Marks the folder as a project of its own, wherever it is.
    (folder / "pyproject.toml").write_text("[tool.heal-lsp]\n", encoding="utf-8")
    return folder / "main.py"


def _run_in(folder: Path) -> int:
    copy_job(folder)
    say("a job totals 10,000 orders. First, under plain Python:")
    subprocess.run([sys.executable, "-B", "main.py"], cwd=folder, check=False)
    say(f"the totals are lost, and invoice.csv looks fine but has only {_rows(folder):,} rows.\n")

    options = ["--healer", "builtin", "--yes"]
    say(f"now again, with no model and no network: heal-lsp run {' '.join(options)} main.py")
    command = [
        sys.executable,
        "-P",
        "-m",
        "heal_server",
        "run",
        "--python",
        sys.executable,
        *options,
        "main.py",
    ]
    status = subprocess.run(command, cwd=folder, check=False).returncode
    say(f"invoice.csv has {_rows(folder):,} rows.")
    return status


def _rows(folder: Path) -> int:
    return len((folder / "invoice.csv").read_text(encoding="utf-8").splitlines()) - 1
