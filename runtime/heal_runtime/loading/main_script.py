"""Take over `python script.py`, which CPython compiles without asking any loader.

It does ask `sys.path_hooks` whether the script is an importable archive, and if so calls
`runpy._run_module_as_main`. We say yes, and stand in for `runpy` for that one look-up.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from functools import partial
from importlib.machinery import SourceFileLoader
from os.path import dirname, isfile, realpath
from types import CodeType, ModuleType
from typing import Any

from heal_runtime.loading.loader import Loader


def install(loader: Loader) -> None:
    def claim_script(path: str) -> Any:
        # Only the interpreter itself calls with no Python frame beneath.
        if sys._getframe().f_back is None and isfile(path):
            sys.path_hooks.remove(claim_script)
            # Python has the script's folder on the path by the time it warns about the script.
            sys.path.insert(0, dirname(realpath(path)))
            try:
                code = loader.load(path, "__main__")
            finally:
                del sys.path[0]
            if code is not None:
                sys.modules["runpy"] = _StandIn(path, code)
                return sys.modules["runpy"]
        raise ImportError(path)

    if getattr(sys, "argv", ["script"])[0] not in ("", "-", "-c", "-m"):
        sys.path_hooks.append(claim_script)


class _StandIn(ModuleType):
    def __init__(self, path: str, code: CodeType) -> None:
        super().__init__("runpy")
        self._path, self._code, self._runpy = path, code, sys.modules.get("runpy")

    @property
    def _run_module_as_main(self) -> Any:
        """Put back what plain Python would have, and return a callable that runs the script."""
        del sys.modules["runpy"]
        if self._runpy is not None:
            sys.modules["runpy"] = self._runpy
        sys.path_importer_cache[self._path] = None
        del sys.path[0]
        if not getattr(sys.flags, "safe_path", False):
            sys.path.insert(0, dirname(realpath(self._path)))
        namespace = vars(sys.modules["__main__"])
        namespace.update(__file__=self._path, __loader__=SourceFileLoader("__main__", self._path))
        if sys.version_info < (3, 15):
            namespace["__cached__"] = None
        # CPython passes two arguments. Native callables alone drop them and reach `exec`, so the
        # script's frame is the first on the stack, and first in its tracebacks.
        script = _Script(partial(exec, self._code, namespace))
        return property(script.__getitem__).__get__


class _Script(defaultdict):  # type: ignore[type-arg]
    def __del__(self) -> None:
        # Python flushes when a script ends, before it prints a traceback.
        for name in ("stderr", "stdout"):
            try:
                getattr(sys, name).flush()
            except Exception:
                pass
