"""Evaluate a call: find what it comes down to, and whose code that is."""

from __future__ import annotations

import ast
import functools
import types
from typing import Any

from heal_guard.effects.lookup import identify, receiver_of
from heal_guard.resolve import MISSING, UNKNOWN, class_attribute, is_a, is_known, peek
from heal_guard.taint.evaluate.expressions import spread_out
from heal_guard.taint.models import (
    concurrency,
    containers,
    library,
    protected,
    reading,
    standard,
)
from heal_guard.taint.models.evaluation import Evaluation, rule
from heal_guard.taint.models.program_calls import enter, is_program, special
from heal_guard.taint.state.frames import LAZY
from heal_guard.taint.state.plan import Call
from heal_guard.taint.values import Draft, Taint, Value, code_key, one_of, sequence

_PLAIN_ERROR_SIZE = type("Error", (Exception,), {}).__basicsize__
NEW = Value()  # the receiver of an `__init__`


@rule("Call")
def evaluate(ev: Evaluation, node: ast.Call, is_awaited: bool = False) -> Value:
    plan = ev.plan
    made = plan.made.get(node) if plan.made else None
    if made is not None and made.result is not None:
        plan.effects += made.effects
        return made.result
    effects = len(plan.effects)
    call, chosen = _callee(ev, node)
    args, call.spread, shape = spread_out(ev, node.args)
    call.args += args
    call.spread += [Value(taint=shape)] if shape else []
    for keyword in node.keywords:
        _add_keyword(ev, call, keyword.arg, ev.value(keyword.value))
    call.result = dispatch(ev, call, is_awaited).under(chosen)
    call.effects = plan.effects[effects:]
    return call.result


def _callee(ev: Evaluation, node: ast.Call) -> tuple[Call, Taint | None]:
    if type(node.func) is not ast.Attribute:
        callee = ev.value(node.func)
        chosen = callee.taint if is_known(callee.obj) else ev.members.deep(callee)
        name = callee.code[2] if callee.code else ""
        return ev.new_call(node, callee.obj, name, chosen), chosen
    owner, name = ev.value(node.func.value), ev.mangled(node.func.attr)
    if owner.obj is UNKNOWN:
        kind = owner.draft.kind if owner.draft else None
        function = class_attribute(kind, name) if kind else MISSING
        is_method = type(function) in (types.FunctionType, types.MethodDescriptorType)
        call = ev.new_call(node, function if is_method else UNKNOWN, name, None)
        call.receiver, call.control = (
            owner,
            call.control or (owner.taint if is_program(ev, function) else None),
        )
        return call, owner.taint
    callee = reading.attribute(ev, node.func, owner, name)
    bound = receiver_of(callee.obj)
    is_own = bound is owner.obj or (
        type(owner.obj) is super and bound is peek(owner.obj, "__self__")
    )
    # What a library's object holds is an input of its methods, not a reason for calling them.
    is_data = is_own and not is_program(ev, peek(callee.obj, "__func__"))
    call = ev.new_call(node, callee.obj, name, None if is_data else callee.taint)
    if is_own or callee.obj is UNKNOWN:
        call.receiver = (
            owner if bound is owner.obj or bound is MISSING else Value(bound, owner.taint)
        )
    return call, owner.taint if is_data else callee.taint


def _add_keyword(ev: Evaluation, call: Call, name: str | None, value: Value) -> None:
    if name is not None:
        call.keywords[name] = value
        return
    members = ev.members
    keys, values, shape = members.apart(value), members.apart(value, True), members.shape(value)
    if keys is None or values is None or shape is not None:
        call.spread.append(members.element(value, True).under(shape))
        call.mappings.append(value)
        call.spreads_keywords = True
    else:
        call.keywords.update({str(key.obj): each for key, each in zip(keys, values)})


def dispatch(ev: Evaluation, call: Call, is_awaited: bool = False) -> Value:
    function = call.function
    if call.receiver is None and receiver_of(function) is not MISSING:
        call.receiver = Value(receiver_of(function))
    if type(function) is types.MethodType:
        inner = function.__func__
        if is_program(ev, inner) or is_program(ev, peek(inner, "__wrapped__")):
            function = call.function = inner
    if is_program(ev, function):
        call.name = function.__name__
        return enter(ev, call, is_awaited)
    if type(function) is functools.partial:
        return dispatch(ev, _unwrapped_partial(ev, call), is_awaited)
    if function is UNKNOWN:
        result = ev.plan.results.get((call.node, None))
        return library.unknown(ev, call) if result is None else result
    if is_a(function, type):
        made = _construct(ev, call)
        if made is not None:
            return made
    elif type(function) not in standard.NATIVE:
        method = special(ev, function, "__call__")
        if method is not None:
            return enter(ev, call.of(method, call.args, Value(function)), is_awaited)
        if is_program(ev, peek(function, "__wrapped__")):
            return _wrapped(ev, call)
    if type(function) in (types.MethodDescriptorType, types.WrapperDescriptorType):
        if call.receiver is None and call.args:
            call.receiver, call.args = call.args[0], call.args[1:]
    callee = identify(
        function, call.receiver.obj if call.receiver and is_known(call.receiver.obj) else MISSING
    )
    call.name = callee.name
    if callee.name == "__call__" and call.receiver is None:
        call.receiver = Value(function)
    if not ev.is_quiet:
        ev.plan.calls.append(call)
    result = containers.method(ev, call) or standard.apply(ev, call, callee)
    if not ev.is_quiet:
        protected.on_planned(ev, call, callee)
    return result or library.known(ev, call, callee)


def _unwrapped_partial(ev: Evaluation, call: Call) -> Call:
    partial, members = call.function, ev.members
    bound = [members.at(partial.args, n) for n in range(len(partial.args))]
    inner = call.of(partial.func, bound + call.args)
    inner.control = call.control or ev.heap.item(partial, "func")
    inner.keywords = {
        **{k: members.at(partial.keywords, k) for k in partial.keywords},
        **call.keywords,
    }
    return inner


def _wrapped(ev: Evaluation, call: Call) -> Value:
    """A function of the program's inside a library's decorator, which may call it as it likes."""
    wrapper = call.function
    inner = call.of(peek(wrapper, "__wrapped__"), call.args, call.receiver)
    key = code_key(inner.function.__code__)
    if peek(wrapper, "cache_info") is not MISSING and not inner.function.__code__.co_flags & LAZY:
        inner.is_certain, inner.is_cached = False, True
        has_run = (call.node, inner.function.__code__) in ev.plan.results
        fresh = enter(ev, inner)
        if has_run:
            return fresh
        return one_of(
            [fresh, *ev.store.deferred.cached_for(key, inner)],
            ev.members.any_deep(inner.inputs()),
        )
    inner.repeats, chooser = True, None
    if is_known(peek(wrapper, "registry")):  # `singledispatch`: the argument chooses the function
        chooser = next(map(ev.members.own, call.args), None)
        inner.control = inner.control or chooser
        ev.plan.calls.append(inner.of(wrapper, call.args, call.receiver))
        ev.plan.expect(None)
    result = enter(ev, inner).under(chooser)
    return result if result.code else result.under(ev.members.any_deep(ev.plan.expect(None)))


def _construct(ev: Evaluation, call: Call) -> Value | None:
    kind: Any = call.function
    init, new = (
        class_attribute(kind, "__init__"),
        peek(class_attribute(kind, "__new__"), "__func__"),
    )
    if is_program(ev, init):
        made = enter(ev, call.of(init, call.args, NEW))
        # An exception keeps its arguments, unless its `__init__` passes others on.
        keeps = issubclass(kind, BaseException) and "__init__" not in init.__code__.co_names
        keeps = keeps or issubclass(kind, (tuple, int, str, float)) or is_program(ev, new)
        return made.under(ev.members.any_deep(call.inputs()) if keeps else None)
    if is_program(ev, new):
        made = enter(ev, call.of(new, call.args, Value(kind)))
        return made.under(ev.members.any_deep(call.inputs()))
    if (
        issubclass(kind, BaseException)
        and kind.__basicsize__ <= _PLAIN_ERROR_SIZE
        and not call.spread
    ):
        if type(init) is types.WrapperDescriptorType:  # it keeps its arguments, and nothing else
            return Value(draft=Draft(kind, {"args": sequence(tuple, call.args)}))
    fields = class_attribute(kind, "_fields") if issubclass(kind, tuple) else MISSING
    is_record = any(
        class_attribute(kind, m) is not MISSING for m in ("__dataclass_fields__", "__attrs_attrs__")
    )
    if is_record and type(init) is types.FunctionType:
        fields = init.__code__.co_varnames[1 : init.__code__.co_argcount]
    elif kind is types.SimpleNamespace and not call.args:
        fields = ()
    if type(fields) is not tuple or call.spread:
        return None
    parts: dict[Any, Value] = {**dict(zip(fields, call.args)), **call.keywords}
    if issubclass(kind, tuple):
        parts = {fields.index(name): part for name, part in parts.items() if name in fields}
    if not ev.is_quiet:
        ev.plan.calls.append(call)
    return Value(draft=Draft(kind, parts))


@rule("Await")
def _await(ev: Evaluation, node: ast.Await) -> Value:
    inner = node.value
    awaited = evaluate(ev, inner, True) if isinstance(inner, ast.Call) else ev.value(inner)
    ev.plan.waits = True
    return concurrency.outcome(ev, awaited)
