"""Start the runtime in every Python process that finds this folder on `PYTHONPATH`.

Any interpreter that the program launches reads this file, so it keeps to syntax that all accept.
"""

import gc
import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))


def _start():
    # type: () -> None
    guard = os.environ.get("HEAL_LSP_GUARD")
    if sys.hexversion < 0x03070000 or not guard or "heal_runtime" in sys.modules:
        return
    loaded_before = set(sys.modules)
    import _heal_importer

    folders = {"heal_guard": guard, "heal_runtime": os.path.dirname(_HERE)}
    _heal_importer.install(folders, os.environ.get("HEAL_LSP_BYTECODE"))
    _leave_path()
    # PYTHONPATH comes first, and its `json.py` is not the one that we mean.
    path, given = sys.path[:], os.environ.get("PYTHONPATH", "").split(os.pathsep)
    programs = [entry for entry in path if entry in map(os.path.abspath, given)]
    sys.path.sort(key=programs.__contains__)
    try:
        from heal_runtime.startup import start

        start(loaded_before, programs)
    finally:
        sys.path[:] = path


def _leave_path():
    # type: () -> None
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]


_collects = gc.isenabled()
gc.disable()  # what we import is no garbage
try:
    _start()
except Exception as error:
    sys.stderr.write("heal-lsp: healing is off in this process: " + repr(error) + "\n")
if _collects:
    gc.enable()
_leave_path()

# Give way to the program's own sitecustomize. If it has none, `site` ignores the ImportError.
_this_module = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
