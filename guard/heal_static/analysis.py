"""From a heal, through the rest of its frame and then each caller on the stack, to a verdict."""

import ast
import gc
import time
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from heal_guard import healcore
from heal_guard.flow import regions
from heal_guard.flow.outline import Scope, Step
from heal_guard.policy import Policy
from heal_static import disclosure
from heal_static.interpreter import Interpreter, Path
from heal_static.machine import Finding, Frame, Hopeless, NoWayOn, OutOfTime
from heal_static.snapshot import LiveFrame, Snapshot
from heal_static.sources import Unreadable
from heal_static.state import (
    PLAIN,
    Mark,
    Taint,
    Value,
    either,
    join_all,
    merged,
    possibly,
)
from heal_static.worker import Worker

_DOUBTS_WORTH_INFERENCE = 4
_worker = Worker()


@dataclass(frozen=True)
class Result:
    verdict: Literal["clear", "reaches", "unknown"]
    findings: list[Finding]  # the definite ones first
    doubt: str
    sites: dict[str, str]  # each path, as reports give it


def analyse(snapshot: Snapshot, heal: str, policy: Policy, deadline: float) -> Result:
    """`deadline` is on the clock of `time.monotonic`."""
    live = Analysis(snapshot, policy, deadline, None)
    collects = gc.isenabled()
    gc.disable()  # a full collection over large trees takes longer than the whole analysis may
    try:
        result = live.run(heal)
    finally:
        if collects:
            gc.enable()
    could_help = live.needs_inference and not live.is_cut_short
    if could_help and result.verdict != "reaches" and len(live.doubts) <= _DOUBTS_WORTH_INFERENCE:
        return _worker.analyse(snapshot, heal, policy, deadline - time.monotonic()) or result
    return result


class Analysis(Interpreter):
    is_cut_short = False

    def run(self, heal: str) -> Result:
        try:
            self._follow(healcore.parse(heal))
        except NoWayOn:
            pass
        except Hopeless:
            self.is_cut_short = True
        except OutOfTime:
            self.is_cut_short = True
            self.doubts.insert(0, "the analysis ran out of time")
        except RecursionError:
            self.doubts.insert(0, "the code is nested too deeply to follow")
        except Unreadable as error:
            self.doubts.insert(0, str(error))
        findings = sorted(self.findings.values(), key=lambda each: not each.is_definite)
        paths = {
            path for each in findings for path in (each.path, *(mark.path for mark in each.trail))
        }
        is_clear = not findings and not self.doubts
        verdict: Any = (
            "clear"
            if is_clear
            else "reaches"
            if findings and findings[0].is_definite
            else "unknown"
        )
        return Result(
            verdict,
            findings,
            next(iter(self.doubts), ""),
            {path: self.sources.site(path) for path in paths},
        )

    def _follow(self, heal: ast.Module) -> None:
        live, *callers = self.snapshot.frames
        self.frame = self._frame_of(live)
        step = self._failed_step(live)
        result = self._resume(step, lambda: self._heal(heal, step))
        for caller in callers:
            taint = either(self.state.deep(result), self.state.control)
            if taint is None and not self.state.has_spread and not (self.raised and self.inputs):
                return
            if caller.code is None:
                self.doubt("changed state goes back into a library")
                result = Value(taint=possibly(taint))
                self.state.is_certain = False
                continue
            callee, self.frame = live, self._frame_of(caller)
            result, live = self._in_caller(caller, callee, result), caller
        if self.state.has_spread and "atexit" in self.snapshot.modules:
            self.doubt("functions that run at exit may read changed state")
        if self.state.has_spread and self.snapshot.has_other_threads:
            self.doubt("other threads may read changed state")

    def _frame_of(self, live: LiveFrame) -> Frame:
        assert live.code is not None
        scopes = self.sources.scopes(live.code)
        if len(scopes) != 1 or not isinstance(scopes[0].node, (ast.stmt, ast.Module)):
            scope = Scope(
                ast.Lambda(
                    ast.arguments([], [], None, [], [], None, []),
                    ast.Constant(None),
                    lineno=live.line,
                ),
                None,
            )
            return Frame(0, scope, live.code.path, live.space)
        frame = self.new_frame(scopes[0], live.code.path, live.space, None)
        if frame.owner != live.space:
            frame.names, frame.shared = frame.names | set(live.shared), frozenset(live.shared)
            self.state.things[frame.owner].members = live.variables
        return frame

    def _failed_step(self, live: LiveFrame) -> Step:
        outline = self.sources.get(self.frame.path).outline
        return outline.by_key.get(self.snapshot.site) or self._step_at(self.snapshot.site[0])

    def _step_at(self, line: int) -> Step:
        assert self.frame.scope is not None
        steps = [
            s
            for s in self.frame.scope.steps
            if s.first_line <= line <= s.last_line and s.kind != "item"
        ]
        if not steps:
            raise Unreadable(
                f"the statement at {self.sources.site(self.frame.path)}:{line} is not known"
            )
        return steps[-1]

    def _resume(self, step: Step, at_target: Any) -> Value:
        self.at_target, self.loops = at_target, []
        self.state.control = None if self.state.is_certain else possibly(self.state.control)
        try:
            return self.run_body(self.frame, _path_to(step.scope.node, step.node))
        except NoWayOn:
            self.go_on(merged(*self.raised))
            self.state.is_certain = False
            return Value(taint=possibly(self.inputs))

    def _heal(self, heal: ast.Module, step: Step) -> None:
        site = self.heal_site = Mark(self.frame.path, step.line, "the heal runs here")
        origin, frame = Taint((site,), True), self.frame
        used = {
            each.id
            for other in step.scope.steps
            for each in other.nodes
            if isinstance(each, ast.Name)
        }
        stored = {
            each.id
            for each in ast.walk(heal)
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
        }
        if frame.owner != frame.space:
            frame.names |= stored - used
        loops, self.loops, self.is_in_heal, self.state.control = self.loops, [], True, origin
        try:
            disclosure.check(self, heal, step, origin)
            if (state := self.attempt(self.state, lambda: self.block(heal.body))) is not None:
                self.endings.append(("next", state, PLAIN))
        finally:
            self.loops, self.is_in_heal, self.heal_site, self.line = loops, False, None, step.line
        endings, self.endings = self.endings, []
        self.raised.clear()
        afters = []
        for ending in dict.fromkeys(name for name, _, _ in endings):
            ways = [(state, value) for name, state, value in endings if name == ending]
            state = merged(*(each for each, _ in ways))
            assert state is not None
            state.control, state.is_certain = None, len(ways) == len(endings)
            afters.append(
                self.attempt(
                    state, partial(self._end, step, ending, join_all(v for _, v in ways), origin)
                )
            )
        self.go_on(merged(*afters))

    def _end(self, step: Step, ending: str, value: Value, origin: Taint) -> None:
        node, is_running = step.node, self.snapshot.phase in ("next", "target")
        if (
            ending not in ("retry", "use")
            and (ending != "raise" or (value is not PLAIN and value.things))
            and self.snapshot.phase != "rest"
        ):
            region = regions.skipped_by(
                step.scope.steps[step.number + 1] if is_running and ending != "next" else step,
                ending,
            )
            for skipped in step.scope.steps[region.start : region.end]:
                with self.ghostly(origin):
                    self.line = skipped.line
                    self.statement(skipped.node) if skipped.kind == "simple" else [
                        self.value(each) for each in skipped.parts if skipped.kind == "branch"
                    ]
            if ending in ("next", "continue") and regions.beyond(step, region):
                self.state.control, self.jumps = possibly(origin), self.jumps + 1
                self.doubt("the heal leaves out a jump")
        self.line = step.line
        if ending == "use":
            self.given[_header_expression(node)] = value
        elif is_running:
            self.given[node.iter] = self._iterated_so_far(node.iter)
        if ending in ("retry", "use") or (is_running and ending == "continue"):
            self.statement(node)
        elif ending != "next" and not (is_running and ending == "break"):
            self.note_input(value.taint if value.things else None)
            self.jump(ending, value)

    def _in_caller(self, caller: LiveFrame, callee: LiveFrame, result: Value) -> Value:
        assert callee.code is not None
        if not self.frame.scope or not self.frame.scope.steps:  # a comprehension or a lambda
            self.line = caller.line
            return self.lose_sight("a comprehension or a lambda is under way", result)
        step, code = self._step_at(caller.line), callee.code
        is_generator = any(
            isinstance(n, (ast.Yield, ast.YieldFrom))
            for s in self.sources.scopes(code)[:1]
            for t in s.steps
            for n in t.nodes
        )

        def finish_statement() -> None:
            state = self.state
            if step.kind == "for" and is_generator:
                self.given[step.node.iter] = result
                self.statement(step.node)
                return
            if code.name == "__init__":
                result_now = state.of(next(iter(callee.variables.values()), 0))
            else:
                result_now = result
            before, self.returning = (
                state.copy(),
                (code, result_now, state.is_certain and not is_generator),
            )
            state.is_certain = False  # the calls before the one in flight are over
            findings = dict(self.findings)
            try:
                self._after_init(step) if code.name == "__init__" else None
                self.statement(step.node)
            finally:
                was_found, self.returning = self.returning is None, None
            if not was_found:  # an operator or a library made the call
                self.state, self.findings = before, findings
                taint = self.lose_sight(f"the call of `{code.name}` is not resolved", result).taint
                self.branch(None, taint, [lambda: self.statement(step.node)])

        return self._resume(step, finish_statement)

    def _after_init(self, step: Step) -> None:
        """The object is the live one, and no new one."""
        assert self.returning is not None
        _code, made, is_certain = self.returning
        kind = self.state.things[made.only or 0].of_class
        calls = [
            n
            for n in step.nodes
            if isinstance(n, ast.Call) and isinstance(n.func, (ast.Name, ast.Attribute))
        ]
        name = self.state.things[kind or 0].dotted.rpartition(".")[2]
        making = [
            each
            for each in calls
            if getattr(each.func, "attr", getattr(each.func, "id", "")) == name
        ]
        if len(making) == 1:
            self.given[making[0]], self.returning, self.state.is_certain = made, None, is_certain


def _header_expression(node: Any) -> ast.AST:
    if isinstance(node, (ast.With, ast.AsyncWith)):
        return node.items[0].context_expr
    expression: ast.AST = (
        getattr(node, "test", None) or getattr(node, "iter", None) or node.value.value
    )
    return expression


def _path_to(root: ast.AST, target: ast.stmt) -> Path:
    for child in ast.iter_child_nodes(root):
        if child is target:
            return [target]
        is_around = (
            getattr(child, "lineno", 0)
            <= target.lineno
            <= getattr(child, "end_lineno", target.lineno)
        )
        if is_around and isinstance(child, (ast.stmt, ast.excepthandler, ast.match_case)):
            if inner := _path_to(child, target):
                return [child, *inner] if isinstance(child, ast.stmt) else inner
    return []
