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

# By default these let an output through: a job exists to store what it computed.
OUTPUT_KINDS = ("write", "sql", "network", "delete")


class Policy(NamedTuple):
    mode: str = "both"
    kinds: Mapping[str, str] = {}  # those that the user set, which covers their outputs too
    # By dotted name. None protects a function, and leaves its action to its kind.
    functions: Mapping[str, str | None] = {}

    def action(self, kind: str, function: str = "", is_output: bool = False) -> str:
        named = self.named(function)
        chosen = (self.functions[named] if named else None) or self.kinds.get(kind)
        return chosen or ("allow" if is_output and not named else DEFAULT_ACTIONS[kind])

    def may_stop(self, kind: str, function: str = "", is_output: bool = False) -> bool:
        return self.action(kind, function, is_output) in ("ask", "block")

    def asking_at_outputs(self) -> Policy:
        """This policy under the HealGuard paper's rule, which knows no outputs."""
        return self._replace(kinds={**dict.fromkeys(OUTPUT_KINDS, "ask"), **self.kinds})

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
