"""The runtime's own words, for when there is no one on the link to tell."""

from __future__ import annotations

from os import write

_said: set[str] = set()


def say_once(message: str) -> None:
    if message not in _said:
        _said.add(message)
        try:
            # Not `sys.stderr`, which the program may have captured or closed.
            write(2, f"heal-lsp: {message}\n".encode("utf-8", "replace"))
        except OSError:
            pass
