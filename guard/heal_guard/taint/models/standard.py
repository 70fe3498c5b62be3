"""Models of the library functions for which "any input taints the result" would cry wolf."""

from __future__ import annotations

import ast
import collections
import functools
import operator
import re
import sys
import types
from typing import Any, Callable, Iterable, Optional

from heal_guard.effects import streams
from heal_guard.effects.lookup import Callee, expand, package_of, receiver_of
from heal_guard.resolve import MISSING, UNKNOWN, is_a, is_known, literal, peek
from heal_guard.taint.models import changes, containers, reading, storing, untaken
from heal_guard.taint.models.evaluation import MODELS, Evaluation
from heal_guard.taint.models.operators import Mapping, as_text, truth, worked_out
from heal_guard.taint.models.program_calls import callbacks, invoke, special
from heal_guard.taint.state.attributes import attributes_of, behind
from heal_guard.taint.state.members import base_of
from heal_guard.taint.state.plan import Call
from heal_guard.taint.values import ATOMS, CLEAN, Draft, Value, bag, one_of, sequence

NATIVE = (types.BuiltinFunctionType, types.MethodDescriptorType, types.WrapperDescriptorType)

_GETTERS = (operator.itemgetter, operator.attrgetter)

_Model = Callable[[Evaluation, Call], Optional[Value]]
_METHODS: set[str] = set()


def model(names: str, fewest: int = 1) -> Callable[[_Model], _Model]:
    def register(function: _Model) -> _Model:
        for name in expand(names):
            MODELS[name] = function, fewest
            _METHODS.add(name.rpartition(".")[2])
        return function

    return register


def apply(ev: Evaluation, call: Call, callee: Callee) -> Value | None:
    if call.receiver is not None and type(call.receiver.obj) in ATOMS and not call.keywords:
        if callee.name not in ("join", "format_map", "center", "ljust", "rjust", "zfill"):
            worked = _plain(ev, call)
            if worked is not None and (callee.name != "format" or worked.taint is None):
                return worked
    if callee.name == "_replace":
        return replaced_fields(ev, call)
    if callee.name not in _METHODS:
        return None
    if callee.name == "__init__":
        init = peek(call.function, "__init__")
        names = [".".join(callee.owners[0])] if is_a(call.function, type) else []
        if names and type(init) is types.FunctionType:  # it may be inherited
            names.append(f"{package_of(init.__module__)}.{init.__qualname__.partition('.')[0]}")
    else:
        names = [f"{package}.{owner}.{callee.name}" for package, owner in callee.owners]
    for name in names or [f"{callee.package}.{callee.name}"]:
        found, fewest = MODELS.get(name + ".__init__" * (callee.name == "__init__"), (None, 0))
        if found is not None and len(call.args) >= fewest and (not call.spread or not fewest):
            return found(ev, call)
    return None


@model("builtins.{int,float,str}.__init__ builtins.{abs,round,repr,ord,chr,format}")
@model("builtins.range.__init__ posixpath.{join,basename,dirname,normpath}")
def _plain(ev: Evaluation, call: Call) -> Value | None:
    if call.function in (str, repr) and len(call.inputs()) == len(call.args) == 1:
        shown = as_text(ev, call.node, call.args[0], f"__{call.function.__name__}__")
        if shown is not None:
            return shown
    if call.keywords or call.spread or any(type(each.obj) not in ATOMS for each in call.args):
        return None
    taint = next(filter(None, (each.taint for each in call.inputs())), None)
    if call.function in (int, float) or call.name in ("index", "decode", "encode"):
        ev.at_risk(taint, "value")
    is_unbound = type(call.function) is types.MethodDescriptorType
    args = [each.obj for each in (call.inputs() if is_unbound else call.args)]
    return Value(worked_out(call.function, *args), taint)


@model("builtins.len")
def _len(ev: Evaluation, call: Call) -> Value | None:
    value = call.args[0]
    method = special(ev, value.obj, "__len__")
    if method is not None:
        return invoke(ev, call.node, method, value)
    is_plain = type(value.obj) in (str, bytes) or base_of(value.obj, "__len__")
    if is_plain or value.obj is UNKNOWN:
        return Value(len(value.obj) if is_plain else UNKNOWN, ev.members.shape(value))
    return None


@model("builtins.bool.__init__")
def _bool(ev: Evaluation, call: Call) -> Value:
    is_true, taint = truth(ev, call.node, call.args[0])
    return Value(UNKNOWN if is_true is None else is_true, taint)


@model("builtins.{isinstance,issubclass,callable,id} builtins.type.__init__")
def _identity(ev: Evaluation, call: Call) -> Value | None:
    taint = next(filter(None, map(ev.members.own, call.args)), None)
    if call.function is type:
        obj = call.args[0].obj
        return (
            Value(type(obj) if is_known(obj) else UNKNOWN, taint) if len(call.args) == 1 else None
        )
    return Value(taint=taint)


@model("builtins.print", 0)
def _print(ev: Evaluation, call: Call) -> Value:
    ev.plan.expect(None)  # what a `__str__` gives goes no further
    stream = call.keywords.get("file", Value(None)).obj
    stream = sys.stdout if stream is None else stream
    if not ev.is_quiet and is_known(stream) and streams.destination(stream)[0] != streams.CONSOLE:
        cause = call.control or ev.members.any_deep(
            [*call.args, *call.spread, *call.keywords.values()]
        )
        if cause is not None:
            changes.write(ev, stream, cause)
    return Value(None)


@model("builtins.{getattr,hasattr}", 2)
def _getattr(ev: Evaluation, call: Call) -> Value | None:
    owner, name = call.args[:2]
    if type(name.obj) is not str:
        own = attributes_of(owner.obj) if is_known(owner.obj) else None
        return Value(taint=ev.members.any_deep([*call.args, Value(own)]))
    value = reading.attribute(ev, call.node, owner, name.obj).under(name.taint)
    if call.function is hasattr:
        return Value(taint=ev.members.own(value))
    is_absent = is_known(owner.obj) and peek(owner.obj, name.obj) is MISSING
    if len(call.args) < 3 or is_known(value.obj):
        return value
    return call.args[2].under(value.taint) if is_absent else one_of([value, call.args[2]])


@model("builtins.{setattr,delattr} builtins.object.{__setattr__,__delattr__}")
def _setattr(ev: Evaluation, call: Call) -> Value | None:
    owner, name, value = [*call.inputs(), storing.DELETED, storing.DELETED][:3]
    if type(name.obj) is str:
        storing.attribute(ev, call.node, owner, name.obj, value, call.receiver is not None)
    if (type(name.obj) is not str or name.taint) and not ev.is_quiet and is_known(owner.obj):
        own = attributes_of(owner.obj)
        cause = call.control or ev.members.any_deep([name, value])
        changes.taint_whole(ev, owner.obj if own is None else own, cause)
    return Value(None)


@model("builtins.super.__init__", 0)
def _super(ev: Evaluation, call: Call) -> Value | None:
    state = ev.state
    given = call.args or [state.read(name) for name in ("__class__", *state.unit.positional[:1])]
    try:
        return Value(super(*(each.obj for each in given)), given[1].taint)
    except (TypeError, IndexError):
        return None


@model("builtins.{vars,locals,globals}", 0)
def _namespace(ev: Evaluation, call: Call) -> Value | None:
    state = ev.state
    if call.args:
        return reading.attribute(ev, call.node, call.args[0], "__dict__")
    if call.function is globals or not state.unit.is_function:
        return Value(state.frame.f_globals if call.function is globals else state.own())
    return Value(draft=Draft(dict, {name: state.read(name) for name in list(state.own())}))


@model("builtins.{eval,exec}")
def _eval(ev: Evaluation, call: Call) -> Value:
    """The text may name variables that are no argument of the call."""
    if len(call.args) == 1:
        nodes = list(ast.walk(call.node))
        held = [ev.state.read(each.id).obj for each in nodes if isinstance(each, ast.Name)]
        texts = [call.args[0].obj] if is_known(call.args[0].obj) else [*map(literal, nodes), *held]
        call.spread = [ev.state.read(name) for text in texts for name in _words(text)]
    taint = call.control or ev.members.any_deep(call.inputs())
    if call.function is exec and not ev.is_quiet:
        for space in call.args[1:] or [Value(ev.state.frame.f_globals)]:
            changes.taint_whole(ev, space.obj, taint if is_a(space.obj, dict) else None)
    return Value(taint=taint)


def _words(text: object) -> Iterable[str]:
    if isinstance(text, types.CodeType):
        return text.co_names
    return set(re.findall(r"(?<![\w.'\"%])[^\W\d]\w*", text)) if type(text) is str else ()


@model("builtins.{list,tuple,set,frozenset}.__init__ collections.deque.__init__", 0)
def _collect(ev: Evaluation, call: Call) -> Value | None:
    if call.spread or call.keywords or len(call.args) > 1:
        return None
    storing.advanced(ev, call.args, call.control)
    return containers.copied(ev, call.argument(0) or Value(()), call.function)


@model("builtins.dict.__init__ collections.{OrderedDict,defaultdict}.__init__", 0)
def _dict(ev: Evaluation, call: Call) -> Value | None:
    made, has_factory = Mapping(ev), call.function is collections.defaultdict
    for source in call.args[has_factory:]:
        made.merge(source)
    for name, value in call.keywords.items():
        made.add(Value(name), value)
    return made.value().under(ev.members.any_deep(call.spread + call.args[:has_factory]))


@model("builtins.iter builtins.reversed.__init__")
def _iter(ev: Evaluation, call: Call) -> Value | None:
    if len(call.args) > 1:  # `iter(queue.get, None)` draws on the queue as it is at each turn
        owner = receiver_of(call.args[0].obj)
        if owner is MISSING or ev.store.deferred.key_of(call.args[0].obj):
            return None
        drawn = bag(
            None, [ev.members.element(Value(owner, call.args[0].taint))], call.args[1].taint
        )
        assert drawn.draft is not None
        drawn.draft.is_open = True
        return drawn
    source = storing.iterated(ev, call.args[0])
    members, shape = ev.members.apart(source), ev.members.shape(source)
    if members is None:
        return bag(None, [ev.members.element(source)], shape)
    return sequence(None, members[:: -1 if call.function is reversed else 1], shape)


@model("builtins.{enumerate,zip}.__init__")
def _in_rows(ev: Evaluation, call: Call) -> Value:
    members, is_counted = ev.members, call.function is enumerate
    sources = [storing.iterated(ev, each) for each in call.args[: 1 if is_counted else None]]
    shape = next(filter(None, map(members.shape, sources)), None)
    start = members.any_deep([*call.args[1:], *call.keywords.values()]) if is_counted else None
    count = [Value(taint=start or shape)] * is_counted
    storing.advanced(ev, call.args, call.control or (None if is_counted else shape))
    columns = [members.apart(each) for each in sources]
    if any(column is None for column in columns):
        return bag(None, [sequence(tuple, count + list(map(members.element, sources)))], shape)
    rows = [sequence(tuple, [*count, *row]) for row in zip(*columns)]
    if is_counted and len(call.inputs()) == 1:
        rows = [sequence(tuple, [Value(n, shape), each]) for n, each in enumerate(columns[0] or ())]
    return sequence(None, rows, shape)


@model("itertools.{chain,islice,cycle}.__init__")
def _passed_on(ev: Evaluation, call: Call) -> Value:
    count = None if call.function.__name__ == "chain" else 1
    sources = [storing.iterated(ev, each) for each in call.args[:count]]
    shape = next(filter(None, map(ev.members.shape, sources)), None)
    limits = ev.members.any_deep(call.args[len(sources) :])
    storing.advanced(ev, call.args, limits or call.control)
    return bag(None, list(map(ev.members.element, sources)), shape or limits)


@model("builtins.{next,anext} builtins.{generator,coroutine}.{send,throw,__next__}", 0)
@model("builtins.async_generator.{asend,athrow}", 0)
def _next(ev: Evaluation, call: Call) -> Value | None:
    if not call.inputs():
        return None
    given = call.inputs()[0]
    method = special(ev, given.obj, "__next__")
    source = storing.iterated(ev, given)
    item = invoke(ev, call.node, method, given) if method else ev.members.element(source)
    members, shape = ev.members.apart(source), ev.members.shape(source)
    if call.control is not None and is_known(given.obj) and not ev.is_quiet:
        ev.heap.taint_shape(given.obj, call.control)
    ev.at_risk(shape, "value")
    default = call.args[1:] if call.receiver is None else []
    return members[0].under(shape) if members else one_of([item, *default], shape)


@model("builtins.{sorted,min,max} builtins.filter.__init__")
def _chosen(ev: Evaluation, call: Call) -> Value | None:
    """The members are those of the source. Which, and in what order, depends on their keys."""
    members, is_filter = ev.members, call.function is filter
    given = call.args[-1] if is_filter or len(call.args) == 1 else sequence(tuple, call.args)
    source = storing.iterated(ev, given)
    is_keyed = bool(callbacks(ev, call, is_brief=not is_filter))
    others = [*call.keywords.values(), *call.args[:is_filter], *ev.plan.expect(None)]
    key = call.keywords.get("key", CLEAN)
    if type(key.obj) in _GETTERS:
        is_keyed, others = (
            True,
            [*others, _got(ev.quietly(), call, key.obj, members.element(source))],
        )
    choice = members.shape(source) or members.any_deep(others + [source] * (not is_keyed))
    if all(type(each.obj) in ATOMS for each in call.args[1:]) and len(call.args) > 1 and not others:
        return Value(worked_out(call.function, *(each.obj for each in call.args)), choice)
    if call.function in (min, max):
        return one_of([members.element(source), call.keywords.get("default", CLEAN)], choice)
    return bag(None if is_filter else list, [members.element(source)], choice).under(
        None if is_filter else choice
    )


@model(
    "builtins.map.__init__ concurrent.Executor.map multiprocessing.ThreadPool.{map,imap,starmap}", 2
)
def _map(ev: Evaluation, call: Call) -> Value | None:
    keys = callbacks(ev, call)
    if not keys:
        return None
    sources = [storing.iterated(ev, each) for each in call.args[1:]]
    shape = next(filter(None, map(ev.members.shape, sources)), None)
    results = bag(None, ev.plan.expect(keys[0]), shape).under(call.args[0].taint)
    assert results.draft is not None
    results.draft.is_open = call.receiver is not None
    return results


@model("builtins.{any,all}")
def _until_one_settles_it(ev: Evaluation, call: Call) -> Value:
    taint = ev.members.deep(storing.iterated(ev, call.args[0]))
    if taint is not None:
        storing.advanced(ev, call.args, taint)
        lazy = [
            each for each in getattr(call.node, "args", ()) if isinstance(each, ast.GeneratorExp)
        ]
        untaken.mark_expressions(ev, lazy, taint)
    return Value(taint=taint)


@model("operator.{itemgetter,attrgetter}.__init__")
def _getter(ev: Evaluation, call: Call) -> Value | None:
    keys = [each.obj for each in call.args]
    if not all(type(key) in (str, int) for key in keys) or (
        call.function is operator.attrgetter and int in map(type, keys)
    ):
        return None
    return Value(call.function(*keys), ev.members.any_deep(call.args))


@model("operator.{itemgetter,attrgetter}.__call__")
def _call_getter(ev: Evaluation, call: Call) -> Value:
    return _got(ev, call, call.function, call.args[0])


def _got(ev: Evaluation, call: Call, getter: Any, source: Value) -> Value:
    found = []
    for key in getter.__reduce__()[1]:
        value = (
            reading.item(ev, call.node, source, Value(key))
            if type(getter) is operator.itemgetter
            else source
        )
        for name in key.split(".") if type(getter) is operator.attrgetter else ():
            value = reading.attribute(ev, call.node, value, name)
        found.append(value)
    return found[0] if len(found) == 1 else sequence(tuple, found)


@model("weakref.{ReferenceType,weakref,ref}.__call__ builtins.weakref.__call__", 0)
def _referent(ev: Evaluation, call: Call) -> Value:
    return Value(behind(call.function))


@model("contextvars.ContextVar.{get,set,reset}", 0)
def _context_variable(ev: Evaluation, call: Call) -> Value | None:
    assert call.receiver is not None
    variable = call.receiver.obj
    if call.name != "get" and not ev.is_quiet:
        for value in call.args[: call.name == "set"]:
            if ev.members.is_marked(value.under(call.control)):
                storing.hold_back(ev, variable, value.under(call.control))
    if call.name != "get" or ev.is_ahead:
        return None if call.name == "get" else CLEAN
    current, shadow = variable.get(MISSING), ev.heap.shadows.get(id(variable))
    if current is MISSING:
        return one_of(call.args, shadow.whole if shadow else None)
    held = one_of(shadow.draft.others if shadow and shadow.draft else [])
    return Value(
        current, (shadow and (shadow.whole or shadow.every)) or ev.members.settle(held, current)
    )


@model("copy.{copy,deepcopy} dataclasses.asdict")
def _copy(ev: Evaluation, call: Call) -> Value | None:
    source = call.args[0]
    if not is_known(source.obj) or special(ev, source.obj, f"__{call.name}__"):
        return as_copy(ev, source) if source.obj is UNKNOWN and call.name != "asdict" else None
    if call.name == "asdict":
        own = attributes_of(source.obj)
        if own is None:
            return None
        source = Value(own, source.taint)
    return as_copy(ev, source)


def as_copy(ev: Evaluation, source: Value) -> Value:
    draft = source.draft
    if draft is not None:
        parts = {key: as_copy(ev, each) for key, each in draft.parts.items()}
        others = None if draft.is_whole else [as_copy(ev, each) for each in draft.others]
        return Value(taint=source.taint, draft=Draft(draft.kind, parts, others, draft.shape))
    if source.obj is UNKNOWN:
        return Value(taint=ev.members.deep(source))
    value = Value(source.obj, source.taint)
    value.is_copy = type(source.obj) not in ATOMS
    return value


@model("{json,pickle}.loads")
def _read_back(ev: Evaluation, call: Call) -> Value | None:
    """`loads(dumps(value))` is a copy."""
    inner = next(iter(getattr(call.node, "args", ())), None)
    for made in ev.plan.calls:
        is_pair = (
            made.name == "dumps"
            and getattr(made.function, "__module__", 0) == call.function.__module__
        )
        if made.node is inner and is_pair and len(call.inputs()) == len(made.inputs()) == 1:
            if made.args and (base_of(made.args[0].obj, "__iter__") or made.args[0].draft):
                return _copy(ev, made)
    return None


@model("io.{StringIO,BytesIO}.truncate", 0)
def _truncate(ev: Evaluation, call: Call) -> Value | None:
    assert call.receiver is not None
    buffer = call.receiver.obj
    if call.control or ev.members.any_deep(call.args) or ev.is_quiet:
        return None
    ev.afterwards(lambda: None if buffer.closed or buffer.getvalue() else ev.heap.forget(buffer))
    return CLEAN


def replaced_fields(ev: Evaluation, call: Call) -> Value | None:
    """`_replace` on a named tuple."""
    source = call.receiver or CLEAN
    fields, members = peek(type(source.obj), "_fields"), ev.members.apart(source)
    if type(fields) is not tuple or members is None or call.spread:
        return None
    parts = [call.keywords.get(name, each) for name, each in zip(fields, members)]
    return sequence(type(source.obj), parts)


@model("dataclasses.replace")
def _replace(ev: Evaluation, call: Call) -> Value | None:
    source = call.args[0]
    if source.draft is not None and source.draft.kind is not None:
        draft = Draft(source.draft.kind, {**source.draft.parts, **call.keywords})
        return Value(taint=source.taint, draft=draft)
    fields: Any = peek(source.obj, "__dataclass_fields__") if is_known(source.obj) else None
    if not is_a(fields, dict):
        return None
    parts = {name: reading.attribute(ev.quietly(), call.node, source, name) for name in fields}
    return Value(taint=source.taint, draft=Draft(type(source.obj), {**parts, **call.keywords}))


@model("functools.partial.__init__")
def _partial(ev: Evaluation, call: Call) -> Value | None:
    if is_a(call.args[0].obj, functools.partial):
        return None
    parts = {
        "func": call.args[0],
        "args": sequence(tuple, call.args[1:]),
        "keywords": Value(draft=Draft(dict, dict(call.keywords))),
    }
    return Value(draft=Draft(functools.partial, parts))
