"""Install the runtime in this process, before the program starts."""

from __future__ import annotations

import os
import sys

from heal_runtime.config import RunConfig
from heal_runtime.hook import Hook
from heal_runtime.loading import hooks, main_script
from heal_runtime.loading.loader import Loader
from heal_runtime.mechanisms import choose_mechanism


def start(loaded_before: set[str]) -> None:
    config = RunConfig.from_environment()
    loader = Loader(config, choose_mechanism(Hook(config)))
    hooks.install(loader)
    main_script.install(loader)
    _give_back_names(set(sys.modules) - loaded_before)


def _give_back_names(ours: set[str]) -> None:
    """Forget modules that we imported if the program has its own of that name, like `token.py`.

    The runtime imports all that it needs now, and keeps its references.
    """
    script = getattr(sys, "argv", [""])[0]
    is_script = script not in ("", "-", "-c", "-m")
    try:
        folder = os.path.dirname(os.path.realpath(script)) if is_script else os.getcwd()
        entries = set(os.listdir(folder))
    except OSError:
        return
    for name in ours:
        top = name.partition(".")[0]
        package = top in entries and os.path.exists(os.path.join(folder, top, "__init__.py"))
        if (package or top + ".py" in entries) and not top.startswith("heal_"):
            del sys.modules[name]
