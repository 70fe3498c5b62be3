"""What to do when a heal reaches a protected operation."""

from __future__ import annotations

from typing import Mapping, NamedTuple

ACTIONS = ("allow", "warn", "ask", "block")
MODES = ("both", "static", "dynamic", "off")

DEFAULT_ACTIONS = {
    "delete": "ask",
    "write": "ask",
    "process": "ask",
    "eval": "ask",
    "network": "ask",
    "sql": "ask",
    "permission": "ask",
    "environment": "ask",
    "disclosure": "ask",
    "secret": "ask",
    "credential": "ask",
    "custom": "ask",  # a function that the developer protected
    "shared-state": "warn",
    "concurrency": "warn",
    "resource": "warn",
    "unknown-effect": "allow",  # which still puts it in the report
}


class Policy(NamedTuple):
    mode: str = "both"
    kinds: Mapping[str, str] = {}  # where they differ from the defaults
    # By dotted name. None protects a function, and leaves its action to its kind.
    functions: Mapping[str, str | None] = {}

    def action(self, kind: str, function: str = "") -> str:
        named = self.named(function)
        own = self.functions[named] if named else None
        return own or self.kinds.get(kind) or DEFAULT_ACTIONS[kind]

    def named(self, function: str) -> str | None:
        """The entry for a function. Its name may leave out the modules inside its package."""
        if function in self.functions:
            return function
        parts = function.split(".")
        for entry in self.functions:
            given = entry.split(".")
            if given[0] == parts[0] and given[-1] == parts[-1]:
                shorter, longer = sorted([given, parts], key=len)
                if set(shorter) <= set(longer):
                    return entry
        return None

    @property
    def is_static(self) -> bool:
        return self.mode in ("both", "static")

    @property
    def is_dynamic(self) -> bool:
        """Tracking costs time, so it runs only while some operation could be stopped."""
        actions = [*{**DEFAULT_ACTIONS, **self.kinds}.values(), *self.functions.values()]
        return self.mode in ("both", "dynamic") and ("ask" in actions or "block" in actions)
