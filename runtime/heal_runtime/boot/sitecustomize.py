"""Start the runtime in every Python process that finds this folder on `PYTHONPATH`.

Any interpreter that the program launches reads this file, so it keeps to syntax that all accept.
"""

import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))


def _load_package(name, folder):
    # type: (str, str) -> None
    """Import by path: our site-packages must not shadow the program's."""
    from importlib.util import module_from_spec, spec_from_file_location

    spec = spec_from_file_location(name, os.path.join(folder, "__init__.py"))
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def _start():
    # type: () -> None
    guard = os.environ.get("HEAL_LSP_GUARD")
    if sys.hexversion < 0x03070000 or not guard or "heal_runtime" in sys.modules:
        return
    loaded_before = set(sys.modules)
    _load_package("heal_guard", guard)
    _load_package("heal_runtime", os.path.dirname(_HERE))
    from heal_runtime.startup import start

    start(loaded_before)


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
try:
    _start()
except Exception as error:
    sys.stderr.write("heal-lsp: healing is off in this process: " + repr(error) + "\n")

# Give way to the program's own sitecustomize. If it has none, `site` ignores the ImportError.
_this_module = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
