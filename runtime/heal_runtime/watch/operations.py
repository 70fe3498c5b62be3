"""Watch the protected operations, from the first heal to the end of the process.

Safety rests on this watch, which costs next to nothing: it hears audit events and wrapped methods,
with their real arguments. For each operation it asks whether a heal reaches it: of the tracker
while that lasts, and then of the source. The gate decides on those that are reached.
"""

from __future__ import annotations

import io
import weakref
from _thread import _local
from contextlib import contextmanager
from types import FrameType, FunctionType
from typing import Any, Callable, Iterator, Sequence

from heal_guard import outputs as forms
from heal_guard.effects import conditions, streams
from heal_guard.effects.lookup import OPERATIONS, Operation, identify
from heal_guard.effects.table import Row
from heal_guard.policy import OUTPUT_KINDS
from heal_guard.resolve import is_a, qualified_name
from heal_guard.taint.host import Reached
from heal_guard.taint.values import Taint
from heal_runtime.config import RunConfig
from heal_runtime.loading import sources
from heal_runtime.mechanisms import Spot
from heal_runtime.tracking.observer import Observer
from heal_runtime.tracking.switch import Tracking
from heal_runtime.watch import ahead, calls, patching
from heal_runtime.watch.calls import Call, Input, Stack, Subject
from heal_runtime.watch.gate import Gate
from heal_runtime.watch.history import FILE_EVENTS, HAS_AUDIT_HOOKS, History
from heal_runtime.watch.old_versions import Change, open_files
from heal_runtime.watch.outputs import Healing, Outputs, Question, sql_text
from heal_runtime.watch.settled import Settled
from heal_runtime.watch.wrapping import Wrappers

_STOPPING = ("ask", "block")
_MOST_PLAIN_SQL = 1000
_THREAD_STARTERS = ("threading", "concurrent.futures.thread")


class _Thread(_local):
    healing: Healing | None = None
    compiled = ""  # the start of the latest source, to show what an `exec` runs
    # A person has allowed these kinds for one call of the program's, which has this frame's id.
    permitted: tuple[int, frozenset[str]] = (0, frozenset())


class Watch:
    def __init__(
        self,
        config: RunConfig,
        allowed: set[tuple[str, int, str]],
        history: History,
        is_after_drop: Callable[[], bool],
    ) -> None:
        self._config, self._policy = config, config.policy
        self._history, self._is_after_drop = history, is_after_drop
        self._thread = _Thread()
        self.gate = Gate(config, allowed, self._hold)
        self.tracking = Tracking(
            config, self.gate.stopper, _is_watched, self._on_planned, self._on_untracked
        )
        self.looking_away = self.tracking.looking_away
        self._wrappers = Wrappers(self._observer)
        self._settled: Settled | None = None
        self._outputs: Outputs | None = None
        self._plain_sql: set[str] = set()  # passed as outputs since tracking ended
        self._text_buffers: weakref.WeakSet[Any] = weakref.WeakSet()

    @contextmanager
    def healing(self, spot: Spot, code: str, error: BaseException) -> Iterator[Observer]:
        line = spot.site.node.lineno
        last_written = self._history.thread.last_written
        healing = Healing(spot.frame, line, spot.site.parts, code, error, last_written)
        with self.looking_away():
            if self._settled is None or self._outputs is None:
                self._begin(healing)
            assert self._settled is not None and self._outputs is not None
            self._settled.add_heal(code)
            self._outputs.note_heal(healing)
        try:
            with self.tracking.healing(spot, code) as observer:
                self._thread.healing = healing
                self.gate.thread.refusals = observer.refusals
                yield observer
        finally:
            self._thread.healing = self.gate.thread.refusals = None

    def _begin(self, healing: Healing) -> None:
        self._settled = Settled(healing.frame, healing.line)
        self._outputs = Outputs(self._config.project, self._history, self._settled)
        self._text_buffers.update(
            each.buffer for each, _ in open_files() if type(each) is io.TextIOWrapper
        )
        events = tuple(each for each in calls.EVENTS if each not in FILE_EVENTS)
        self._history.listen(events, self.on_event)
        self._history.listen(("compile",), self._on_compile)
        self._wrappers.install()

    def _on_compile(self, event: str, arguments: tuple[Any, ...], frame: object) -> None:
        source = arguments[0]
        self._thread.compiled = (
            source[:200].decode(errors="replace") if type(source) is bytes else "..."
        )

    def _hold(self) -> None:
        self.tracking.hold()

    def _on_untracked(self) -> None:
        """Precise tracking has ended, and with it the check of the developer's own functions."""
        if not self._may_stop("write", is_output=True):
            self._wrappers.remove_from_streams()
        if self._policy.functions or self.tracking.may_have_protected_functions():
            self._wrappers.add(self._as_custom)

    def _as_custom(self, function: FunctionType) -> Operation | None:
        name = self.tracking.protected_function(function)
        if not name and OPERATIONS.find(identify(function)) is None:
            name = qualified_name(function) if self._policy.named(qualified_name(function)) else ""
        return Operation(Row("custom", ""), name) if name else None

    def _may_stop(self, kind: str, name: str = "", is_output: bool = False) -> bool:
        return self._policy.action(kind, name, is_output) in _STOPPING

    # Hearing

    def on_event(
        self,
        event: str,
        arguments: tuple[Any, ...],
        frame: FrameType | None,
        changes: Sequence[Change] = (),
    ) -> None:
        if event == "exec" and arguments[0].co_filename == "<string>":
            arguments = (self._thread.compiled,)
        is_heard = event in calls.EVENTS and not (event == "open" and type(arguments[0]) is int)
        if is_heard and (changes or self.tracking.is_live) and not self.tracking.thread.is_busy:
            self._hear(lambda: calls.of_event(event, arguments, frame), frame, changes)

    def _observer(self, subject: Subject) -> patching.Observer:
        tracking, row = self.tracking, subject.operation.row
        plain_sql = self._plain_sql if row.kind == "sql" and row.target else ()

        def observe(frame: FrameType, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
            if row.when == "stream" and self._is_passing_through(subject, arguments, frame):
                return
            if not tracking.is_live or tracking.thread.is_busy:
                return
            if plain_sql and len(arguments) > 1 and type(arguments[1]) is str:
                if arguments[1] in plain_sql and self._thread.healing is None:
                    return
            self._hear(lambda: calls.of_wrapper(subject, arguments, keywords), frame, ())

        return observe

    def _is_passing_through(
        self, subject: Subject, given: tuple[Any, ...], frame: FrameType
    ) -> bool:
        """Whether this is no write of the program's to a file, as when a buffer is flushed."""
        if self.tracking.tracker.ended and not self._may_stop("write", is_output=True):
            return True  # the program still holds this wrapper
        stream = given[0] if subject.is_method and given else None
        if type(stream) is io.TextIOWrapper and not streams.is_standard(stream):
            if type(stream.buffer) in (io.BufferedWriter, io.BufferedRandom):
                self._text_buffers.add(stream.buffer)
        elif is_a(stream, io.RawIOBase):
            return type(given[-1]) is memoryview and given[-1].obj is None
        elif type(stream) in (io.BufferedWriter, io.BufferedRandom):
            return stream in self._text_buffers and not _spells(frame.f_back, "buffer")
        elif is_a(stream, io.BufferedIOBase):  # as of gzip, whose text layer is flushed into it
            return not _spells(frame.f_back, "write")
        return False

    def _hear(
        self, make_call: Callable[[], Call], frame: FrameType | None, changes: Sequence[Change]
    ) -> None:
        with self.looking_away():
            try:
                self._check(make_call(), frame, changes)
            except Exception as error:
                self.tracking.lose(error)
                self._check_blindly(make_call(), frame)

    def _check_blindly(self, call: Call, frame: FrameType | None) -> None:
        """The watch itself has failed, so the operation counts as reached."""
        stack, ended = Stack(frame), self.tracking.tracker.ended
        if call.operation and stack.owner and ended and not (stack.is_ours or stack.is_bookkeeping):
            kind, name, owner = call.operation.row.kind, call.operation.name, stack.owner
            self._decide(Reached(kind, name, owner, owner.f_lineno, call.shown(), ended, False))

    # Judging

    def _check(self, call: Call, frame: FrameType | None, changes: Sequence[Change]) -> None:
        kind = _kind_of(call)
        if kind is None:
            return
        stack = Stack(frame)
        if frame is not None and frame.f_code is not patching.WRAPPER_CODE:
            frame = None  # from here on it is the operation's own, and an audit event has none
        if stack.is_ours or stack.is_bookkeeping or not _counts(call, frame, stack):
            return
        under_way = [each for each in stack.operations() if each[0] is not frame]
        outer = call
        if under_way:
            outer_frame, outer = under_way[0]
            is_judged = outer_frame.f_code is patching.WRAPPER_CODE
            assert outer.operation is not None
            outer_kind = outer.operation.row.kind
            is_part = changes or (kind == outer_kind and (kind == "sql" or not is_judged))
            if outer_kind not in OUTPUT_KINDS or not is_part:
                if is_judged or outer_kind in ("write", "delete"):
                    return
                call, changes, kind = outer, (), _kind_of(outer)
        if kind is None or self._is_permitted(kind, stack):
            return
        entry = calls.of_frame(stack.between[-1]) if stack.between else call
        if not changes and _is_closing(entry):
            return
        question = Question(call, stack, entry, changes, None, self._thread.healing)
        assert outer.operation is not None
        self._judge(kind, outer, question)

    def _judge(self, kind: str, outer: Call, question: Question) -> None:
        assert outer.operation is not None
        name, stack, healing = outer.operation.name, question.stack, question.healing
        frame = stack.owner or (healing.frame if healing else _handed_to_thread(stack))
        if frame is None:
            return
        line = healing.line if healing and stack.owner is None else frame.f_lineno or 0
        judged: set[Any] = set()
        taint = self._loss(question, frame, line)
        is_output = False
        if healing is not None and taint is None:
            taint = Taint(
                None, healing.frame.f_code.co_filename, healing.line, "the heal runs here"
            )
            is_output = self._is_output(kind, question)
        elif taint is None and self.tracking.is_live:
            if self.gate.has_passed(frame, line, kind, name, _is_stream(question)):
                return
            receiver = question.entry.argument("self")
            is_within = _is_within(question)
            found = self.tracking.dependence(frame, kind, question.entry.names, receiver, is_within)
            ended = self.tracking.tracker.ended
            if ended is not None:
                is_output = self._is_output(kind, question)
                taint = ended if is_output or not self._is_cleared(kind, question) else None
            elif found is not None and not (found.is_judged or _is_replacing(question, found)):
                taint, line, judged = found.taint, found.line, found.judged
                question = question._replace(is_healed=_asking(found.is_healed))
                is_output = self._is_output(kind, question)
            taint = taint or self._danger_ahead(kind, question, frame)
        if taint is not None:
            arguments = _shown(outer, question.call)
            reached = Reached(
                kind, name, frame, line, arguments, taint, healing is not None, is_output
            )
            if self._decide(reached):
                judged.add(kind)
                self._permit(kind, stack)
        if kind == "sql":
            self._note_sql(question.call, is_output)

    def _is_output(self, kind: str, question: Question) -> bool:
        is_possible = self._outputs is not None and kind in OUTPUT_KINDS
        return is_possible and self._outputs.is_output(kind, question)  # type: ignore[union-attr]

    def _loss(self, question: Question, frame: FrameType, line: int) -> Taint | None:
        """Why the operation counts as reached whatever flows into it: something would be lost."""
        for change in question.changes:
            why = ""
            if change.action == "overwrite" and not change.is_kept and self.tracking.is_live:
                why = "its old version cannot be kept, and what follows may depend on a heal"
            elif self._outputs is not None and self._outputs.collides(change):
                why = "it would overwrite a file that has this name only because of a heal"
            elif change.action in ("overwrite", "remove") and not change.was_made:
                if self._is_after_drop() and self._history.has_read(change.path):
                    why = "the program read this file, and a heal has since dropped some work"
            if why:
                return Taint(None, frame.f_code.co_filename, line, why)
        return None

    def _is_cleared(self, kind: str, question: Question) -> bool:
        frame = question.stack.owner
        if frame is None or self._settled is None:
            return False
        # Within a library, a session may hold changes that no argument shows.
        has_values = any(
            each.position > 0 and each.value
            for each in question.call.inputs
            if type(each.value) in (tuple, list, dict)
        )
        is_handle = kind in ("sql", "write", "process") and not (
            _is_within(question) and (kind != "sql" or has_values)
        )
        return self._settled.clears(frame, is_handle, any_branch=kind == "secret")

    def _danger_ahead(self, kind: str, question: Question, frame: FrameType) -> Taint | None:
        """Why a table must not be emptied yet: the run may be stopped before it is full again."""
        sql = forms.read_sql(sql_text(question.call) or "") if kind == "sql" else None
        if sql is None or sql.form != forms.DESTROYS:
            return None
        for each in ahead.until_refilled(frame, sql.table):
            is_reading = each.kind == "sql" and forms.read_sql(each.text).is_output
            is_get = each.kind == "network" and each.name.upper() in forms.SAFE_METHODS
            is_output = each.kind == "write" or is_reading or is_get or each.refills(sql.table)
            is_allowed = self.gate.is_allowed(each.path, each.node.lineno, each.kind)
            if self._may_stop(each.kind, is_output=is_output) and not (
                each.has_only_literals or is_allowed
            ):
                text = (
                    f"`{each.name}` ({each.kind}) may be stopped before {sql.table} is filled again"
                )
                return Taint(None, each.path, each.node.lineno, text)
        return None

    def _note_sql(self, call: Call, is_output: bool) -> None:
        text = sql_text(call)
        if text is None or self._outputs is None:
            return
        sql = forms.read_sql(text)
        if sql.form == forms.DESTROYS:
            self._outputs.emptied.add(sql.table)
        is_free = is_output and not (
            self._policy.functions or self._may_stop("sql", is_output=True)
        )
        if is_free and self.tracking.tracker.ended and len(self._plain_sql) < _MOST_PLAIN_SQL:
            self._plain_sql.add(text)

    def _on_planned(self, reached: Reached, row: Row | None) -> None:
        """The tracker has found an operation that gives no event, or whose event comes too late."""
        if row is not None and row.kind in OUTPUT_KINDS:
            given = [each for each in reached.arguments if each[0] != "self"]
            inputs = [Input(-1 if name else n, name, each) for n, (name, each) in enumerate(given)]
            inputs += [Input(-1, *each) for each in reached.arguments if each[0] == "self"]
            call = Call([reached.name.rpartition(".")[2]], inputs, Operation(row, reached.name))
            question = Question(call, Stack(reached.frame), call, (), None, self._thread.healing)
            reached.is_output = self._is_output(reached.kind, question)
        self._decide(reached)

    def _decide(self, reached: Reached) -> bool:
        """Returns whether a person allowed it. Raises if it must not run."""
        reached.is_untracked = reached.taint is self.tracking.tracker.ended
        if reached.is_untracked and not (
            reached.is_output or self._may_stop(reached.kind, reached.name)
        ):
            return False
        return self.gate.decide(reached)

    def _permit(self, kind: str, stack: Stack) -> None:
        """One answer covers all that a library does of this kind for one call of the program's."""
        if stack.between:
            frame = stack.between[-1]
            kinds = self._thread.permitted[1] if self._is_marked(frame) else frozenset()
            self._thread.permitted = id(frame), kinds | {kind}
            # To hold the frame would keep its variables alive, and a later one may get its id.
            frame.f_trace_lines = False

    def _is_permitted(self, kind: str, stack: Stack) -> bool:
        is_same = bool(stack.between) and self._is_marked(stack.between[-1])
        return is_same and kind in self._thread.permitted[1]

    def _is_marked(self, frame: FrameType) -> bool:
        return self._thread.permitted[0] == id(frame) and not frame.f_trace_lines


def _kind_of(call: Call) -> str | None:
    if call.operation is None:
        return None
    return conditions.kind_of(
        call.operation.row, call.argument, lambda each: streams.destination(each)[0]
    )


def _counts(call: Call, frame: FrameType | None, stack: Stack) -> bool:
    """Libraries do some operations for ends of their own, and those count only when asked for."""
    assert call.operation is not None
    if not call.operation.row.direct_only:
        return True
    # `os.environ.get` is the standard library's own way to `__getitem__`.
    others = [each for each in stack.between if each is not frame]
    return all(
        call.operation.row.kind == "secret" and each.f_code.co_name == "get" for each in others
    )


def _spells(frame: FrameType | None, attribute: str) -> bool:
    """Whether the frame's line, or for a library its function, names this attribute."""
    if frame is None or attribute not in frame.f_code.co_names:
        return False
    source = sources.by_path.get(frame.f_code.co_filename)
    return source is None or f".{attribute}" in source.lines[(frame.f_lineno or 1) - 1]


def _is_closing(entry: Call) -> bool:
    """Whether a stream, such as gzip's, only writes out what was judged when it came in."""
    receiver = entry.argument("self")
    is_stream = is_a(receiver, io.IOBase) or type(receiver).__name__ in ("ZipFile", "TarFile")
    return is_stream and entry.names[0] in ("close", "flush", "__exit__", "__del__")


def _is_within(question: Question) -> bool:
    """Whether the program called a library that makes the operation, and not the operation."""
    between = question.stack.between
    return len(between) > 1 or any(each.f_code is not patching.WRAPPER_CODE for each in between)


def _is_stream(question: Question) -> bool:
    assert question.call.operation is not None
    return question.call.operation.row.when == "stream"


def _is_replacing(question: Question, found: Any) -> bool:
    """Whether pandas drops a table as the program told it to, whatever the frame holds."""
    assert question.call.operation is not None
    if "to_sql" not in {each.f_code.co_name for each in question.stack.between}:
        return False
    is_destroying = forms.read_sql(sql_text(question.call) or "").form == forms.DESTROYS
    chosen = (each for each in question.entry.inputs if type(each.value) is str)
    is_steered = found.is_under_branch or any(map(_asking(found.is_healed), chosen))
    return question.call.operation.row.kind == "sql" and is_destroying and not is_steered


def _asking(is_healed: Callable[[int, str], bool]) -> Callable[[Input], bool]:
    return lambda given: is_healed(given.position, given.keyword)


def _shown(outer: Call, call: Call) -> list[tuple[str, Any]]:
    """The program's own call says most, but for SQL that a library has written."""
    is_sql = call.operation is not None and call.operation.row.kind == "sql"
    text = sql_text(call) if is_sql and outer is not call else None
    return [("", text)] if text and text != sql_text(outer) else outer.shown()


def _handed_to_thread(stack: Stack) -> FrameType | None:
    """The frame in which a thread runs an operation that was its whole task, if this is one."""
    starters = [
        each for each in stack.between if each.f_globals.get("__name__") in _THREAD_STARTERS
    ]
    task = [each for each in stack.between if each not in starters]
    if not starters or (task and calls.of_frame(task[-1]).operation is None):
        return None
    return starters[0]


def _is_watched(function: Any) -> bool:
    """Whether the watch hears this function when it is called."""
    # `print` is heard through the file's `write`.
    is_file = function is io.FileIO and HAS_AUDIT_HOOKS
    return (
        is_file or function is print or patching.is_wrapper(function) or calls.is_audited(function)
    )
