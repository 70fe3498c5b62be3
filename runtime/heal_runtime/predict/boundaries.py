"""Catch-alls that only report an error. Reaching one means that the program did not handle it."""

from __future__ import annotations

import ast
import enum
from types import FrameType
from typing import NamedTuple

from heal_guard.resolve import UNKNOWN, bases
from heal_runtime.predict.conditions import Flight


class Fate(enum.Enum):
    HANDLED = "handled"
    UNHANDLED = "unhandled"
    UNDECIDED = "may be handled later"


class Boundary(NamedTuple):
    module: str  # or a package
    functions: tuple[str, ...]  # empty for all
    fate: Fate = Fate.UNHANDLED
    # Errors that the framework takes for an answer, by the name of their class or a base of it.
    answers: tuple[str, ...] = ()


_BOUNDARIES = (
    # Match the package: the file that holds pluggy's loop has moved between releases.
    Boundary("pluggy", ("_multicall", "execute"), answers=("SkipTest", "Exit", "UsageError")),
    Boundary("_pytest.runner", ("from_call",), answers=("SkipTest", "Exit")),
    Boundary("_pytest.config", ("_importconftest",)),
    Boundary(
        "unittest.case",
        ("run", "doCleanups", "doClassCleanups"),
        answers=("SkipTest", "_ShouldStop"),
    ),
    Boundary(
        "unittest.suite",
        ("_handleClassSetUp", "_handleModuleFixture", "_tearDownPreviousClass"),
        answers=("SkipTest",),
    ),
    Boundary("unittest.loader", ("_find_test_path",), answers=("SkipTest",)),
    Boundary("threading", ("_bootstrap_inner",)),
    Boundary("multiprocessing.process", ("_bootstrap",)),
    Boundary("socketserver", ("_handle_request_noblock", "process_request_thread")),
    Boundary("wsgiref.handlers", ("run",)),
    Boundary("flask.app", ("full_dispatch_request", "wsgi_app"), answers=("HTTPException",)),
    Boundary(
        "django.core.handlers",
        ("inner", "_get_response", "_get_response_async"),
        answers=("Http404", "PermissionDenied", "BadRequest", "SuspiciousOperation"),
    ),
    Boundary("aiohttp.web_protocol", ("_handle_request", "start"), answers=("HTTPException",)),
    Boundary(
        "starlette",
        ("wrapped_app",),
        answers=("HTTPException", "WebSocketException", "RequestValidationError"),
    ),
    Boundary("tornado.web", ("_execute",), answers=("HTTPError", "Finish")),
    Boundary("_pydevd_bundle.pydevd_runpy", ()),
    Boundary("_pydev_bundle._pydev_execfile", ()),
    # These keep the error for whoever asks for the result, who may be ready for it.
    Boundary("concurrent.futures.thread", ("run",), Fate.UNDECIDED),
    Boundary("concurrent.futures.process", ("_process_worker",), Fate.UNDECIDED),
    Boundary("multiprocessing.pool", ("worker",), Fate.UNDECIDED),
)
_BY_PACKAGE: dict[str, list[Boundary]] = {}
for _boundary in _BOUNDARIES:
    _BY_PACKAGE.setdefault(_boundary.module.partition(".")[0], []).append(_boundary)

# `with` blocks of a test runner that record a failure and go on.
_REPORTING_MANAGERS = ("testPartExecutor", "subTest")

# These wrap what reaches them in a group, which `except*` and the task rules look through.
GROUPING_MANAGERS = ("asyncio.taskgroups.TaskGroup",)


def frame_name(frame: FrameType) -> str:
    return f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}"


def is_loop_callback(frame: FrameType) -> bool:
    return frame.f_code.co_name == "_run" and frame_name(frame) == "asyncio.events._run"


def fate_at(frame: FrameType, flight: Flight) -> Fate | None:
    """The error's fate if this frame is a boundary."""
    module = frame.f_globals.get("__name__")
    if type(module) is not str:
        return None
    for boundary in _BY_PACKAGE.get(module.partition(".")[0], ()):
        if (module + ".").startswith(boundary.module + "."):
            if not boundary.functions or frame.f_code.co_name in boundary.functions:
                names = () if flight.kind is UNKNOWN else [b.__name__ for b in bases(flight.kind)]
                return boundary.fate if set(boundary.answers).isdisjoint(names) else Fate.HANDLED
    return None


def is_reporting_manager(name: str) -> bool:
    return name.startswith("unittest.") and name.endswith(_REPORTING_MANAGERS)


def expects_errors(function: ast.expr) -> bool:
    """Whether this is a test helper named like `raises`, whose first argument is expected."""
    name = str(getattr(function, "attr", getattr(function, "id", ""))).lower()
    return "raises" in name and not any(word in name for word in ("not", "no_"))
