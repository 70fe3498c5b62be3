"""Keep our standard modules apart from the program's files of the same name, like `token.py`."""

from __future__ import annotations

import os
import sys
from _thread import RLock
from contextlib import contextmanager
from types import ModuleType
from typing import Iterator

_given_back: dict[str, ModuleType] = {}
_ours: dict[str, ModuleType] = {}  # a test may put `sys.modules` back as it was before they came
_swapping = RLock()
_PACKAGES = ("heal_runtime.", "heal_guard.")


def give_back_names(ours: set[str]) -> None:
    """Forget modules that we imported, if the program has its own. We keep our references."""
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
            _given_back[name] = sys.modules.pop(name)


@contextmanager
def own_modules() -> Iterator[None]:
    """For importing a part of ours after the program has started."""
    with _swapping:
        swapped = {
            **_given_back,
            **{name: copy for name, copy in _UNMOCKED.items() if _is_mocked(copy)},
        }
        programs = {name: sys.modules[name] for name in swapped if name in sys.modules}
        sys.modules.update({**_ours, **swapped})
        count = len(sys.modules)
        try:
            yield
        finally:
            if len(sys.modules) != count:
                loaded = list(sys.modules.items())
                _ours.update(each for each in loaded if str(each[0]).startswith(_PACKAGES))
            for name in swapped:
                sys.modules.pop(name, None)
            sys.modules.update(programs)


def _copy_of(name: str) -> ModuleType:
    copy = ModuleType(name)
    vars(copy).update(vars(__import__(name)))
    return copy


def _is_mocked(copy: ModuleType) -> bool:
    live = getattr(sys.modules.get(copy.__name__), "__dict__", {})
    return any(live.get(name) is not value for name, value in vars(copy).items() if callable(value))


# A part that was imported while the program had these mocked would keep the mocks for good.
_UNMOCKED = {name: _copy_of(name) for name in ("_thread", "os", "time")}
