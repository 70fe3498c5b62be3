"""HealCore: the subset of Python in which heals and inspections are written."""

from heal_guard.healcore.checker import (
    Context,
    Violation,
    check,
    ending_call,
    endings_in,
    names_in,
    parse,
    violation_at,
)

__all__ = [
    "Context",
    "Violation",
    "check",
    "ending_call",
    "endings_in",
    "names_in",
    "parse",
    "violation_at",
]
