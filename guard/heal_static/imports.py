"""Modules that the program will import: its own are followed, and a library's are only named."""

import ast
from importlib.util import resolve_name
from typing import TYPE_CHECKING

from heal_static import objects
from heal_static.snapshot import Thing
from heal_static.state import Value

if TYPE_CHECKING:
    from heal_static.interpreter import Interpreter


def absolute(machine: "Interpreter", node: ast.ImportFrom) -> str:
    module = machine.state.things[machine.frame.space].dotted
    package = module if machine.frame.path.endswith("__init__.py") else module.rpartition(".")[0]
    try:
        return resolve_name("." * node.level + (node.module or ""), package)
    except ImportError:
        return node.module or ""


def load(machine: "Interpreter", name: str) -> Value:
    state = machine.state
    if name in machine.modules:
        return state.of(machine.modules[name])
    path = machine.sources.find(name)
    if path is None or not machine.sources.is_in_scope(path):
        return objects.named(state, name)
    module = state.make(Thing(kind="module", is_in_scope=True, dotted=name))
    number = machine.modules[name] = module.only or 0
    scope = machine.sources.get(str(path)).outline.module
    control, state.control = state.control, None
    with machine.inside(machine.new_frame(scope, str(path), number, None)):
        machine.block(scope.node.body)
    machine.state.control = control
    if control is not None:
        machine.doubt(f"a branch on changed state imports `{name}`")
    return module
