"""Describe a paused crash: bounded, redacted, and without running the program's code.

The engine's `messages.py` holds the schema of what is built here.
"""

from __future__ import annotations

import ast
import os
import sys
import threading
import types
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from heal_guard.resolve import (
    MISSING,
    UNKNOWN,
    bases,
    class_attribute,
    instance_dict,
    is_a,
    is_known,
    literal,
    peek,
    qualified_name,
    subscript_key,
)
from heal_runtime.healing import endings, iterators
from heal_runtime.instrument.constants import is_hidden
from heal_runtime.link import Message
from heal_runtime.loading import sources
from heal_runtime.loading.cache import read_bytes
from heal_runtime.loading.spans import span_of, text_of
from heal_runtime.mechanisms import Spot
from heal_runtime.predict.regions import position_of
from heal_runtime.scope import Scope
from heal_runtime.secrets.redaction import Redactor
from heal_runtime.state import frames, headers, operands
from heal_runtime.state.error_text import error_message
from heal_runtime.state.secrets import Search, learn_secrets
from heal_runtime.state.values import Renderer, attributes, type_name

_UNWOUND_FRAMES = 8
_CALLER_FRAMES = 30
_FRAMES_WITH_VALUES = 6
_VARIABLES = 40
_MEMBERS = 400
_FILES_OF_A_JOB = 40  # of a larger program, only the stack's files are read for headers
_LARGEST_SOURCE = 2 << 20
_SIZED = (str, bytes, list, tuple, dict, set, frozenset)


class StackEntry(NamedTuple):
    number: int  # 0 is the paused frame, its callers count up, and frames already left count down
    frame: types.FrameType
    line: int


def stack_of(spot: Spot, error: BaseException) -> list[StackEntry]:
    """Innermost first."""
    entries = frames.traceback_entries(error)
    line = entries[0].tb_lineno if entries and entries[0].tb_frame is spot.frame else None
    left = [e for e in entries if e.tb_frame is not spot.frame and not frames.is_ours(e.tb_frame)]
    if len(left) > _UNWOUND_FRAMES:
        left = left[: _UNWOUND_FRAMES // 2] + left[-_UNWOUND_FRAMES // 2 :]
    above = islice((f for f in frames.callers(spot.frame) if not frames.is_ours(f)), _CALLER_FRAMES)
    return [
        *[StackEntry(-n, e.tb_frame, e.tb_lineno or 0) for n, e in enumerate(left, 1)][::-1],
        StackEntry(0, spot.frame, line or spot.site.node.lineno),
        *[StackEntry(n, frame, frame.f_lineno or 0) for n, frame in enumerate(above, 1)],
    ]


def redactor_for(stack: list[StackEntry]) -> Redactor:
    """One that knows the secrets within reach of these frames."""
    redactor = Redactor(os.environ)
    search = Search(redactor)
    namespaces: dict[int, Any] = {0: {"argv": peek(sys, "argv")}}
    running = []
    for entry in stack:
        namespaces[id(entry.frame)] = frames.read_locals(entry.frame)
        if sources.holds(entry.frame):
            namespaces[id(entry.frame.f_globals)] = entry.frame.f_globals
            source = sources.by_path[entry.frame.f_code.co_filename]
            running.append(source)
            line = entry.line or entry.frame.f_lineno or 0
            redactor.environment.running += source.lines[line - 1 : line]
    for namespace in namespaces.values():
        if is_a(namespace, dict):
            search.look_at([(k, v) for k, v in list(namespace.items()) if k != "__builtins__"])
    is_small = len(sources.by_path) <= _FILES_OF_A_JOB
    for source in dict.fromkeys(running + list(sources.by_path.values()) if is_small else running):
        search.read(headers.in_source(source), os.path.dirname(source.path))
    redactor.learn_columns(headers.in_open_files())
    search.finish()
    return redactor


def relative_path(path: str) -> str:
    """Relative to the longest `sys.path` entry that holds it."""
    try:
        folder = os.getcwd()
    except OSError:
        folder = ""
    return _relative_path(path, tuple(each for each in sys.path if isinstance(each, str)), folder)


@lru_cache(maxsize=256)  # each reused heal asks four times
def _relative_path(path: str, entries: tuple[str, ...], _working_directory: str) -> str:
    for resolved in (os.path.abspath, os.path.realpath):
        try:
            whole = resolved(path)
            roots = [os.path.join(resolved(entry), "") for entry in entries]
        except OSError:  # the working directory is gone
            break
        root = max((root for root in roots if whole.startswith(root)), key=len, default=None)
        if root is not None and not path.startswith("<"):
            return whole[len(root) :].replace(os.sep, "/")
    return path


def summarize(spot: Spot, error: BaseException) -> Message:
    """What the report needs to know about a crash."""
    entries = [e for e in frames.traceback_entries(error) if not frames.is_ours(e.tb_frame)]
    frame, line = (entries[-1].tb_frame, entries[-1].tb_lineno) if entries else (spot.frame, None)
    return {
        "site": f"{relative_path(spot.source.path)}:{spot.site.node.lineno}",
        "raised_at": f"{relative_path(frames.source_path(frame))}:{line or spot.site.node.lineno}",
        "error": type(error).__name__,
    }


def describe(
    spot: Spot, error: BaseException, stack: list[StackEntry], renderer: Renderer
) -> Message:
    redactor = renderer.redactor
    found = operands.operands(spot)
    # `rows[9000]` lies beyond what a search of the variables reaches.
    learn_secrets(redactor, [(last_name(node), value) for node, value in found])
    span = span_of(spot.source, spot.site)
    loop = endings.loop_of(spot)
    shown = [e.number for e in sorted(stack, key=lambda e: abs(e.number)) if sources.holds(e.frame)]
    callers = (f for f in frames.callers(spot.frame) if sources.holds(f))
    return {
        "python": "{}.{}.{}".format(*sys.version_info),
        "thread": redactor.data(threading.current_thread().name),
        "message": error_message(error, redactor),
        "error_types": [kind.__name__ for kind in bases(type(error))[:-1]],
        "error_path": qualified_name(type(error)),
        "statement": {
            "path": os.path.abspath(spot.source.path),
            "file_checksum": spot.source.checksum,
            "span": span,
            "text": redactor.text(text_of(spot.source, span)),
            "kind": spot.site.kind,
            "phase": spot.phase,
            "function": spot.frame.f_code.co_name,
            "loop": loop
            and {"kind": "while" if isinstance(loop, ast.While) else "for", "line": loop.lineno},
        },
        "endings": {name: endings.obstacle(spot, name, error) for name in endings.ENDINGS},
        "retry_cautions": endings.retry_cautions(spot, frames.FrameNames(spot.frame)),
        "operands": [
            {
                "expression": redactor.text(text),
                "value": describe_value(value, renderer, last_name(node)),
            }
            for node, value in found
            for text in [spell(node)]
            if text is not None
        ],
        "global_names": [name for name in list(spot.frame.f_globals) if type(name) is str][
            :_MEMBERS
        ],
        "stack": [_frame(e, renderer, e.number in shown[:_FRAMES_WITH_VALUES]) for e in stack],
        "has_caller_in_scope": next(callers, None) is not None,
        "edited": _edited(stack, redactor),
    }


def _edited(stack: list[StackEntry], redactor: Redactor) -> dict[str, str]:
    """The stack's files that are no longer on disk as they were loaded, with the text that runs."""
    found = {}
    for path in {entry.frame.f_code.co_filename for entry in stack if sources.holds(entry.frame)}:
        source = sources.by_path[path]
        try:
            is_same = len(source.data) > _LARGEST_SOURCE or read_bytes(path) == source.data
        except OSError:
            is_same = False
        if not is_same:
            found[os.path.abspath(path)] = redactor.text("\n".join(source.lines))
    return found


def describe_value(value: Any, renderer: Renderer, name: str = "") -> Message:
    if not is_known(value):
        return {"state": "missing" if value is MISSING else "unknown"}
    try:
        return _known_value(value, renderer, name)
    except Exception:  # another thread changed it meanwhile, or its metaclass misbehaves
        return {"state": "unknown"}


def _known_value(value: Any, renderer: Renderer, name: str) -> Message:
    is_code = is_a(value, (type, types.FunctionType, types.MethodType, types.ModuleType))
    held = {name for name in attributes(value) if not renderer.redactor.knows(name)}
    inherited = {
        key
        for kind in bases(value if is_a(value, type) else type(value))
        for key in instance_dict(kind)
    }
    keys = islice(dict.keys(value), _MEMBERS) if is_a(value, dict) else ()
    return {
        "state": "known",
        "type": type_name(value),
        "text": renderer.text(value, name),
        "kinds": [kind.__name__ for kind in bases(type(value))[:-1]],
        "length": len(value) if type(value) in _SIZED else None,
        "is_callable": callable(value),
        "parameters": _parameters(value),
        "is_iterator": iterators.is_iterator(value),
        "keys": [renderer.text(key) for key in list(keys) if type(key) in (str, int, bytes)],
        "attributes": sorted(
            n for n in held | inherited if type(n) is str and not n.startswith("__")
        )[:_MEMBERS],
        "held_attributes": sorted(held)[:_MEMBERS],
        "definitions": _definitions(value if is_code else type(value)),
    }


def _parameters(value: Any) -> list[str]:
    """The named parameters of a Python function or class, less the one that is bound."""
    function = class_attribute(value, "__init__") if is_a(value, type) else value
    code = peek(_unwrapped(function), "__code__")
    if not is_a(code, types.CodeType):
        return []
    is_bound = is_a(value, (type, types.MethodType))
    return list(code.co_varnames[is_bound : code.co_argcount + code.co_kwonlyargcount])


def _unwrapped(value: Any) -> Any:
    function = value.__func__ if is_a(value, types.MethodType) else value
    for _ in range(10):
        wrapped = peek(function, "__wrapped__")
        function = wrapped if is_a(wrapped, types.FunctionType) else function
    return function


def _definitions(value: Any) -> list[Message]:
    """Where a function is defined, or a class and its bases."""
    if is_a(value, type):
        found = [
            (peek(sys.modules.get(str(peek(k, "__module__"))), "__file__"), k, None)
            for k in bases(value)
        ]
    else:
        function = _unwrapped(value)
        code = peek(function, "__code__")
        found = (
            [(code.co_filename, function, code.co_firstlineno)]
            if is_a(code, types.CodeType)
            else []
        )
    return [
        {"path": os.path.abspath(path), "name": str(peek(defined, "__qualname__")), "line": line}
        for path, defined, line in found[:8]
        if type(path) is str and path.endswith(".py")
    ]


def _frame(entry: StackEntry, renderer: Renderer, with_values: bool) -> Message:
    frame = entry.frame
    values: dict[str, str] = {}
    variables = frames.read_locals(frame) if with_values else {}
    for name, value in list(variables.items()) if is_a(variables, dict) else ():
        is_code = is_a(
            value, (types.ModuleType, types.FunctionType, type)
        ) and not frames.is_function(frame)
        if type(name) is str and name.isidentifier() and not (is_hidden(name) or is_code):
            if not name.endswith("__") and len(values) < _VARIABLES:
                values[name] = renderer.text(value, name)
    path = frames.source_path(frame)
    return {
        "number": entry.number,
        "path": path if path.startswith("<") else os.path.abspath(path),
        "location": f"{relative_path(path)}:{entry.line}",
        "line": entry.line,
        "function": frame.f_code.co_name,
        "in_scope": sources.holds(frame),
        "values": values,
    }


def class_name_of(frame: types.FrameType) -> str | None:
    return position_of(frame).class_name


def source_roots(scope: Scope) -> list[str]:
    """The folders and files that the scope comes to."""
    roots = list(scope.folders)
    for name in scope.names:
        members = instance_dict(sys.modules.get(name))
        roots += members.get("__path__") or filter(None, [members.get("__file__")])
    return [os.path.abspath(root) for root in roots]


def last_name(node: ast.AST) -> str:
    if isinstance(node, ast.Subscript):
        key = literal(subscript_key(node))
        return key if type(key) is str else ""
    return str(getattr(node, "attr", getattr(node, "id", "")))


def spell(node: ast.AST) -> str | None:
    """Source text for a chain of names, attributes and plain subscripts; 3.7 has no `unparse`."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        operand = spell(node.operand)
        return operand and "-" + operand
    if isinstance(node, (ast.Attribute, ast.Subscript)):
        base = spell(node.value) if literal(node.value) is UNKNOWN else None
        if isinstance(node, ast.Attribute):
            return base and f"{base}.{node.attr}"
        key = spell(subscript_key(node))
        return base and key and f"{base}[{key}]"
    return None if literal(node) is UNKNOWN else repr(literal(node))
