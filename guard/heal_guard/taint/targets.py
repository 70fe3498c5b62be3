"""Where a step that takes a shortcut puts its value.

Taint is put before the step runs. Only a local variable's is cleared then, since no other thread
can read it. What would change more than one place is left to a plan.
"""

from __future__ import annotations

import ast
import gc
import io
import sys
import types
import weakref
from typing import TYPE_CHECKING, Any, Callable, NamedTuple

from heal_guard.effects import streams
from heal_guard.effects.lookup import OPERATIONS, identify
from heal_guard.flow.outline import Step
from heal_guard.resolve import MISSING, class_attribute
from heal_guard.taint.activation import LOCAL, Activation, Unit
from heal_guard.taint.attributes import attributes_of
from heal_guard.taint.heap import is_orphan
from heal_guard.taint.places import DICTS, Place, Unfit
from heal_guard.taint.sentry import AUTH_HEADERS
from heal_guard.taint.values import ATOMS, CLEAN, Taint, Value

if TYPE_CHECKING:
    from heal_guard.taint.tracker import Tracker

_BUFFERS = (io.StringIO, io.BytesIO)
_FILES = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
_NATIVE = (types.BuiltinMethodType, type(io.StringIO().write))
_HELD_BY_A_FRAME = 1 if sys.version_info >= (3, 13) else 2  # and by the copy of its variables


class Turn(NamedTuple):
    """What holds for a step at each turn of its loop."""

    is_tainted: bool  # its value, or the reason for its running
    is_controlled: bool
    is_fixed: Callable[[Place], bool]  # whether a place is always the same one


class Target:
    """This one keeps nothing."""

    text = ""
    takes_parts = True  # a value that has taint only in some member is all one to it

    def __init__(self, tracker: Tracker, unit: Unit, step: Step) -> None:
        self._tracker, self._heap, self._unit, self._step = tracker, tracker.heap, unit, step
        self._is_update = isinstance(step.node, ast.AugAssign)
        self._last: tuple[Taint, Taint] | None = None

    def put(self, state: Activation, taint: Taint | None, control: Taint | None) -> None:
        """`taint` includes `control`."""

    def is_tainted(self, state: Activation) -> bool:
        """Whether a branch in front of the step has nothing to add."""
        return True

    def is_steady(self, state: Activation, turn: Turn) -> bool:
        """Whether such a value would leave taint as it is, at every turn to come."""
        return True

    def steady(self, state: Activation) -> None:
        """Tainted values will go here unseen."""

    def along(self, taint: Taint) -> Taint:
        if self._last is None or self._last[0] is not taint:
            self._last = taint, taint.then(self._unit.path, self._step.line, self.text)
        return self._last[1]


class Decision(Target):
    text, takes_parts = "decides a branch", False


class Result(Target):
    takes_parts = False

    def put(self, state: Activation, taint: Taint | None, control: Taint | None) -> None:
        state.result = CLEAN if taint is control else Value(taint=taint)


class Variable(Target):
    takes_parts = False

    def __init__(self, tracker: Tracker, unit: Unit, step: Step, name: str) -> None:
        super().__init__(tracker, unit, step)
        self._name, self._home, self.text = name, unit.homes.get(name), f"goes into `{name}`"
        self._may_clear = step.kind == "item" or not step.may_be_cut_short

    def put(self, state: Activation, taint: Taint | None, control: Taint | None) -> None:
        name = self._name
        if self._home is LOCAL:
            if taint is not None:
                if name not in state.taints:
                    self._tracker.rest.heat(self._unit, name)
                    self._tracker.groove.leave()
                state.taints[name] = self.along(taint)
            elif name in state.taints:
                if not self._may_clear:
                    raise Unfit
                del state.taints[name]
                self._tracker.groove.leave()
        elif taint is not None and self._home is None:
            self._heap.put(state.frame.f_globals, name, self.along(taint))
        elif taint is not None or self.is_tainted(state):
            raise Unfit

    def is_tainted(self, state: Activation) -> bool:
        if self._home is LOCAL:
            return self._name in state.taints
        return state.read(self._name).taint is not None


class Item(Target):
    text, takes_parts = "goes into a container", False

    def __init__(
        self, tracker: Tracker, unit: Unit, step: Step, owner: Place, key: Place, name: str
    ) -> None:
        """`name` is the owner's, if it is a variable."""
        super().__init__(tracker, unit, step)
        self._owner, self._key, self._is_anywhere = owner, key, False
        self._name = name if unit.homes.get(name) is LOCAL else ""

    def _find(self, state: Activation) -> tuple[Any, Any]:
        (obj, taint), (key, choice) = self._owner(state), self._key(state)
        is_index = type(obj) is list and type(key) is int and key >= 0 and obj is not sys.path
        if taint or choice or not (is_index or (type(obj) in DICTS and type(key) in ATOMS)):
            raise Unfit
        if type(key) is str and key.lower() in AUTH_HEADERS:
            raise Unfit
        return obj, key

    def put(self, state: Activation, taint: Taint | None, control: Taint | None) -> None:
        heap = self._heap
        is_alone = taint is not None and self._name and _holds_alone(state, self._name)
        obj, key = self._find(state)
        shadow = heap.shadows.get(id(obj))
        if taint is None:
            if shadow is not None and key in shadow.items:
                raise Unfit
            return
        if control is not None and type(obj) is not list and key not in obj:
            raise Unfit
        if is_alone and shadow is None:
            self._tracker.rest.heat(self._unit, self._name)
            heap.shadow(obj, is_new=True)
        heap.put_ahead(obj, key, self.along(taint))

    def is_tainted(self, state: Activation) -> bool:
        obj, key = self._find(state)
        return self._heap.item(obj, key) is not None and (type(obj) is list or key in obj)

    def is_steady(self, state: Activation, turn: Turn) -> bool:
        if not turn.is_fixed(self._owner):
            return False
        obj = self._owner(state)[0]
        shadow, self._is_anywhere = self._heap.shadows.get(id(obj)), not turn.is_fixed(self._key)
        if not turn.is_tainted:
            return shadow is None and self._is_update
        if shadow is None or not self._is_anywhere:
            return shadow is not None
        # A store may add a key, and a branch in front of it would then decide the length.
        may_grow = not self._is_update or type(obj) not in (dict, list)
        is_full = shadow.every is not None or len(shadow.items) >= len(obj)
        return is_full and not (may_grow and turn.is_controlled)

    def steady(self, state: Activation) -> None:
        shadow = self._heap.shadows.get(id(self._owner(state)[0]))
        if shadow is not None and self._is_anywhere:
            shadow.every = shadow.direct()


class Attribute(Target):
    takes_parts = False

    def __init__(
        self, tracker: Tracker, step: Step, state: Activation, owner: Place, name: str
    ) -> None:
        super().__init__(tracker, state.unit, step)
        self._owner, self._name, self.text = owner, name, f"goes into `.{name}`"
        self._kind = kind = type(owner(state)[0])
        on_class = class_attribute(kind, name)
        self._is_slot = type(on_class) is types.MemberDescriptorType
        is_plain = self._is_slot or on_class is MISSING or type(on_class) in ATOMS
        is_hooked = class_attribute(kind, "__setattr__") is not object.__setattr__
        if is_hooked or not is_plain or not tracker.is_programs_class(kind):
            raise Unfit

    def _holder(self, state: Activation) -> Any:
        obj, taint = self._owner(state)
        holder = obj if self._is_slot else attributes_of(obj)
        if taint is not None or type(obj) is not self._kind or holder is None:
            raise Unfit
        return holder

    def put(self, state: Activation, taint: Taint | None, control: Taint | None) -> None:
        if taint is not None:
            self._heap.put_ahead(self._holder(state), self._name, self.along(taint))
        elif self.is_tainted(state):
            raise Unfit

    def is_tainted(self, state: Activation) -> bool:
        return self._heap.item(self._holder(state), self._name) is not None

    def is_steady(self, state: Activation, turn: Turn) -> bool:
        return turn.is_fixed(self._owner) and (turn.is_tainted or self._is_update)


class End(Target):
    """Of a list, for `append`."""

    text, takes_parts = "goes into a list", False

    def __init__(self, tracker: Tracker, unit: Unit, step: Step, owner: Place) -> None:
        super().__init__(tracker, unit, step)
        self._owner = owner

    def _find(self, state: Activation) -> Any:
        obj, taint = self._owner(state)
        if type(obj) is not list or taint is not None or obj is sys.path:
            raise Unfit
        return obj

    def put(self, state: Activation, taint: Taint | None, control: Taint | None) -> None:
        obj = self._find(state)
        if control is not None and not self.is_tainted(state):
            raise Unfit
        if taint is not None:
            self._heap.put_ahead(obj, len(obj), self.along(taint))

    def is_tainted(self, state: Activation) -> bool:
        obj = self._find(state)
        shadow = self._heap.shadows.get(id(obj))
        return shadow is not None and shadow.shape is not None and shadow.since <= len(obj)

    def is_steady(self, state: Activation, turn: Turn) -> bool:
        return not turn.is_tainted


class Stream(Target):
    """Taint may go to the console, into a buffer that has it, or where it has been allowed to."""

    def __init__(
        self, tracker: Tracker, step: Step, state: Activation, owner: Place, call: ast.Call
    ) -> None:
        super().__init__(tracker, state.unit, step)
        self._owner, self._line = owner, call.lineno
        given = [each.value for each in call.keywords if each.arg == "file"]
        self._is_variable = isinstance(getattr(call.func, "value", [*given, None][0]), ast.Name)
        obj = owner(state)[0]
        self._kind, self._is_csv = type(obj), type(obj).__module__ == "_csv"
        name = getattr(call.func, "attr", "")
        function = class_attribute(self._kind, name) if name else print
        operation = OPERATIONS.find(identify(function, obj if name else MISSING))
        if operation is None:
            raise Unfit
        self._name = operation.name
        self._places: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()

    def _find(self, state: Activation) -> Any:
        stream, taint = self._owner(state)
        if type(stream) is not self._kind or taint is not None:
            raise Unfit
        if self._is_csv:  # it keeps only the stream's `write`
            writes = [e for e in gc.get_referents(stream) if callable(e) and type(e) is not type]
            stream = writes[0].__self__ if type(writes[0]) in _NATIVE else None
        if type(stream) not in _BUFFERS and type(stream) not in _FILES:
            raise Unfit
        return stream

    def put(self, state: Activation, taint: Taint | None, control: Taint | None) -> None:
        stream = self._find(state)
        if type(stream) in _BUFFERS:
            is_harmless = taint is None or self._is_whole(stream)
        else:
            if stream not in self._places:
                self._places[stream] = streams.destination(stream)[0]
            place = self._places[stream]
            is_harmless = place == streams.CONSOLE or (
                place == streams.FILE
                and (
                    taint is None
                    or self._tracker.host.is_passed("write", self._name, state.frame, self._line)
                )
            )
        if not is_harmless:
            raise Unfit

    def _is_whole(self, buffer: Any) -> bool:
        shadow = self._heap.shadows.get(id(buffer))
        return shadow is not None and shadow.whole is not None

    def is_tainted(self, state: Activation) -> bool:
        stream = self._find(state)
        return type(stream) not in _BUFFERS or self._is_whole(stream)

    def is_steady(self, state: Activation, turn: Turn) -> bool:
        # An idle step could put another stream into an attribute.
        return not turn.is_tainted or (self._is_variable and turn.is_fixed(self._owner))


def _holds_alone(state: Activation, name: str) -> bool:
    """Whether no other code can come to what this variable holds."""
    variables = state.own()
    # From 3.14 a parameter may borrow its caller's reference.
    return is_orphan(variables[name], _HELD_BY_A_FRAME) and not any(
        variables.get(each) is variables[name] for each in state.unit.parameters
    )
