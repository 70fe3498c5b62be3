"""Plan a call into the program's own code, whose steps are followed when it runs."""

from __future__ import annotations

import ast
import inspect
import types
from typing import Any

from heal_guard.resolve import UNKNOWN, class_attribute
from heal_guard.taint.models import protected
from heal_guard.taint.models.evaluation import Evaluation
from heal_guard.taint.state.frames import LAZY
from heal_guard.taint.state.plan import Call
from heal_guard.taint.values import ATOMS, CLEAN, CONTAINERS, CodeKey, Value, bag, code_key, one_of


def enter(ev: Evaluation, call: Call, is_awaited: bool = False) -> Value:
    """`call.function` is a plain function in scope, and `call.receiver` its first argument."""
    code = call.code = call.function.__code__
    plan, key = ev.plan, code_key(code)
    if ev.is_quiet:
        return plan.results.get((call.node, code), CLEAN)
    plan.calls.append(call)
    if code.co_flags & LAZY and not (is_awaited and code.co_flags & inspect.CO_COROUTINE):
        call.repeats = True
        ev.store.deferred.defer(plan, key, call)
        if code.co_flags & inspect.CO_COROUTINE:
            lazy = one_of(plan.expect(key))
        else:
            lazy = bag(None, plan.expect(key), plan.late_shape)
        lazy.code = key
        return lazy
    if call.repeats:
        return one_of(plan.expect(key))
    result = plan.results.get((call.node, code))
    if result is None:
        ev.is_ahead = True
        return one_of(plan.expect(key)) if plan.is_joined_late or not call.is_certain else CLEAN
    call.is_done = True
    return ev.noted(result)


def special(ev: Evaluation, obj: Any, name: str) -> Any:
    """The program's own special method that serves `obj`, or None."""
    kind = type(obj)
    if kind in ATOMS or kind in CONTAINERS or obj is UNKNOWN:
        return None
    method = class_attribute(kind, name)
    return method if is_program(ev, method) else None


def is_program(ev: Evaluation, function: Any) -> bool:
    return type(function) is types.FunctionType and ev.program.is_in_scope(function.__code__)


def invoke(ev: Evaluation, node: ast.AST, function: Any, owner: Value, *args: Value) -> Value:
    """A call that the syntax makes on `owner`."""
    call = ev.new_call(node, function, function.__name__, owner.taint)
    call.receiver, call.args = owner, list(args)
    return enter(ev, call, is_awaited=True).under(owner.taint)


def callbacks(ev: Evaluation, call: Call, is_brief: bool = False) -> list[CodeKey]:
    """The program's functions among a library call's arguments. A brief call keeps none."""
    keys = ev.store.deferred.keys_in(call)
    if not ev.is_quiet:
        protected.on_handed(ev, call)
        for key in keys:
            ev.plan.expect(key)
            if not is_brief:
                ev.store.deferred.hand(ev.plan, key, call)
    return keys
