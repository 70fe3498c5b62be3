"""Plan one step."""

from __future__ import annotations

import ast
import collections
import functools
import sys
from importlib.util import resolve_name
from typing import Any, Callable

from heal_guard.flow import regions
from heal_guard.flow.outline import Step
from heal_guard.flow.regions import Region
from heal_guard.resolve import UNKNOWN, class_attribute, is_a, subscript_key
from heal_guard.taint.evaluate import comprehensions
from heal_guard.taint.evaluate.expressions import OPERATORS, note_defaults
from heal_guard.taint.evaluate.patterns import Matcher
from heal_guard.taint.models import changes, containers, protected, reading, storing, untaken
from heal_guard.taint.models.evaluation import Evaluation
from heal_guard.taint.models.operators import operate, truth
from heal_guard.taint.models.program_calls import invoke, is_program, special
from heal_guard.taint.state.members import base_of
from heal_guard.taint.values import ATOMS, CLEAN, Taint, Value, one_of

region_of = functools.lru_cache(maxsize=4096)(regions.of_branch)


def plan(ev: Evaluation) -> None:
    step = ev.plan.step
    planner = _BY_KIND.get(step.kind) or _BY_NODE.get(type(step.node))
    if planner is not None:
        planner(ev, step.node)
    for error, taint in ev.risks.items():
        note_risk(ev, taint, error)


def note_risk(ev: Evaluation, taint: Taint, error: str) -> None:
    """What follows runs only because the step did not raise, if a handler is there for it."""
    if error == "other":
        return
    step = ev.plan.step
    attempt = regions.catching(step, [error])
    if attempt is None:
        ev.state.risks.setdefault(error, taint)
    else:
        control(ev, regions.of_attempt(step, attempt), taint, "decides whether this raises")


def control(ev: Evaluation, region: Region, taint: Taint, text: str = "decides a branch") -> None:
    """From here, the steps of `region` run only because of this taint."""
    state, scope = ev.state, ev.plan.step.scope
    if region in state.regions or ev.is_quiet:
        return
    taint = ev.along(taint, text) or taint
    state.enter(region, taint)
    untaken.mark_region(ev, scope, region, taint)


def _expression(ev: Evaluation, node: ast.Expr) -> None:
    ev.value(node.value)


def _assign(ev: Evaluation, node: Any) -> None:
    if node.value is not None:
        value = ev.value(node.value)
        for target in getattr(node, "targets", None) or [node.target]:
            storing.assign(ev, target, value)


def _update(ev: Evaluation, node: ast.AugAssign) -> None:
    target = node.target
    if isinstance(target, ast.Name):
        old = ev.noted(ev.state.read(ev.mangled(target.id)))
        storing.name(ev, ev.mangled(target.id), updated(ev, node, old, ev.value(node.value)))
    elif isinstance(target, ast.Attribute):
        owner, name = ev.value(target.value), ev.mangled(target.attr)
        old = reading.attribute(ev, target, owner, name)
        storing.attribute(ev, target, owner, name, updated(ev, node, old, ev.value(node.value)))
    else:
        owner, key = ev.value(target.value), ev.value(subscript_key(target))
        old = reading.item(ev, target, owner, key)
        storing.item(ev, target, owner, key, updated(ev, node, old, ev.value(node.value)))


def updated(ev: Evaluation, node: ast.AugAssign, old: Value, operand: Value) -> Value:
    name, obj = OPERATORS[type(node.op)], old.obj
    if type(obj) in ATOMS or obj is UNKNOWN or not hasattr(type(obj), f"__i{name}__"):
        return operate(ev, node, name, old, operand)
    method = special(ev, obj, f"__i{name}__")
    if method is not None:
        return invoke(ev, node, method, old, operand)
    base, cause = base_of(obj, f"__i{name}__"), ev.control or old.taint
    protected.on_change(ev, node, old, [operand])
    if (base, name) in ((list, "add"), (collections.deque, "add"), (set, "or")):
        containers.extend(ev, old, operand, cause)
    elif base is dict:
        containers.update(ev, node, old, [operand], {})
    else:
        changes.taint_whole(ev, obj, cause or ev.members.deep(operand))
    return old


def _delete(ev: Evaluation, node: ast.Delete) -> None:
    for target in node.targets:
        storing.assign(ev, target, storing.DELETED)


def _return(ev: Evaluation, node: ast.Return) -> None:
    ev.state.result = (ev.value(node.value) if node.value else CLEAN).under(ev.plan.extra)


def _result(ev: Evaluation, node: Any) -> None:
    state = ev.state
    if isinstance(node, ast.Lambda):
        state.result = ev.value(node.body).under(ev.plan.extra)
        return
    live = {name: state.read(name) for name in state.unit.homes if name in state.own()}
    source = state.read(".0").under(ev.store.deferred.sources.get(node))
    made = comprehensions.run(ev, node, source, live)
    ev.plan.yields.append(ev.members.element(made).under(ev.plan.extra))
    state.skipped = ev.members.shape(made)


def _raise(ev: Evaluation, node: ast.Raise) -> None:
    raised = [ev.value(each) for each in (node.exc, node.cause) if each]
    # A cause that exists keeps the taint of its parts, and is found through the error.
    causes = [each for each in raised[1:] if each.taint or each.obj is UNKNOWN]
    if ev.members.any_deep([*raised[:1], *causes]):
        ev.plan.thrown = raised[0].under(ev.members.any_deep(causes))
    # Which error it is decides which handler runs. What it carries does not.
    chosen = (
        ev.value(node.exc.func) if isinstance(node.exc, ast.Call) else next(iter(raised), CLEAN)
    )
    ev.plan.risk = ev.control or chosen.taint


def _assert(ev: Evaluation, node: ast.Assert) -> None:
    is_true, taint = truth(ev, node.test, ev.value(node.test))
    taint = taint or ev.plan.extra
    if node.msg is not None and not is_true:
        said = ev.members.deep(ev.perhaps(node.msg, taint, False))
        ev.plan.thrown = Value(taint=said) if said else None
    if taint is not None:
        ev.plan.risk = taint
        control(ev, region_of(ev.plan.step), taint)


def _import(ev: Evaluation, node: ast.Import) -> None:
    for alias in node.names:
        _bind_plainly(ev, (alias.asname or alias.name).partition(".")[0])


def _import_from(ev: Evaluation, node: ast.ImportFrom) -> None:
    state = ev.state

    def copy() -> None:
        package = state.frame.f_globals.get("__package__")
        name = (
            resolve_name("." * node.level + (node.module or ""), package)
            if package
            else node.module
        )
        members = getattr(sys.modules.get(name or ""), "__dict__", {})
        shadow = ev.heap.shadows.get(id(members))
        for alias in node.names if shadow else ():
            for member in list(shadow.items) if shadow and alias.name == "*" else [alias.name]:
                taint = ev.heap.item(members, member)
                if taint is not None:
                    state.mark(alias.asname or member, taint)

    for alias in node.names:
        _bind_plainly(ev, alias.asname or alias.name)
    ev.afterwards(copy)


def _bind_plainly(ev: Evaluation, name: str) -> None:
    """Under a branch, an import of a name binds what it always would."""
    saved, ev.control = ev.control, None
    if saved is None:
        storing.name(ev, name, CLEAN)
    ev.control = saved


def _branch(ev: Evaluation, node: Any) -> None:
    taint = truth(ev, node.test, ev.value(node.test))[1] or ev.plan.extra
    if taint is not None:
        control(ev, region_of(ev.plan.step), taint)


def _match(ev: Evaluation, node: Any) -> None:
    matcher, step = Matcher(ev), ev.plan.step
    matcher.run(node)
    taint = matcher.choice or ev.plan.extra
    if taint is not None:
        control(ev, region_of(step), taint)
        untaken.mark_expressions(ev, step.parts[1:], taint)


def _for(ev: Evaluation, node: Any) -> None:
    step, source = ev.plan.step, ev.value(node.iter).under(ev.plan.extra)
    method = special(ev, source.obj, "__iter__")
    if method is not None:
        source = invoke(ev, node, method, source)
    ev.state.loops[step] = source
    ev.state.turns.pop(step, None)
    # With taint in the source, no turn goes unplanned, and so they can be counted.
    if _is_written_out(ev, node.iter) and source.draft and not ev.plan.is_joined_late:
        members = ev.members.apart(source)
        if members and ev.members.is_marked(source) and ev.members.deep(source):
            ev.state.turns[step] = members[::-1]
    _count_turns(ev, step, source)


def _is_written_out(ev: Evaluation, node: ast.expr) -> bool:
    """Whether it runs over lists that nothing else holds, so that each turn's item is known."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        function = ev.state.read(node.func.id).obj
        is_plain = function is enumerate or function is zip
        return is_plain and all(_is_written_out(ev, each) for each in node.args)
    return isinstance(node, (ast.List, ast.Tuple))


def _count_turns(ev: Evaluation, header: Step, source: Value) -> None:
    shape = ev.members.shape(source) if source.code is None else source.taint
    if shape is not None:
        control(ev, region_of(header), shape, "decides how often a loop runs")


def _item(ev: Evaluation, node: Any) -> None:
    state, plan = ev.state, ev.plan
    step, source = plan.step, state.loops.get(plan.step.header, CLEAN)
    _count_turns(ev, step.header, source)
    body = Region(step.number + 1, step.body_end)
    if plan.late_control is not None:
        control(ev, body, plan.late_control, "decides that a loop has this item")
    elif plan.late_shape is not None:
        untaken.mark_region(ev, step.scope, body, plan.late_shape)
    late = plan.expect(None)
    is_generator = source.code is not None or hasattr(type(source.obj), "gi_frame")
    if state.turns.get(step.header):
        item = state.turns[step.header].pop()
    elif is_generator and not ev.store.deferred.strays:
        hidden = ev.heap.shadows.get(id(source.obj))
        own = [ev.members.element(source)] if hidden else []
        item = one_of([*own, *late], source.taint or (hidden and hidden.whole) or None)
    else:
        item = ev.members.element(storing.iterated(ev, source))
        item = one_of([item, *late]) if late and source.obj is UNKNOWN else item
    ev.is_ahead = True
    storing.assign(ev, node.target, item)
    if late and not is_generator:
        ev.afterwards(lambda: _unless_passed_on(ev, late))


def _unless_passed_on(ev: Evaluation, late: list[Value]) -> None:
    """A library that stands between a generator and the loop may make something new of an item."""
    names = [ev.mangled(each.id) for each in ev.plan.step.nodes if isinstance(each, ast.Name)]
    bound = [ev.state.read(name).obj for name in names]
    bound += [member for each in bound if type(each) is tuple for member in each]
    taint = ev.members.any_deep(each for each in late if all(each.obj is not b for b in bound))
    for name in names if taint else ():
        ev.state.mark(name, taint)  # type: ignore[arg-type]


def _with(ev: Evaluation, node: Any) -> None:
    for item in node.items:
        manager = ev.value(item.context_expr)
        name = "__aenter__" if isinstance(node, ast.AsyncWith) else "__enter__"
        kind = manager.draft.kind if manager.draft and manager.draft.kind else type(manager.obj)
        method = class_attribute(kind, name)
        if is_program(ev, method):
            entered = invoke(ev, item, method, manager)
        elif manager.code is not None:
            entered = ev.members.element(manager)
        else:  # it may yet turn out to be the program's own
            entered = one_of(ev.plan.expect(None), ev.members.deep(manager))
        taint = ev.control or manager.taint
        ev.state.managers.pop(ev.plan.step, None)
        if taint is not None:
            ev.state.managers[ev.plan.step] = taint
        if item.optional_vars is not None:
            storing.assign(ev, item.optional_vars, entered)


def _define(ev: Evaluation, node: Any) -> None:
    state, name = ev.state, ev.mangled(node.name)
    taint = ev.blend(node.decorator_list).taint
    if isinstance(node, ast.ClassDef):
        taint = taint or ev.blend([*node.bases, *(each.value for each in node.keywords)]).taint
    else:
        first = min(each.lineno for each in [node, *node.decorator_list])
        note_defaults(ev, (state.unit.path, first, node.name), node.args)
    ev.plan.expect(None)  # a decorator's result is new code, which is followed when it runs
    storing.name(ev, name, Value(taint=taint))

    def copy_class_body() -> None:
        kind, body = state.read(name).obj, ev.plan.results.get("class body")
        shadow = ev.heap.shadows.get(id(body.obj)) if body else None
        for member, each in list(shadow.items.items()) if shadow and is_a(kind, type) else ():
            ev.heap.put(kind, member, each)

    ev.afterwards(copy_class_body)


_BY_KIND: dict[str, Callable[[Evaluation, Any], None]] = {
    "branch": _branch,
    "for": _for,
    "item": _item,
    "with": _with,
    "match": _match,
    "define": _define,
    "result": _result,
}
_BY_NODE: dict[type, Callable[[Evaluation, Any], None]] = {
    ast.Expr: _expression,
    ast.Assign: _assign,
    ast.AnnAssign: _assign,
    ast.AugAssign: _update,
    ast.Delete: _delete,
    ast.Return: _return,
    ast.Raise: _raise,
    ast.Assert: _assert,
    ast.Import: _import,
    ast.ImportFrom: _import_from,
}
