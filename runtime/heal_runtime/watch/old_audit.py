"""Give Python 3.7, which has no audit hooks, the audit events that the guard needs.

`Guard` installs this at the first heal. It wraps the native functions wherever a module or a class
holds them, so a reference that the program keeps elsewhere is missed.
"""

from __future__ import annotations

import functools
import io
import os
import sys
from types import FrameType
from typing import Any, Callable

from heal_runtime.watch import patching
from heal_runtime.watch.history import History

_FLAGS = {
    "w": os.O_WRONLY | os.O_CREAT | os.O_TRUNC,
    "a": os.O_WRONLY | os.O_CREAT | os.O_APPEND,
    "x": os.O_WRONLY | os.O_CREAT | os.O_EXCL,
    "+": os.O_RDWR,
}


def _opened(file: Any, mode: str = "r", *rest: object, **more: object) -> tuple[Any, ...]:
    return file, mode, functools.reduce(int.__or__, (_FLAGS.get(each, 0) for each in mode), 0)


def _folder(keywords: dict[str, Any], name: str = "dir_fd") -> int:
    return -1 if keywords.get(name) is None else int(keywords[name])


def _one(path: Any, **more: Any) -> tuple[Any, ...]:
    return path, _folder(more)


def _two(src: Any, dst: Any, *rest: object, **more: Any) -> tuple[Any, ...]:
    return src, dst, _folder(more, "src_dir_fd"), _folder(more, "dst_dir_fd")


_EVENTS: dict[Any, tuple[str, Callable[..., tuple[Any, ...]]]] = {
    io.open: ("open", _opened),
    os.open: ("open", lambda path, flags, *rest, **more: (path, None, flags)),
    os.truncate: ("os.truncate", lambda path, length: (path, length)),
    os.mkdir: ("os.mkdir", lambda path, mode=0o777, **more: (path, mode, _folder(more))),
    os.remove: ("os.remove", _one),
    os.unlink: ("os.remove", _one),
    os.rmdir: ("os.rmdir", _one),
    os.rename: ("os.rename", _two),
    os.replace: ("os.rename", _two),
    os.link: ("os.link", _two),
    os.symlink: ("os.symlink", _two),
}


def install(history: History) -> None:
    def observe(original: Any, frame: FrameType, arguments: Any, keywords: Any) -> None:
        event, convert = _EVENTS[original]
        try:
            converted = convert(*arguments, **keywords)
        except TypeError:
            return  # the function itself will say what is wrong
        history.hear(event, converted, frame.f_back)

    wrappers = {
        id(each): patching.NativeWrapper.of(
            each, patching.wrap(each, functools.partial(observe, each))
        )
        for each in _EVENTS
    }
    accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)
    for holder in filter(None, [*patching.modules(), accessor]):
        for name, value in list(vars(holder).items()):
            if id(value) in wrappers:
                setattr(holder, name, wrappers[id(value)])
