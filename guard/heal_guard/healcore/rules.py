"""HealCore's tables, and the judgement of single objects against them.

The checker applies these to what it can resolve before a heal runs, and the runtime applies
them again to the real objects while it runs.
"""

from __future__ import annotations

import functools
import sys
import types
from typing import Any, NamedTuple

from heal_guard.resolve import MISSING, class_attribute, is_a, is_known, peek, qualified_name


class Objection(NamedTuple):
    code: str
    reason: str


# Syntax is admitted by name, so a construct that a new Python adds is refused until listed.
ADMITTED_SYNTAX = frozenset(
    """
    Module Expr Assign AugAssign AnnAssign NamedExpr Delete Pass If For While Break Continue
    Return Raise Try ExceptHandler With withitem Assert Import ImportFrom alias
    BoolOp BinOp UnaryOp IfExp Compare Call keyword Starred Attribute Subscript Name Lambda
    arguments arg Dict Set List Tuple ListComp SetComp DictComp GeneratorExp comprehension
    JoinedStr FormattedValue Constant Num Str Bytes NameConstant Ellipsis Slice Index ExtSlice
    Load Store Del And Or Add Sub Mult MatMult Div Mod Pow LShift RShift BitOr BitXor BitAnd
    FloorDiv Invert Not UAdd USub Eq NotEq Lt LtE Gt GtE Is IsNot In NotIn
    """.split()
)

SYNTAX_REASONS = {
    "FunctionDef": "`def` is not allowed: write the steps inline",
    "AsyncFunctionDef": "`async def` is not allowed: write the steps inline",
    "ClassDef": "`class` is not allowed: use a type that the program has",
    "Global": "`global` is not allowed: a name that the function uses as a global is one here too",
    "Nonlocal": "`nonlocal` is not allowed: assign the name directly",
    "Yield": "`yield` is not allowed: at a yield statement, end with `use(value)`",
    "YieldFrom": "`yield from` is not allowed: at a yield statement, end with `use(value)`",
    "Await": "`await` is not allowed: repair the state and end with `retry()`",
    "AsyncFor": "`async for` is not allowed: repair the state and end with `retry()`",
    "AsyncWith": "`async with` is not allowed: repair the state and end with `retry()`",
}

INTERNALS = frozenset(
    """
    __globals__ __code__ __dict__ __subclasses__ __closure__ __builtins__ __bases__ __base__
    __mro__ __func__ __self__ __defaults__ __kwdefaults__ __getattribute__ __setattr__
    __delattr__ __reduce__ __reduce_ex__ __loader__ __spec__ __import__ __traceback__
    gi_frame gi_code gi_yieldfrom cr_frame cr_code cr_await ag_frame ag_code ag_await
    tb_frame tb_next f_back f_builtins f_code f_globals f_locals f_trace cell_contents
    """.split()
)

_MACHINERY = {
    "process": "subprocess _posixsubprocess multiprocessing _multiprocessing pty posix nt _winapi "
    "asyncio.subprocess concurrent.futures.process",
    "socket": "socket _socket socketserver ssl _ssl",
    "signal": "signal _signal faulthandler",
    "native code": "ctypes _ctypes cffi _cffi_backend _testcapi _testinternalcapi",
    "import": "importlib imp _imp _frozen_importlib _frozen_importlib_external runpy pkgutil "
    "zipimport marshal code codeop",
    "heal-lsp's own": "heal_runtime heal_guard",
}
_MACHINERY_OF = {name: kind for kind, names in _MACHINERY.items() for name in names.split()}
# Calling into these is refused even when the program imported them. Calls that start processes
# or use sockets are protected operations, which is the guard's business.
_NEVER_CALLED = ("signal", "native code", "import", "heal-lsp's own")

HARMLESS_MODULES = frozenset(
    """
    array ast base64 binascii bisect calendar cmath codecs collections colorsys contextlib copy csv
    dataclasses datetime decimal difflib enum errno fnmatch fractions functools graphlib hashlib
    heapq html io ipaddress itertools json keyword math numbers operator os os.path pathlib pprint
    random re reprlib shlex statistics string struct textwrap time types typing unicodedata
    urllib.parse uuid warnings zlib zoneinfo
    """.split()
)

_REFUSED_CALLS = {
    "runs code that HealCore cannot check": "builtins.eval builtins.exec builtins.compile "
    "builtins.__import__ builtins.__build_class__ builtins.breakpoint builtins.function "
    "builtins.code types.new_class sys.breakpointhook sys.call_tracing",
    "exposes a namespace: name the variable or attribute instead": "builtins.globals "
    "builtins.locals builtins.vars",
    "reaches attributes by a computed name": "operator.attrgetter operator.methodcaller "
    "inspect.getattr_static inspect.getmembers",
    "exposes interpreter internals": "sys._getframe sys._current_frames sys.settrace "
    "sys.setprofile sys.setrecursionlimit sys.addaudithook inspect.currentframe inspect.stack "
    "inspect.trace gc.get_objects gc.get_referrers gc.get_referents",
    "would end or replace the process: end with `raise` instead": "posix._exit posix.abort "
    "posix.kill posix.killpg posix.fork posix.forkpty posix.execv posix.execve nt._exit nt.abort "
    "nt.kill nt.execv nt.execve os.execl os.execle os.execlp os.execlpe os.execvp os.execvpe",
}
_REFUSED_CALL_REASON = {
    n: reason for reason, names in _REFUSED_CALLS.items() for n in names.split()
}

ATTRIBUTE_FUNCTIONS = {getattr: "get", hasattr: "get", setattr: "set", delattr: "set"}

_CODE_HOLDERS = (
    type,
    types.FunctionType,
    types.BuiltinFunctionType,
    types.MethodType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
    types.MethodWrapperType,
    property,
    staticmethod,
    classmethod,
)


def judge_attribute(name: str, writing: bool) -> Objection | None:
    if name in INTERNALS:
        return Objection("internals", f"`{name}` is an interpreter internal")
    if writing and name.startswith("__") and name.endswith("__"):
        return Objection("internals", f"`{name}` is a special attribute and may not be changed")
    return None


def judge_value(value: object) -> Objection | None:
    """Object to a value that a heal may not even hold, since it could pass it on to be called."""
    for name in ("modules", "meta_path", "path_hooks", "path_importer_cache"):
        if value is getattr(sys, name, MISSING):
            return Objection("internals", f"`sys.{name}` is import machinery")
    if is_a(value, (types.FrameType, types.CodeType)):
        return Objection("internals", "frames and code objects are interpreter internals")
    if is_a(value, functools.partial):
        return judge_value(peek(value, "func"))
    if type(value) is types.MethodWrapperType and getattr(value, "__name__") == "__call__":
        return judge_value(getattr(value, "__self__"))
    if not callable(value):
        return None
    name = qualified_name(value) or qualified_name(type(value))
    if name in _REFUSED_CALL_REASON:
        shown = name.replace("builtins.", "").replace("posix.", "os.")
        return Objection("call", f"`{shown}` {_REFUSED_CALL_REASON[name]}")
    machinery = _machinery(name)
    if machinery in _NEVER_CALLED and not name.startswith(("importlib.metadata", "importlib.res")):
        return Objection("call", f"`{name}` is {machinery} machinery")
    return None


def attribute_function(value: object) -> str | None:
    """`get` or `set` if this is one of the builtins that take an attribute's name."""
    return next((use for function, use in ATTRIBUTE_FUNCTIONS.items() if value is function), None)


def judge_replacement(name: str, current: object) -> Objection | None:
    """Object to replacing an attribute or global that holds code."""
    wraps = is_known(current) and callable(current) and is_known(peek(current, "__wrapped__"))
    if wraps or is_a(current, _CODE_HOLDERS):
        reason = f"`{name}` holds a function or class, and a heal changes data, not code"
        return Objection("replaces-code", reason)
    return None


def judge_attribute_store(target: Any, name: str) -> Objection | None:
    current = peek(target, name)
    if not is_known(current) and not is_a(target, type):
        # A method behind a decorator cannot be peeked at, but is still code. A setter is not.
        current = class_attribute(type(target), name)
        if not callable(current):
            current = MISSING
    return judge_attribute(name, writing=True) or judge_replacement(name, current)


def judge_import(name: str, loaded: bool, in_project: bool) -> Objection | None:
    machinery = _machinery(name)
    if machinery and not in_project:
        return Objection("import", f"`{name}` is {machinery} machinery and may not be imported")
    parents = {name.rsplit(".", n)[0] for n in range(name.count(".") + 1)}
    if loaded or in_project or parents & HARMLESS_MODULES:
        return None
    return Objection(
        "import",
        f"`{name}` is not a project module, a loaded module or a harmless standard one",
    )


def _machinery(dotted: str) -> str | None:
    while dotted and dotted not in _MACHINERY_OF:
        dotted = dotted.rpartition(".")[0]
    return _MACHINERY_OF.get(dotted)
