"""The part of the table of effects that holds for every method of a class, listed or not."""

from __future__ import annotations

import enum
import types
from typing import Any

from heal_guard.effects.lookup import expand, owners_of
from heal_guard.resolve import is_a

# These stand for something outside, or run other code. They keep nothing that they are given for
# later calls to find.
_HANDLES = frozenset(
    expand(
        """concurrent.Executor asyncio.AbstractEventLoop contextlib.{ExitStack,AsyncExitStack}
        multiprocessing.Pool socket.socket thread.{lock,RLock} unittest.TestCase
        {sqlite3,psycopg,sqlalchemy}.Connection psycopg2.connection sqlalchemy.{Engine,Session}"""
    )
)
_IMMUTABLE = frozenset(
    expand(
        """pathlib.PurePath decimal.Decimal fractions.Fraction uuid.UUID re.{Pattern,Match}
        datetime.{date,time,timedelta,tzinfo} string.Template numpy.{generic,dtype} struct.Struct
        json.{JSONEncoder,JSONDecoder} pandas.Index"""
    )
)
_PLAIN = (str, bytes, int, float, complex, type(None), range, slice, tuple, frozenset, enum.Enum)
_CODE = (type, types.ModuleType, types.FunctionType, types.MethodType, types.BuiltinFunctionType)


def is_handle(obj: Any) -> bool:
    return _is_among(obj, _HANDLES)


def is_mutable(obj: Any) -> bool:
    """Whether a call may leave something in it for a later one to find."""
    return not (is_a(obj, (*_PLAIN, *_CODE)) or _is_among(obj, _IMMUTABLE) or is_handle(obj))


def _is_among(obj: Any, classes: frozenset[str]) -> bool:
    return any(f"{package}.{name}" in classes for package, name in owners_of(type(obj)))
