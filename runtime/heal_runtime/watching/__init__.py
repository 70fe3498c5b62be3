"""Run the dynamic guard in this process. Until the first heal, none of it is even imported."""

from __future__ import annotations

import atexit
from typing import TYPE_CHECKING

from heal_runtime.config import RunConfig
from heal_runtime.own_imports import own_modules

if TYPE_CHECKING:
    from heal_runtime.watching.watch import Watch


class Guard:
    def __init__(self, config: RunConfig) -> None:
        self._config = config
        self.watch: Watch | None = None
        self.allowed: set[tuple[str, int, str]] = set()  # path, line and kind, for the whole run
        self.has_dropped = False  # a heal has left out some of this process's work
        atexit.register(self._end)  # so it runs after all of the program's own

    def _end(self) -> None:
        if self.watch is not None:
            self.watch.end()

    def started(self) -> Watch | None:
        """None if the policy leaves the dynamic guard nothing to stop."""
        if self.watch is None and self._config.policy.is_dynamic:
            with own_modules():
                from heal_runtime.watching.watch import Watch

                self.watch = self.watch or Watch(self._config, self.allowed)
        return self.watch
