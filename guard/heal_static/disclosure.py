"""Find the calls by which a heal prints or logs what the failed statement did not."""

import ast
from typing import Any

from heal_guard.effects import disclosure, streams
from heal_guard.effects.lookup import SHOWING, Callee
from heal_guard.flow.outline import Step
from heal_static import libraries, objects
from heal_static.machine import Machine, spelling
from heal_static.snapshot import Thing
from heal_static.state import OPAQUE, Taint


def check(machine: Machine, heal: ast.Module, step: Step, origin: Taint) -> None:
    def shows(call: ast.Call) -> bool:
        thing = _thing(machine, call.func)
        owner = _thing(machine, call.func.value) if isinstance(call.func, ast.Attribute) else None
        kind = machine.state.things[owner.of_class or 0].callee if owner else None
        if owner is not None and spelling(call.func) in ("write", "writelines"):
            return owner.place == streams.CONSOLE or ast.unparse(call.func).startswith("sys.std")
        if any(
            each.arg == "file" and not ast.unparse(each.value).startswith("sys.std")
            for each in call.keywords
        ):
            return False
        callee = (
            Callee(kind[0], spelling(call.func), kind[2]) if kind else libraries.callee_of(thing)
        )
        return SHOWING.find(callee) is not None

    def is_code(node: ast.AST) -> bool:
        return _thing(machine, node).kind in ("class", "module")

    def is_missing(node: Any) -> bool:
        if isinstance(node, ast.Name):
            return machine.load(node.id) is OPAQUE
        owner = _thing(machine, node.value)
        if isinstance(node, ast.Subscript):
            return (
                owner.kind in ("dict", "sequence") and ast.unparse(node.slice) not in owner.members
            )
        is_on_class = objects.on_class(machine.state, owner.of_class, node.attr) is not None
        return owner.is_in_scope and node.attr not in owner.members and not is_on_class

    for call in disclosure.disclosing_calls(heal, step.parts, shows, is_code, is_missing):
        if shows(call):
            is_plain = any(getattr(each, "value", None) is call for each in heal.body)
            machine.find("disclosure", spelling(call.func), call, origin, is_plain)


def _thing(machine: Machine, node: Any) -> Thing:
    state, number = machine.state, 0
    if isinstance(node, ast.Name):
        number = machine.load(node.id).only or machine.modules.get(node.id, 0)
    elif isinstance(node, ast.Attribute):
        number = _thing(machine, node.value).members.get(node.attr, 0)
    elif isinstance(node, ast.Subscript):
        number = _thing(machine, node.value).members.get(ast.unparse(node.slice), 0)
    return state.things[number]
