"""Install the runtime in this process, before the program starts."""

from __future__ import annotations

import sys

from heal_runtime.config import RunConfig
from heal_runtime.hook import Hook
from heal_runtime.loading import hooks, main_script
from heal_runtime.loading.loader import Loader
from heal_runtime.mechanisms import choose_mechanism
from heal_runtime.own_imports import give_back_names

# What the parts that we import late need. By then the program may have files of the same names
# on its path, so they must not go looking.
_NEEDED_LATER = (
    "_signal _string _struct bisect copy ctypes errno gc inspect linecache stat textwrap "
    "threading time weakref"
)


def start(loaded_before: set[str]) -> None:
    for name in _NEEDED_LATER.split():
        __import__(name)
    config = RunConfig.from_environment()
    loader = Loader(config, choose_mechanism(Hook(config)))
    hooks.install(loader)
    main_script.install(loader)
    give_back_names(set(sys.modules) - loaded_before)
